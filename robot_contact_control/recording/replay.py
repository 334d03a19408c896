"""Runs the cycle over a log. It only observes: no law runs, and no contact is expected."""

from collections.abc import Iterable, Iterator
from ctypes import c_char
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pinocchio as pin

from robot_contact_control.contact.events import ContactEvent, EventTracker
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.block import RING_SIZE
from robot_contact_control.kernels.layout.inputs import Measured
from robot_contact_control.kernels.layout.structs import address_of
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.host import Host
from robot_contact_control.realtime.learnt import read_learnt
from robot_contact_control.realtime.local import LocalCycle
from robot_contact_control.realtime.ring import RingReader
from robot_contact_control.recording.read.samples import Samples
from robot_contact_control.recording.write.recorder import Recorder

_BATCH = RING_SIZE // 2


@dataclass
class Replay:
    """What the detector found in a log."""

    contacts: list[tuple[ContactEvent, ContactEvent]] = field(default_factory=list)  # start, end
    cycles: int = 0
    start: float = np.nan
    end: float = np.nan
    learnt: str = ""  # the value for `detector.learnt` at the log's end


class _BulkHost(Host):
    def step_rows(self, rows: Any) -> None:
        """Run a cycle on each row of `Measured`, with the least Python that will do."""
        size = rows.itemsize
        target = memoryview((c_char * size).from_address(address_of(self.block.measured))).cast("B")
        source = rows.view(np.uint8).data
        terms, model, data, q, v = pin.computeAllTerms, self._model, self._data, self._q, self._v
        cycle, (block, sources) = self._cycle, self._addresses
        for start in range(0, len(source), size):
            target[:] = source[start : start + size]
            terms(model, data, q, v)
            cycle(block, sources)


def observe(
    chunks: Iterable[Samples], settings: Settings, cycle: LocalCycle | None = None
) -> Iterator[Any]:
    """Yield the records of one cycle for each sample, as structured arrays of `Record`."""
    cycle = cycle or LocalCycle(settings, observing=True)
    host = _BulkHost(settings.arm, cycle.block)
    ring, n = RingReader(cycle.block), len(settings.arm.joint_names)
    uses_torque = settings["robot.effort_source"] != "command"
    for chunk in chunks:
        if not uses_torque and (chunk.wrench is None or not settings["sensor.use"]):
            raise ContactControlError(
                "robot.effort_source is command, which ignores the log's torques, and there is no "
                "force sensor to go by. If the log has measured or commanded torques, use "
                "--set robot.effort_source=motor"
            )
        for first in range(0, len(chunk), _BATCH):
            samples = chunk[first : first + _BATCH]
            rows = np.zeros(len(samples), Measured.dtype)
            rows["time"], rows["has_torque"] = samples.time, uses_torque
            rows["q"][:, :n], rows["v"][:, :n] = samples.q, samples.v
            rows["torque"][:, :n] = samples.torque
            if samples.wrench is not None:
                rows["wrench"] = samples.wrench
                rows["has_wrench"] = np.isfinite(samples.wrench).all(axis=1)
            host.step_rows(rows)
            yield ring.read()


def replay(
    chunks: Iterable[Samples], settings: Settings, recorder: Recorder | None = None
) -> Replay:
    """Return the contacts in a log. One that is still open ends with the log."""
    result, tracker = Replay(), EventTracker(settings)
    cycle = LocalCycle(settings, observing=True)
    events: list[ContactEvent] = []
    for records in observe(chunks, settings, cycle):
        events += tracker.feed(records)
        if len(records):
            result.start = result.start if result.cycles else float(records["time"][0])
            result.cycles, result.end = result.cycles + len(records), float(records["time"][-1])
        if recorder:
            recorder.add_records(records)
    events += tracker.finish()
    if recorder:
        for event in events:
            recorder.add_event(event)
    result.contacts = list(zip(events[::2], events[1::2], strict=True))
    result.learnt = read_learnt(cycle.block, settings)
    return result
