"""`contact-control check`: load a parameter file, and say what to change in it."""

import argparse
from dataclasses import asdict

from robot_contact_control.cli import options
from robot_contact_control.cli.outcome import Outcome
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import Arm
from robot_contact_control.scenarios.findings import Finding
from robot_contact_control.scenarios.review import review_file, review_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    options.add_configuration(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    """Check everything. A file that does not load is bad input; a finding of an error fails."""
    if arguments.config is None and arguments.arm is None:
        raise ContactControlError("name the file to check with --config FILE")
    settings = options.configuration_from(arguments).settings
    findings = review_settings(settings)
    if arguments.config is not None:
        findings += review_file(arguments.config)
    return summarise(settings.arm, findings)


def summarise(arm: Arm, findings: list[Finding]) -> Outcome:
    """Describe the arm, and list the findings with the gravest first."""
    findings = sorted(findings, key=lambda f: ("error", "warning", "note").index(f.severity))
    success = all(finding.severity != "error" for finding in findings)
    lines = [
        f"{len(arm.joint_names)} joints from {arm.base_frame} to {arm.tool_frame}: "
        + ", ".join(arm.joint_names),
        f"{arm.moving_mass:.1f} kg move; the links add up to {arm.reach:.2f} m",
        *map(str, findings),
        "No errors." if success else "Do not run the arm until the errors are gone.",
    ]
    data = {
        "joint_names": arm.joint_names,
        "base_frame": arm.base_frame,
        "tool_frame": arm.tool_frame,
        "findings": [asdict(finding) for finding in findings],
    }
    return Outcome(success, "\n".join(lines), data)
