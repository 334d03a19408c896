"""The guarded approach: travel fast to where the surface may begin, then creep until the touch.

An impact peaks at v √(k m) before any reaction can help, so the creeping speed follows from the
force limit, the stiffest surface to expect and the arm's effective mass. Hybrid control along the
direction of approach runs throughout. Its force axis follows the reference until the creep.
"""

from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.codes import Fault
from robot_contact_control.kernels.estimators.impact import effective_mass, touch_speed
from robot_contact_control.kernels.geometry import (
    cross,
    inner,
    linear,
    minus,
    norm,
    plus,
    set_linear,
    times,
)
from robot_contact_control.kernels.inputs import Command
from robot_contact_control.kernels.intrinsics import kernel
from robot_contact_control.kernels.linalg import all_within, copy, copy_matrix, fill, smoothing
from robot_contact_control.kernels.phases import report_fault
from robot_contact_control.kernels.state import State

LIMIT_SHARE = 0.64  # of `approach.force_limit` for the impact; the force that follows adds to it
NO_BOUNCE = 1.3  # an impact of over this times the target force throws the tool off again
CLEARANCE = 2e-4  # m added to `approach.uncertainty`
OVERTRAVEL = 0.005  # m beyond the uncertainty, after which the surface is taken to be missing
_ARRIVED = 5e-4  # m
_FALL_RATE = 10.0  # 1/s
_SLIDE_RATE = 4.0  # 1/s


@kernel
def begin_guard(state: State, command: Command) -> None:
    """Start the approach in the command. The goal must already be a pose."""
    guard = state.guard
    copy(command.position, guard.point, 3)
    copy_matrix(command.rotation, guard.rotation, 3, 3)
    set_linear((guard.rotation[0, 2], guard.rotation[1, 2], guard.rotation[2, 2]), guard.direction)
    gap = inner(minus(linear(guard.point), linear(state.terms.position)), linear(guard.direction))
    guard.standoff = min(gap, state.gains.options.approach_uncertainty + CLEARANCE)
    guard.active = guard.travelling = True
    guard.touched, guard.fall, guard.chase = False, 0.0, 0.0
    fill(0.0, guard.slide, 3)
    fill(0.0, state.laws.touch, 6)


@kernel
def end_guard(state: State) -> None:
    """End the approach, if there is one."""
    state.guard.active = state.guard.travelling = False


@kernel
def _travel(state: State) -> None:
    """Steer the reference so that the tool itself, which lags it, arrives at the standoff."""
    guard, reference, direction = state.guard, state.reference, linear(state.guard.direction)
    lag = inner(minus(linear(reference.position), linear(state.terms.position)), direction)
    goal = plus(linear(guard.point), times(lag - guard.standoff, direction))
    set_linear(goal, state.goal.position)
    if norm(minus(goal, linear(reference.position))) < _ARRIVED:
        guard.travelling = norm(linear(reference.twist)) > guard.speed


@kernel
def _update_chase(state: State, pressing: bool) -> None:
    """Work out how fast a lost surface may be falling away, so that the next touch is a creep too.

    It falls as it did under the tool. Where the sliding has just changed, it may slope by 45°.
    """
    guard, direction, dt = state.guard, linear(state.guard.direction), state.clock.dt
    slide = cross(linear(state.reference.twist), direction)
    change = minus(slide, linear(guard.slide))
    set_linear(plus(linear(guard.slide), times(smoothing(_SLIDE_RATE, dt), change)), guard.slide)
    if pressing:
        fall = inner(linear(state.terms.twist), direction)
        guard.fall += smoothing(_FALL_RATE, dt) * (fall - guard.fall)
    guard.chase = min(max(0.0, guard.fall) + norm(change), norm(slide))


@kernel
def update_guard(block: Block) -> None:
    """Advance the approach. It ends when the target force is withdrawn."""
    state = block.state
    guard, options, terms = state.guard, state.gains.options, state.terms
    if not guard.active or all_within(state.goal.wrench, 0.0, 3):
        end_guard(state)
        return
    mass = effective_mass(terms.mass_factor, terms.jacobian, guard.direction, block.chain.joints)
    wanted = norm(linear(state.goal.wrench))
    impact = min(LIMIT_SHARE * options.approach_force_limit, NO_BOUNCE * wanted)
    guard.speed = touch_speed(impact, options.approach_stiffness, mass)
    guard.speed = min(guard.speed, 0.5 * state.gains.tuning.limits_speed)
    if guard.travelling:
        _travel(state)
        return
    guard.touched |= state.detector.in_contact
    beyond = inner(minus(linear(terms.position), linear(guard.point)), linear(guard.direction))
    pushed_in = abs(state.laws.touch[2]) > 0.5 * wanted  # into a soft surface
    _update_chase(state, pushed_in)
    if beyond > options.approach_uncertainty + OVERTRAVEL and not (guard.touched or pushed_in):
        report_fault(state, Fault.NO_SURFACE.value, beyond, options.approach_uncertainty)
