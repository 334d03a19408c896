"""How much of the residual the model's own errors can explain, joint by joint.

Friction is certain only while a joint slides. Near zero speed it can be anything up to its
Coulomb value, in either direction.
"""

import math

from robot_contact_control.kernels.compile.intrinsics import address, floats_at, kernel, size_of
from robot_contact_control.kernels.detection.observer import (
    bandwidth,
    commands_torque,
    dry_friction,
    is_zeroing,
    offset_bound,
)
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.state import Signals
from robot_contact_control.kernels.maths.geometry import linear, norm
from robot_contact_control.kernels.maths.linalg import approach, clip, smoothing

SLIDING_SPEED = 0.05  # rad/s above which Coulomb friction is taken as fully developed
STOPPED_SPEED = 0.006  # rad/s below which a joint may be stuck
BASELINE_RATE = 20.0  # rad/s, the band-pass's lower corner
DEVIATIONS = 3.0  # of the learnt error, in a threshold
MOST_NARROWING = 4.0  # noise divides the bandwidth by at most this
_RINGING_RATE = 8.0  # 1/s, at which elastic joints are taken to calm down
_FEEDBACK = 0.6  # of a change in the whole command, which counts as one in the feed-forward
_SLOW_RINGING = 0.2  # of the ringing, what passes the slow filter
_HYSTERESIS = 0.07  # of a push
_HYSTERESIS_RATE = 3.0  # 1/s
_NOISE_SHARE = 2.5  # times the noise should stay below the slow threshold
_NOISE_RATE = 1.0  # 1/s
_SLOW_NOISE = 0.4  # of the noise level, an upper bound on what passes the slow filter
_CERTAIN_SPEED = 0.03  # rad/s from which friction that has built up is certain
_STUCK_DEVIATIONS = 2.0  # of the learnt friction, while a joint may be stuck
_MISFITS = 2.0  # times the root mean square of what learning has left unexplained
_UNEVEN = 0.4  # of `detector.friction_error`, which no learning removes
_HELD_ERROR = 0.5  # of `detector.mass_error`, on a held item at the joint's longest lever
_UNMOVED_FLOOR = 0.55  # of `detector.threshold`, until the arm leaves the posture of its zeroing
_WATCHED_FLOOR = 0.4  # the same beside another controller, where the rest test cannot help
_LEARNT_FLOOR = 0.6  # of `detector.threshold`, once what it stands for has been measured
_FULL_FLOOR_TRAVEL = 0.2  # rad from there that would add a whole one
_LEAST_DEVIATION = 0.05  # of the floor
_MEAN_TO_DEVIATION = math.sqrt(math.pi / 2.0)  # of a normal distribution
_BEND_TO_DEVIATION = _MEAN_TO_DEVIATION / math.sqrt(6.0)  # from white noise's second difference


@kernel
def _follow(source: Signals, share: float, out: Signals) -> None:
    count = size_of(out) // 8
    approach(floats_at(address(source), count), share, floats_at(address(out), count), count)


@kernel
def update_signals(block: Block) -> None:
    """Advance the three filter banks, and the estimate of the residual's noise."""
    state = block.state
    detector, observer, dt = state.detector, state.observer, state.clock.dt
    quick, by_torque = detector.quick, commands_torque(state)
    share, ringing = smoothing(bandwidth(state), dt), 1.0 - smoothing(_RINGING_RATE, dt)
    for j in range(block.chain.joints):
        sliding = clip(block.measured.v[j] / SLIDING_SPEED, -1.0, 1.0)
        quick.residual[j] = observer.filtered[j]
        quick.acceleration[j] += share * (observer.acceleration[j] - quick.acceleration[j])
        quick.velocity[j] += share * (block.measured.v[j] - quick.velocity[j])
        quick.sliding[j] += share * (sliding - quick.sliding[j])
        certain = clip(block.measured.v[j] / _CERTAIN_SPEED, -1.0, 1.0) * observer.early_slip[j]
        certain = max(0.0, certain)
        quick.friction[j] += share * (certain * dry_friction(state, j) - quick.friction[j])
        quick.sticking[j] += share * (1.0 - certain - quick.sticking[j])
        quick.stopped[j] = max(0.0, 1.0 - abs(quick.velocity[j]) / STOPPED_SPEED)
        quick.slip[j] += share * (observer.slip[j] - quick.slip[j])
        quick.early_slip[j] += share * (observer.early_slip[j] - quick.early_slip[j])
        quick.late_slip[j] += share * (observer.late_slip[j] - quick.late_slip[j])
        quick.bias_torque[j] = state.terms.bias[j]
        quick.drive[j] += share * (state.intent.drive[j] - quick.drive[j])
        change = abs(quick.drive[j] - detector.baseline.drive[j])
        command = state.applied[j] - state.terms.bias[j] if by_torque else 0.0
        quick.command[j] += share * (command - quick.command[j])
        commanded = _FEEDBACK * abs(quick.command[j] - detector.baseline.command[j])
        detector.command_jolt[j] = max(commanded, ringing * detector.command_jolt[j])
        if not detector.in_contact:  # in which the feedback answers the contact itself
            change = max(change, detector.command_jolt[j])
        detector.jolt[j] = max(change, ringing * detector.jolt[j])

    detector.age += dt
    start = min(1.0, 3.0 * dt / detector.age)  # a young filter forgets its arbitrary start
    _follow(
        quick, max(start, smoothing(state.detector_gains.detector_slow_gain, dt)), detector.slow
    )
    _follow(quick, max(start, smoothing(BASELINE_RATE, dt)), detector.baseline)
    if not detector.in_contact:
        _follow_noise(block)


