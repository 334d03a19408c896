"""Whatever is asked for, the motion is smooth and within the limits."""

import numpy as np
import pinocchio as pin
import pytest
from rig import ARMS, HOME, Rig, bundled_arm

from robot_contact_control import ContactControlError
from robot_contact_control.model.bundled import BUNDLED_ARMS

pytestmark = pytest.mark.sweep
both_arms = pytest.mark.parametrize("arm", ARMS)
ELBOW_END = bundled_arm("arm6").upper[2] - 0.01
DOWN = np.diag([1.0, -1.0, -1.0])


def speed_and_torque(rig):
    return np.linalg.norm(rig.plant.truth().tool_velocity), *rig.out.torque


def assert_gentle(seen, speed=0.5):
    assert seen[:, 0].max() <= speed * 1.02
    assert np.abs(np.diff(seen[:, 1:], axis=0)).max() <= 1.0 + 1e-9


@both_arms
@pytest.mark.parametrize("mode", ["impedance", "position", "admittance"])
def test_a_half_metre_step_stays_within_the_limits(arm, mode):
    rig = Rig(arm, seed=100, parameters={"mode": mode}, sensor=True)
    goal = HOME + [-0.3, 0.4, 0]
    rig.controller.set_target(position=goal)
    assert_gentle(rig.run(2.5, speed_and_torque))
    assert rig.out.phase == "free"
    assert np.linalg.norm(rig.position - goal) < 0.012


@both_arms
def test_a_step_is_followed_in_a_straight_line_without_overshoot(arm):
    rig = Rig(arm, "ideal")
    rig.controller.set_target(position=HOME + [0, 0.3, 0])
    path = rig.run(1.5, lambda rig: rig.position - HOME)
    assert np.abs(path[:, [0, 2]]).max() < 0.01
    assert 0.2999 < path[:, 1].max() < 0.3005


@both_arms
def test_a_noisy_slow_stream_with_an_outlier_stays_within_the_limits(arm):
    random = np.random.default_rng(100)
    rig, seen, errors = Rig(arm, seed=100), [], []
    for k in range(30):
        goal = HOME + [0, 0.005 * k, 0]
        outlier = [0.5, 0, 0] if k == 15 else 0
        rig.controller.set_target(position=goal + random.normal(0, 0.002, 3) + outlier)
        seen.append(rig.run(0.1, speed_and_torque))
        errors.append(np.linalg.norm(rig.position - goal))
    assert_gentle(np.vstack(seen))
    assert max(errors) < 0.06
    assert rig.out.phase == "free"


@both_arms
def test_both_signs_of_a_quaternion_act_alike_and_turn_the_short_way(arm):
    runs = []
    for sign in (1, -1):
        rig = Rig(arm, "ideal")
        goal = pin.exp3(np.array([0, 0, np.radians(200)])) @ DOWN
        rig.controller.set_target(orientation=sign * pin.Quaternion(goal).coeffs())
        runs.append(rig.run(3.0, lambda rig: rig.plant.truth().tool_rotation))
    assert runs[0] == pytest.approx(runs[1], abs=1e-9)
    assert runs[0][-1] == pytest.approx(goal, abs=0.01)
    assert runs[0][500, 1, 0] < -0.1


@pytest.mark.long(keep=1)
@both_arms
@pytest.mark.parametrize("offset", [(1.5, 0, 0), (0.3, 0.8, 1.0)])
def test_a_goal_out_of_reach_ends_at_rest_and_the_arm_comes_back(arm, offset):
    rig = Rig(arm, seed=100)
    rig.controller.set_target(position=HOME + offset)
    assert_gentle(rig.run(6.0, speed_and_torque))
    assert np.abs(rig.run(0.5, lambda rig: rig.measured.v)).max() < 0.1
    rig.controller.set_target(position=HOME)
    rig.run(6.0)
    assert rig.out.phase == "free"
    assert np.linalg.norm(rig.position - HOME) < 0.015


