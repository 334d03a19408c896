"""Follows an arm through its block, which it maps read-only. It opens no socket, not even ROS's."""

import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from robot_contact_control.contact.events import ContactEvent, EventTracker
from robot_contact_control.errors import RunError
from robot_contact_control.kernels.layout.codes import Watcher
from robot_contact_control.model.cover.pieces import Piece
from robot_contact_control.parameters.schema import CONTROLLER, DETECTOR
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.ring import RingReader
from robot_contact_control.realtime.setup import no_arm, read_setup
from robot_contact_control.realtime.shared import HOST, POLICY, RECORDER, SharedBlock
from robot_contact_control.realtime.solids import unpack_surroundings
from robot_contact_control.robot.state import RobotState
from robot_contact_control.watching.distances import Distances
from robot_contact_control.watching.status import Loop, Status, margins

_RECENT = 1.0  # s of the plant's time for which a peak is shown
_MOST_READS = 25  # that are kept for it, should the plant's clock stand still
_BACKLOG = 1000  # records
_STALL_TIME = 0.5  # s
_NODES = {**{w.name.lower(): w.value for w in Watcher}, "recorder": RECORDER, "policy": POLICY}
_LIMITS = ("workspace.min", "workspace.max", "floor", "clearance", "self_collision", "joint_margin")


class LiveArm:
    """Raises if no arm runs at `path`. Call `read` a few times a second, and `close` at the end."""

    def __init__(self, path: Path) -> None:
        if (shared := SharedBlock.attach(path, read_only=True)) is None:
            raise no_arm()
        try:
            setup = read_setup(path)
        except BaseException:
            shared.close()
            raise
        self._shared, self._block, self.arm = shared, shared.block, setup.arm
        known = {p.name: setup.values[p.name] for p in (*CONTROLLER, *DETECTOR)}
        # No law is run here, so a user's code is not loaded.
        self._settings = Settings(self.arm, {**known, "plugins": "", "mode": "position"})
        self._ring, self._tracker = RingReader(self._block, _BACKLOG), EventTracker(self._settings)
        self._distances = Distances(self.arm)
        self._recent: deque[Any] = deque(maxlen=_MOST_READS)
        self._heard, self._contact = time.monotonic(), ""
        self._surroundings: tuple[int, tuple[Piece, ...]] = -1, ()

    def close(self) -> None:
        """Let go of the block."""
        self._shared.close()

    @property
    def has_ended(self) -> bool:
        """Whether the nodes and the loop have gone, or have made way for new ones."""
        shared = self._shared
        return not (shared.is_current() and any(map(shared.is_held, (HOST, Watcher.CONTROLLER))))

    @property
    def limits(self) -> dict[str, Any]:
        """The parameters of the constraints on position, as they are in force."""
        gains: Any = self._block.state.gains
        found = {}
        for name in (f"limits.{name}" for name in _LIMITS):
            field = name.replace(".", "_")
            found[name] = gains["tuning" if field in gains.tuning.dtype.names else "options"][field]
        return {name: value.tolist() for name, value in found.items()}

    @property
    def surroundings(self) -> tuple[Piece, ...]:
        """The obstacles, and what the tool carries. It stays the same object until they change."""
        if (sequence := int(self._block.surroundings.sequence)) != self._surroundings[0]:
            with suppress(RunError):
                self._surroundings = sequence, unpack_surroundings(self._block.surroundings)
        return self._surroundings[1]

    def read(self) -> tuple[Any, list[ContactEvent]]:
        """Return the records since the last call, and the contacts' events in them."""
        events = self._tracker.feed(records := self._ring.read())
        for event in events:
            self._contact = f"at {event.time:.1f} s, {describe_contact(event.key_values())}"
        if len(records):
            self._recent.append(records)
            self._heard = time.monotonic()
            while abs(records["time"][-1] - self._recent[0]["time"][-1]) > _RECENT:
                self._recent.popleft()
        return records, events

    def status(self) -> Status | None:
        """Return the state as of the last `read`; None until a cycle has run."""
        if not self._recent:
            return None
        records = np.concatenate(self._recent)
        state = RobotState.from_record(records[-1], self._settings)
        return Status(
            time=state.time,
            active=state.enabled,
            phase=state.phase,
            mode=state.mode,
            fault=state.fault,
            message=state.message,
            constraint=state.constraint,
            has_sensor=state.has_sensor,
            external_wrench=state.external_wrench,
            target_wrench=state.target_wrench,
            position=state.position,
            commanded_position=records["commanded_position"][-1],
            last_contact=self._contact,
            margins=margins(records, self._block, self.arm),
            rooms=self._distances.rooms(state.q, state.position, self.limits, self.surroundings),
            loop=self._loop(),
        )

    def _loop(self) -> Loop:
        timing, stalled = self._block.timing, time.monotonic() - self._heard > _STALL_TIME
        state = "gone" if not self._shared.is_held(HOST) else "stalled" if stalled else "running"
        times = float(timing.period), float(timing.mean_compute), float(timing.worst_compute)
        counts = int(timing.cycles), int(timing.late_cycles)
        nodes = [name for name, slot in _NODES.items() if self._shared.is_held(slot)]
        return Loop(state, *times, *counts, bool(timing.realtime), nodes)


def describe_contact(event: dict[str, str]) -> str:
    """Return a line for an event's keys and values."""
    kind = "expected" if event.get("expected") == "true" else "unexpected"
    ended = f" ended, peak {event.get('peak_force')}" if event.get("kind") == "end" else None
    force = ended or f", {event.get('force')}"
    return f"{kind} on {event.get('link')}{force} N (confidence {event.get('confidence')})"
