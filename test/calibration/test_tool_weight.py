"""A heavy tool, once identified, leaves no force when it tilts, on the floor or the ceiling."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from calibration import record
from rig import Rig

from robot_contact_control.calibration.identify import calibrate
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.simulated.mounted_sensor import Mounting

BUNDLED = BUNDLED_ARMS["arm7"]
BIAS = (3.0, -2.0, 4.0, 0.1, -0.2, 0.05)
TOOL = {"payload": 2.0, "payload_center": (0.01, 0.02, -0.03), "sensor_bias": BIAS}


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(("gravity", "inverted"), [(-9.81, False), (9.81, True)])
def test_an_identified_tool_of_2_kg_turns_by_90_degrees_unnoticed(gravity, inverted):
    arm = load_arm(BUNDLED.path, BUNDLED.tool_frame, gravity=(0, 0, gravity))
    given = {
        "robot.armature": BUNDLED.armature,
        "sensor.frame": "ft_sensor",
        "sensor.inverted": inverted,
    }
    sensor = Mounting("ft_sensor", inverted=inverted)
    settings = Settings(arm, given)
    log = record("arm7", settings, 100, 12.0, sensor, **TOOL)
    found = calibrate(settings, log)
    assert found.changes["sensor.tool_mass"] == pytest.approx(2.0, abs=0.01)
    assert found.changes["sensor.tool_center"] == pytest.approx(TOOL["payload_center"], abs=1e-3)
    assert found.estimates["sensor bias"].value == pytest.approx(BIAS, abs=0.1)

    parameters = {**given, **found.changes}
    rig = Rig(arm, "realistic", 100, parameters, (), sensor, BUNDLED.home, BUNDLED.armature, TOOL)
    rig.run(0.3)
    start = rig.plant.truth()
    turned = pin.exp3(np.array([0, -np.pi / 2, 0])) @ start.tool_rotation
    rig.controller.set_target(orientation=pin.Quaternion(turned).coeffs())
    assert not rig.run(3.0, lambda rig: rig.out.in_contact).any()
    assert np.linalg.norm(pin.log3(turned.T @ rig.plant.truth().tool_rotation)) < 0.05
    assert np.linalg.norm(rig.position - start.tool_position) < 0.005
    left = rig.run(0.3, lambda rig: rig.out.external_wrench[:3]).mean(axis=0)
    assert np.linalg.norm(left) < 1.0

    wrong = calibrate(settings, replace(log, wrench=-log.wrench))
    assert "sensor.inverted" in wrong.warnings[0] and "sensor.tool_mass" not in wrong.changes
