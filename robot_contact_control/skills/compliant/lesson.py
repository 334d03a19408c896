"""Works out from a demonstration where the teacher pressed, on what, and how hard."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, binary_opening, gaussian_filter1d, median_filter

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import Arm
from robot_contact_control.skills.compliant.demonstration import LONGEST, Demonstration
from robot_contact_control.skills.compliant.paths import ToolPath

STEP = 0.02  # s between samples
NO_SENSOR = (
    "the demonstration has no wrist sensor's forces, and the joints feel the teacher's hand and "
    "the surface alike"
)
HAND_SENSED = "the teacher held the tool itself, so the sensor felt the hand as well as the surface"
REMEDY = "to teach forces, use a wrist sensor and hold the arm behind it"
_PRESSED = 2.0  # N
_SHORTEST = 7  # samples of a press, and of a gap between two
_SLIDING = 0.004  # m/s
_STEEPEST = 0.75  # the sine of the largest angle by which friction tilts a force
_ALONG = 0.85  # the cosine of the tool's angle to the normal
_DRIVING, _DRIVEN_SHARE = 1.0, 0.2  # N along the motion, and for how much of it


@dataclass(frozen=True, eq=False)
class Lesson:
    """A sample for each `STEP`. Away from a press, the normal is that of the nearest one."""

    path: ToolPath
    forces: Array  # N along the normal; zero where the teacher did not press
    normals: Array
    doubt: str  # why the forces are not known, or nothing

    @property
    def presses_along_tool(self) -> bool:
        """Whether the teacher pressed, and always with the tool's z axis towards the surface."""
        aligned = -np.sum(self.path.rotations[:, :, 2] * self.normals, axis=1)[self.forces > 0]
        return bool(aligned.size and aligned.min() > _ALONG)

    @classmethod
    def of(cls, arm: Arm, shown: Demonstration) -> "Lesson":
        """Return what a demonstration teaches, or raise if it is none."""
        _check(arm, shown)
        times = np.arange(0, shown.times[-1] - shown.times[0] + STEP / 2, STEP)
        path = ToolPath.of_joints(arm, times, _resampled(shown, shown.q, times))
        nothing = np.zeros(len(times)), np.zeros((len(times), 3))
        if shown.forces is None:
            return cls(path, *nothing, NO_SENSOR)
        forces, velocities = (
            _resampled(shown, shown.forces, times),
            np.gradient(path.positions, STEP, axis=0),
        )
        speeds, sizes = np.linalg.norm(velocities, axis=1), np.linalg.norm(forces, axis=1)
        headings, moving = velocities / (speeds[:, None] + 1e-12), speeds > _SLIDING
        driving = np.sum(forces * headings, axis=1)
        if moving.any() and np.mean(driving[moving] > _DRIVING) > _DRIVEN_SHARE:
            return cls(path, *nothing, HAND_SENSED)  # a surface never drives the tool
        padded, window = np.pad(sizes > _PRESSED, _SHORTEST, "edge"), np.ones(_SHORTEST)
        pressed = binary_opening(binary_closing(padded, window), window)[_SHORTEST:-_SHORTEST]
        if not pressed.any():
            return cls(path, *nothing, "")
        sliding = pressed & moving & (np.abs(driving) < _STEEPEST * sizes)
        normals = forces - (sliding * driving)[:, None] * headings
        # Friction hides the normal while the tool stands, so the sliding nearby counts far more.
        weights = (pressed * np.where(sliding, 1.0, 1e-4) / (sizes + 1e-9))[:, None]
        normals = gaussian_filter1d(weights * normals, 4, axis=0, truncate=10)
        known = np.flatnonzero(pressed)
        normals = normals[
            known[
                np.interp(np.arange(len(times)), known, np.arange(len(known))).round().astype(int)
            ]
        ]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        sizes = median_filter(np.sum(forces * normals, axis=1), _SHORTEST)  # without any impact
        return cls(path, pressed * np.maximum(sizes, 0.5), normals, "")


def _check(arm: Arm, shown: Demonstration) -> None:
    count, tables = np.size(shown.times), [shown.times, shown.q]
    shapes = [(count,), (count, len(arm.joint_names)), (count, 3)]
    tables += [] if shown.forces is None else [shown.forces]
    for table, shape in zip(tables, shapes, strict=False):
        if np.shape(table) != shape or not np.isfinite(table).all():
            raise ContactControlError("the demonstration is of another arm, or is damaged")
    rising = count > 1 and (np.diff(shown.times) >= 0).all()
    if not (rising and 2 * STEP <= shown.times[-1] - shown.times[0] <= LONGEST + 1):
        raise ContactControlError(f"a demonstration's times must rise, for up to {LONGEST:g} s")


def _resampled(shown: Demonstration, values: Array, times: Array) -> Array:
    """Return values at other times, without the hand's tremor and the sensor's noise."""
    fine = np.linspace(0, times[-1], 4 * len(times) - 3) + shown.times[0]
    columns = [np.interp(fine, shown.times, column) for column in np.transpose(values)]
    return np.asarray(gaussian_filter1d(np.array(columns).T, 6, axis=0, mode="nearest")[::4])
