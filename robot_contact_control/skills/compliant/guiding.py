"""An arm that follows a hand, wherever that holds it."""

from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import SkillError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.arguments import room_under
from robot_contact_control.skills.compliant.gains import HELD_STIFFNESS, RAMP_TIME, Gains
from robot_contact_control.skills.compliant.vectors import between, capped, length

WEIGHING_TIME = 0.45  # s
_FREQUENCY = 10.0  # rad/s of each joint on its spring
_DRAGGING_RATE = 15.0  # 1/s; above twice the frequency, the arm would not be passive
_LEAST_SLACK = 0.15  # of `detector.threshold`
_WEIGHING_ERROR = 0.1  # since the arm has not quite come to rest
_EARLY_HAND = 20.0  # times that: a hand that has not waited, and must not be weighed
_SOFTEST, _STIFFEST = 15.0, 20_000.0  # Nm/rad
_MOST_SUNK = 0.02  # m
_HAND_RATE = 15.0  # 1/s
_LEAST_HAND = 4.0  # N, plus what the model's errors could cause
_LONGEST_STEP = 0.05  # s


class DraggedSprings:
    """For an arm that takes torques: each joint hangs on a spring, whose end the hand drags along.

    A floating arm sinks if its model is wrong by more than its friction. Here the springs first
    weigh that error. Then their ends move only for a torque beyond what it can have become.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, self._kinematics, self._start = robot, Kinematics(robot.arm), robot.state
        values = robot.parameters
        mass = self._kinematics.mass_matrix(self._start.q, values["robot.armature"])
        self._stiffness = np.clip(np.diag(mass) * _FREQUENCY**2, _SOFTEST, _STIFFEST)
        self._least = _LEAST_SLACK * np.array(values["detector.threshold"])
        self._mass_error = values["detector.mass_error"]
        self._ends, self._lacking = self._start.reference, np.zeros(len(mass))
        self._gravity, self._lift = self._loads(self._start.q)
        self._elapsed = 0.0
        self.parameters: dict[str, Any] = {
            "mode": "joint_impedance",
            "ramp_time": RAMP_TIME,
            "joint_impedance.stiffness": self._stiffness.tolist(),
            "joint_impedance.damping_ratio": [1.0] * len(mass),
            "robot.friction.compensation": 0.0,  # too much of it would move the arm by itself
        }

    def follow(self, state: RobotState, dt: float) -> None:
        """Take one tick."""
        self._elapsed += dt
        if self._elapsed < WEIGHING_TIME:
            self._weigh(state)
            return
        gravity, lift = self._loads(state.q)
        load = self._lacking @ self._lift / (self._lift @ self._lift + 1e-9)
        slack = self._least + self._mass_error * np.abs(gravity - self._gravity)
        slack += np.abs(load * (lift - self._lift)) + _WEIGHING_ERROR * np.abs(self._lacking)
        pull = self._stiffness * (state.q - self._ends) + self._lacking
        speeds = _DRAGGING_RATE * (pull - pull.clip(-slack, slack)) / self._stiffness
        arm = self._robot.arm
        self._ends = np.clip(self._ends + speeds * min(dt, _LONGEST_STEP), arm.lower, arm.upper)
        self._robot.set_target(joints=self._ends, joint_velocities=speeds)

    def _weigh(self, state: RobotState) -> None:
        self._ends = state.reference
        self._lacking = self._stiffness * (state.reference - state.q)
        if state.in_contact or length(state.external_torque / self._least) > _EARLY_HAND:
            self._lacking += state.external_torque
        elif (sunk := length(state.position - self._start.position)) > _MOST_SUNK:
            raise SkillError(
                f"the arm has moved {1e3 * sunk:.0f} mm by itself; declare what it carries with "
                "set_load or robot.payload.mass, and let go of it for the first half second"
            )

    def _loads(self, q: Array) -> tuple[Array, Array]:
        """Return the torques that carry the arm, and those that carry 1 N at the tool."""
        gravity = self._robot.arm.model.gravity.linear
        lift = -gravity @ self._kinematics.tool_jacobian(q)[:3] / (length(gravity) + 1e-9)
        return self._kinematics.gravity_torque(q), lift


class LedAdmittance:
    """For an arm that takes positions. Its joints' torques tell of a hand behind the sensor."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._kinematics, self._hand = robot, Kinematics(robot.arm), np.zeros(3)
        self._most = room_under(robot, "limits.force")
        self.parameters = Gains.of(robot, HELD_STIFFNESS / 2, 8.0, 0.1, "admittance").parameters
        self.parameters["admittance.deadband"] = robot.parameters["admittance.deadband"]
        if robot.state.external_torque.any():  # then a hand behind the sensor is no fault of it
            self.parameters["sensor.max_mismatch"] = 0.0

    def follow(self, state: RobotState, dt: float) -> None:
        """Take one tick."""
        if state.external_torque.any():
            self._hand += min(1.0, _HAND_RATE * dt) * (self._behind_sensor(state) - self._hand)
            self._robot.set_target(wrench=[*capped(self._hand, self._most), 0, 0, 0])

    def _behind_sensor(self, state: RobotState) -> Array:
        """Return the force that the joints feel and the sensor does not, beyond doubt."""
        inverse = np.linalg.pinv(self._kinematics.tool_jacobian(state.q).T, 0.02)[:3]
        force = inverse @ state.external_torque - state.external_wrench[:3]
        doubt = length(force @ inverse * state.thresholds) / (length(force) + 1e-9)
        return np.asarray(force * between(0.0, length(force) / max(_LEAST_HAND, doubt) - 1.0, 1.0))
