"""Decides what a motion can say about an arm's dynamics, and turns the fit into parameters."""

from typing import Any

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, find_objects, label

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.findings import Findings, rounded
from robot_contact_control.calibration.motion import STEP, Mask, Motion
from robot_contact_control.calibration.regression import Fit, Regression
from robot_contact_control.calibration.unknowns import (
    ARMATURE,
    PER_JOINT,
)
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.corrections import INERTIA_SIZE, format_corrections
from robot_contact_control.parameters.settings import Settings

_LEAST_TRAVEL = 0.1  # rad, or 0.1 of the reach on a prismatic joint
_DETERMINED = 0.15  # the share of its prior deviation that an unknown may keep
_SIGNIFICANT = 3.0  # deviations
_CONTRADICTED = 2.0  # deviations from its present value, beyond which even a vague one is better
_HARMED = 1.2  # times a joint's error, if its vague values are left alone
_LINK_FRICTION = 0.25  # of the torque scale: a geared motor has more
_PAYLOAD_CHANGE = 16.0  # χ² of four numbers, passed by chance 3 times in 1000
_LIGHTEST_PAYLOAD = 1e-3  # of the moving mass
_OTHER_TOOL = 8.0  # the prior on a last link that is not the described one
_WORSE = 1.5  # times the error of a full fit, from which a payload alone does not explain a log
_CONTACT_DEVIATIONS = 6.0
_CONTACT_FLOOR = 0.12  # of the torque scale
_CONTACT_MARGIN = 0.3  # s left out on each side
_CONTACT_LOOKS = 3
_MOST_CONTACT = 0.3  # of the log
_DOUBTFUL_ERROR, _HOPELESS_ERROR = 0.12, 0.35  # of the torque scale plus the friction
_WRIST_SHARE = 0.4  # of the largest torque scale: sensors and cables do not shrink with the lever
_STRAINED_LINK, _IMPLAUSIBLE_LINK = 5.0, 8.0  # prior deviations
_CAUSES = (
    "contact, a description of another arm, joints in another order, or a wrong "
    "robot.effort_source, robot.effort_scale, robot.effort_includes_gravity or robot.gravity"
)


