"""The detector's settings, from what the cycle itself makes of data that the fit has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pinocchio as pin
from scipy.signal import lfilter

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.dynamics import DynamicsFit
from robot_contact_control.calibration.findings import Findings, rounded
from robot_contact_control.calibration.motion import STEP, Mask
from robot_contact_control.calibration.unknowns import COULOMB
from robot_contact_control.kernels.detection.thresholds import BASELINE_RATE
from robot_contact_control.kernels.layout.codes import Trigger
from robot_contact_control.model.scales import peak_gravity, sample_poses
from robot_contact_control.parameters.arm_setup import with_corrections
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.learnt import read_learnt
from robot_contact_control.realtime.local import LocalCycle
from robot_contact_control.recording.read.samples import Samples
from robot_contact_control.recording.replay import observe

_FOLDS = 5
_MOST_CYCLES = 8000  # replayed for each fold
_SETTLING = 0.3  # s of zeroing and filters at the start of a replay
_MARGIN = 1.3
_LEAST_FLOOR = 0.15  # of the default threshold
_LEAST_MASS_ERROR = 0.01
_LEAST_FRICTION_ERROR = 0.08  # friction changes with temperature, which one log cannot show
_DEVIATIONS = 2.0
_FLOOR_DEVIATIONS = 3.0  # zeroing can happen at an error's peak, and then adds to the next
_NOISE_MARGIN, _MOST_NOISE_MARGIN = 1.6, 12.0  # real noise comes in bursts
_NOISY = 0.45  # of the slow threshold
_NOISY_FILTERS = {
    "detector.gain": (min, 60.0),
    "detector.slow_gain": (max, 33.0),
    "detector.debounce": (max, 0.004),
}
_RAISE, _RAISES = 1.1, 60
_JOLT_RAISES = 3  # an alarm that outlasts so many is unlike the rest of the log
_JOLT_TIME = 0.5  # s to either side of it
_RARE = 15.0  # s of log for each jolt that may be set aside


@dataclass(frozen=True, eq=False)
class _Fold:
    """A stretch of the log without contact, and an arm that was fitted without it."""

    log: Samples
    settings: Settings


def with_changes(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return the settings with these values, for the arm that they then describe."""
    values = {**settings, **changes}
    return Settings(with_corrections(settings.arm, values), values)


def low_pass(time: Array, values: Array, bandwidth: float) -> Array:
    """Return each column through a first-order filter that starts at zero."""
    kept = np.exp(-bandwidth * np.ptp(time) / (len(time) - 1))
    return lfilter([1.0 - kept], [1.0, -kept], values, axis=0)


