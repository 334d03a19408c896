"""The true mechanical properties of a simulated arm, apart from any simulator."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array
from robot_contact_control.checks import non_negative
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.plants.imperfections import Gearbox, Imperfections, per_joint
from robot_contact_control.plants.scene import Body

BRAKE_STRENGTH = 2.0  # times the effort limit
_RATING_PER_MASS = 9.81  # Nm/kg
_LEAST_INERTIA = 1e-12  # kg and kg m²; simulators refuse a moving body with none
_LEAST_ROTOR_SHARE = 0.1  # of the link's inertia: a spring needs a mass at both ends
_SPRING_DAMPING_RATIO = 0.05  # of a plain `joint_stiffness`, between the rotor and the link
_HEAVIEST_CONTACT = 100.0  # times the lightest: along a direction that the tool cannot move in


@dataclass(frozen=True, eq=False)
class Mechanics:
    """An arm's nominal values with its imperfections applied. Arrays have an entry per joint."""

    model: pin.Model  # with the true masses
    inertias: list[pin.Inertia]  # of each link, in its joint's frame, payload included
    armature: Array
    coulomb: Array
    viscous: Array
    gearbox: Gearbox  # with arrays
    rating: Array  # the torque that sizes the gearbox
    joint_stiffness: Array  # zero for a rigid joint
    joint_damping: Array  # beside that spring
    link_inertia: Array  # the mass matrix's diagonal at the start, without armature
    free_inertia: Array  # what each joint feels at the start while the others are free
    tool_position: Array  # at the start
    tool_rotation: Array  # likewise
    mobility: Array  # 1/kg, J M⁻¹ Jᵀ for the tool point at the start

    @property
    def least_mass(self) -> float:
        """The tool's effective mass in its lightest direction, in kg."""
        return 1 / max(float(np.linalg.eigvalsh(self.mobility)[-1]), 1e-6)

    def mass_against(self, body: Body) -> float:
        """Return the tool's effective mass along the normal of the body's nearest surface."""
        normal = _nearest_normal(body, self.tool_position)
        mobility = float(normal @ self.mobility @ normal)
        return 1 / max(mobility, 1 / (_HEAVIEST_CONTACT * self.least_mass))

    def contact_damping(self, body: Body) -> float:
        """Return the damping that gives a body its damping ratio, in Ns/m."""
        return 2 * body.damping_ratio * math.sqrt(body.stiffness * self.mass_against(body))


def true_mechanics(
    arm: Arm,
    q: Array,
    imperfections: Imperfections,
    armature: ArrayLike,
    coulomb: ArrayLike | None = None,
    viscous: ArrayLike | None = None,
) -> Mechanics:
    """Apply imperfections to an arm that starts at `q`. Friction defaults to the URDF's."""
    n = len(arm.joint_names)
    rotors = non_negative("armature", armature, n)
    coulomb = non_negative("coulomb", arm.coulomb if coulomb is None else coulomb, n)
    viscous = non_negative("viscous", arm.viscous if viscous is None else viscous, n)
    model = _with_true_masses(arm, imperfections)
    kinematics = Kinematics(replace(arm, model=model))
    link_inertia = np.diag(kinematics.mass_matrix(q))
    gearbox = imperfections.gearbox.for_joints(n)
    rating = np.minimum(arm.effort_limit, _RATING_PER_MASS * arm.moving_mass)
    springs = imperfections.joint_stiffness or gearbox.stiffness * rating * (rotors > 0)
    stiffness = np.where(arm.prismatic, 0.0, springs)
    rotors = np.where((stiffness > 0) & (rotors == 0), _LEAST_ROTOR_SHARE * link_inertia, rotors)
    damping = 2 * np.asarray(gearbox.damping_ratio) * np.sqrt(stiffness * link_inertia)
    if imperfections.joint_stiffness:
        between = rotors * link_inertia / (rotors + link_inertia)
        damping = 2 * _SPRING_DAMPING_RATIO * np.sqrt(stiffness * between)
    jacobian = kinematics.tool_jacobian(q)[:3]
    inverse_mass = np.linalg.pinv(kinematics.mass_matrix(q, rotors))
    return Mechanics(
        model=model,
        inertias=[inertia.copy() for inertia in list(model.inertias)[1:]],
        armature=rotors,
        coulomb=coulomb * per_joint("coulomb_scale", imperfections.coulomb_scale, n),
        viscous=viscous * per_joint("viscous_scale", imperfections.viscous_scale, n),
        gearbox=gearbox,
        rating=rating,
        joint_stiffness=stiffness,
        joint_damping=damping,
        link_inertia=link_inertia,
        free_inertia=1 / np.diag(inverse_mass),
        tool_position=kinematics.tool_pose(q)[0],
        tool_rotation=kinematics.tool_pose(q)[1],
        mobility=jacobian @ inverse_mass @ jacobian.T,
    )


def principal_inertia(inertia: pin.Inertia) -> tuple[float, Array, Array]:
    """Return a mass, principal moments and their axes that a simulator accepts."""
    moments, axes = np.linalg.eigh(inertia.inertia)
    moments = np.maximum(moments, _LEAST_INERTIA)
    # Simulators insist on the triangle inequality, which vendors' inertias sometimes miss.
    moments[:2] += max(0.0, moments[2] * (1 + 1e-12) - moments[0] - moments[1]) / 2
    return max(inertia.mass, _LEAST_INERTIA), moments, axes * np.sign(np.linalg.det(axes))


def _with_true_masses(arm: Arm, imperfections: Imperfections) -> pin.Model:
    model = pin.Model(arm.model)
    scales = per_joint("mass_scale", imperfections.mass_scale, model.nv)
    if not scales.all():
        raise ContactControlError(f"mass_scale must be positive, got {scales.tolist()}")
    for joint, scale in enumerate(scales, start=1):
        link = model.inertias[joint]
        model.inertias[joint] = pin.Inertia(scale * link.mass, link.lever, scale * link.inertia)
    center = np.array(imperfections.payload_center)
    payload = pin.Inertia(float(imperfections.payload), center, np.zeros((3, 3)))
    model.appendBodyToJoint(model.nv, payload, model.frames[arm.tool_frame_id].placement)
    return model


def _nearest_normal(body: Body, point: Array) -> Array:
    """Return the normal of the face, or of the curved side, that `point` is most clearly beyond."""
    rotation = pin.Quaternion(np.array(body.orientation)).matrix()
    local = rotation.T @ (point - np.array(body.position))
    if body.shape == "box":
        local = np.eye(3)[np.argmax(np.abs(local) - np.array(body.size) / 2)]
    elif body.shape == "cylinder":
        radius, length = body.size
        beside = np.hypot(local[0], local[1]) - radius > abs(local[2]) - length / 2
        local = local * ([1, 1, 0] if beside else [0, 0, 1])
    elif body.shape in ("bowl", "wave"):
        local = np.eye(3)[2]
    distance = np.linalg.norm(local)
    return rotation @ local / distance if distance > 0 else rotation[:, 2]
