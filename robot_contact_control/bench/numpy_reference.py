"""The reference towards a pose, in NumPy, for an arm that stays clear of its joints' ends."""

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.bench.numpy_terms import Model, null_motion
from robot_contact_control.parameters.settings import Settings


def _ratio(tool: Array, linear: float, angular: float, joints: Array, bounds: Array) -> float:
    halves = np.linalg.norm(tool.reshape(2, 3), axis=1) / (linear, angular)
    return float(max(halves.max(), (abs(joints) / bounds).max()))


class Reference:
    """A joint motion, and the tool that goes with it."""

    def __init__(self, settings: Settings, model: Model, q: Array) -> None:
        self._settings, self._model, self._posture = settings, model, q
        self._speeds = np.array(settings["limits.joint_speed"])
        self._accelerations = np.array(settings["limits.joint_acceleration"])
        self.q, self.v, self.a = q, np.zeros_like(q), np.zeros_like(q)
        self.tool = model.tool(q)
        self.goal = self.tool.position, self.tool.rotation

    @property
    def twist(self) -> Array:
        """The tool's velocity."""
        return self.tool.jacobian @ self.v

    def advance(self, dt: float, deficiency: float) -> None:
        """Move towards `goal` for one cycle."""
        model, jacobian = self._model, self.tool.jacobian
        error = self.tool.error_to(*self.goal)
        distance = np.linalg.norm(error[:3]) + model.rotation_length * np.linalg.norm(error[3:])
        nearness = min(max((deficiency - 0.03) / 0.15, 0.0), 1.0)
        inverse = model.inverse(jacobian, float(nearness * 0.3 * model.arm.reach * distance))
        step, velocity = inverse @ error, np.zeros_like(self.q)
        if len(step) > 6:
            velocity = null_motion(jacobian, inverse, 2 * (1 - nearness) * (self._posture - self.q))
            velocity /= max(1.0, 3 * self._speed_ratio(velocity))
        velocity += min(20.0, (self._acceleration_ratio(step) + 1e-12) ** -0.5) * step
        acceleration = 80 * (velocity / max(1.0, self._speed_ratio(velocity)) - self.v)
        acceleration /= max(1.0, self._acceleration_ratio(acceleration))
        self.a = self.a - np.expm1(-300 * dt) * (acceleration - self.a)
        self.move(dt, self.v + dt * self.a)

    def move(self, dt: float, velocity: Array) -> None:
        """Move at a velocity for one cycle."""
        self.v, self.q = velocity, self.q + dt * velocity
        self.tool = self._model.tool(self.q)

    def _speed_ratio(self, velocity: Array) -> float:
        limits = self._settings["limits.speed"], self._settings["limits.angular_speed"]
        return _ratio(self.tool.jacobian @ velocity, *limits, velocity, self._speeds) / 0.95

    def _acceleration_ratio(self, acceleration: Array) -> float:
        limit, tool = self._settings["limits.acceleration"], self.tool.jacobian @ acceleration
        return _ratio(tool, limit, limit / 0.25, acceleration, self._accelerations)
