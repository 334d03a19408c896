"""Calibration from end to end: a log in, parameters out."""

from robot_contact_control.calibration.conventions import check_conventions
from robot_contact_control.calibration.dynamics import DynamicsFit
from robot_contact_control.calibration.findings import Findings
from robot_contact_control.calibration.model_errors import model_errors
from robot_contact_control.calibration.motion import smooth, usable
from robot_contact_control.calibration.sensor import fit_sensor
from robot_contact_control.calibration.thresholds import set_thresholds, with_changes
from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.read.samples import Samples

_MISSING_TOOL = 0.75  # of the last link's mass


def calibrate(settings: Settings, log: Samples) -> Findings:
    """Identify the arm that made a contact-free log, starting from what `settings` say of it."""
    findings, log = Findings(), usable(log)
    motion = smooth(settings, log)
    try:
        dynamics = DynamicsFit(settings, motion, findings)
    except ContactControlError:
        check_conventions(settings, motion)
        raise
    if dynamics.strained:
        check_conventions(settings, motion, easily=True)
    findings.model_errors = model_errors(dynamics, findings)
    fit_sensor(settings, motion, dynamics.free, findings)
    set_thresholds(settings, log, dynamics, findings)
    before, after = (
        list(s.arm.model.inertias)[-1].mass
        for s in (settings, with_changes(settings, findings.changes))
    )
    if after < _MISSING_TOOL * before:
        findings.warnings.append(
            f"the arm's end is about {before - after:.2f} kg lighter than described, as if a tool "
            "were missing; the last link has been corrected for that"
        )
    return findings
