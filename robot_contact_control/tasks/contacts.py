"""Turns contacts into obstacles.

A contact shows one point of something whose extent is unknown. The guess is a column behind that
point, which stands on something below and ends a little higher, and is larger after each further
hit nearby. It is then cut back from where the arm has stood, and from where it must go.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.model.shapes import link_shapes
from robot_contact_control.tasks.links import joint_placements, touched_point, upward
from robot_contact_control.tasks.motion import Pose
from robot_contact_control.tasks.obstacles import Obstacle

MAX_CONTACTS = 16
_DEPTH = 0.08  # m beyond the point
_HALF_WIDTH = 0.06  # m, more at each further hit
_RISE = 0.08  # m above the point, more at each further hit
_DROP = 0.3  # m below it
_NEARBY = 0.3  # m
_LEVEL = 0.8  # the least upward or downward part of the normal of a floor or a ceiling
_SPACING = 0.01  # m between the points that stand for the arm
_GAP = 0.004  # m that is left around them
_THINNEST = 0.005  # m


@dataclass(frozen=True, eq=False)
class _Column:
    """A box in a frame at the touched point, whose x axis leads into the obstacle."""

    frame: pin.SE3
    lower: Array
    upper: Array

    def without(self, points: Array) -> "_Column | None":
        """Move faces in, each by the least share, until no point is inside. None if all is gone."""
        local = (points - self.frame.translation) @ self.frame.rotation
        lower, upper = self.lower.copy(), self.upper.copy()
        extents = np.concatenate([[_DEPTH], -lower[1:], upper]).clip(_THINNEST)
        while True:
            depths = np.hstack([local - lower, upper - local]) + _GAP
            inside = depths.min(axis=1) > 1e-9
            if not inside.any():
                return replace(self, lower=lower, upper=upper)
            local, shares = local[inside], depths[inside] / extents
            deepest = int(shares.min(axis=1).argmax())
            face = int(shares[deepest].argmin())
            cut = shares[deepest, face] * extents[face]
            if face < 3:
                lower[face] += cut
            else:
                upper[face - 3] -= cut
            if (upper - lower).min() < _THINNEST:
                return None

    def obstacle(self, name: str) -> Obstacle:
        centre = self.frame.act((self.lower + self.upper) / 2)
        size = (self.upper - self.lower).tolist()
        return Obstacle(name, "box", size, Pose(centre, self.frame.rotation))


class ContactMap:
    """Remembers the newest `MAX_CONTACTS` contacts."""

    def __init__(self, kinematics: Kinematics) -> None:
        self._kinematics = kinematics
        self._contacts: deque[tuple[_Column, Array]] = deque(maxlen=MAX_CONTACTS)

    def clear(self) -> None:
        """Forget them all."""
        self._contacts.clear()

    def add(self, event: ContactEvent, q: Array) -> None:
        """Take the contact that stopped the arm at `q`."""
        point, up = touched_point(self._kinematics, q, event), upward(self._kinematics, q)
        distances = [np.linalg.norm(c.frame.translation - point) for c, _ in self._contacts]
        hits = 1 + sum(distance < _NEARBY for distance in distances)
        inward, width = -np.array(event.normal), hits * _HALF_WIDTH
        if abs(slope := inward @ up) > _LEVEL:
            x = np.sign(slope) * up
            axes = pin.Quaternion.FromTwoVectors(np.eye(3)[0], x).matrix()
            lower, upper = [0.0, -width, -width], [_DROP if slope < 0 else _DEPTH, width, width]
        else:
            x = (inward - slope * up) / np.linalg.norm(inward - slope * up)
            axes = np.column_stack([x, np.cross(up, x), up])
            lower, upper = [0.0, -width, -_DROP], [_DEPTH, width, hits * _RISE]
        column = _Column(pin.SE3(axes, point), np.array(lower), np.array(upper))
        self._contacts.append((column, q))

    def obstacles(self, q: Array, goal: Pose, known: Sequence[Obstacle]) -> tuple[Obstacle, ...]:
        """Return boxes that touch neither the arm nor what it carries, at `q` or at the goal."""
        if not self._contacts:
            return ()
        arm = self._kinematics.arm
        carried = [obstacle.as_shape(arm) for obstacle in known if obstacle.on_tool]
        skin = self._skin + [(shape.joint, shape.surface(_SPACING)[0]) for shape in carried]

        def points_at(q: Array) -> Array:
            frames = joint_placements(arm, q)
            return np.vstack([p @ frames[j].rotation.T + frames[j].translation for j, p in skin])

        free = [points_at(q), goal.position[np.newaxis]]
        with suppress(ContactControlError):  # the planner will say that it is out of reach
            free.append(points_at(self._kinematics.inverse(goal.position, goal.rotation, q)))
        found = []
        for number, (column, stopped) in enumerate(self._contacts, 1):
            if cut := column.without(np.vstack([points_at(stopped), *free])):
                found.append(cut.obstacle(f"contact {number}"))
        return tuple(found)

    @cached_property
    def _skin(self) -> list[tuple[int, Array]]:
        """Points on the moving links, with the joint whose frame they are in."""
        shapes = link_shapes(self._kinematics.arm)
        return [(s.joint, s.surface(_SPACING)[0]) for s in shapes if s.joint >= 0]
