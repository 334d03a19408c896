"""Reference spreading: the change from a strike's first reference to its second, on the hit.

The first runs on through every place where the surface may be, and stops if it meets nothing. The
second begins with the speeds that the impact leaves, and is moved to the time and the place of the
hit. Only a contact that resists the tool within the window makes the change. Until then no axis
expects a force, so any other contact causes the reflex.
"""

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import Fault, GoalKind
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.layout.strike import Stage
from robot_contact_control.kernels.maths.geometry import inner, linear, minus, set_linear, times
from robot_contact_control.kernels.maths.kinematics import locate
from robot_contact_control.kernels.maths.linalg import clip, fill
from robot_contact_control.kernels.modes.phases import report_fault
from robot_contact_control.kernels.motion.guarded_approach import (
    OVERTRAVEL,
    begin_approach,
    call_off,
)

_EARLY = 0.001  # m before the uncertainty, from where a hit is the expected one
_FEELING_TIME = 0.04  # s that a pad may sink in before the joints alone feel it
_GIVING_WAY = 0.015  # m beyond the hit, after which a surface that was hit is gone


@kernel
def begin_strike(state: State) -> None:
    """Start the strike that `state.trajectory` holds."""
    path, impact, strike = state.trajectory, state.trajectory.impact, state.approach.strike
    begin_approach(state, impact.point, impact.rotation)
    fill(0.0, state.goal.wrench, 6)
    set_linear(times(impact.force, linear(state.approach.direction)), state.goal.wrench)
    strike.stage, strike.points, path.count = Stage.ANTE, path.count, impact.split
    strike.opens, strike.closes = -impact.uncertainty - _EARLY, impact.uncertainty + OVERTRAVEL
    strike.closes += 0.0 if state.sensor.present else _FEELING_TIME * impact.speed
    state.machine.announced = False


@kernel
def change_reference(block: Block) -> None:
    """Go on with the second reference. A strike that was slowed has a smaller jump."""
    state, n = block.state, block.chain.joints
    path, goal, reference, approach = state.trajectory, state.goal, state.reference, state.approach
    strike, split, direction = approach.strike, path.impact.split, linear(approach.direction)
    share = clip(inner(linear(reference.twist), direction) / path.impact.speed, 0.0, 1.0)
    for i in range(split, strike.points):
        point = path.points[i]
        for j in range(n):
            point.value[j] = reference.q[j] + share * point.value[j]
            point.rate[j] *= share
    for j in range(n):
        reference.v[j], reference.a[j] = path.points[split].rate[j], 0.0
    locate(block.chain, reference)
    path.count, goal.segment, goal.trajectory_time = strike.points, split, 0.0
    goal.kind, approach.travelling, approach.touched = GoalKind.TRAJECTORY, False, True
    strike.stage, strike.withheld = Stage.INTERIM, 1.0
    strike.arrival = share * path.impact.speed


@kernel
def update_strike(block: Block) -> None:
    """Watch for the hit. This comes after the detector, and before the reflex is decided."""
    state = block.state
    approach, strike, touching = state.approach, state.approach.strike, state.detector.in_contact
    if strike.stage == Stage.NONE:
        return
    direction = linear(approach.direction)
    beyond = inner(minus(linear(state.terms.position), linear(approach.point)), direction)
    if strike.stage != Stage.ANTE:
        missing = beyond > strike.depth + _GIVING_WAY and not touching
    else:
        resisted = touching and inner(linear(state.external_wrench), direction) < 0.0
        strike.depth = beyond
        if resisted and strike.opens <= beyond <= strike.closes:
            change_reference(block)
        missing = state.goal.kind != GoalKind.TRAJECTORY
    if missing and state.constraints.acting.blocked:
        call_off(state)
    elif missing:
        report_fault(state, Fault.NO_SURFACE.value, beyond, state.trajectory.impact.uncertainty)
