"""The record keeps each command as it was sent, beside the reference that follows it."""

import numpy as np
import pinocchio as pin
import pytest

from robot_contact_control import Robot
from robot_contact_control.model.kinematics import Kinematics


@pytest.fixture
def robot():
    with Robot.simulate(plant="ideal") as robot:
        yield robot


def newest(robot, seconds=0.01):
    robot.sleep(seconds)
    return robot.link.record.copy()


def test_a_pose_and_a_wrench_are_kept_as_sent(robot):
    start = robot.state
    assert newest(robot)["commanded_position"] == pytest.approx(start.position, abs=1e-3)
    goal, turned = start.position + [0, 0.1, 0], pin.exp3(np.array([0, 0, 0.3])) @ start.rotation
    quaternion = pin.Quaternion(turned).coeffs()
    robot.set_parameters({"impedance.stiffness": [700, 700, 700, 30, 30, 30]})
    robot.set_target(goal, quaternion, wrench=[0, 0, -2, 0, 0, 0])
    record = newest(robot)
    assert record["commanded_position"].tolist() == goal.tolist()
    assert abs(record["commanded_orientation"] @ quaternion) == pytest.approx(1)
    assert record["commanded_wrench"][2] == -2 < record["target_wrench"][2] - 0.1
    assert record["commanded_stiffness"].tolist() == [700, 700, 700, 30, 30, 30]
    assert np.linalg.norm(record["reference_position"] - goal) > 0.09
    robot.stop()
    record = newest(robot)
    assert record["commanded_position"] == pytest.approx(robot.state.position, abs=3e-3)
    assert not record["commanded_wrench"].any()


def test_a_stream_is_kept_with_its_steps_and_the_outlier_that_was_not_followed(robot):
    start = robot.state.position
    for step in range(12):
        target = start + [0.001 * step, 0.2 * (step == 8), 0]
        robot.set_target(target)
        assert newest(robot, 0.02)["commanded_position"].tolist() == target.tolist()
        assert abs(robot.state.reference_position[1] - start[1]) < 1e-3


def test_a_twist_is_kept_above_the_limit_and_ends_with_its_stream(robot):
    robot.set_parameters({"limits.speed": 0.05})
    for _ in range(5):
        robot.set_target(twist=[0, 0.3, 0, 0, 0, 0])
        assert newest(robot, 0.02)["commanded_twist"] == pytest.approx([0, 0.3, 0, 0, 0, 0])
    assert not newest(robot, 0.2)["commanded_twist"].any()


def test_joints_are_kept_with_the_pose_that_they_give(robot):
    start, kinematics = robot.state.q, Kinematics(robot.arm)
    robot.follow_trajectory([0, 1], [start, start + 0.1])
    before, record = newest(robot, 0.3), newest(robot)
    joints = record["commanded_joints"][:6]
    assert (joints > start + 0.01).all() and (joints < start + 0.05).all()
    assert record["commanded_position"] == pytest.approx(kinematics.tool_pose(joints)[0])
    moved = record["commanded_position"] - before["commanded_position"]
    assert record["commanded_twist"][:3] == pytest.approx(moved / 0.01, abs=3e-3)
    robot.set_parameters({"mode": "joint_impedance"})
    robot.set_target(joints=start - 0.2)
    record = newest(robot)
    assert record["commanded_joints"][:6].tolist() == (start - 0.2).tolist()
    assert record["commanded_position"] == pytest.approx(kinematics.tool_pose(start - 0.2)[0])
