"""Conversions between JointTrajectory messages and trajectories."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes import messages
from robot_contact_control.realtime.trajectories import MAX_POINTS
from robot_contact_control.tasks.motion import REFUSAL, Trajectory


def read_trajectory(message: JointTrajectory, joint_names: Sequence[str]) -> Trajectory:
    """Return a trajectory in the order of `joint_names`, or raise.

    Velocities are used if every point has them. A stamp of zero is none.
    """
    points, stamp = message.points, messages.to_seconds(message.header.stamp) or None
    if not points:
        return Trajectory(REFUSAL.times, REFUSAL.positions, stamp=stamp)
    if len(points) > MAX_POINTS:
        raise ContactControlError(f"a trajectory may have {MAX_POINTS} points, got {len(points)}")
    order, count = messages.joint_order(message.joint_names, joint_names), len(message.joint_names)

    def table(field: str) -> Array:
        return np.array(
            [messages.joint_values(field, getattr(p, field), order, count) for p in points]
        )

    times = np.array([messages.to_seconds(point.time_from_start) for point in points])
    velocities = table("velocities") if all(len(point.velocities) for point in points) else None
    return Trajectory(times, table("positions"), velocities, stamp)


def trajectory_message(trajectory: Trajectory, joint_names: Sequence[str]) -> JointTrajectory:
    """Return a trajectory as a message with a stamp of zero."""
    message = JointTrajectory(joint_names=list(joint_names))
    for i, time in enumerate(trajectory.times.tolist()):
        stamp = messages.to_stamp(time)
        message.points.append(
            JointTrajectoryPoint(
                positions=trajectory.positions[i].tolist(),
                velocities=[]
                if trajectory.velocities is None
                else trajectory.velocities[i].tolist(),
                time_from_start=Duration(sec=stamp.sec, nanosec=stamp.nanosec),
            )
        )
    return message
