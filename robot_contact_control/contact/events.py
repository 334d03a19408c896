"""Turns the cycle's records into the starts and ends of contacts."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.contact.evidence import RINGING_TIME, Onset
from robot_contact_control.contact.history import Digest, History
from robot_contact_control.contact.localisation import Localiser, Location
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.model.links import skeleton
from robot_contact_control.parameters.settings import Settings

START_DELAY = 0.025  # s of records after the flag that go into a start's estimate
_ACCEPTED_TIME = 0.1  # s for which a contact must be expected to become an expected one
_RECENT = 256  # records that are kept from just before a contact
_OLDER = 256, 16  # and how many from further back, and how far apart, for a slow push
_RUNS = 64  # of records that are kept of a contact, however long it lasts

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class ContactEvent:
    """The start or the end of a contact.

    A start locates it from its first `START_DELAY`. An end does so again, from all of it.
    """

    kind: Literal["start", "end"]
    time: float  # of the cycle that flagged it
    expected: bool
    nature: Literal["impact", "push"]
    link: str
    joint: int  # the index of the joint that carries the link
    force: float  # N
    normal: Vector  # the direction of the force on the robot, on base axes: back off along it
    point: Vector | None  # in the base frame; None where the joints cannot tell
    confidence: float  # the probability that `joint` is right
    peak_force: float | None = None  # N, on an end

    @property
    def link_text(self) -> str:
        """The link and the confidence in it, for a person to read."""
        return f"{self.link} ({min(self.confidence, 0.99):.0%} sure)"

    def key_values(self) -> dict[str, str]:
        """Return the fields as text. A vector is three numbers and spaces; no point is ''."""
        values = {
            "kind": self.kind,
            "expected": str(self.expected).lower(),
            "nature": self.nature,
            "link": self.link,
            "joint": str(self.joint),
            "force": f"{self.force:.2f}",
            "normal": " ".join(f"{x:.6f}" for x in self.normal),
            "point": " ".join(f"{x:.4f}" for x in self.point or ()),
            "confidence": f"{self.confidence:.2f}",
        }
        if self.peak_force is not None:
            values["peak_force"] = f"{self.peak_force:.2f}"
        return values


@dataclass(frozen=True, eq=False)
class _Start:
    event: ContactEvent
    onset: Onset
    location: Location


@dataclass
class _Contact:
    time: float
    expected: bool
    on_top: bool  # of another contact, whose force is not part of this one
    before: Any = None  # the older and the recent records ahead of it
    first: list[Any] = field(default_factory=list)  # its records, until its start is sent
    digest: Digest = field(default_factory=lambda: Digest(_RUNS))
    start: _Start | None = None
    strongest: Any = None  # an array of the one record with the largest force
    accepted_since: float | None = None  # when this unexpected contact became expected


class EventTracker:
    """Each start is followed by its end, however the records are cut into batches."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._joints = len(settings.arm.joint_names)
        self._localiser = Localiser(settings.arm)
        self._recent, self._older = History(_RECENT), History(*_OLDER)
        self._contact: _Contact | None = None
        self._count = 0
        self._time = 0.0

    def feed(self, records: Any) -> list[ContactEvent]:
        """Take the next records, a structured array of `Record`, and return the new events."""
        if not len(records):
            return []
        events: list[ContactEvent] = []
        touching = records["in_contact"]
        if self._contact is None and not touching.any():
            self._take(records)
            return events
        state = touching * (2 * records["contacts"] + records["expected"] + 1)
        edges = np.flatnonzero(state[1:] != state[:-1]) + 1
        for first, end in pairwise([0, *edges, len(records)]):
            self._feed_steady(records[first:end], events)
        return events

    def finish(self) -> list[ContactEvent]:
        """End any open contact at the time of the last record."""
        events: list[ContactEvent] = []
        self._end(self._time, events)
        return events

    def so_far(self) -> ContactEvent | None:
        """Return the end that the open contact would have now, or None until it has a start."""
        contact = self._contact
        if contact is None or contact.start is None:
            return None
        return self._conclude(contact, contact.start, self._time)

    def _feed_steady(self, records: Any, events: list[ContactEvent]) -> None:
        """Take records that agree on whether there is a contact, which one, and of what kind."""
        times = records["time"]
        time, expected = float(times[0]), bool(records["expected"][0])
        count, contact = int(records["contacts"][0]), self._contact
        if not records["in_contact"][0]:
            self._end(time, events)
            self._take(records)
            return
        if contact is None or count != self._count:
            contact = self._begin(_Contact(time, expected, on_top=False), events)
        elif contact.expected and not expected:
            contact = self._begin(_Contact(time, expected, on_top=True), events)
        self._count = count
        if contact.expected or not expected:
            contact.accepted_since = None
        else:
            if contact.accepted_since is None:
                contact.accepted_since = time
            if (due := _first_after(times, contact.accepted_since, _ACCEPTED_TIME)) is not None:
                self._follow(contact, records[:due], events)
                contact = self._begin(_Contact(float(times[due]), True, on_top=False), events)
                records = records[due:]
        self._follow(contact, records, events)

    def _follow(self, contact: _Contact, records: Any, events: list[ContactEvent]) -> None:
        self._take(records)
        contact.digest.extend(records)
        if contact.start is None:
            due = _first_after(records["time"], contact.time, START_DELAY)
            room = _RECENT - sum(map(len, contact.first))  # for a clock that stands still
            wanted = room if due is None else min(room, due + 1)
            contact.first.append(records[:wanted].copy())
            if len(records) >= wanted:
                self._announce(contact, events)
        if contact.start is not None and len(records):
            forces = self._forces(contact.start.location, records)
            if forces.max() > self._forces(contact.start.location, contact.strongest)[0]:
                contact.strongest = records[[np.argmax(forces)]]

    def _take(self, records: Any) -> None:
        if len(records):
            self._recent.extend(records)
            self._older.extend(records)
            self._time = float(records["time"][-1])

    def _begin(self, contact: _Contact, events: list[ContactEvent]) -> _Contact:
        self._end(contact.time, events)
        contact.before = self._older.records(older_than=_RECENT), self._recent.records()
        self._contact = contact
        return contact

    def _end(self, time: float, events: list[ContactEvent]) -> None:
        contact, self._contact = self._contact, None
        if contact is not None:
            start = contact.start or self._announce(contact, events)
            events.append(self._conclude(contact, start, time))

    def _announce(self, contact: _Contact, events: list[ContactEvent]) -> _Start:
        first, (older, recent) = np.concatenate(contact.first), contact.before
        onset = Onset(self._settings, older, recent, first, contact.on_top)
        location = self._localiser.locate(onset.evidence)
        event = ContactEvent(
            kind="start",
            time=contact.time,
            expected=contact.expected,
            nature="impact" if onset.impact else "push",
            force=float(np.linalg.norm(location.force)),
            **_fields(location),
        )
        events.append(event)
        contact.start, contact.before = _Start(event, onset, location), None
        contact.strongest = first[[np.argmax(self._forces(location, first))]]
        return contact.start

    def _conclude(self, contact: _Contact, start: _Start, time: float) -> ContactEvent:
        records, location = contact.digest.records(), start.location
        # After its start, a brief hit shows only the joints' ringing.
        lasted = abs(time - contact.time) > RINGING_TIME
        lasted = lasted and len(records) > sum(map(len, contact.first))
        # What lies under a contact on top of another is known only as it starts.
        if lasted and not contact.on_top and (views := start.onset.views(records)):
            location = self._localiser.locate(*views)
        forces = [self._forces(location, part).max() for part in (records, contact.strongest)]
        peak = float(max(*forces, np.linalg.norm(location.force)))
        force = min(start.event.force, peak)
        return replace(
            start.event, kind="end", time=time, force=force, peak_force=peak, **_fields(location)
        )

    def _forces(self, location: Location, records: Any) -> Array:
        """Return the size of the force in each record, or 0 where the record is not finite."""
        if location.gain is None:
            forces = np.linalg.norm(records["external_wrench"][:, :3], axis=1)
        else:
            forces = records["residual"][:, : self._joints] @ location.gain
        return np.where(np.isfinite(forces), forces, 0.0)


def _fields(location: Location) -> dict[str, Any]:
    force = float(np.linalg.norm(location.force))
    return {
        "link": location.link,
        "joint": location.joint,
        "normal": _vector(location.force / force) if force > 0.0 else (0.0, 0.0, 1.0),
        "point": None if location.point is None else _vector(location.point),
        "confidence": location.confidence,
    }


def _first_after(times: Array, start: float, delay: float) -> int | None:
    """Find the first of `times` that is `delay` from `start`, either way: clocks get reset."""
    due = np.abs(times - start) >= delay - 1e-6
    return int(np.argmax(due)) if due.any() else None


def _vector(values: Array) -> Vector:
    return float(values[0]), float(values[1]), float(values[2])


def touched_point(kinematics: Kinematics, q: Array, event: ContactEvent) -> Array:
    """Return an event's point or, if it has none, the far end of its link."""
    if event.point is not None:
        return np.array(event.point)
    return np.array(skeleton(kinematics, q)[event.joint + 1])
