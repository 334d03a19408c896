"""Collects what happens in a run: for the judge, for the recording and for whoever watches."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.planning.motion import Pose
from robot_contact_control.recording.incidents import FAILURE, Incident
from robot_contact_control.recovery.status import Report, State
from robot_contact_control.robot.robot import Robot
from robot_contact_control.simulation.ground_truth import Truths
from robot_contact_control.skills.picking.states import TaskReport

if TYPE_CHECKING:
    from robot_contact_control.recording.write.recorder import Recorder


class Journal:
    """`tell` gets a line of plain text for each thing that a person would want to know."""

    def __init__(
        self, recorder: "Recorder | None" = None, tell: Callable[[str], None] | None = None
    ) -> None:
        self.events: list[ContactEvent] = []
        self.incidents: list[Incident] = []  # of a run that is recorded
        self.reports: list[Report] = []
        self.task_reports: list[TaskReport] = []
        self._recorder, self._tell = recorder, tell
        if recorder:
            recorder.on_incident = self._take_incident

    def follow(self, robot: Robot) -> None:
        """Take a robot's notes, its contacts, its marks, and each change of its parameters."""
        robot.on_note.append(lambda text: self.add_note(robot.state.time, text))
        robot.link.on_event.append(self.add_event)
        if (recorder := self._recorder) is None:
            return
        from robot_contact_control.recording.write.scripted import parameter_hook

        robot.on_tick.insert(0, parameter_hook(recorder, robot))
        robot.marker.on_mark.append(recorder.add_mark)

    def add_records(self, records: Any, lost: int = 0) -> None:
        """Take the cycle's records, and the number that were missed before them."""
        if self._recorder:
            self._recorder.add_lost(lost)
            self._recorder.add_records(records)

    def add_failure(self, time: float, text: str) -> None:
        """Take a reason for which the run has failed."""
        if self._recorder:
            self._recorder.add_incident(Incident(time, FAILURE, "", text))
        self._say(time, text)

    def add_event(self, event: ContactEvent) -> None:
        """Take the start or the end of a contact."""
        self.events.append(event)
        if self._recorder:
            self._recorder.add_event(event)
        if event.kind == "start":
            kind = "expected" if event.expected else "unexpected"
            self._say(event.time, f"{kind} contact on {event.link_text}, about {event.force:.0f} N")
        elif len(self.events) > 1 and event.joint != self.events[-2].joint:
            self._say(event.time, f"taken as a whole, that contact was on {event.link_text}")

    def add_report(self, report: Report) -> None:
        """Take a change of the supervisor's state. Plain motion is not worth a note."""
        routine = (State.IDLE, State.MOVING, State.PLANNING)
        recovering = bool(self.reports) and self.reports[-1].state not in routine
        self.reports.append(report)
        if report.state not in routine or recovering or report.retries:
            self.add_note(report.time, f"{report.state.value.replace('_', ' ')}: {report.text}")

    def add_task_report(self, report: TaskReport) -> None:
        """Take a change of the task's state, or what has happened in it."""
        self.task_reports.append(report)
        self.add_note(report.time, f"{report.state.value.replace('_', ' ')}: {report.reason}")

    def add_tracked(self, time: float, believed: Callable[[], Pose | None]) -> None:
        """Take where the supervisor believes the item to be."""
        if self._recorder and (item := believed()):
            self._recorder.add_signal("tracked_pose", [time], [item.position])

    def add_note(self, time: float, text: str) -> None:
        """Take a line for the timeline."""
        if self._recorder:
            self._recorder.add_note(time, text)
        self._say(time, text)

    def add_truth(self, truth: Truths) -> None:
        """Take the true force and any item's true position, for the plots."""
        if self._recorder:
            self._recorder.add_signal("true_force", truth.time, truth.force)
            if np.isfinite(truth.item_position).all():
                every = slice(None, None, 10)
                self._recorder.add_signal(
                    "object_pose", truth.time[every], truth.item_position[every]
                )

    def _take_incident(self, incident: Incident) -> None:
        self.incidents.append(incident)
        self._say(incident.time, str(incident))

    def _say(self, time: float, text: str) -> None:
        if self._tell:
            self._tell(f"{time:6.2f} s  {text}")
