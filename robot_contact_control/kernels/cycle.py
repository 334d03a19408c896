"""The cycle: commands → state check → observer → mode machine → reference → law → limits."""

from robot_contact_control.kernels.action import is_acting, update_action
from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.chatter import watch_chatter
from robot_contact_control.kernels.clock import Tick, advance_clock, shorten_step
from robot_contact_control.kernels.codes import Fault, Mode, Phase, Reaction
from robot_contact_control.kernels.commands import (
    apply_command,
    fetch_command,
    refresh_estimates,
    restart,
    restart_estimates,
    take_over,
    watch_nodes,
)
from robot_contact_control.kernels.detector import update_detector
from robot_contact_control.kernels.estimators.update import update_estimates
from robot_contact_control.kernels.gains import take_gains
from robot_contact_control.kernels.geometry import linear, norm
from robot_contact_control.kernels.grip import update_grip
from robot_contact_control.kernels.guard import update_guard
from robot_contact_control.kernels.handover import assign
from robot_contact_control.kernels.inputs import TermSources
from robot_contact_control.kernels.intrinsics import kernel
from robot_contact_control.kernels.laws.admittance import admittance
from robot_contact_control.kernels.laws.computed_torque import computed_torque
from robot_contact_control.kernels.laws.floating import floating
from robot_contact_control.kernels.laws.hold import hold, hold_by_position
from robot_contact_control.kernels.laws.hybrid import hybrid
from robot_contact_control.kernels.laws.impedance import impedance
from robot_contact_control.kernels.laws.joint_impedance import joint_impedance
from robot_contact_control.kernels.limits import (
    allowed_speed,
    brake_tool,
    guard_joints,
    limit_torque,
)
from robot_contact_control.kernels.linalg import all_within, approach, copy, smoothing
from robot_contact_control.kernels.observer import update_observer, uses_measured_torque
from robot_contact_control.kernels.phases import is_latched, next_phase, report_fault
from robot_contact_control.kernels.record import write_record
from robot_contact_control.kernels.reference import advance_reference, is_moving
from robot_contact_control.kernels.selection import select_law
from robot_contact_control.kernels.sensor import update_sensor
from robot_contact_control.kernels.sensor_watch import sensor_disagrees
from robot_contact_control.kernels.snag import slides_free
from robot_contact_control.kernels.state_watch import (
    clock_was_set_back,
    judge_state,
    start_watching,
)
from robot_contact_control.kernels.surprise import contact_force, is_surprised
from robot_contact_control.kernels.switching import blend_torque, enter_hold, takes_positions
from robot_contact_control.kernels.task import follow_surface
from robot_contact_control.kernels.terms import load_terms

COAST_TIME = 0.02  # s of gravity torque without a valid joint state, before the plant's own stop
SPEED_TRIP = 2.0  # times `limits.speed`
SPEED_TRIP_MARGIN = 0.1  # m/s
REFLEX_OVERLOAD_TIME = 0.05  # s over `limits.force` that turn a reflex into a fault
RESTING_SPEED = 0.02  # rad/s
WRENCH_RATE = 100.0  # 1/s, at which the target wrench is followed
RUNAWAY_SPEED = 0.5  # m/s, or the trip speed if that is higher
RUNAWAY_DISTANCE = 0.015  # m above that speed, since the last reset
_LARGEST_TORQUE = 1e7


@kernel
def _is_at_rest(block: Block) -> bool:
    return all_within(block.measured.v, RESTING_SPEED, block.chain.joints)


@kernel
def _coast(block: Block, cause: Fault) -> None:
    """Without a joint state: the last valid gravity torque, then the plant's own stop."""
    state = block.state
    report_fault(state, cause.value)
    state.machine.phase = Phase.FAULT
    state.observer.primed, state.clock.tainted = False, True
    state.clock.invalid_for += COAST_TIME if state.state_watch.halted else state.clock.dt
    copy(state.terms.gravity, state.torque, block.chain.joints)
    limit_torque(block, False)
    write_record(block, not state.machine.enabled or state.clock.invalid_for > COAST_TIME - 1e-6)


@kernel
def _estimate(block: Block) -> None:
    """Run the sensor, the observer and the contact tests."""
    state, n = block.state, block.chain.joints
    machine, mode = state.machine, state.gains.structure.mode
    if uses_measured_torque(block) and not all_within(block.measured.torque, _LARGEST_TORQUE, n):
        report_fault(state, Fault.INVALID_TORQUE.value)
        block.measured.has_torque = False
    if state.state_watch.torque_frozen:
        report_fault(state, Fault.INVALID_TORQUE.value)
    report_fault(state, update_sensor(block).value)
    update_observer(block, machine.enabled)
    best = state.sensor.wrench if state.sensor.present else state.observer.wrench
    copy(best, state.external_wrench, 6)

    running = machine.enabled and not is_latched(state)
    pressing = running and not all_within(state.goal.wrench, 0.0, 6)
    yielding = running and (mode == Mode.ADMITTANCE or mode == Mode.HYBRID or mode == Mode.FLOAT)
    moving = running and is_moving(state, n)
    driving = state.laws.approaching if pressing else moving
    changing = state.ramp_left > 0.0 or machine.blend_left > 0.0 or is_acting(state)
    still = machine.enabled and not (moving or pressing or yielding or changing)
    update_detector(block, still, driving)
    update_estimates(block)


