"""The text of `detector.learnt`: for each joint, a line with its name and its error's terms."""

from collections.abc import Sequence

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.adaptation import COULOMB, MOMENTS, TERMS, WEIGHT
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.model.arm import Arm

_LARGEST = 1e4
_LARGEST_SHARE = 4.0  # of the gravity torque
_REMEDY = "if the description has changed, remove it and calibrate again"


def _stored(joints: int, joint: int) -> slice:
    return slice(COULOMB, MOMENTS + 2 * (joints - joint))


def parse_learnt(text: str, arm: Arm) -> Array:
    """Return the terms, a row for each joint. A joint without a line has none."""
    terms, seen = np.zeros((MAX_JOINTS, TERMS)), set()
    for line in filter(str.strip, text.splitlines()):
        name, _, numbers = (part.strip() for part in line.rpartition(":"))
        if name not in arm.joint_names or name in seen:
            raise ContactControlError(
                "detector.learnt needs at most one line for each joint, which starts with its name "
                f"and a colon; got {line!r:.80}; {_REMEDY}"
            )
        seen.add(name)
        joint = arm.joint_names.index(name)
        row = terms[joint, _stored(len(arm.joint_names), joint)]
        try:
            values = np.array([float(word) for word in numbers.split()])
        except ValueError:
            values = np.empty(0)
        if len(values) == len(row):
            row[:] = values
        plausible = (np.abs(row) < _LARGEST).all() and abs(terms[joint, WEIGHT]) < _LARGEST_SHARE
        if len(values) != len(row) or not plausible:
            raise ContactControlError(
                f"detector.learnt needs {len(row)} plausible numbers for {name}; got "
                f"{numbers!r:.80}; {_REMEDY}"
            )
    return terms


def format_learnt(terms: Array, joint_names: Sequence[str]) -> str:
    """Return the text that `parse_learnt` reads."""
    rows = (terms[j][_stored(len(joint_names), j)] for j in range(len(joint_names)))
    return "".join(
        f"{name}: {' '.join(f'{round(value, 6) + 0.0:.4g}' for value in row)}\n"
        for name, row in zip(joint_names, rows, strict=True)
        if row.any()
    )
