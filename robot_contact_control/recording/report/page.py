"""One self-contained HTML page about a recording, and one picture of it."""

import io
import json
from collections.abc import Iterable, Sequence
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import matplotlib

from robot_contact_control.recording.incidents import FAILURE, FAULT
from robot_contact_control.recording.new_files import write_file
from robot_contact_control.recording.report.impulses import LEAD_TIME, collisions
from robot_contact_control.recording.report.overview import Overview
from robot_contact_control.recording.report.plots import STYLE, Plot, Plotter
from robot_contact_control.recording.topics import TRUE_FORCE
from robot_contact_control.robot.marks import EPISODE

MOST_ROWS = 1000
_LONGEST_CELL = 400
_LONGEST_NOTICE, _MOST_NOTICES = 2000, 10
_CONTACT_COLUMNS = {
    "expected": "Expected",
    "nature": "Nature",
    "link": "Link",
    "confidence": "Confidence",
    "force": "Force (N)",
    "peak_force": "Peak (N)",
    "normal": "Normal",
    "point": "Point (m)",
}
_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: white;
  max-width: 1100px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.6em } h2 { font-size: 1.15em; margin: 1.8em 0 0.2em }
p { color: #555; margin: 0.2em 0 } .wide { overflow-x: auto }
svg { width: 100%; min-width: 700px; height: auto }
dl { display: flex; flex-wrap: wrap; gap: 0.6em 2.5em } dt { color: #555 }
dd { margin: 0; font-size: 1.25em; font-weight: 600 } .alert { color: #c8322b }
table { border-collapse: collapse; font-size: 0.9em; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: 0.2em 1.4em 0.2em 0;
  border-bottom: 1px solid #ddd }
.notice { border-left: 5px solid #c8322b; background: #fdf1f0; padding: 0.6em 1em; margin: 1em 0 }
.notice h2 { color: #c8322b; margin: 0 } .notice p { color: inherit }
summary { cursor: pointer }
</style>
"""


def write_report(
    recording: str | Path, html_path: str | Path, title: str = "", damage: Sequence[str] = ()
) -> Overview:
    """Write the page to a new file, and return what it shows.

    `damage` is that of the log from which the recording was made.
    """
    run = Overview(recording)
    with matplotlib.rc_context(STYLE):
        figures = [_section(plot) for plot in Plotter(run).all()]
    name = escape(title or run.recording.path.name)
    parts = [
        f"{_HEAD}<title>{name}: contact control report</title></head><body><h1>{name}</h1>",
        _verdict(run, [*damage, *run.recording.damage]),
        _facts(run),
        _incidents(run),
        "<p>Expected contacts are shaded green, and unexpected ones red. Where a plot has more "
        "samples than room, it shows the least and the greatest of each stretch.</p>",
        *figures,
        _marks(run),
        "<h2>Contacts</h2>",
        _table(["Start (s)", "End (s)", *_CONTACT_COLUMNS.values()], _contacts(run)),
        _collisions(run),
        "<h2>Timeline</h2>",
        _table(["Time (s)", "What"], _timeline(run)),
        "<h2>Parameters</h2><details><summary>At the start of the recording</summary>",
        _table(["Name", "Value"], _first_parameters(run)),
        "</details></body></html>\n",
    ]
    write_file(Path(html_path), "\n".join(parts).encode(errors="replace"))
    return run


def write_plot(recording: str | Path, png_path: str | Path) -> None:
    """Write a picture of the force, the residual and the contacts to a new file."""
    picture = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        Plotter(Overview(recording)).summary().savefig(picture, format="png", dpi=100)
    write_file(Path(png_path), picture.getvalue())


def faults(run: Overview) -> list[str]:
    """Return each cause of a fault in the run, once."""
    return list(dict.fromkeys(x.name for x in run.incidents if x.kind == FAULT))


def failures(run: Overview) -> list[str]:
    """Return why the run failed, if it did."""
    return [incident.text for incident in run.incidents if incident.kind == FAILURE]


def _verdict(run: Overview, damage: Sequence[str]) -> str:
    """Say first of all that the run failed, or had a fault, or is not all there."""
    lines = [f"At {x.time - run.origin:.3f} s, {x}" for x in run.incidents if x.kind == FAULT]
    heading = "This run failed" if failures(run) else "This run had a fault"
    return _notice(heading, failures(run) + lines) + _notice("Part of its file is lost", damage)


def _notice(heading: str, lines: Sequence[str]) -> str:
    if not lines:
        return ""
    shown = "".join(f"<p>{escape(line[:_LONGEST_NOTICE])}</p>" for line in lines[:_MOST_NOTICES])
    rest = f"<p>And {len(lines) - _MOST_NOTICES:,} more.</p>" * (len(lines) > _MOST_NOTICES)
    return f'<div class="notice" role="alert"><h2>{heading}</h2>{shown}{rest}</div>'


def _incidents(run: Overview) -> str:
    rows = [
        [f"{x.time - run.origin:.3f}", x.name or x.kind, x.text]
        for x in run.incidents
        if x.kind != FAILURE
    ]
    table = _table(["Time (s)", "What", "Cause and remedy"], rows, _LONGEST_NOTICE)
    return f"<h2>Incidents</h2>{table}" if rows else ""


def _section(plot: Plot) -> str:
    text = io.StringIO()
    nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    plot.figure.savefig(text, format="svg", metadata=nothing)
    title, picture = escape(plot.title), text.getvalue().partition("<svg")[2]
    return (
        f"<h2>{title}</h2><p>{escape(plot.caption)}</p>"
        f'<div class="wide"><svg role="img" aria-label="{title}"{picture}</div>'
    )


def _facts(run: Overview) -> str:
    unexpected = sum(contact.details.get("expected") == "false" for contact in run.contacts)
    source = "sensed" if run.has_sensor else "estimated"
    facts = [
        ("Duration", f"{run.end - run.start:.2f} s", False),
        ("Cycles", f"{run.cycles:,}", False),
        ("Not recorded", f"{run.recording.lost:,}", run.recording.lost > 0),
        ("Contacts", f"{len(run.contacts)}, {unexpected} unexpected", False),
        (f"Peak {source} force", f"{run.curves['force'].peak()[3]:.1f} N", False),
        ("Faults", ", ".join(faults(run)) or "none", bool(faults(run))),
    ]
    if failures(run):
        facts[-1:-1] = [("Outcome", "failed", True)]
    if episodes := sum(mark.kind == EPISODE for mark in run.marks):
        facts.append(("Episodes", f"{episodes:,}", False))
    if run.chatter:
        facts.append(("Chatter", f"{run.chatter[-1][1]:.0f} Hz", True))
    if TRUE_FORCE in run.signals:
        facts.insert(5, ("Peak true force", f"{run.signals[TRUE_FORCE].peak()[-1]:.1f} N", False))
    entries = [
        f"<div><dt>{name}</dt><dd{' class=alert' * alert}>{escape(value)}</dd></div>"
        for name, value, alert in facts
    ]
    return f"<dl>{''.join(entries)}</dl>"


def _table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], longest: int = _LONGEST_CELL
) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        short = (text[:longest] + "…" * (len(text) > longest) for text in cells)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in short) + "</tr>\n"

    if not rows:
        return "<p>None.</p>"
    body = line("th", headings) + "".join(line("td", row) for row in rows[:MOST_ROWS])
    rest = f"<p>{len(rows) - MOST_ROWS:,} more are in the recording.</p>" * (len(rows) > MOST_ROWS)
    return f'<div class="wide"><table>{body}</table></div>{rest}'


def _marks(run: Overview) -> str:
    rows, numbers = [], count(1)
    for mark in run.marks:
        what = f"{EPISODE} {next(numbers)}" if mark.kind == EPISODE else mark.kind
        end = "" if mark.end is None else f"{mark.end - run.origin:.3f}"
        outcome = "had not ended" if mark.end is None else mark.outcome
        rows.append([f"{mark.start - run.origin:.3f}", end, what, mark.name, outcome])
    table = _table(["Start (s)", "End (s)", "What", "Name", "Outcome"], rows)
    return f"<h2>Marks</h2>{table}" if rows else ""


def _contacts(run: Overview) -> list[list[str]]:
    return [
        [f"{time - run.origin:.3f}" for time in (contact.start, contact.end)]
        + [contact.details.get(key, "") for key in _CONTACT_COLUMNS]
        for contact in run.contacts
    ]


def _collisions(run: Overview) -> str:
    rows = [
        [f"{hit.contact.start - run.origin:.3f}", hit.reflex, f"{hit.impulse:.2f}"]
        + ["" if hit.true_impulse is None else f"{hit.true_impulse:.2f}"]
        for hit in collisions(run)
    ]
    if not rows:
        return ""
    source = "Sensed" if run.has_sensor else "Estimated"
    return (
        "<h2>Collision reflex metric</h2><p>The total impulse of each unexpected contact, from "
        f"{1e3 * LEAD_TIME:.0f} ms before it was flagged to its release. Less is better.</p>"
    ) + _table(["Start (s)", "Reflex", f"{source} impulse (N s)", "True impulse (N s)"], rows)


def _show(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_show, value))
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json.dumps(value)


def _first_parameters(run: Overview) -> list[list[str]]:
    first = [values for _, values in run.recording.parameters[:1]]
    return [[name, _show(value)] for values in first for name, value in values.items()]


def _timeline(run: Overview) -> list[list[str]]:
    entries = list(run.recording.notes)
    entries += [(time, f"mode: {label}") for time, label in run.changes["mode"]]
    entries += [(x.time, f"{x.kind}: {x.name}" if x.name else x.kind) for x in run.incidents]
    entries += [
        (time, f"chatter at {frequency:.0f} Hz, which implies {stiffness:.2g} N/m")
        for time, frequency, stiffness in run.chatter
    ]
    known: dict[str, Any] = {}
    for time, values in run.recording.parameters:
        changed = [name for name in values if known.get(name, values[name]) != values[name]]
        entries += [(time, f"{name} set to {_show(values[name])}") for name in changed]
        known |= values
    entries.sort(key=lambda entry: entry[0])
    return [[f"{time - run.origin:.3f}", text] for time, text in entries]
