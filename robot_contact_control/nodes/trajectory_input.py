"""Joint trajectories, from their message to the cycle, and how far the cycle has got."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.codes import GoalKind
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.nodes.cycle_link import CycleLink
from robot_contact_control.nodes.trajectory_messages import read_trajectory
from robot_contact_control.realtime.trajectories import Spline

_BRAKING_SHARE = 0.9  # of the acceleration limits
_LEAST_BRAKING_TIME = 0.05  # s
_ATTEMPTS = 5


@dataclass(frozen=True)
class Tracking:
    """`desired` and `actual` have a row of positions and one of velocities."""

    desired: Array
    actual: Array
    time: float  # s along the newest trajectory
    running: bool

    @classmethod
    def of(cls, link: CycleLink) -> "Tracking":
        """Read the cycle's state. Its parts are at most a cycle apart, or it is read again."""
        block, n = link.block, link.block.chain.joints
        reference, goal, measured = block.state.reference, block.state.goal, block.measured
        for _ in range(_ATTEMPTS):
            written = int(block.written)
            running = bool(goal.trajectory_pending or goal.kind == GoalKind.TRAJECTORY)
            rows = np.array([reference.q[:n], reference.v[:n], measured.q[:n], measured.v[:n]])
            time = float(goal.trajectory_time)
            if block.written == written:
                break
        return cls(rows[:2], rows[2:], time, running)


def follow(link: CycleLink, message: JointTrajectory) -> Spline:
    """Start a trajectory and return it as it will run, or raise. An empty one stops the arm.

    Joints are matched by name. Velocities are used if every point has them.
    """
    if not message.points:
        return brake(link)
    link.refresh()
    link.require_free()
    path = read_trajectory(message, link.commander.settings.arm.joint_names)
    link.refresh()
    return link.commander.follow_trajectory(link.q, path.times, path.positions, path.velocities)


def follow_or_brake(link: CycleLink, message: JointTrajectory) -> None:
    """Follow a trajectory. If it is refused, the one that it was to replace ends all the same.

    It may be a stop that came too late, and its sender cannot see the refusal.
    """
    try:
        follow(link, message)
    except ContactControlError:
        if Tracking.of(link).running:
            with suppress(ContactControlError):  # as in the safe hold
                brake(link)
        raise


def brake(link: CycleLink) -> Spline:
    """Slow down evenly along the present direction, from where the arm is, or raise."""
    link.refresh()
    link.require_free()
    settings, q, v = link.commander.settings, link.q, Tracking.of(link).desired[1]
    speed = np.linalg.norm(Kinematics(settings.arm).tool_jacobian(q)[:3] @ v)
    quickest = max(
        np.max(np.abs(v) / settings["limits.joint_acceleration"]),
        speed / settings["limits.acceleration"],
    )
    time = max(quickest / _BRAKING_SHARE, _LEAST_BRAKING_TIME)
    lower, upper = np.minimum(settings.arm.lower, q), np.maximum(settings.arm.upper, q)
    end = np.clip(q + 0.5 * time * v, lower, upper)
    return link.commander.follow_trajectory(q, [0.0, time], [q, end], [v, 0 * v])
