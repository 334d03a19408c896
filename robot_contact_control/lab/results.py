"""A folder's trials, grouped by condition and controller, with their estimates."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from robot_contact_control.errors import ContactControlError
from robot_contact_control.lab import statistics
from robot_contact_control.lab.design import CONDITIONS, CONTROLLERS
from robot_contact_control.lab.jobs import Done
from robot_contact_control.lab.statistics import Estimate

_ESTIMATORS: dict[str, Callable[[Sequence[float]], Estimate | None]] = {
    "slips": statistics.mean,
    "slip": statistics.median,
    "drops": statistics.mean,
    "peak_force": statistics.median,
    "placement_error": statistics.median,
    "detection_latency": statistics.median,
    "duration": statistics.median,
    "false_alarms": statistics.mean,
    "false_slips": statistics.mean,
}
_NUMBER = re.compile(r"-?\d[\d.e+-]*")


@dataclass(frozen=True)
class Row:
    """One trial. A crash is a failure without metrics."""

    seed: int
    failures: list[str]
    metrics: dict[str, float]
    crashed: bool = False
    capped: bool = False  # the delay or chatter lowered the gains
    cpu_time: float = 0.0  # s

    @property
    def success(self) -> bool:
        """Whether nothing failed."""
        return not self.failures


@dataclass(frozen=True)
class Cell:
    """The trials of one controller in one condition, by rising seed."""

    condition: str
    controller: str
    rows: list[Row]

    def values(self, metric: str) -> list[float]:
        """Return a metric of every trial that has it, failed ones too."""
        return [row.metrics[metric] for row in self.rows if metric in row.metrics]

    def estimates(self) -> dict[str, Estimate | None]:
        """Return the success rate, the mean of each count and the median of all else."""
        success = statistics.proportion([row.success for row in self.rows])
        return {"success": success, **{m: of(self.values(m)) for m, of in _ESTIMATORS.items()}}

    def causes(self) -> list[tuple[int, Row]]:
        """Return how often each kind of failure came first, with an example; commonest first."""
        failed = [(_NUMBER.sub("", row.failures[0]), row) for row in self.rows if row.failures]
        examples = dict(reversed(failed))
        counts = Counter(kind for kind, _ in failed)
        return [(count, examples[kind]) for kind, count in counts.most_common()]


Cells: TypeAlias = dict[tuple[str, str], Cell]


def gather(outcomes: Iterable[Done]) -> Cells:
    """Return cells by condition and controller, in the order in which the lab lists them."""
    rows: dict[tuple[str, str], list[Row]] = {(w, c): [] for w in CONDITIONS for c in CONTROLLERS}
    for done in outcomes:
        try:
            condition, controller, seed = done.key.split("/")
            rows[condition, controller].append(_row(int(seed), done))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ContactControlError(f"result {done.key!r:.80} is not one of the lab's") from None
    return {
        key: Cell(*key, sorted(found, key=lambda row: row.seed))
        for key, found in rows.items()
        if found
    }


def speed(cells: Cells) -> float | None:
    """Return simulated seconds per CPU second, with preparation and planning included."""
    rows = [row for cell in cells.values() for row in cell.rows if "duration" in row.metrics]
    spent = sum(row.cpu_time for row in rows)
    return sum(row.metrics["duration"] for row in rows) / spent if spent else None


def _row(seed: int, done: Done) -> Row:
    value: Any = done.value
    if value is None:
        return Row(seed, [f"crashed: {done.error}"], {}, True, False, done.cpu_time)
    metrics = {name: float(x) for name, x in value["metrics"].items() if x is not None}
    failures = [str(failure) for failure in value["failures"]]
    return Row(seed, failures, metrics, False, bool(value.get("capped")), done.cpu_time)
