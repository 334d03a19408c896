"""The guarded approach: travel fast to where the surface may begin, then creep until the touch.

An impact peaks at v √(k m) before any reaction can help, so the creeping speed follows from the
force limit, the stiffest surface to expect and the arm's effective mass. Hybrid control along the
direction of approach runs throughout. Its force axis follows the reference until the creep.
"""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import clear, kernel
from robot_contact_control.kernels.estimators.impact import effective_mass, touch_speed
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.layout.strike import Stage
from robot_contact_control.kernels.maths.geometry import (
    cross,
    inner,
    linear,
    minus,
    norm,
    plus,
    set_linear,
    times,
)
from robot_contact_control.kernels.maths.linalg import (
    all_within,
    copy,
    copy_matrix,
    fill,
    smoothing,
)
from robot_contact_control.kernels.modes.phases import report_fault

LIMIT_SHARE = 0.64  # of `approach.force_limit` for the impact; the force that follows adds to it
NO_BOUNCE = 1.3  # an impact of over this times the target force throws the tool off again
CLEARANCE = 1e-3  # m added to `approach.uncertainty`, since gears sag behind the encoders
OVERTRAVEL = 0.005  # m beyond the uncertainty, after which the surface is taken to be missing
_ARRIVED = 5e-4  # m
_FALL_RATE = 10.0  # 1/s
_SLIDE_RATE = 4.0  # 1/s


@kernel
def begin_approach(state: State, point: Array, rotation: Array) -> None:
    """Start an approach along the z axis of `rotation`. The caller sets the goal and the force."""
    approach = state.approach
    clear(approach.strike)
    copy(point, approach.point, 3)
    copy_matrix(rotation, approach.rotation, 3, 3)
    set_linear(
        (approach.rotation[0, 2], approach.rotation[1, 2], approach.rotation[2, 2]),
        approach.direction,
    )
    gap = inner(
        minus(linear(approach.point), linear(state.terms.position)), linear(approach.direction)
    )
    approach.standoff = min(gap, state.gains.options.approach_uncertainty + CLEARANCE)
    approach.active = approach.travelling = True
    approach.touched, approach.fall, approach.chase = False, 0.0, 0.0
    fill(0.0, approach.slide, 3)
    fill(0.0, state.laws.touch, 6)


@kernel
def end_approach(state: State) -> None:
    """End the approach, if there is one."""
    state.approach.active = state.approach.travelling = False
    clear(state.approach.strike)


@kernel
def call_off(state: State) -> None:
    """End the approach, and drop its force."""
    fill(0.0, state.goal.wrench, 6)
    end_approach(state)


@kernel
def _travel(state: State) -> None:
    """Steer the reference so that the tool itself, which lags it, arrives at the standoff."""
    approach, reference, direction = (
        state.approach,
        state.reference,
        linear(state.approach.direction),
    )
    lag = inner(minus(linear(reference.position), linear(state.terms.position)), direction)
    goal = plus(linear(approach.point), times(lag - approach.standoff, direction))
    set_linear(goal, state.goal.position)
    if norm(minus(goal, linear(reference.position))) < _ARRIVED:
        approach.travelling = norm(linear(reference.twist)) > approach.speed


@kernel
def _update_chase(state: State, pressing: bool) -> None:
    """Work out how fast a lost surface may be falling away, so that the next touch is a creep too.

    It falls as it did under the tool. Where the sliding has just changed, it may slope by 45°.
    """
    approach, direction, dt = state.approach, linear(state.approach.direction), state.clock.dt
    slide = cross(linear(state.reference.twist), direction)
    change = minus(slide, linear(approach.slide))
    set_linear(
        plus(linear(approach.slide), times(smoothing(_SLIDE_RATE, dt), change)), approach.slide
    )
    if pressing:
        fall = inner(linear(state.terms.twist), direction)
        approach.fall += smoothing(_FALL_RATE, dt) * (fall - approach.fall)
    approach.chase = min(max(0.0, approach.fall) + norm(change), norm(slide))


@kernel
def update_approach(block: Block) -> None:
    """Advance the approach. It ends when the target force is withdrawn."""
    state = block.state
    approach, options, terms = state.approach, state.gains.options, state.terms
    if not approach.active or all_within(state.goal.wrench, 0.0, 3):
        end_approach(state)
        return
    mass = effective_mass(terms.mass_factor, terms.jacobian, approach.direction, block.chain.joints)
    wanted = norm(linear(state.goal.wrench))
    impact = min(LIMIT_SHARE * options.approach_force_limit, NO_BOUNCE * wanted)
    approach.speed = touch_speed(impact, options.approach_stiffness, mass)
    approach.speed = min(approach.speed, 0.5 * state.gains.tuning.limits_speed)
    if approach.travelling:
        if approach.strike.stage == Stage.NONE:
            _travel(state)
        return
    approach.touched |= state.detector.in_contact
    beyond = inner(
        minus(linear(terms.position), linear(approach.point)), linear(approach.direction)
    )
    pushed_in = abs(state.laws.touch[2]) > 0.5 * wanted  # into a soft surface
    _update_chase(state, pushed_in)
    if beyond > options.approach_uncertainty + OVERTRAVEL and not (approach.touched or pushed_in):
        report_fault(state, Fault.NO_SURFACE.value, beyond, options.approach_uncertainty)
