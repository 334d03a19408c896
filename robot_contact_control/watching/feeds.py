"""Feeds a `Drawing`, from a recording or from the live arm."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.codes import Phase
from robot_contact_control.kernels.layout.constraints import Constraint
from robot_contact_control.model.cover.pieces import Piece
from robot_contact_control.parameters.arm_setup import arm_described
from robot_contact_control.parameters.obstacles import obstacle_shapes
from robot_contact_control.recording.incidents import IncidentTracker
from robot_contact_control.recording.recorded import Recording
from robot_contact_control.watching.drawing import Drawing
from robot_contact_control.watching.live import LiveArm
from robot_contact_control.watching.sink import Sink

_CODES: dict[str, Any] = {"phase": Phase, "constraint": Constraint}


class _Changes:
    """Logs each change of the phase and of the acting constraint."""

    def __init__(self, drawing: Drawing, codes: Mapping[str, Mapping[str, str]]) -> None:
        self._drawing, self._codes = drawing, codes
        self._last = {"phase": np.inf, "constraint": 0.0}

    def take(self, cycles: Mapping[str, Array]) -> None:
        for field in self._last.keys() & cycles.keys():
            values = cycles[field][:, 0]
            for index in np.flatnonzero(np.diff(values, prepend=self._last[field])):
                name = self._codes.get(field, {}).get(f"{values[index]:.0f}", "unknown")
                self._drawing.add_line(cycles["time"][index, 0], f"{field}: {name}")
            self._last[field] = values[-1]


def draw_recording(recording: Recording, sink: Sink) -> int:
    """Draw it all, in bounded memory, and return the number of its cycles."""
    drawing, count, start = None, 0, 0.0
    for cycles in (part.cycles for part in recording.parts() if part.cycles):
        if drawing is None:
            values = recording.parameters[0][1] if recording.parameters else {}
            arm, start = arm_described(recording.urdf, values), cycles["time"][0, 0]
            changes = _Changes(drawing := Drawing(arm, sink.open(), False), recording.format.codes)
        drawing.add_cycles(cycles)
        changes.take(cycles)
        count += len(cycles["time"])
    if drawing is None:
        raise ContactControlError(f"{recording.path} holds no cycle")
    limits: dict[str, Any] = {}
    for time, values in recording.parameters:
        if new := {n: v for n, v in values.items() if "limits." in n and v != limits.get(n)}:
            shapes = obstacle_shapes(arm, (limits := limits | new).get("limits.obstacles", ""))
            drawing.add_surroundings(max(time, start), limits, list(map(Piece.of, shapes)))
    for time, event in recording.events:
        drawing.add_event(time, event)
    for time, text in recording.notes:
        drawing.add_line(time, text)
    for incident in recording.incidents:
        drawing.add_line(incident.time, str(incident), "ERROR")
    for mark in recording.marks:
        drawing.add_line(max(mark.start, start), f"{mark.kind} {mark.name} starts")
        if mark.end is not None:
            drawing.add_line(mark.end, f"{mark.kind} {mark.name} ends: {mark.outcome}")
    return count


class LiveDrawing:
    """Call `take` with what each `LiveArm.read` returns."""

    def __init__(self, live: LiveArm, sink: Sink) -> None:
        self._live, self._drawing = live, Drawing(live.arm, sink.open(), live=True)
        self._incidents = IncidentTracker(live.arm.joint_names)
        codes = {n: {str(c.value): c.name.lower() for c in kind} for n, kind in _CODES.items()}
        self._changes = _Changes(self._drawing, codes)
        self._drawn: object = None

    def take(self, records: Any, events: list[ContactEvent]) -> None:
        """Draw new records and events."""
        if not len(records):
            return
        cycles = {name: records[name].reshape(len(records), -1) for name in records.dtype.names}
        self._drawing.add_cycles(cycles)
        self._changes.take(cycles)
        if (around := (self._live.limits, self._live.surroundings)) != self._drawn:
            self._drawing.add_surroundings(records["time"][0], *around)
            self._drawn = around
        for event in events:
            self._drawing.add_event(event.time, event.key_values())
        for incident in self._incidents.feed(records):
            self._drawing.add_line(incident.time, str(incident), "ERROR")
