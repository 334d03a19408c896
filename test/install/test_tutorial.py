"""The tutorial works as written, in a fresh environment and away from the checkout.

It installs the last commit, so commit first.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from unittest import mock

import pytest
from manual import DOCS, ROOT, blocks

from robot_contact_control.nodes.launcher import isolate

pytestmark = pytest.mark.live


def install(source, folder):
    """Follow install.md in a clone, delete the clone, and return the environment's variables."""
    with mock.patch.dict(os.environ, ROS_HOME=str(folder / "ros")):
        isolate()
        variables = dict(os.environ, PATH=f"{folder / 'venv' / 'bin'}:/usr/bin:/bin")
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "AMENT_PREFIX_PATH"):
        variables.pop(name, None)
    variables.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    build, from_wheel, from_git = blocks(DOCS / "install.md", "sh")[1].text.splitlines()
    lines = {"wheel": [build, from_wheel], "git": ["URL=file://localhost$PWD", from_git]}
    script = [f"git clone --quiet {ROOT} clone", "cd clone", *lines[source], "cd ..", "rm -r clone"]
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    quick = {**variables, "PIP_NO_COMPILE": "0"}  # pip reads that as --no-compile
    subprocess.run(["bash", "-ec", "\n".join(script)], cwd=folder, env=quick, check=True)
    return variables


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_tutorial(source, tmp_path):
    (folder := tmp_path / "my work").mkdir()
    shell = {"cwd": folder, "env": install(source, tmp_path), "text": True}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with ExitStack() as stack:
        for block in blocks(DOCS / "tutorial.md"):
            name, command = block.marked("File") or "step.py", ["bash", "-ec", block.text]
            if block.language == "python":
                (folder / name).write_text(block.text, encoding="utf-8")
                command = ["python", name]
            if block.marked("Needs") == "a terminal of its own":
                nodes = subprocess.Popen(command, start_new_session=True, **shell, **output)
                stack.callback(nodes.communicate, timeout=60)
                stack.callback(os.killpg, nodes.pid, signal.SIGINT)
                assert any(line.startswith("ready") for line in nodes.stdout)
            elif not block.marked("File"):
                result = subprocess.run(command, timeout=900, **shell, **output)
                assert result.returncode == 0, result.stdout
                for expected in re.findall(r"# prints: (.*)", block.text):
                    assert expected in result.stdout
    assert nodes.returncode == 0
    assert list((folder / "runs").glob("*.html"))
