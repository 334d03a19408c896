"""Where a contact is, from the joint torques that it causes.

The torque of a force at any of the arm's `Places` is linear in that force, so with normal errors
each place has an exact likelihood. A link's probability is that of all its places together.

A large force near a joint's axis causes the same torque as a small one far out. Two things decide
between them: large forces are rare, and an arm mostly runs into things with the parts that lead.
"""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.contact.evidence import Evidence
from robot_contact_control.contact.places import Places, places_of
from robot_contact_control.model.arm import Arm

_FORCES = np.geomspace(4.0, 400.0, 9)  # N
_FORCE_PRIOR = 1.0 / (1.0 + (_FORCES / 60.0) ** 4)
_LIGHT_ARM = 5.0  # kg that move; a lighter arm meets and feels forces that are as much smaller
_UNMOVED_SPEED = 0.05  # m/s at which a point runs into things as often as things run into it
_SENSOR_NOISE = np.array([0.3] * 3 + [0.02] * 3)  # N and Nm
_SENSOR_ERROR = np.array([0.02] * 3 + [0.005] * 3)  # per N
_SENSED_SHARE = 0.4  # of the torque, from which the contact is beyond the sensor
_UNEXPLAINED = 1e-3  # the share of contacts whose torques are not those of any force
_MOVED = (0.6, 0.4, 1e-4)  # another view shows the same place, the same link, or any link
_INDEPENDENCE = 0.5  # what another view counts for: it shares the first one's errors
_VAGUE_POINT = 0.09  # of the reach
_CANDIDATES = 60  # for the point


@dataclass(frozen=True, eq=False)
class Location:
    """The likeliest explanation of some evidence, in the base frame."""

    link: str
    joint: int
    force: Array  # on the robot
    point: Array | None
    confidence: float  # the probability that this joint carries the link that was touched
    gain: Array | None  # turns a torque into the size of the force; None if the sensor feels it


@dataclass(frozen=True, eq=False)
class _Fit:
    """How well each place explains one view."""

    likelihoods: Array  # but for a common factor
    unexplained: float  # the likelihood if no force is the cause, with the same factor
    forces: Array  # expected, in the frame of the place's joint
    sensed: Array | None  # the sensor's force, if it is that of the contact


class Localiser:
    """Finds contacts on one arm."""

    def __init__(self, arm: Arm) -> None:
        self._arm, self._data, self._groups = arm, arm.model.createData(), places_of(arm)
        self._sizes = _FORCES * min(1.0, arm.moving_mass / _LIGHT_ARM)
        counts = [len(places.prior) for places in self._groups]
        self._joints = np.repeat([places.joint for places in self._groups], counts)
        self._blurs = np.repeat([places.blur for places in self._groups], counts)
        self._points = np.vstack([places.points for places in self._groups])
        self._inward = np.vstack([places.bases @ places.centre for places in self._groups])
        self._at_tool = (self._joints == self._joints[-1]) & (self._points == self._points[-1]).all(
            1
        )
        self._prior = np.concatenate([places.prior for places in self._groups])
        links = np.concatenate([places.links for places in self._groups])
        self._names, self._links = np.unique(links, return_inverse=True)

    def locate(self, first: Evidence, *others: Evidence) -> Location:
        """Weigh every place by some views of one contact. The result is in the first one's pose."""
        joints, fit = self._joints, self._fit(first)
        prior = self._prior * (_UNMOVED_SPEED + self._speeds(first))
        weights = prior / prior.sum() * fit.likelihoods
        explained = weights.sum() / (weights.sum() + _UNEXPLAINED * fit.unexplained)
        for other in others:
            weights *= self._support(self._fit(other).likelihoods) ** _INDEPENDENCE
            weights /= weights.sum()
        by_joint = np.bincount(joints, weights / weights.sum()) ** first.trust
        joint = int(np.argmax(by_joint))
        weights *= joints == joint
        weights /= weights.sum()

        link = str(self._names[np.argmax(np.bincount(self._links, weights))])
        confidence = float(explained * by_joint[joint] / by_joint.sum())
        pin.forwardKinematics(self._arm.model, self._data, first.q)
        frame, point = self._data.oMi[joint + 1], self._point(weights)
        point = None if point is None else frame.act(point)
        if fit.sensed is not None:
            return Location(link, joint, fit.sensed, point, confidence, None)
        force, scaled = frame.rotation @ (weights @ fit.forces), first.torque / first.noise
        gain = np.linalg.norm(force) * scaled / first.noise / max(float(scaled @ scaled), 1e-12)
        return Location(link, joint, force, point, confidence, gain)

    def _jacobians(self, q: Array) -> Array:
        """Return what turns a wrench in each joint's frame into torques: joints × joints × 6."""
        model, data = self._arm.model, self._data
        pin.computeJointJacobians(model, data, q)
        jacobians = [pin.getJointJacobian(model, data, j + 1, pin.LOCAL) for j in range(model.nv)]
        return np.reshape(jacobians, (model.nv, 6, model.nv)).swapaxes(1, 2)

    def _speeds(self, evidence: Evidence) -> Array:
        """Return how fast each place moved outward: half its speed, if it faces every way."""
        if evidence.v is None:
            return np.zeros(len(self._joints))
        twists = (evidence.v @ self._jacobians(evidence.q))[self._joints]
        velocities = twists[:, :3] + np.cross(twists[:, 3:], self._points)
        outward = np.maximum(-np.sum(velocities * self._inward, axis=1), 0.0)
        return np.where(self._inward.any(axis=1), outward, np.linalg.norm(velocities, axis=1) / 2)

    def _fit(self, evidence: Evidence) -> _Fit:
        jacobians, last = self._jacobians(evidence.q), self._arm.model.nv - 1
        at_tool = pin.SE3(self._data.oMi[last + 1].rotation.T, self._points[-1])
        to_sensor = at_tool.inverse().dualAction
        sensed = _sensed(evidence, jacobians[last] @ at_tool.dualAction)
        measured, noise = evidence.torque, evidence.noise
        if sensed is not None:
            measured, noise = sensed, _SENSOR_NOISE + _SENSOR_ERROR * np.linalg.norm(sensed[:3])
            jacobians = np.zeros((last + 1, 6, 6))
            jacobians[last] = to_sensor
        jacobians, measured = jacobians / noise[:, None], measured / noise
        fits = [_likelihoods(g, jacobians[g.joint], measured, self._sizes) for g in self._groups]
        logs, forces = (np.concatenate(parts) for parts in zip(*fits, strict=True))
        if sensed is not None:
            logs[self._joints < last] = -np.inf
        elif evidence.wrench is not None:  # it would have felt a force at the tool point
            logs[self._at_tool] = -np.inf
        variance = 1.0 + np.mean(measured**2)
        unexplained = -0.5 * np.sum(measured**2 / variance + np.log(variance))
        return _Fit(
            np.exp(logs - logs.max()),
            float(np.exp(min(unexplained - logs.max(), 100.0))),
            forces,
            None if sensed is None else sensed[:3],
        )

    def _support(self, likelihoods: Array) -> Array:
        """Return another view's likelihood for each place. The contact may have slid since."""
        joints, weights = self._joints, self._prior * likelihoods
        by_joint = np.bincount(joints, weights) / np.bincount(joints, self._prior)
        return np.asarray(
            _MOVED[0] * likelihoods + _MOVED[1] * by_joint[joints] + _MOVED[2] * weights.sum()
        )

    def _point(self, weights: Array) -> Array | None:
        """Return the point with the least expected distance to the true one, if that is small."""
        possible = np.flatnonzero(weights > 1e-6)
        points, blurs, weights = self._points[possible], self._blurs[possible], weights[possible]
        likely = points[np.argsort(weights)[-_CANDIDATES:]]
        squares = sum(np.subtract.outer(a, b) ** 2 for a, b in zip(likely.T, points.T, strict=True))
        expected = np.sqrt(squares + 3.0 * blurs**2) @ weights
        vague = expected.min() > _VAGUE_POINT * self._arm.reach
        return None if vague else likely[np.argmin(expected)]


