"""Building the MuJoCo model of an arm and its scene.

A flexible joint is two hinges on one axis: the motor's angle, then the spring's deflection.
"""

import math
from itertools import product

import mujoco
import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import Arm
from robot_contact_control.plants.mujoco import contact as mujoco_contact
from robot_contact_control.plants.mujoco.curved import add_patch
from robot_contact_control.plants.mujoco.grasp_model import ITEM, add_grip, add_hand, add_item
from robot_contact_control.plants.mujoco.mechanism import add_grasp
from robot_contact_control.plants.mujoco.sensors import (
    add_link_sensors,
    add_motor_sensors,
    add_sensors,
)
from robot_contact_control.plants.scene import Body, Item, Peg, Scene
from robot_contact_control.plants.simulated.curved import CURVED
from robot_contact_control.plants.simulated.hull import TIP_RADIUS, link_capsules, tip_centre
from robot_contact_control.plants.simulated.mechanics import Mechanics, principal_inertia
from robot_contact_control.plants.simulated.solids import solids

TOOL = "tool"  # the name of the body and of the site at the tool point, and of the tip's sphere

SHAPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
}


def motor_name(joint: int) -> str:
    """Return the name of the MuJoCo joint that a motor turns."""
    return f"motor{joint}"


def scene_body_name(index: int) -> str:
    """Return the name of the MuJoCo body that holds a scene body's geoms."""
    return f"scene{index}"


def build_model(
    arm: Arm, mechanics: Mechanics, scene: Scene, step: float, link_sensors: bool = False
) -> mujoco.MjModel:
    """Return the model to simulate, for a physics step of `step` seconds. `Gears` adds friction."""
    spec = mujoco.MjSpec()
    spec.option.timestep = step
    spec.option.gravity = arm.model.gravity.linear
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = mujoco_contact.IMPEDANCE_RATIO
    spec.option.tolerance = 1e-10
    if scene.peg:  # whose flat end would otherwise meet each solid at several points
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD
    links = add_links(spec, arm)
    for joint, link in enumerate(links):
        _add_drive(spec, link, joint, arm, mechanics)
    hull = add_hull(links, arm, scene)
    surfaces = [
        (body, solid)
        for index, body in enumerate(scene.bodies)
        for solid in add_scene_body(spec, index, body)
    ]
    for (body, solid), geom in product(surfaces, hull):
        pair = spec.add_pair(geomname1=solid.name, geomname2=geom.name)
        mujoco_contact.set_surface(pair, body, mechanics, step)
    for index, body in enumerate(scene.bodies):
        if body.shape in CURVED:
            patch = add_patch(spec.body(scene_body_name(index)))
            pair = spec.add_pair(geomname1=patch.name, geomname2=TOOL)
            mujoco_contact.set_surface(pair, body, mechanics, step)
    if scene.item:
        _add_grasp(spec, scene.item, surfaces, mechanics)
    if scene.mechanism:
        add_grasp(spec, spec.body(TOOL), scene.mechanism, mechanics)
    add_sensors(
        spec,
        tool=TOOL,
        arm=links[0].name,
        bodies=[scene_body_name(index) for index in range(len(scene.bodies))],
        grasp=scene.item is not None,
    )
    if link_sensors:
        add_link_sensors(spec, links, arm)
    add_motor_sensors(spec, [motor_name(joint) for joint in range(len(links))])
    for link, inertia in zip(links, mechanics.inertias, strict=True):
        _set_inertia(link, inertia)
    try:
        model = spec.compile()
    except ValueError as error:
        raise ContactControlError(f"MuJoCo cannot simulate this arm: {error}") from None
    _set_springs(model, mechanics)
    model.body_invweight0[model.body_weldid > 0, 0] = mujoco_contact.inverse_weight(mechanics)
    if scene.item:
        model.body(ITEM).invweight0[0] = mujoco_contact.item_inverse_weight(scene.item)
    return model


def _add_grasp(
    spec: mujoco.MjSpec,
    item: Item,
    surfaces: list[tuple[Body, mujoco.MjsGeom]],
    mechanics: Mechanics,
) -> None:
    """Add the gripper and the item, and let both touch the scene's solids."""
    if tuple(map(int, mujoco.__version__.split(".")[:2])) < (4, 2):
        # In 3.3, for one, two boxes silently meet with another stiffness.
        raise ContactControlError(f"an item needs MuJoCo 4.2 or later, got {mujoco.__version__}")
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND  # they cost more than they save
    step = spec.option.timestep
    hand = add_hand(spec.body(TOOL))
    add_item(spec, item)
    add_grip(spec, hand, item, mechanics)
    for body, solid in surfaces:
        for geom in (hand.palm, *hand.fingers):
            pair = spec.add_pair(geomname1=solid.name, geomname2=geom.name)
            mujoco_contact.set_surface(pair, body, mechanics, step, mujoco_contact.FACE_POINTS)
        pair = spec.add_pair(geomname1=solid.name, geomname2=ITEM)
        mujoco_contact.set_item_surface(pair, body, item, step)


