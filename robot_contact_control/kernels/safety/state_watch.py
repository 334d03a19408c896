"""Whether a joint state can be believed: it is finite, it is new, and it agrees with the last.

Honest readings repeat too, on an arm at rest or in a simulator without noise. So a repeat counts
as frozen only if it claims motion, or if it ignores a change of the command.
"""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import clear, kernel, scratch
from robot_contact_control.kernels.detection.observer import (
    commanded_torque,
    measured_torque,
    uses_measured_torque,
)
from robot_contact_control.kernels.exchange.clock import Tick
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import EffortSource, Fault, Handover
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.maths.geometry import linear, norm
from robot_contact_control.kernels.maths.linalg import all_within, clip, copy
from robot_contact_control.kernels.modes.phases import (
    hand_over,
    is_latched,
    report_fault,
    report_joint_fault,
)
from robot_contact_control.kernels.modes.switching import takes_positions

COAST_TIME = 0.02 - 1e-6  # s of gravity torque without a valid state, before the plant's own stop
DRIFT_RATE = 1.0  # 1/s, at which a mismatch between position and velocity is forgotten
VELOCITY_LAG = 0.05  # s by which a velocity may lag, or a servo beyond twice `robot.delay`
VELOCITY_ERROR = 0.2  # of its size
TORQUE_LAG = 0.01  # s by which the motors' torque may lag beyond `robot.delay`
SWING_TIME = 0.3  # s
UNTIMED_READINGS = 20  # that may differ under one stamp
STOPPING_TIME = 0.3  # s for which an arm may run on once the states have stopped
_SAME_PLACE = 0.002  # rad between two readings of an arm at rest
_SAMPLE_TIME = 0.01  # s by which a slow device's readings may be apart
_RESTING_SPEED = 1e-4  # rad/s
_FELT_SPEED = 1e-3  # rad/s
_TURNING_SPEED = 0.02  # rad/s
_TELLING_SHARE = 0.5  # of `detector.threshold`
_SWINGING_SPEED = 0.1  # m/s
_UNSEEN_RATE = 0.2  # 1/s, at which travel that a standing encoder does not show is forgotten
_UNSEEN_SHARE = 0.4  # of `limits.state_mismatch`
_OPPOSED_SHARE = 0.3  # of `limits.state_mismatch`
_OPPOSED_TIME = 0.025  # s, which is more than an honest velocity lags in a bounce
_UNFELT_SHARE = 0.1  # of the torque limit, which friction that the model lacks might hold
_FLICKERS = 30  # changes in a row, which a coarse reading does not make at rest
_LEAST_FLICKER = 1e-5  # Nm; a smaller step is a simulator that settles
_SILENCE = 0.03  # s
_LARGEST_POSITION = 1e6
_LARGEST_SPEED = 1e3


@kernel
def start_watching(block: Block) -> None:
    """Take this cycle's state, as it is, for the one that later ones must agree with."""
    state, n = block.state, block.chain.joints
    watch = state.state_watch
    clear(watch)
    _remember(block)
    copy(state.applied, watch.asked, n)
    watch.primed = True


@kernel
def _remember(block: Block) -> None:
    measured, watch, n = block.measured, block.state.state_watch, block.chain.joints
    copy(measured.q, watch.q, n)
    copy(measured.v, watch.v, n)
    copy(measured.torque, watch.torque, n)
    copy(block.state.compliant.q, watch.commanded, n)


@kernel
def _is_repeat(block: Block) -> bool:
    measured, watch = block.measured, block.state.state_watch
    same, has_torque = True, uses_measured_torque(block)
    for j in range(block.chain.joints):
        same &= measured.q[j] == watch.q[j] and measured.v[j] == watch.v[j]
        same &= measured.torque[j] == watch.torque[j] or not has_torque
    return same


@kernel
def _has_drifted(block: Block, dt: float) -> bool:
    """Compare each joint's travel with its velocity's, or with that of its position command."""
    state, measured = block.state, block.measured
    watch, by_position = state.state_watch, takes_positions(state)
    kept = max(0.0, 1.0 - DRIFT_RATE * dt)
    lag = VELOCITY_LAG + dt + (2.0 * state.gains.tuning.robot_delay if by_position else 0.0)
    most, drifted = state.gains.options.limits_state_mismatch, False
    for j in range(block.chain.joints):
        speed, expected = measured.v[j], 0.5 * (measured.v[j] + watch.v[j]) * dt
        if by_position:
            speed, expected = state.compliant.v[j], state.compliant.q[j] - watch.commanded[j]
        watch.drift[j] = kept * watch.drift[j] + measured.q[j] - watch.q[j] - expected
        watch.travel[j] = kept * watch.travel[j] + abs(expected)
        watch.slack[j] = max(kept * watch.slack[j], lag * abs(speed))
        allowed = most + watch.slack[j] + VELOCITY_ERROR * watch.travel[j]
        if most > 0.0 and abs(watch.drift[j]) > allowed:
            report_joint_fault(state, Fault.STATE_MISMATCH.value, abs(watch.drift[j]), allowed, j)
            drifted = True
    return drifted


