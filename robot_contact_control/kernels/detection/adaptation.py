"""Learns the model's error from free motion, and says how unsure that leaves each joint.

A sample waits in a queue, and is learnt only if no contact follows it soon. Nothing is sampled at
rest, in a contact, or while one is announced or sought. The joints take turns, to spread the cost.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.detection.error_model import (
    follow_zero,
    forget,
    learn,
    let_friction_drift,
    spread,
)
from robot_contact_control.kernels.detection.error_terms import (
    CREEPING_SPEED,
    SATURATING_SPEED,
    find_features,
    find_prior,
    likely_friction,
    place_links,
    term_count,
)
from robot_contact_control.kernels.detection.observer import (
    is_zeroing,
    offset_bound,
)
from robot_contact_control.kernels.detection.thresholds import inertial_load
from robot_contact_control.kernels.layout.adaptation import (
    COULOMB,
    CREEPING,
    EARLY,
    LATE,
    LOADED,
    OFFSET,
    QUEUE,
    SATURATING,
    TERMS,
    VISCOUS,
    WEIGHT,
)
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.maths.linalg import all_within, clip, dot, smoothing

DELAY = 3.0  # s without a contact, before a sample is learnt
_SAMPLE_PERIOD = 0.05  # s
_ROUND = 0.01  # s within which every joint has had its turn
_MOVING_SPEED = 0.02  # rad/s of any joint
_DRIFT_PERIOD = 0.5  # s
_INERTIAL_ERROR = 0.5  # of `detector.mass_error`, a standard deviation
_TURNING_ERROR = 0.2  # of the friction, while it builds up
_STUCK_ERROR = 3.0  # likewise, at a standstill; it does not average out
_REFINE_RATE = 25.0  # 1/s
_DOUBT_RATE = 6.0  # 1/s
_REFINE_SPEED = 0.003  # rad/s
_REFINED = 0.05  # of `detector.threshold`: no more than this hides in a finished zero


@kernel
def _keep_basis(block: Block, joint: int) -> None:
    """Start a joint's model afresh if any parameter that it builds on has changed."""
    state = block.state
    gains, correction = state.detector_gains, state.observer.correction
    model, configured = state.adaptation.joints[joint], gains.detector_learnt[joint]
    coulomb, viscous = likely_friction(block, joint)
    basis = 1.0 + coulomb + 1.3 * viscous + 1.7 * gains.detector_threshold[joint]
    basis += 2.3 * gains.detector_mass_error + 2.9 * gains.detector_friction_error
    basis += 3.1 * gains.detector_adapt + dot(configured, configured, TERMS)
    if basis != correction.basis[joint]:
        find_prior(block, joint, model.prior)
        forget(model, configured, state.clock.now)
        correction.basis[joint], correction.zeroed[joint] = basis, 0


@kernel
def _described_error(block: Block, joint: int) -> float:
    """Return what the terms have to add to the slow residual, if there is no contact."""
    observer, slow = block.state.observer, block.state.detector.slow
    friction = observer.described[joint] * slow.slip[joint]
    return observer.offset[joint] - slow.residual[joint] - friction


@kernel
def _refine_zero(block: Block, joint: int, features: Array, dt: float) -> None:
    """Finish a joint's zeroing in its first steady motion, when stiction hides nothing."""
    state = block.state
    observer, slow = state.observer, state.detector.slow
    coulomb, speed = observer.described[joint], slow.velocity[joint]
    inertial_error = state.detector_gains.detector_mass_error * inertial_load(block, joint)
    if abs(speed) < _REFINE_SPEED or inertial_error >= 0.2 * coulomb:
        return
    if slow.early_slip[joint] * (1.0 if speed > 0.0 else -1.0) < 0.9:
        return
    share = smoothing(_REFINE_RATE * observer.offset_doubt[joint], dt)
    error, bound = _described_error(block, joint), offset_bound(block, joint)
    step = share * clip(error, -coulomb, coulomb)
    offset = clip(observer.offset[joint] - step, -bound, bound)
    taken = (observer.offset[joint] - offset) / error if error != 0.0 else share
    count = term_count(block.chain.joints, joint)
    follow_zero(state.adaptation.joints[joint], features, count, clip(taken, 0.0, 1.0))
    observer.offset[joint] = offset
    observer.offset_doubt[joint] *= 1.0 - smoothing(_DOUBT_RATE, dt)


