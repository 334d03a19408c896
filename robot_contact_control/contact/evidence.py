"""What the records before and during a contact say about it, and how surely."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.contact.history import RUN
from robot_contact_control.contact.moments import Moments
from robot_contact_control.contact.torque_fit import fit_torque
from robot_contact_control.kernels.layout.codes import Trigger
from robot_contact_control.parameters.settings import Settings

_RECENT_RUNS = np.array([256, 192, 128, 96, 64, 48, 32, 24, 16, 8, 4])  # records before the flag
_FIRST_RUN = 4  # records, as a contact starts
_LOOK_BACK = (0.04, 0.1)  # s before the flag, when an impact had not yet begun
_IMPACT_SHARE = 0.6  # of its torque that an impact gains since then
_FIRST_TRUST = 0.75  # in the first records, whose errors are often far beyond their deviation
RINGING_TIME = 0.05  # s
_SAME_POSE = 0.15  # rad
_SAME_WAY = 0.9  # the cosine between two torques
_FAINT = 0.3  # of a view's torque: less may point anywhere, and still belong to it
_MOST_VIEWS = 3
_LEAST_VIEW = 0.1  # of the first view's weight


@dataclass(frozen=True, eq=False)
class Evidence:
    """One view of a contact: what is known of it while the pose and the force's direction last."""

    q: Array
    torque: Array  # external
    noise: Array  # the standard deviation of its error
    wrench: Array | None = None  # the sensor's, at the tool point on base axes
    v: Array | None = None  # the joints' velocity just before
    trust: float = 1.0  # the power to which the links' probabilities are raised


class Onset:
    """How a contact began: whether as an `impact`, and the `evidence` of its first records.

    `older` and `recent` are the records before the flag, and `first` those from it on. Of an
    impact, and of a contact `on_top` of another, only the change counts.
    """

    def __init__(
        self, settings: Settings, older: Any, recent: Any, first: Any, on_top: bool
    ) -> None:
        self._settings, self._on_top = settings, on_top
        self._joints = n = len(settings.arm.joint_names)
        self._has_sensor = bool(first["has_sensor"][-1])
        starts = np.unique(np.maximum(len(recent) - _RECENT_RUNS, 0))[: len(recent)]
        during = Moments.of(first, n, range(0, len(first), _FIRST_RUN))
        before = Moments.of(recent, n, starts, on_top | ~recent["in_contact"])
        if not on_top:
            before = Moments.of(older, n, range(0, len(older), RUN), ~older["in_contact"]) + before
        if not len(during):  # the contact came to light as the joint state was lost
            during = before[-1:] if len(before) else Moments.of(np.zeros(1, first.dtype), n, [0])
        ago = np.abs(before.time - during.time[0])
        earlier = before[(ago >= _LOOK_BACK[0]) & (ago <= _LOOK_BACK[1])]
        if not len(earlier):  # the last that are old enough, if any are
            earlier = before[[max(np.sum(ago > _LOOK_BACK[1]) - 1, 0)]] if len(before) else during
        self._scale = np.maximum(during.threshold[-1], 1e-3)
        self._v = earlier.mean(earlier.v)
        self._zero = earlier.mean(np.hstack([earlier.residual, earlier.wrench]))
        self.impact = self._is_impact(during, first["trigger"][0] == Trigger.FAST)
        if not (self.impact or on_top):
            self._zero[:] = 0.0
        self._before = before[ago <= _LOOK_BACK[1]] if on_top else before
        self.evidence = replace(self._evidence(during), trust=_FIRST_TRUST)

    def views(self, records: Any) -> list[Evidence]:
        """Return the views in a `Digest` of the contact, the weightiest first."""
        during = Moments.of(records, self._joints, range(0, len(records), RUN))
        # Ringing turns the torque's direction too, but not for long.
        blend = np.exp(-0.5 * ((during.time[:, None] - during.time) / RINGING_TIME) ** 2)
        torques = blend @ self._signal(during) / blend.sum(axis=1, keepdims=True)
        views, least = list[Evidence](), 0.0
        sizes = np.linalg.norm(torques, axis=1)
        near = np.linalg.norm(during.q[:, None] - during.q, axis=2) < _SAME_POSE
        alike = near & (torques @ torques.T >= _SAME_WAY * np.outer(sizes, sizes))
        unused = during.count * sizes**2
        while len(views) < _MOST_VIEWS and (weights := alike @ unused).max(initial=0.0) > least:
            best = np.argmax(weights)
            least, members = least or _LEAST_VIEW * weights[best], alike[best] & (unused > 0.0)
            faint = near[best] & (sizes < _FAINT * sizes[members].max())
            views.append(self._evidence(during[members | faint]))
            unused[members | faint] = 0.0
        return views

    def _is_impact(self, during: Moments, fast: bool) -> bool:
        forces, zero = during.wrench[:, :3], self._zero
        if self._is_sensed(during):
            return _mostly_new(forces - zero[self._joints :][:3], forces)
        changes = (during.residual - zero[: self._joints]) / self._scale
        # A joint that a slow push breaks loose shows a sudden change too, but within its threshold.
        sharp = fast or (np.abs(during.mean(changes)) > 1.0).any()
        return bool(sharp) and _mostly_new(changes, during.residual / self._scale)

    def _is_sensed(self, moments: Moments) -> bool:
        least = 0.5 * self._settings["detector.sensor_threshold"]
        return self._has_sensor and bool(np.abs(moments.wrench[:, :3]).max(initial=0.0) > least)

    def _signal(self, moments: Moments) -> Array:
        """Return what the contact adds to the torques and to a sensor's force, in thresholds."""
        n = self._joints
        forces = (moments.wrench - self._zero[n:])[:, :3] * self._has_sensor
        torques = (moments.residual - self._zero[:n]) / self._scale
        return np.hstack([torques, forces / self._settings["detector.sensor_threshold"]])

    def _evidence(self, during: Moments) -> Evidence:
        signal, n = self._signal(during), self._joints
        strengths = np.linalg.norm(signal, axis=1)
        pattern = during.mean(signal, strengths)
        moments = self._before + during
        profile = self._signal(moments) @ pattern / max(float(pattern @ pattern), 1e-12)
        # Before the flag the force can only have grown. The rest is the model's error.
        rising = np.minimum.accumulate(profile[len(self._before) :: -1])[:0:-1]
        if self.impact or self._on_top:
            rising *= np.abs(self._before.time - during.time[0]) < _LOOK_BACK[0]
        profile[: len(rising)] = np.maximum(rising, 0.0)
        if not pattern.any():
            profile[len(rising) :] = 1.0
        torque, noise = fit_torque(self._settings, moments, profile, self._on_top)
        wrench = during.mean(during.wrench - self._zero[n:], strengths)
        q = during.mean(during.q, strengths)
        return Evidence(q, torque, noise, wrench if self._has_sensor else None, self._v)


def _mostly_new(changes: Array, values: Array) -> bool:
    return bool(np.linalg.norm(changes) > _IMPACT_SHARE * np.linalg.norm(values))
