"""Writes a run to a rosbag2 MCAP file of standard message types."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.estimators.layout import ContactMode
from robot_contact_control.kernels.laws.table import Mode
from robot_contact_control.kernels.layout.block import Record
from robot_contact_control.kernels.layout.codes import Fault, Phase, Trigger
from robot_contact_control.kernels.layout.constraints import Constraint
from robot_contact_control.kernels.layout.fields import Joints
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording import cdr, topics
from robot_contact_control.recording.incidents import FAILURE, Incident, IncidentTracker
from robot_contact_control.recording.write.mcap_writer import McapWriter
from robot_contact_control.recording.write.transforms import Transforms
from robot_contact_control.robot.marks import Mark

FLUSH_PERIOD = 0.2  # s of wall time for which data may wait in memory, while more keeps coming
_CHUNK_CYCLES = 1000
_CODES: dict[str, Any] = {
    "mode": Mode,
    "phase": Phase,
    "fault": Fault,
    "trigger": Trigger,
    "constraint": Constraint,
    "contact_mode": ContactMode,
}
_logger = logging.getLogger(__name__)


def _describe(joint_names: tuple[str, ...]) -> topics.Format:
    fields, first = {}, 0
    for name, kind in Record.__annotations__.items():
        size = len(joint_names) if kind == Joints else int(np.prod(Record.dtype[name].shape))
        fields[name] = [first, size]
        first += size
    codes = {
        field: {str(code.value): code.name.lower() for code in kind}
        for field, kind in _CODES.items()
    }
    return topics.Format(topics.FORMAT_VERSION, list(joint_names), fields, codes)


class Recorder:
    """Creates the file `path`, whose name must end in .mcap, and never replaces one.

    `parameters`, if given, are stored as the first values in place of those in `settings`.

    Once it exists, a failed write raises nothing: it sets `error`, its cycles count as `lost`, and
    later writes are tried again. `failing` is true until cycles are written again. `cycles` counts
    those that are in the file. An exception that ends a `with` is recorded as the run's failure.
    """

    def __init__(
        self, path: str | Path, settings: Settings, parameters: Mapping[str, Any] | None = None
    ) -> None:
        self.path = Path(path).expanduser()
        if self.path.suffix != ".mcap":
            raise ContactControlError(f"a recording's name must end in .mcap, got {path}")
        self.cycles = self.lost = 0
        self.error: str | None = None
        self.failing = False
        self.on_incident: Callable[[Incident], None] = lambda _: None  # for those in the cycles
        self._incidents = IncidentTracker(settings.arm.joint_names)
        self._frames = settings.arm.base_frame, settings["sensor.frame"] or settings.arm.base_frame
        self._format = _describe(settings.arm.joint_names)
        self._transforms = Transforms(settings.arm)
        self._writer = McapWriter(self.path)
        self._records: list[Any] = []
        self._waiting = self._lost_in_file = 0
        self._time: float | None = None  # of the newest cycle
        self._flushed_at = monotonic()
        self._closed = False
        # Messages other than cycles and signals are rare, and are kept until they are written.
        # Those without a time take that of the cycles beside them.
        self._kept: list[tuple[float | None, str, Any]] = []
        self._keep_text(None, topics.FORMAT, json.dumps(asdict(self._format)))
        self._keep_text(None, topics.DESCRIPTION, settings.arm.urdf)
        self._kept.append((None, topics.STATIC_TRANSFORMS, self._transforms.static))
        self._keep_text(None, topics.PARAMETERS, json.dumps(dict(parameters or settings)))

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None and not self._closed:
            self.flush()
            interrupted = isinstance(error, KeyboardInterrupt)
            text = "the run was interrupted" if interrupted else str(error) or repr(error)
            self.add_incident(Incident(self._time or 0.0, FAILURE, "", text))
        self.close()

    def add_records(self, records: Any) -> None:
        """Add cycles, as a structured array of `Record`, and the incidents that they show."""
        self._note(self._incidents.feed(records))
        for first in range(0, len(records), _CHUNK_CYCLES):
            self._records.append(np.array(records[first : first + _CHUNK_CYCLES]))
            self._waiting += len(self._records[-1])
            if self._waiting >= _CHUNK_CYCLES:
                self.flush()
        self._flush_if_due()

    def add_incident(self, incident: Incident) -> None:
        """Add something that went wrong and that the cycles do not show, such as a failure."""
        self._keep_text(incident.time, topics.INCIDENTS, incident.to_json())

    def add_event(self, event: ContactEvent) -> None:
        """Add the start or the end of a contact, as on the live topic."""
        pairs = [
            cdr.message("diagnostic_msgs/msg/KeyValue", *p) for p in event.key_values().items()
        ]
        status = cdr.message(
            "diagnostic_msgs/msg/DiagnosticStatus", 0, "contact", event.kind, "", pairs
        )
        header = cdr.header(self._frames[0], int(cdr.nanoseconds(np.array([event.time]))[0]))
        self._kept.append(
            (event.time, topics.EVENTS, cdr.message(cdr.DIAGNOSTICS, header, [status]))
        )

    def add_parameters(self, time: float, settings: Mapping[str, Any]) -> None:
        """Note the parameters that hold from `time`. Those left out keep their values."""
        self._keep_text(time, topics.PARAMETERS, json.dumps(dict(settings)))

    def add_note(self, time: float, text: str) -> None:
        """Add a line for the report's timeline."""
        self._keep_text(time, topics.NOTES, text.encode(errors="replace").decode())

    def add_mark(self, mark: Mark) -> None:
        """Add the start or the end of an episode or a skill. It may be older than the file."""
        time = mark.start if mark.end is None else mark.end
        earlier = self._time is None and not self._records
        self._keep_text(None if earlier else time, topics.MARKS, mark.to_json())

    def add_signal(self, name: str, times: ArrayLike, values: ArrayLike) -> None:
        """Add samples, a number or a row for each time, of something that the cycle cannot see.

        The report draws `true_force` with the forces, and `object_pose` against the tool.
        """
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            raise ContactControlError(f"a signal's name must be fit for a topic, got {name!r:.80}")
        stamps = cdr.nanoseconds(np.atleast_1d(np.asarray(times, float)))
        rows = np.asarray(values, float)
        if not len(stamps):
            return
        if not rows.size or (len(stamps) > 1 and rows.shape[:1] != stamps.shape):
            raise ContactControlError(f"signal {name} needs a value or a row for each time")
        channel = self._writer.channel(topics.SIGNALS + name, cdr.NUMBERS)
        self._writer.add(stamps, [(channel, cdr.numbers(rows.reshape(len(stamps), -1)))])
        self._flush_if_due()

    def add_lost(self, count: int) -> None:
        """Count further cycles that never reached the recorder."""
        self.lost += count

    def flush(self) -> None:
        """Write everything that waits. After this it survives the death of the process."""
        records = np.concatenate([np.empty(0, Record.dtype), *self._records])
        self._records, self._waiting, self._flushed_at = [], 0, monotonic()
        now = float(records["time"][0]) if len(records) else self._time or 0.0
        kept = list(self._kept)
        if self.lost != self._lost_in_file:
            kept.append((None, topics.LOST, cdr.message(cdr.COUNT, self.lost)))
        for time, topic, message in kept:
            channel = self._writer.channel(topic, message.__msgtype__)
            stamps = cdr.nanoseconds(np.array([now if time is None else time]))
            self._writer.add(stamps, [(channel, cdr.encode(message))])
        if len(records):
            self._time = float(records["time"][-1])
            for run in np.split(records, np.flatnonzero(np.diff(records["has_sensor"])) + 1):
                self._add_cycles(run)
        try:
            self._writer.flush()
        except OSError as error:
            self._fail(error)
            self.lost += len(records)
        else:
            self.cycles += len(records)
            self.failing &= not len(records)
            self._kept, self._lost_in_file = [], self.lost

    def sync(self) -> None:
        """Flush, and wait for the disk. After this it survives a power cut."""
        self.flush()
        try:
            self._writer.sync()
        except OSError as error:
            self._fail(error)

    def close(self) -> None:
        """Write what waits, and the index."""
        if self._closed:
            return
        self._closed = True
        try:
            self._note(self._incidents.finish())
            self.flush()
            self._writer.release_reserve()
            self.flush()  # on a full disk, the count of lost cycles goes where the reserve was
        finally:
            self._writer.close()

    def _note(self, incidents: list[Incident]) -> None:
        for incident in incidents:
            self.add_incident(incident)
            self.on_incident(incident)

    def _fail(self, error: OSError) -> None:
        if not self.failing:
            _logger.warning("cannot write to %s: %s; cycles are lost", self.path, error.strerror)
        self.error, self.failing = str(error.strerror), True

    def _flush_if_due(self) -> None:
        started = self._records or self._time is not None
        if started and monotonic() - self._flushed_at > FLUSH_PERIOD:
            self.flush()

    def _keep_text(self, time: float | None, topic: str, text: str) -> None:
        self._kept.append((time, topic, cdr.message(cdr.TEXT, text)))

    def _add_cycles(self, records: Any) -> None:
        """Add cycles that all have a sensor, or all have none."""
        fields = {
            name: records[name].reshape(len(records), -1)[:, :size]
            for name, (_, size) in self._format.fields.items()
        }
        stamps, channel = cdr.nanoseconds(records["time"]), self._writer.channel
        joints = self._format.joint_names, fields["q"], fields["v"], fields["measured_torque"]
        external = cdr.wrenches(stamps, self._frames[0], fields["external_wrench"])
        messages = [
            (channel(topics.JOINT_STATES, cdr.JOINT_STATE), cdr.joint_states(stamps, *joints)),
            (channel(topics.EXTERNAL_WRENCH, cdr.WRENCH), external),
            (channel(topics.CYCLE, cdr.NUMBERS), cdr.numbers(np.hstack(list(fields.values())))),
        ]
        if records["has_sensor"][0] and "sensor_reading" in fields:
            readings = cdr.wrenches(stamps, self._frames[1], fields["sensor_reading"])
            messages.append((channel(topics.SENSOR_WRENCH, cdr.WRENCH), readings))
        sampled, transforms = self._transforms.sample(stamps, fields["q"])
        messages.append((moving := channel(topics.TRANSFORMS, cdr.TRANSFORMS), transforms))
        self._writer.add(stamps, messages, {moving: sampled})
