"""The pieces of a cover. Importing this loads neither SciPy nor coal."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from robot_contact_control.arrays import Array
from robot_contact_control.model.shapes import Shape


@dataclass(frozen=True, eq=False)
class Piece:
    """A convex shape: the sum of a box, a disc about z, a ball and the hull of some corners.

    That is a box, a cylinder, a sphere or a capsule exactly, or a mesh's hull with a thin pad.
    """

    link: str
    joint: int  # the index of the joint that carries it; -1 on the base
    center: Array  # in that joint's frame
    rotation: Array = field(default_factory=lambda: np.eye(3))
    half: Array = field(default_factory=lambda: np.zeros(3))
    ring: float = 0.0
    radius: float = 0.0
    corners: Array = field(default_factory=lambda: np.zeros((0, 3)))  # in its own frame
    guessed: bool = False  # it stands in for geometry that is not known
    excess: float = 0.0  # m by which it stands out from the true surface, at most, as sampled
    headroom: float = np.inf  # the highest floor that it can get clear of

    @classmethod
    def of(cls, shape: Shape) -> "Piece":
        """Return a primitive as it is."""
        box, size = shape.kind == "box", float(shape.half[0])
        return cls(
            shape.link,
            shape.joint,
            np.array(shape.placement.translation),
            np.array(shape.placement.rotation),
            half=shape.half * (1.0 if box else np.array([0.0, 0.0, 1.0])),
            ring=size if shape.kind == "cylinder" else 0.0,
            radius=size if shape.kind == "capsule" else 0.0,
            guessed=shape.guessed,
        )

    def farthest(self, directions: Array) -> Array:
        """Return its farthest point along each unit direction, all in the joint's frame."""
        local = directions @ self.rotation
        across = local * [1.0, 1.0, 0.0]
        across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-12
        points = np.sign(local) * self.half + self.ring * across + self.radius * local
        if len(self.corners):
            points += self.corners[np.argmax(local @ self.corners.T, axis=1)]
        return np.asarray(self.center + points @ self.rotation.T)

    @property
    def extent(self) -> Array:
        """Half the size of a box around it, on its own axes."""
        corners = np.abs(self.corners).max(axis=0, initial=0.0)
        return np.asarray(self.half + corners + [self.ring, self.ring, 0.0] + self.radius)

    @property
    def bound(self) -> float:
        """The radius of a ball around it."""
        corners = np.linalg.norm(self.corners, axis=1).max(initial=0.0)
        return float(np.hypot(np.linalg.norm(self.half), self.ring) + corners + self.radius)


@dataclass(frozen=True, eq=False)
class Cover:
    """An arm's pieces, base first.

    Each pair is a piece, an earlier one, and the most clearance that they can be asked to keep.
    """

    pieces: tuple[Piece, ...]
    pairs: tuple[tuple[int, int, float], ...]
    unread: tuple[str, ...]  # why each mesh that is missing could not be read
    left_out: tuple[str, ...]  # links that other joints move, so that nobody knows where they are


@dataclass(frozen=True, eq=False)
class Skin:
    """The patches on all that one joint carries, a row for each, in that joint's frame."""

    links: NDArray[np.str_]
    points: Array
    normals: Array  # outward
    areas: Array
    exposed: Array  # the share of the joints' ranges over which no neighbouring link hides it
    guessed: bool  # a capsule stands in for geometry that is not known
    spacing: float  # m between patches


def directions(count: int) -> Array:
    """Return unit vectors spread evenly over a sphere."""
    heights = (2.0 * np.arange(count) + 1.0) / count - 1.0
    angles, across = np.pi * (3.0 - np.sqrt(5.0)) * np.arange(count), np.sqrt(1.0 - heights**2)
    return np.column_stack([across * np.cos(angles), across * np.sin(angles), heights])