def _sensed(evidence: Evidence, tool_jacobian: Array) -> Array | None:
    """Return the sensor's wrench if it is that of the contact, and not just the tool's inertia."""
    if evidence.wrench is None or not (np.abs(evidence.wrench) > 3.0 * _SENSOR_NOISE).any():
        return None
    felt = np.linalg.norm(evidence.torque / evidence.noise) - np.sqrt(len(evidence.torque))
    explained = np.linalg.norm(tool_jacobian @ evidence.wrench / evidence.noise)
    return evidence.wrench if explained > _SENSED_SHARE * felt else None


def _likelihoods(
    places: Places, jacobian: Array, measured: Array, sizes: Array
) -> tuple[Array, Array]:
    """Return each place's log likelihood, and its expected force.

    The model is measured = jacobian · s (wrenches (centre + z) + (0, blur m)) + e, with z, m and
    e standard normal, and with s any of `sizes`. Arrays run over the sizes, then the places.
    """
    blurred = places.blur**2 * jacobian[:, 3:] @ jacobian[:, 3:].T
    strengths, axes = np.linalg.eigh(blurred)
    variances = 1.0 + np.outer(sizes**2, np.maximum(strengths, 0.0))
    jacobian, measured = sizes[:, None, None] * (axes.T @ jacobian), measured @ axes
    weighted = jacobian.swapaxes(1, 2) / variances[:, None]
    precision = (weighted @ jacobian).reshape(-1, 36) @ places.products
    precision[[0, 2, 5]] += 1.0
    pull = (weighted @ measured) @ places.wrenches + places.centre[:, None, None]
    mean, determinant = _solved(precision, pull)
    common = np.sum(measured**2 / variances + np.log(variances), axis=1) + places.centre[2] ** 2
    logs = 0.5 * (np.sum(mean * pull, axis=0) - np.log(determinant) - common[:, None])
    best = logs.max(axis=0)
    shares = np.exp(logs - best) * (_FORCE_PRIOR / _FORCE_PRIOR.sum())[:, None]
    total = shares.sum(axis=0)
    expected = sizes @ (shares * mean) / total
    return best + np.log(total), np.einsum("kij,jk->ki", places.bases, expected)


def _solved(triangles: Array, right: Array) -> tuple[Array, Array]:
    """Solve many 3 × 3 systems, given by their lower triangles, as L D Lᵀ. Add the determinants.

    LAPACK takes twenty times as long over so many small ones.
    """
    d0, a10, a11, a20, a21, a22 = triangles
    l10, l20 = a10 / d0, a20 / d0
    d1 = np.maximum(a11 - l10 * a10, 1.0)  # as it is without rounding
    l21 = (a21 - l20 * a10) / d1
    d2 = np.maximum(a22 - l20 * a20 - l21**2 * d1, 1.0)
    y1 = right[1] - l10 * right[0]
    x2 = (right[2] - l20 * right[0] - l21 * y1) / d2
    x1 = y1 / d1 - l21 * x2
    return np.array([right[0] / d0 - l10 * x1 - l20 * x2, x1, x2]), d0 * d1 * d2
