"""What a calibration found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array

_DIGITS = 5


@dataclass(frozen=True, eq=False)
class Estimate:
    """Identified values with their standard deviations, which are NaN for one left alone."""

    value: Array
    deviation: Array
    unit: str


@dataclass
class Findings:
    """The new parameters, and all that a person should know about them."""

    changes: dict[str, Any] = field(default_factory=dict)
    estimates: dict[str, Estimate] = field(default_factory=dict)
    left_alone: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error_before: Array = field(default_factory=lambda: np.empty(0))  # Nm RMS for each joint
    error_after: Array = field(default_factory=lambda: np.empty(0))  # the same, on held-out data
    model_errors: dict[str, list[float]] = field(default_factory=dict)  # `Ranges.arm`

    def note(self, name: str, value: ArrayLike, deviation: ArrayLike, unit: str) -> None:
        """Record an estimate."""
        self.estimates[name] = Estimate(np.asarray(value), np.asarray(deviation), unit)


def rounded(value: ArrayLike) -> Any:
    """Return a number, or a list of them, with few enough digits for a parameter file."""
    values = np.round(np.asarray(value, dtype=float), 7) + 0.0
    numbers = [float(f"{x:.{_DIGITS}g}") for x in values.ravel()]
    return numbers if values.ndim else numbers[0]
