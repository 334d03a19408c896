"""Activation, mode switches and gain changes never jolt the arm."""

from itertools import permutations

import numpy as np
import pytest
from force_control import PRESS, touch_down
from rig import ARMS, HOME, Rig, bundled_arm, table

from robot_contact_control.model.bundled import BUNDLED_ARMS

pytestmark = pytest.mark.sweep
MODES = ("impedance", "joint_impedance", "admittance", "hybrid", "position", "float")
both_arms = pytest.mark.parametrize("arm", ARMS)


def travel(rig, duration):
    start = rig.position
    return rig.run(duration, lambda rig: np.linalg.norm(rig.position - start)).max()


@pytest.mark.long(keep=1)
@both_arms
@pytest.mark.parametrize("sensor", [False, True])
def test_activation_and_every_switch_move_the_tool_under_a_millimetre(arm, sensor):
    for first, second in permutations(MODES, 2):
        rig = Rig(arm, "ideal", parameters={"mode": first}, sensor=sensor)
        assert travel(rig, 0.12) < 1e-3
        rig.controller.set_parameters({"mode": second})
        assert travel(rig, 0.3) < 1e-3
        assert (rig.out.mode, rig.out.phase) == (second, "free")


@both_arms
@pytest.mark.parametrize("mode", ["impedance", "joint_impedance", "admittance", "position"])
def test_a_switch_while_pressing_is_bumpless(arm, mode):
    rig = Rig(arm, "ideal", parameters={"mode": "hybrid"}, bodies=[table(0.002)], sensor=True)
    touch_down(rig)
    before, start = rig.out.torque, rig.position
    rig.controller.set_parameters({"mode": mode})
    assert rig.step().torque == pytest.approx(before, abs=1e-6)
    force = rig.run(0.8, lambda rig: rig.force[2])
    assert force.max() < 13 and force[-1] < 2  # the new law does not inherit the target wrench
    assert np.linalg.norm(rig.position - start) < 1.5e-3
    assert rig.out.phase not in ("reflex", "fault")


def test_a_stiff_law_does_not_inherit_a_target_inside_the_surface():
    rig = Rig("arm6", "ideal", bodies=[table(0.002)])
    rig.controller.expect_contact(True)
    rig.controller.set_target(position=HOME - [0, 0, 0.02])
    rig.run(1.5)
    pressing = rig.force[2]
    rig.controller.set_parameters({"mode": "position"})
    assert rig.run(1.0, lambda rig: rig.force[2]).max() < pressing + 0.5


def test_a_switch_in_free_motion_keeps_the_goal():
    rig = Rig("arm7", "ideal")
    goal = HOME + [0, 0.2, 0.1]
    rig.controller.set_target(position=goal)
    rig.run(0.25)
    rig.controller.set_parameters({"mode": "position"})
    rig.run(1.5)
    assert rig.position == pytest.approx(goal, abs=2e-4)


def test_a_new_stiffness_is_ramped_in():
    rig = Rig("arm6", "ideal", parameters={"reaction.on_contact": "none"})
    rig.run(0.2)
    rig.plant.push([0, 0, 20, 0, 0, 0])
    rig.run(1.5)
    rig.controller.set_parameters({"impedance.stiffness": [4000, 4000, 4000, 30, 30, 30]})
    torque = rig.run(1.0, lambda rig: rig.out.torque)
    assert np.abs(np.diff(torque, axis=0)).max() < 0.25  # a step would be 30 Nm
    assert rig.position[2] - HOME[2] == pytest.approx(0.005, rel=0.02)


@both_arms
@pytest.mark.parametrize("mode", ["admittance", "hybrid", "impedance"])
def test_a_sensor_bias_at_the_start_is_zeroed(arm, mode):
    flaws = {"sensor_bias": [9, 0, -12, 0.3, 0, 0], "force_noise": 0.2}
    rig = Rig(arm, "ideal", parameters={"mode": mode}, sensor=True, flaws=flaws)
    assert travel(rig, 2.0) < 1e-3
    assert rig.out.phase == "free"


def test_a_sensor_bias_too_large_to_zero_is_a_fault():
    flaws = {"sensor_bias": [0, 0, 60, 0, 0, 0]}
    rig = Rig("arm6", "ideal", parameters={"mode": "admittance"}, sensor=True, flaws=flaws)
    assert travel(rig, 0.5) < 1e-3
    assert rig.out.fault == "sensor_bias"


@pytest.mark.long(keep=1)
@both_arms
def test_a_hundred_starts_with_an_unknown_payload_are_gentle(arm):
    random = np.random.default_rng(100)
    rig = Rig(arm, seed=100, flaws={"payload": 0.5})
    home = np.array(BUNDLED_ARMS[arm].home)
    for _ in range(100):
        q = np.clip(home + random.uniform(-1.2, 1.2, len(home)), rig.arm.lower, rig.arm.upper)
        rig.plant.reset(q)
        rig.measured = rig.plant.read()
        rig.controller.activate(rig.measured.q, rig.measured.v)
        start = rig.position
        torque = rig.run(0.4, lambda rig: rig.out.torque)
        assert torque[0] == pytest.approx(rig.kinematics.gravity_torque(q), abs=1.01)
        assert np.abs(np.diff(torque, axis=0)).max() <= 1.0 + 1e-9
        assert np.abs(rig.measured.v).max() < 0.3
        assert np.linalg.norm(rig.position - start) < 0.03
        assert rig.out.fault is None


@both_arms
def test_reactivation_forgets_a_wound_up_force_loop(arm):
    rig = Rig(arm, "ideal", parameters={"mode": "hybrid"}, sensor=True)
    rig.controller.set_target(position=HOME + [0, 0.05, 0], wrench=PRESS)
    rig.run(0.2)
    rig.plant.push([0, 0, 6, 0, 0, 0])
    rig.run(1.0)
    rig.plant.reset(np.array(BUNDLED_ARMS[arm].home) + 0.2)
    rig.measured = rig.plant.read()
    rig.controller.activate(rig.measured.q, rig.measured.v)
    assert travel(rig, 1.0) < 1e-4
    assert rig.out.phase == "free"


def test_a_switch_neither_cancels_nor_doubles_a_joints_wall():
    q0 = np.array(BUNDLED_ARMS["arm7"].home)
    q0[6] = bundled_arm("arm7").upper[6] - 0.07
    parameters = {"mode": "float", "reaction.on_contact": "none"}
    rig = Rig("arm7", "ideal", parameters=parameters, q0=q0)
    rig.plant.push([0, 0, 0, 0, 0, -1.5])
    rig.run(0.6)
    torque, depth = rig.out.torque[6], rig.measured.q[6]
    assert torque == pytest.approx(-1.5, abs=0.1)
    rig.controller.set_parameters({"mode": "joint_impedance"})
    assert rig.run(0.3, lambda rig: rig.out.torque[6]) == pytest.approx(torque, abs=0.1)
    assert rig.measured.q[6] == pytest.approx(depth, abs=1e-3)
