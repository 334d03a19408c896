"""An arm without a spring neither falls nor lunges, and a robot's own gravity is allowed for."""

import numpy as np
import pinocchio as pin
import pytest
from rig import HOME, Rig, bundled_arm

from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics

pytestmark = pytest.mark.sweep
LIMP = {
    "impedance": ({"impedance.stiffness": [0] * 6}, {"impedance.stiffness": [1000] * 3 + [30] * 3}),
    "soft": (
        {"impedance.stiffness": [20] * 3 + [30] * 3},
        {"impedance.stiffness": [1000] * 3 + [30] * 3},
    ),
    "joint_impedance": ({"joint_impedance.stiffness": 0}, {"joint_impedance.stiffness": 300}),
    "admittance": ({}, {}),
}


def led_away(law, speed=0.5):
    """A hand has taken the limp tool 25 cm to the side, and still holds it."""
    mode = "impedance" if law == "soft" else law
    parameters = {"mode": mode, "reaction.on_contact": "none", "limits.speed": speed}
    rig = Rig("arm7", seed=2, parameters=parameters, sensor=True)
    rig.run(0.15)
    rig.controller.set_parameters(LIMP[law][0])
    for time in rig.cycles(3.0):
        truth, wanted = rig.plant.truth(), HOME + [0, 0.25 * min(1.0, time / 2), 0]
        rig.plant.push(
            [*(600 * (wanted - truth.tool_position) - 40 * truth.tool_velocity), 0, 0, 0]
        )
    assert rig.position[1] > 0.2 and rig.out.fault is None
    return rig


@pytest.mark.parametrize("law", LIMP)
@pytest.mark.parametrize("wait", [0.0, 0.5])
def test_an_arm_that_was_led_away_stays_when_its_pose_becomes_the_target(law, wait):
    rig = led_away(law)
    start, rotation = rig.kinematics.tool_pose(rig.measured.q)
    rig.controller.set_target(start, pin.Quaternion(rotation).coeffs(), joints=rig.measured.q)
    rig.plant.push(np.zeros(6))
    rig.run(wait)
    rig.controller.set_parameters(LIMP[law][1])
    assert rig.run(1.0, lambda rig: np.linalg.norm(rig.position - start)).max() < 0.01


@pytest.mark.parametrize("law", ["impedance", "soft", "joint_impedance"])
def test_without_a_new_target_it_goes_back_at_about_the_speed_limit(law):
    rig = led_away(law, speed=0.2)
    rig.plant.push(np.zeros(6))
    rig.controller.set_parameters(LIMP[law][1])
    speed = rig.run(2.5, lambda rig: np.linalg.norm(rig.plant.truth().tool_velocity))
    assert speed.max() < 0.26 and np.linalg.norm(rig.position - HOME) < 0.02


@pytest.mark.parametrize(
    "limp", [{"mode": "float"}, {"impedance.stiffness": [500, 500, 0, 30, 30, 30]}]
)
@pytest.mark.parametrize("sensor", [False, True])
@pytest.mark.parametrize("mass", [0.3, 0.9, 2.5])
def test_a_limp_arm_with_an_undeclared_load_is_caught(limp, sensor, mass):
    rig = Rig("arm7", "ideal", parameters=limp, sensor=sensor, flaws={"payload": mass})
    drop = rig.run(1.5, lambda rig: HOME[2] - rig.position[2])
    assert rig.out.phase in ("fault", "reflex") and drop.max() < 0.04


def test_a_floating_arm_that_starts_to_sink_later_is_caught_too():
    rig = Rig("arm7", "ideal", parameters={"mode": "float"}, sensor=True)
    rig.run(0.8)
    rig.plant.push_link(5, [0, 0, 0], [0, 0, -1.0])  # too light to feel, and beyond the sensor
    drop = rig.run(8.0, lambda rig: HOME[2] - rig.position[2])
    assert rig.out.fault == "unknown_load" and drop.max() < 0.08


def test_an_arm_that_sags_takes_a_trajectory_from_its_reference_without_a_jump():
    soft = {"impedance.stiffness": [100] * 3 + [30] * 3, "reaction.on_contact": "none"}
    rig = Rig("arm6", "ideal", parameters=soft, flaws={"payload": 1.0})
    rig.run(4.0)
    reference, start = rig.out.position, rig.position
    assert np.abs(reference - rig.measured.q).max() > 0.1
    rig.controller.follow_trajectory([0, 0.5], [reference, reference])
    assert rig.run(0.6, lambda rig: np.linalg.norm(rig.position - start)).max() < 0.002


def under_its_own_gravity(parameters, tilt=0.0, load=0.0):
    """Return the tool's drift on a robot that adds the gravity of an upright, unloaded arm."""
    entry, gravity = BUNDLED_ARMS["arm7"], 9.81 * np.array([np.sin(tilt), 0, -np.cos(tilt)])
    arm, upright = load_arm(entry.path, entry.tool_frame, gravity=gravity), bundled_arm("arm7")
    parameters = {"robot.adds_gravity": True, **parameters}
    flaws = {"payload": load}
    rig = Rig(arm, "ideal", 0, parameters, q0=entry.home, armature=entry.armature, flaws=flaws)
    if "robot.payload.mass" not in parameters:
        rig.controller.set_load(load)
    own, write, start = Kinematics(upright), rig.plant.write, rig.position
    rig.plant.write = lambda torque, q: write(torque + own.gravity_torque(rig.measured.q), q)
    rig.run(1.0)
    assert rig.out.phase == "free"
    return np.linalg.norm(rig.position - start)


@pytest.mark.parametrize(("mode", "most"), [("impedance", 0.001), ("float", 0.02)])
def test_a_load_that_the_robot_does_not_know_is_carried(mode, most):
    assert under_its_own_gravity({"mode": mode}, load=2.0) < most
    unknown = {"mode": mode, "robot.payload.mass": 2.0, "robot.knows_payload": False}
    assert under_its_own_gravity(unknown, load=2.0) < most


@pytest.mark.parametrize("degrees", [10, 30, 90])
def test_a_mounting_that_the_robot_does_not_know_is_allowed_for(degrees):
    assert under_its_own_gravity({}, tilt=np.radians(degrees)) < 0.001
