import json
import os
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest

from robot_contact_control.cli.main import main
from robot_contact_control.nodes.launcher import Session, isolate
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.recording.read.logs import read_log
from robot_contact_control.recording.read.samples import joined
from robot_contact_control.resources import share_directory
from robot_contact_control.simulation.live import Simulation
from robot_contact_control.simulation.ranges import load_ranges

CONFIG = str(share_directory() / "config" / "arm6.yaml")


@pytest.mark.long
def test_excite_calibrate_and_replay(tmp_path, capfd):
    def run(*words):
        code = main([*map(str, words), "--json"])
        return code, json.loads(capfd.readouterr().out)

    log, out = tmp_path / "free.mcap", tmp_path / "calibrated.yaml"
    assert run("excite", "--config", CONFIG, "--travel", 0.4, "--out", log)[0] == 0
    ranges = tmp_path / "ranges.yaml"
    code, result = run("calibrate", log, "--config", CONFIG, "--out", out, "--ranges", ranges)
    assert {k: list(v) for k, v in load_ranges(ranges).arm.items()} == result["model_errors"]
    assert code == 0 and max(result["error_after"]) < 0.3  # the gears' ripple
    settings = load_configuration(out).settings
    assert list(settings["detector.threshold"]) == result["changes"]["detector.threshold"]
    assert settings.arm.model != settings.arm.described.model
    assert run("replay", log, "--config", out)[1]["events"] == []

    before = out.read_bytes()
    code, result = run("calibrate", log, "--config", out, "--out", out)
    assert code == 2 and "exists" in result["error"] and out.read_bytes() == before
    for taken, cause in ((ranges, "exists"), (tmp_path / "new.yaml", "same file")):
        words = "--out", tmp_path / "new.yaml", "--ranges", taken
        code, result = run("calibrate", log, "--config", CONFIG, *words)
        assert code == 2 and cause in result["error"] and not (tmp_path / "new.yaml").exists()


@pytest.mark.long
@pytest.mark.live
def test_the_live_arm_moves_only_after_a_yes_and_stops_on_a_signal(tmp_path):
    configuration = load_configuration(CONFIG, None, {"limits.node_timeout": 10})
    log = tmp_path / "live.mcap"
    command = [sys.executable, "-m", "robot_contact_control.cli", "excite", "--live"]
    command += ["--config", CONFIG, "--out", str(log)]
    with mock.patch.dict(os.environ):
        isolate()
        with Session(configuration, Simulation(), nodes=("contact_controller",)) as session:
            session.wait_until_ready()
            refused = subprocess.run(command, input="no\n", capture_output=True, text=True)
            assert refused.returncode == 1 and "not confirmed" in refused.stderr
            assert not log.exists()

            with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
                process.stdin.write("yes\n")
                process.stdin.close()
                while process.poll() is None and not (log.exists() and log.stat().st_size > 1.5e6):
                    time.sleep(0.1)
                process.terminate()
            assert process.returncode == 130
            assert np.ptp(joined(read_log(log, configuration.settings)).q, axis=0).max() > 0.02
            again = subprocess.run(
                [*command[:-1], f"{log}2.mcap"], input="", capture_output=True, text=True
            )
            assert "stop_requested" in again.stderr
