"""Taking the arm over from the user's law, and handing it back, without a jolt.

A soft spring sags until it carries what the model lacks. If its stretch were dropped at either
end of a skill, the tool would fall by as much, perhaps onto the surface.
"""

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.laws.table import Trait, has_trait
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.vectors import ZERO, capped, length

_STICKING = 1.5  # times the Coulomb friction
_LEAST_SAG, _MOST_SAG = 5e-4, 0.03  # m
_SETTLING_TIME = 0.4  # s


def anchor(robot: Robot) -> None:
    """Drop every target and announcement, whoever has made it, and stay where the arm is."""
    robot.expect_contact()
    robot.release(ease=False)


def sag_of(robot: Robot, felt: Array) -> Array:
    """Return the spring's stretch, without what a contact or the joints' friction explains."""
    state, values = robot.state, robot.parameters
    springs = np.array(values["impedance.stiffness"][:3])
    if not has_trait(state.mode, Trait.TOOL_SPRING) or has_trait(state.mode, Trait.GIVES_WAY):
        return ZERO
    stretch = state.reference_position - state.position + felt / np.maximum(springs, 100.0)
    torque = np.abs(springs * stretch @ Kinematics(robot.arm).tool_jacobian(state.q)[:3])
    beyond = np.maximum(torque - _STICKING * np.array(values["robot.friction.coulomb"]), 0.0)
    sag = capped(stretch * length(beyond) / (length(torque) + 1e-9), _MOST_SAG)
    return sag if length(sag) > _LEAST_SAG else ZERO


class Handover:
    """Making one notes how the user's law holds the arm."""

    def __init__(self, robot: Robot) -> None:
        self._robot, state = robot, robot.state
        felt, self._expecting = state.external_wrench[:3] * state.in_contact, state.expecting
        self._sag = ZERO if state.moving else sag_of(robot, felt)
        self._askew = pin.Quaternion(state.reference_orientation).matrix() @ state.rotation.T

    def take(self) -> None:
        """Take the arm over, at rest."""
        robot = self._robot
        if not (robot.state.has_sensor or robot.state.in_contact):
            robot.zero()
        if robot.state.in_contact or not self._sag.any():
            anchor(robot)

    def give_back(self, touching: bool) -> None:
        """Leave the arm where it is. If it is `touching`, let the user's law settle first."""
        robot, state = self._robot, self._robot.state
        if self._sag.any():
            turned = pin.Quaternion(self._askew @ state.rotation).coeffs()
            robot.set_target(state.position + self._sag, turned, np.zeros(6))
        else:
            anchor(robot)
        if touching:
            robot.expect_contact()
            robot.sleep(_SETTLING_TIME)
        robot.expect_contact(self._expecting)
