"""The user's spring at the tool: any stiffness matrix, in any frame and about any centre.

`impedance.max_wrench` bounds the spring on each axis, so that a tool which is let go returns
slowly, and then its sum with the damper. Along an axis at that limit the reference's motion counts
neither for the damper nor for the feed-forward.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.laws.cartesian import soften, spring_bounds
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.geometry import saturate
from robot_contact_control.kernels.maths.linalg import (
    add_transposed,
    all_within,
    clip,
    copy,
    dot,
    matrix_product,
    multiply,
)
from robot_contact_control.kernels.maths.modal import add_damping, spring_force
from robot_contact_control.kernels.maths.terms import match_twist
from robot_contact_control.kernels.motion.action import add_action
from robot_contact_control.kernels.motion.spring_frame import (
    from_spring,
    is_forced,
    spring_error,
    spring_map,
    spring_rotation,
    to_spring,
)
from robot_contact_control.kernels.safety.tank import refill

_NEARLY = 0.8  # of a limit
_ROUNDING = 1e-9  # of an axis's stiffness


@kernel
def _factor_stiffness(state: State, out: Array) -> None:
    """Write the lower triangle F of K = F Fᵀ. K may be singular, and has no part in force axes."""
    stiffness = state.gains.tuning.impedance_stiffness_matrix
    for k in range(6):
        pivot = stiffness[k, k] - dot(out[k], out[k], k)
        if is_forced(state, k) or pivot <= _ROUNDING * abs(stiffness[k, k]):
            continue
        out[k, k] = math.sqrt(pivot)
        for i in range(k + 1, 6):
            if not is_forced(state, i):
                out[i, k] = (stiffness[i, k] - dot(out[i], out[k], k)) / out[k, k]


@kernel
def _bound(most: Array, wrench: Array) -> bool:
    """Clip each axis, and tell whether any was."""
    clipped = False
    for axis in range(6):
        clipped |= abs(wrench[axis]) > most[axis]
        wrench[axis] = clip(wrench[axis], -most[axis], most[axis])
    return clipped


@kernel
def add_tool_spring(state: State, axes: Array, mobility: Array, out: Array, bound: Array) -> bool:
    """Add K e + D ė and a policy's force. `mobility` and `out` are at the tool point, on `axes`.

    `bound` gets, from 0 to 1, how far each axis of the spring is at its limit. Tell whether any is.
    """
    tuning, terms = state.gains.tuning, state.terms
    mapping, moved, at_center = scratch(6, 6), scratch(6, 6), scratch(6, 6)
    error, error_rate, wrench, stiffness = scratch(6), scratch(6), scratch(6), scratch(6)
    spring_map(state, axes, mapping)
    matrix_product(mapping, mobility, moved, 6)
    spring_error(state, terms.position, terms.rotation, error)
    for axis in range(6):
        multiply(moved, mapping[axis], at_center[axis], 6, 6)
        stiffness[axis] = 0.0 if is_forced(state, axis) else tuning.impedance_stiffness[axis]
    moving, actual = scratch(6), scratch(6)
    copy(state.reference.twist, moving, 6)
    copy(terms.twist, actual, 6)
    to_spring(state, moving)
    to_spring(state, actual)

    modes, frequency, rotation = scratch(6, 6), scratch(6), scratch(3, 3)
    _factor_stiffness(state, modes)
    soften(state, tuning.impedance_damping_ratio, at_center, modes, frequency)
    spring_force(modes, error, wrench, 6)
    for axis in range(6):
        load = abs(wrench[axis]) / tuning.impedance_max_wrench[axis]
        bound[axis] = clip((load - _NEARLY) / (1.0 - _NEARLY), 0.0, 1.0)
        error_rate[axis] = (1.0 - bound[axis]) * moving[axis] - actual[axis]
        error_rate[axis] *= 1.0 - state.approach.strike.withheld
    _bound(tuning.impedance_max_wrench, wrench)
    force, moment = spring_bounds(state)
    saturate(wrench, force, moment)
    power = add_damping(modes, frequency, tuning.impedance_damping_ratio, error_rate, wrench, 6)
    spring_rotation(state, rotation)
    add_action(state, rotation, stiffness, error, wrench)
    if not _bound(tuning.impedance_max_wrench, wrench):
        refill(state, power)
    add_transposed(mapping, wrench, out, 6, 6)
    return not all_within(bound, 0.0, 6)


@kernel
def drop_bound_motion(state: State, bound: Array, motion: Array, n: int) -> None:
    """Take out of a joint velocity, or acceleration, its part along axes at their limit."""
    twist = scratch(6)
    multiply(state.terms.jacobian, motion, twist, 6, n)
    to_spring(state, twist)
    for axis in range(6):
        twist[axis] *= 1.0 - bound[axis]
    from_spring(state, twist)
    for _ in range(3):  # each pass removes what the damping let through
        match_twist(state.terms, twist, motion, n)