@kernel
def _watch_speed(block: Block) -> None:
    """Too fast is a fault. If the safe hold does not end it, the plant's own stop takes over."""
    state = block.state
    watch, speed = state.state_watch, norm(linear(state.terms.twist))
    trip = SPEED_TRIP * allowed_speed(state) + SPEED_TRIP_MARGIN
    if speed > trip:
        report_fault(state, Fault.SPEED_LIMIT.value)
    if speed > max(trip, RUNAWAY_SPEED):
        watch.overrun += speed * min(state.clock.dt, state.clock.period)
        watch.halted = watch.overrun > RUNAWAY_DISTANCE


@kernel
def _update_phase(block: Block, reanchor: bool) -> None:
    state = block.state
    machine, tuning = state.machine, state.gains.tuning
    latched = is_latched(state)
    over_limit = contact_force(block) > tuning.limits_force
    machine.over_limit_for = machine.over_limit_for + state.clock.dt if over_limit else 0.0
    if machine.over_limit_for > (REFLEX_OVERLOAD_TIME if latched else 0.0):
        report_fault(state, Fault.FORCE_LIMIT.value)
    _watch_speed(block)
    if sensor_disagrees(block) and not latched:
        report_fault(state, Fault.SENSOR_MISMATCH.value)
    reacts = state.gains.options.reaction_on_contact == Reaction.REFLEX
    surprised = is_surprised(block, latched or state.snag.left > 0.0) and reacts
    surprised = not slides_free(block, surprised) and surprised
    seeking = state.command.expect_contact or not all_within(state.goal.wrench, 0.0, 6)
    machine.phase = next_phase(state, surprised, seeking)
    if is_latched(state) and (reanchor or not latched):
        enter_hold(block)


@kernel
def _run_law(block: Block) -> None:
    """The table of laws. The phase comes first, then the user's choice."""
    state, mode = block.state, block.state.gains.structure.mode
    state.laws.softened = False
    if is_latched(state):
        if takes_positions(state):
            hold_by_position(block)
        else:
            hold(block)
        return
    advance_reference(block)
    approach(state.goal.wrench, smoothing(WRENCH_RATE, state.clock.dt), state.laws.wrench, 6)
    if mode != Mode.ADMITTANCE:
        assign(state.reference, state.compliant)
    if mode == Mode.IMPEDANCE:
        impedance(block)
    elif mode == Mode.JOINT_IMPEDANCE:
        joint_impedance(block)
    elif mode == Mode.ADMITTANCE:
        admittance(block)
    elif mode == Mode.HYBRID:
        follow_surface(state)
        hybrid(block)
    elif mode == Mode.POSITION:
        computed_torque(block)
    else:
        floating(block)


@kernel
def _control(block: Block, first: bool, reanchor: bool) -> bool:
    """Compute the commands. Return false if the model gave no finite ones."""
    state, n = block.state, block.chain.joints
    shorten_step(state.clock)
    _update_phase(block, reanchor)
    watch_chatter(block)
    _run_law(block)
    brake_tool(block)
    guard_joints(block)
    blend_torque(state, n)
    finite = all_within(state.torque, 1e300, n) and all_within(state.compliant.q, 1e300, n)
    if not finite:
        report_fault(state, Fault.NUMERICAL.value)
        state.machine.phase = Phase.FAULT
        restart(block)
        copy(state.terms.gravity, state.torque, n)
    limit_torque(block, first)
    return finite


@kernel
def cycle(block: Block, sources: TermSources) -> None:
    """Run one cycle on `block.measured`, and leave the result in `block.output`.

    While the controller is not enabled this only observes, and asks for the plant's own stop.
    """
    state = block.state
    fetch_command(block)
    state.clock.started &= not block.measured.resumed
    timeout = state.gains.options.limits_state_timeout
    tick = advance_clock(state.clock, block.measured.time, timeout)
    watch = state.state_watch
    watch.primed &= state.machine.enabled and not block.measured.resumed
    doubt = Fault.NONE if watch.halted else judge_state(block, tick)
    if doubt != Fault.NONE or watch.halted:
        _coast(block, doubt)
        return
    if tick == Tick.REPEATED and state.clock.invalid_for == 0.0:
        return
    if tick == Tick.REWOUND and clock_was_set_back(block):
        tick = Tick.GAP
    blind_for = state.clock.invalid_for
    interrupted, stopped = tick == Tick.GAP or blind_for > 0.0, blind_for > COAST_TIME - 1e-6
    state.clock.invalid_for = 0.0

    commanding = block.output.enabled and not block.output.stop and not block.measured.resumed
    take_gains(block)
    load_terms(block, sources)
    if stopped:
        take_over(block)
        refresh_estimates(block)
    elif tick == Tick.GAP and takes_positions(state) and _is_at_rest(block):
        take_over(block)  # it has stopped meanwhile, so the old command's speed would be a jump
    if blind_for > 0.0:  # even if a reset comes in this very cycle, the old targets are dropped
        enter_hold(block)
    activated = apply_command(block)
    if state.clock.tainted:
        report_fault(state, Fault.INVALID_STATE.value)
        state.clock.tainted = False
    resumed = block.measured.resumed and not activated
    if tick == Tick.REWOUND or resumed:  # a rewound clock is a simulator that was reset
        restart(block)
    if (tick == Tick.GAP or resumed) and state.machine.enabled:
        report_fault(state, Fault.STALE_STATE.value)
    state.observer.primed &= not interrupted
    if state.machine.enabled:
        watch_nodes(block)
    update_guard(block)
    select_law(block)
    update_action(block)
    _estimate(block)
    update_grip(block)
    if state.machine.enabled:
        first = resumed or stopped or (activated and not commanding)
        stop = not _control(block, first, interrupted)
    else:
        stop = True
        _idle(block)
    if interrupted or activated or tick == Tick.REWOUND or not watch.primed:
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
