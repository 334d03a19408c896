"""Needs the example-robot-data package, and the recordings under CONTACT_CONTROL_RECORDINGS."""

import os
from pathlib import Path

import pytest
from panda_excitation import errors, halves, latencies
from panda_pushes import panda_urdf, settings_from_init

from robot_contact_control.calibration.identify import calibrate
from robot_contact_control.calibration.thresholds import with_changes


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("source", ["motor", "link"])
def test_the_first_half_calibrates_the_second(source):
    path = Path(os.environ["CONTACT_CONTROL_RECORDINGS"]) / "panda_excitation" / "trajectory_1.csv"
    described = settings_from_init(panda_urdf(), [f"robot.effort_source={source}"])
    first, second = halves(path, described)
    found = calibrate(described, first)
    assert any("lighter than described" in warning for warning in found.warnings)
    settings = with_changes(described, found.changes)
    alarms, rms = errors(settings, second)
    assert alarms == 0 and rms.max() <= 0.4
    worst = latencies(settings, second, 100, seed=1)
    assert worst[:4].max() <= 0.08 and worst[4:].max() <= 0.04
