"""What was heard from an arm's driver, and the poses in which the arm stood still."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robot_contact_control.arrays import Array

Rows = NDArray[np.intp]

_WINDOW = 0.2  # s
_STILL = 0.003  # rad or m of travel within a window
_SAME_POSE = 0.1  # rad or m


@dataclass(frozen=True)
class JointReport:
    """One joint state as it was published. A field that the driver left out is empty."""

    time: float
    names: Sequence[str]
    position: Sequence[float]
    velocity: Sequence[float]
    effort: Sequence[float]


@dataclass(frozen=True)
class WrenchReport:
    """One raw force-torque reading, on the joint states' clock."""

    time: float
    wrench: Sequence[float]
    frame: str = ""


@dataclass(frozen=True)
class Observation:
    """All that was heard, oldest first."""

    joints: Sequence[JointReport]
    wrenches: Sequence[WrenchReport] = ()
    topic: str = "joint_states"


@dataclass(frozen=True)
class JointTable:
    """A row per joint state, in the arm's order. What the driver left out is NaN."""

    time: Array
    position: Array
    velocity: Array
    effort: Array

    @classmethod
    def of(cls, reports: Sequence[JointReport], joints: Sequence[str]) -> "JointTable":
        """Take the reports that name each joint once."""
        whole = [r for r in reports if all(list(r.names).count(joint) == 1 for joint in joints)]
        table = np.full((3, len(whole), len(joints)), np.nan)
        for row, report in enumerate(whole):
            order = [list(report.names).index(joint) for joint in joints]
            for field, values in enumerate((report.position, report.velocity, report.effort)):
                if len(values) == len(report.names):
                    table[field, row] = np.asarray(values)[order]
        return cls(np.array([report.time for report in whole]), *table)

    def is_still(self) -> bool:
        """Tell whether the arm stood still throughout."""
        return bool(np.ptp(np.unwrap(self.position, axis=0), axis=0).max() < _STILL)

    def rests(self) -> list[Rows]:
        """Return the rows of each distinct pose in which the arm stood still."""
        windows = (self.time - self.time[0]) // _WINDOW
        rests: list[Rows] = []
        for rows in np.split(np.arange(len(windows)), np.flatnonzero(np.diff(windows)) + 1):
            q = self.position[rows]
            long_enough = np.ptp(self.time[rows]) > 0.4 * _WINDOW
            if not (long_enough and np.ptp(q, axis=0).max() < _STILL):
                continue
            if not rests or np.abs(q[0] - self.position[rests[-1][0]]).max() > _SAME_POSE:
                rests.append(rows)
            elif np.abs(q[0] - self.position[rests[-1][0]]).max() < 2 * _STILL:
                rests[-1] = np.concatenate([rests[-1], rows])
        return rests
