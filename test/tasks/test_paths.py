import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model.arm_descriptions import bundled, random_arms

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.tasks.detour import LIFT, DetourPlanner
from robot_contact_control.tasks.links import LinkPoint
from robot_contact_control.tasks.motion import Pose
from robot_contact_control.tasks.paths import progress

quick = settings(max_examples=20, deadline=None, derandomize=True)


@quick
@given(st.floats(1e-4, 2), st.floats(0.005, 2))
def test_progress_covers_the_length_within_the_speed(length, speed):
    times, shares = progress(length, speed)
    assert (shares[0], shares[-1]) == pytest.approx((0, 1))
    speeds = length * np.diff(shares) / np.diff(times)
    assert speeds.min() >= 0 and speeds.max() <= speed * (1 + 1e-9)


@quick
@given(random_arms())
def test_a_link_point_moves_as_its_jacobian_says(case):
    urdf, q = case
    point = LinkPoint.at(load_arm(urdf, "tool"), len(q) // 2, q, np.array([0.1, 0.2, 0.3]))
    steps = 1e-6 * np.eye(len(q))
    differences = [(point.position(q + step) - point.position(q - step)) / 2e-6 for step in steps]
    assert np.allclose(point.jacobian(q), np.transpose(differences), atol=1e-6)


def test_detours_rise_until_the_goal_has_been_reached():
    arm, home, _ = bundled("arm7")
    kinematics, planner = Kinematics(arm), DetourPlanner(arm)
    start, rotation = kinematics.tool_pose(home)
    goal = Pose(start + np.array([0, 0.15, 0]), rotation)

    def lift():
        plan = planner.plan(home, goal)
        tool = np.array([kinematics.tool_pose(q)[0] for q in plan.positions])
        assert np.allclose(tool[[0, -1]], [start, goal.position], atol=1e-5)
        return tool[:, 2].max() - start[2], plan.positions[-1]

    assert lift()[0] == pytest.approx(LIFT, abs=1e-3)
    height, end = lift()
    assert height == pytest.approx(2 * LIFT, abs=1e-3)
    planner.observe(end)
    assert lift()[0] == pytest.approx(LIFT, abs=1e-3)
    with pytest.raises(ContactControlError, match=r"reach|singularity"):
        planner.plan(home, Pose(start + np.array([1.0, 0, 0]), rotation))
