"""The four hypotheses. One is decided only when a whole 95% interval lies on one side of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from robot_contact_control.lab import statistics
from robot_contact_control.lab.design import NOMINAL, WITH_POLICY
from robot_contact_control.lab.results import Cell, Cells, Row
from robot_contact_control.lab.statistics import Estimate

SUPPORTED, REFUTED, INCONCLUSIVE = "supported", "refuted", "inconclusive"
SAFE_FORCE = 20.0  # N
LEAST_TRIALS = 10  # with fewer, an interval is too rough to decide on
HYPOTHESES = {
    "H1": "(i) fails at least 50% of trials by slip or force spike; (ii) succeeds in at least 80%",
    "H2": "adaptive grip at least halves the slips of (ii)",
    "H3": "(iv) cuts the placement error of (iii) by at least 20%",
    "H4": f"(iv) keeps the peak contact force within {SAFE_FORCE:g} N",
}


@dataclass(frozen=True)
class Verdict:
    """On one hypothesis, for one controller in one condition."""

    hypothesis: str
    condition: str
    controller: str
    verdict: str
    figures: str


def verdicts(cells: Cells) -> list[Verdict]:
    """Judge each hypothesis wherever its controllers have run."""
    found = [verdict for cell in cells.values() for verdict in _on(cell, cells)]
    return sorted(found, key=lambda verdict: verdict.hypothesis)


def _on(cell: Cell, cells: Cells) -> Iterator[Verdict]:
    fixed, adaptive = (cells.get((cell.condition, name)) for name in ("ii", "iii"))
    where, family = (cell.condition, cell.controller), cell.controller.partition("-")[0]
    if family == "i" and fixed:
        yield Verdict("H1", *where, *_stiffness_fails(cell, fixed))
    if family == "iii" and fixed:
        slipped = any(fixed.values("slips") + cell.values("slips"))
        if slipped or cell.condition == NOMINAL:
            yield Verdict("H2", *where, *_fewer_slips(fixed, cell))
    if family == WITH_POLICY:
        if adaptive:
            yield Verdict("H3", *where, *_better_placed(adaptive, cell))
        yield Verdict("H4", *where, *_force_kept(cell))


def _stiffness_fails(stiff: Cell, compliant: Cell) -> tuple[str, str]:
    failing = statistics.proportion([_slipped_or_spiked(row) for row in stiff.rows])
    succeeding = statistics.proportion([row.success for row in compliant.rows])
    halves = {_at_least(failing, 0.5), _at_least(succeeding, 0.8)}
    verdict = next(name for name in (REFUTED, INCONCLUSIVE, SUPPORTED) if name in halves)
    return verdict, f"it fails so in {_percent(failing)}; (ii) succeeds in {_percent(succeeding)}"


def _slipped_or_spiked(row: Row) -> bool:
    slipped = bool(row.metrics.get("slips") or row.metrics.get("drops"))
    return not row.success and (slipped or row.metrics.get("peak_force", 0.0) > SAFE_FORCE)


def _fewer_slips(fixed: Cell, adaptive: Cell) -> tuple[str, str]:
    before, after = _paired(fixed, adaptive, "slips")
    dropped, still_dropped = map(sum, _paired(fixed, adaptive, "drops"))
    figures = (
        f"{sum(before):g} slips become {sum(after):g}, and {dropped:g} drops {still_dropped:g}, "
        f"on {len(before)} seeds"
    )
    if (cut := statistics.reduction(before, after)) is None:
        return INCONCLUSIVE, f"{figures}: nothing to halve"
    return _at_least(cut, 0.5), f"{figures}: slips cut by {_percent(cut)}"


def _better_placed(plain: Cell, learned: Cell) -> tuple[str, str]:
    before, after = _paired(plain, learned, "placement_error")
    if (cut := statistics.reduction(before, after)) is None:
        return INCONCLUSIVE, "no seed has a placement error under both"
    old, new = (1e3 * sum(errors) / len(errors) for errors in (before, after))
    won = [f"{sum(row.success for row in c.rows)}/{len(c.rows)}" for c in (plain, learned)]
    return _at_least(cut, 0.2), (
        f"the mean of {old:.2f} mm becomes {new:.2f} mm on {len(before)} seeds: cut by "
        f"{_percent(cut)}; successes {won[0]} and {won[1]}"
    )


def _force_kept(learned: Cell) -> tuple[str, str]:
    """One trial over the bound refutes it. Support takes enough trials to vouch for 95%."""
    if not (peaks := learned.values("peak_force")):
        return INCONCLUSIVE, "no trial has a peak force"
    kept = [row.metrics.get("peak_force", float("inf")) <= SAFE_FORCE for row in learned.rows]
    share = statistics.proportion(kept)
    figures = f"the highest is {max(peaks):.1f} N; within the bound in {_percent(share)}"
    if max(peaks) > SAFE_FORCE:
        return REFUTED, figures
    return SUPPORTED if _at_least(share, 0.95) == SUPPORTED else INCONCLUSIVE, figures


def _paired(first: Cell, second: Cell, metric: str) -> tuple[list[float], list[float]]:
    one, other = (
        {row.seed: row.metrics[metric] for row in cell.rows if metric in row.metrics}
        for cell in (first, second)
    )
    seeds = [seed for seed in one if seed in other]
    return [one[seed] for seed in seeds], [other[seed] for seed in seeds]


def _at_least(estimate: Estimate | None, bound: float) -> str:
    if estimate is None or estimate.low is None or estimate.high is None:
        return INCONCLUSIVE
    if estimate.samples < LEAST_TRIALS:
        return INCONCLUSIVE
    if estimate.low >= bound:
        return SUPPORTED
    return REFUTED if estimate.high < bound else INCONCLUSIVE


def _percent(estimate: Estimate | None) -> str:
    return "none" if estimate is None else estimate.text(100, 0, "%")