@kernel
def _follow_noise(block: Block) -> None:
    """Estimate the noise, and narrow the observer while any joint has too much."""
    state = block.state
    detector, dt = state.detector, state.clock.dt
    share = max(dt / detector.age, _NOISE_RATE * dt)
    noisiest = 0.0
    for j in range(block.chain.joints):
        deviation = _MEAN_TO_DEVIATION * abs(detector.quick.residual[j] - detector.slow.residual[j])
        acceleration = state.observer.acceleration[j]
        roughness = _BEND_TO_DEVIATION * dt * abs(acceleration - detector.last_acceleration[j])
        detector.last_acceleration[j] = acceleration
        if not is_zeroing(state):  # the start of a contact must not pass for noise
            deviation = min(deviation, 4.0 * detector.noise[j] + 1e-3)
            roughness = min(roughness, 4.0 * detector.speed_noise[j] + 1e-5)
        detector.speed_noise[j] += share * (roughness - detector.speed_noise[j])
        detector.noise[j] += share * (deviation - detector.noise[j])
        threshold = state.detector_gains.detector_threshold[j] + state.observer.coulomb[j]
        threshold += detector.steady_error[j]
        noisiest = max(noisiest, _NOISE_SHARE * detector.noise[j] / threshold)
    narrowing = state.observer.narrowing + _NOISE_RATE * dt * clip(noisiest - 1.0, -0.5, 0.5)
    state.observer.narrowing = clip(narrowing, 0.0, math.log(MOST_NARROWING))


@kernel
def centred(block: Block, signals: Signals, joint: int) -> float:
    """Return the residual with the certain part of friction, the offset and learnt errors out."""
    observer, correction = block.state.observer, block.state.observer.correction
    friction = signals.friction[joint] + correction.drag[joint] * signals.velocity[joint]
    return signals.residual[joint] + friction + correction.shift[joint] - observer.offset[joint]


@kernel
def inertial_load(block: Block, joint: int) -> float:
    """Return the slow-filtered inertial torque, summed without cancellation."""
    load = 0.0
    for k in range(block.chain.joints):
        load += abs(block.state.terms.mass[joint, k] * block.state.detector.slow.acceleration[k])
    return load


@kernel
def follow_hysteresis(block: Block) -> None:
    """Allow for the offset that a push leaves in a real joint, for as long as it stays.

    The allowance grows with the push, up to one `detector.threshold`. Without it, the contact
    would never be seen to end.
    """
    state, n = block.state, block.chain.joints
    detector, floor = state.detector, state.detector_gains.detector_threshold
    load = 0.0
    for j in range(n):
        load = max(load, abs(centred(block, detector.slow, j)) / floor[j])
    share = smoothing(_HYSTERESIS_RATE, state.clock.dt)
    for j in range(n):
        if detector.in_contact:
            left = min(1.0, _HYSTERESIS * load) * floor[j]
            detector.hysteresis[j] = max(detector.hysteresis[j], left)
        else:
            left = min(detector.hysteresis[j], abs(centred(block, detector.slow, j)))
            detector.hysteresis[j] += share * (left - detector.hysteresis[j])


@kernel
def floor_of(block: Block, joint: int, share: float) -> float:
    """Return a share of `detector.threshold`, with what a push or a missing zero adds to it."""
    floor = share * block.state.detector_gains.detector_threshold[joint]
    floor += block.state.detector.hysteresis[joint]
    return floor + offset_bound(block, joint) if is_zeroing(block.state) else floor


@kernel
def update_slow_threshold(block: Block, joint: int) -> None:
    """Bound the centred slow residual."""
    state = block.state
    gains, observer, detector = state.detector_gains, state.observer, state.detector
    slow, correction, coulomb = detector.slow, observer.correction, observer.coulomb[joint]
    held = state.grip.mass * norm(linear(block.chain.gravity)) * block.chain.lever[joint]
    steady = (
        DEVIATIONS * correction.deviation[joint] + _HELD_ERROR * gains.detector_mass_error * held
    )
    steady += min(_MISFITS * correction.misfit[joint], gains.detector_threshold[joint])
    steady += _UNEVEN * gains.detector_friction_error * abs(slow.friction[joint])
    stiction = coulomb + _STUCK_DEVIATIONS * correction.coulomb_deviation[joint]
    stiction *= slow.sticking[joint]
    hidden = observer.described[joint] * observer.offset_doubt[joint]
    share = 1.0 - (1.0 - _LEARNT_FLOOR) * correction.experience[joint]
    unmoved = _UNMOVED_FLOOR if state.machine.enabled else _WATCHED_FLOOR
    share = min(share, unmoved + observer.travel / _FULL_FLOOR_TRAVEL)
    floor = floor_of(block, joint, share)
    inertial = gains.detector_mass_error * inertial_load(block, joint)
    noise = _SLOW_NOISE * detector.noise[joint]
    ringing = _SLOW_RINGING * gains.detector_elastic_error * detector.jolt[joint]
    detector.steady_error[joint] = steady
    detector.threshold[joint] = (
        math.sqrt(floor**2 + inertial**2 + noise**2) + steady + stiction + hidden + ringing
    )
    detector.deviation[joint] = math.sqrt(
        ((steady + inertial + ringing) / DEVIATIONS) ** 2
        + (stiction**2 + hidden**2) / 3.0  # as likely anywhere within their bounds
        + (_LEAST_DEVIATION * floor) ** 2
    )
