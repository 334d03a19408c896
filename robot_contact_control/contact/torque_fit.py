"""The external torque of a contact, and its uncertainty, from the residual before and during it.

Each joint's residual is its torque times one profile in time, plus errors. Each kind of error has
its own course: an offset stays, an error of friction turns with the joint, and ringing dies away.
Generalised least squares trusts each joint when, and as far as, its errors differ from the profile.
"""

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.contact.moments import Moments
from robot_contact_control.parameters.settings import Settings

# The errors' standard deviations, fitted to pushes on the realistic plant. Each is a share of:
_SIZES = {
    "offset": 0.8,  # the residual's own deviation
    "gravity": 0.8,  # `detector.mass_error` of the change in gravity's torque
    "inertia": 0.1,  # `detector.mass_error` of the inertial torque
    "ringing": 0.23,  # the inertial torque nearby, which elastic joints turn into ringing
    "shaking": 0.6,  # the residual's scatter nearby, which shows ringing and the speed's noise
    "delay": 0.0055,  # the torque's rate, so that this is in seconds
    "coulomb": 1.5,  # `detector.friction_error` of the friction while the joint slides
    "viscous": 0.8,  # the same of the viscous friction
    "stuck": 0.6,  # the friction, for as long as the joint stands
    "creep": 0.25,  # likewise, but it changes sooner
    "ripple": 0.06,  # the friction
    "scatter": 0.25,  # the residual's scatter within a run of records
    "noise": 0.05,  # `detector.threshold`
}
_SWING = 0.008  # s after which ringing starts to undo itself: it adds no impulse
_DYING = 0.04  # s in which it dies away
_BEYOND_SENSOR = 0.15  # of the friction, what even a link's torque sensor is taken to feel
_ANY_OFFSET = 100.0  # of `detector.threshold`
_GAIN_ERROR = 0.025  # of the torque
_LEAST_ERROR = 0.025  # of `detector.threshold`, and of the friction
_MARGIN = 1.3  # on the deviation, since large errors are less rare than normal ones


def fit_torque(
    settings: Settings, moments: Moments, profile: Array, any_offset: bool
) -> tuple[Array, Array]:
    """Return the torque where the profile is 1, and its standard deviation."""
    floor = np.array(settings["detector.threshold"])
    covariance = sum(
        _SIZES[name] ** 2 * course.T[:, :, None] * course.T[:, None] * correlation
        for name, (course, correlation) in _errors(settings, moments, profile).items()
    )
    covariance += any_offset * (_ANY_OFFSET * floor[:, None, None]) ** 2
    residual = moments.residual.T
    both = np.dstack([np.broadcast_to(profile, residual.shape), residual])
    weights, whitened = np.linalg.solve(covariance, both).transpose(2, 0, 1)
    variance = 1.0 / (weights @ profile)
    torque = variance * (whitened @ profile)
    # What is left over shows how far this arm's errors exceed those that were expected.
    surplus = (np.sum(whitened * residual, axis=1) - torque**2 / variance) / len(profile)
    variance *= _MARGIN**2 * np.maximum(surplus, 1.0)
    variance += _LEAST_ERROR**2 * (floor**2 + _friction(settings) ** 2)
    return torque, np.sqrt(variance + (_GAIN_ERROR * torque) ** 2)


def _errors(
    settings: Settings, moments: Moments, profile: Array
) -> dict[str, tuple[Array, Array | float]]:
    """Return each error's course, a row for each moment, and its correlation between moments."""
    q, v, steady, alone = moments.q, moments.v, np.ones_like(moments.q), np.eye(len(moments))
    mass_error, friction_error = (settings[f"detector.{x}_error"] for x in ("mass", "friction"))
    friction, viscous = _friction(settings), np.array(settings["robot.friction.viscous"])
    if settings["robot.effort_source"] == "link":
        viscous = _BEYOND_SENSOR * viscous
    gravity, inertial = _model_torques(settings.arm.model, moments)
    elapsed = np.abs(moments.time[:, None] - moments.time)  # s
    travel = np.abs(q.T[:, :, None] - q.T[:, None])  # rad, of each joint
    swings = (1.0 - (elapsed / _SWING) ** 2) * np.exp(-0.5 * (elapsed / _SWING) ** 2)
    fading, scatter = np.exp(-elapsed / _DYING)[:, :, None], np.sqrt(moments.scatter)
    torques = np.outer(profile, profile @ moments.residual / (profile @ profile))
    return {
        "offset": (steady * moments.deviation.mean(axis=0), 1.0),
        "gravity": (mass_error * (gravity - gravity[0]), np.exp(-np.linalg.norm(travel, axis=0))),
        "inertia": (mass_error * inertial, np.exp(-elapsed / 0.3)),
        "ringing": (np.max(fading * np.abs(inertial), axis=1), swings),
        "shaking": (np.max(fading * scatter, axis=1), swings),
        "delay": (moments.rate(torques), 1.0),
        "coulomb": (friction_error * friction * moments.sliding, 1.0),
        "viscous": (friction_error * viscous * v, 1.0),
        "stuck": (friction * moments.stuck, np.exp(-elapsed / 1.0 - travel / 0.001)),
        "creep": (friction * moments.stuck, np.exp(-elapsed / 0.1)),
        "ripple": (friction * steady, np.exp(-travel / 0.005)),
        "scatter": (scatter, alone),
        "noise": (steady * settings["detector.threshold"], alone),
    }


def _friction(settings: Settings) -> Array:
    """Return the Coulomb friction that the measured torque may include."""
    beyond = _BEYOND_SENSOR * np.array(settings["robot.friction.coulomb"])
    return np.maximum(settings.measured_coulomb, beyond)


def _model_torques(model: pin.Model, moments: Moments) -> tuple[Array, Array]:
    """Return the torques of gravity and of the links' motion."""
    data = model.createData()
    gravity = np.array([pin.computeGeneralizedGravity(model, data, q).copy() for q in moments.q])
    states = zip(moments.q, moments.v, moments.rate(moments.v), strict=True)
    return gravity, np.array([pin.rnea(model, data, *state).copy() for state in states]) - gravity