def test_a_joint_goal_at_the_end_of_the_range_stops_at_the_margin():
    rig = Rig("arm7", "ideal", parameters={"mode": "position"})
    goal = np.array(BUNDLED_ARMS["arm7"].home)
    goal[5], goal[0] = rig.arm.upper[5], 0.5
    rig.controller.set_target(joints=goal)
    assert rig.run(4.0, lambda rig: rig.measured.q[5]).max() < rig.arm.upper[5] - 0.045
    assert rig.measured.q == pytest.approx(goal, abs=0.051)


def sine_path(arm, duration, points):
    home, times = np.array(BUNDLED_ARMS[arm].home), np.linspace(0, duration, points)
    shape = 0.5 * (1 - np.cos(2 * np.pi * times / duration))
    return times, home + 0.3 * np.outer(shape, np.cos(np.arange(len(home))))


@both_arms
@pytest.mark.parametrize("mode", ["impedance", "joint_impedance", "admittance", "position"])
def test_a_trajectory_is_tracked_on_time(arm, mode):
    rig = Rig(arm, "ideal", parameters={"mode": mode})
    times, path = sine_path(arm, 2.0, 2001)
    assert rig.controller.follow_trajectory(times, path) == pytest.approx(2.0)
    assert rig.run(2.0, lambda rig: rig.measured.q) == pytest.approx(path[1:], abs=3e-3)


def test_a_trajectory_that_is_too_quick_is_slowed_and_keeps_its_path():
    rig = Rig("arm6", "ideal", parameters={"limits.speed": 0.1})
    times, path = sine_path("arm6", 0.5, 20)
    duration = rig.controller.follow_trajectory(times, path)
    seen = rig.run(duration + 0.3, lambda rig: (speed_and_torque(rig)[0], *rig.measured.q))
    assert duration > 3
    assert seen[:, 0].max() < 0.102
    assert np.ptp(seen[:, 1:], axis=0) == pytest.approx(np.ptp(path, axis=0), abs=3e-3)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t, q: (t, q + 0.06), "starts 0.060 rad from the arm"),
        (lambda t, q: (t[::-1], q), "rise strictly"),
        (lambda t, q: (t, q[:, :5]), "shape"),
        (lambda t, q: (t, np.where(t[:, None] > 1, np.nan, q)), "finite"),
        (lambda t, q: (t, np.where(t[:, None] > 1, 50, q)), "outside the range"),
        (
            lambda t, q: (t, np.where((t[:, None] > 1) & (np.arange(6) == 2), ELBOW_END, q)),
            "margin",
        ),
        (lambda t, q: (t, q, np.ones_like(q)), "end at rest"),
        (lambda t, q: ([], []), "1 to 100000 points"),
    ],
)
def test_a_bad_trajectory_is_refused_and_the_arm_stays(spoil, cause):
    rig = Rig("arm6", "ideal")
    with pytest.raises(ContactControlError, match=cause):
        rig.controller.follow_trajectory(*spoil(*sine_path("arm6", 2.0, 10)))
    rig.run(0.2)
    assert rig.position == pytest.approx(HOME, abs=1e-5)


def test_a_trajectory_from_inside_the_margin_finishes():
    rig = Rig(
        "arm7", "ideal", parameters={"mode": "joint_impedance", "reaction.on_contact": "none"}
    )
    goal = np.array(BUNDLED_ARMS["arm7"].home)
    goal[6] = rig.arm.upper[6]
    rig.controller.set_target(joints=goal)
    rig.run(5.0)
    rig.plant.push([0, 0, 0, 0, 0, -3])
    rig.run(0.5)
    start, end = rig.measured.q, rig.measured.q - 0.2 * np.eye(7)[6]
    assert start[6] > rig.arm.upper[6] - 0.048
    rig.controller.follow_trajectory([0, 1], [start, end])
    rig.plant.push(np.zeros(6))
    rig.run(3.0)
    assert rig.measured.q == pytest.approx(end, abs=2e-3)
