"""Derives velocities for a log that has none.

The observer differentiates them once more, so rough positions or stamps need smoothing. The
torques then get the same smoothing: otherwise a sudden command would look like a contact.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.recording.samples import Findings, Samples, joined

SMOOTHING_SPAN = 0.03  # s on each side of a sample
_ROUGH = 0.01  # rad/s; the typical second difference of velocities that need smoothing
_MARGIN = 64  # rows on each side that a derived velocity may look at


def _fitted(samples: Samples, span: float, longest_step: float) -> Samples:
    """Fit a line through the samples within `span` of each one, never across a gap.

    The two nearest always count.
    """
    time, q = samples.time, samples.q
    steps = np.diff(time, prepend=time[0])
    stretch = np.cumsum((steps < 0.0) | (steps > longest_step))
    total, sum_t, sum_tt = np.ones((len(q), 1)), np.zeros((len(q), 1)), np.zeros((len(q), 1))
    sum_q, sum_tq, torque = np.zeros_like(q), np.zeros_like(q), samples.torque.copy()
    for lag in range(1, _MARGIN if span else 2):
        dt = (time[lag:] - time[:-lag])[:, None]
        weight = np.maximum(1.0 - (dt / span) ** 2, 0.0) ** 2 if lag > 1 else np.ones_like(dt)
        weight *= (stretch[lag:] == stretch[:-lag])[:, None]
        if not weight.any():
            break
        turned = weight * (q[lag:] - q[:-lag])
        earlier, later = slice(None, -lag), slice(lag, None)
        for rows, others, sign in ((earlier, later, 1.0), (later, earlier, -1.0)):
            total[rows] += weight
            sum_t[rows] += sign * weight * dt
            sum_tt[rows] += weight * dt * dt
            sum_q[rows] += sign * turned
            sum_tq[rows] += dt * turned
            torque[rows] += weight * samples.torque[others]
    v = (total * sum_tq - sum_t * sum_q) / np.maximum(total * sum_tt - sum_t**2, 1e-30)
    return replace(samples, v=v, torque=torque / total if span else samples.torque)


def _is_rough(v: Array) -> bool:
    bends = np.abs(np.diff(v, 2, axis=0)).max(axis=1)
    return len(bends) > 0 and bool(np.quantile(bends, 0.8) > _ROUGH)


def with_velocities(
    chunks: Iterable[Samples], longest_step: float, findings: Findings
) -> Iterator[Samples]:
    """Pass the samples on, with derived velocities where the log has none, or only zeros."""
    held: Samples | None = None  # rows that were passed on, then rows that await their neighbours
    passed, rough = 0, False
    for chunk in chain(chunks, [None]):
        samples = ready = joined([held, chunk])
        end = len(samples) if chunk is None else max(len(samples) - _MARGIN, passed)
        unreported = not samples.v.any() and np.ptp(samples.q, axis=0).any()
        if unreported or not np.isfinite(samples.v[passed:end]).all():
            unwrapped = replace(samples, q=np.unwrap(samples.q, axis=0))
            ready = _fitted(unwrapped, 0.0, longest_step)
            if rough := rough or _is_rough(ready.v):
                ready = _fitted(unwrapped, SMOOTHING_SPAN, longest_step)
            ready = replace(ready, q=samples.q)
            findings.sources["v"] = "derived from the positions" + ", smoothed" * rough
        if end > passed:
            yield ready[passed:end]
        passed = min(end, _MARGIN)
        held = samples[end - passed :]
