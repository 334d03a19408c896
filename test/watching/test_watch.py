"""`watch` in a terminal: true figures on one screen, and no way to the arm."""

import importlib.util
import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from rich.console import Console
from watching.watched import shared_robot

from robot_contact_control.cli.main import main
from robot_contact_control.realtime.shared import block_path
from robot_contact_control.watching.live import LiveArm
from robot_contact_control.watching.panel import panel


@pytest.fixture(scope="module")
def arm():
    with shared_robot() as found:
        yield found


def look(robot, live):
    robot.share()
    live.read()
    status = live.status()
    with (console := Console(width=80, color_system=None)).capture() as screen:
        console.print(panel(status))
    found = {m.name: m for m in status.margins} | {room.constraint: room for room in status.rooms}
    return status, found, screen.get()


def test_it_shows_the_margins_the_constraint_and_the_fault(arm):
    robot, namespace = arm
    start = robot.state.position
    with closing(LiveArm(block_path(namespace))) as live:
        _, before, _ = look(robot, live)
        assert before["workspace"].left == pytest.approx(0.03 - start[1], abs=1e-3)
        robot.set_parameters({"limits.speed": 0.1, "ramp_time": 0.02})
        robot.set_target(start + [0, 0.2, 0])
        robot.let_pass(0.9)
        status, found, screen = look(robot, live)
        assert status.constraint == "workspace" and abs(found["workspace"].left) < 0.002
        assert status.commanded_position[1] == start[1] + 0.2
        assert found["speed"].limit == 0.1 and 0.08 < found["speed"].value < 0.11
        assert "acting" in screen and "to [red]ball" in screen and len(screen.splitlines()) <= 24

        robot.set_target(start - [0, 0, 0.3])
        robot.let_pass(3.0)
        status, found, _ = look(robot, live)
        assert status.constraint == "obstacle" and abs(found["obstacle"].left) < 0.003
        assert before["obstacle"].left > 0.1 and found["floor"].left > 0.05

        robot.link.plant.push([0, 130, 0, 0, 0, 0])
        robot.let_pass(0.1)
        status, found, screen = look(robot, live)
        assert found["force"].value > 100 and found["detector"].value > found["detector"].limit
        assert "FAULT" in screen and "unexpected on" in status.last_contact


def test_json_reports_once_in_a_terminal_too(arm, capfd, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["watch", "--namespace", arm[1], "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["loop"]["state"] == "stalled"


def test_a_state_that_is_not_finite_is_shown_too(arm):
    robot, namespace = arm
    with closing(LiveArm(block_path(namespace))) as live:
        robot.tick()
        robot.link.cycle.host.step(
            robot.state.time + 0.001, np.full(6, np.nan), np.zeros(6), None, None
        )
        status, _, screen = look(robot, live)
    assert not status.rooms and "joint_speed" in screen


def test_it_maps_the_block_read_only_and_opens_no_socket(arm):
    code = """
import os, sys
from robot_contact_control.cli import main, watch
def look(status):
    links = [os.readlink(e.path) for e in os.scandir("/proc/self/fd")]
    maps = [line.split()[1] for line in open("/proc/self/maps") if sys.argv[1] in line]
    print(maps, [link for link in links if "socket" in link], "rclpy" in sys.modules, flush=True)
    os._exit(0)
watch.LiveArm.status = look
main.main(["watch", "--namespace", sys.argv[1], "--duration", "0"])
"""
    command = [sys.executable, "-c", code, arm[1]]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "['r--s'] [] False" in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("words", "code", "reason"),
    [
        (["--namespace", "nobody_here"], 1, "no arm runs"),
        (["--namespace", "../x"], 2, "namespace"),
        (["run.mcap"], 2, "--rerun"),
        (["--duration", "nan"], 2, "--duration"),
        (["--rerun"], 2, "`rerun` extra"),
    ],
)
def test_what_cannot_be_watched_says_why(words, code, reason, capsys, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda n, *a: None if "rerun" in n else find(n, *a)
    )
    assert main(["watch", *words]) == code
    assert reason in capsys.readouterr().err
