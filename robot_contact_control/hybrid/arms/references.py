"""Joint references for a strike: along the run-up, and from the impact to rest."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from robot_contact_control.arrays import Array
from robot_contact_control.hybrid.arms.surface import ArmOnSurface

_ROUNDING = 0.15  # of a ramp, at each end, in which the acceleration changes
RAMP_PEAK = 1 / (1 - _ROUNDING)  # of a ramp's acceleration, over its mean
_SAMPLES = 30  # in each stage of a motion
_LONGEST_HOP = 0.004  # m between two samples
_MOST_SAMPLES = 150
_FULL_POSE = 6  # joints


@dataclass(frozen=True, eq=False)
class JointReference:
    """Rows at rising `times`. `torque` is the whole feed-forward, gravity included."""

    times: Array
    q: Array
    v: Array
    a: Array
    torque: Array

    @classmethod
    def of(
        cls, surface: ArmOnSurface, times: Array, q: Array, v: Array, force: float = 0.0
    ) -> "JointReference":
        """Add the accelerations and the torques, with the tool pressing by `force`."""
        a = np.gradient(v, times, axis=0, edge_order=2)
        torque = np.array([surface.torque(q[k], v[k], a[k]) for k in range(len(times))])
        if force:
            torque -= force * np.array([surface.gap_slopes(row)[0] for row in q])
        return cls(times, q, v, a, torque)

    def at(self, time: float) -> tuple[Array, Array, Array]:
        """Return q, v and the torque. Outside the times they are those of the nearer end."""
        time = float(np.clip(time, self.times[0], self.times[-1]))
        first = min(int(np.searchsorted(self.times, time, "right")), len(self.times) - 1) - 1
        rows = slice(first, first + 2)
        cubic = CubicHermiteSpline(self.times[rows], self.q[rows], self.v[rows])
        share = float(np.interp(time, self.times[rows], (0, 1)))
        return cubic(time), cubic(time, 1), np.array([1 - share, share]) @ self.torque[rows]


@dataclass(frozen=True, eq=False)
class RunUp:
    """The tool's path: it speeds up along `direction`, cruises, and stops if it has met nothing.

    Meanwhile, in the first `sidestep_time`, it moves across by `sidestep`.
    """

    origin: Array
    direction: Array
    speed: float
    wait: float  # s before it speeds up
    ramp: float  # s of speeding up, and of braking
    brake: float  # the time at which it begins to stop
    sidestep: Array
    sidestep_time: float

    def at(self, times: Array) -> tuple[Array, Array]:
        """Return the tool's positions and velocities."""
        distance, speed = np.zeros_like(times), np.zeros_like(times)
        for sign, begin in ((self.speed, self.wait), (-self.speed, self.brake)):
            for jerk, at in ((1, 0), (-1, _ROUNDING), (-1, 1 - _ROUNDING), (1, 1)):
                s = np.maximum((times - begin) / self.ramp - at, 0)
                rise = sign * jerk * RAMP_PEAK / _ROUNDING * s**2 / 2
                distance, speed = distance + self.ramp * rise * s / 3, speed + rise
        s = np.clip(times / self.sidestep_time, 0, 1)
        across, rate = s**3 * (10 - 15 * s + 6 * s**2), 30 * (s * (1 - s)) ** 2 / self.sidestep_time
        position = (
            self.origin + np.outer(distance, self.direction) + np.outer(across, self.sidestep)
        )
        return position, np.outer(speed, self.direction) + np.outer(rate, self.sidestep)

    def times(self, *marks: float) -> Array:
        """Return times that resolve each stage, and that include the marks."""
        changes = [0, self.wait, self.wait + self.ramp, self.sidestep_time, self.brake, *marks]
        ends = np.unique(np.round([*changes, self.brake + self.ramp], 6))
        lengths = np.linalg.norm(np.diff(self.at(ends)[0], axis=0), axis=1)
        middles = (ends[:-1] + ends[1:]) / 2
        ramping = (np.abs(middles - self.wait - self.ramp / 2) < self.ramp / 2) | (
            middles > self.brake
        )
        shares = np.diff(ends) * (
            ramping / self.ramp + (middles < self.sidestep_time) / self.sidestep_time
        )
        counts = np.clip(np.maximum(_SAMPLES * shares, lengths / _LONGEST_HOP), 1, _MOST_SAMPLES)
        stages = map(np.linspace, ends[:-1], ends[1:], np.ceil(counts).astype(int) + 1)
        return np.concatenate([[0.0], *(stage[1:] for stage in stages)])


def _resolver(jacobian: Array) -> Array:
    """Return the least joint speeds for each tool velocity, with as little turning as can be."""
    linear, angular = jacobian.reshape(2, 3, -1)
    moving = np.linalg.solve(linear @ linear.T + 1e-10 * np.eye(3), linear).T
    spare = angular - angular @ moving @ linear
    damping = 1e-8 if linear.shape[1] >= _FULL_POSE else 1e-2
    undoing = np.linalg.solve(spare @ spare.T + damping * np.eye(3), spare).T
    return np.asarray(moving - undoing @ angular @ moving)


def follow(
    surface: ArmOnSurface, q: Array, path: RunUp, times: Array
) -> tuple[JointReference, Array]:
    """Return the joints' motion along the path, and by how far the tool misses it at each time."""
    kinematics, (positions, velocities) = surface.kinematics, path.at(times)
    halfway = path.at((times[:-1] + times[1:]) / 2)[1]
    rows, speeds, misses = [q], [np.zeros_like(q)], [0.0]
    for k, h in enumerate(np.diff(times)):
        q = q + h * _resolver(kinematics.tool_jacobian(q + h / 2 * speeds[-1])) @ halfway[k]
        resolver, miss = (
            _resolver(kinematics.tool_jacobian(q)),
            positions[k + 1] - kinematics.tool_pose(q)[0],
        )
        q = q + resolver @ miss
        rows.append(q)
        speeds.append(resolver @ velocities[k + 1])
        misses.append(float(np.linalg.norm(miss)))
    return JointReference.of(surface, times, np.array(rows), np.array(speeds)), np.array(misses)


def settle(
    surface: ArmOnSurface,
    q: Array,
    v: Array,
    span: tuple[float, float, float],
    force: float,
    slides: bool,
) -> JointReference:
    """Return a motion that leaves q at v and comes back to rest there.

    The tool point stays on the surface if it `slides`, and else at the surface's `point`.
    `span` has its first time, that of the impact, and its last. Before the impact it is extended.
    """
    first, impact, last = span
    earlier = np.linspace(first, impact, _SAMPLES // 3 * (first < impact), endpoint=False)
    times = np.append(earlier, np.linspace(impact, last, _SAMPLES))
    s = np.maximum(times - impact, 0) / (last - impact)
    travel = (times - impact) * (1 - s) ** 3 * (1 + 3 * s)
    rate = (1 - s) ** 2 * (1 - 3 * s) * (1 + 5 * s)
    rows, speeds, kinematics = q + np.outer(travel, v), np.outer(rate, v), surface.kinematics
    out = np.outer(surface.response(q)[0], surface.normal) if slides else surface.sticking(q)[0]
    for row, speed in zip(rows, speeds, strict=True):
        for _ in range(8):
            row -= out @ (kinematics.tool_pose(row)[0] - surface.point)
        jacobian = kinematics.tool_jacobian(row)[:3]
        for _ in range(4):
            speed -= out @ jacobian @ speed
    return JointReference.of(surface, times, rows, speeds, force)
