"""Checks that a URDF's masses and inertias could be those of a real arm."""

import logging

import numpy as np
import pinocchio as pin

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.urdf import Joint, Link

# How far the largest principal moment may exceed the sum of the others, as a share of itself.
_TRIANGLE_TOLERANCE = 0.5
_NEGLIGIBLE_MOMENT = 1e-5  # kg m²; placeholders and rounding in small parts stay below it
_SINGULAR_RATIO = 1e-12  # of the mass matrix's least and largest eigenvalue
_NO_MASS = 1e-9  # kg
_SMALL_MOMENT = 0.1  # kg m²; below it, a placeholder on a nearly massless link does little harm
_UNUSUAL_GYRATION, _IMPOSSIBLE_GYRATION = 1.0, 10.0  # m; a rod of 3.5 m has the first

_log = logging.getLogger(__name__)


def check_link(link: Link) -> None:
    """Refuse principal moments that no body has, or warn if they miss that only narrowly."""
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


def check_model(model: pin.Model, chain: list[Joint]) -> None:
    """Refuse an arm without mass, and warn of each moving body that is unlikely to be real."""
    _check_mass_matrix(model, chain)
    bodies = dict(zip((joint.child for joint in chain), list(model.inertias)[1:], strict=True))
    massless = [link for link, body in bodies.items() if body.mass <= _NO_MASS]
    if len(massless) == len(bodies):
        raise ContactControlError(
            f"every moving link has zero mass, from {massless[0]!r} on, so the arm would not be "
            "held against gravity; give each its <mass>"
        )
    for link, body in bodies.items():
        if link in massless:
            _log.warning("link %r has zero mass; any real weight of it is not carried", link)
        else:
            _check_gyration(link, body)


def _check_gyration(link: str, body: pin.Inertia) -> None:
    moment = np.linalg.eigvalsh(body.inertia)[-1]
    radius = np.sqrt(max(moment, 0.0) / body.mass)
    if moment < _SMALL_MOMENT or radius < _UNUSUAL_GYRATION:
        return
    finding = (
        f"{moment:.3g} kg m² on {body.mass:.3g} kg would put its mass {radius:.3g} m from its "
        "centre; is it a placeholder, or in kg mm² or g cm²?"
    )
    if radius > _IMPOSSIBLE_GYRATION:
        raise ContactControlError(f"link {link!r} has an impossible inertia: {finding}")
    _log.warning("link %r has an unlikely inertia: %s", link, finding)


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
