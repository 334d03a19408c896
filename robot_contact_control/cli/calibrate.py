"""`contact-control calibrate`: identify an arm from a contact-free log, and write a better file."""

import argparse
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from robot_contact_control.calibration.findings import Estimate, Findings
from robot_contact_control.calibration.identify import calibrate
from robot_contact_control.cli import options
from robot_contact_control.cli.outcome import Outcome, progress
from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.config_file import ConfigFile
from robot_contact_control.parameters.configuration import load_configuration, parse_overrides
from robot_contact_control.recording.new_files import write_file
from robot_contact_control.recording.read.logs import read_log
from robot_contact_control.recording.read.mapping import parse_mapping
from robot_contact_control.recording.read.samples import Samples, joined
from robot_contact_control.simulation.ranges import training_ranges

MOST_SECONDS = 300.0
MOST_SAMPLES = 1_000_000
_RANGES_HEADING = """\
# `arm` has the relative errors that calibration leaves, for the calibrated parameter file.
# Free motion says nothing of the other ranges: they are the defaults, to be set for your task.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("log", type=Path, help="a rosbag2 or a CSV file of the arm in free motion")
    parser.add_argument("--config", metavar="FILE", required=True, help="the arm's parameter file")
    parser.add_argument("--out", metavar="FILE", required=True, help="the new file to write")
    parser.add_argument(
        "--ranges", metavar="FILE", help="also write the uncertainties, for `train --ranges`"
    )
    options.add_set(parser)
    parser.add_argument(
        "--map", action="append", default=[], metavar="KEY=VALUE", help="as for `replay`"
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Calibrate, and write a copy of the parameter file with the results and any `--set` in it."""
    out = Path(arguments.out).expanduser()
    ranges = Path(arguments.ranges).expanduser() if arguments.ranges else None
    for path in filter(None, (out, ranges)):
        if path.exists() or path.is_symlink():
            raise ContactControlError(f"{path} exists; remove it or choose another name")
    if ranges and ranges.resolve() == out.resolve():
        raise ContactControlError("--out and --ranges name the same file")
    overrides = parse_overrides(arguments.set)
    configuration = load_configuration(arguments.config, None, overrides)
    settings, file = configuration.settings, ConfigFile(arguments.config)
    log = _opening(read_log(arguments.log, settings, parse_mapping(arguments.map)))
    findings = calibrate(settings, log)
    changes = {**{name: configuration.given[name] for name in overrides}, **findings.changes}
    write_file(out, file.text(changes, out.absolute().parent).encode())
    text = _text(findings, settings.arm.joint_names, out)
    if ranges:
        left_open = replace(training_ranges(), arm=findings.model_errors)
        write_file(ranges, (_RANGES_HEADING + left_open.to_text()).encode())
        text += f"\nWrote {ranges}."
    data = {
        "file": out.absolute(),
        "ranges_file": ranges and ranges.absolute(),
        "joint_names": settings.arm.joint_names,
        **asdict(findings),
    }
    return Outcome(True, text, data)


def _opening(chunks: Iterable[Samples]) -> Samples:
    parts: list[Samples] = []
    for chunk in chunks:
        parts.append(chunk)
        if sum(np.ptp(p.time) for p in parts) > MOST_SECONDS or sum(map(len, parts)) > MOST_SAMPLES:
            progress.print(f"The log is long: using it up to {chunk.time[-1]:.0f} s.")
            break
    return joined(parts)


def _entries(estimate: Estimate) -> str:
    pairs = zip(np.atleast_1d(estimate.value), np.atleast_1d(estimate.deviation), strict=True)
    return ", ".join(
        f"{value:.4g} ± {deviation:.2g}" if np.isfinite(deviation) else f"({value:.4g})"
        for value, deviation in ((round(value, 5), deviation) for value, deviation in pairs)
    )


def _text(findings: Findings, joints: Iterable[str], out: Path) -> str:
    lines = ["Identified, ± one standard deviation; values in brackets were left alone:"]
    lines += [f"  {name} ({e.unit}): {_entries(e)}" for name, e in findings.estimates.items()]
    lines += [
        f"  {name}: {value}"
        for name, value in findings.changes.items()
        if name.startswith("detector.") and name != "detector.learnt"
    ]
    lines += ["", "Torque error in motion (Nm RMS), before and on held-out data after:"]
    for name, before, after in zip(
        joints, findings.error_before, findings.error_after, strict=True
    ):
        lines.append(f"  {name}: " + (f"{before:.3f} -> {after:.3f}" if after >= 0 else "at rest"))
    if findings.left_alone:
        lines += ["", "Left alone:", *(f"  {line}" for line in findings.left_alone)]
    lines += ["", *(f"WARNING: {line}" for line in findings.warnings), f"Wrote {out}."]
    return "\n".join(lines)
