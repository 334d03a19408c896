"""The safe hold: a damped, force-limited spring where the arm was, with gravity compensated.

Pushed past its force, the spring's anchor slides, so a person can move the arm and it does not
spring back. An arm that takes positions brakes instead, and then gives way to measured force.
In a reflex, the anchor may first retreat from the contact, or yield to it for as long as it lasts.
"""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.codes import Phase, Reflex
from robot_contact_control.kernels.geometry import angular, excess, linear, set_six, times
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
from robot_contact_control.kernels.linalg import (
    add_scaled,
    approach,
    copy,
    fill,
    scale,
    set_identity,
    smoothing,
)
from robot_contact_control.kernels.reference import advance_reference, allowed_share
from robot_contact_control.kernels.state import State
from robot_contact_control.kernels.terms import match_twist

RETREAT_SPEED = 0.1  # m/s
YIELD_SHARE = 0.05  # of the hold's stiffness, from which the damping of a yielding arm follows
_AIMING_TIME = 0.015  # s over which the direction of a retreat is averaged
_RETREAT_LEVER = 0.3  # m: weighs a moment against a force


@kernel
def _in_reflex(state: State, reflex: Reflex) -> bool:
    return state.machine.phase == Phase.REFLEX and state.gains.options.reaction_reflex == reflex


@kernel
def _retreat_twist(block: Block, out: Array) -> bool:
    """Write the twist along the wrench that was felt, while the retreat lasts."""
    state = block.state
    laws = state.laws
    laws.hold_time += state.clock.dt
    if laws.hold_time < _AIMING_TIME:
        add_scaled(1.0, state.sensor.wrench, laws.push, 6)
        add_scaled(1.0, state.observer.wrench, laws.push, 6)
    distance = state.gains.options.reaction_retreat_distance
    speed = min(RETREAT_SPEED, state.gains.tuning.limits_speed)
    if not _in_reflex(state, Reflex.RETREAT) or laws.hold_time * speed > distance:
        return False
    speed /= excess(laws.push, 1.0, _RETREAT_LEVER) + 1e-9
    turning = times(speed / _RETREAT_LEVER**2, angular(laws.push))
    set_six(times(speed, linear(laws.push)), turning, out)
    return True


@kernel
def hold(block: Block) -> None:
    """Compute the torque."""
    state, n = block.state, block.chain.joints
    tuning, reference = state.gains.tuning, state.reference
    base, mobility, ratio = scratch(3, 3), scratch(6, 6), scratch(6)
    error, error_rate, wrench = scratch(6), scratch(6), scratch(6)
    twist, stiffness = scratch(6), scratch(6)
    yielding = _in_reflex(state, Reflex.YIELD) and state.detector.in_contact
    add_scaled(YIELD_SHARE if yielding else 1.0, tuning.hold_stiffness, stiffness, 6)
    fill(0.0, reference.v, n)
    if yielding:
        copy(block.measured.q, reference.q, n)
    elif _retreat_twist(block, twist):
        match_twist(state.terms, twist, reference.v, n)
        scale(allowed_share(block, reference, reference.v, 1.0), reference.v, n)
        add_scaled(state.clock.dt, reference.v, reference.q, n)
    locate(block.chain, reference)
    set_identity(base, 3)
    fill(1.0, ratio, 6)
    tool_mobility(block, state.terms.jacobian, mobility)
    tracking_error(state, reference, base, error, error_rate)
    force = min(tuning.hold_force, tuning.limits_force)
    bounds = force, tuning.hold_moment
    load = spring_damper(state, stiffness, ratio, mobility, error, error_rate, bounds, wrench)
    copy(state.terms.bias, state.torque, n)
    apply_wrench(block, reference, state.terms.jacobian, mobility, wrench)
    if load > 1.0:
        approach(block.measured.q, 1.0 - 1.0 / load, reference.q, n)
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
    if _retreat_twist(block, external):
        approach(
            external, smoothing(1.0 / _AIMING_TIME, state.clock.dt), state.laws.admittance_twist, 3
        )
    move_compliant(block)
    copy(state.terms.gravity, state.torque, n)