def set_thresholds(
    settings: Settings, log: Samples, dynamics: DynamicsFit, findings: Findings
) -> None:
    """Add the detector's parameters, and the errors before and after."""
    shares = _error_shares(settings, dynamics)
    source = "link" if settings["robot.effort_source"] == "link" else "motor"
    watching: dict[str, Any] = {
        "robot.effort_source": source,
        "detector.type": "dual",
        "sensor.use": False,
    }
    watching["detector.learnt"] = ""  # it corrected the model that has now been replaced
    if settings["detector.learnt"]:
        findings.changes["detector.learnt"] = ""
    folds = _folds(with_changes(settings, {**shares, **watching}), log, dynamics, findings)
    if not folds:
        findings.left_alone.append("detector.*: the log has no stretch long enough to hold out")
        return
    default = np.array(settings.schema["detector.threshold"].default_for(settings.arm.described))
    search = _Search(
        settings,
        np.fmax(_LEAST_FLOOR * default, _FLOOR_DEVIATIONS * findings.error_after),
        spare=int(np.ptp(log.time) / _RARE),
    )
    search.choose_filters(folds[len(folds) // 2])
    if not all(search.silence(fold) for fold in folds):
        findings.warnings.append("no threshold silences the held-out data; look at `replay`")
        findings.left_alone.append("detector.*: the held-out data raises alarms")
        return
    findings.changes.update({**shares, **search.parameters(_MARGIN, _NOISE_MARGIN)})
    if search.excused:
        times = ", ".join(f"{time:.1f}" for time in search.excused)
        findings.warnings.append(
            f"the log has a jolt at {times} s, as from a knock or an abrupt stop. The thresholds "
            "were not widened for it, so one like it may count as a contact"
        )
    if settings["detector.adapt"]:
        calibrated = with_changes(settings, {**findings.changes, **watching})
        findings.changes["detector.learnt"] = _learnt(calibrated, log, dynamics)


def _learnt(settings: Settings, log: Samples, dynamics: DynamicsFit) -> str:
    """Return what the cycle learns from the longest free stretch, beyond the fitted dynamics."""
    cycle = LocalCycle(settings, observing=True)
    stretch = _longest_stretch(log, dynamics.regression.motion.time[dynamics.free])
    for _ in observe([stretch], settings, cycle):
        pass
    return read_learnt(cycle.block, settings)


def _longest_stretch(log: Samples, free: Array) -> Samples:
    """Return the log over the longest unbroken run of the smoothed times `free`."""
    longest = max(np.split(free, np.flatnonzero(np.diff(free) > 1.5 * STEP) + 1), key=len)
    return log[slice(*np.searchsorted(log.time, longest[[0, -1]])) if len(longest) else slice(0)]


class _Search:
    """Starts from narrow thresholds, and widens whichever term lets an alarm through."""

    def __init__(self, settings: Settings, floor: Array, spare: int) -> None:
        self.excused: list[float] = []  # the times of jolts, of which there may be `spare`
        self._floor, self._spare = floor, spare
        self._filters = {name: settings[name] for name in _NOISY_FILTERS}
        self._noise_margin = settings.schema["detector.noise_margin"].default

    def parameters(self, margin: float = 1.0, on_noise: float = 1.0) -> dict[str, Any]:
        """Return the parameters, with the thresholds this much wider than they have to be."""
        return {
            **self._filters,
            "detector.threshold": rounded(np.clip(margin * self._floor, 0.001, 1000.0)),
            "detector.noise_margin": round(on_noise * self._noise_margin, 1),
        }

    def choose_filters(self, fold: _Fold) -> None:
        """Where noise would narrow the observer anyway, start it narrow, and ride out spikes."""
        records, n = self._run(fold), len(self._floor)
        residual = records["residual"][:, :n]
        noise = np.std(residual - low_pass(records["time"], residual, self._slow_gain), axis=0)
        if (noise > _NOISY * np.median(records["threshold"][:, :n], axis=0)).any():
            for name, (choose, value) in _NOISY_FILTERS.items():
                self._filters[name] = choose(self._filters[name], value)

    @property
    def _slow_gain(self) -> float:
        return float(self._filters["detector.slow_gain"])

    def silence(self, fold: _Fold) -> bool:
        """Widen the thresholds until the fold raises no alarm. Return false if it still does.

        A few brief jolts are set aside instead: they would make the arm numb all the time.
        """
        last, raises, before = -np.inf, 0, (self._floor.copy(), self._noise_margin)
        for _ in range(_RAISES):
            records = self._run(fold)
            time, alarms = records["time"], records["in_contact"].copy()
            for jolt in self.excused:
                alarms &= np.abs(time - jolt) > _JOLT_TIME
            if not alarms.any():
                return True
            alarm = int(np.argmax(alarms))
            if abs(time[alarm] - last) > _JOLT_TIME:
                last, raises, before = time[alarm], 0, (self._floor.copy(), self._noise_margin)
            brief = not alarms[np.abs(time - last - _JOLT_TIME) < 0.2 * _JOLT_TIME].any()
            if raises == _JOLT_RAISES and brief and len(self.excused) < self._spare:
                self._floor, self._noise_margin = before
                self.excused.append(float(last))
            else:
                self._widen(records, alarm)
                raises += 1
        return False

    def _run(self, fold: _Fold) -> Any:
        settings = fold.settings.updated(self.parameters(), active=False)
        records = np.concatenate(list(observe([fold.log], settings)))
        return records[records["time"] > records["time"][0] + _SETTLING]

    def _widen(self, records: Any, alarm: int) -> None:
        n, time = len(self._floor), records["time"]
        residual = records["residual"][:, :n]
        slow = low_pass(time, residual, self._slow_gain)
        if records["trigger"][alarm] != Trigger.FAST:
            threshold = records["threshold"][alarm, :n]
            joint = np.argmax(np.abs(slow[alarm]) / threshold)
            self._floor[joint] += (_RAISE - 1.0) * threshold[joint]
            return
        change = (residual - low_pass(time, residual, BASELINE_RATE))[alarm]
        noise = self._noise_margin * np.std(residual - slow, axis=0)
        joint = np.argmax(np.abs(change) / np.hypot(self._floor, noise))
        if noise[joint] > self._floor[joint] and _RAISE * self._noise_margin < _MOST_NOISE_MARGIN:
            self._noise_margin *= _RAISE
        else:
            self._floor[joint] *= _RAISE**2


def _error_shares(settings: Settings, dynamics: DynamicsFit) -> dict[str, float]:
    """Return how wrong masses and friction may still be, anywhere in the workspace."""
    unknowns, arm = dynamics.unknowns, settings.arm
    model, data, still = arm.model, arm.model.createData(), np.zeros(arm.model.nv)
    slope = unknowns.slope(dynamics.fit.x)[unknowns.links]
    weights = np.array(
        [
            pin.computeJointTorqueRegressor(model, data, q, still, still) @ slope
            for q in sample_poses(arm)
        ]
    )
    variance = np.mean(np.sum(weights @ dynamics.covariance * weights, axis=2), axis=0)
    if not settings["robot.effort_includes_gravity"]:
        # The robot's own model is not corrected with ours, so its error stays in the readings.
        links = unknowns.links
        variance += np.mean((weights[..., links] @ dynamics.fit.x[links]) ** 2, axis=0)
    mass_error = np.max(np.sqrt(variance) / (peak_gravity(arm) + unknowns.torque_scale))
    part = unknowns.part(COULOMB)
    deviation = np.sqrt(np.diag(dynamics.covariance))[part] * unknowns.scale[part]
    friction = dynamics.regression.friction(dynamics.fit.x).mean(axis=0)
    friction += 0.05 * unknowns.torque_scale
    errors = {
        "detector.mass_error": max(_LEAST_MASS_ERROR, _DEVIATIONS * mass_error),
        "detector.friction_error": _LEAST_FRICTION_ERROR
        + _DEVIATIONS * np.max(deviation / friction),
    }
    return {
        name: round(min(float(x), settings.schema[name].default), 3) for name, x in errors.items()
    }


def _folds(
    settings: Settings, log: Samples, dynamics: DynamicsFit, findings: Findings
) -> Sequence[_Fold]:
    """Fit without each fifth of the log in turn, and note the errors on that fifth."""
    regression, folds = dynamics.regression, []
    time, errors = regression.motion.time, np.empty_like(dynamics.fit.errors)
    for rows in np.array_split(np.arange(len(time)), _FOLDS):
        others: Mask = np.ones(len(time), dtype=bool)
        others[rows] = False
        x = regression.refit(dynamics.fit, others)
        errors[rows] = regression.errors(x)[rows]
        part = _longest_stretch(log, time[rows[dynamics.free[rows]]])[:_MOST_CYCLES]
        if len(part) and np.ptp(part.time) > 2.0 * _SETTLING:
            folds.append(_Fold(part, with_changes(settings, dynamics.parameters(x))))
    sliding = dynamics.free[:, None] & ~regression.motion.sticking
    findings.error_before, findings.error_after = (
        np.sqrt(
            np.sum(sliding * e**2, axis=0)
            / np.where(sliding.any(axis=0), sliding.sum(axis=0), np.nan)
        )
        for e in (regression.first_errors, errors)
    )
    return folds
