"""Joint trajectories, from their message to the cycle."""

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes.cycle_link import CycleLink
from robot_contact_control.nodes.messages import joint_order, joint_values, to_seconds
from robot_contact_control.realtime.trajectories import MAX_POINTS, Spline


def follow(link: CycleLink, message: JointTrajectory) -> Spline:
    """Start a trajectory and return it as it will run, or raise. An empty one stops the arm.

    Joints are matched by name. Velocities are used if every point has them.
    """
    link.refresh()
    link.require_free()
    points, count = message.points, len(message.joint_names)
    if not points:
        return link.commander.follow_trajectory(link.q, [0.0], [link.q])
    if len(points) > MAX_POINTS:
        raise ContactControlError(f"a trajectory may have {MAX_POINTS} points, got {len(points)}")
    order = joint_order(message.joint_names, link.commander.settings.arm.joint_names)
    times = [to_seconds(point.time_from_start) for point in points]
    positions = np.array([joint_values("positions", p.positions, order, count) for p in points])
    velocities = None
    if all(len(point.velocities) for point in points):
        velocities = np.array(
            [joint_values("velocities", p.velocities, order, count) for p in points]
        )
    link.refresh()
    return link.commander.follow_trajectory(link.q, times, positions, velocities)
