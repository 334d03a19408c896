"""`watch --rerun`, with Rerun's own SDK and viewer. The window needs Xvfb and Vulkan."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from recording.test_released import RELEASED
from watching.watched import shared_robot

from robot_contact_control.cli.main import main

WATCH = [sys.executable, "-m", "robot_contact_control.cli", "watch", "--rerun"]
ALWAYS = {"/world/arm/body6/shape", "/world/arm/body6", "/world/force", "/plots/moment", "/log"}


def rerun(*words):
    command = [sys.executable, "-m", "rerun_cli", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def without_usage_reports(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    rerun("analytics", "disable")


def entities(path):
    """Return those that have data, and not only a style."""
    rerun("rrd", "verify", path)
    lines = rerun("rrd", "print", path).splitlines()
    drawn = (x for x in lines if re.search("positions|translation|vectors|scalars|text|sizes", x))
    return set(re.findall(r"/(?:world|plots|log)[\w/]*", "\n".join(drawn)))


def test_a_released_recording_is_drawn_whole_to_a_new_file(tmp_path, capsys):
    words = ["watch", str(RELEASED), "--rerun", "--out", str(out := tmp_path / "a.rrd"), "--json"]
    assert main(words) == 0 and json.loads(capsys.readouterr().out)["cycles"] == 1570
    content = out.read_bytes()
    assert ALWAYS | {"/world/contact"} <= entities(out) and "/world/commanded" not in entities(out)
    assert main(words) == 2 and out.read_bytes() == content
    assert main(["watch", __file__, "--rerun", "--out", str(other := tmp_path / "b.rrd")]) == 2
    assert not other.exists()


def test_the_live_arm_is_drawn_with_its_commands_and_surroundings(tmp_path):
    with shared_robot() as (robot, namespace):
        robot.link.plant.push([0, 40, 0, 0, 0, 0])
        robot.let_pass(0.3)
        robot.share()
        words = ["--namespace", namespace, "--duration", "0", "--out", tmp_path / "a.rrd"]
        subprocess.run([*WATCH, *words], check=True)
    shown = {f"/world/{name}" for name in ("commanded", "contact", "obstacles", "floor")}
    assert ALWAYS | shown <= entities(tmp_path / "a.rrd")


def addresses(pid):
    """Return the local address of each internet socket of a process, in /proc's hexadecimal."""
    own = {os.path.realpath(fd).rpartition("[")[2][:-1] for fd in Path(f"/proc/{pid}/fd").iterdir()}
    tables = [Path(f"/proc/net/{name}") for name in ("tcp", "tcp6", "udp", "udp6")]
    rows = [line.split() for t in tables if t.exists() for line in t.read_text().splitlines()[1:]]
    return {row[1].partition(":")[0] for row in rows if row[9] in own}


def test_the_viewer_keeps_to_loopback_reports_nothing_and_ends_with_the_command():
    screen = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as display:
        environment = {**os.environ, "DISPLAY": f":{display.stdout.readline().strip()}"}
        watch = subprocess.Popen([*WATCH, RELEASED], env=environment)
        try:
            children, found = Path(f"/proc/{watch.pid}/task/{watch.pid}/children"), set()
            deadline = time.monotonic() + 120
            while not found and time.monotonic() < deadline:
                time.sleep(0.2)
                for viewer in children.read_text().split():
                    with suppress(OSError):
                        found = addresses(viewer)
            assert found | addresses(watch.pid) == found == {"0100007F"}
            settings = Path(f"/proc/{viewer}/environ").read_text()
            folder = Path(re.search("XDG_CONFIG_HOME=([^\0]*)", settings)[1])
            assert not json.loads((folder / "rerun/analytics.json").read_text())[
                "analytics_enabled"
            ]
        finally:
            watch.terminate()
            watch.wait(30)
            display.terminate()
    assert not Path(f"/proc/{viewer}").exists() and not folder.exists()
