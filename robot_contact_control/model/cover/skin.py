"""The outside of a cover, cut into patches: the places at which an arm can be touched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.cover.pieces import Piece, Skin, directions
from robot_contact_control.model.cover.surfaces import hull_of

_CELLS = 110  # grid cells' worth of area on each joint; a cell may hold several patches
_SAMPLES = 1500  # on each joint, which are merged into its patches
_OUTLINE = np.vstack([directions(80), np.eye(3), -np.eye(3)])
_BURIED = 0.001  # m inside another piece
_POINT_RADIUS = 1e-4  # m, given to a piece that has no size
_TURNS = (0.2, 0.5, 0.8)  # of a joint's range, at which its two links are tried on each other
_STEPS = np.array([0.7548776662466927, 0.5698402909980532])  # fill a square evenly


def cut_skins(arm: Arm, pieces: Sequence[Piece]) -> list[Skin]:
    """Return each joint's skin."""
    pieces = [p if p.bound > 0.0 else replace(p, radius=_POINT_RADIUS) for p in pieces]
    solid = [(p, hull_of(p.farthest(_OUTLINE @ p.rotation.T))) for p in pieces]
    bodies = [[s for s in solid if s[0].joint == joint] for joint in range(-1, arm.model.nv)]
    return [_skin(arm, joint, bodies) for joint in range(arm.model.nv)]


def _skin(arm: Arm, joint: int, bodies: list[list[tuple[Piece, ConvexHull]]]) -> Skin:
    pieces, hulls = zip(*bodies[joint + 1], strict=True)
    owners, points, normals, area = _outside(hulls)
    spacing = float(np.sqrt(area * len(points) / _CELLS))
    facing = np.argmax(np.hstack([normals, -normals]), axis=1)
    cells = np.floor((points - points.min(axis=0)) / spacing).astype(int)
    keys = np.column_stack([owners, facing, cells]).T
    keys = np.ravel_multi_index(tuple(keys), keys.max(axis=1) + 1)
    _, first, patch, counts = np.unique(keys, True, True, True)
    sums = np.zeros((len(first), 6))
    np.add.at(sums, patch, np.hstack([points, normals]))
    points, normals = sums[:, :3] / counts[:, None], sums[:, 3:]
    return Skin(
        links=np.array([piece.link for piece in pieces])[owners[first]],
        points=points,
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        areas=np.asarray(area * counts),
        exposed=_exposed(arm, joint, points, [[hull for _, hull in body] for body in bodies]),
        guessed=any(piece.guessed for piece in pieces),
        spacing=spacing,
    )


def _outside(hulls: Sequence[ConvexHull]) -> tuple[NDArray[np.int64], Array, Array, float]:
    """Return even samples of a union's surface: their hulls, points, normals, and each's area."""
    triangles = np.vstack([hull.points[hull.simplices] for hull in hulls])
    edges = triangles[:, 1:] - triangles[:, :1]
    ends = np.cumsum(np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2)
    area, order = float(ends[-1]) / _SAMPLES, np.arange(_SAMPLES) + 0.5
    chosen, shares = np.searchsorted(ends, area * order), np.outer(order, _STEPS) % 1.0
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1.0, 1.0 - shares, shares)
    points = triangles[chosen, 0] + np.einsum("pk,pki->pi", shares, edges[chosen])
    normals = np.vstack([hull.equations[:, :3] for hull in hulls])[chosen]
    owners = np.repeat(np.arange(len(hulls)), [len(hull.simplices) for hull in hulls])[chosen]
    # A step outward, so that two pieces that meet face to face hide each other.
    outside = ~_inside(hulls, points + 2.0 * _BURIED * normals)
    return owners[outside], points[outside], normals[outside], area


def _exposed(arm: Arm, joint: int, points: Array, bodies: list[list[ConvexHull]]) -> Array:
    hidden, data = np.zeros((len(_TURNS), len(points)), bool), arm.model.createData()
    for between in range(joint, min(joint + 2, arm.model.nv)):
        lower, upper = np.clip([arm.lower[between], arm.upper[between]], -np.pi, np.pi)
        for row, share in zip(hidden, _TURNS, strict=True):
            q = np.full(arm.model.nv, lower + share * (upper - lower))
            pin.forwardKinematics(arm.model, data, q)
            placement = data.liMi[between + 1]
            if between > joint:
                placement = placement.inverse()
            moved = points @ placement.rotation.T + placement.translation
            row |= _inside(bodies[joint if between == joint else joint + 2], moved)
    return np.asarray(1.0 - hidden.mean(axis=0))


def _inside(hulls: Sequence[ConvexHull], points: Array) -> NDArray[np.bool_]:
    inside = np.zeros(len(points), bool)
    for hull in hulls:
        near = np.flatnonzero(((points > hull.min_bound) & (points < hull.max_bound)).all(axis=1))
        heights = points[near] @ hull.equations[:, :3].T + hull.equations[:, 3]
        inside[near] |= heights.max(axis=1, initial=-np.inf) < -_BURIED
    return inside
