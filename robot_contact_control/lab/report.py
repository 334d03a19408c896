"""A folder's results as Markdown, as CSV and as plain data."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from robot_contact_control.errors import RunError
from robot_contact_control.lab.design import CONDITIONS, CONTROLLERS
from robot_contact_control.lab.results import Cell, Cells, speed
from robot_contact_control.lab.verdicts import HYPOTHESES, verdicts

# Each estimate's heading, factor and decimals.
_COLUMNS = {
    "success": ("Success, %", 100, 0),
    "slips": ("Slips", 1, 1),
    "peak_force": ("Peak force, N", 1, 1),
    "placement_error": ("Placement, mm", 1e3, 1),
    "detection_latency": ("Latency, ms", 1e3, 0),
    "duration": ("Time, s", 1, 1),
}
_TOTALS = {"drops": "Drops", "false_alarms": "False alarms", "false_slips": "False slips"}
_WORST = {"slip": ("Most slip, mm", 1e3), "peak_force": ("Most force, N", 1)}
_MOST_CAUSES = 3
_MARKUP = re.compile(r"[\\`*<>|&~$]|(?<=\])[(\[]|(?<!\w)_|_(?!\w)")
_SETTINGS = ("scenario", "plant", "simulator", "overrides", "policy", "arm", "software")


class Report:
    """Covers every trial in a folder, whichever command ran it."""

    def __init__(self, cells: Cells, settings: Mapping[str, Any]) -> None:
        self._cells, self._settings = list(cells.values()), settings
        self._estimates = [cell.estimates() for cell in self._cells]
        self._verdicts, self._speed = verdicts(cells), speed(cells)

    def summary(self) -> str:
        """Return the main table and the verdicts."""
        rows = []
        for cell, found in zip(self._cells, self._estimates, strict=True):
            figures = [
                estimate.text(factor, decimals) if (estimate := found[name]) else ""
                for name, (_, factor, decimals) in _COLUMNS.items()
            ]
            rows.append([cell.condition, cell.controller, len(cell.rows), *figures])
        headings = ["Condition", "Controller", "Trials", *(name for name, *_ in _COLUMNS.values())]
        parts = [
            _table(headings, rows),
            "Brackets hold 95% intervals. Slips are the mean per trial; forces, errors and times "
            "are medians.",
        ]
        if self._verdicts:
            judged = dict.fromkeys(verdict.hypothesis for verdict in self._verdicts)
            headings = ["Hypothesis", "Condition", "Controller", "Verdict", "Figures"]
            parts += [
                "\n".join(f"- {name}: {HYPOTHESES[name]}." for name in judged),
                _table(headings, (asdict(verdict).values() for verdict in self._verdicts)),
            ]
        return "\n\n".join(parts)

    def markdown(self) -> str:
        """Return the whole page."""
        extremes = [*_TOTALS.values(), *(name for name, _ in _WORST.values()), "Gains capped"]
        causes = [
            [cell.condition, cell.controller, count, row.seed, row.failures[0]]
            for cell in self._cells
            for count, row in cell.causes()[:_MOST_CAUSES]
        ]
        given = [
            [name, _words(self._settings[name])] for name in _SETTINGS if name in self._settings
        ]
        if self._speed:
            given.append(["speed", f"{self._speed:.2f} simulated seconds per CPU second"])
        parts = [
            "# Lab report",
            self.summary(),
            "## Totals and worst cases",
            _table(["Condition", "Controller", *extremes], map(_extremes, self._cells)),
            "Gains capped: trials that ended with a gain lowered by `robot.delay` or by chatter.",
            "## Commonest failures",
            _table(["Condition", "Controller", "Trials", "First seed", "Cause"], causes),
            "## What was run",
            _table(["Setting", "Value"], given),
            _table(
                ["Condition", "Controller", "Meaning", "Values"], map(self._meaning, self._cells)
            ),
        ]
        return "\n\n".join(parts) + "\n"

    def data(self) -> dict[str, Any]:
        """Return the estimates in SI units, and the verdicts."""
        cells = [
            {
                "condition": cell.condition,
                "controller": cell.controller,
                "trials": len(cell.rows),
                "failed_seeds": [row.seed for row in cell.rows if not row.success],
                "estimates": {name: asdict(e) for name, e in estimates.items() if e},
            }
            for cell, estimates in zip(self._cells, self._estimates, strict=True)
        ]
        return {"cells": cells, "verdicts": list(map(asdict, self._verdicts)), "speed": self._speed}

    def write(self, folder: Path) -> dict[str, Path]:
        """Replace the page and both CSV files, each at one stroke. Return their paths."""
        files = {
            "report": ("report.md", self.markdown()),
            "summary": ("summary.csv", self._summary_csv()),
            "trials": ("trials.csv", self._trials_csv()),
        }
        for name, text in files.values():
            draft = folder / f".{name}.new"
            try:
                draft.write_text(text, encoding="utf-8", errors="replace", newline="")
                draft.replace(folder / name)
            except OSError as error:
                raise RunError(f"cannot write {folder / name}: {error.strerror}") from None
        return {kind: (folder / name).absolute() for kind, (name, _) in files.items()}

    def _meaning(self, cell: Cell) -> list[str]:
        meaning = f"{CONDITIONS[cell.condition].summary}; {CONTROLLERS[cell.controller].summary}"
        given = self._settings.get(f"{cell.condition}/{cell.controller}", {})
        return [cell.condition, cell.controller, meaning, _words(given.get("overrides", {}))]

    def _summary_csv(self) -> str:
        rows = [
            [cell["condition"], cell["controller"], name, *estimate.values()]
            for cell in self.data()["cells"]
            for name, estimate in cell["estimates"].items()
        ]
        return _csv(["condition", "controller", "metric", "value", "low", "high", "samples"], rows)

    def _trials_csv(self) -> str:
        names = sorted({name for cell in self._cells for row in cell.rows for name in row.metrics})
        rows = [
            [cell.condition, cell.controller, row.seed, int(row.success)]
            + [*map(row.metrics.get, names), "; ".join(row.failures)]
            for cell in self._cells
            for row in cell.rows
        ]
        return _csv(["condition", "controller", "seed", "success", *names, "failures"], rows)


def _extremes(cell: Cell) -> list[Any]:
    totals = [f"{sum(values):g}" if (values := cell.values(name)) else "" for name in _TOTALS]
    worst = [
        f"{factor * max(values):.1f}" if (values := cell.values(name)) else ""
        for name, (_, factor) in _WORST.items()
    ]
    return [cell.condition, cell.controller, *totals, *worst, sum(r.capped for r in cell.rows)]


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={entry}" for name, entry in value.items()) or "none"
    return str(value)


def _table(headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """Return a Markdown table that is aligned as plain text too, and whose cells stay text."""
    lines = [[_escaped(str(value)) for value in row] for row in (headings, *rows)]
    if len(lines) == 1:
        return "None."
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _escaped(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return _MARKUP.sub(r"\\\g<0>", printable)


def _csv(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{v}" if isinstance(v, str) and v.lstrip().startswith(tuple("=+-@")) else v for v in row]
        for row in (headings, *rows)
    )
    return text.getvalue()
