"""Starting afresh: what is forgotten at an activation, and after the plant's own stop."""

from robot_contact_control.kernels.compile.intrinsics import clear, kernel
from robot_contact_control.kernels.detection.zeroing import RELEASING_TIME
from robot_contact_control.kernels.exchange.mailboxes import assign
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.fields import MAX_DELAY_CYCLES, MAX_JOINTS
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.linalg import copy, fill, set_identity
from robot_contact_control.kernels.modes.switching import anchor, takes_positions

_HANDOVER_CYCLES = 1  # after the first, in which a reading may not show the torque that has acted


@kernel
def restart_estimates(state: State) -> None:
    """Forget everything measured so far, and zero again."""
    contacts = state.detector.contacts
    clear(state.zeroing)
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
    estimate.blind_cycles = 0 if takes_positions(state) else _HANDOVER_CYCLES
    for j in range(n):
        learnt = estimate.correction.friction[j] + estimate.correction.shift[j]
        estimate.filtered[j] = estimate.offset[j] - estimate.friction[j] - learnt
    clear(quick)
    clear(state.detector.jump)
    copy(estimate.filtered, quick.residual, n)
    copy(estimate.slip, quick.slip, n)
    copy(estimate.early_slip, quick.early_slip, n)
    copy(estimate.late_slip, quick.late_slip, n)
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
    state.machine.undriven_for = RELEASING_TIME
    state.interruptions += 1
    clear(state.goal)
    clear(state.laws)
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
    state.constraints.started = False
    fill(0.0, state.constraints.disturbance, n)
    clear(state.constraints.acting)
    fill(0.0, state.machine.guarded, n)
    copy(state.terms.gravity, state.machine.asked, n)
    clear(state.hold)
    clear(state.drive)
    clear(state.limp)
    clear(state.obedience)
    clear(state.compliant)
    copy(block.measured.q, state.compliant.q, n)
    anchor(block)
    copy(state.terms.gravity, state.applied, n)
    for slot in range(MAX_DELAY_CYCLES):
        copy(state.terms.gravity, state.history[slot], n)