@kernel
def _queue_sample(block: Block, joint: int, features: Array) -> None:
    state = block.state
    model, slow = state.adaptation.joints[joint], state.detector.slow
    sample = model.queue[(model.first + model.waiting) % QUEUE]
    for i in range(TERMS):
        sample.features[i] = features[i]
    inertial = state.detector_gains.detector_mass_error * inertial_load(block, joint)
    unsure = _TURNING_ERROR * slow.sticking[joint] + _STUCK_ERROR * slow.stopped[joint]
    sample.variance = (_INERTIAL_ERROR * inertial) ** 2
    sample.variance += (unsure * state.observer.coulomb[joint]) ** 2
    sample.error, sample.time = _described_error(block, joint), state.clock.now
    model.waiting, model.sampled_at = model.waiting + 1, state.clock.now


@kernel
def _correct(block: Block, joint: int, features: Array) -> None:
    """Write what the model makes of the present state. `features` are overwritten."""
    state, count = block.state, term_count(block.chain.joints, joint)
    model, correction = state.adaptation.joints[joint], state.observer.correction
    mean, slow, load = model.mean, state.detector.slow, state.observer.load[joint]
    speed, shift = abs(state.detector.quick.velocity[joint]), mean[OFFSET]
    for i in range(WEIGHT, count):
        shift += mean[i] * features[i]
    creeping = 1.0 / (1.0 + speed / CREEPING_SPEED)
    correction.shift[joint] = shift
    correction.coulomb[joint] = mean[COULOMB] + mean[LOADED] * load + mean[CREEPING] * creeping
    correction.drag[joint] = mean[VISCOUS] + mean[SATURATING] / (speed + SATURATING_SPEED)
    correction.early[joint], correction.late[joint] = mean[EARLY], mean[LATE]
    correction.misfit[joint] = math.sqrt(model.misfit)
    correction.experience[joint] = model.experience

    column, resting = scratch(TERMS), scratch(TERMS)
    for i in range(COULOMB, WEIGHT):
        features[i] *= 1.0 if i == VISCOUS else 1.0 - slow.sticking[joint]
    correction.deviation[joint] = math.sqrt(max(0.0, spread(model, features, count, column)))
    resting[COULOMB], resting[LOADED], resting[CREEPING] = 1.0, load, 1.0
    variance = spread(model, resting, CREEPING + 1, column)
    correction.coulomb_deviation[joint] = math.sqrt(max(0.0, variance))


@kernel
def _visit(block: Block, joint: int, refining: bool, sampling: bool) -> None:
    state, now = block.state, block.state.clock.now
    observer, model = state.observer, state.adaptation.joints[joint]
    features, count = scratch(TERMS), term_count(block.chain.joints, joint)
    _keep_basis(block, joint)
    find_features(block, joint, features)
    if not observer.correction.zeroed[joint]:
        follow_zero(model, features, count, 1.0)
        observer.correction.zeroed[joint], model.waiting = 1, 0

    hidden = observer.offset_doubt[joint] * observer.described[joint]
    refined = hidden < _REFINED * state.detector_gains.detector_threshold[joint]
    if refining and not refined:
        _refine_zero(block, joint, features, min(now - model.visited_at, 10.0 * _ROUND))
    model.visited_at = now
    # A push against a joint that keeps its direction would pass for friction that grows.
    if state.detector.slow.sticking[joint] > 0.2 and now - model.drifted_at > _DRIFT_PERIOD:
        let_friction_drift(model, count, now)
    elif model.waiting and now - model.queue[model.first].time > DELAY:
        learn(model, model.queue[model.first], count, state.detector_gains.detector_learnt[joint])
        model.first, model.waiting = (model.first + 1) % QUEUE, model.waiting - 1
    if sampling and refined and model.waiting < QUEUE and now - model.sampled_at >= _SAMPLE_PERIOD:
        _queue_sample(block, joint, features)
    _correct(block, joint, features)


@kernel
def adapt(block: Block, driving: bool, alone: bool) -> None:
    """Give the next joints their turn.

    `driving`: the arm moves of its own accord. `alone`: nothing is known or meant to touch it.
    """
    state, n = block.state, block.chain.joints
    correction = state.observer.correction
    if state.detector.in_contact or not state.observer.valid:
        for j in range(n):
            state.adaptation.joints[j].waiting = 0
    if not state.observer.valid:
        return
    refining = driving and not (state.detector.in_contact or is_zeroing(state))
    moving = not all_within(state.detector.slow.velocity, _MOVING_SPEED, n)
    sampling = refining and alone and moving and state.detector_gains.detector_adapt
    for _ in range(min(n, int(n * state.clock.dt / _ROUND) + 1)):
        if correction.turn == 0:
            place_links(block)
        _visit(block, correction.turn, refining, sampling)
        correction.turn = (correction.turn + 1) % n
