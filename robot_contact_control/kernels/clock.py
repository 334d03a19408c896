"""Measures dt from the plant's stamps, which may repeat, jump or run backwards."""

import math
from enum import IntEnum

from robot_contact_control.kernels.intrinsics import kernel
from robot_contact_control.kernels.state import Clock

NOMINAL_PERIOD = 1e-3  # s, assumed until one has been measured
_SHORTEST_STEP = 1e-6  # s; anything less is a repeated stamp
_LONGEST_STEP = 0.02  # s; integrators never take more at once


class Tick(IntEnum):
    """What the newest stamp says."""

    NORMAL = 0
    REPEATED = 1
    REWOUND = 2
    GAP = 3
    INVALID = 4


@kernel
def advance_clock(clock: Clock, stamp: float, timeout: float) -> Tick:
    """Advance the clock, unless the stamp is a repeat. Unusable steps count as one period."""
    step = stamp - clock.stamp
    tick = Tick.NORMAL
    if clock.period == 0.0:
        clock.period = NOMINAL_PERIOD
    clock.dt = clock.period
    if not math.isfinite(stamp):
        tick = Tick.INVALID
    elif not clock.started:
        clock.started, clock.ticks = True, 0
    elif abs(step) < _SHORTEST_STEP:
        clock.repeats += 1
        return Tick.REPEATED
    elif step < 0.0:
        tick = Tick.REWOUND
    elif step > timeout:
        tick = Tick.GAP
    else:
        clock.dt = step
        clock.period += max(0.01, 1.0 / clock.ticks) * (min(step, _LONGEST_STEP) - clock.period)
    if tick != Tick.INVALID:
        clock.stamp, clock.step, clock.repeats = stamp, step, 0
    clock.now += clock.dt
    clock.ticks += 1
    return tick


@kernel
def shorten_step(clock: Clock) -> None:
    """Cut dt down for the reference and the laws, once the observer has had its true value."""
    clock.dt = min(clock.dt, _LONGEST_STEP)
