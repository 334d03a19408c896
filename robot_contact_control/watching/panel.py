"""A `Status` as one screen of 80 × 24 characters."""

from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from robot_contact_control.arrays import Array
from robot_contact_control.text_files import printable
from robot_contact_control.watching.distances import Room
from robot_contact_control.watching.status import Loop, Margin, Status

_PHASES = {"contact": "green", "impact": "yellow", "reflex": "red", "fault": "red"}
_HEADING = "bold underline"
_BAR = 10  # characters
_HIGH = 0.8  # of a limit
_NEAR = {"m": 0.01, "rad": 0.05}
_SHOWN = {"m": ("mm", 1e3), "rad": ("deg", 180 / np.pi)}
_LOOPS = {
    "stalled": "The loop runs no cycles: it is frozen, inactive, or its simulator is paused.",
    "gone": "The loop is not running.",
}


def panel(status: Status) -> RenderableType:
    """Return the screen. What is gravest comes first, so that a small terminal shows it."""
    parts = [_heading(status)]
    if status.loop.state in _LOOPS:
        parts.insert(0, _text(f"{_LOOPS[status.loop.state]} These figures are old.", "bold red"))
    if status.message:
        parts.append(_text(status.message, _PHASES.get(status.phase, "yellow")))
    contact = _row(f"last contact: {printable(status.last_contact) or 'none'}")
    return Group(*parts, _loop(status.loop), contact, *_vectors(status), *_limits(status))


def _text(text: str, style: str = "") -> Text:
    """Names come from users' files, so they are neither markup nor the terminal's commands."""
    return Text(printable(text), style)


def _heading(status: Status) -> Text:
    phase = f"{status.phase} {status.fault or ''}".strip() if status.active else "inactive"
    return Text.assemble(
        _text(f" {phase.upper()} ", f"bold reverse {_PHASES.get(status.phase, '')}"),
        _text(f"  law: {status.mode}  constraint: "),
        _text(status.constraint or "none", "bold yellow" if status.constraint else ""),
        f"  time: {status.time:.1f} s",
    )


def _loop(loop: Loop) -> Text:
    rate = f"{1 / loop.period:.0f} Hz, " if loop.period else ""
    return Text.assemble(
        f"loop: {rate}{1e6 * loop.mean_compute:.0f} us (worst {1e6 * loop.worst_compute:.0f}), ",
        (f"{loop.late_cycles:,} of {loop.cycles:,} late", "yellow" if loop.late_cycles else ""),
        ("" if loop.realtime else ", not real-time", "yellow"),
        f"\nnodes: {', '.join(loop.nodes) or 'none'}",
    )


def _row(*parts: Any) -> Text:
    """A narrow terminal loses a row's end, and never a digit."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def _vectors(status: Status) -> list[Text]:
    source = "sensed" if status.has_sensor else "estimated"
    vectors: dict[str, tuple[Array, int]] = {
        f"force on the tool, {source} (N)": (status.external_wrench[:3], 1),
        "target force on the world (N)": (status.target_wrench[:3], 1),
        "moment on the tool (Nm)": (status.external_wrench[3:], 2),
        "position (mm)": (1e3 * status.position, 1),
        "commanded minus position (mm)": (1e3 * (status.commanded_position - status.position), 1),
    }
    rows = [_row((f"{'on base axes':33}{'x':>9}{'y':>9}{'z':>9}{'length':>9}", _HEADING))]
    for name, (vector, digits) in vectors.items():
        figures = (f"{x:z9.{digits}f}" for x in (*vector, np.linalg.norm(vector)))
        rows.append(_row(f"{name:33}", *figures))
    return rows


def _limits(status: Status) -> list[Text]:
    return [
        _row((f"{'limit':15}{'1 s peak':{_BAR + 5}}{'margin':>8}{'':16}{'at':9}", _HEADING)),
        *map(_margin_row, status.margins),
        *(_room_row(room, room.constraint == status.constraint) for room in status.rooms),
    ]


def _margin_row(margin: Margin) -> Text:
    share = float(np.nan_to_num(margin.value / margin.limit)) if margin.limit else 0.0
    style = "red" if share >= 1.0 else "yellow" if share >= _HIGH else "green"
    full, digits = round(_BAR * min(share, 1.0)), 1 if margin.limit >= 10 else 2
    return _row(
        f"{margin.name:15}",
        ("#" * full, style),
        ("." * (_BAR - full), "dim"),
        f"{min(share, 9.99):5.0%}",
        (f"{margin.limit - margin.value:z8.{digits}f}", style),
        f" of {margin.limit:.{digits}f} {margin.unit}".ljust(16),
        printable(margin.where),
    )


def _room_row(room: Room, acting: bool) -> Text:
    unit, factor = _SHOWN[room.unit]
    style = "yellow" if acting or room.left < _NEAR[room.unit] else "green"
    return _row(
        f"{room.constraint:15}",
        (f"{'acting' * acting:{_BAR + 5}}", "bold yellow"),
        (f"{factor * room.left:z8.0f}", style),
        f" {unit:15}",
        printable(room.where),
    )
