"""Building the Pinocchio model of a chain, and checking that its inertias are physical."""

import logging

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.chain import locked_position
from robot_contact_control.model.urdf import Joint, Link, Tree

# How far the largest principal moment may exceed the sum of the others, as a share of itself.
_TRIANGLE_TOLERANCE = 0.5
_NEGLIGIBLE_MOMENT = 1e-5  # kg m²; placeholders and rounding in small parts stay below it
_SINGULAR_RATIO = 1e-12  # of the mass matrix's least and largest eigenvalue
_ALIGNED_JOINTS = {
    "revolute": (pin.JointModelRX, pin.JointModelRY, pin.JointModelRZ),
    "prismatic": (pin.JointModelPX, pin.JointModelPY, pin.JointModelPZ),
}

_log = logging.getLogger(__name__)


def build_model(tree: Tree, chain: list[Joint], base_frame: str, gravity: Array) -> pin.Model:
    """Return the chain's model, with the base frame as its world and a frame for every link.

    Every other joint is locked. `gravity` is on the axes of the URDF's root.
    """
    base_in_root = pin.SE3.Identity()
    for joint in tree.path_to(base_frame):
        base_in_root = base_in_root * joint.origin
    model = pin.Model()
    model.name = tree.element.get("name", "arm")
    model.gravity = pin.Motion(base_in_root.rotation.T @ gravity, np.zeros(3))

    moving = {joint.name: joint for joint in chain}
    mounts = {tree.root: (0, base_in_root.inverse())}  # link: its model joint, its place on that
    for joint in tree.joints.values():
        parent, placement = mounts[joint.parent]
        placement = placement * joint.origin
        if joint.name in moving:
            index = _add_joint(model, parent, placement, moving[joint.name])
            mounts[joint.child] = (index, pin.SE3.Identity())
        else:
            mounts[joint.child] = (parent, placement * _motion(joint, locked_position(tree, joint)))

    for name, (index, placement) in mounts.items():
        link = tree.links[name]
        model.addFrame(pin.Frame(name, index, 0, placement, pin.FrameType.BODY))
        if index > 0:
            _check_inertia(link)
            inertia = pin.Inertia(link.mass, link.centre, (link.inertia + link.inertia.T) / 2)
            model.appendBodyToJoint(index, inertia, placement)
    _check_mass_matrix(model, chain)
    return model


def _add_joint(model: pin.Model, parent: int, placement: pin.SE3, joint: Joint) -> int:
    limits = (joint.effort, joint.velocity, joint.lower, joint.upper)
    return model.addJoint(
        parent, _joint_model(joint), placement, joint.name, *(np.array([x]) for x in limits)
    )


def _joint_model(joint: Joint) -> pin.JointModel:
    sliding = joint.kind == "prismatic"
    aligned = _ALIGNED_JOINTS["prismatic" if sliding else "revolute"]
    for axis, joint_model in zip(np.eye(3), aligned, strict=True):
        if np.array_equal(joint.axis, axis):
            return joint_model()
    unaligned = pin.JointModelPrismaticUnaligned if sliding else pin.JointModelRevoluteUnaligned
    return unaligned(*joint.axis)


def _motion(joint: Joint, position: float) -> pin.SE3:
    if joint.kind == "prismatic":
        return pin.SE3(np.eye(3), joint.axis * position)
    if joint.kind in ("revolute", "continuous"):
        return pin.SE3(pin.exp3(joint.axis * position), np.zeros(3))
    return pin.SE3.Identity()


def _check_inertia(link: Link) -> None:
    least, middle, largest = np.linalg.eigvalsh(link.inertia)
    excess = largest - middle - least
    if excess <= 1e-6 * abs(largest):
        return
    moments = f"principal moments {least:.3g}, {middle:.3g} and {largest:.3g} kg m²"
    if least < -_NEGLIGIBLE_MOMENT or excess > _TRIANGLE_TOLERANCE * largest + _NEGLIGIBLE_MOMENT:
        raise ContactControlError(
            f"link {link.name!r} has an impossible inertia, with {moments}: "
            "none may be negative, or exceed the sum of the other two"
        )
    _log.warning(
        "link %r has %s, of which the largest exceeds the sum of the others; using them as given",
        *(link.name, moments),
    )


def _check_mass_matrix(model: pin.Model, chain: list[Joint]) -> None:
    # Any pose will do that is not special, as zero often is.
    q = np.clip(np.linspace(0.3, 1.1, model.nq), model.lowerPositionLimit, model.upperPositionLimit)
    moments, motions = np.linalg.eigh(pin.crba(model, model.createData(), q), UPLO="U")
    if not moments[0] > _SINGULAR_RATIO * moments[-1]:
        joint = chain[int(np.argmax(np.abs(motions[:, 0])))]
        raise ContactControlError(
            f"joint {joint.name!r} moves no mass, so the mass matrix is singular; "
            f"give link {joint.child!r} an <inertial> with its mass and inertia"
        )
