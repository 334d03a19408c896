"""What went wrong in a run, in words: its faults, its reflexes, and why it failed.

A recording stores the words themselves, so they do not depend on the release that reads it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_contact_control.kernels.block import Record
from robot_contact_control.kernels.codes import Fault, Phase

FAILURE, FAULT, REFLEX = "failure", "fault", "reflex"
_WITH_ATTRIBUTES = np.dtype((np.record, Record.dtype))
_IN_REFLEX = -1  # beside the codes of `Fault`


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
    lines = (f"{incident.time:6.2f} s  {incident}" for incident in incidents)
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]


class IncidentTracker:
    """Finds the cycles in which a fault or a reflex begins."""

    def __init__(self, joint_names: Sequence[str]) -> None:
        self._joint_names = joint_names
        self._state = 0

    def feed(self, records: Any) -> list[Incident]:
        """Take the next records. One that is under way in the very first counts as beginning."""
        if not len(records):
            return []
        reflex = np.where(records["phase"] == Phase.REFLEX, _IN_REFLEX, 0)
        states = np.where(records["fault"], records["fault"], reflex)
        begins = (np.diff(states, prepend=self._state) != 0) & (states != 0)
        self._state = states[-1]
        return [self._incident(record) for record in records[begins].view(_WITH_ATTRIBUTES)]

    def _incident(self, record: Record) -> Incident:
        kind, name = (FAULT, Fault(record.fault).name.lower()) if record.fault else (REFLEX, "")
        return Incident(float(record.time), kind, name, "")
