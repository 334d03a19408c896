"""The spring and damper at the tool that the Cartesian laws share, and the posture behind it."""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.layout.state import Reference, State
from robot_contact_control.kernels.maths.geometry import excess, pose_error, saturate, unrotate_six
from robot_contact_control.kernels.maths.kinematics import ROTATION_LENGTH
from robot_contact_control.kernels.maths.linalg import (
    add_scaled,
    add_transposed,
    cholesky,
    copy,
    copy_matrix,
    gram,
    multiply,
    scale,
    solve,
    solve_lower,
    subtract,
)
from robot_contact_control.kernels.maths.modal import (
    add_damping,
    ceiling_for,
    find_modes,
    frequency_ceiling,
    spring_force,
)
from robot_contact_control.kernels.maths.terms import match_twist
from robot_contact_control.kernels.safety.tank import refill

FORCE_HEADROOM = 1.25  # the spring saturates this far above `limits.force`, so the limit can trip
_HEAVIEST = 100.0  # the tool's inertia near a singularity, in masses of the arm
_ROTATION_CEILING = 0.8


@kernel
def tool_mobility(block: Block, jacobian: Array, out: Array) -> None:
    """out = J M⁻¹ Jᵀ, kept invertible at singularities and on arms with under six joints."""
    n, half = block.chain.joints, scratch(6, MAX_JOINTS)
    copy_matrix(jacobian, half, 6, n)
    for i in range(6):
        solve_lower(block.state.terms.mass_factor, half[i], n)
    gram(half, out, 6, n)
    least = 1.0 / (_HEAVIEST * block.chain.mass)
    for i in range(3):
        out[i, i] += least
        out[i + 3, i + 3] += least / (ROTATION_LENGTH * block.chain.reach) ** 2


@kernel
def tracking_error(
    state: State, reference: Reference, rotation: Array, error: Array, error_rate: Array
) -> None:
    """Write the reference less the tool, in pose and in twist, on the axes of `rotation`."""
    terms = state.terms
    pose_error(reference.position, reference.rotation, terms.position, terms.rotation, error)
    subtract(reference.twist, terms.twist, error_rate, 6)
    unrotate_six(rotation, error, error)
    unrotate_six(rotation, error_rate, error_rate)


@kernel
def soften(state: State, ratio: Array, mobility: Array, modes: Array, frequency: Array) -> None:
    """Turn the lower triangle F of a stiffness F Fᵀ into its modes.

    A light wrist is what breaks the ceiling first. Softening the rotations on their own, before
    all six together, leaves the translational stiffness as it was set.
    """
    ceiling, laws = ceiling_for(state, ratio, 6), state.laws
    turning, turning_mobility = scratch(3, 3), scratch(3, 3)
    for i in range(3):
        for j in range(3):
            turning[i, j], turning_mobility[i, j] = modes[i + 3, j + 3], mobility[i + 3, j + 3]
    laws.softened |= find_modes(
        turning, turning_mobility, _ROTATION_CEILING * ceiling, laws.rotation_modes, frequency, 3
    )
    for i in range(3):
        for j in range(3):
            modes[i + 3, j + 3] = turning[i, j]
    laws.softened |= find_modes(modes, mobility, ceiling, laws.tool_modes, frequency, 6)


@kernel
def tool_modes(
    state: State, stiffness: Array, ratio: Array, mobility: Array, modes: Array, frequency: Array
) -> None:
    """Find the modes of a diagonal stiffness."""
    for i in range(6):
        modes[i, i] = math.sqrt(stiffness[i])
    soften(state, ratio, mobility, modes, frequency)


@kernel
def spring_damper(
    state: State,
    stiffness: Array,
    ratio: Array,
    mobility: Array,
    error: Array,
    error_rate: Array,
    bounds: tuple[float, float],
    out: Array,
) -> float:
    """out = K error + D error_rate. Return the spring's ratio to its force and moment `bounds`."""
    modes, frequency = scratch(6, 6), scratch(6)
    tool_modes(state, stiffness, ratio, mobility, modes, frequency)
    spring_force(modes, error, out, 6)
    load = excess(out, bounds[0], bounds[1])
    saturate(out, bounds[0], bounds[1])
    refill(state, add_damping(modes, frequency, ratio, error_rate, out, 6))
    return load


@kernel
def spring_bounds(state: State) -> tuple[float, float]:
    """Return the largest force and moment of a law's spring."""
    return FORCE_HEADROOM * state.gains.tuning.limits_force, state.gains.tuning.limits_moment


@kernel
def posture_frequency(state: State) -> float:
    """Return the natural frequency at which spare joints return to the posture."""
    return min(state.gains.tuning.impedance_nullspace_frequency, frequency_ceiling(state))


@kernel
def apply_wrench(
    block: Block, reference: Reference, jacobian: Array, mobility: Array, wrench: Array
) -> None:
    """τ += Jᵀ wrench, plus a pull to the reference's posture that does not move the tool."""
    state, n = block.state, block.chain.joints
    error, error_rate, torque = scratch(MAX_JOINTS), scratch(MAX_JOINTS), scratch(MAX_JOINTS)
    still, reaction, factor = scratch(6), scratch(6), scratch(6, 6)
    frequency = posture_frequency(state)
    subtract(reference.q, block.measured.q, error, n)
    subtract(reference.v, block.measured.v, error_rate, n)
    scale(frequency**2, error, n)
    add_scaled(2.0 * frequency * (1.0 - state.approach.strike.withheld), error_rate, error, n)
    for _ in range(3):  # each pass removes what the damping let through
        match_twist(state.terms, still, error, n)
    multiply(state.terms.mass, error, torque, n, n)
    add_scaled(1.0, torque, state.torque, n)

    multiply(jacobian, error, reaction, 6, n)
    cholesky(mobility, factor, 6)
    solve(factor, reaction, 6)
    copy(wrench, still, 6)
    add_scaled(-1.0, reaction, still, 6)
    add_transposed(jacobian, still, state.torque, 6, n)
