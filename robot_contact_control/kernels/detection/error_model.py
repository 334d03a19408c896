"""A Kalman filter on the terms of one joint's error.

Only friction may drift. What goes by the posture is constant, and is frozen once it is known well
enough. A further term, which wanders with time and is never taken out of the residual, takes up
what a slow push would otherwise teach the others.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import inlined, kernel, scratch
from robot_contact_control.kernels.layout.adaptation import (
    COULOMB,
    EARLY,
    OFFSET,
    OUTSIDE,
    TERMS,
    WEIGHT,
    ErrorModel,
    Sample,
)
from robot_contact_control.kernels.maths.linalg import clip, copy, dot, fill, smoothing

_FARTHEST = 4.0  # prior deviations that a term may move from its configured value
_OUTSIDE_RATE = 0.1  # 1/s
_DRIFT_RATE = 0.003  # 1/s, at which friction becomes as unsure as it was at first
_SURPRISE = 3.0  # deviations: a sample that is further off counts for less
_KNOWN = 0.12  # of the outside term's deviation: the posture's terms need be no more exact
_FIRST_SCATTER, _LEAST_SCATTER = 0.2, 0.05  # likewise
_SCATTER_SHARE = 0.02  # for each sample
_MISFIT_SHARE = 0.0025  # likewise


@inlined
def spread(model: ErrorModel, features: Array, count: int, out: Array) -> float:
    """Write each term's covariance with the predicted error, and return that error's variance."""
    total = scratch(TERMS)
    for k in range(count):
        for i in range(TERMS):
            total[i] += features[k] * model.covariance[k, i]
    copy(total, out, TERMS)
    return dot(features, total, count)


@kernel
def forget(model: ErrorModel, configured: Array, now: float) -> None:
    """Start again from the configured terms, and from `model.prior`."""
    copy(configured, model.mean, TERMS)
    for i in range(TERMS):
        fill(0.0, model.covariance[i], TERMS)
        model.covariance[i, i] = model.prior[i] ** 2
    model.scatter, model.misfit = (_FIRST_SCATTER * model.prior[OUTSIDE]) ** 2, 0.0
    model.experience = 0.0
    model.first = model.waiting = 0
    model.visited_at = model.sampled_at = model.learnt_at = model.drifted_at = now


@kernel
def follow_zero(model: ErrorModel, features: Array, count: int, share: float) -> None:
    """Note that this share of the present error has gone into the observer's offset."""
    column = scratch(TERMS)
    variance = spread(model, features, count, column)
    own = model.covariance[OFFSET, OFFSET] - share * (2.0 * column[OFFSET] - share * variance)
    model.mean[OFFSET] -= share * dot(features, model.mean, count)
    for i in range(count):
        model.covariance[OFFSET, i] -= share * column[i]
        model.covariance[i, OFFSET] = model.covariance[OFFSET, i]
    model.covariance[OFFSET, OFFSET] = own + share * (2.0 - share) * model.prior[OFFSET] ** 2


@kernel
def _loosen(model: ErrorModel, term: int, count: int, kept: float) -> None:
    """Take a term's variance towards its prior, as if only `kept` of it had stayed the same."""
    for i in range(count):
        model.covariance[term, i] *= kept
        model.covariance[i, term] *= kept
    model.covariance[term, term] += (1.0 - kept**2) * model.prior[term] ** 2


@kernel
def let_friction_drift(model: ErrorModel, count: int, now: float) -> None:
    """Allow for what warming or cooling may have done since the last call."""
    kept = 1.0 - smoothing(0.5 * _DRIFT_RATE, now - model.drifted_at)
    for term in range(COULOMB, EARLY):
        _loosen(model, term, count, kept)
    model.drifted_at = now


@kernel
def _knows_posture(model: ErrorModel, features: Array, count: int) -> bool:
    posture, column = scratch(TERMS), scratch(TERMS)
    posture[OFFSET] = 1.0
    for i in range(WEIGHT, count):
        posture[i] = features[i]
    return spread(model, posture, count, column) < (_KNOWN * model.prior[OUTSIDE]) ** 2


@kernel
def learn(model: ErrorModel, sample: Sample, count: int, configured: Array) -> None:
    """Take in a sample. A term that is held keeps its mean, and its variance with it."""
    kept = 1.0 - smoothing(_OUTSIDE_RATE, sample.time - model.learnt_at)
    model.mean[OUTSIDE] *= kept
    _loosen(model, OUTSIDE, count, kept)
    model.learnt_at, sample.features[OUTSIDE] = sample.time, 1.0

    column, held = scratch(TERMS), scratch(TERMS)
    variance = spread(model, sample.features, count, column) + model.scatter + sample.variance
    surprise = sample.error - dot(sample.features, model.mean, count)
    ratio = surprise**2 / variance
    if not ratio < 1e12:
        return
    typical = model.scatter / variance
    variance *= max(1.0, math.sqrt(ratio) / _SURPRISE)
    frozen = _knows_posture(model, sample.features, count)
    for i in range(count):
        moved = model.mean[i] + column[i] * surprise / variance
        too_far = i > OFFSET and abs(moved - configured[i]) > _FARTHEST * model.prior[i]
        if too_far or (frozen and (i == OFFSET or i >= WEIGHT)):
            held[i] = column[i]
        else:
            model.mean[i] = moved
    for k in range(count):
        taken, returned = column[k] / variance, held[k] / variance
        for i in range(TERMS):
            model.covariance[k, i] -= taken * column[i] - returned * held[i]

    most = model.prior[OUTSIDE] ** 2
    scatter = model.scatter * (1.0 + _SCATTER_SHARE * typical * (min(ratio, _SURPRISE**2) - 1.0))
    model.scatter = clip(scatter, _LEAST_SCATTER**2 * most, most)
    model.misfit += _MISFIT_SHARE * (min(model.mean[OUTSIDE] ** 2, most) - model.misfit)
    model.experience += _MISFIT_SHARE * (1.0 - model.experience)
