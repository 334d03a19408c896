"""Records a live arm: everything while asked to, and otherwise the seconds around each fault."""

import logging
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from robot_contact_control.contact.events import ContactEvent, EventTracker
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.codes import Fault
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.new_files import unused_name
from robot_contact_control.recording.recorder import Recorder
from robot_contact_control.recording.topics import LOOP_TIMING

CYCLES_BEFORE_FAULT = 10_000
CYCLES_AFTER_FAULT = 1_000
MOST_FAULT_FILES = 20
_FAULT_FILE = re.compile(r"fault-\d{8}T\d{6}\.\d{3}Z-[a-z_]+(-\d+)?\.mcap")
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Batch:
    records: Any
    events: list[ContactEvent]
    lost: int
    timing: tuple[float, float, float]
    parameters: dict[str, Any]  # shared between batches until one changes


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


class BlackBox:
    """Writes files into `folder`. `problem` says why the last attempt failed, if it did."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.recorder: Recorder | None = None
        self.last_file: Path | None = None
        self.problem = ""
        self._settings, self._tracker = settings, EventTracker(settings)
        self._parameters = dict(settings)
        self._written: dict[str, Any] | None = None  # the parameters in the open file
        self._history: deque[_Batch] = deque()
        self._in_history = 0
        self._fault: int | None = None
        self._cycles_left = np.inf  # in the open file

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        """Note the values that hold from now on."""
        if any(_listed(self._parameters.get(name)) != value for name, value in changes.items()):
            self._parameters = {**self._parameters, **changes}

    def start(self) -> None:
        """Record every cycle to a new file, or raise."""
        self._open("run", "", self._parameters)

    def stop(self) -> None:
        """Close the open file, if there is one."""
        if self.recorder is not None:
            self.recorder.close()
            self.problem = self.recorder.error or ""
        self.recorder, self._cycles_left = None, np.inf

    def feed(self, records: Any, lost: int, timing: tuple[float, float, float]) -> None:
        """Take the next records, the number lost before them, and the loop's timing."""
        if not len(records):
            if self.recorder is not None:
                self.recorder.add_lost(lost)
                self.recorder.flush()
            return
        batch = _Batch(records, self._tracker.feed(records), lost, timing, self._parameters)
        faults = records["fault"]
        before = np.append(faults[0] if self._fault is None else self._fault, faults[:-1])
        causes, self._fault = faults[(faults != before) & (faults != Fault.NONE)], faults[-1]
        if len(causes) and self.recorder is None:
            self._save(Fault(causes[0]).name.lower())
            self._cycles_left += len(records)
        self._write(batch)
        self._history.append(batch)
        self._in_history += len(records)
        while self._in_history - len(self._history[0].records) >= CYCLES_BEFORE_FAULT:
            self._in_history -= len(self._history.popleft().records)
        if self.recorder is not None and len(causes):
            self.recorder.flush()
        self._cycles_left -= len(records)
        if self._cycles_left <= 0:
            self.stop()

    def lose_source(self) -> None:
        """Take the end of a loop that was in control of the arm for a fault."""
        in_control = self._history and self._history[-1].records["enabled"][-1]
        if self.recorder is None and in_control and not self._fault:
            self._save("loop_lost")
        if self._cycles_left < np.inf:
            self.stop()
        self._history.clear()
        self._in_history, self._fault = 0, None

    def _save(self, cause: str) -> None:
        """Write the last seconds to a new fault file, which stays open for a few more cycles."""
        try:
            older = sorted(p for p in self.folder.glob("fault-*") if _FAULT_FILE.fullmatch(p.name))
            for path in older[: max(0, len(older) + 1 - MOST_FAULT_FILES)]:
                path.unlink(missing_ok=True)
            first = self._history[0].parameters if self._history else self._parameters
            self._open("fault", f"-{cause}", first)
        except (ContactControlError, OSError) as error:
            self.problem = str(error)
            _logger.warning("the fault was not saved: %s", error)
            return
        self._cycles_left = CYCLES_AFTER_FAULT
        for batch in self._history:
            self._write(batch)

    def _open(self, kind: str, suffix: str, parameters: dict[str, Any]) -> None:
        now = datetime.now(timezone.utc)
        name = f"{kind}-{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z{suffix}.mcap"
        recorder = Recorder(unused_name(self.folder / name), self._settings, parameters)
        self.stop()
        self.recorder, self.last_file = recorder, recorder.path
        self._written, self.problem = parameters, ""

    def _write(self, batch: _Batch) -> None:
        if (recorder := self.recorder) is None:
            return
        times = batch.records["time"]
        if batch.parameters is not self._written:
            recorder.add_parameters(times[0], batch.parameters)
            self._written = batch.parameters
        recorder.add_lost(batch.lost)
        for event in batch.events:
            recorder.add_event(event)
        recorder.add_records(batch.records)
        recorder.add_signal(LOOP_TIMING, times[-1], batch.timing)
        self.problem = recorder.error or ""
