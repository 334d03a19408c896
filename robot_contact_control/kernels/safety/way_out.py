"""The safe hold's way out of a contact. It is short, and trusts the controller's own commands.

First the hold undoes the motion or the press that led into the contact, which needs no reading.
Only then does it go by one: slowly at first, a few millimetres unless the force falls, and back
again if the force grows. So a sensor that is reversed, offset or dead cannot lead it far or in.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import Fault, Phase, Reflex, Trigger
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.layout.safety import Hold
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.geometry import (
    inner,
    linear,
    minus,
    norm,
    set_linear,
    times,
)
from robot_contact_control.kernels.maths.linalg import (
    add_scaled,
    add_transposed,
    all_within,
    approach,
    clip,
    copy,
    dot,
    fill,
    multiply,
    scale,
    smoothing,
    subtract,
)
from robot_contact_control.kernels.maths.terms import match_twist, wrench_from_torque
from robot_contact_control.kernels.modes.phases import is_latched
from robot_contact_control.kernels.modes.switching import takes_positions
from robot_contact_control.kernels.safety.body import farthest_travel
from robot_contact_control.kernels.safety.feedback import has_lost_feedback

RETREAT_SPEED = 0.1  # m/s
LONGEST_WAY = 0.02  # m, unless a retreat is to go further
_LONGEST_SURE = 0.015  # m
_CLEARANCE = 0.001  # m beyond where the contact was first felt
_FEELING_TIME = 0.005  # s from a touch until it is felt
_SLOW_FEELING = 1.0  # time constants of its filter, which the slow test needs beyond that
_MEMORY = 0.3  # s after its reference in which a soft arm may still arrive
_DRIVING_SPEED = 1e-3  # rad/s
_NEW_PUSH = 10.0  # N of growth that make a new heading the one that presses
_PROBE = 0.0015  # m on a reading that does not fall
_PROBE_SPEED = 0.005  # m/s; twice that once it has fallen
_SPRING_PROBE = 0.004  # m, for a spring, which stiction keeps behind its anchor
_SPRING_SPEED = 0.03  # m/s
_PROBE_SHARE = 0.3  # of `limits.force`: what a first move the wrong way may add
_EASED_SHARE = 0.6  # likewise: what a whole probe may change
_GROWTH = 2.0  # N
_RELEASED = 1.5  # N
_SETTLING_TIME = 0.04  # s beyond the delay, until a reading shows what the last move did
_AIMING_TIME = 0.015  # s, until the observer has the direction of a hit
_FORCE_RATE = 100.0  # 1/s
_USUAL_RATE = 20.0  # 1/s
_GOING_RATE = 50.0  # 1/s
_BACKWARD_SPEED = 0.002  # rad/s or m/s
_LEAST_SPEED = 0.002  # m/s


@kernel
def _goes_backwards(block: Block) -> bool:
    """Tell whether the joints or the tool move against their reference, as when the arm sags."""
    state, n = block.state, block.chain.joints
    going, velocity, wanted = state.drive.going, state.reference.v, linear(state.reference.twist)
    if dot(going, velocity, n) < -_BACKWARD_SPEED * math.sqrt(dot(velocity, velocity, n)):
        return True
    moved = scratch(3)
    multiply(state.terms.jacobian, going, moved, 3, n)
    return inner(linear(moved), wanted) < -_BACKWARD_SPEED * max(norm(wanted), _LEAST_SPEED)


@kernel
def follow_drive(block: Block) -> None:
    """Remember how the controller moves and presses, and where the arm last was clear."""
    state, n = block.state, block.chain.joints
    drive, velocity, force = state.drive, state.reference.v, linear(state.goal.wrench)
    by_position = takes_positions(state)
    first, drive.touching = not drive.touching, state.detector.in_contact
    drive.age += 0.0 if drive.touching else state.clock.dt
    if first:
        copy(state.compliant.position if by_position else state.terms.position, drive.position, 3)
    approach(block.measured.v, smoothing(_GOING_RATE, state.clock.dt), drive.going, n)
    follows = by_position or not _goes_backwards(block)
    if first and not follows:  # it meets what lies ahead of itself, not of its reference
        copy(drive.going, drive.heading, n)
        drive.force, drive.age = state.contact_force, 0.0
    if drive.age > _MEMORY:
        fill(0.0, drive.heading, n)
        fill(0.0, drive.push, 3)

    pressing = norm(force) > 0.0 and not state.approach.travelling
    turned = False
    if pressing:
        set_linear(times(1.0 / norm(force), force), drive.push)
        copy(velocity, drive.heading, n)
        drive.age = 0.0
    elif follows and not (is_latched(state) or all_within(velocity, _DRIVING_SPEED, n)):
        along = dot(velocity, drive.heading, n)
        aligned = along > 0.0 and 4.0 * along**2 > dot(velocity, velocity, n) * dot(
            drive.heading, drive.heading, n
        )
        turned = not aligned and state.contact_force > drive.force + _NEW_PUSH
        if first or turned:
            copy(velocity, drive.heading, n)
            fill(0.0, drive.push, 3)
        if first or turned or aligned:
            drive.force, drive.age = state.contact_force, 0.0
    if first or turned or norm(linear(drive.push)) > 0.0:
        copy(state.compliant.q if by_position else block.measured.q, drive.q, n)


@kernel
def _lag(state: State) -> float:
    """Return the time by which the arm is behind its command. A servo's tail is long."""
    return (1.5 if takes_positions(state) else 1.0) * state.gains.tuning.robot_delay


