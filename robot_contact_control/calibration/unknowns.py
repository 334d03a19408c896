"""The unknowns of an arm's dynamics, and the torque that they cause.

The torque is linear in θ: each link's ten inertial numbers, then each joint's offset, Coulomb
friction, viscous friction, armature and friction under load. The fit works on x instead, in which
every value is a physical arm, zero is the present model and one is a plausible error. A link's
pseudo-inertia is L (1 + U)² Lᵀ, where L Lᵀ is the present one and U is symmetric.
"""

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.motion import Motion
from robot_contact_control.model.corrections import (
    INERTIA_SIZE,
    from_pseudo_inertia,
    link_inertias,
    parse_corrections,
    pseudo_inertia,
)
from robot_contact_control.model.scales import joint_levers
from robot_contact_control.parameters.settings import Settings

OFFSET, COULOMB = "robot.effort_offset", "robot.friction.coulomb"
VISCOUS, ARMATURE = "robot.friction.viscous", "robot.armature"
LOADED = "robot.friction.load"
PER_JOINT = (OFFSET, COULOMB, VISCOUS, ARMATURE, LOADED)
# For each effort source, the parameter that holds each of those which the cycle uses.
_IN_USE = {
    "motor": {name: name for name in PER_JOINT},
    "link": {OFFSET: OFFSET, COULOMB: "robot.friction.link"},
    "command": {name: name for name in PER_JOINT[1:]},
}

_LINK_ERROR = 0.08  # in U, which is 16% of a mass
_LOADED_ERROR = 0.15  # of the load
_PAYLOAD_SHARE = 0.15  # of the moving mass
_PAYLOAD_LEVER = 0.1  # of the reach
_THINNEST = 0.01  # of the reach: a described point mass gets this size, so that it can move
_LIGHTEST = 1e-3  # of the moving mass: a lighter payload has no inertia of its own
_FORCE_PER_MASS = 0.4  # N/kg


def torque_scale(settings: Settings) -> Array:
    """Return a torque for each joint that is large for an error, and small for a load."""
    arm = settings.arm.described
    return _FORCE_PER_MASS * max(arm.moving_mass, 7.0) * joint_levers(arm)


def regressor(settings: Settings, motion: Motion) -> Array:
    """Return Y, of shape samples × joints × len(θ), for which the torque is Y θ."""
    model = settings.arm.model
    data = model.createData()
    states = zip(motion.q, motion.v, motion.acceleration, strict=True)
    links = np.array([pin.computeJointTorqueRegressor(model, data, *s).copy() for s in states])
    moving = zip(motion.q, motion.v, strict=True)
    load = np.abs([pin.nonLinearEffects(model, data, *state).copy() for state in moving])
    direction = motion.direction
    columns = (np.ones_like(motion.v), direction, motion.v, motion.acceleration, direction * load)
    return np.concatenate([links, *(x[:, :, None] * np.eye(model.nv) for x in columns)], axis=2)


class Unknowns:
    """Maps x to θ. x holds each link's U, the payload's mass and first moment, then `PER_JOINT`."""

    def __init__(self, settings: Settings) -> None:
        arm = settings.arm.described
        n = self.joints = len(arm.joint_names)
        self.links = slice(0, INERTIA_SIZE * n)
        self.last_link = slice(self.links.stop - INERTIA_SIZE, self.links.stop)
        self.payload = slice(self.links.stop, self.links.stop + 4)
        self.size = self.payload.stop + len(PER_JOINT) * n
        self.described = link_inertias(arm.model)
        self.corrections = parse_corrections(settings["robot.link_corrections"], arm.joint_names)
        self._roots = np.array(
            [
                _root(inertia, _THINNEST * arm.reach, 1e-6 * arm.moving_mass)
                for inertia in self.described + self.corrections
            ]
        )
        self._tool = arm.model.frames[arm.tool_frame_id].placement.homogeneous
        self._lightest = _LIGHTEST * arm.moving_mass

        self.present, self.scale = np.zeros(self.size), np.full(self.size, _LINK_ERROR)
        center = np.array([1.0, *settings["robot.payload.center"]])
        self.present[self.payload] = settings["robot.payload.mass"] * center
        lever = _PAYLOAD_LEVER * arm.reach
        self.scale[self.payload] = _PAYLOAD_SHARE * arm.moving_mass * np.array([1.0, *[lever] * 3])
        self.torque_scale = torque_scale(settings)
        self.in_use = _IN_USE[settings["robot.effort_source"]]
        self.lower = np.full(self.size, -np.inf)
        for name in PER_JOINT:
            part = self.part(name)
            if name in self.in_use:
                self.present[part] = settings[self.in_use[name]]
            self.scale[part] = self.torque_scale * (0.3 if name == ARMATURE else 1.0)
            if name == LOADED:
                self.scale[part] = _LOADED_ERROR
            if name != OFFSET:
                # A described value is often a simulator's placeholder, so zero is always plausible.
                self.scale[part] = np.maximum(self.scale[part], self.present[part])
                self.lower[part] = -self.present[part] / self.scale[part]

    def part(self, name: str) -> slice:
        """Return where one of `PER_JOINT` lies in x."""
        first = self.payload.stop + PER_JOINT.index(name) * self.joints
        return slice(first, first + self.joints)

    def values(self, x: Array) -> Array:
        """Return x in physical units."""
        return self.present + self.scale * x

    def inertias(self, x: Array) -> Array:
        """Return each link's inertia, without the payload, for x or a stack of them."""
        entries = self.values(x)[..., self.links].reshape(*x.shape[:-1], self.joints, INERTIA_SIZE)
        rows, columns = np.triu_indices(4)
        change = np.zeros((*entries.shape[:-1], 4, 4))
        entries = entries * np.where(rows == columns, 1.0, np.sqrt(0.5))
        change[..., rows, columns] = change[..., columns, rows] = entries
        root = self._roots @ (np.eye(4) + change)
        return from_pseudo_inertia(root @ root.swapaxes(-1, -2))

    def theta(self, x: Array) -> Array:
        """Return θ for x or a stack of them."""
        values, inertias = self.values(x), self.inertias(x)
        mass, moment = values[..., self.payload.start], values[..., self.payload][..., 1:]
        payload = np.empty((*mass.shape, 4, 4))
        per_mass = mass / (mass**2 + self._lightest**2)
        payload[..., :3, :3] = np.einsum("...,...i,...j->...ij", per_mass, moment, moment)
        payload[..., 3, :3] = payload[..., :3, 3] = moment
        payload[..., 3, 3] = mass
        inertias[..., -1, :] += from_pseudo_inertia(self._tool @ payload @ self._tool.T)
        flat = inertias.reshape(*x.shape[:-1], -1)
        return np.concatenate([flat, values[..., self.payload.stop :]], axis=-1)

    def slope(self, x: Array) -> Array:
        """Return dθ/dx."""
        step = 1e-6
        return (self.theta(x + step * np.eye(self.size)) - self.theta(x)).T / step


def _root(inertia: Array, least_size: float, least_mass: float) -> Array:
    """Return L, with L Lᵀ the pseudo-inertia of the nearest body that has volume."""
    mass = max(inertia[0], least_mass)
    center = inertia[1:4] / mass
    spreads, axes = np.linalg.eigh(
        pseudo_inertia(inertia)[:3, :3] / mass - np.outer(center, center)
    )
    root = np.eye(4)
    root[:3, :3], root[:3, 3] = axes * np.sqrt(np.maximum(spreads, 0.1 * least_size**2)), center
    return np.sqrt(mass) * root
