"""The observer, the detectors and the reflex. `benchmarks/detection.py` runs more plants."""

import numpy as np
import pinocchio as pin
import pytest
from detection import false_alarms, hit_latency, slow_push
from rig import ARMS, HOME, Rig, table

from robot_contact_control.model.bundled import BUNDLED_ARMS

QUIET = {"reaction.on_contact": "none"}
both_arms = pytest.mark.parametrize("arm", ARMS)


@both_arms
@pytest.mark.parametrize(
    ("kind", "speed", "bound"),
    [
        ("rigid", 0.02, 0.015),
        ("rigid", 0.1, 0.008),
        ("realistic", 0.02, 0.025),  # the gears wind up before the motors feel anything
        ("realistic", 0.1, 0.012),
        ("realistic", 0.5, 0.008),
    ],
)
def test_hits_are_detected_in_time(arm, kind, speed, bound):
    assert 0 < hit_latency(arm, 100, speed, kind=kind) <= bound + 1e-9


@both_arms
def test_a_slow_push_is_detected_by_ten_newtons(arm):
    assert slow_push(arm, 100) <= 10


@pytest.mark.long(keep=1)
@both_arms
def test_free_motion_raises_no_alarm(arm):
    assert false_alarms(arm, 100, 20.0) == 0


def test_soft_joints_do_not_ring_above_the_threshold():
    assert false_alarms("arm6", 100, 20.0, kind="flexible") == 0


def test_the_textbook_detector_takes_16_ms_for_a_step_of_8_newton_metres():
    rig = Rig("arm6", "ideal", parameters={"detector.type": "textbook"})
    rig.run(0.3)
    joint_torque = np.array([8.0, 0, 0, 0, 0, 0])
    rig.plant.push(np.linalg.solve(rig.kinematics.tool_jacobian(rig.measured.q).T, joint_torque))
    flagged = rig.run(0.05, lambda rig: rig.out.in_contact)
    assert flagged.argmax() == 16


@both_arms
def test_the_residual_is_the_textbook_momentum_observers(arm):
    """The kernel avoids the Coriolis matrix; the form with Cᵀ v must give the same."""
    rig = Rig(arm, "ideal", parameters={**QUIET, "robot.friction.viscous": 0.0})
    model = pin.Model(rig.arm.model)
    model.armature = np.array(BUNDLED_ARMS[arm].armature)
    data, residual, before = model.createData(), 0.0, None
    rig.run(0.2)
    rig.controller.set_target(position=HOME + [-0.1, 0.3, 0.2])
    rig.plant.push([3, 0, -4, 0, 0, 0])
    for _ in range(600):
        m = rig.measured
        momentum = rig.kinematics.mass_matrix(m.q, model.armature) @ m.v
        known = pin.computeCoriolisMatrix(model, data, m.q, m.v).T @ m.v
        known -= rig.kinematics.gravity_torque(m.q)
        if before:
            balance = (momentum - before[0]) / 1e-3 - m.torque - (known + before[1]) / 2
            residual += (1 - np.exp(-0.1)) * (balance - residual)
        before = momentum, known
        assert rig.step().external_torque == pytest.approx(residual, abs=0.02)


@both_arms
@pytest.mark.parametrize("source", ["motor", "command"])
def test_the_estimated_wrench_is_the_push(arm, source):
    rig = Rig(arm, "ideal", parameters={**QUIET, "robot.effort_source": source})
    rig.run(0.2)
    wrench = [5, -7, 9, 0.4, -0.3, 0.6]
    rig.plant.push(wrench)
    rig.run(1.0)
    assert rig.out.external_wrench == pytest.approx(wrench, abs=0.06)
    assert rig.out.wrench_reliable


def test_a_push_on_the_stretched_arm_is_detected_and_the_wrench_marked_unreliable():
    rig = Rig("arm7", seed=100, q0=[0, 0.8, 0, 0.02, 0, 0.02, 0])
    rig.run(1.0)
    assert rig.out.phase == "free"
    rig.plant.push([0, 0, -12, 0, 0, 0])
    rig.run(0.3)
    assert rig.out.phase == "reflex"
    assert not rig.out.wrench_reliable


@both_arms
def test_the_reflex_latches_drops_the_goal_and_lets_the_arm_back_out(arm):
    rig = Rig(arm, seed=100, parameters={"limits.speed": 0.05}, bodies=[table(0.03)])
    rig.controller.set_target(position=HOME - [0, 0, 0.1])
    phases = rig.run(2.0, lambda rig: rig.out.phase)
    assert list(dict.fromkeys(phases)) == ["free", "reflex"]
    assert rig.out.fault is None
    assert np.linalg.norm(rig.force) < 10
    rig.controller.set_target(position=HOME - [0, 0, 0.1])
    rig.run(0.2)
    rig.controller.reset()
    assert rig.run(0.5, lambda rig: np.linalg.norm(rig.force)).max() < 12
    rig.controller.set_target(position=HOME)
    rig.run(1.5)
    assert rig.out.phase == "free"
    assert rig.position[2] > HOME[2] - 0.012


def test_an_announced_contact_goes_through_the_phases_without_a_reflex():
    rig = Rig("arm6", seed=100, parameters={"limits.speed": 0.05}, bodies=[table(0.02)])
    rig.controller.expect_contact(True)
    rig.controller.set_target(position=HOME - [0, 0, 0.045])
    phases = rig.run(2.0, lambda rig: rig.out.phase)
    assert list(dict.fromkeys(phases)) == ["approach", "impact", "contact"]
    rig.controller.expect_contact(False)
    rig.run(0.3)
    assert rig.out.phase == "contact"
    rig.controller.set_target(position=HOME - [0, 0, 0.09])
    rig.run(1.0)
    assert rig.out.phase == "reflex"


def test_an_offset_is_zeroed_but_a_slow_push_is_not():
    """Without stiction, which would hide several newtons and blur the answer."""
    flaws = {"torque_offset": [1, -2, 1, 1, 0.5, 0.5, 0], "coulomb_scale": 0.0}
    rig = Rig("arm7", seed=100, parameters={**QUIET, "robot.friction.coulomb": 0}, flaws=flaws)
    assert not rig.run(1.0, lambda rig: rig.out.in_contact).any()
    for t in rig.cycles(20.0):
        rig.plant.push([0, t, 0, 0, 0, 0])
    assert rig.out.in_contact
    estimate = rig.run(0.2, lambda rig: rig.out.external_wrench[1]).mean()
    assert estimate == pytest.approx(20, abs=1)


def test_a_noisy_arm_gets_a_narrower_observer_and_no_false_alarm():
    rig = Rig("arm6", seed=100, parameters=QUIET, flaws={"velocity_noise": 0.01})
    seen = rig.run(8.0, lambda rig: (rig.out.external_torque[1], rig.out.in_contact))
    assert not seen[:, 1].any()
    assert seen[-1000:, 0].std() < 0.7 * seen[100:300, 0].std()
    rig.plant.push([0, 0, 25, 0, 0, 0])
    assert rig.run(0.2, lambda rig: rig.out.in_contact).any()
