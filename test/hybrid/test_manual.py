import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_without_the_extras_the_package_imports_and_says_what_to_install():
    script = """if True:
        import sys
        sys.modules.update(casadi=None, sklearn=None)
        from robot_contact_control import ContactControlError, hybrid
        still = hybrid.HybridSystem({"on": lambda t, x, u: 0 * x})
        calls = {hybrid.collocate: (still, [0, 0], "on", 2, 1), hybrid.identify: ([], 1)}
        for method, arguments in calls.items():
            try:
                method(*arguments)
            except ContactControlError as error:
                print(error)
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=ROOT)
    assert "pip install '.[collocate]'" in printed and "pip install '.[identify]'" in printed