@kernel
def _runs_backwards(block: Block) -> bool:
    """Tell whether a joint keeps going against its velocity, which turns damping into drive."""
    state, measured = block.state, block.measured
    watch, backwards = state.state_watch, False
    for j in range(block.chain.joints):
        step = measured.q[j] - watch.q[j]
        if step * measured.v[j] > 0.0 or abs(measured.v[j]) < _FELT_SPEED:
            watch.opposed[j] = watch.opposed_for[j] = 0.0
        else:
            watch.opposed[j] += step
            watch.opposed_for[j] += state.clock.dt
        most = _OPPOSED_SHARE * state.gains.options.limits_state_mismatch
        if 0.0 < most < abs(watch.opposed[j]) and watch.opposed_for[j] > _OPPOSED_TIME:
            report_joint_fault(state, Fault.STATE_MISMATCH.value, abs(watch.opposed[j]), most, j)
            backwards = True
    return backwards


@kernel
def _encoder_stands(block: Block) -> bool:
    """Tell whether a position stays the same to the last bit, while its velocity creeps on."""
    state, measured, dt = block.state, block.measured, block.state.clock.dt
    watch, stands = state.state_watch, False
    most = _UNSEEN_SHARE * state.gains.options.limits_state_mismatch
    for j in range(block.chain.joints):
        unseen = (1.0 - _UNSEEN_RATE * dt) * watch.unseen[j] + measured.v[j] * dt
        watch.unseen[j] = unseen if measured.q[j] == watch.q[j] else 0.0
        allowed = most + watch.slack[j]
        if most > 0.0 and abs(watch.unseen[j]) > allowed:
            report_joint_fault(state, Fault.STATE_MISMATCH.value, abs(unseen), allowed, j)
            stands = True
    return stands


@kernel
def _has_jumped(block: Block) -> bool:
    """Tell whether, across a jump of the clock, a joint has gone further than it could run on."""
    state = block.state
    watch, most, jumped = state.state_watch, state.gains.options.limits_state_mismatch, False
    running = clip(state.clock.step, 0.0, STOPPING_TIME)
    for j in range(block.chain.joints):
        travel = abs(block.measured.q[j] - watch.q[j])
        allowed = most + watch.slack[j] + running * abs(watch.v[j])
        if most > 0.0 and travel > allowed:
            report_joint_fault(state, Fault.STATE_MISMATCH.value, travel, allowed, j)
            jumped = True
    return jumped


@kernel
def _ignores_motion(block: Block) -> bool:
    """Tell whether the torques have all stayed the same since a motion that must change them.

    For a servo that is any motion. Else it is a small change of command at a joint that turns,
    where friction hides nothing.
    """
    state, n, same = block.state, block.chain.joints, True
    watch = state.state_watch
    telling = takes_positions(state) and not all_within(state.compliant.v, _FELT_SPEED, n)
    for j in range(n):
        same &= block.measured.torque[j] == watch.torque[j]
        least = _TELLING_SHARE * state.detector_gains.detector_threshold[j]
        changed = abs(state.applied[j] - watch.asked[j]) > least and not takes_positions(state)
        telling |= changed and abs(block.measured.v[j]) > _TURNING_SPEED
    return same and (telling or watch.ignored_for > 0.0)


@kernel
def _has_lost_noise(block: Block) -> bool:
    """Tell whether a torque that flickers even at rest stands still while its servo turns."""
    state, lost = block.state, False
    watch = state.state_watch
    for j in range(block.chain.joints):
        step, turning = abs(block.measured.torque[j] - watch.torque[j]), abs(state.compliant.v[j])
        if watch.flickers[j] < _FLICKERS:
            lively = step > _LEAST_FLICKER and turning < _FELT_SPEED
            watch.flickers[j] = watch.flickers[j] + 1.0 if lively else 0.0
        elif step > 0.0:
            watch.standing_for[j] = 0.0
        elif turning > _FELT_SPEED:
            watch.standing_for[j] += state.clock.dt
        lost |= watch.standing_for[j] > _SILENCE
    return lost


@kernel
def _ignores_command(block: Block, repeat: bool) -> bool:
    """Tell whether a joint's torque command has changed by more than its readings could hide."""
    state, has_torque = block.state, uses_measured_torque(block)
    watch, tuning = state.state_watch, state.gains.tuning
    if takes_positions(state):
        return has_torque and (_has_lost_noise(block) or _ignores_motion(block))
    ignores = has_torque and _ignores_motion(block)
    for j in range(block.chain.joints):
        hidden = state.detector_gains.detector_threshold[j] + tuning.robot_friction_coulomb[j]
        answered = block.measured.torque[j] != watch.torque[j]
        if not has_torque:
            hidden, answered = 2.0 * hidden + _UNFELT_SHARE * tuning.limits_torque[j], not repeat
        if answered:
            watch.asked[j] = state.applied[j]
        ignores |= abs(state.applied[j] - watch.asked[j]) > hidden
    return ignores


