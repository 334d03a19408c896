"""Takes new commands out of their mailbox and applies them in order."""

from robot_contact_control.kernels import observer, sensor
from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.codes import Fault, Phase
from robot_contact_control.kernels.goals import (
    CLOSING_RATE,
    start_pending_trajectory,
    take_targets,
)
from robot_contact_control.kernels.handover import assign, fetch
from robot_contact_control.kernels.intrinsics import (
    address,
    clear,
    kernel,
    load_counter,
)
from robot_contact_control.kernels.linalg import copy, fill, set_identity, subtract
from robot_contact_control.kernels.phases import is_latched, report_fault
from robot_contact_control.kernels.rest import restart_rest
from robot_contact_control.kernels.shapes import MAX_DELAY_CYCLES, MAX_JOINTS, WATCHERS
from robot_contact_control.kernels.state import State
from robot_contact_control.kernels.switching import anchor, begin_blend


@kernel
def restart_estimates(state: State) -> None:
    """Forget everything measured so far, and zero again."""
    contacts = state.detector.contacts
    clear(state.sensor)
    clear(state.sensor_watch)
    clear(state.observer)
    clear(state.detector)
    clear(state.estimates)
    state.detector.contacts = contacts


@kernel
def refresh_estimates(block: Block) -> None:
    """Replace filters that are out of date by those of an arm at rest.

    The zero stays, since the arm may be in contact.
    """
    state, n = block.state, block.chain.joints
    estimate, quick = state.observer, state.detector.quick
    subtract(estimate.offset, estimate.friction, estimate.filtered, n)
    clear(quick)
    copy(estimate.filtered, quick.residual, n)
    copy(estimate.slip, quick.slip, n)
    copy(state.terms.bias, quick.bias_torque, n)
    fill(1.0, quick.stopped, n)
    fill(1.0, quick.sticking, n)
    assign(quick, state.detector.slow)
    assign(quick, state.detector.baseline)
    fill(0.0, state.sensor_watch.mismatch, 3)


@kernel
def restart(block: Block) -> None:
    """Hold the present pose, and forget every earlier target, integrator and estimate."""
    state = block.state
    restart_estimates(state)
    clear(state.goal)
    clear(state.laws)
    state.goal.rate = CLOSING_RATE
    state.machine.blend_left, state.machine.switched = 0.0, False
    set_identity(state.laws.rotation_modes, 3)
    set_identity(state.laws.tool_modes, 6)
    set_identity(state.laws.joint_modes, MAX_JOINTS)
    clear(state.chatter)
    clear(state.action)
    take_over(block)


@kernel
def take_over(block: Block) -> None:
    """Start from wherever the arm is, as if gravity's torque had held it there."""
    state, n = block.state, block.chain.joints
    copy(block.measured.q, state.laws.wall_lower, n)
    copy(block.measured.q, state.laws.wall_upper, n)
    clear(state.compliant)
    copy(block.measured.q, state.compliant.q, n)
    anchor(block)
    copy(state.terms.gravity, state.applied, n)
    for slot in range(MAX_DELAY_CYCLES):
        copy(state.terms.gravity, state.history[slot], n)


@kernel
def fetch_command(block: Block) -> None:
    """Copy the newest command. Do this before `take_gains`, so that it sees earlier gains."""
    state, inbox = block.state, block.state.inbox
    seen = inbox.command_sequence
    inbox.command_sequence = fetch(block.command, seen, inbox.command)
    if inbox.command_sequence != seen:
        if max(inbox.command.reset_serial, inbox.command.activate_serial) > state.command.serial:
            state.clock.tainted = False
            clear(state.state_watch)
        if state.command.enabled and not inbox.command.enabled:
            clear(state.state_watch)
        assign(inbox.command, state.command)
    if state.command.activate_serial > state.applied_serial:
        state.machine.enabled = state.clock.started = False


@kernel
def _reset(block: Block) -> None:
    state = block.state
    anchor(block)
    state.laws.spent = 0.0
    begin_blend(state, state.gains.options.ramp_time)
    state.machine.phase = Phase.CONTACT if state.detector.in_contact else Phase.FREE
    state.machine.fault = Fault.NONE


@kernel
def apply_command(block: Block) -> bool:
    """Apply what is new in the command, oldest first. Return whether that was an activation."""
    state = block.state
    command, after = state.command, state.applied_serial
    activated = command.activate_serial > after
    if load_counter(address(block.gains)) != state.inbox.gains_sequence:
        return False  # the gains that this command relies on may still be on their way
    if command.serial > after:
        held = block.measured.engaged and (activated or state.machine.enabled)
        if activated:
            clear(state.machine)
            restart(block)
            after = command.activate_serial
        state.machine.enabled = command.enabled or held
        release = command.reset_serial
        if state.machine.fault == Fault.NONE and command.stop_serial <= after:
            release = max(release, command.resume_serial)
        if release > max(after, command.stop_serial) and is_latched(state):
            after = release
            _reset(block)
        if command.stop_serial > max(after, command.reset_serial):
            report_fault(state, command.stop_cause)
        if held and not command.enabled:
            report_fault(state, Fault.STOP_REQUESTED.value)
        if command.zero_serial > max(state.applied_serial, command.activate_serial):
            observer.restart_zeroing(state)
            sensor.restart_zeroing(state)
            restart_rest(state.detector, block.chain.joints)
        if not is_latched(state):
            take_targets(block, max(after, command.stop_serial))
        state.applied_serial = command.serial
    start_pending_trajectory(block)
    return activated


@kernel
def watch_nodes(block: Block) -> None:
    """Report a fault, once, when a process that has shown life dies or falls silent."""
    state = block.state
    inbox = state.inbox
    for slot in range(WATCHERS):
        beats = block.heartbeats[slot]
        inbox.silent_for[slot] += state.clock.dt
        if beats != inbox.heartbeats[slot]:
            inbox.heartbeats[slot], inbox.silent_for[slot], inbox.alive[slot] = beats, 0.0, True
        silent = inbox.silent_for[slot] > state.gains.options.limits_node_timeout
        if inbox.alive[slot] and (silent or block.measured.departed[slot]):
            inbox.alive[slot] = False
            report_fault(state, Fault.NODE_LOST.value)
