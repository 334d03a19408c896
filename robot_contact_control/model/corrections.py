"""What calibration adds to a described arm: a payload, and corrections to the links' inertias.

An inertia is ten numbers about its joint's origin, on that frame's axes, in Pinocchio's order:
m, m cx, m cy, m cz, Ixx, Ixy, Iyy, Ixz, Iyz, Izz.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError, unknown_name
from robot_contact_control.model.arm import Arm

INERTIA_SIZE = 10
_ROWS, _COLUMNS = [0, 0, 1, 0, 1, 2], [0, 1, 1, 2, 2, 2]
_ROUNDING = 1e-6  # kg m², or kg
_LARGEST = 1e6


def pseudo_inertia(inertia: Array) -> Array:
    """Return ∫ [r; 1] [r; 1]ᵀ dm. A body can exist if and only if this is positive semidefinite."""
    rotational = np.empty((3, 3))
    rotational[_ROWS, _COLUMNS] = rotational[_COLUMNS, _ROWS] = inertia[4:]
    spread = 0.5 * np.trace(rotational) * np.eye(3) - rotational
    return np.block([[spread, inertia[1:4, None]], [inertia[1:4], inertia[0]]])


def from_pseudo_inertia(pseudo: Array) -> Array:
    """Return the ten numbers of each pseudo-inertia in a stack."""
    spread = pseudo[..., :3, :3]
    rotational = np.trace(spread, axis1=-2, axis2=-1)[..., None, None] * np.eye(3) - spread
    parts = [pseudo[..., 3, 3:], pseudo[..., 3, :3], rotational[..., _ROWS, _COLUMNS]]
    return np.concatenate(parts, axis=-1)


def link_inertias(model: pin.Model) -> Array:
    """Return the inertia that each joint carries, one per row."""
    return np.array([inertia.toDynamicParameters() for inertia in list(model.inertias)[1:]])


def parse_corrections(text: str, joint_names: Sequence[str]) -> Array:
    """Read lines of a joint's name and ten numbers. A joint without a line has no correction."""
    corrections = np.zeros((len(joint_names), INERTIA_SIZE))
    seen = set()
    for line in filter(str.strip, text.splitlines()):
        name, *words = line.strip().rsplit(maxsplit=INERTIA_SIZE)
        try:
            values = np.array([float(word) for word in words])
        except ValueError:
            values = np.empty(0)
        if len(values) != INERTIA_SIZE or not (np.abs(values) < _LARGEST).all() or name in seen:
            raise ContactControlError(
                "robot.link_corrections needs at most one line for each joint, with its name and "
                f"{INERTIA_SIZE} numbers; got {line!r:.120}"
            )
        if name not in joint_names:
            raise unknown_name("joint in robot.link_corrections:", name, joint_names)
        seen.add(name)
        corrections[joint_names.index(name)] = values
    return corrections


def format_corrections(corrections: Array, joint_names: Sequence[str]) -> str:
    """Return the text that `parse_corrections` reads."""
    return "".join(
        f"{name} {' '.join(f'{value:.7g}' for value in row)}\n"
        for name, row in zip(joint_names, corrections, strict=True)
        if row.any()
    )


def corrected(arm: Arm, corrections: Array, payload_mass: float, payload_center: ArrayLike) -> Arm:
    """Return the described arm with these additions. The payload is a point in the tool frame."""
    arm = arm.described
    if not corrections.any() and not payload_mass:
        return arm
    model = pin.Model(arm.model)
    for joint, before in enumerate(link_inertias(arm.model)):
        if not corrections[joint].any():
            continue
        after = before + corrections[joint]
        least_before, least = (np.linalg.eigvalsh(pseudo_inertia(x))[0] for x in (before, after))
        if after[0] <= 0.0 or least < min(least_before, 0.0) - _ROUNDING * (1.0 + before[0]):
            raise ContactControlError(
                f"robot.link_corrections gives {arm.joint_names[joint]} an impossible inertia; "
                "if the description has changed, remove them and calibrate again"
            )
        model.inertias[joint + 1] = pin.Inertia.FromDynamicParameters(after)
    if payload_mass:
        payload = pin.Inertia(payload_mass, np.array(payload_center, float), np.zeros((3, 3)))
        model.appendBodyToJoint(model.nv, payload, model.frames[arm.tool_frame_id].placement)
    mass = float(link_inertias(model)[:, 0].sum())
    return replace(arm, model=model, moving_mass=mass, uncorrected=arm)
