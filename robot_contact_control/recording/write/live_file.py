"""One file of the black box, and the batches of cycles that go into it."""

from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.incidents import FAULT, Incident
from robot_contact_control.recording.new_files import unused_name
from robot_contact_control.recording.topics import LOOP_TIMING
from robot_contact_control.recording.write.recorder import Recorder
from robot_contact_control.robot.marks import Mark


@dataclass(frozen=True)
class Batch:
    """What one look at the ring gave."""

    records: Any
    events: list[ContactEvent]
    lost: int
    timing: tuple[float, float, float]
    parameters: dict[str, Any]  # shared between batches until one changes
    under_way: tuple[Mark, ...] = ()  # before it, with which a file that starts here begins
    marks: tuple[Mark, ...] = ()
    ending: Incident | None = None  # what ended the loop, and so is in none of its records

    def ending_in(self, name: str, text: str) -> "Batch":
        """Return this batch as the last before a fault that the cycle could not see."""
        return replace(self, ending=Incident(float(self.records["time"][-1]), FAULT, name, text))


def dated_name(kind: str, suffix: str = "") -> str:
    """Return a file's name, with the present UTC time."""
    now = datetime.now(timezone.utc)
    return f"{kind}-{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z{suffix}.mcap"


class LiveFile:
    """Creates a recording at `path`, or beside it if that is taken, or raises."""

    def __init__(self, path: Path, settings: Settings, parameters: dict[str, Any]) -> None:
        self.recorder = Recorder(unused_name(path), settings, parameters)
        self._parameters, self._begun = parameters, False

    def write(self, batch: Batch) -> None:
        """Add a batch. One without records flushes what waits."""
        recorder, times = self.recorder, batch.records["time"]
        recorder.add_lost(batch.lost)
        if not len(times):
            recorder.flush()
            return
        if batch.parameters is not self._parameters:
            recorder.add_parameters(times[0], batch.parameters)
            self._parameters = batch.parameters
        for mark in batch.marks if self._begun else batch.under_way + batch.marks:
            recorder.add_mark(mark)
        self._begun = True
        for event in batch.events:
            recorder.add_event(event)
        recorder.add_records(batch.records)
        recorder.add_signal(LOOP_TIMING, times[-1], batch.timing)
        self.write_ending(batch)

    def write_ending(self, batch: Batch) -> None:
        """Add what ended the loop after a batch, if anything did."""
        if batch.ending:
            self.recorder.add_incident(batch.ending)
            self.recorder.sync()
