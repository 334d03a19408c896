"""Where a contact is, from the joint torques that it causes."""

from dataclasses import dataclass

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of one contact at one instant."""

    q: Array
    torque: Array  # external
    noise: Array  # the standard deviation of its error
    wrench: Array | None = None  # the sensor's, at the tool point on base axes


@dataclass(frozen=True, eq=False)
class Location:
    """The likeliest explanation of some evidence, in the base frame."""

    link: str
    joint: int
    force: Array  # on the robot
    point: Array | None
    confidence: float
    gain: Array  # 3 × joints: turns an external torque into the force at this place
    sensed: bool  # the force is the sensor's


class Localiser:
    """Finds contacts on one arm."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._kinematics = Kinematics(arm)

    def locate(self, evidence: Evidence) -> Location:
        """Explain the evidence by one force at the tool point."""
        jacobian = self._kinematics.tool_jacobian(evidence.q)[:3]
        gain = np.linalg.pinv((jacobian / evidence.noise).T, rcond=1e-2) / evidence.noise
        sensed = evidence.wrench is not None and np.linalg.norm(evidence.wrench[:3]) > 2.0
        force = gain @ evidence.torque
        if sensed and evidence.wrench is not None:
            force = evidence.wrench[:3]
        misfit = (evidence.torque - force @ jacobian) / evidence.noise
        confidence = float(np.exp(-0.5 * np.mean(misfit**2)))
        point = self._kinematics.tool_pose(evidence.q)[0]
        joint = len(evidence.q) - 1
        return Location(self._arm.tool_frame, joint, force, point, confidence, gain, bool(sensed))