@kernel
def _is_late(block: Block) -> bool:
    """Tell whether a motor's torque has been far from its command, one way and then the other.

    That is a loop which swings because its readings are old. The safe hold would swing as well,
    so in a hold that moves, once is enough.
    """
    state = block.state
    watch, tuning, dt = state.state_watch, state.gains.tuning, state.clock.dt
    if not uses_measured_torque(block):
        return False
    link_side = state.gains.options.robot_effort_source == EffortSource.LINK
    holding = is_latched(state) and state.machine.fault != Fault.INVALID_TORQUE
    holding = holding and norm(linear(state.terms.twist)) > _SWINGING_SPEED
    measured, commanded, late = scratch(MAX_JOINTS), scratch(MAX_JOINTS), False
    measured_torque(block, measured)
    commanded_torque(block, commanded)
    for j in range(block.chain.joints):
        watch.lagging[j] -= clip(watch.lagging[j], -dt, dt)
        gap = commanded[j] - measured[j]
        most = _UNFELT_SHARE * tuning.limits_torque[j] + TORQUE_LAG * tuning.limits_torque_rate[j]
        if link_side:  # the rotor's inertia and friction lie between the two
            most += tuning.robot_armature[j] * abs(state.observer.acceleration[j])
            most += tuning.robot_friction_coulomb[j]
        if abs(gap) > most:
            swings = holding or gap * watch.lagging[j] < 0.0
            if swings and state.gains.options.limits_state_mismatch > 0.0:
                report_joint_fault(state, Fault.LATE_STATE.value, abs(gap), most, j)
                late = True
            watch.lagging[j] = SWING_TIME if gap > 0.0 else -SWING_TIME
    return late


@kernel
def _misleads_loop(block: Block) -> bool:
    return _is_late(block) or _runs_backwards(block) or _encoder_stands(block)


@kernel
def _watch_repeats(block: Block, repeat: bool) -> None:
    state = block.state
    watch, dt = state.state_watch, state.clock.dt
    timeout = state.gains.options.limits_repeat_timeout
    patience = max(timeout, 2.5 * state.clock.period) + 1e-6
    claims_motion = repeat and not all_within(block.measured.v, _RESTING_SPEED, block.chain.joints)
    watch.repeated_for = watch.repeated_for + dt if claims_motion else 0.0
    watch.ignored_for = watch.ignored_for + dt if _ignores_command(block, repeat) else 0.0
    ignored = timeout > 0.0 and watch.ignored_for > patience + state.gains.tuning.robot_delay
    stuck = timeout > 0.0 and watch.repeated_for > patience
    watch.frozen = repeat and (watch.frozen or stuck or ignored)
    watch.torque_frozen = ignored and not repeat


@kernel
def agrees_with(block: Block, q: Array) -> bool:
    """Tell whether the measured position is what an arm that was just at `q` would show."""
    state, same = block.state, True
    for j in range(block.chain.joints):
        speed = max(abs(state.last_reading.v[j]), abs(state.compliant.v[j]))
        reach = _SAME_PLACE + (_SAMPLE_TIME + state.clock.period) * speed
        same &= abs(block.measured.q[j] - q[j]) <= reach
    return same


@kernel
def is_finite(block: Block) -> bool:
    """Tell whether the positions and velocities could be an arm's at all."""
    measured, n = block.measured, block.chain.joints
    return all_within(measured.q, _LARGEST_POSITION, n) and all_within(
        measured.v, _LARGEST_SPEED, n
    )


@kernel
def believes_state(block: Block, tick: Tick) -> bool:
    """Report what is wrong with the joint state. A mismatch or a delay stands until a reset."""
    state = block.state
    watch, timeout = state.state_watch, state.gains.options.limits_repeat_timeout
    if watch.halted:
        return False
    if tick == Tick.INVALID or not is_finite(block):
        report_fault(state, Fault.INVALID_STATE.value, 0.0, 0.0)
        return False
    if not watch.primed or tick == Tick.REWOUND:
        return True

    repeat, untimed = _is_repeat(block), tick == Tick.REPEATED
    if tick == Tick.GAP:
        wrong = _has_jumped(block)
    elif state.clock.invalid_for > 0.0 or state.clock.gapped:
        wrong = state.clock.invalid_for <= COAST_TIME and _has_jumped(block)
    else:
        wrong = _has_drifted(block, 0.0 if untimed else state.clock.dt)
        wrong = wrong or (not (untimed or takes_positions(state)) and _misleads_loop(block))
    if wrong:
        hand_over(state, Handover.STATE_IN_DOUBT.value)
        return False
    if tick == Tick.GAP:
        return True
    if not untimed:
        watch.untimed = 0
        _watch_repeats(block, repeat)
    elif not repeat and timeout > 0.0:
        watch.untimed += 1
    _remember(block)
    if watch.untimed > UNTIMED_READINGS:
        report_fault(state, Fault.STALE_STATE.value, 0.0, 0.0)
        return False
    if watch.frozen:
        frozen_for = max(watch.repeated_for, watch.ignored_for)
        report_fault(state, Fault.FROZEN_STATE.value, frozen_for, timeout)
    return not watch.frozen
