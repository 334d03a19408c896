"""The cycle: commands → state check → observer → phase → reference → law → blend → constraints."""

import math

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.constraints.acting import conclude
from robot_contact_control.kernels.constraints.steering import constrain_position
from robot_contact_control.kernels.constraints.survey import survey
from robot_contact_control.kernels.constraints.torque import constrain_torque
from robot_contact_control.kernels.detection.adaptation import adapt
from robot_contact_control.kernels.detection.chatter import watch_chatter
from robot_contact_control.kernels.detection.detector import sensor_level, update_detector
from robot_contact_control.kernels.detection.observer import update_observer, uses_measured_torque
from robot_contact_control.kernels.detection.sensor import is_first_zeroing, update_sensor
from robot_contact_control.kernels.detection.sensor_watch import compare_sensor
from robot_contact_control.kernels.detection.unexpected_contact import (
    contact_force,
    is_unexpected_contact,
)
from robot_contact_control.kernels.detection.zeroing import time_targets, update_zeroing
from robot_contact_control.kernels.estimators.update import update_estimates
from robot_contact_control.kernels.exchange.clock import Tick, shorten_step
from robot_contact_control.kernels.exchange.commands import (
    apply_commands,
    fetch_commands,
    waiting_command,
    watch_nodes,
)
from robot_contact_control.kernels.exchange.gains import take_gains
from robot_contact_control.kernels.exchange.intake import (
    coast,
    confirms_activation,
    remember_reading,
    repeat_output,
    take_stamp,
)
from robot_contact_control.kernels.exchange.lease import watch_lease
from robot_contact_control.kernels.exchange.mailboxes import assign
from robot_contact_control.kernels.exchange.record import write_record
from robot_contact_control.kernels.exchange.restart import (
    refresh_estimates,
    restart,
    restart_estimates,
    take_over,
)
from robot_contact_control.kernels.exchange.turns import unwrap
from robot_contact_control.kernels.laws.dispatch import run_law
from robot_contact_control.kernels.laws.selection import select_law
from robot_contact_control.kernels.laws.table import Trait
from robot_contact_control.kernels.laws.traits import law_has
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import Fault, Handover, Order, Phase, Reaction
from robot_contact_control.kernels.layout.constraints import Constraint
from robot_contact_control.kernels.layout.inputs import TermSources
from robot_contact_control.kernels.maths.geometry import linear, norm
from robot_contact_control.kernels.maths.linalg import (
    all_within,
    approach,
    clip,
    copy,
    smoothing,
    subtract,
)
from robot_contact_control.kernels.maths.terms import load_terms
from robot_contact_control.kernels.modes.phases import (
    hand_over,
    is_latched,
    next_phase,
    report_fault,
)
from robot_contact_control.kernels.modes.switching import blend_torque, enter_hold, takes_positions
from robot_contact_control.kernels.motion.action import is_acting, update_action
from robot_contact_control.kernels.motion.grip import update_grip
from robot_contact_control.kernels.motion.guarded_approach import update_approach
from robot_contact_control.kernels.motion.reference import advance_reference, is_moving
from robot_contact_control.kernels.motion.slack import follow_slack
from robot_contact_control.kernels.motion.slide_reflex import slides_free
from robot_contact_control.kernels.motion.strike import update_strike
from robot_contact_control.kernels.safety.feedback import watch_feedback
from robot_contact_control.kernels.safety.hold import hold
from robot_contact_control.kernels.safety.limits import (
    allowed_speed,
    brake,
    limit_torque,
)
from robot_contact_control.kernels.safety.limp import watch_limp
from robot_contact_control.kernels.safety.obedience import watch_obedience
from robot_contact_control.kernels.safety.position_hold import hold_by_position
from robot_contact_control.kernels.safety.state_watch import (
    COAST_TIME,
    agrees_with,
    believes_state,
    start_watching,
)
from robot_contact_control.kernels.safety.way_out import follow_drive

SPEED_TRIP = 2.0  # times `limits.speed`
SPEED_TRIP_MARGIN = 0.1  # m/s
REFLEX_OVERLOAD_TIME = 0.05  # s over `limits.force` that turn a reflex into a fault
RESTING_SPEED = 0.02  # rad/s
WRENCH_RATE = 100.0  # 1/s, at which the target wrench is followed
RUNAWAY_SPEED = 0.5  # m/s, or the trip speed if that is higher
RUNAWAY_DISTANCE = 0.015  # m above that speed, since the last reset
LIGHT_TOUCH = 0.4  # of `detector.sensor_threshold`: nothing is learnt above it
_LARGEST_TORQUE = 1e7


@kernel
def _is_at_rest(block: Block) -> bool:
    return all_within(block.measured.v, RESTING_SPEED, block.chain.joints)


