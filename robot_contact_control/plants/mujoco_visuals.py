"""The MuJoCo model that the viewer draws: the URDF's primitive visuals, and the scene."""

from xml.etree.ElementTree import Element

import mujoco
import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.shapes import primitives
from robot_contact_control.model.urdf import Tree, numbers, origin_of, parse_urdf
from robot_contact_control.plants.mujoco_model import (
    SHAPES,
    add_hull,
    add_links,
    add_scene_body,
    geom_size,
    pose_of,
)
from robot_contact_control.plants.scene import Scene

_GREY = (0.7, 0.7, 0.72, 1.0)
_SCENE_COLOURS = ((0.76, 0.64, 0.46, 1.0), (0.80, 0.35, 0.25, 1.0), (0.40, 0.60, 0.40, 1.0))


def build_visual_model(arm: Arm, scene: Scene) -> mujoco.MjModel:
    """Return a model to look at. Links that have only meshes are drawn as their capsules."""
    spec = mujoco.MjSpec()
    spec.modelname = arm.model.name
    spec.visual.headlight.ambient = [0.4] * 3
    spec.visual.global_.azimuth, spec.visual.global_.elevation = 135, -20
    spec.stat.extent = 0.9 * arm.reach
    links = add_links(spec, arm)
    bodies = [spec.worldbody, *links]
    tree = parse_urdf(arm.urdf)
    drawn = set()
    for name, link in tree.links.items():
        frame = arm.model.frames[arm.model.getFrameId(name, pin.FrameType.BODY)]
        owner = f"link {name!r}"
        for visual, shape, size in primitives(link.element, "visual", owner):
            bodies[frame.parentJoint].add_geom(
                type=SHAPES[shape],
                size=geom_size(shape, size),
                rgba=_colour(visual, tree, owner),
                **pose_of(frame.placement * origin_of(visual, owner)),
            )
            drawn.add(f"link{frame.parentJoint - 1}")
    for geom in add_hull(links, arm, scene):
        geom.rgba = (0, 0, 0, 0) if geom.name in drawn else _GREY
    for index, body in enumerate(scene.bodies):
        for geom in add_scene_body(spec, index, body):
            geom.rgba = _SCENE_COLOURS[index % len(_SCENE_COLOURS)]
    return spec.compile()


def _colour(visual: Element, tree: Tree, owner: str) -> Array:
    """Return the visual's own colour, or that of the material that it names."""
    for own in visual.findall("material"):
        named = (m for m in tree.element.iter("material") if m.get("name") == own.get("name"))
        for material in (own, *named):
            if (colour := material.find("color")) is not None:
                return numbers(colour, "rgba", _GREY, owner)
    return np.array(_GREY)