@kernel
def _aim(block: Block, motion: Array) -> float:
    """Make a joint motion the way, and return how far it takes the arm."""
    hold, n = block.state.hold, block.chain.joints
    length = farthest_travel(block.state.reference, motion, n)
    if length > 1e-9:
        copy(motion, hold.way, n)
        scale(1.0 / length, hold.way, n)
        hold.aimed = True
    return length


@kernel
def _plan_retreat(block: Block) -> None:
    """Go back as far as the arm has gone in since it was clear, and a little further."""
    state, n = block.state, block.chain.joints
    drive, hold, reference = state.drive, state.hold, state.reference
    back, twist, since = scratch(MAX_JOINTS), scratch(6), scratch(MAX_JOINTS)
    unseen = _lag(state) + _FEELING_TIME + state.clock.period
    if state.detector.trigger == Trigger.SLOW:
        unseen += _SLOW_FEELING / state.detector_gains.detector_slow_gain
    if has_lost_feedback(state):
        unseen += 2.0 * state.gains.options.sensor_timeout
    push = linear(drive.push)
    if norm(push) > 0.0:
        depth = inner(push, minus(linear(reference.position), linear(drive.position)))
        depth = max(depth, 0.0) + unseen * max(0.0, inner(push, linear(reference.twist)))
        set_linear(times(-(depth + _CLEARANCE), push), twist)
        for _ in range(2):
            match_twist(state.terms, twist, back, n)
    speed = farthest_travel(reference, drive.heading, n)
    was_hit = state.machine.phase == Phase.REFLEX or state.machine.fault == Fault.FORCE_LIMIT
    if speed > 1e-6 and (norm(push) == 0.0 or was_hit or has_lost_feedback(state)):
        subtract(reference.q, drive.q, since, n)
        inside = dot(since, drive.heading, n) / dot(drive.heading, drive.heading, n)
        add_scaled(-(max(inside, 0.0) + unseen + _CLEARANCE / speed), drive.heading, back, n)
    hold.sure = min(_aim(block, back), _LONGEST_SURE)
    hold.backing = hold.aimed


@kernel
def _felt_torque(block: Block, out: Array) -> None:
    """Write the external joint torque: the sensor's, unless the joints feel far more."""
    state, n = block.state, block.chain.joints
    sensed = norm(linear(state.sensor.wrench))
    if state.sensor.present and 2.0 * sensed >= state.contact_force:
        add_transposed(state.terms.jacobian, state.sensor.wrench, out, 3, n)
    elif state.detector.in_contact:
        copy(state.observer.residual, out, n)


@kernel
def _aim_along(block: Block, torque: Array) -> None:
    """Aim along the force at the tool or, if that cannot explain the torque, along the torque."""
    state, n = block.state, block.chain.joints
    motion, twist = scratch(MAX_JOINTS), scratch(6)
    at_tool = 2.0 * norm(linear(state.external_wrench)) >= state.contact_force
    if at_tool and (state.sensor.present or not takes_positions(state)):
        copy(state.external_wrench, twist, 3)
        for _ in range(2):
            match_twist(state.terms, twist, motion, n)
    else:
        copy(torque, motion, n)
    _aim(block, motion)


@kernel
def _retreat_distance(state: State) -> float:
    options = state.gains.options
    retreats = state.machine.phase == Phase.REFLEX and options.reaction_reflex == Reflex.RETREAT
    return options.reaction_retreat_distance if retreats else 0.0


@kernel
def _probe_is_spent(hold: Hold, unconfirmed: float) -> bool:
    """Tell whether the hold has gone as far as the fall of the force so far bears out."""
    fallen = 1.0 - hold.force / max(hold.first_force, 1e-9)
    return hold.probed > unconfirmed + LONGEST_WAY * max(fallen, 0.0)


