"""How a signal goes with the motion of a sway: its delay, inertia, friction and weight.

Each joint's signal is fitted, while that joint slides, as
M a + c sign(v) + b v + level + slope (q - mean q). Both sides pass the same zero-phase filter.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.signal import butter, sosfiltfilt

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.motion import Mask, correlation_length
from robot_contact_control.commissioning.trace import Trace

_LONGEST_DELAY = 0.06  # s that is searched
_CUTOFF = 20.0  # Hz
_RIGID_BELOW = 10.0  # Hz; above it, elastic joints part the rotors from their links
_SLIDING_SHARE = 0.15  # of a joint's top speed
_LEAST_SPEED = 0.002  # rad/s or m/s
_SETTLING = 0.025  # s to each side of a reversal
_LEAST_SLIDING = 0.1  # of the time, in each direction
_LEAST_DEVIATION = 0.05  # cycles: no joint's estimate of the delay is better


@dataclass(frozen=True, eq=False)
class Response:
    """An entry or a row for each joint; NaN for one that did not slide."""

    inertia: Array
    inertia_deviation: Array
    friction: Array
    level: Array
    slope: Array


class Sway:
    """The motion in a trace. Row k is the interval from cycle k to the next, when command k acts.

    `by_position` takes speeds from the positions, for an arm whose velocity is not in the loop.
    """

    def __init__(self, trace: Trace, by_position: bool) -> None:
        self.period = period = trace.period
        self._filter = butter(4, min(_CUTOFF, 0.2 / period), fs=1 / period, output="sos")
        self._as_rigid = butter(2, min(_RIGID_BELOW, 0.2 / period), fs=1 / period, output="sos")
        self.q = self.smoothed(trace.q)
        v = np.gradient(self.q, period, axis=0) if by_position else self.smoothed(trace.v)
        self._v, self._a = 0.5 * (v[1:] + v[:-1]), np.diff(v, axis=0) / period
        self._longest = round(_LONGEST_DELAY / period)
        least = np.maximum(_SLIDING_SHARE * np.abs(self._v).max(axis=0), _LEAST_SPEED)
        width = 2 * round(_SETTLING / period) + 1
        ways = [minimum_filter1d(sign * self._v > least, width, axis=0) for sign in (1, -1)]
        self._sliding: Mask = ways[0] | ways[1]
        self._sliding[: self._longest] = self._sliding[-width:] = False
        self.slid: Mask = np.minimum(*(way.mean(axis=0) for way in ways)) > _LEAST_SLIDING

    def smoothed(self, signal: Array) -> Array:
        """Return a signal through the filter."""
        return np.asarray(sosfiltfilt(self._filter, signal, axis=0))

    def response(self, signal: Array, lag: float = 0.0) -> Response:
        """Fit a signal whose row k - `lag` belongs to interval k."""
        n, smooth = len(self.slid), self.smoothed(signal)
        values, deviations = np.full((2, n, n + 4), np.nan)
        for j in np.flatnonzero(self.slid):
            rows, table = self._table(j)
            wanted = np.interp(rows - lag, np.arange(len(smooth)), smooth[:, j])
            both = np.zeros((len(smooth), n + 5))
            both[rows] = np.column_stack([table, wanted])
            both = sosfiltfilt(self._as_rigid, both, axis=0)
            table, wanted = both[:, :-1], both[:, -1]
            inverse = np.linalg.pinv(table)
            values[j] = inverse @ wanted
            errors = wanted - table @ values[j]
            noise = errors.std() * np.sqrt(correlation_length(errors))
            deviations[j] = noise * np.linalg.norm(inverse, axis=1)
        values[:, :n][:, ~self.slid] = np.nan
        return Response(values[:, :n], deviations[:, :n], *values[:, [n, n + 2, n + 3]].T)

    def delay(self, command: Array, by_position: bool) -> tuple[float, float]:
        """Return the time until a command acts, and how far the joints are apart on it, in s.

        Both are NaN if no joint shows it.
        """
        smooth, lags = self.smoothed(command), np.arange(-2, self._longest)
        found = []
        for j in np.flatnonzero(self.slid):
            rows, table = self._table(j)
            shifted = smooth[rows[:, None] - lags, j]
            if by_position:  # a position is reached at the end of its interval
                shifted = shifted - self.q[rows + 1, j, None]
                table = np.delete(table, [-3, -1], axis=1)  # speed would hide any shift
            errors = shifted - table @ np.linalg.lstsq(table, shifted, rcond=None)[0]
            misfit = np.mean(errors**2, axis=0)
            if 0 < (best := int(np.argmin(misfit))) < len(lags) - 1:
                before, least, after = misfit[best - 1 : best + 2]
                bend = 0.5 * (before + after) - least
                samples = len(rows) / correlation_length(errors[:, best])
                variance = least / (bend * samples) + _LEAST_DEVIATION**2
                found.append((lags[best] + 0.25 * (before - after) / bend, 1.0 / variance))
        if not found:
            return np.nan, np.nan
        cycles, weights = np.array(found).T
        mean = np.average(cycles, weights=weights)
        spread = np.sqrt(np.average((cycles - mean) ** 2, weights=weights))
        return float(max(mean, 0.0) * self.period), float(spread * self.period)

    def _table(self, j: np.intp) -> tuple[np.ndarray, Array]:
        rows = np.flatnonzero(self._sliding[:, j])
        v, offset = self._v[rows, j], self.q[rows, j] - self.q[:, j].mean()
        own = np.sign(v), v, np.ones(len(rows)), offset
        return rows, np.column_stack([self._a[rows] * self.slid, *own])
