"""An arm's true surface, and which pushes on it the joints can tell apart.

A push can be told apart if its torques are at least 3 deviations from none at all, and from those
of every push on another link: of any size, anywhere on it, and within the friction cone. A joint's
deviation is 0.1 Nm of noise, and the friction that its measured torque includes, taken as uniform
between its limits. Nothing that the detector or the localiser finds is used.
"""

from functools import cache
from itertools import pairwise

import numpy as np
import pinocchio as pin

from robot_contact_control.model.cover import surfaces
from robot_contact_control.model.cover.parts import collision_parts

FRICTION = 0.5  # between the arm and what pushes it
APART = 3.0  # deviations; two torques that far apart are mistaken for each other 7% of the time
NOISE = 0.1  # Nm
_NO_MARGIN = 0.2  # deviations
_POINTS = 2000  # on each link
_EDGES = np.linspace(0, 2 * np.pi, 25)  # of the friction cone


@cache
def solids(arm):
    """The hull of each collision element of the URDF, by joint from -1. Fingers are open."""
    hulls = {joint: [] for joint in range(-1, arm.model.nv)}
    for part in collision_parts(arm)[0]:
        mesh = surfaces.around(part.shape) if part.shape else surfaces.read_mesh(part.path)
        points = mesh.reshape(-1, 3) * (1.0 if part.shape else part.scale)
        placement = part.placements[-1]
        hulls[part.joint].append(
            surfaces.hull_of(points @ placement.rotation.T + placement.translation)
        )
    return hulls


def inside(hulls, points):
    depths = [(points @ h.equations[:, :3].T + h.equations[:, 3]).max(axis=1) for h in hulls]
    return np.min([np.zeros(len(points)), *depths], axis=0) < -1e-4


@cache
def surface(arm, joint):
    """Random points on the outside of what a joint carries, and their outward normals."""
    hulls, random = solids(arm)[joint], np.random.default_rng(joint)
    triangles = np.vstack([hull.points[hull.simplices] for hull in hulls])
    edges = triangles[:, 1:] - triangles[:, :1]
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    chosen = random.choice(len(areas), _POINTS, p=areas / areas.sum())
    points = np.einsum("pk,pki->pi", random.dirichlet([1, 1, 1], _POINTS), triangles[chosen])
    normals = np.vstack([hull.equations[:, :3] for hull in hulls])[chosen]
    outside = ~inside(hulls, points + 1e-3 * normals)
    return points[outside], normals[outside]


def placements(arm, q):
    """The base's pose and each joint's, and the Jacobian of each joint's frame on its own axes."""
    data, joints = arm.model.createData(), range(1, arm.model.nv + 1)
    pin.computeJointJacobians(arm.model, data, np.array(q))
    jacobians = [pin.getJointJacobian(arm.model, data, j, pin.LOCAL) for j in joints]
    return [frame.copy() for frame in data.oMi], jacobians


def reachable_point(arm, joint, q, random):
    """A point on a link and its normal, which no other link hides in this pose."""
    frames, (points, normals) = placements(arm, q)[0], surface(arm, joint)
    for chosen in random.permutation(len(points)):
        point = frames[joint + 1].act(points[chosen])
        others = ((j, hulls) for j, hulls in solids(arm).items() if j != joint)
        if not any(inside(h, frames[j + 1].actInv(point)[None])[0] for j, h in others):
            return points[chosen], normals[chosen]
    raise ValueError(f"all of the link of joint {joint} is hidden")


def margin(arm, q, joint, point, force, friction):
    """By how many deviations a push can be told apart, up to `APART`.

    `point` and `force` are in the joint's frame, and `friction` is that in the measured torques.
    """
    deviation, jacobians = np.hypot(NOISE, friction / np.sqrt(3)), placements(arm, q)[1]
    torque = np.concatenate([force, np.cross(point, force)]) @ jacobians[joint] / deviation
    least = min(APART, np.linalg.norm(torque))
    for other in sorted(set(range(len(q))) - {joint}, key=lambda other: abs(other - joint)):
        if np.linalg.norm(torque[other + 1 :]) < least and least > _NO_MARGIN:
            least = min(least, _nearest(*surface(arm, other), jacobians[other] / deviation, torque))
    return float(least)


def _nearest(points, normals, jacobian, torque):
    """The least distance between a torque and that of a push at any of these points."""
    across = np.cross(normals, [0.48, 0.6, 0.64])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    axes = np.stack([FRICTION * across, FRICTION * np.cross(normals, across), -normals], axis=1)
    effects = np.dstack([axes, np.cross(points[:, None], axes)]) @ jacobian
    gram, pull = effects @ effects.swapaxes(1, 2) + 1e-9 * np.eye(3), effects @ torque
    free = np.linalg.solve(gram, pull[..., None])[..., 0]
    explained = np.sum(free * pull, axis=1)
    best = explained[np.hypot(free[:, 0], free[:, 1]) <= free[:, 2]].max(initial=0.0)
    # Otherwise the best force lies on one of the cone's edges, or between two.
    hopeful = explained > max(best, torque @ torque - APART**2)
    gram, pull = gram[hopeful], pull[hopeful]
    for a, b in pairwise(np.column_stack([np.cos(_EDGES), np.sin(_EDGES), 1 + 0 * _EDGES])):
        aa, ab, bb, pa, pb = gram @ a @ a, gram @ a @ b, gram @ b @ b, pull @ a, pull @ b
        x, y = np.array([bb * pa - ab * pb, aa * pb - ab * pa]) / (aa * bb - ab**2 + 1e-12)
        between = np.where((x > 0) & (y > 0), x * pa + y * pb, np.maximum(pa, 0) ** 2 / aa)
        best = max(best, between.max(initial=0.0))
    return np.sqrt(max(torque @ torque - best, 0.0))