class DynamicsFit:
    """The identified dynamics. Making one raises if the log is unfit for it."""

    def __init__(self, settings: Settings, motion: Motion, findings: Findings) -> None:
        self._settings, self._findings = settings, findings
        self._names = np.array(settings.arm.joint_names)
        self._check_motion(motion)
        self.regression = Regression(settings, motion)
        self.unknowns = self.regression.unknowns
        self._check_sign()
        prior = np.ones(self.unknowns.size)
        for name in set(PER_JOINT) - set(self.unknowns.in_use):
            prior[self.unknowns.part(name)] = 0.0
        self.free = np.ones(len(motion.time), dtype=bool)  # of contact
        fit = self._fit(prior, self.regression.fit(prior, self.free, rounds=4))
        fit = self._without_contact(fit)
        fit = self._payload_alone(fit) or self._links_and_payload(fit)
        self.fit = self._without_undetermined(fit)
        self.doubtful = self._check_errors()
        self._check_source()
        self._report()
        self._check_own_payload()

    def parameters(self, x: Array) -> dict[str, Any]:
        """Return the parameters that x changes."""
        unknowns, fitted = self.unknowns, self.fit.prior > 0
        values = unknowns.values(x)
        changes: dict[str, Any] = {}
        for kind, name in unknowns.in_use.items():
            part = unknowns.part(kind)
            if fitted[part].any():
                new = zip(rounded(values[part]), self._settings[name], fitted[part], strict=True)
                changes[name] = [value if own else old for value, old, own in new]
        mass, moment = values[unknowns.payload][0], values[unknowns.payload][1:]
        if fitted[unknowns.payload].any() or mass != self._settings["robot.payload.mass"]:
            changes["robot.payload.mass"] = rounded(max(mass, 0.0))
            center = np.clip(moment / mass, -2.0, 2.0) if mass > 0.0 else np.zeros(3)
            changes["robot.payload.center"] = rounded(center)
            if self._hides_payload and not self._settings["robot.payload.mass"] and mass > 0.0:
                changes["robot.knows_payload"] = False  # or its weight would not have shown
        if (links := fitted[unknowns.links][::INERTIA_SIZE]).any():
            new_links = unknowns.inertias(x) - unknowns.described
            corrections = np.where(links[:, None], new_links, unknowns.corrections)
            changes["robot.link_corrections"] = format_corrections(
                corrections, self._settings.arm.joint_names
            )
        return changes

    @property
    def _hides_payload(self) -> bool:
        """Whether the robot is said to take the payload's weight out of its torques."""
        settings = self._settings
        return settings["robot.knows_payload"] and not settings["robot.effort_includes_gravity"]

    def _fit(self, prior: Array, start: Fit) -> Fit:
        return self.regression.fit(prior, self.free, start)

    def _holding(self, fit: Fit, *parts: slice | Mask) -> Fit:
        prior = fit.prior.copy()
        for part in parts:
            prior[part] = 0.0
        if not prior.any():
            raise ContactControlError("the log has too little motion to determine anything")
        return self._fit(prior, fit)

    def _check_motion(self, motion: Motion) -> None:
        arm = self._settings.arm
        travel = np.ptp(motion.q, axis=0) / np.where(arm.prismatic, arm.reach, 1.0)
        if travel.max() < _LEAST_TRAVEL or motion.sticking.all():
            raise ContactControlError(
                "the arm hardly moves in this log, so weight, friction and offsets cannot be told "
                "apart; record `contact-control excite`"
            )
        if not np.ptp(motion.torque, axis=0).max() > 1e-9:
            raise ContactControlError("the log's torques never change; calibration needs real ones")

    def _check_sign(self) -> None:
        measured = self.regression.torque
        modelled = self.regression.first_errors + measured
        loaded = np.sqrt(np.mean(modelled**2, axis=0)) > self.unknowns.torque_scale
        ratio = np.sum(modelled * measured, axis=0) / (np.sum(modelled**2, axis=0) + 1e-12)
        if (wrong := loaded & (ratio < -0.3)).any():
            raise ContactControlError(
                f"the torque of {', '.join(self._names[wrong])} has the opposite sign to the "
                "model's; check robot.effort_scale and robot.gravity"
            )

    def _friction(self, fit: Fit) -> Array:
        """Return each joint's Coulomb friction under its mean load."""
        return self.regression.friction(fit.x).mean(axis=0)

    def _touched(self, fit: Fit) -> Mask:
        bound = np.maximum(
            _CONTACT_DEVIATIONS * fit.noise, _CONTACT_FLOOR * self.unknowns.torque_scale
        )
        bound = bound + 2.0 * self.regression.friction(fit.x) * self.regression.motion.sticking
        touched = binary_opening((np.abs(fit.errors) > bound).any(axis=1), np.ones(2))
        return np.asarray(binary_dilation(touched, iterations=round(_CONTACT_MARGIN / STEP)))

    def _without_contact(self, fit: Fit) -> Fit:
        """Leave out what looks like contact. One contact can hide another, so look again."""
        where = ""
        for _ in range(_CONTACT_LOOKS):
            touched = self._touched(fit) | ~self.free
            if not (touched & self.free).any():
                break
            time = self.regression.motion.time
            spans = [time[span] for (span,) in find_objects(label(touched)[0])]
            where = ", ".join(f"{span[0]:.1f} to {span[-1]:.1f} s" for span in spans[:5])
            where += ", ..." if len(spans) > 5 else ""
            if touched.mean() > _MOST_CONTACT:
                raise ContactControlError(
                    f"{touched.mean():.0%} of the log looks like contact ({where}); "
                    "calibration needs a log in which nothing touches the arm"
                )
            self.free = ~touched
            fit = self._fit(fit.prior, fit)
        if where:
            self._findings.warnings.append(f"left out what looks like contact: {where}")
        return fit

    def _payload_mass(self, fit: Fit) -> tuple[float, float]:
        """Return the payload's mass, and the least mass that is more than chance."""
        index = self.unknowns.payload.start
        chance = _SIGNIFICANT * fit.deviation[index] * self.unknowns.scale[index]
        least = _LIGHTEST_PAYLOAD * self._settings.arm.moving_mass
        return self.unknowns.values(fit.x)[index], max(chance, least)

    def _payload_changed(self, fit: Fit) -> bool:
        part = self.unknowns.payload
        change = fit.x[part] @ np.linalg.solve(fit.covariance[part, part], fit.x[part])
        return bool(change > _PAYLOAD_CHANGE)

    def _without_payload(self, fit: Fit) -> Fit:
        self.unknowns.present[self.unknowns.payload] = 0.0
        return self._holding(fit, self.unknowns.payload)

    def _payload_alone(self, full: Fit) -> Fit | None:
        """Explain the log by a payload on the links of an earlier calibration, if that will do."""
        unknowns = self.unknowns
        if not unknowns.corrections.any():
            return None
        fit = self._holding(full, unknowns.links, unknowns.part(ARMATURE))
        mass, least = self._payload_mass(fit)
        bearable = _WORSE * full.noise + 0.01 * unknowns.torque_scale
        if mass < -2.0 * least or (fit.noise > bearable).any():
            self._findings.warnings.append(
                "no payload on the calibrated links explains this log, so they were fitted again"
            )
            return None
        self._findings.left_alone.append(
            "robot.link_corrections and robot.armature: kept from the earlier calibration"
        )
        if fit.deviation[unknowns.payload.start] > _DETERMINED and not self._payload_changed(fit):
            return self._holding(fit, unknowns.payload)
        return fit if mass > least else self._without_payload(fit)

    def _links_and_payload(self, fit: Fit) -> Fit:
        mass, least = self._payload_mass(fit)
        if not self._payload_changed(fit) and mass > -least:
            return self._holding(fit, self.unknowns.payload)
        if mass > least:
            return fit
        prior = fit.prior.copy()
        prior[self.unknowns.last_link] = _OTHER_TOOL
        return self._without_payload(self._fit(prior, fit))

    def _without_undetermined(self, fit: Fit) -> Fit:
        unknowns = self.unknowns
        held = (fit.deviation > _DETERMINED) & (np.abs(fit.x) < _CONTRADICTED * fit.deviation)
        held[: unknowns.payload.stop] = False
        if held.any():  # values may each be in doubt, while their sum is not
            unharmed = self._holding(fit, held).noise < _HARMED * fit.noise
            held[unknowns.payload.stop :] &= np.tile(unharmed, len(PER_JOINT))
        # Links count only in combinations, so one is left alone only if the log is blind to it.
        seen = np.diag(fit.information)[unknowns.links].reshape(-1, INERTIA_SIZE).sum(axis=1) > 1.0
        held[unknowns.links] = np.repeat(~seen, INERTIA_SIZE) & (fit.prior[unknowns.links] > 0)
        parts = {name: held[unknowns.part(kind)] for kind, name in unknowns.in_use.items()}
        parts["robot.link_corrections"] = held[unknowns.links][::INERTIA_SIZE]
        self._findings.left_alone += [
            f"{name} of {', '.join(self._names[joints])}: the motion does not determine it"
            for name, joints in parts.items()
            if joints.any()
        ]
        # A value's uncertainty includes that of the ones that are held.
        self.covariance = fit.covariance
        return self._holding(fit, held) if held.any() else fit

    def _stretch(self) -> Array:
        links = self.unknowns.links
        return np.abs(self.fit.x[links]) / np.maximum(self.fit.prior[links], 1.0)

    @property
    def strained(self) -> bool:
        """Whether some link has had to become rather unlike its description."""
        return bool(self._stretch().max() > _STRAINED_LINK)

    def _check_errors(self) -> bool:
        """Raise if the fit is no explanation of the log, and return whether it is a poor one."""
        scale = self.unknowns.torque_scale
        revolute = ~self._settings.arm.prismatic
        scale = np.maximum(scale, _WRIST_SHARE * scale.max(where=revolute, initial=0.0) * revolute)
        share = self.fit.noise / (scale + self._friction(self.fit))
        worst = int(np.argmax(share))
        left = f"{self.fit.noise[worst]:.2g} Nm of error is left in {self._names[worst]}"
        stretch = self._stretch()
        if share[worst] > _HOPELESS_ERROR:
            raise ContactControlError(f"no model explains this log: {left}. Causes: {_CAUSES}")
        if stretch.max() > _IMPLAUSIBLE_LINK:
            name = self._names[np.argmax(stretch) // INERTIA_SIZE]
            raise ContactControlError(
                f"to explain this log, the link on {name} would have to be quite unlike its "
                f"description. Causes: {_CAUSES}"
            )
        if doubtful := bool(share[worst] > _DOUBTFUL_ERROR):
            self._findings.warnings.append(f"{left}, which is a lot. Causes: {_CAUSES}")
        return doubtful

    def _check_source(self) -> None:
        unknowns, fit = self.unknowns, self.fit
        rotors = unknowns.part(ARMATURE)
        seen = fit.prior[rotors] > 0
        if self._settings["robot.effort_source"] != "motor" or not seen.any():
            return
        chance = _SIGNIFICANT * fit.deviation[rotors] * unknowns.scale[rotors]
        geared = (unknowns.values(fit.x)[rotors] > chance)[seen].mean() > 0.5
        if not geared and np.median(self._friction(fit) / unknowns.torque_scale) < _LINK_FRICTION:
            self._findings.warnings.append(
                "the torques show little friction and no rotor inertia, as those of joint torque "
                "sensors do. If they are, calibrate with --set robot.effort_source=link, which "
                "keeps the motors' friction and armature"
            )

    def _check_own_payload(self) -> None:
        told, mass = self._settings["robot.payload.mass"], self._payload_mass(self.fit)[0]
        if not (self._hides_payload and told):
            return
        if not mass or (
            self.fit.prior[self.unknowns.payload].any() and self._payload_changed(self.fit)
        ):
            self._findings.warnings.append(
                f"the robot's own model has another payload than the {mass:.2f} kg that it "
                "carries; give it the new robot.payload before you use this file"
            )

    def _report(self) -> None:
        unknowns, fit, findings = self.unknowns, self.fit, self._findings
        findings.changes.update(self.parameters(fit.x))
        values = unknowns.values(fit.x)
        covariance = self.covariance * np.outer(unknowns.scale, unknowns.scale)
        deviation = np.where(fit.prior > 0, np.sqrt(np.diag(covariance)), np.nan)
        for kind, name in unknowns.in_use.items():
            part = unknowns.part(kind)
            findings.note(name, values[part], deviation[part], self._settings.schema[name].unit)
        if unused := [name for name in PER_JOINT if name not in unknowns.in_use.values()]:
            source = self._settings["robot.effort_source"]
            findings.left_alone.append(f"{', '.join(unused)}: not part of a {source} effort")
        if fit.prior[unknowns.payload].any():
            mass, center = values[unknowns.payload][0], values[unknowns.payload][1:]
            center = center / mass
            slope = np.column_stack([-center, np.eye(3)]) / mass
            spread = slope @ covariance[unknowns.payload, unknowns.payload] @ slope.T
            findings.note("robot.payload.mass", mass, deviation[unknowns.payload][0], "kg")
            findings.note("robot.payload.center", center, np.sqrt(np.diag(spread)), "m")
        elif "robot.payload.mass" not in findings.changes:
            findings.left_alone.append("robot.payload: the log shows no change beyond its errors")
        if fit.prior[unknowns.links].any():
            slope = unknowns.slope(fit.x)[unknowns.links, unknowns.links][::INERTIA_SIZE]
            spread = slope @ self.covariance[unknowns.links, unknowns.links] @ slope.T
            fitted = fit.prior[unknowns.links][::INERTIA_SIZE] > 0
            masses = unknowns.inertias(fit.x)[:, 0]
            findings.note(
                "link masses", masses, np.where(fitted, np.diag(spread), np.nan) ** 0.5, "kg"
            )
