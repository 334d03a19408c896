"""Small pictures of a simulated arm in its scene, cast ray by ray, so that they need no OpenGL."""

import math

import mujoco
import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike, NDArray

from robot_contact_control.arrays import as_vector
from robot_contact_control.checks import checked_index
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import Arm
from robot_contact_control.plants.interface import Truth
from robot_contact_control.plants.mujoco.visuals import Figure, visual_spec
from robot_contact_control.plants.scene import Scene

LARGEST = 640  # pixels each way
_FIELD_OF_VIEW = math.radians(45)  # from top to bottom
_FARTHEST = 20.0  # m
_AMBIENT = 0.35
_SKY = (0.12, 0.14, 0.18)


class PictureTaker:
    """An upright camera at `position` that looks at `target`, with its light beside it."""

    def __init__(
        self, arm: Arm, scene: Scene, position: ArrayLike, target: ArrayLike, size: tuple[int, int]
    ) -> None:
        height, width = (checked_index("a picture's size", n, LARGEST + 1) for n in size)
        self._position = as_vector("the camera's position", position, 3)
        forward = as_vector("the camera's target", target, 3) - self._position
        if not (height and width and (distance := np.linalg.norm(forward)) > 1e-6):
            raise ContactControlError("a camera needs pixels, and a target apart from its position")
        forward /= distance
        right = np.cross(forward, [0, 0, 1] if abs(forward[2]) < 0.999 else [1, 0, 0])
        right /= np.linalg.norm(right)
        pixel = 2 * math.tan(_FIELD_OF_VIEW / 2) / height
        rows, columns = np.mgrid[:height, :width].reshape(2, -1, 1)
        rays = forward + pixel * (columns - (width - 1) / 2) * right
        rays += pixel * (rows - (height - 1) / 2) * np.cross(forward, right)
        self._rays, self._shape = rays / np.linalg.norm(rays, axis=1)[:, None], (height, width, 3)
        self._figure = Figure(visual_spec(arm, scene))

    def take(self, truth: Truth) -> NDArray[np.uint8]:
        """Return the picture of a simulator's true state, as rows of RGB pixels."""
        figure, count, item = self._figure, len(self._rays), None
        if truth.item_position is not None:
            item = pin.SE3(truth.item_rotation, truth.item_position)
        figure.pose(truth.q, truth.opening, item)
        geoms, distances, normals = np.empty(count, np.int32), np.empty(count), np.empty(3 * count)
        rays = self._position, self._rays.ravel(), None, True, -1
        mujoco.mj_multiRay(
            figure.model, figure.data, *rays, geoms, distances, normals, count, _FARTHEST
        )
        facing = np.abs(np.einsum("ij,ij->i", normals.reshape(-1, 3), self._rays))[:, None]
        lit = figure.model.geom_rgba[geoms, :3] * (_AMBIENT + (1 - _AMBIENT) * facing)
        colours = np.where(geoms[:, None] < 0, _SKY, lit)
        return (255 * colours.clip(0, 1)).astype(np.uint8).reshape(self._shape)
