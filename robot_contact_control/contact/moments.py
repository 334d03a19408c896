"""Short runs of records, averaged: the form in which a contact's history is weighed."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array

_PER_JOINT = ("q", "v", "residual", "threshold", "deviation")
_SLIDING_SPEED = 0.01  # rad/s
_LARGEST = 1e6  # of any measured value
_LATEST = 1e12  # s
_LEAST_STEP = 1e-3  # s


@dataclass(frozen=True, eq=False)
class Moments:
    """A row for each run of records, oldest first."""

    count: Array
    time: Array
    q: Array
    v: Array
    residual: Array
    threshold: Array
    deviation: Array  # of the residual's slow error
    wrench: Array
    sliding: Array  # -1 to 1: the direction in which each joint slides
    stuck: Array  # the share of the records in which it may be stuck
    scatter: Array  # the residual's variance within the run

    @classmethod
    def of(cls, records: Any, joints: int, starts: ArrayLike, usable: Any = True) -> "Moments":
        """Average from each of `starts` to the next, over the `usable` records that are sound."""
        q, v, residual, *bounds = (records[name][:, :joints] for name in _PER_JOINT)
        sliding = np.clip(v / _SLIDING_SPEED, -1.0, 1.0)
        columns = [np.ones((len(q), 1)), records["time"][:, None], q, v, residual, *bounds]
        columns += [records["external_wrench"], sliding, np.abs(sliding) < 1.0]
        table = np.hstack(columns)
        sound = (np.abs(table[:, 1]) < _LATEST) & (np.abs(table[:, 2:]) < _LARGEST).all(axis=1)
        kept = (sound & usable)[:, None]
        table = np.hstack([np.where(kept, table, 0.0), np.where(kept, residual, 0.0) ** 2])
        sums = np.add.reduceat(table, np.asarray(starts, int))
        sums = sums[sums[:, 0] > 0.0]
        edges = np.cumsum([column.shape[1] for column in columns])
        _, time, *means, squares = np.split(sums / sums[:, :1], edges, axis=1)
        means.append(np.maximum(squares - means[2] ** 2, 0.0))
        return cls(sums[:, 0], time[:, 0], *means)

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, rows: Any) -> "Moments":
        return Moments(*(getattr(self, f.name)[rows] for f in fields(self)))

    def __add__(self, later: "Moments") -> "Moments":
        pairs = ((getattr(self, f.name), getattr(later, f.name)) for f in fields(self))
        return Moments(*map(np.concatenate, pairs))

    def mean(self, values: Array, weights: Array | float = 1.0) -> Array:
        """Return the mean over all records of some values, which have a row for each run."""
        weights = self.count * weights + 1e-12
        return np.asarray(weights @ values / weights.sum())

    def rate(self, values: Array) -> Array:
        """Return how fast some values change, which have a row for each run."""
        if len(self) < 2:
            return np.zeros_like(values)
        steps = np.maximum(np.abs(np.gradient(self.time)), _LEAST_STEP)
        return np.asarray(np.gradient(values, axis=0) / steps[:, None])
