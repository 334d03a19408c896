"""Whether a pose keeps the arm clear of itself and of the plane that it stands on."""

from itertools import combinations

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.shapes import link_shapes
from robot_contact_control.model.urdf import parse_urdf

_SELF_MARGIN, _FLOOR_MARGIN = 0.04, 0.08  # of the reach
_NEIGHBOURS = 3  # links this few joints apart may overlap in a rough model


class Clearance:
    """Covers the links with spheres. What is nearer than the margin at `start` may get 20% nearer.

    The floor is the xy plane of the link that carries the first joint, on the arm's side of it.
    """

    def __init__(self, arm: Arm, start: Array) -> None:
        self._model, self._data = arm.model, arm.model.createData()
        shapes = link_shapes(arm)
        self.guessed = any(shape.guessed for shape in shapes)
        spheres = [(s.joint, c, radius) for s in shapes for cs, radius in [s.spheres()] for c in cs]
        tool = arm.model.frames[arm.tool_frame_id].placement.translation
        spheres.append((arm.model.nv - 1, tool, 0.0))
        self._joints, self._centres, self._radii = map(np.array, zip(*spheres, strict=True))
        self._members = [np.flatnonzero(self._joints == j) for j in range(-1, arm.model.nv)]
        self._pairs = [(a, b) for a, b in combinations(range(len(self._members)), 2) if b - a > 1]
        mount = parse_urdf(arm.urdf).joints[arm.joint_names[0]].parent
        floor = arm.model.frames[arm.model.getFrameId(mount, pin.FrameType.BODY)].placement
        self._origin, self._up = floor.translation.copy(), floor.rotation[:, 2].copy()
        centres = self._place(start[None])
        if np.mean((centres[0, self._joints >= 0] - self._origin) @ self._up) < 0.0:
            self._up = -self._up

        gaps, heights = self._gaps(centres)[0], self._heights(centres)[0]
        for (a, b), gap in zip(self._pairs, gaps, strict=True):
            if gap < 0.0 and b - a > _NEIGHBOURS:
                raise ContactControlError(
                    f"at the start, the link on {arm.joint_names[b - 1]} is at or in another part "
                    "of the arm; move to an open pose first"
                )
        self._least_gaps = np.where(
            gaps > 0, np.minimum(_SELF_MARGIN * arm.reach, 0.8 * gaps), -np.inf
        )
        self._least_heights = np.minimum(_FLOOR_MARGIN * arm.reach, heights - 0.2 * np.abs(heights))

    def spare(self, poses: Array) -> Array:
        """Return how much more room than it needs each pose has. Below zero it is not clear."""
        centres = self._place(poses)
        spare = [
            self._heights(centres) - self._least_heights,
            self._gaps(centres) - self._least_gaps,
        ]
        return np.hstack(spare).min(axis=1) + 1e-9

    def swept_box(self, poses: Array) -> tuple[Array, Array]:
        """Return the corners, in the base frame, of a box that holds the moving links."""
        moving = self._joints >= 0
        centres, radii = self._place(poses)[:, moving], self._radii[moving, None]
        return (centres - radii).min(axis=(0, 1)), (centres + radii).max(axis=(0, 1))

    def _place(self, poses: Array) -> Array:
        frames = np.empty((len(poses), self._model.njoints, 4, 4))
        for row, q in zip(frames, poses, strict=True):
            pin.forwardKinematics(self._model, self._data, q)
            row[:] = [placement.homogeneous for placement in self._data.oMi]
        frames = frames[:, self._joints + 1, :3]
        return np.einsum("psij,sj->psi", frames[..., :3], self._centres) + frames[..., 3]

    def _heights(self, centres: Array) -> Array:
        """Return the height of each moving link's lowest point."""
        heights = (centres - self._origin) @ self._up - self._radii
        return np.column_stack([heights[:, own].min(axis=1) for own in self._members[1:]])

    def _gaps(self, centres: Array) -> Array:
        gaps = np.empty((len(centres), len(self._pairs)))
        for index, (a, b) in enumerate(self._pairs):
            first, second = self._members[a], self._members[b]
            apart = np.linalg.norm(centres[:, first, None] - centres[:, None, second], axis=3)
            gaps[:, index] = (apart - self._radii[first, None] - self._radii[second]).min(
                axis=(1, 2)
            )
        return gaps
