"""Estimates with 95% confidence intervals. The same samples always give the same interval."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

LEAST_SAMPLES = 5  # for a bootstrap
_RESAMPLES = 2000
_BATCH = 100  # resamples in memory at once


@dataclass(frozen=True)
class Estimate:
    """`low` and `high` are None where the samples are too few."""

    value: float
    low: float | None
    high: float | None
    samples: int

    def text(self, factor: float = 1.0, decimals: int = 1, unit: str = "") -> str:
        """Return the value and its interval, for people."""
        value, low, high = (
            f"{round(factor * (number or 0.0), decimals) + 0.0:.{decimals}f}"
            for number in (self.value, self.low, self.high)
        )
        return f"{value}{unit}" if self.low is None else f"{value}{unit} [{low}, {high}]"


def proportion(outcomes: Sequence[bool]) -> Estimate | None:
    """Return the share that is true, with Wilson's interval."""
    if not (count := len(outcomes)):
        return None
    low, high = stats.binomtest(sum(outcomes), count).proportion_ci(method="wilson")
    return Estimate(sum(outcomes) / count, float(low), float(high), count)


def mean(values: Sequence[float]) -> Estimate | None:
    """Return the mean, with a percentile bootstrap."""
    return _bootstrap(np.mean, values)


def median(values: Sequence[float]) -> Estimate | None:
    """Return the median, with a percentile bootstrap."""
    return _bootstrap(np.median, values)


def reduction(before: Sequence[float], after: Sequence[float]) -> Estimate | None:
    """Return 1 - mean(after) / mean(before), of paired values that are not negative.

    A resample in which `before` is all zero counts as no reduction.
    """

    def share(first: Any, second: Any, axis: int = -1) -> Any:
        old, new = np.sum(first, axis=axis), np.sum(second, axis=axis)
        return np.where(old > 0, 1 - new / np.where(old > 0, old, 1), 0.0)

    return _bootstrap(share, before, after) if any(before) else None


def _bootstrap(statistic: Callable[..., Any], *samples: Sequence[float]) -> Estimate | None:
    if not (count := len(samples[0])):
        return None
    value = float(statistic(*samples))
    if count < LEAST_SAMPLES:
        return Estimate(value, None, None, count)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that all samples are alike
        low, high = stats.bootstrap(
            samples,
            statistic,
            paired=True,
            vectorized=True,
            n_resamples=_RESAMPLES,
            batch=_BATCH,
            method="percentile",
            random_state=np.random.default_rng(0),
        ).confidence_interval
    return Estimate(value, float(low), float(high), count)
