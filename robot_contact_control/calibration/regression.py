"""The likeliest unknowns given a motion, with their uncertainty."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.motion import Mask, Motion, correlation_length
from robot_contact_control.calibration.unknowns import COULOMB, LOADED, Unknowns, regressor
from robot_contact_control.parameters.own_gravity import own_gravity
from robot_contact_control.parameters.settings import Settings

_LEAST_ERROR = 1e-3  # of the torque scale
_FIRST_ERROR, _FIRST_STUCK_ERROR = 0.2, 5.0  # the same
_MEDIAN_TO_DEVIATION = 1.4826
_STICKING_LENGTH = 50.0  # samples over which a stuck joint's friction stays the same
_OUTLIER = 3.0  # deviations at which a sample has half its weight


@dataclass(frozen=True, eq=False)
class Fit:
    """An estimate of x."""

    x: Array
    prior: Array  # the deviation allowed to each unknown beforehand; zero if it was held
    covariance: Array
    information: Array  # what the log alone says of x: the inverse of a covariance
    errors: Array  # samples × joints: the model's torque less the measured one
    noise: Array  # each joint's typical error while it slides
    weights: Array  # samples × joints

    @property
    def deviation(self) -> Array:
        """The standard deviation of each unknown."""
        return np.sqrt(np.diag(self.covariance))


class Regression:
    """Weighted least squares on the torque, with the present model as the prior."""

    def __init__(self, settings: Settings, motion: Motion) -> None:
        self.motion = motion
        self.unknowns = Unknowns(settings)
        self.regressor = regressor(settings, motion)
        self.torque = motion.torque
        if not settings["robot.effort_includes_gravity"]:
            self.torque = self.torque + own_gravity(settings, motion.q)
        self.first_errors = self.errors(np.zeros(self.unknowns.size))

    def errors(self, x: Array) -> Array:
        """Return the model's torque less the measured one, which is the external torque."""
        return self.regressor @ self.unknowns.theta(x) - self.torque

    def friction(self, x: Array) -> Array:
        """Return the Coulomb friction under each sample's load."""
        values, part = self.unknowns.values(x), self.unknowns.part
        return values[part(COULOMB)] + values[part(LOADED)] * np.abs(self.torque)

    def fit(self, prior: Array, rows: Mask, start: Fit | None = None, rounds: int = 2) -> Fit:
        """Fit to these samples. Each round weighs them anew by the errors that are left."""
        x = self._first_guess(prior, rows) if start is None else start.x * (prior > 0)
        errors = self.errors(x) if start is None else start.errors
        for _ in range(rounds):
            weights = self._weights(x, errors, rows)
            x, information = self._solve(x, prior, weights)
            errors = self.errors(x)
        free = np.ix_(prior > 0, prior > 0)
        covariance = np.zeros_like(information)
        covariance[free] = np.linalg.inv(information[free] + np.diag(prior[prior > 0] ** -2.0))
        return Fit(x, prior, covariance, information, errors, self._noise(errors, rows), weights)

    def refit(self, fit: Fit, rows: Mask) -> Array:
        """Return the x that the same weights and prior give on only these samples."""
        return self._solve(fit.x, fit.prior, fit.weights * rows[:, None])[0]

    def _first_guess(self, prior: Array, rows: Mask) -> Array:
        """Fit with weights that owe nothing to the present model.

        Its errors would pass for noise: the worse it is, the less the log could correct it.
        """
        deviation = np.where(self.motion.sticking, _FIRST_STUCK_ERROR, _FIRST_ERROR)
        weights = rows[:, None] / (deviation * self.unknowns.torque_scale)
        return self._solve(np.zeros_like(prior), prior, weights)[0]

    def _sliding_errors(self, errors: Array, rows: Mask) -> list[Array]:
        sliding = rows[:, None] & ~self.motion.sticking
        return [
            column[own if own.sum() > 10 else rows]
            for column, own in zip(errors.T, sliding.T, strict=True)
        ]

    def _noise(self, errors: Array, rows: Mask) -> Array:
        medians = np.array([np.median(np.abs(e)) for e in self._sliding_errors(errors, rows)])
        return np.maximum(_MEDIAN_TO_DEVIATION * medians, _LEAST_ERROR * self.unknowns.torque_scale)

    def _weights(self, x: Array, errors: Array, rows: Mask) -> Array:
        unknowns, noise = self.unknowns, self._noise(errors, rows)
        clipped = np.clip(errors, -_OUTLIER * noise, _OUTLIER * noise)
        lengths = np.array([correlation_length(e) for e in self._sliding_errors(clipped, rows)])
        friction = self.friction(x) + 0.05 * unknowns.torque_scale
        variance = lengths * (noise**2 + (errors / _OUTLIER) ** 2)
        variance += self.motion.sticking * _STICKING_LENGTH * friction**2
        return rows[:, None] / np.sqrt(variance)

    def _solve(self, start: Array, prior: Array, weights: Array) -> tuple[Array, Array]:
        unknowns, free = self.unknowns, prior > 0
        table = np.dstack([self.regressor, self.torque]) * weights[:, :, None]
        triangle = np.asarray(np.linalg.qr(table.reshape(weights.size, -1), mode="r"))
        matrix, target = triangle[:, :-1], triangle[:, -1]

        def whole(part: Array) -> Array:
            x = np.zeros(unknowns.size)
            x[free] = part
            return x

        def misfit(part: Array) -> Array:
            return np.concatenate(
                [matrix @ unknowns.theta(whole(part)) - target, part / prior[free]]
            )

        def slope(part: Array) -> Array:
            data = matrix @ unknowns.slope(whole(part))[:, free]
            return np.vstack([data, np.diag(1.0 / prior[free])])

        lower = unknowns.lower[free]
        # A start of zeros would make the first trust region vanish.
        first = np.maximum(start[free] if start.any() else 0.1, lower + 1e-4)
        result = least_squares(misfit, first, slope, (lower, np.inf), ftol=1e-5, max_nfev=40)
        x = whole(result.x)
        data = matrix @ unknowns.slope(x)
        return x, data.T @ data
