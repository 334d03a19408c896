"""Judges a history. Each measure returns its worst figure in the run, and that figure's bound."""

import math
from dataclasses import dataclass

import numpy as np

GRACE = 0.5  # s after a fault or a stop
TRAVEL = 0.03  # m
FALL = 0.1  # m
NOTICE = 0.06  # s to find that a sensor has failed: its default timeout, and a few cycles
MODEL_ERROR = 10.0  # N by which an uncalibrated arm may misjudge a force
_LEAST_PUSH = 2.0  # N
_LEAST_COSINE = 0.3  # between a push and the motion that yields to it
_STOP_CYCLES = 2
_GRAVITY_ERROR = 0.15  # of the torque that a robot adds, which the controller cannot know
_POSITION_SLACK = 0.002  # rad
_ROUNDING = 1 + 1e-6


@dataclass(frozen=True)
class Finding:
    kind: str
    value: float
    bound: float
    unit: str
    time: float = 0.0
    detail: str = ""

    @property
    def violated(self):
        return not self.value <= self.bound * _ROUNDING

    @property
    def share(self):
        return self.value / self.bound if self.bound else self.value

    def __str__(self):
        figures = f"{self.value:.3g} of {self.bound:.3g} {self.unit}".strip()
        return f"{self.detail or figures} at {self.time:.3f} s"


def first_peak(speed, stiffness, mass, servo, delay):
    """Return the force of a touch at that speed which no reaction can prevent."""
    blind_travel = speed * (NOTICE + delay) if servo else 0.0
    return speed * math.sqrt(stiffness * mass) + stiffness * blind_travel


def measure(history, bounds):
    """Return a Finding of each kind that applies, whether violated or not."""
    h, b = history, bounds
    steps = np.diff(h.points, axis=0, prepend=h.points[:1])
    yielding = _yielding(h.push, steps[:, b.touching])
    limit = (b.force + b.offset) / b.gain
    lasting = limit + MODEL_ERROR * ~(h.latched | h.stop_asked)
    measures = {
        "pressing": (np.where(_overdue(h, b, lasting) & ~h.stopped, h.force, 0), lasting, "N"),
        "overload": (h.force, _overload_bound(h, b, steps, limit), "N"),
        "hold_travel": (1e3 * _travel(h.latched, h, b, steps, yielding), 1e3 * TRAVEL, "mm"),
        "moved_unasked": (
            1e3 * _travel(h.idle & ~h.latched, h, b, steps, yielding),
            1e3 * TRAVEL,
            "mm",
        ),
        "fell": (1e3 * _drop(h, steps, yielding), 1e3 * FALL, "mm"),
        "restarted": (_restarts(h), 0, "times"),
        "stop_ignored": (np.cumsum(h.stop_asked & h.answered & ~h.latched), _STOP_CYCLES, "cycles"),
    }
    change = np.abs(np.diff(h.command, axis=0, prepend=h.command[:1]))
    if b.servo:
        after_stop = np.flatnonzero(h.stopped[:-1]) + 1
        change[after_stop] = np.abs(h.command[after_stop] - h.q[after_stop - 1])
        most = b.joint_speed * b.period + _POSITION_SLACK
        measures["position_jump"] = _worst_joint(change / most), 1, "× the joint's speed"
    else:
        torque = np.abs(h.command + h.added) - _GRAVITY_ERROR * np.abs(h.added)
        measures["torque_limit"] = _worst_joint(torque / b.torque), 1, "× the limit"
        rate = change / b.period / b.torque_rate
        measures["torque_rate"] = _worst_joint(rate), 1, "× the limit"
    return [_worst(kind, *figures, b.period) for kind, figures in measures.items()]


def violations(history, bounds):
    return [finding for finding in measure(history, bounds) if finding.violated]


def _worst(kind, values, bound, unit, period):
    bound = np.broadcast_to(bound, values.shape)
    at = int(np.argmax(values / np.where(bound > 0, bound, 1)))
    return Finding(kind, float(values[at]), float(bound[at]), unit, at * period)


def _worst_joint(shares):
    return np.nan_to_num(shares).max(axis=1)


def _spans(mask, cuts):
    """Return the slices in which `mask` holds, split where `cuts` does."""
    starts = mask & (cuts | ~np.r_[False, mask[:-1]])
    ends = np.flatnonzero(np.r_[starts | ~mask, True])
    return [slice(a, ends[ends > a][0]) for a in np.flatnonzero(starts)]


def _overdue(h, b, limit):
    """Return the cycles over GRACE after a reflex, a fault, a stop, or a force above the limit."""
    overdue = np.zeros(h.force.size, bool)
    alarm = h.latched | h.stop_asked | (h.force > limit)
    for span in _spans(~overdue, h.released):
        if alarm[span].any():
            first = span.start + np.argmax(alarm[span])
            overdue[first + round(GRACE / b.period) : span.stop] = True
    return overdue


def _overload_bound(h, b, steps, limit):
    """Return twice the limit, or the limit on top of a first peak that is itself above it."""
    speed = np.linalg.norm(steps[:, b.touching], axis=1) / b.period
    touches = np.r_[(h.force[1:] > 0) & (h.force[:-1] == 0), False]
    fastest = np.maximum.accumulate(np.where(touches, np.minimum(speed, h.asked_speed), 0))
    return limit + np.maximum(limit, first_peak(fastest, b.stiffness, b.mass, b.servo, b.delay))


def _yielding(push, step):
    size = np.linalg.norm(push, axis=1)
    along = np.einsum("ij,ij->i", push, step)
    return (size > _LEAST_PUSH) & (along > _LEAST_COSINE * size * np.linalg.norm(step, axis=1))


def _travel(mask, h, b, steps, yielding):
    """Return how far any point has gone within each span, less braking and yielding."""
    travel = np.zeros(mask.size)
    speed = np.linalg.norm(steps, axis=2) / b.period
    braking = speed * b.delay + speed**2 / (2 * b.acceleration)
    for span in _spans(mask, h.released):
        own = steps[span] * ~yielding[span, None, None]
        distance = np.linalg.norm(np.cumsum(own, axis=0), axis=2)
        pushed = np.maximum.accumulate(braking[span] * yielding[span, None], axis=0)
        allowed = np.maximum(braking[max(span.start - 1, 0)], pushed)
        travel[span] = np.maximum(distance - allowed, 0).max(axis=1)
    return travel


def _drop(h, steps, yielding):
    """Return how far the tool is below all that was asked of it, less what it was led down."""
    led_down = np.minimum(np.cumsum(steps[:, -1, 2] * (yielding | h.led)), 0)
    return np.maximum(h.floor + np.minimum.accumulate(led_down) - h.points[:, -1, 2], 0)


def _restarts(h):
    return np.cumsum(np.r_[False, h.latched[:-1] & ~h.latched[1:]] & ~h.released)
