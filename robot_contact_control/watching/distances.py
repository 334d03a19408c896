"""How much room the arm has left before each constraint on its position acts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import coal
import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.layout.constraints import FAR
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.cover.pairs import geometry_of
from robot_contact_control.model.cover.pieces import Piece
from robot_contact_control.model.links import joint_placements
from robot_contact_control.realtime.cover import cover_of

_Pair = tuple[Piece, Piece, float]  # with the clearance that they keep


@dataclass(frozen=True)
class Room:
    """The least distance to one kind of constraint, beyond the margin that is kept from it."""

    constraint: str
    left: float
    unit: str  # m or rad
    where: str


class Distances:
    """Measures between the same shapes as the cycle does, which itself looks only when near."""

    def __init__(self, arm: Arm) -> None:
        self._arm, self._cover = arm, cover_of(arm)
        self._shapes: WeakKeyDictionary[Piece, Any] = WeakKeyDictionary()

    def rooms(
        self, q: Array, tool: Array, limits: Mapping[str, Any], surroundings: Sequence[Piece]
    ) -> list[Room]:
        """Return the room to each constraint that is set. `limits` are parameters by name."""
        if not np.isfinite(q).all():
            return []
        frames = [*joint_placements(self._arm, q), pin.SE3.Identity()]  # so that -1 is the base
        pieces, clearance = self._cover.pieces, limits["limits.clearance"]
        carried = [piece for piece in surroundings if piece.joint >= 0]
        moving = [piece for piece in pieces if piece.joint >= 0] + carried
        outer = [(a, b, clearance) for a in moving for b in surroundings if b.joint < 0]
        own = [(pieces[a], pieces[b], min(clearance, most)) for a, b, most in self._cover.pairs]
        own += [(a, b, clearance) for a in carried for b in pieces if b.joint < a.joint - 1]
        found = [
            self._joint_range(q, limits["limits.joint_margin"]),
            _workspace(tool, limits["limits.workspace.min"], limits["limits.workspace.max"]),
            _floor(frames, moving, limits["limits.floor"]),
            self._nearest("obstacle", frames, outer),
            self._nearest("self_collision", frames, own * bool(limits["limits.self_collision"])),
        ]
        return [room for room in found if room is not None]

    def _joint_range(self, q: Array, margin: float) -> Room | None:
        arm = self._arm.narrowed(margin)
        rooms = np.minimum(q - arm.lower, arm.upper - q)
        if np.isinf(rooms[joint := int(rooms.argmin())]):
            return None
        unit = "m" if arm.prismatic[joint] else "rad"
        return Room("joint_range", float(rooms[joint]), unit, arm.joint_names[joint])

    def _nearest(self, kind: str, frames: list[pin.SE3], pairs: list[_Pair]) -> Room | None:
        """Balls around the shapes say which pairs need not be measured."""
        pieces = {piece for pair in pairs for piece in pair[:2]}
        centers = {piece: frames[piece.joint].act(piece.center) for piece in pieces}
        bounds = {piece: piece.bound for piece in pieces}
        apart = np.reshape([centers[a] - centers[b] for a, b, _ in pairs], (-1, 3))
        least = np.linalg.norm(apart, axis=1) - [bounds[a] + bounds[b] + c for a, b, c in pairs]
        best = None
        for index in np.argsort(least):
            if best is not None and least[index] >= best.left:
                break
            a, b, clearance = pairs[index]
            left = self._distance(frames, a, b) - clearance
            if best is None or left < best.left:
                best = Room(kind, left, "m", f"{a.link} to {b.link}")
        return best

    def _distance(self, frames: list[pin.SE3], *pair: Piece) -> float:
        arguments, pads = [], 0.0
        for piece in pair:
            if piece not in self._shapes:
                self._shapes[piece] = geometry_of(piece)
            shape, placement, pad = self._shapes[piece]
            pose, pads = frames[piece.joint] * placement, pads + pad
            arguments += [shape, coal.Transform3s(pose.rotation, pose.translation)]
        request, result = coal.DistanceRequest(), coal.DistanceResult()
        return float(coal.distance(*arguments, request, result)) - pads


def _workspace(tool: Array, lower: Array, upper: Array) -> Room | None:
    walls = np.concatenate([lower, upper])
    rooms = np.where(np.abs(walls) < FAR, np.concatenate([tool - lower, upper - tool]), np.inf)
    if np.isinf(rooms[face := int(rooms.argmin())]):
        return None
    where = f"{'min' if face < 3 else 'max'} {'xyz'[face % 3]}"
    return Room("workspace", float(rooms[face]), "m", where)


def _floor(frames: list[pin.SE3], pieces: Iterable[Piece], height: float) -> Room | None:
    def room(piece: Piece) -> Room:
        frame = frames[piece.joint]
        lowest = frame.act(piece.farthest(-frame.rotation[2:])[0])[2]
        return Room("floor", float(lowest - height), "m", piece.link)

    rooms = (room(piece) for piece in pieces if height > -FAR and piece.headroom >= height)
    return min(rooms, key=lambda found: found.left, default=None)
