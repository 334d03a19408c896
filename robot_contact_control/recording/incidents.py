"""What went wrong in a run, in words: its faults, its reflexes, and why it failed.

A recording stores the words themselves, so they do not depend on the release that reads it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_contact_control.kernels.layout.codes import Fault, Phase
from robot_contact_control.realtime.explanations import explain
from robot_contact_control.text_files import printable

FAILURE, FAULT, REFLEX, OUT_OF_REACH = "failure", "fault", "reflex", "out_of_reach"
_NOTHING, _IN_REFLEX, _SHORT = 0, -1, -2  # the states of faults are positive
_PEAK_TIME = 0.1  # s


@dataclass(frozen=True)
class Incident:
    """`name` is a fault's, and `text` gives the cause, its figures and the remedy."""

    time: float
    kind: str
    name: str
    text: str

    def __str__(self) -> str:
        heading = f"{self.kind} {self.name}".strip()
        return f"{heading}: {self.text}" if self.text else heading

    def to_json(self) -> str:
        """Return all but the time, which its message carries."""
        return json.dumps({"kind": self.kind, "name": self.name, "text": self.text})

    @classmethod
    def from_json(cls, time: float, text: str) -> "Incident":
        """Read what `to_json` wrote, or raise ValueError, KeyError or TypeError."""
        content = json.loads(text)
        return cls(time, str(content["kind"]), str(content["name"]), str(content["text"]))


def incident_lines(incidents: Sequence[Incident]) -> list[str]:
    """Return a line for each, for a terminal. Text from a file cannot steer that."""
    return [printable(f"{incident.time:6.2f} s  {incident}") for incident in incidents]


class IncidentTracker:
    """Finds where a fault or a reflex begins, a target proves out of reach, or the hold gives up.

    A reflex is put into words only once its force has had time to peak.
    """

    def __init__(self, joint_names: Sequence[str]) -> None:
        self._joint_names = joint_names
        self._state = _NOTHING
        self._reflex: tuple[float, Any] | None = None  # when it began, and its newest record

    def feed(self, records: Any) -> list[Incident]:
        """Take the next records. What is under way in the very first counts as beginning."""
        states = _states(records)
        if not (self._state or states.any()) or not len(records):
            return []
        found: list[Incident] = []
        changes = np.flatnonzero(np.diff(states)) + 1
        for state, stretch in zip(states[[0, *changes]], np.split(records, changes), strict=True):
            if state != self._state:
                found += self.finish() + self._begin(state, stretch[0])
            if self._reflex:
                began = self._reflex[0]
                late = np.flatnonzero(stretch["time"] >= began + _PEAK_TIME)
                self._reflex = began, stretch[late[0] if len(late) else -1].copy()
                found += self.finish() if len(late) else []
        return found

    def finish(self) -> list[Incident]:
        """Return the reflex that still waits for its peak, if there is one."""
        reflex, self._reflex = self._reflex, None
        return [Incident(reflex[0], REFLEX, "", self._explain(reflex[1]))] if reflex else []

    def _begin(self, state: int, record: Any) -> list[Incident]:
        self._state, time = state, float(record["time"])
        if state == _IN_REFLEX:
            self._reflex = time, record
        elif state == _SHORT:
            return [Incident(time, OUT_OF_REACH, "", self._explain(record))]
        elif state != _NOTHING:
            name = Fault(record["fault"]).name.lower()
            return [Incident(time, FAULT, name, self._explain(record))]
        return []

    def _explain(self, record: Any) -> str:
        return explain(record, self._joint_names)


def _states(records: Any) -> Any:
    """Return a number for each record, which changes when there is something new to say."""
    short = (records["shortfall"] > 0.0) | (records["shortfall_angle"] > 0.0)
    states = _SHORT * (short | records["blocked"])
    states = np.where(records["phase"] == Phase.REFLEX, _IN_REFLEX, states)
    faults = records["fault"]
    return np.where(faults, 2 * faults + (records["cause_detail"] != 0), states)
