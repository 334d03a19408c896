"""How fast the quickest point of an arm moves."""

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.shapes import link_shapes

TOP_SPEED = 0.1  # m/s, which no point of any link may pass


class LinkSpeed:
    """Covers the links with spheres, so that it errs on the fast side."""

    def __init__(self, arm: Arm) -> None:
        self._model, self._data = arm.model, arm.model.createData()
        shapes = [shape for shape in link_shapes(arm) if shape.joint >= 0]
        spheres = [(s.joint, c, radius) for s in shapes for cs, radius in [s.spheres()] for c in cs]
        tool = arm.model.frames[arm.tool_frame_id].placement.translation
        spheres.append((arm.model.nv - 1, tool, 0.0))
        self._joints, centres, self._radii = map(np.array, zip(*spheres, strict=True))
        self._to_centres = np.array([np.hstack([np.eye(3), -pin.skew(c)]) for c in centres])

    def __call__(self, q: Array, v: Array) -> float:
        """Return it, in m/s."""
        pin.forwardKinematics(self._model, self._data, q, v)
        twists = np.array([twist.vector for twist in self._data.v])[self._joints + 1]
        centres = np.einsum("sij,sj->si", self._to_centres, twists)
        spins = np.linalg.norm(twists[:, 3:], axis=1)
        return float(np.max(np.linalg.norm(centres, axis=1) + spins * self._radii))

    def along(self, positions: Array, velocities: Array) -> float:
        """Return the highest in a motion."""
        return max(map(self, positions, velocities))
