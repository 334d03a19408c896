"""The contact mode: one model for each hypothesis, fused by a Markov filter.

| Model    | Force | Speed across the normal |
|----------|-------|-------------------------|
| free     | zero  | any                     |
| impact   | any   | any                     |
| sticking | any   | zero                    |
| sliding  | any   | any                     |

"Zero" is a narrow Gaussian as wide as the measured noise, and "any" a broad one. Every touch begins
as an impact, which passes into sticking or sliding after `IMPACT_TIME`.
"""

import math

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.estimators.layout import (
    FREE,
    IMPACT,
    MODES,
    SLIDING,
    STICKING,
    Estimates,
)
from robot_contact_control.kernels.estimators.vectors import along, unit
from robot_contact_control.kernels.maths.geometry import inner, linear

IMPACT_TIME = 0.05  # s; a gap in the contact that is shorter than this is a bounce
QUICK_RATE = 400.0  # 1/s
_COURSE_RATE = 40.0  # 1/s
_WARM_UP = 0.05  # s in which the noise is only measured
_NOISE_RATE = 2.0  # 1/s
_DRIFT_RATE = 1.0  # 1/s
_UNCONFIRMED_TIME = 1.0  # s after which a force that the detector ignores counts as drift
_ANY_FORCE = 100.0  # times the doubt of a free tool's force
_ANY_SPEED = 0.05  # m/s
_CREEP_SPEED = 4.5e-4  # m/s: puts the border between sticking and sliding near 2 mm/s
_NORMAL_ERROR = 0.1  # rad, by which speed along the normal leaks across it
_SWITCH_RATE = 5.0  # 1/s, between any two modes that can follow each other
_STRONGEST = 12.0  # the most that one sample may add to the logarithm of the odds


@kernel
def smooth_cues(estimates: Estimates) -> None:
    """Filter the force and the velocity, and learn their noise and the force's drift."""
    cues, smoothed, dt = estimates.cues, estimates.smoothed, estimates.cues.dt
    touching = estimates.modes.touching
    quick = QUICK_RATE * dt / (1.0 + QUICK_RATE * dt)
    steady = min(1.0, _COURSE_RATE * dt)
    smoothed.age += dt
    slow = min(1.0, dt * max(_NOISE_RATE, 1.0 / smoothed.age))
    unconfirmed = touching and not cues.in_contact
    smoothed.unconfirmed_for = smoothed.unconfirmed_for + dt if unconfirmed else 0.0
    learning = not (touching or cues.in_contact) or smoothed.unconfirmed_for > _UNCONFIRMED_TIME
    force_square = jitter = 0.0
    for i in range(3):
        smoothed.force[i] += quick * (cues.force[i] - smoothed.drift[i] - smoothed.force[i])
        change = cues.velocity[i] - smoothed.velocity[i]
        smoothed.velocity[i] += quick * change
        smoothed.course[i] += steady * (cues.velocity[i] - smoothed.course[i])
        force_square += smoothed.force[i] * smoothed.force[i] / 3.0
        jitter += 0.5 * quick * change * change / 3.0
        drift = smoothed.force[i] if learning else -smoothed.drift[i] if cues.in_contact else 0.0
        smoothed.drift[i] += min(1.0, _DRIFT_RATE * dt) * drift
    if learning:
        smoothed.force_variance += slow * (force_square - smoothed.force_variance)
    if smoothed.age > _WARM_UP:  # an impact is not noise
        jitter = min(jitter, 9.0 * smoothed.velocity_variance + 1e-9)
    smoothed.velocity_variance += slow * (jitter - smoothed.velocity_variance)


@kernel
def _odds(square: float, narrow: float, broad: float, dimensions: float) -> float:
    """Return how much likelier a vector is under the narrow of two variances than the broad."""
    evidence = 0.5 * (dimensions * math.log(broad / narrow) - square / narrow + square / broad)
    return math.exp(min(max(evidence, -_STRONGEST), _STRONGEST))


@kernel
def _likelihoods(estimates: Estimates) -> tuple[float, float]:
    """Return those of the free and the sticking model, where that of the other two is 1."""
    cues, smoothed = estimates.cues, estimates.smoothed
    force, velocity = linear(smoothed.force), linear(smoothed.velocity)
    doubt = cues.force_doubt * cues.force_doubt
    variance = smoothed.force_variance + doubt
    square = inner(force, force) if smoothed.age > _WARM_UP else 0.0
    free = _odds(square, variance, _ANY_FORCE * _ANY_FORCE * variance, 3.0)

    normal = linear(estimates.surface.normal) if estimates.surface.known else unit(force)
    closing = inner(velocity, normal)
    across = along(velocity, -closing, normal)
    leak = _NORMAL_ERROR * closing
    variance = smoothed.velocity_variance + _CREEP_SPEED * _CREEP_SPEED + leak * leak
    return free, _odds(inner(across, across), variance, variance + _ANY_SPEED * _ANY_SPEED, 2.0)


@kernel
def update_modes(estimates: Estimates) -> None:
    """Advance the probabilities by the Markov chain, and weigh them by each model's likelihood."""
    modes, dt = estimates.modes, estimates.cues.dt
    p = modes.probability
    impact, sticking, sliding = p[IMPACT], p[STICKING], p[SLIDING]
    free = p[FREE] if estimates.smoothed.age > dt else 1.0
    switch = min(_SWITCH_RATE * dt, 0.25)
    lasting = modes.touching and modes.touch_age >= IMPACT_TIME
    arriving = switch * free + (1.0 - switch) * impact
    settling = 0.5 * arriving if lasting else 0.0
    free_fit, sticking_fit = _likelihoods(estimates)
    p[FREE] = free_fit * ((1.0 - switch) * free + switch * (impact + sticking + sliding))
    p[IMPACT] = 0.0 if lasting else arriving
    p[STICKING] = sticking_fit * (settling + (1.0 - 2.0 * switch) * sticking + switch * sliding)
    p[SLIDING] = settling + (1.0 - 2.0 * switch) * sliding + switch * sticking
    total = p[FREE] + p[IMPACT] + p[STICKING] + p[SLIDING]
    modes.likeliest = FREE
    for mode in range(MODES):
        p[mode] /= total
        if p[mode] > p[modes.likeliest]:
            modes.likeliest = mode

    touches = modes.likeliest != FREE
    modes.landed = touches and not modes.touching
    modes.free_for = 0.0 if touches else modes.free_for + dt
    modes.touching = touches or (modes.touching and modes.free_for < IMPACT_TIME)
    modes.touch_age = modes.touch_age + dt if modes.touching else 0.0
