"""The hypotheses about a contact: where a force acts, which way, and how likely that is beforehand.

Each patch of the arm's cover is one, for a force into the surface. The tool point has two: for a
force along the tool, and in any direction. A grasp of each link is one more, and adds a moment. It
also stands for two contacts at once, and for a tool that the URDF leaves out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.cover.pieces import Skin
from robot_contact_control.realtime.cover import skins_of

_TOOL_POINT_SHARE = 0.25  # of all contacts
_HEAD_ON_SHARE = 0.5  # of those: the force lies along the tool
_GRASP_SHARE = 0.02
_GLANCING_SHARE = 0.1  # of the contacts on the skin: friction is high, or the arm is pulled
_GLANCING_STEP = 3  # one patch in so many stands for those
_HIDDEN_SHARE = 0.1  # what a patch counts for while a neighbouring link hides it
# A force's deviation from its size times the inward normal, across and along it, over its size:
_SPREAD = np.array([0.25, 0.25, 0.3])
_HEAD_ON_SPREAD = np.array([0.1, 0.1, 0.3])
_WIDE_SPREAD = np.array([0.7, 0.7, 0.4])
_FREE_SPREAD = 0.6  # of a force in any direction
_PATCH_BLUR = 0.25  # of the patches' spacing
_GUESSED_BLUR = 0.015  # of the reach
_TOOL_POINT_BLUR = 0.003  # likewise
_TOOL_BLUR = 0.1  # likewise


@dataclass(frozen=True, eq=False)
class Places:
    """Hypotheses on what one joint carries, a row for each, in that joint's frame.

    A force of size s is s `bases` (`centre` + a standard normal vector).
    """

    joint: int
    links: NDArray[np.str_]
    points: Array
    bases: Array
    centre: Array
    prior: Array
    blur: float  # m, the deviation of the force's line from the point

    @cached_property
    def wrenches(self) -> Array:
        """The force and the moment of each column of `bases`, as 3 × 6 × places."""
        forces = self.bases.transpose(2, 0, 1)
        return np.dstack([forces, np.cross(self.points, forces)]).swapaxes(1, 2).copy()

    @cached_property
    def products(self) -> Array:
        """What turns a flat 6 × 6 matrix A into the lower triangle of wrenchesᵀ A wrenches."""
        rows, columns = (self.wrenches[index] for index in np.tril_indices(3))
        return (rows[:, :, None] * columns[:, None]).reshape(6, 36, -1)


_KNOWN: WeakKeyDictionary[Arm, list[Places]] = WeakKeyDictionary()


def places_of(arm: Arm) -> list[Places]:
    """Return all of an arm's hypotheses, base first. The tool point comes last."""
    arm = arm.described
    if arm not in _KNOWN:
        _KNOWN[arm] = list(_places(arm))
    return _KNOWN[arm]


def _places(arm: Arm) -> Iterator[Places]:
    n = arm.model.nv
    shares = np.sqrt(np.arange(1.0, n + 1))  # the further out a link is, the more space it sweeps
    shares *= (1.0 - _TOOL_POINT_SHARE) / shares.sum()
    for joint, skin in enumerate(skins_of(arm)):
        yield from _on_skin(arm, joint, skin, (1.0 - _GRASP_SHARE) * shares[joint])
        middle = np.average(skin.points, axis=0, weights=skin.areas)
        size = float(np.linalg.norm(skin.points - middle, axis=1).mean())
        size = max(size, _TOOL_BLUR * arm.reach) if joint == n - 1 else size
        link = skin.links[np.argmin(np.linalg.norm(skin.points - middle, axis=1))]
        yield _free(joint, link, middle, _GRASP_SHARE * shares[joint], size)
    yield from _at_tool(arm)


def _at_tool(arm: Arm) -> Iterator[Places]:
    tool, last = arm.model.frames[arm.tool_frame_id].placement, arm.model.nv - 1
    point, blur = np.array(tool.translation), _TOOL_POINT_BLUR * arm.reach
    length = np.linalg.norm(point)
    pointing = point / length if length > blur else tool.rotation[:, 2]
    free = _free(last, arm.tool_frame, point, _TOOL_POINT_SHARE * (1.0 - _HEAD_ON_SHARE), blur)
    yield free
    yield replace(
        free,
        bases=_inward_axes(pointing[None]) * _HEAD_ON_SPREAD,
        centre=np.eye(3)[2] / _HEAD_ON_SPREAD,
        prior=np.array([_TOOL_POINT_SHARE * _HEAD_ON_SHARE]),
    )


def _inward_axes(normals: Array) -> Array:
    """Return for each outward normal a matrix of two columns across it, and one against it."""
    across = np.cross(normals, np.eye(3)[np.argmin(np.abs(normals), axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    return np.stack([across, np.cross(across, normals), -normals], axis=2)


def _on_skin(arm: Arm, joint: int, skin: Skin, share: float) -> Iterator[Places]:
    axes = _inward_axes(skin.normals)
    weights = skin.areas * np.maximum(skin.exposed, _HIDDEN_SHARE)
    glancing = 0.5 if skin.guessed else _GLANCING_SHARE
    kinds = (1, _SPREAD, 1.0 - glancing), (_GLANCING_STEP, _WIDE_SPREAD, glancing)
    for step, spread, part in kinds:
        blur = _PATCH_BLUR * skin.spacing * np.sqrt(step) + _GUESSED_BLUR * arm.reach * skin.guessed
        yield Places(
            joint=joint,
            links=skin.links[::step],
            points=skin.points[::step],
            bases=axes[::step] * spread,
            centre=np.eye(3)[2] / spread,
            prior=share * part * weights[::step] / weights[::step].sum(),
            blur=blur,
        )


def _free(joint: int, link: str, point: Array, share: float, blur: float) -> Places:
    bases = _FREE_SPREAD * np.eye(3)[None]
    return Places(joint, np.array([link]), point[None], bases, np.zeros(3), np.array([share]), blur)
