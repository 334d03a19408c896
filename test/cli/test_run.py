"""`contact-control run`, as a user runs it."""

import json
import signal
from pathlib import Path

import pytest

from robot_contact_control.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
TAP = ("--set", f"plugins={EXAMPLES}/tap_skill.py")


@pytest.fixture
def command(capfd):
    def run(*words):
        code = main(["run", *map(str, words), "--json"])
        return code, json.loads(capfd.readouterr().out)

    before = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, before)


def test_it_lists_the_skills_of_a_parameter_files_plugins(command, tmp_path, capfd):
    source = 'from robot_contact_control import skill\n@skill\ndef nod(robot):\n    "Say yes."'
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "arm.yaml").write_text("/**: {ros__parameters: {plugins: mine.py}}")
    code, answer = command("--config", tmp_path / "arm.yaml")
    assert code == 0 and answer["skills"]["nod"] == "Say yes."
    assert main(["run", *TAP]) == 0 and "tap: Press on" in capfd.readouterr().out


@pytest.mark.long
def test_the_example_skill_finds_the_table_under_the_example_law(command):
    plugins = f"plugins={EXAMPLES}/tap_skill.py {EXAMPLES}/pd_law.py"
    code, answer = command(
        "tap", "force=8", "--sim", "press", "--set", plugins, "--set", "mode=my_pd"
    )
    assert code == 0, answer
    assert answer["success"] and answer["result"] == pytest.approx(0.29, abs=0.015)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["tapp", *TAP], "tap"),
        (["tap", "forse=1", *TAP], "It takes depth, force"),
        (["tap", "force", *TAP], "KEY=VALUE"),
        (["tap", "--arm", "arm7", *TAP], "add --sim"),
        (["tap", "--sim", "nowhere", *TAP], "scenario"),
        (["tap", "--set", "plugins=none.py"], "no file"),
    ],
)
def test_bad_input_exits_with_2(command, words, said):
    code, answer = command(*words)
    assert code == 2 and not answer["success"] and said in answer["error"]


def test_a_skill_that_cannot_finish_exits_with_1(command, tmp_path):
    source = "@skill\ndef waits(robot):\n    robot.wait_until(lambda state: False, 0.01)"
    (path := tmp_path / "waits.py").write_text(f"from robot_contact_control import skill\n{source}")
    code, answer = command("waits", "--sim", "press", "--set", f"plugins={path}")
    assert code == 1 and not answer["success"] and answer["error"]
