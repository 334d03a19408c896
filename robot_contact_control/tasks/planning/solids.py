"""The arm's shapes and the obstacles, as coal's geometry."""

from dataclasses import dataclass
from typing import Any

import coal
import numpy as np
import pinocchio as pin

from robot_contact_control.model.arm import Arm
from robot_contact_control.model.shapes import Shape, link_shapes


@dataclass(frozen=True, eq=False)
class Solid:
    """A convex shape that a joint carries, or the base if `joint` is -1."""

    name: str
    joint: int
    placement: pin.SE3  # in that joint's frame
    geometry: Any
    extent: float  # m from that frame's origin to its farthest point, at most
    guessed: bool = False


def solid(shape: Shape) -> Solid:
    """Return a primitive as a solid."""
    radius, length = shape.half[0], 2 * shape.half[2]
    if shape.kind == "box":
        geometry = coal.Box(*(2 * shape.half))
    elif shape.kind == "cylinder":
        geometry = coal.Cylinder(radius, length)
    else:
        geometry = coal.Capsule(radius, length) if length else coal.Sphere(radius)
    size = radius + length / 2 if shape.kind == "capsule" else np.linalg.norm(shape.half)
    extent = float(np.linalg.norm(shape.placement.translation) + size)
    return Solid(shape.link, shape.joint, shape.placement, geometry, extent, shape.guessed)


def arm_solids(arm: Arm) -> list[Solid]:
    """Return the solids of the base and of every link."""
    return [solid(shape) for shape in link_shapes(arm)]
