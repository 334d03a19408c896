"""The controller and the surface as springs: deflections and ringing."""

import math

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.checks import non_negative
from robot_contact_control.contact.impact_inputs import as_matrix, inertia, not_negative, positive
from robot_contact_control.errors import ContactControlError


def series_stiffness(first: float, second: float) -> float:
    """Return the stiffness of two springs, one behind the other."""
    return 1 / (1 / positive("stiffness", first) + 1 / positive("stiffness", second))


def contact_frequency(controller: float, surface: float, mass: float) -> float:
    """Return √((K + k) / m), in rad/s, at which a contact rings."""
    both = not_negative("stiffness", controller) + positive("stiffness", surface)
    return math.sqrt(both / positive("mass", mass))


def steady_error(mass_matrix: ArrayLike, jacobian: ArrayLike, kp: float, force: ArrayLike) -> Array:
    """Return q_d - q = -M⁻¹ Jᵀ F / K_p, which an external force leaves under computed torque."""
    mass, rows = inertia(mass_matrix), as_matrix("the Jacobian", jacobian)
    torque = rows.T @ as_vector("the force", force, len(rows))
    torque = as_vector("a row of the Jacobian", torque, len(mass))
    return np.asarray(-np.linalg.solve(mass, torque) / positive("gain", kp), float)


def tool_stiffness(jacobian: ArrayLike, joint_stiffness: ArrayLike) -> Array:
    """Return (J K_q⁻¹ Jᵀ)⁻¹, the stiffness at the tool of a spring in each joint."""
    rows = as_matrix("the Jacobian", jacobian)
    springs = non_negative("the joint stiffness", joint_stiffness, rows.shape[1])
    if not springs.all() or np.linalg.matrix_rank(rows) < len(rows):
        raise ContactControlError(
            "a tool stiffness needs a regular pose and a spring in each joint"
        )
    return np.asarray(np.linalg.inv(rows / springs @ rows.T), float)


def clip_residual(offset: ArrayLike, safe_force: float, stiffness: float) -> Array:
    """Shorten an offset to a spring's target, so that it adds at most `safe_force` at rest."""
    vector = as_vector("the offset", offset, 3)
    bound = not_negative("force", safe_force) / positive("stiffness", stiffness)
    length = float(np.linalg.norm(vector))
    return vector * (bound / length) if length > bound else vector
