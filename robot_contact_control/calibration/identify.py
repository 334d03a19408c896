"""Calibration from end to end: a log in, parameters out."""

from robot_contact_control.calibration.dynamics import DynamicsFit
from robot_contact_control.calibration.findings import Findings
from robot_contact_control.calibration.motion import smooth, usable
from robot_contact_control.calibration.sensor import fit_sensor
from robot_contact_control.calibration.thresholds import set_thresholds
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.samples import Samples


def calibrate(settings: Settings, log: Samples) -> Findings:
    """Identify the arm that made a contact-free log, starting from what `settings` say of it."""
    findings, log = Findings(), usable(log)
    motion = smooth(settings, log)
    dynamics = DynamicsFit(settings, motion, findings)
    fit_sensor(settings, motion, dynamics.free, findings)
    set_thresholds(settings, log, dynamics, findings)
    return findings
