"""Joint trajectories, from their message to the cycle."""

from trajectory_msgs.msg import JointTrajectory

from robot_contact_control.nodes.cycle_link import CycleLink
from robot_contact_control.nodes.task_messages import read_trajectory
from robot_contact_control.realtime.trajectories import Spline


def follow(link: CycleLink, message: JointTrajectory) -> Spline:
    """Start a trajectory and return it as it will run, or raise. An empty one stops the arm.

    Joints are matched by name. Velocities are used if every point has them.
    """
    link.refresh()
    link.require_free()
    if not message.points:
        return link.commander.follow_trajectory(link.q, [0.0], [link.q])
    path = read_trajectory(message, link.commander.settings.arm.joint_names)
    link.refresh()
    return link.commander.follow_trajectory(link.q, path.times, path.positions, path.velocities)
