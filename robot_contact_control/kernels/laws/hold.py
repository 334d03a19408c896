"""The safe hold: a damped, force-limited spring where the arm was, with gravity compensated.

Pushed past its force, the spring's anchor slides, so a person can move the arm and it does not
spring back. An arm that takes positions brakes instead, and then gives way to measured force.
"""

from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.handover import assign
from robot_contact_control.kernels.intrinsics import kernel, scratch
from robot_contact_control.kernels.kinematics import locate
from robot_contact_control.kernels.laws.admittance import gate, integrate_axis, move_compliant
from robot_contact_control.kernels.laws.cartesian import (
    apply_wrench,
    spring_damper,
    tool_mobility,
    tracking_error,
)
from robot_contact_control.kernels.linalg import approach, copy, fill, set_identity
from robot_contact_control.kernels.reference import advance_reference


@kernel
def hold(block: Block) -> None:
    """Compute the torque."""
    state, n = block.state, block.chain.joints
    tuning, reference = state.gains.tuning, state.reference
    base, mobility, ratio = scratch(3, 3), scratch(6, 6), scratch(6)
    error, error_rate, wrench = scratch(6), scratch(6), scratch(6)
    set_identity(base, 3)
    fill(1.0, ratio, 6)
    tool_mobility(block, state.terms.jacobian, mobility)
    tracking_error(state, reference, base, error, error_rate)
    force = min(tuning.hold_force, tuning.limits_force)
    stiffness, bounds = tuning.hold_stiffness, (force, tuning.hold_moment)
    load = spring_damper(state, stiffness, ratio, mobility, error, error_rate, bounds, wrench)
    copy(state.terms.bias, state.torque, n)
    apply_wrench(block, reference, state.terms.jacobian, mobility, wrench)
    if load > 1.0:
        approach(block.measured.q, 1.0 - 1.0 / load, reference.q, n)
        locate(block.chain, reference)
    assign(reference, state.compliant)


@kernel
def hold_by_position(block: Block) -> None:
    """Compute the position command."""
    state, n = block.state, block.chain.joints
    external = scratch(6)
    copy(state.reference.q, state.goal.joints, n)  # a goal that keeps up only brakes
    advance_reference(block)
    copy(state.external_wrench, external, 3)
    gate(block, external, state.gains.tuning.admittance_sensorless_deadband)
    for axis in range(3):
        integrate_axis(state, axis, external[axis], 0.0)
    move_compliant(block)
    copy(state.terms.gravity, state.torque, n)
