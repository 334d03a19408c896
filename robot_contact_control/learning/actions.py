"""From a policy's outputs, each between -1 and 1, to the action that the cycle takes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import ContactControlError, unknown_name

# What an output of 1 stands for: m on base axes, log2 of a factor on the stiffness, and N.
SCALES = {"x": 0.01, "y": 0.01, "z": 0.01, "stiffness": 1.0, "grip": 10.0}
SIDEWAYS = ("x", "y")


def checked_actions(names: Iterable[str]) -> tuple[str, ...]:
    """Return the names, if there are some and each is that of a different action."""
    names = tuple(names)
    for name in names:
        if name not in SCALES:
            raise unknown_name("action", name, SCALES)
    if not names or len(set(names)) < len(names):
        raise ContactControlError(f"name each action once, from {', '.join(SCALES)}")
    return names


def physical(names: tuple[str, ...], outputs: ArrayLike) -> Array:
    """Return x y z, stiffness and grip. Bounding them is left to the cycle."""
    values = as_vector("the action", outputs, len(names), finite=False)
    given = dict(zip(names, values.tolist(), strict=True))
    return np.array([scale * given.get(name, 0.0) for name, scale in SCALES.items()])
