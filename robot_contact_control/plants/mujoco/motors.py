"""The motors of a MuJoCo arm: what they make of a torque, a position, or a stop."""

import math
from typing import ClassVar

import mujoco
import numpy as np

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.plants.imperfections import Imperfections
from robot_contact_control.plants.mujoco.gears import Gears
from robot_contact_control.plants.simulated.mechanics import Mechanics
from robot_contact_control.plants.simulated.signals import DelayLine, Lag

_SERVO_BANDWIDTH = 300.0  # rad/s, critically damped


class Motors:
    """Sets the actuators for each period. With `servo` they follow positions, else torques."""

    STATE: ClassVar[tuple[str, ...]] = ("_delay", "_lag", "_target")

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        gears: Gears,
        mechanics: Mechanics,
        imperfections: Imperfections,
        effort_limit: Array,
        period: float,
        servo: bool,
    ) -> None:
        n = effort_limit.size
        self.servo, self._gears, self._joints = servo, gears, gears.joints
        self._model, self._period, self._lags = model, period, imperfections.torque_lag > 0
        self._least, self._most = -effort_limit, effort_limit
        self._delay = DelayLine(imperfections.delay, period, np.zeros(n))
        self._lag = Lag(imperfections.torque_lag, period, np.zeros(n))
        inertia = mechanics.link_inertia + mechanics.armature
        self._stiffness = inertia * _SERVO_BANDWIDTH**2
        self._damping = 2 * inertia * _SERVO_BANDWIDTH
        self._qpos, self._bias, self._ctrl = data.qpos, data.qfrc_bias, data.ctrl[:n]

    def holding_torque(self) -> Array:
        """Return the torque that carries the arm's weight and its cables, within the limits."""
        return (self._bias[self._joints] - self._gears.torque).clip(self._least, self._most)

    def restart(self, holding: Array) -> None:
        """Act as if the arm had always been told to stay where it is, under `holding`."""
        self._release(holding)
        self._ctrl[:] = self._feed_forward(self._target) if self.servo else holding

    def command(self, command: Array) -> None:
        """Take a torque or a position, and release the brakes."""
        plain = type(command) is np.ndarray and command.shape == self._ctrl.shape
        if not plain or not math.isfinite(command.dot(command)):
            command = as_vector("the command", command, self._ctrl.size)
        if self._gears.braking:
            self._release(self.holding_torque())
        due = self._delay.step(command)
        if self.servo:
            target = self._lag.step(due)
            self._ctrl[:] = self._feed_forward(target)
            self._target[:] = target
        elif self._lags:
            self._ctrl[:] = self._lag.step(np.minimum(np.maximum(due, self._least), self._most))
        else:
            self._ctrl[:] = due  # the actuators clamp it

    def brake(self) -> None:
        """Put the brakes on, and carry the arm's weight."""
        if not self._gears.braking:
            self._set_brake(True)
        self._ctrl[:] = self.holding_torque()

    def correct(self, torque: Array, speed_change: Array, steps: int) -> None:
        """Correct a servo's mean torque over a period of that many physics steps, in place.

        The integrator applies the servo's damping at each step's end, not at its start.
        """
        late = self._damping * speed_change / steps
        torque -= late * (np.abs(torque) < self._most * (1 - 1e-9))
        torque.clip(self._least, self._most, out=torque)

    def _feed_forward(self, target: Array) -> Array:
        """Return that part of the servo law; the actuators add the feedback."""
        speed = (target - self._target) / self._period
        middle = (target + self._target) / 2
        return self._stiffness * middle + self._damping * speed + self._bias[self._joints]

    def _release(self, holding: Array) -> None:
        self._set_brake(False)
        self._target = self._qpos[self._joints]
        for stage in (self._delay, self._lag):
            stage.fill(self._target if self.servo else holding)

    def _set_brake(self, engaged: bool) -> None:
        self._gears.braking = engaged
        if self.servo:
            gains = np.column_stack([self._stiffness, self._damping])
            self._model.actuator_biastype[: len(gains)] = mujoco.mjtBias.mjBIAS_AFFINE
            self._model.actuator_biasprm[: len(gains), 1:3] = 0.0 if engaged else -gains
