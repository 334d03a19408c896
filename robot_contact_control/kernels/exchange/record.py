"""Writes the cycle's result, and appends it to the ring."""

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.constraints.acting import record_acting
from robot_contact_control.kernels.detection.sensor import is_first_zeroing
from robot_contact_control.kernels.detection.zeroing import is_pressing
from robot_contact_control.kernels.estimators.update import record_estimates
from robot_contact_control.kernels.exchange.commanded import record_commanded
from robot_contact_control.kernels.exchange.lease import is_leased
from robot_contact_control.kernels.exchange.mailboxes import append_output
from robot_contact_control.kernels.laws.admittance import led_away
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.kernels.layout.fields import ACTION_SIZE
from robot_contact_control.kernels.maths.geometry import linear, norm, to_quaternion
from robot_contact_control.kernels.maths.linalg import copy, subtract
from robot_contact_control.kernels.maths.terms import RELIABLE_DEFICIENCY
from robot_contact_control.kernels.motion.reference import (
    given_up,
    is_moving,
    limiting_joint,
    shortfall,
)
from robot_contact_control.kernels.motion.resumption import is_ignoring
from robot_contact_control.kernels.safety.tank import tank_level


@kernel
def write_record(block: Block, stop: bool) -> None:
    """Fill `block.output`. The measurements in it are the raw ones, even when they are invalid."""
    state, measured, out, n = block.state, block.measured, block.output, block.chain.joints
    out.time = state.clock.stamp
    copy(state.sent, out.torque, n)
    standing = stop and state.machine.fault == Fault.NOT_OBEYING  # so that it cannot leap
    copy(state.last_reading.q if standing else state.compliant.q, out.position, n)
    subtract(out.position, state.turns.missing, out.position, n)
    copy(measured.q, out.q, n)
    copy(measured.v, out.v, n)
    copy(measured.torque if measured.has_torque else state.applied, out.measured_torque, n)
    copy(state.observer.residual, out.residual, n)
    copy(state.detector.threshold, out.threshold, n)
    copy(state.detector.deviation, out.deviation, n)
    copy(state.external_wrench, out.external_wrench, 6)
    copy(state.observer.wrench, out.estimated_wrench, 6)
    copy(state.sensor.raw, out.sensor_reading, 6)
    copy(state.laws.wrench, out.target_wrench, 6)
    copy(state.terms.position, out.tool_position, 3)
    to_quaternion(state.terms.rotation, out.tool_orientation)
    copy(state.terms.twist, out.tool_twist, 6)
    copy(state.compliant.position, out.reference_position, 3)
    to_quaternion(state.compliant.rotation, out.reference_orientation)
    out.mode = state.gains.structure.mode
    for word in range(len(out.law_name)):
        out.law_name[word] = state.gains.structure.law_name[word]
    out.reason = state.machine.reason
    out.chatter_frequency, out.chatter_stiffness = state.chatter.frequency, state.chatter.stiffness
    out.gain_scale, out.tank_level = 1.0 - state.chatter.cut, tank_level(state)
    copy(state.action.raw, out.action_raw, ACTION_SIZE)
    copy(state.action.clipped, out.action, ACTION_SIZE)
    grip = state.grip
    out.grip_width, out.grip_force, out.load_mass = grip.command.width, grip.force, grip.mass
    out.gripper_opening, out.pad_slips, out.holding = grip.reading.opening, grip.slips, grip.holding
    out.phase = state.machine.phase
    out.fault = state.machine.fault
    cause = state.machine.cause
    out.cause_value, out.cause_limit, out.cause_joint = cause.value, cause.limit, cause.joint
    out.cause_detail = cause.handover
    out.shortfall, out.shortfall_angle = shortfall(block)
    out.given_up, out.limiting_joint = given_up(state), limiting_joint(block)
    out.ignoring = is_ignoring(state)
    out.expecting, out.pressing = state.machine.announced, is_pressing(state)
    out.led_away = led_away(state)
    out.grip_stale = grip.stale
    out.trigger = state.detector.trigger
    out.contacts = state.detector.contacts
    out.command_serial = state.applied_serial
    out.interruptions, out.leased = state.interruptions, is_leased(block)
    out.enabled = state.machine.enabled
    out.stop = stop
    out.in_contact = state.detector.in_contact
    out.expected = state.machine.expected
    out.has_sensor = state.sensor.present
    out.wrench_reliable = state.sensor.present or (
        state.observer.valid and state.terms.deficiency < RELIABLE_DEFICIENCY
    )
    out.zeroing = is_first_zeroing(state) or state.zeroing.left > 0.0
    out.moving = is_moving(state, n)
    out.softened = state.laws.softened
    out.contact_force = state.contact_force if out.enabled else norm(linear(out.external_wrench))
    record_commanded(block)
    record_acting(block)
    record_estimates(block)
    append_output(block)
