"""Keeps what really happened in a simulator, for the judge."""

from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_contact_control.arrays import Array
from robot_contact_control.plants.interface import SimulatedPlant
from robot_contact_control.plants.scene import Scene

_FIXED_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class Testimony:
    """One row for each period of a run, stamped with the period's end."""

    table: Array
    period: float

    def between(self, start: float, end: float) -> "Testimony":
        """Return the part from `start` to `end`."""
        return Testimony(self.table[(self.time > start) & (self.time <= end)], self.period)

    @property
    def time(self) -> Array:
        """On the plant's clock."""
        return self.table[:, 0]

    @property
    def tool_position(self) -> Array:
        """In the base frame."""
        return self.table[:, 1:4]

    @property
    def force(self) -> Array:
        """The mean force of the scene and the hand on the arm."""
        return self.table[:, 4:7]

    @property
    def peak_force(self) -> Array:
        """The largest force of either within the period."""
        return self.table[:, 7]

    @property
    def touching(self) -> NDArray[np.bool_]:
        """A column for each body of the scene, and a last one for the hand."""
        return self.table[:, _FIXED_COLUMNS:] > 0


class Witness:
    """Call `look` after each period of the plant."""

    def __init__(self, plant: SimulatedPlant, scene: Scene) -> None:
        self._plant = plant
        self._names = [body.name for body in scene.bodies]
        self._hand, self._hand_size = np.zeros(3), 0.0
        self._values = array("d")
        self._periods = 0

    def push(self, force: ArrayLike) -> None:
        """Apply a hand's force at the tool, until it is replaced."""
        self._hand = np.array(force, dtype=float)
        self._hand_size = float(np.linalg.norm(self._hand))
        self._plant.push([*self._hand, 0.0, 0.0, 0.0])

    def look(self) -> None:
        """Take down the truth."""
        truth = self._plant.truth()
        self._periods += 1
        self._values.extend(
            [
                self._periods * self._plant.period,
                *truth.tool_position.tolist(),
                *(truth.contact_force + self._hand).tolist(),
                max(truth.peak_force, self._hand_size),
                *(name in truth.body_forces for name in self._names),
                self._hand_size > 0.0,
            ]
        )

    def testimony(self) -> Testimony:
        """Return all that was seen so far."""
        columns = _FIXED_COLUMNS + len(self._names) + 1
        return Testimony(np.array(self._values).reshape(-1, columns), self._plant.period)
