"""The fast test: the band-passed residual, judged over all joints at once.

Most of its noise is the speeds' noise times the mass matrix, and so lies along a few directions.
A hit seldom does. The residual is projected on the direction in which it stands out most, and held
against what friction, the model's errors and the noise could add up to along that direction.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.detection.observer import bandwidth, is_link_side
from robot_contact_control.kernels.detection.thresholds import (
    DEVIATIONS,
    SLIDING_SPEED,
    centred,
    floor_of,
)
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.maths.linalg import (
    cholesky,
    clip,
    copy,
    dot,
    gram,
    smoothing,
    solve,
)

_AFTERMATH = 0.3  # s after a contact in which the band-pass still sees its release
_SHARED_MARGIN = 1.5  # times `detector.noise_margin`: the noise has many directions to choose from
_OWN_MARGIN = 1.15  # likewise
_OWN_NOISE = 0.25  # of a joint's noise, the least that is taken to be its own
_FLOOR = 0.65  # of `detector.threshold`
_SLIDING_ERROR = 0.04  # of the friction: it is uneven
_COUPLING = 0.3  # of the ringing that the mass matrix would pass on to another joint
_UNCOMMANDED = 0.3  # of a change in inertial torque: it stands in for a drive that is not known
_BOUND_WEIGHT = 1.5  # on a joint's bound, in choosing the direction


@kernel
def _bound(block: Block, joint: int, sign: float, released: float) -> float:
    """Bound what the model's errors add to the band-passed residual in the direction `sign`.

    Friction explains it only if friction could just have grown against that direction. For a
    sliding joint that an obstacle slows down it could not, so the bound is tight there.
    `released` is what a contact has left in the baseline: the way back from it is no new hit.
    """
    state = block.state
    gains, quick, before = state.detector_gains, state.detector.quick, state.detector.baseline
    load = abs(quick.bias_torque[joint] - before.bias_torque[joint])
    mass, jolt, ringing = state.terms.mass, state.detector.jolt, 0.0
    for k in range(block.chain.joints):
        ringing += jolt[k] * (1.0 if k == joint else _COUPLING * abs(mass[joint, k]) / mass[k, k])
        load += abs(mass[joint, k] * (quick.acceleration[k] - before.acceleration[k]))
    speeding_up = max(0.0, sign * (before.sliding[joint] - quick.sliding[joint]))
    built_up = 0.5 * (before.early_slip[joint] + before.late_slip[joint])
    room = 1.0 + max(sign * built_up, sign * before.slip[joint])
    room += speeding_up + 2.0 * before.stopped[joint]
    sliding_now = clip(block.measured.v[joint] / SLIDING_SPEED, -1.0, 1.0)
    room = min(room, 2.0) * min(1.0, 1.0 - sign * sliding_now) + _SLIDING_ERROR
    share = max(gains.detector_mass_error, 0.0 if state.machine.enabled else _UNCOMMANDED)
    friction = state.observer.coulomb[joint]
    friction += 0.5 * DEVIATIONS * state.observer.correction.coulomb_deviation[joint]
    return (
        share * load
        + friction * room
        + max(0.0, -sign * released)
        + gains.detector_elastic_error * ringing
    )


@kernel
def _noise_covariance(block: Block, out: Array) -> None:
    """Write the ellipsoid that holds the noise and the thresholds' floor."""
    state, n = block.state, block.chain.joints
    detector, margin = state.detector, state.detector_gains.detector_noise_margin
    gain = smoothing(bandwidth(state), state.clock.period) / state.clock.period
    rotors = 1.0 if is_link_side(block) else 0.0
    shared = scratch(MAX_JOINTS, MAX_JOINTS)
    for j in range(n):
        for k in range(n):
            mass = state.terms.mass[j, k]
            mass -= rotors * state.gains.tuning.robot_armature[j] if j == k else 0.0
            shared[j, k] = _SHARED_MARGIN * margin * gain * mass * detector.speed_noise[k]
    gram(shared, out, n, n)
    for j in range(n):
        whole = (margin * detector.noise[j]) ** 2
        own = max(whole - out[j, j] / _SHARED_MARGIN**2, _OWN_NOISE**2 * whole)
        out[j, j] += _OWN_MARGIN**2 * own + floor_of(block, j, _FLOOR) ** 2


@kernel
def impact_level(block: Block) -> float:
    """Return the ratio of the band-passed residual to its threshold."""
    detector, n = block.state.detector, block.chain.joints
    after_contact = detector.contacts > 0 and detector.quiet_for < _AFTERMATH
    change, bound, direction = scratch(MAX_JOINTS), scratch(MAX_JOINTS), scratch(MAX_JOINTS)
    spread, factor = scratch(MAX_JOINTS, MAX_JOINTS), scratch(MAX_JOINTS, MAX_JOINTS)
    released = scratch(MAX_JOINTS)
    _noise_covariance(block, spread)
    for j in range(n):
        change[j] = detector.quick.residual[j] - detector.baseline.residual[j]
        if after_contact:
            released[j] = centred(block, detector.baseline, j)
        bound[j] = _bound(block, j, 1.0 if change[j] > 0.0 else -1.0, released[j])
        spread[j, j] += (_BOUND_WEIGHT * bound[j]) ** 2
    cholesky(spread, factor, n)
    copy(change, direction, n)
    solve(factor, direction, n)
    found = dot(direction, change, n)
    errors, noise = 1e-12, found
    for j in range(n):
        sign = 1.0 if direction[j] > 0.0 else -1.0
        same = sign * change[j] > 0.0
        errors += abs(direction[j]) * (bound[j] if same else _bound(block, j, sign, released[j]))
        noise -= (_BOUND_WEIGHT * bound[j] * direction[j]) ** 2
    return found / (errors + math.sqrt(max(0.0, noise)))
