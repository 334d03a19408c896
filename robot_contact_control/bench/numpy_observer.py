"""The momentum observer and the slow and fast contact tests, in NumPy."""

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.model.scales import peak_gravity
from robot_contact_control.parameters.settings import Settings

_RESIDUAL, _ACCELERATION, _VELOCITY, _SLIDING, _STICKING, _SLIP, _BIAS = range(7)


class Observer:
    """For a motor-side torque. It has no zeroing, and no estimate of noise, ringing or rest."""

    def __init__(self, settings: Settings, q: Array, v: Array, bias: Array) -> None:
        self._settings = settings
        self._coulomb = np.array(settings["robot.friction.coulomb"])
        self._viscous = np.array(settings["robot.friction.viscous"])
        self._floor = np.array(settings["detector.threshold"])
        self._peak_gravity = peak_gravity(settings.arm)
        self._start = self._before = q, v, bias
        self._slip = np.zeros_like(q)
        self._quick, self._slow, self._baseline = np.zeros((3, 7, len(q)))
        self._quick[_BIAS] = self._slow[_BIAS] = self._baseline[_BIAS] = bias
        self.residual = np.zeros_like(q)

    def update(
        self, dt: float, q: Array, v: Array, torque: Array, mass: Array, bias: Array
    ) -> bool:
        """Advance the residual, and tell whether either test is above its threshold."""
        last_q, last_v, last_bias = self._before
        self._before = q, v, bias
        acceleration = (v - last_v) / dt
        self._slip = np.clip(self._slip + (q - last_q) / 1e-4, -1, 1)
        balance = (
            mass @ acceleration + (bias + last_bias + self._viscous * (v + last_v)) / 2 - torque
        )
        sliding = np.clip(v / 0.05, -1, 1)
        signals = np.array([balance, acceleration, v, sliding, 1 - abs(sliding), self._slip, bias])
        gain, slow_gain = self._settings["detector.gain"], self._settings["detector.slow_gain"]
        self._quick += -np.expm1(-gain * dt) * (signals - self._quick)
        self._slow += -np.expm1(-slow_gain * dt) * (self._quick - self._slow)
        self._baseline += -np.expm1(-20 * dt) * (self._quick - self._baseline)
        self.residual = self._quick[_RESIDUAL] + self._coulomb * self._quick[_SLIP]
        return self._slow_test(q, mass) | self._fast_test(mass, sliding)

    def _slow_test(self, q: Array, mass: Array) -> bool:
        slow, coulomb, (start_q, _, start_bias) = self._slow, self._coulomb, self._start
        load = abs(mass) @ abs(slow[_ACCELERATION]) + abs(slow[_BIAS] - start_bias)
        load += 0.25 * min(1.0, abs(q - start_q).max()) * self._peak_gravity
        friction = 2 * coulomb + self._viscous * abs(slow[_VELOCITY])
        threshold = self._floor + coulomb * slow[_STICKING]
        threshold += self._settings["detector.mass_error"] * load
        threshold += self._settings["detector.friction_error"] * friction
        return bool((abs(slow[_RESIDUAL] + coulomb * slow[_SLIDING]) > threshold).any())

    def _fast_test(self, mass: Array, sliding: Array) -> bool:
        change = self._quick - self._baseline
        sign = np.sign(change[_RESIDUAL])
        load = abs(mass) @ abs(change[_ACCELERATION]) + abs(change[_BIAS])
        stopped = np.maximum(0, 1 - abs(self._baseline[_VELOCITY]) / 0.006)
        room = 1 + sign * self._baseline[_SLIP] + np.maximum(0, -sign * change[_SLIDING])
        room = np.minimum(room + 2 * stopped, 2) * np.minimum(1, 1 - sign * sliding)
        threshold = self._floor + self._settings["detector.mass_error"] * load
        threshold += (1 + self._settings["detector.friction_error"]) * self._coulomb * room
        return bool((abs(change[_RESIDUAL]) > threshold).any())