@kernel
def _estimate(block: Block) -> None:
    """Run the sensor, the observer and the contact tests."""
    state, n = block.state, block.chain.joints
    machine = state.machine
    if uses_measured_torque(block) and not all_within(block.measured.torque, _LARGEST_TORQUE, n):
        report_fault(state, Fault.INVALID_TORQUE.value, 0.0, 0.0)
        block.measured.has_torque = False
    if state.state_watch.torque_frozen:
        report_fault(state, Fault.INVALID_TORQUE.value, state.state_watch.ignored_for, 0.0)
    update_sensor(block)
    update_observer(block, machine.enabled)
    best = state.sensor.wrench if state.sensor.present else state.observer.wrench
    copy(best, state.external_wrench, 6)

    running = machine.enabled and not is_latched(state)
    pressing = running and not all_within(state.goal.wrench, 0.0, 6)
    yielding = running and law_has(state, Trait.GIVES_WAY)
    moving = running and is_moving(state, n)
    driving = state.intent.approaching if pressing else moving
    changing = state.ramp_left > 0.0 or machine.blend_left > 0.0 or is_acting(state)
    changing |= state.constraints.acting.kind != Constraint.NONE
    still = machine.enabled and not (moving or pressing or yielding or changing)
    update_detector(block, still)
    update_zeroing(block)
    touched = machine.announced or state.approach.active or sensor_level(state) > LIGHT_TOUCH
    loaded = state.grip.mass > 0.0 or state.grip.holding
    adapt(block, driving or not machine.enabled, not (pressing or touched or loaded))
    update_estimates(block)


@kernel
def _watch_speed(block: Block) -> None:
    """Too fast is a fault. If the safe hold does not end it, the plant's own stop takes over."""
    state = block.state
    watch, speed = state.state_watch, norm(linear(state.terms.twist))
    trip = SPEED_TRIP * allowed_speed(state) + SPEED_TRIP_MARGIN
    if speed > trip:
        report_fault(state, Fault.SPEED_LIMIT.value, speed, trip)
    if speed > max(trip, RUNAWAY_SPEED):
        watch.overrun += speed * min(state.clock.dt, state.clock.period)
        if watch.overrun > RUNAWAY_DISTANCE:
            hand_over(state, Handover.RUNAWAY.value)


@kernel
def _update_phase(block: Block, reanchor: bool) -> None:
    state = block.state
    machine, tuning = state.machine, state.gains.tuning
    latched = is_latched(state)
    force = state.contact_force = contact_force(block)
    follow_drive(block)
    over_limit = force > tuning.limits_force
    machine.over_limit_for = machine.over_limit_for + state.clock.dt if over_limit else 0.0
    if machine.over_limit_for > (REFLEX_OVERLOAD_TIME if latched else 0.0):
        report_fault(state, Fault.FORCE_LIMIT.value, force, tuning.limits_force)
    _watch_speed(block)
    compare_sensor(block)
    watch_feedback(block)
    watch_obedience(block)
    watch_limp(block)
    reacts = state.gains.options.reaction_on_contact == Reaction.REFLEX
    unexpected = is_unexpected_contact(block, latched or state.slide_reflex.left > 0.0) and reacts
    unexpected = not slides_free(block, unexpected) and unexpected
    seeking = machine.announced or not all_within(state.goal.wrench, 0.0, 6)
    machine.phase = next_phase(state, unexpected, seeking)
    if machine.phase == Phase.REFLEX:
        machine.cause.value, machine.cause.joint = max(machine.cause.value, force), -1
    if is_latched(state) and (reanchor or not latched):
        enter_hold(block)


@kernel
def _run_law(block: Block, users_laws: int) -> None:
    """The phase comes first, then the user's choice."""
    state = block.state
    state.laws.softened = False
    if is_latched(state):
        if takes_positions(state):
            hold_by_position(block)
        else:
            hold(block)
        return
    follow_slack(block)
    advance_reference(block, 1.0)
    if not is_first_zeroing(state):  # a force that began now would be zeroed away
        approach(state.goal.wrench, smoothing(WRENCH_RATE, state.clock.dt), state.laws.wrench, 6)
    if not law_has(state, Trait.OWN_REFERENCE):
        assign(state.reference, state.compliant)
    run_law(block, users_laws)


