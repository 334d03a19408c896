"""Force closure of point contacts with friction, and its Ferrari-Canny measure."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull, QhullError

from robot_contact_control.arrays import Array
from robot_contact_control.contact.impact_inputs import as_matrix, not_negative, positive
from robot_contact_control.errors import ContactControlError

CONE_EDGES = 6  # inscribed, so that friction is understated, by at most 1 - cos 30°
MAX_CONTACTS = 16  # the hull's cost grows with the cube of their number


def inner_radius(wrenches: Array) -> float:
    """Return the radius of the largest ball about zero in the rows' hull; zero if there is none."""
    try:
        radius = -float(ConvexHull(wrenches).equations[:, -1].max())
    except QhullError:  # flat, or so nearly flat that rounding hides its inside
        return 0.0
    return radius if radius > 1e-12 else 0.0


def ferrari_canny(points: ArrayLike, normals: ArrayLike, friction: float, length: float) -> float:
    """Return ε: the largest wrench resisted in every direction, per unit of summed normal force.

    It is positive if the contacts give force closure. Rows are x y z, and normals point into the
    object. Moments are about the origin, and divided by `length`.
    """
    places, inward = as_matrix("the points", points), as_matrix("the normals", normals)
    lengths = np.linalg.norm(inward, axis=1, keepdims=True)
    if places.shape[1] != 3 or inward.shape != places.shape or not lengths.all():
        raise ContactControlError("each contact needs a point and a non-zero normal, both as x y z")
    if len(places) > MAX_CONTACTS:
        raise ContactControlError(f"at most {MAX_CONTACTS} contacts are allowed, got {len(places)}")
    forces = _cone_edges(inward / lengths, not_negative("friction", friction))
    moments = np.cross(places[:, None] / positive("length", length), forces)
    return inner_radius(np.concatenate([forces, moments], axis=2).reshape(-1, 6))


def _cone_edges(normals: Array, friction: float) -> Array:
    """Return the forces that span each cone, by contact, edge and component."""
    first = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    second = np.cross(normals, first)
    turns = np.linspace(0, 2 * np.pi, CONE_EDGES, endpoint=False)[:, None]
    sideways = np.cos(turns) * first[:, None] + np.sin(turns) * second[:, None]
    return normals[:, None] + friction * sideways
