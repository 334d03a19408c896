"""What happens to commands on their way to the motors, and to readings on their way back.

Nothing here depends on a simulator.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.checks import seeded
from robot_contact_control.plants.imperfections import Imperfections
from robot_contact_control.plants.interface import Measurement

_NOISE_BLOCK = 64  # periods of noise drawn at once: cheap per period, and no long cycle


class DelayLine:
    """Delays commands that each last one period.

    If the delay is not a whole number of periods, two commands share a period, and the output is
    their mean over it.
    """

    def __init__(self, delay: float, period: float, initial: Array) -> None:
        whole, self._share = divmod(round(delay / period, 9), 1)
        self._slots = [initial.astype(float) for _ in range(int(whole) + 2)]
        self._newest = 0

    def fill(self, command: Array) -> None:
        """Act as if `command` had always been given."""
        for slot in self._slots:
            slot[:] = command

    def step(self, command: Array) -> Array:
        """Take a command, and return the one that acts now, valid until the next call."""
        slots = self._slots
        self._newest = (self._newest + 1) % len(slots)
        slots[self._newest][:] = command
        due = slots[(self._newest + 2) % len(slots)]
        if not self._share:
            return due
        return due + self._share * (slots[(self._newest + 1) % len(slots)] - due)


class Lag:
    """The first-order lag `time_constant ẏ = u − y`, solved exactly over each period."""

    def __init__(self, time_constant: float, period: float, initial: Array) -> None:
        self._left_at_end = math.exp(-period / time_constant) if time_constant else 0.0
        self._left_on_average = time_constant / period * (1 - self._left_at_end)
        self._output = initial.astype(float)

    def fill(self, command: Array) -> None:
        """Act as if `command` had always been given."""
        self._output[:] = command

    def step(self, command: Array) -> Array:
        """Hold a command for one period, and return the output's mean over it."""
        if not self._left_on_average:
            return command
        gap = self._output - command
        self._output = command + self._left_at_end * gap
        return command + self._left_on_average * gap


class Sensors:
    """Turns true values into readings, with quantisation, noise, bias and saturation."""

    def __init__(self, imperfections: Imperfections, n: int, seed: int) -> None:
        self._n = n
        self._resolution = imperfections.encoder_resolution
        self._random = seeded(seed, stream=1)
        self._deviation = np.repeat(
            [
                0.0,
                imperfections.velocity_noise,
                imperfections.torque_noise,
                imperfections.force_noise,
                imperfections.moment_noise,
            ],
            [n, n, n, 3, 3],
        )
        given = imperfections.torque_offset
        offset = as_vector("torque_offset", np.full(n, given) if np.isscalar(given) else given, n)
        self._bias = np.concatenate([np.zeros(2 * n), offset, imperfections.sensor_bias])
        self._errors = np.empty((0, 3 * n + 6))
        self._used = 0
        self._force_range = imperfections.force_range
        self._wrench_offset: Array | None = None

    def offset_wrench(self, wrench: ArrayLike) -> None:
        """Add an offset to the wrench, on top of the plant's own bias, until it is replaced."""
        offset = as_vector("the sensor's bias", wrench, 6)
        self._wrench_offset = offset.copy() if offset.any() else None

    def measure(
        self, time: float, q: Array, v: Array, torque: Array, wrench: Array | None
    ) -> Measurement:
        """Return one reading, in new arrays. A `wrench` of None stands for no sensor."""
        if self._used == len(self._errors):
            noise = self._random.standard_normal((_NOISE_BLOCK, self._bias.size))
            self._errors, self._used = self._bias + self._deviation * noise, 0
        if self._resolution:
            q = np.rint(q / self._resolution) * self._resolution
        values = np.concatenate((q, v, torque, np.zeros(6) if wrench is None else wrench))
        values += self._errors[self._used]
        self._used += 1
        if self._wrench_offset is not None:
            values[-6:] += self._wrench_offset
        if self._force_range is not None:
            values[-6:-3].clip(-self._force_range, self._force_range, out=values[-6:-3])
        n = self._n
        return Measurement(
            time,
            values[:n],
            values[n : 2 * n],
            values[2 * n : 3 * n],
            None if wrench is None else values[3 * n :],
        )
