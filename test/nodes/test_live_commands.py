"""`up` and `tune`, as a user runs them."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from nodes.live_rig import PATIENCE, fresh_namespace

from robot_contact_control import Robot
from robot_contact_control.cli.main import main
from robot_contact_control.kernels.laws.table import Mode
from robot_contact_control.nodes.clients.timing import measure_live_timing
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.realtime.shared import block_path
from robot_contact_control.recording.report.overview import Overview
from robot_contact_control.resources import parameter_file

pytestmark = pytest.mark.live


def processes_of(namespace):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if namespace.encode() in path.read_bytes():
                found.append(path)
    return found


@contextmanager
def up(namespace, *options):
    command = [sys.executable, "-m", "robot_contact_control.cli", "up", "--namespace", namespace]
    command += ["--set", "limits.node_timeout=10", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("ready") for line in process.stderr)
            yield process
        finally:
            process.terminate()


def test_up_is_tuned_and_leaves_nothing_after_ctrl_c(capsys, tmp_path):
    namespace = fresh_namespace()

    def run(*words):
        code = main([*words, "--namespace", namespace, "--json"])
        return code, json.loads(capsys.readouterr().out)

    (file := tmp_path / "arm.yaml").write_text(before := Path(parameter_file("arm6")).read_text())
    with up(namespace, "--record", str(tmp_path / "runs"), "--config", str(file)) as process:
        assert len(processes_of(namespace)) == 7
        code, listed = run("tune")
        assert code == 0 and listed["parameters"]["mode"] == "impedance"
        code, result = run("tune", "impedance.stiffness=[500,500,500.5,9,9,9]", "ramp_time=1")
        assert code == 0 and result["parameters"]["impedance.stiffness"][2] == 500.5
        assert run("tune", "set", "detector.gain", "80")[0] == 0
        assert run("tune", "get", "detector.gain")[1]["parameters"] == {"detector.gain": 80.0}
        code, result = run("tune", "ramp_time=2", "limits.force=-1")
        assert code == 2 and "outside its range" in result["error"]
        assert run("tune", "ramp_time")[1]["parameters"] == {"ramp_time": 1.0}
        code, seen = run("watch")
        assert code == 0 and (seen["phase"], seen["loop"]["state"]) == ("free", "running")
        assert len(seen["loop"]["nodes"]) == 5 and seen["margins"][0]["limit"] == 100
        with Robot.connect(namespace) as robot, robot.using({"limits.force": 150.0}):
            code, result = run("tune", "limits.speed=0.2", "--save")
        assert code == 0 and result["skipped"] == ["limits.force"]
        assert file.read_text().startswith(before) and Path(result["backup"]).read_text() == before
        given = load_configuration(file).given
        assert (given["limits.speed"], given["detector.gain"], given["ramp_time"]) == (0.2, 80, 1)
        code, result = run("up")
        assert code == 1 and "already runs" in result["error"]
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
        assert "Traceback" not in process.stderr.read()
    (recording,) = (tmp_path / "runs").iterdir()
    overview = Overview(recording)
    assert overview.cycles > 100 and overview.recording.parameters[-1][1]["detector.gain"] == 80
    assert not processes_of(namespace) and not block_path(namespace).exists()


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_up(number):
    namespace = fresh_namespace()
    with up(namespace) as process:
        process.send_signal(number)
        deadline = time.monotonic() + PATIENCE
        while processes_of(namespace) and time.monotonic() < deadline:
            time.sleep(0.05)
    assert not processes_of(namespace) and not block_path(namespace).exists()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["tune", "limits.forse"], "limits.force"),
        (["tune", "mode=float", "detector.gain=50"], "one command for each"),
        (["tune", "set", "mode"], "NAME=VALUE"),
        (["up", "--namespace", "../x"], "namespace"),
        (["up", "--duration", "nan"], "--duration"),
        (["up", "--set", "mode=flot"], "float"),
    ],
)
def test_bad_input_exits_2_with_the_cause(capsys, words, advice):
    assert main(words) == 2
    assert advice in capsys.readouterr().err


def test_missing_ros_is_explained(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert main(["up"]) == 1
    assert "rclpy is missing" in capsys.readouterr().err


@pytest.mark.long
def test_the_loop_runs_every_mode_under_load_in_flat_memory():
    timing = measure_live_timing(duration=1.0)
    assert timing.modes == tuple(mode.name.lower() for mode in Mode if mode != Mode.AUTO)
    assert timing.camera_frames and timing.held_cycles == 0
    assert timing.memory_growth_kib < 512
