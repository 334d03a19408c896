"""Reads our own recordings, by field name, whatever the block's layout was when they were made."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.description import plain_urdf
from robot_contact_control.parameters.files import check_format_version
from robot_contact_control.recording import cdr, topics
from robot_contact_control.recording.incidents import Incident
from robot_contact_control.recording.read.bag_files import (
    Batch,
    Messages,
    Topic,
    bag_files,
    read_batches,
)
from robot_contact_control.robot.marks import Mark, enter

_logger = logging.getLogger(__name__)


@dataclass
class Part:
    """A stretch of a recording. Each array has a row per cycle, or per sample of a signal."""

    cycles: dict[str, Array] = field(default_factory=dict)
    signals: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # times and values


def _is_ours(topic: Topic) -> bool:
    return topic.name.startswith((topics.OWN, topics.EVENTS, topics.DESCRIPTION))


def _numbers(messages: Messages) -> Array:
    layout = cdr.Layout.of(messages.payloads[0], cdr.NUMBERS)
    if len(set(map(len, messages.payloads))) > 1:
        raise ValueError("a topic's arrays differ in length")
    return layout.numbers(cdr.stack(messages.payloads))


class Recording:
    """`parts` streams the cycles. The other attributes fill up as it goes.

    `damage` says which parts of the file could not be read. It is also logged, unless `quiet`.
    """

    def __init__(self, path: str | Path, quiet: bool = False) -> None:
        self.path = Path(path).expanduser()
        self.format = topics.Format(0, [], {}, {})
        self.urdf = ""
        self.parameters: list[tuple[float, dict[str, Any]]] = []
        self.events: list[tuple[float, dict[str, str]]] = []
        self.notes: list[tuple[float, str]] = []
        self.marks: list[Mark] = []
        self.incidents: list[Incident] = []
        self.damage: list[str] = []
        self.lost = 0
        self._quiet = quiet

    def parts(self) -> Iterator[Part]:
        """Read the file, once."""
        if bag_files(self.path):
            for batch in read_batches(self.path, _is_ours, self._note_damage):
                try:
                    yield self._take(batch)
                except (ValueError, KeyError, TypeError, SerdeError) as error:
                    raise ContactControlError(f"{self.path} is damaged: {error}") from None
        if self.damage and not self.format.format_version:
            raise ContactControlError(
                f"{self.path} has lost its start, which says what its cycles hold. For its joint "
                "states, use `contact-control replay LOG --config FILE --report PAGE`"
            )
        if not self.format.format_version:
            raise ContactControlError(
                f"{self.path} is not a recording of this package, or holds no cycle. "
                "For any other log, use `contact-control replay LOG --config FILE --report PAGE`"
            )

    def _note_damage(self, text: str) -> None:
        self.damage.append(text)
        if not self._quiet:
            _logger.warning("%s", text)

    def _take(self, batch: Batch) -> Part:
        part = Part()
        for topic, messages in sorted(batch.items(), key=lambda x: x[0].name != topics.FORMAT):
            times = np.array(messages.times) / 1e9
            if topic.name == topics.CYCLE:
                rows = _numbers(messages)
                for name, (first, size) in self.format.fields.items():
                    part.cycles[name] = rows[:, first : first + size]
            elif topic.name.startswith(topics.SIGNALS):
                part.signals[topic.name.removeprefix(topics.SIGNALS)] = times, _numbers(messages)
            elif topic.kind in (cdr.TEXT, cdr.COUNT, cdr.DIAGNOSTICS):
                for time, payload in zip(times.tolist(), messages.payloads, strict=True):
                    self._note(topic.name, time, cdr.decode(payload, topic.kind))
        return part

    def _note(self, topic: str, time: float, message: Any) -> None:
        if topic == topics.FORMAT:
            content = json.loads(message.data)
            check_format_version(content["format_version"], topics.FORMAT_VERSION, str(self.path))
            self.format = topics.Format(*(content[name] for name in vars(self.format)))
        elif topic == topics.DESCRIPTION:
            self.urdf = plain_urdf(message.data, f"the robot description in {self.path}")
        elif topic == topics.PARAMETERS:
            self.parameters.append((time, json.loads(message.data)))
        elif topic == topics.NOTES:
            self.notes.append((time, message.data))
        elif topic == topics.MARKS:
            enter(self.marks, Mark.from_json(message.data))
        elif topic == topics.INCIDENTS:
            self.incidents.append(Incident.from_json(time, message.data))
        elif topic == topics.LOST:
            self.lost = message.data
        elif topic == topics.EVENTS:
            for status in message.status:
                self.events.append((time, {pair.key: pair.value for pair in status.values}))
