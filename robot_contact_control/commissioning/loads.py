"""Payload, friction and the sensor's load, by `calibrate` on whatever the arm gives of torque."""

from typing import Any

import numpy as np

from robot_contact_control.calibration.dynamics import DynamicsFit
from robot_contact_control.calibration.findings import Findings
from robot_contact_control.calibration.identify import calibrate
from robot_contact_control.calibration.motion import smooth, usable
from robot_contact_control.calibration.sensor import fit_sensor
from robot_contact_control.calibration.thresholds import with_changes
from robot_contact_control.commissioning.drives import rotor_inertia
from robot_contact_control.commissioning.response import Sway
from robot_contact_control.commissioning.trace import Trace
from robot_contact_control.commissioning.weight import Weight
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.read.samples import Samples

_LIGHTEST = 0.015  # of the moving mass
_ARMATURE = "robot.armature"
_DRIVES = ("robot.friction.coulomb", "robot.friction.viscous")


def identify_loads(settings: Settings, swing: Trace, sway: Trace, with_sensor: bool) -> Findings:
    """Calibrate on a swing, starting from the payload that a sway in the same pose shows."""
    first = _rough_payload(settings, sway)
    findings = _calibrated(with_changes(settings, first), swing, with_sensor)
    findings.changes = {**first, **findings.changes}
    findings.estimates.pop(_ARMATURE, None)
    if findings.changes.pop(_ARMATURE, None) and settings["robot.command_interface"] == "position":
        findings.changes[_ARMATURE] = _shaken_rotors(settings, sway)
    return findings


def _shaken_rotors(settings: Settings, trace: Trace) -> list[float]:
    """Return a servo's rotor inertias. In so slow a swing, the gears' friction would hide them."""
    torque = Sway(trace, True).response(trace.effort * settings["robot.effort_scale"], -1)
    found = rotor_inertia(settings, trace.q.mean(axis=0), torque).round(3)
    return list(np.where(np.isnan(found), settings[_ARMATURE], found).tolist())


def _rough_payload(settings: Settings, trace: Trace) -> dict[str, Any]:
    """Return the payload to start from, and whether the driver's own gravity has it.

    From no payload, a fit to so slow and short a motion may put one into the links.
    """
    by_position = settings["robot.command_interface"] == "position"
    mass, lightest = settings["robot.payload.mass"], _LIGHTEST * settings.arm.moving_mass
    weight, sway = Weight(settings), Sway(trace, by_position)
    signals = []  # whether each has gravity, and the mass that it holds beyond that
    if settings["robot.effort_source"] != "command":
        share = weight.share_in(sway, trace.effort * settings["robot.effort_scale"], -1)
        signals.append((settings["robot.effort_includes_gravity"], share.payload))
    if not by_position:
        share = weight.share_in(sway, trace.command, settings["robot.delay"] / trace.period)
        signals.append((not settings["robot.adds_gravity"], share.payload))
    changes: dict[str, Any] = {}
    for whole, extra in reversed(signals):  # the first is the one that is calibrated on
        if whole:
            changes["robot.payload.mass"] = round(mass + extra, 2) if extra > lightest else mass
        else:
            changes["robot.knows_payload"] = known = extra < max(0.5 * mass, lightest)
            changes["robot.payload.mass"] = mass if known else round(extra, 2)
    return changes


def _calibrated(settings: Settings, trace: Trace, with_sensor: bool) -> Findings:
    """Go by the effort if that is of use, else by the torque commands."""
    wrench = trace.wrench if with_sensor else None
    measured = Samples(trace.time, trace.q, trace.v, trace.effort, wrench)
    source, findings = settings["robot.effort_source"], Findings()
    if settings["robot.command_interface"] == "position":
        if source != "command":
            return calibrate(settings, measured)
        motion = smooth(settings, usable(measured))
        fit_sensor(settings, motion, np.ones(len(motion.time), dtype=bool), findings)
        findings.warnings.append(
            "payload and friction are not known, since nothing gives this arm's torques; weigh "
            "the load, and set robot.payload"
        )
        return findings
    if source == "motor":
        return calibrate(settings, measured)
    late = min(round(settings["robot.delay"] / trace.period) + 1, len(trace.time))
    acted = np.vstack([np.repeat(trace.command[:1], late, axis=0), trace.command[:-late]])
    commanded = Samples(trace.time, trace.q, trace.v, acted, wrench)
    as_effort: dict[str, Any] = {
        "robot.effort_source": "command",
        "robot.effort_scale": 1.0,
        "robot.effort_includes_gravity": not settings["robot.adds_gravity"],
    }
    by_command = with_changes(settings, as_effort)
    if source == "command":
        return calibrate(by_command, commanded)
    # A link's torque shows nothing of the drives, whose friction the laws feed forward.
    DynamicsFit(by_command, smooth(by_command, usable(commanded)), drives := Findings())
    findings = calibrate(settings, measured)
    findings.changes.update({k: v for k, v in drives.changes.items() if k in _DRIVES})
    findings.estimates.update({k: v for k, v in drives.estimates.items() if k in _DRIVES})
    return findings