@kernel
def _control(block: Block, first: bool, reanchor: bool, users_laws: int) -> bool:
    """Compute the commands. Return false if the model gave no finite ones."""
    state, n = block.state, block.chain.joints
    shorten_step(state.clock, takes_positions(state))
    _update_phase(block, reanchor)
    watch_chatter(block)
    survey(block)
    _run_law(block, users_laws)
    blend_torque(state, n)
    brake(block)
    subtract(state.torque, state.machine.asked, state.machine.guarded, n)
    if takes_positions(state):
        constrain_position(block)
    elif not first and all_within(state.torque, 1e300, n):
        constrain_torque(block)
    conclude(block)
    finite = all_within(state.torque, 1e300, n) and all_within(state.compliant.q, 1e300, n)
    if not finite:
        report_fault(state, Fault.NUMERICAL.value, 0.0, 0.0)
        state.machine.phase = Phase.FAULT
        restart(block)
        copy(state.terms.gravity, state.torque, n)
    limit_torque(block, first)
    return finite


@kernel
def _take_up(block: Block, tick: Tick, continuing: bool) -> bool:
    """Pick up after any break in the states, and apply the commands. Tell if they activated."""
    state, clock = block.state, block.state.clock
    if clock.invalid_for > COAST_TIME:
        take_over(block)
        refresh_estimates(block)
    elif clock.gapped and takes_positions(state) and _is_at_rest(block) and not state.hold.active:
        take_over(block)  # it has stopped meanwhile, so the old command's speed would be a jump
    if clock.invalid_for > 0.0:  # even if a reset comes in this very cycle, the targets are dropped
        enter_hold(block)
    activated = apply_commands(block, continuing)
    resumed = block.measured.resumed and not activated
    if tick == Tick.REWOUND or resumed:  # a rewound clock is a simulator that was reset
        restart(block)
    if (resumed or (clock.gapped and not activated)) and state.machine.enabled:
        gap = 0.0 if resumed else clock.gap
        report_fault(state, Fault.STALE_STATE.value, gap, state.gains.options.limits_state_timeout)
    return activated


@kernel
def cycle(block: Block, sources: TermSources) -> None:
    """Run one cycle on `block.measured`, and leave the result in `block.output`.

    While the controller is not enabled this only observes, and asks for the plant's own stop.
    """
    state, measured = block.state, block.measured
    clock, watch = state.clock, state.state_watch
    fetch_commands(block)
    activating = waiting_command(state, Order.ACTIVATE.value) >= 0
    commanding = block.output.enabled and not block.output.stop and not measured.resumed
    timely = 0.0 <= measured.time - clock.stamp <= state.gains.options.limits_state_timeout
    anew = activating and not (commanding and timely and measured.time > clock.stamp)
    tick = take_stamp(block, measured.resumed or anew)
    unwrap(block, measured.resumed or anew)
    scaled = measured.has_speed_scale and math.isfinite(measured.speed_scale)
    state.speed_scale = clip(measured.speed_scale, 0.0, 1.0) if scaled else 1.0
    watch.primed &= state.machine.enabled and not measured.resumed
    believed, steady = believes_state(block, tick), agrees_with(block, state.last_reading.q)
    remember_reading(block)
    if not believed:
        coast(block)
        return
    if tick == Tick.REPEATED and clock.invalid_for == 0.0:
        repeat_output(block)
        return
    if tick == Tick.GAP and not clock.gapped:
        clock.gapped, clock.gap = True, clock.step
    take_gains(block)
    interrupted, stopped = clock.gapped or clock.invalid_for > 0.0, clock.invalid_for > COAST_TIME
    starting = activating or (state.machine.enabled and (interrupted or not commanding))
    if starting and takes_positions(state) and not (steady or confirms_activation(block)):
        write_record(block, not commanding)  # one reading alone never becomes the command
        return

    load_terms(block, sources)
    commanding &= timely or not activating
    activated = _take_up(block, tick, commanding and steady and not interrupted)
    clock.invalid_for, clock.gapped = 0.0, False
    state.observer.primed &= not interrupted
    if state.machine.enabled:
        watch_nodes(block)
        watch_lease(block)
    update_approach(block)
    select_law(block)
    update_action(block)
    time_targets(state)
    _estimate(block)
    update_strike(block)
    update_grip(block)
    if state.machine.enabled:
        first = measured.resumed or stopped or (activated and not commanding)
        stop = not _control(block, first, interrupted, sources.laws)
    else:
        stop = True
        _idle(block)
    if (interrupted or activated or tick == Tick.REWOUND or not watch.primed) and not watch.halted:
        start_watching(block)
    write_record(block, stop)


@kernel
def _idle(block: Block) -> None:
    """Keep the outputs at what would hold the arm, and latch nothing."""
    state, n = block.state, block.chain.joints
    if not all_within(state.observer.residual, 1e300, n):
        restart_estimates(state)
    state.machine.fault, state.machine.expected = Fault.NONE, False
    state.machine.phase = Phase.CONTACT if state.detector.in_contact else Phase.FREE
    copy(block.measured.q, state.compliant.q, n)
    copy(state.terms.position, state.compliant.position, 3)
    copy(state.terms.gravity, state.torque, n)
    limit_torque(block, True)
