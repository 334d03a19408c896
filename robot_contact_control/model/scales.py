"""The size of each joint's job, from which thresholds take their scale."""

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics

_SHORTEST_LEVER = 0.15  # of the reach
_POSES = 200


def sample_poses(arm: Arm) -> Array:
    """Return poses from all over the joints' ranges, one per row, the same on every call."""
    lower, upper = np.maximum(arm.lower, -2 * np.pi), np.minimum(arm.upper, 2 * np.pi)
    return np.random.default_rng(0).uniform(lower, upper, (_POSES, len(lower)))


def joint_levers(arm: Arm) -> Array:
    """Return about the largest torque that 1 N at the tool causes in each joint."""
    kinematics = Kinematics(arm)
    levers = [np.linalg.norm(kinematics.tool_jacobian(q)[:3], axis=0) for q in sample_poses(arm)]
    return np.maximum(np.max(levers, axis=0), _SHORTEST_LEVER * arm.reach)


def peak_gravity(arm: Arm) -> Array:
    """Return about the largest gravity torque that each joint meets."""
    kinematics = Kinematics(arm)
    return np.max([np.abs(kinematics.gravity_torque(q)) for q in sample_poses(arm)], axis=0)