@kernel
def _spring_speed(block: Block, torque: Array) -> float:
    """Return the speed for the anchor of a spring. Its force is limited, so it may just go on."""
    state = block.state
    hold = state.hold
    if _retreat_distance(state) > 0.0:
        if not hold.aimed and hold.time > _AIMING_TIME:
            _aim_along(block, torque)
        return RETREAT_SPEED if hold.aimed and hold.spent < _retreat_distance(state) else 0.0
    if not hold.backing or hold.settled_for < _SETTLING_TIME or hold.done:
        return 0.0
    if not hold.probing:
        hold.probing, hold.first_force = True, hold.force
    hold.done = dot(torque, hold.way, block.chain.joints) < _RELEASED or _probe_is_spent(
        hold, _SPRING_PROBE
    )
    return 0.0 if hold.done else _SPRING_SPEED


@kernel
def _probing_speed(block: Block, torque: Array) -> float:
    """Return the speed for a position command, which would press with any force."""
    state, n = block.state, block.chain.joints
    hold, tuning = state.hold, state.gains.tuning
    retreating = hold.spent < _retreat_distance(state)
    pressed = hold.force > max(tuning.admittance_sensorless_deadband, _RELEASED)
    if not hold.probing:
        steady = hold.force < hold.usual_force + _GROWTH
        if hold.settled_for < _SETTLING_TIME + _lag(state) or not steady:
            return 0.0
        if pressed and hold.backing and dot(torque, hold.way, n) < -_RELEASED:
            return 0.0  # the reading would lead back in
        if not (pressed or (retreating and hold.backing)):
            return 0.0
        if not (hold.backing and retreating):
            _aim_along(block, torque)
        hold.probing, hold.probed, hold.gained = hold.aimed, 0.0, 0.0
        hold.first_force = hold.least_force = hold.force
        copy(hold.felt, hold.first_felt, 3)

    if hold.force <= hold.least_force:
        hold.least_force, hold.gained = hold.force, 0.0
    eased = norm(minus(linear(hold.felt), linear(hold.first_felt)))
    fallen = norm(linear(hold.first_felt)) - norm(linear(hold.felt))
    askew = eased > 2.0 * (fallen + 2.0 * _GROWTH)  # so the arm has met something new
    if askew or hold.force > hold.least_force + _GROWTH:
        scale(-1.0, hold.way, n)
        lost = (
            hold.probed if askew or hold.least_force > hold.first_force - _GROWTH else hold.gained
        )
        hold.sure, hold.done = lost, True
        return 0.0
    if not (retreating or hold.force > 0.5 * tuning.admittance_sensorless_deadband):
        hold.probing = False
        return 0.0
    # An offset reading also falls as the arm presses into something.
    if not retreating and (
        _probe_is_spent(hold, _PROBE) or eased > _EASED_SHARE * tuning.limits_force
    ):
        return 0.0
    blind_time = _lag(state) + 1.0 / _FORCE_RATE
    first = _PROBE_SHARE * max(tuning.limits_force, hold.force)
    first /= state.gains.options.approach_stiffness
    fastest = _PROBE_SPEED * (2.0 if hold.force < hold.first_force - _GROWTH else 1.0)
    return min((first + hold.probed) / blind_time, RETREAT_SPEED if retreating else fastest)


@kernel
def next_step(block: Block) -> float:
    """Return how far the hold's anchor is to move along `hold.way` in this cycle."""
    state, dt = block.state, block.state.clock.dt
    hold, torque, wrench = state.hold, scratch(MAX_JOINTS), scratch(6)
    hold.time += dt
    hold.force += smoothing(_FORCE_RATE, dt) * (state.contact_force - hold.force)
    hold.usual_force += smoothing(_USUAL_RATE, dt) * (hold.force - hold.usual_force)
    if not hold.aimed and (state.detector.in_contact or has_lost_feedback(state)):
        _plan_retreat(block)
    _felt_torque(block, torque)
    wrench_from_torque(state.terms, torque, wrench, block.chain.joints)
    approach(wrench, smoothing(_FORCE_RATE, dt), hold.felt, 3)
    fastest = min(RETREAT_SPEED, state.gains.tuning.limits_speed) * dt
    if hold.sure > 0.0:
        step = hold.sure if takes_positions(state) else min(hold.sure, fastest)
        hold.sure, hold.spent, hold.settled_for = hold.sure - step, hold.spent + step, 0.0
        return step

    hold.settled_for += dt
    speed = 0.0
    if not takes_positions(state):
        speed = _spring_speed(block, torque)
    elif not hold.done:
        speed = _probing_speed(block, torque)
    left = max(LONGEST_WAY, _retreat_distance(state)) - hold.spent
    step = clip(min(speed * dt, left), 0.0, fastest)
    hold.spent, hold.probed, hold.gained = hold.spent + step, hold.probed + step, hold.gained + step
    return step