def add_links(spec: mujoco.MjSpec, arm: Arm) -> list[mujoco.MjsBody]:
    """Add a body and a joint for each of the arm's joints, with placeholder inertias."""
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.default.geom.contype = spec.default.geom.conaffinity = 0  # only listed pairs collide
    links = []
    link = spec.worldbody
    for joint, placement in enumerate(list(arm.model.jointPlacements)[1:]):
        link = link.add_body(**pose_of(placement), mass=1, inertia=[1, 1, 1], explicitinertial=True)
        sliding = arm.prismatic[joint]
        kind = mujoco.mjtJoint.mjJNT_SLIDE if sliding else mujoco.mjtJoint.mjJNT_HINGE
        link.add_joint(name=motor_name(joint), type=kind, axis=arm.axes[joint])
        link.name = f"link{joint}"
        links.append(link)
    return links


def add_hull(links: list[mujoco.MjsBody], arm: Arm, scene: Scene) -> list[mujoco.MjsGeom]:
    """Add the massless tool body with its tip, and the links' capsules. Return those shapes.

    A scene with an item has no tip: `add_hand` takes its place.
    """
    tool = links[-1].add_body(name=TOOL, **pose_of(arm.model.frames[arm.tool_frame_id].placement))
    tool.ipos, tool.explicitinertial = np.zeros(3), True  # a push acts at `ipos`
    tool.add_site(name=TOOL, size=[1e-3] * 3)
    tips = []
    if scene.peg:
        tips.append(_add_peg(tool, scene.peg, tip_centre(arm) / TIP_RADIUS))
    elif not scene.item:
        tips.append(tool.add_geom(name=TOOL, size=[TIP_RADIUS, 0, 0], pos=tip_centre(arm)))
    return tips + [
        links[capsule.joint].add_geom(
            name=f"link{capsule.joint}",
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            size=[capsule.radius, 0, 0],
            fromto=[*capsule.start, *capsule.end],
        )
        for capsule in link_capsules(arm, gripper=scene.item is not None)
    ]


def _add_peg(tool: mujoco.MjsBody, peg: Peg, backwards: Array) -> mujoco.MjsGeom:
    ends = [*(-peg.beyond * backwards), *((peg.length - peg.beyond) * backwards)]
    shape = SHAPES["cylinder" if peg.shape == "round" else "box"]
    return tool.add_geom(name=TOOL, type=shape, size=[peg.radius, peg.radius, 0], fromto=ends)


def add_scene_body(spec: mujoco.MjSpec, index: int, body: Body) -> list[mujoco.MjsGeom]:
    """Add a fixed body, and return its shapes."""
    holder = spec.worldbody.add_body(name=scene_body_name(index))
    return [
        holder.add_geom(
            name=f"{holder.name}.{part}",
            type=SHAPES[solid.shape],
            size=geom_size(solid.shape, solid.size),
            **pose_of(solid.placement),
        )
        for part, solid in enumerate(solids(body))
    ]


def geom_size(shape: str, size: Array) -> Array:
    """Turn full extents, a radius, or a radius and a length, into MuJoCo's three half sizes."""
    if shape == "box":
        return size / 2
    return np.array([size[0], size[1] / 2 if shape == "cylinder" else 0.0, 0.0])


def pose_of(placement: pin.SE3) -> dict[str, Array]:
    """Return a placement as the `pos` and `quat` arguments of a MuJoCo element."""
    return {"pos": placement.translation.copy(), "quat": _wxyz(placement.rotation)}


def _wxyz(rotation: Array) -> Array:
    return np.roll(pin.Quaternion(np.array(rotation)).coeffs().copy(), 1)


def _set_inertia(link: mujoco.MjsBody, inertia: pin.Inertia) -> None:
    link.mass, link.inertia, axes = principal_inertia(inertia)
    link.ipos, link.iquat = inertia.lever, _wxyz(axes)


def _add_drive(
    spec: mujoco.MjSpec, link: mujoco.MjsBody, joint: int, arm: Arm, mechanics: Mechanics
) -> None:
    """Give a link's joint its motor, its end stops, and a second hinge if it is flexible."""
    step = spec.option.timestep
    motor = link.joints[0]
    mujoco_contact.set_sticking(motor, step)
    if math.isfinite(arm.lower[joint]) or math.isfinite(arm.upper[joint]):
        motor.limited = mujoco.mjtLimited.mjLIMITED_TRUE
        motor.range = np.clip([arm.lower[joint], arm.upper[joint]], -1e9, 1e9)
    motor.armature = mechanics.armature[joint]
    spec.add_actuator(
        name=motor.name,
        target=motor.name,
        trntype=mujoco.mjtTrn.mjTRN_JOINT,
        forcelimited=mujoco.mjtLimited.mjLIMITED_TRUE,
        forcerange=[-arm.effort_limit[joint], arm.effort_limit[joint]],
    )
    if mechanics.joint_stiffness[joint]:
        link.add_joint(axis=arm.axes[joint])


def _set_springs(model: mujoco.MjModel, mechanics: Mechanics) -> None:
    for joint, stiffness in enumerate(mechanics.joint_stiffness):
        motor = model.joint(motor_name(joint)).id
        if stiffness:
            # The spring is integrated explicitly and its damper implicitly, so the second
            # term keeps it stable however light the link is.
            damping = max(mechanics.joint_damping[joint], stiffness * model.opt.timestep)
            model.jnt_stiffness[motor + 1] = stiffness
            model.dof_damping[motor + 1] = damping
