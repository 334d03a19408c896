"""The move away from a contact, judged by where the arm really went.

A soft arm with friction and a wrong model lags its reference by millimetres. So each push moves
the reference on by whatever the encoders say is still missing.
"""

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.tasks.links import LinkPoint, touched_point
from robot_contact_control.tasks.motion import ArmState, Trajectory
from robot_contact_control.tasks.paths import progress, through

ENOUGH = 0.9  # of the distance
MOST_PUSHES = 4
_LARGEST_STEP = 0.2  # rad or m of any joint in one push
_ALONG_WEIGHT = 30.0  # against 1 for straying sideways
_TURNING_WEIGHT = 0.2  # m per rad of the tool
_JOINT_WEIGHT = 0.02  # m per rad


class BackOff:
    """Moves the touched point along the contact's normal, and the tool off any pressed surface."""

    def __init__(
        self,
        kinematics: Kinematics,
        q: Array,
        event: ContactEvent,
        surface_normal: Array | None,
        distance: float,
    ) -> None:
        arm, tool = kinematics.arm, kinematics.tool_pose(q)[0]
        self._kinematics, self._distance = kinematics, distance
        self._points = [LinkPoint.at(arm, event.joint, q, touched_point(kinematics, q, event))]
        self._normals = [np.array(event.normal)]
        if surface_normal is not None:
            self._points.append(LinkPoint.at(arm, len(q) - 1, q, tool))
            self._normals.append(surface_normal)
        self._starts = [point.position(q) for point in self._points]
        self._pushes = 0

    def displacements(self, q: Array) -> Array:
        """Return how far each point has come along its normal, the touched one first."""
        parts = zip(self._points, self._starts, self._normals, strict=True)
        return np.array([normal @ (point.position(q) - start) for point, start, normal in parts])

    def is_done(self, q: Array) -> bool:
        """Tell whether every point has come far enough."""
        return bool(self.displacements(q).min() >= ENOUGH * self._distance)

    def push(self, state: ArmState, speed: float) -> Trajectory | None:
        """Return the next move, or None if the arm cannot get further."""
        missing = np.clip(self._distance - self.displacements(state.q), 0.0, 2 * self._distance)
        step = self._joint_step(state.q, missing)
        self._pushes += 1
        if self._pushes > MOST_PUSHES or np.abs(step).max() > _LARGEST_STEP:
            return None
        arm, start = self._kinematics.arm, state.trajectory_start
        start = np.clip(start, np.minimum(arm.lower, state.q), np.maximum(arm.upper, state.q))
        end = np.clip(start + step, np.minimum(arm.lower, start), np.maximum(arm.upper, start))
        times, shares = progress(float(missing.max()), speed)
        return through(times, start + np.outer(shares, end - start))

    def _joint_step(self, q: Array, missing: Array) -> Array:
        """Solve for the missing distances, with the least straying, turning and joint motion."""
        jacobians = [point.jacobian(q) for point in self._points]
        along = [n @ jacobian for n, jacobian in zip(self._normals, jacobians, strict=True)]
        turning = self._kinematics.tool_jacobian(q)[3:]
        rows = np.vstack(
            [
                _ALONG_WEIGHT * np.array(along),
                *jacobians,
                _TURNING_WEIGHT * turning,
                _JOINT_WEIGHT * np.eye(len(q)),
            ]
        )
        wanted = np.zeros(len(rows))
        wanted[: len(missing)] = _ALONG_WEIGHT * missing
        return np.asarray(np.linalg.lstsq(rows, wanted, rcond=None)[0], dtype=float)
