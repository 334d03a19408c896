"""Boils a recording down to what the report shows, in one pass and in bounded memory."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.laws.table import FIRST_USERS_MODE, mode_name
from robot_contact_control.recording.incidents import FAULT, REFLEX, Incident
from robot_contact_control.recording.recorded import Recording
from robot_contact_control.recording.report.envelope import Envelope
from robot_contact_control.recording.topics import TRUE_FORCE

STATES = ("mode", "phase", "fault")
_AS_RECORDED = ("residual", "threshold", "tool_position", "reference_position")
_IF_RECORDED = (
    "contact_probability",
    "action_raw",
    "action",
    "grip_force",
    "gripper_opening",
    "load_mass",
    "commanded_stiffness",
)
_NO_FIGURES = "the recording holds no figures for it; docs/faults.md gives its cause and remedy"
_LONGEST_LEAD = 1e5  # s; a clock that starts later is a date, and is plotted from its start


@dataclass(frozen=True)
class Contact:
    """A contact, with the keys of its last event."""

    start: float
    end: float
    details: dict[str, str]


def _with_norm(forces: Array) -> Array:
    return np.column_stack([forces[:, :3], np.linalg.norm(forces[:, :3], axis=1)])


def _turn(quaternions: Array, start: Array) -> Array:
    """Return the rotation vectors from `start`, in degrees on base axes; NaN for no rotation."""
    pairs = np.array(np.broadcast_arrays(quaternions, start))
    valid, turns = _is_rotation(pairs).all(axis=0), np.full((len(quaternions), 3), np.nan)
    if valid.any():
        to, origin = map(Rotation.from_quat, pairs[:, valid])
        turns[valid] = (to * origin.inv()).as_rotvec(degrees=True)
    return turns


def _is_rotation(quaternions: Array) -> Array:
    return np.asarray(np.abs(np.hypot.reduce(quaternions, axis=-1) - 1.0) < 0.1)


class Overview:
    """Envelopes of the cycles' fields and of the signals, and the changes of each state."""

    def __init__(self, path: str | Path) -> None:
        self.recording = Recording(path)
        self.curves: dict[str, Envelope] = defaultdict(Envelope)
        self.signals: dict[str, Envelope] = defaultdict(Envelope)
        self.changes: dict[str, list[tuple[float, str]]] = {name: [] for name in STATES}
        self.chatter: list[tuple[float, float, float]] = []  # time, Hz and the N/m implied
        self.cycles = 0
        self.start, self.end = np.inf, -np.inf
        self.has_sensor = False
        self._first_orientation = np.zeros(4)
        self._previous: float | None = None
        for part in self.recording.parts():
            if part.cycles:
                self._take(part.cycles)
            for name, (times, values) in part.signals.items():
                forces = name == TRUE_FORCE and values.shape[1] >= 3
                self.signals[name].extend(times, _with_norm(values) if forces else values)
        if not self.cycles:
            raise ContactControlError(f"{path} holds no cycle")
        self.origin = self.start if self.start > _LONGEST_LEAD else 0.0
        self.marks = sorted(self.recording.marks, key=lambda mark: mark.start)
        self.contacts = self._pair_events()
        self.incidents = sorted(self.recording.incidents or self._bare(), key=lambda x: x.time)

    def shows(self, curve: str) -> bool:
        """Tell whether a field was recorded, and was ever anything but zero."""
        return curve in self.curves and bool(np.any(self.curves[curve].line()[1] != 0.0))

    def _take(self, cycles: dict[str, Array]) -> None:
        times = cycles["time"][:, 0]
        self.cycles += len(times)
        self.start, self.end = min(self.start, times.min()), max(self.end, times.max())
        self.has_sensor |= bool(cycles["has_sensor"].any())
        thresholds = np.where(cycles["threshold"] > 0.0, cycles["threshold"], np.nan)
        enabled = np.where(cycles["enabled"], 1.0, np.nan)
        curves = {name: cycles[name] for name in _AS_RECORDED} | {
            "threshold": thresholds,
            "level": np.fmax.reduce(np.abs(cycles["residual"]) / thresholds, axis=1),
            "force": _with_norm(cycles["external_wrench"]),
            "target": _with_norm(-cycles["target_wrench"]) * enabled,
            "moment": _with_norm(cycles["external_wrench"][:, 3:]),
            "target_moment": _with_norm(-cycles["target_wrench"][:, 3:]) * enabled,
            "step": 1e3 * np.diff(times, prepend=self._previous or np.nan),
        }
        curves |= {name: cycles[name] for name in _IF_RECORDED if name in cycles}
        curves |= self._orientations(cycles, enabled) | self._commands(cycles, enabled)
        if "chatter_frequency" in cycles:
            self._take_chatter(
                times, cycles["chatter_frequency"][:, 0], cycles["chatter_stiffness"][:, 0]
            )
        self._previous = times[-1]
        for name, values in curves.items():
            self.curves[name].extend(times, values)
        for name, changes in self.changes.items():
            codes = cycles[name][:, 0]
            codes = np.where(cycles["enabled"][:, 0], codes, -1) if name == "mode" else codes
            for index in np.flatnonzero(np.diff(codes, prepend=np.inf)):
                label = self.recording.format.codes[name].get(f"{codes[index]:.0f}", "inactive")
                if name == "mode" and codes[index] >= FIRST_USERS_MODE:
                    label = mode_name({name: codes[index], "law_name": cycles["law_name"][index]})
                if not changes or changes[-1][1] != label:
                    changes.append((float(times[index]), label))

    def _orientations(self, cycles: dict[str, Array], enabled: Array) -> dict[str, Array]:
        tool, reference = cycles["tool_orientation"], cycles["reference_orientation"]
        if not _is_rotation(self._first_orientation):
            self._first_orientation = tool[_is_rotation(tool).argmax()]
        return {
            "tool_turn": _turn(tool, self._first_orientation),
            "reference_turn": _turn(reference, self._first_orientation) * enabled,
            "turn_error": np.linalg.norm(_turn(reference, tool) * enabled, axis=1),
        }

    def _commands(self, cycles: dict[str, Array], enabled: Array) -> dict[str, Array]:
        """An older recording has none, and a demonstration's are all zeros."""
        if (orientation := cycles.get("commanded_orientation")) is None or not orientation.any():
            return {}
        return {
            "commanded_position": cycles["commanded_position"] * enabled,
            "commanded_turn": _turn(orientation, self._first_orientation) * enabled,
            "commanded_force": _with_norm(-cycles["commanded_wrench"]) * enabled,
            "commanded_moment": _with_norm(-cycles["commanded_wrench"][:, 3:]) * enabled,
        }

    def _take_chatter(self, times: Array, frequency: Array, stiffness: Array) -> None:
        """The cycle repeats its last finding, so a change is a new one."""
        last = self.chatter[-1][2] if self.chatter else 0.0
        for i in np.flatnonzero((np.diff(stiffness, prepend=last) != 0.0) & (frequency > 0.0)):
            self.chatter.append((float(times[i]), float(frequency[i]), float(stiffness[i])))

    def _bare(self) -> list[Incident]:
        """Name the faults and the reflexes of a recording that holds no words for them."""
        faults = [(time, FAULT, name) for time, name in self.changes["fault"] if name != "none"]
        reflexes = [(time, REFLEX, "") for time, name in self.changes["phase"] if name == REFLEX]
        return [Incident(*found, _NO_FIGURES) for found in faults + reflexes]

    def _pair_events(self) -> list[Contact]:
        contacts: list[Contact] = []
        is_open = False
        for time, details in self.recording.events:
            if details.get("kind") == "start":
                contacts.append(Contact(time, self.end, details))
            else:  # a recording may begin in the middle of a contact
                contacts.append(
                    Contact(contacts.pop().start if is_open else self.start, time, details)
                )
            is_open = details.get("kind") == "start"
        return contacts
