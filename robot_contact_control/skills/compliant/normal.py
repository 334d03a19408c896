"""The normal of a surface, from how a tool rises and falls as it slides over it."""

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.skills.compliant.vectors import across, cross, length, unit

# The surface's height over the tool, and its derivatives ahead and to the side. `GIVE` is how far
# the surface and the gears yield to a sensed force, or else to the friction of a sideways motion.
HEIGHT, SLOPE, LEAN, BEND, TWIST, SIDE_BEND, BEND_RATE, GIVE = range(8)
_DOUBTS = np.array([2e-4, 0.1, 0.07, 6.0, 1.0, 5.0, 150.0, 1e-4])  # at the start, in m and rad
_DRIFTS = np.array([0.0, 0.0, 0.0, 2.5, 4.0, 15.0, 1000.0, 1.2e-4])  # likewise, per √m
_SENSED_DRIFT = 3.0  # times those: a steadier force leaves less noise in the height
_HEIGHT_NOISE = 3e-6  # m √m
_FORCE_NOISE = 2e-3  # rad √m, of the force's direction
_GIVING_FORCE = 4.0  # N of sensed force, for which `GIVE` stands
_COURSE_SPAN = 0.002  # m over which the direction of sliding is averaged
_TIGHTEST = 40.0  # 1/m of curvature


class Normal:
    """A Kalman filter of the surface's shape, in a frame that moves with the tool.

    The slope across the way shows in a sensor's force, since friction lies along the motion.
    Without a sensor it shows only if the tool weaves.
    """

    def __init__(self, normal: Array, heading: Array) -> None:
        self.normal, self.heading = normal, unit(across(heading, normal))
        self._shape, self._covariance = np.zeros(8), np.diag(_DOUBTS**2)
        self._course = self.heading
        self._first_force: float | None = None

    @property
    def turning(self) -> Array:
        """The normal's turn for each metre ahead."""
        bend, twist = np.clip(self._shape[[BEND, TWIST]], -_TIGHTEST, _TIGHTEST)
        return np.asarray(twist * self.heading - bend * cross(self.normal, self.heading))

    def update(self, moved: Array, force: Array | None) -> None:
        """Take a step of the tool, and the sensor's force."""
        normal, heading, side = self.normal, self.heading, cross(self.normal, self.heading)
        ahead, aside, way = moved @ heading, moved @ side, length(across(moved, normal)) + 1e-12
        step = np.eye(8)
        step[[HEIGHT, SLOPE, LEAN, BEND], [SLOPE, BEND, TWIST, BEND_RATE]] = ahead
        step[[HEIGHT, SLOPE, LEAN], [LEAN, TWIST, SIDE_BEND]] = aside
        self._shape = step @ self._shape
        self._shape[HEIGHT] -= moved @ normal
        drifts = _DRIFTS * (1.0 if force is None else _SENSED_DRIFT)
        self._covariance = step @ self._covariance @ step.T + np.diag(way * drifts**2)
        self._course = unit(self._course + moved / _COURSE_SPAN)
        load = float(self._course @ side)
        if force is not None:
            self._first_force = self._first_force or float(force @ normal)
            load = (self._first_force - float(force @ normal)) / _GIVING_FORCE
            lean = -float(unit(across(force, self._course)) @ side)
            self._measure({LEAN: 1.0}, lean, _FORCE_NOISE**2 / way)
        self._measure({HEIGHT: 1.0, GIVE: load}, 0.0, _HEIGHT_NOISE**2 / way)
        turn = pin.exp3(self._shape[LEAN] * heading - self._shape[SLOPE] * side)
        self.normal, self.heading, self._shape[[SLOPE, LEAN]] = turn @ normal, turn @ heading, 0.0

    def _measure(self, weights: dict[int, float], value: float, variance: float) -> None:
        row = np.zeros(8)
        row[list(weights)] = list(weights.values())
        shared = self._covariance @ row
        gain = shared / (row @ shared + variance)
        self._shape += gain * (value - row @ self._shape)
        self._covariance -= np.outer(gain, shared)
