"""Records a live arm: everything while asked to, and otherwise the seconds around each fault."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from robot_contact_control.contact.events import EventTracker
from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.write.fault_files import FaultFile
from robot_contact_control.recording.write.live_file import Batch, LiveFile, dated_name
from robot_contact_control.recording.write.recorder import Recorder
from robot_contact_control.robot.marks import Mark, enter

CYCLES_BEFORE_FAULT = 10_000
CYCLES_AFTER_FAULT = 1_000
_MOST_MARKS = 1000  # that wait for a batch, and that are under way
LOOP_LOST = "loop_lost"
_LOOP_LOST_TEXT = (
    "the control loop's process ended after this cycle, while it was in control of the arm; "
    "look in its output and in the system's log for the reason, then start it again"
)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


class BlackBox:
    """Writes files into `folder`. Call `feed` a few times a second, with records or without."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.last_file: Path | None = None
        self._settings, self._tracker = settings, EventTracker(settings)
        self._parameters = dict(settings)
        self._run: LiveFile | None = None
        self._faults: dict[str, FaultFile] = {}  # by cause, until they are whole on the disk
        self._history: deque[Batch] = deque()
        self._in_history = 0
        self._fault: int | None = None
        self._marks: deque[Mark] = deque(maxlen=_MOST_MARKS)
        self._under_way: list[Mark] = []  # before those

    @property
    def recorder(self) -> Recorder | None:
        """That of the run, or else of the newest fault that is being written."""
        files = self._run, *(fault.file for fault in reversed(self._faults.values()))
        return next((file.recorder for file in files if file), None)

    @property
    def problem(self) -> str:
        """Why something cannot be written at present, or nothing."""
        if self._run and self._run.recorder.failing:
            return str(self._run.recorder.error)
        return next((fault.problem for fault in self._faults.values() if fault.problem), "")

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        """Note the values that hold from now on."""
        if any(_listed(self._parameters.get(name)) != value for name, value in changes.items()):
            self._parameters = {**self._parameters, **changes}

    def add_mark(self, mark: Mark) -> None:
        """Take the start or the end of an episode or a skill. It goes with the next records."""
        self._marks.append(mark)

    def start(self) -> None:
        """Record every cycle to a new file, or raise."""
        run = LiveFile(self.folder / dated_name("run"), self._settings, self._parameters)
        self.stop()
        self._run, self.last_file = run, run.recorder.path

    def stop(self) -> None:
        """End the recording of every cycle, if there is one."""
        if self._run is not None:
            self._run.recorder.close()
        self._run = None

    def close(self) -> None:
        """Complete every file, with a last try for the faults that could not be written."""
        self.stop()
        for fault in self._faults.values():
            fault.end()
            fault.retry(self.folder, at_once=True)
        self._faults.clear()

    def feed(
        self,
        records: Any,
        lost: int,
        timing: tuple[float, float, float],
        ignored: Collection[Fault] = (),
    ) -> None:
        """Take the next records, the number lost before them, and the loop's timing."""
        batch = Batch(records, self._tracker.feed(records), lost, timing, self._parameters)
        batch = self._with_marks(batch) if len(records) else batch
        causes = [cause for cause in self._new_faults(records) if cause not in ignored]
        if self._run:
            self._run.write(batch)
            if causes:
                self._run.recorder.sync()
        for fault in self._faults.values():
            fault.write(batch)
        if len(records):
            self._history.append(batch)
            self._in_history += len(records)
        for cause in causes:
            self._save(cause.name.lower())
        while self._history and (
            self._in_history - len(self._history[0].records) >= CYCLES_BEFORE_FAULT
        ):
            self._in_history -= len(self._history.popleft().records)
        self.tidy()

    def lose_source(self, in_control: bool) -> None:
        """Take the end of the loop, which is a fault if it was in control of the arm."""
        if in_control and self._history:
            self._history[-1] = self._history[-1].ending_in(LOOP_LOST, _LOOP_LOST_TEXT)
            if self._run:
                self._run.write_ending(self._history[-1])
            self._save(LOOP_LOST)
        for fault in self._faults.values():
            fault.end()
        self._history.clear()
        self._under_way.clear()
        self._in_history, self._fault = 0, None
        self.tidy()

    def tidy(self) -> None:
        """Try again to save the faults for which there was no room."""
        for cause, fault in list(self._faults.items()):
            if fault.retry(self.folder):
                self.last_file = fault.path
            if fault.is_saved:
                del self._faults[cause]

    def _with_marks(self, batch: Batch) -> Batch:
        batch = replace(batch, under_way=tuple(self._under_way), marks=tuple(self._marks))
        while self._marks:
            enter(self._under_way, self._marks.popleft(), keep_ended=False)
        del self._under_way[:-_MOST_MARKS]
        return batch

    def _new_faults(self, records: Any) -> list[Fault]:
        if not len(faults := records["fault"]):
            return []
        before = np.append(faults[0] if self._fault is None else self._fault, faults[:-1])
        self._fault = faults[-1]
        return [Fault(code) for code in faults[(faults != before) & (faults != Fault.NONE)]]

    def _save(self, cause: str) -> None:
        """Give each cause a file of its own, also while that of another is still open."""
        if self._run is None and cause not in self._faults:
            fault = FaultFile(self.folder, cause, self._settings, self._history, CYCLES_AFTER_FAULT)
            self._faults[cause], self.last_file = fault, fault.path or self.last_file
