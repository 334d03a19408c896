"""Where a contact is, from the joint torques that it causes.

Each of some thousand points on the links is a hypothesis: one force acts there, into the surface
and within reach of friction. Its torque is linear in the force, so with normal errors each
hypothesis has an exact likelihood. The tool point is one more, with a force in any direction.

A large force near a joint's axis causes the same torque as a small one far out. Two things decide
between them: large forces are rare, and an arm mostly runs into things with its fastest parts.
"""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.shapes import link_shapes

_SPACING = 0.015  # of the reach
_BURIED = 0.002  # m inside another shape
_TOOL_POINT_SHARE = 0.25  # of all contacts, beforehand
_FORCES = np.geomspace(5.0, 500.0, 11)  # N
_FORCE_PRIOR = -np.log1p((_FORCES / 40.0) ** 2)  # log probability, which falls from 40 N on
_LIGHT_ARM = 5.0  # kg that move; a lighter arm meets and feels forces that are as much smaller
_UNMOVED_SPEED = 0.05  # m/s at which a point runs into things as often as things run into it
# A force's deviation from its size times the inward normal, across and along it, over its size:
_SPREAD = np.array([0.2, 0.2, 0.3])
_GUESSED_SPREAD = np.array([0.5, 0.5, 0.3])
_TOOL_POINT_SPREAD = 0.6
_SENSOR_NOISE = np.array([0.3] * 3 + [0.02] * 3)  # N and Nm
_SENSOR_ERROR = np.array([0.02] * 3 + [0.005] * 3)  # per N
_SENSED_SHARE = 0.4  # of the torque, from which the contact is beyond the sensor
_VAGUE_POINT = 0.09  # of the reach


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of one contact."""

    q: Array
    torque: Array  # external
    noise: Array  # the standard deviation of its error
    wrench: Array | None = None  # the sensor's, at the tool point on base axes
    v: Array | None = None  # the joints' velocity just before


@dataclass(frozen=True, eq=False)
class Location:
    """The likeliest explanation of some evidence, in the base frame."""

    link: str
    joint: int
    force: Array  # on the robot
    point: Array | None
    confidence: float  # the probability that this joint carries the link that was touched
    gain: Array | None  # turns a torque into the size of the force; None if the sensor feels it


class Localiser:
    """Finds contacts on one arm. The last of its hypotheses is the tool point."""

    def __init__(self, arm: Arm) -> None:
        self._arm, self._data = arm, arm.model.createData()
        shapes = [shape for shape in link_shapes(arm) if shape.joint >= 0]
        rows = []
        for shape in shapes:
            points, normals = shape.surface(_SPACING * arm.reach)
            depths = [other.depth(points) for other in shapes if other.joint == shape.joint]
            outside = np.max(depths, axis=0) < _BURIED
            spread = _GUESSED_SPREAD if shape.guessed else _SPREAD
            rows += [
                (shape.link, shape.joint, point, -normal, spread)
                for point, normal in zip(points[outside], normals[outside], strict=True)
            ]
        tool = arm.model.frames[arm.tool_frame_id].placement.translation
        rows.append(
            (arm.tool_frame, arm.model.nv - 1, tool, np.eye(3)[2], np.full(3, _TOOL_POINT_SPREAD))
        )
        links, self._joints, self._points, inward, spreads = map(np.array, zip(*rows, strict=True))
        self._names, self._links = np.unique(links, return_inverse=True)
        across = np.cross(inward, np.eye(3)[np.argmin(np.abs(inward), axis=1)])
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        # A force of size s is s B (c + a standard normal vector), in its joint's frame.
        self._bases = (
            np.stack([across, np.cross(inward, across), inward], axis=2) * spreads[:, None]
        )
        self._bases *= min(1.0, arm.moving_mass / _LIGHT_ARM)
        self._centres = np.eye(3)[2] / spreads
        self._centres[-1] = 0.0
        # The further out a link is, the more space it sweeps.
        exposure = (self._joints + 1.0) / np.bincount(self._joints)[self._joints]
        self._prior = (1.0 - _TOOL_POINT_SHARE) * exposure / exposure[:-1].sum()
        self._prior[-1] = _TOOL_POINT_SHARE

    def locate(self, evidence: Evidence) -> Location:
        """Weigh every hypothesis by the evidence."""
        model, joints = self._arm.model, self._joints
        motions = np.array(pin.computeJointJacobians(model, self._data, evidence.q)).T
        frames = np.array([placement.homogeneous for placement in self._data.oMi])[joints + 1, :3]
        points = np.einsum("kij,kj->ki", frames[:, :, :3], self._points) + frames[:, :, 3]
        bases = frames[:, :, :3] @ self._bases
        tool_jacobian = np.hstack(
            [motions[:, :3] + np.cross(motions[:, 3:], points[-1]), motions[:, 3:]]
        )

        levers = motions[:, :3] + np.cross(motions[:, 3:], points[:, None])
        levers *= (np.arange(model.nv) <= joints[:, None])[:, :, None]
        speeds = 0.0 if evidence.v is None else np.linalg.norm(evidence.v @ levers, axis=1)
        prior = self._prior * (_UNMOVED_SPEED + speeds)

        sensed = _sensed(evidence, tool_jacobian)
        if sensed is None:
            rows = np.arange(len(joints) - (evidence.wrench is not None))
            measured, noise, effects = evidence.torque, evidence.noise, levers[rows]
        else:
            rows = np.flatnonzero(joints == model.nv - 1)
            measured, noise = sensed, _SENSOR_NOISE + _SENSOR_ERROR * np.linalg.norm(sensed[:3])
            moments = np.cross(np.eye(3), points[rows, None] - points[-1])
            effects = np.hstack([np.broadcast_to(np.eye(3), moments.shape), moments])
        effects, measured = effects / noise[:, None], measured / noise
        bases = bases[rows]
        effects = effects @ bases
        fits, forces = _likelihoods(effects, self._centres[rows], measured)
        weights = prior[rows] * np.exp(fits - fits.max())
        weights /= weights.sum()

        by_joint = np.bincount(joints[rows], weights)
        joint = int(np.argmax(by_joint))
        weights *= (joints[rows] == joint) / by_joint[joint]
        link = str(self._names[np.argmax(np.bincount(self._links[rows], weights))])
        force, torque = (weights @ np.einsum("kij,kj->ki", x, forces) for x in (bases, effects))
        # Evidence that no hypothesis fits, as from two contacts at once, earns no confidence.
        surplus = max(0.0, float(np.mean((measured - torque) ** 2)) - 1.0)
        confidence = float(min(by_joint[joint], 1.0) / (1.0 + surplus))
        point = self._point(points[rows], weights)
        if sensed is not None:
            return Location(link, joint, sensed[:3], point, confidence, None)
        gain = np.linalg.norm(force) * measured / noise / max(float(measured @ measured), 1e-12)
        return Location(link, joint, force, point, confidence, gain)

    def _point(self, points: Array, weights: Array) -> Array | None:
        """Return the point with the least expected distance to the true one, if that is small."""
        likely = np.argsort(weights)[-200:]
        possible = weights > 1e-6
        squares = sum(np.subtract.outer(axis[likely], axis[possible]) ** 2 for axis in points.T)
        expected = np.sqrt(squares) @ weights[possible]
        vague = expected.min() > _VAGUE_POINT * self._arm.reach
        return None if vague else points[likely[np.argmin(expected)]]


def _sensed(evidence: Evidence, tool_jacobian: Array) -> Array | None:
    """Return the sensor's wrench if it is that of the contact, and not just the tool's inertia."""
    if evidence.wrench is None or not (np.abs(evidence.wrench) > 3.0 * _SENSOR_NOISE).any():
        return None
    felt = np.linalg.norm(evidence.torque / evidence.noise) - np.sqrt(len(evidence.torque))
    explained = np.linalg.norm(tool_jacobian @ evidence.wrench / evidence.noise)
    return evidence.wrench if explained > _SENSED_SHARE * felt else None


def _likelihoods(effects: Array, centres: Array, measured: Array) -> tuple[Array, Array]:
    """Return each hypothesis's log likelihood, and its expected s (c + z).

    The model is measured = effects · s (c + z) + e, with z and e standard normal, and with s any
    of `_FORCES`. On the eigenvectors of effectsᵀ effects it is three scalar problems.
    """
    strengths, axes = np.linalg.eigh(effects.swapaxes(1, 2) @ effects)
    pull = np.einsum("kij,ki->kj", axes, measured @ effects)
    centres = np.einsum("kij,ki->kj", axes, centres)
    size = _FORCES[:, None, None]
    precision = 1.0 + size**2 * np.maximum(strengths, 0.0)
    mean = (centres + size * pull) / precision
    logs = 0.5 * np.sum(precision * mean**2 - centres**2 - np.log(precision), axis=2)
    logs += _FORCE_PRIOR[:, None]
    best = logs.max(axis=0)
    shares = np.exp(logs - best)
    total = shares.sum(axis=0)
    expected = np.einsum("sk,ski->ki", shares / total, size * mean)
    return best + np.log(total), np.einsum("kij,kj->ki", axes, expected)
