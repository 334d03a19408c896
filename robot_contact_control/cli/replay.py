"""`contact-control replay`: the detector over a recording, a rosbag2 or a CSV file."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from robot_contact_control.cli import options
from robot_contact_control.cli.outcome import Outcome
from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.config_file import ConfigFile
from robot_contact_control.parameters.configuration import load_configuration, parse_overrides
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.incidents import incident_lines
from robot_contact_control.recording.new_files import write_file
from robot_contact_control.recording.read.logs import read_log
from robot_contact_control.recording.read.mapping import parse_mapping
from robot_contact_control.recording.read.read_ahead import read_ahead
from robot_contact_control.recording.read.samples import Findings, Samples
from robot_contact_control.recording.replay import Replay, replay
from robot_contact_control.recording.write.recorder import Recorder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("log", type=Path, help="a rosbag2 (folder, .mcap or .db3) or a CSV file")
    parser.add_argument("--config", metavar="FILE", required=True, help="the arm's parameter file")
    options.add_set(parser)
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="name its time, q, v, torque, wrench or topic, or time_unit, q_unit or v_unit",
    )
    parser.add_argument("--report", type=Path, metavar="PAGE", help="also write a new HTML report")
    parser.add_argument(
        "--save", type=Path, metavar="FILE", help="also copy --config, with what the log has taught"
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Replay the log."""
    overrides = parse_overrides(arguments.set)
    configuration = load_configuration(arguments.config, None, overrides)
    settings, out = configuration.settings, arguments.save and arguments.save.expanduser()
    if out and (out.exists() or out.is_symlink()):
        raise ContactControlError(f"{out} exists; remove it or choose another name")
    file = ConfigFile(arguments.config) if out else None
    findings = Findings()
    chunks = read_log(arguments.log, settings, parse_mapping(arguments.map), findings)
    chunks = read_ahead(chunks, findings)
    if arguments.report:
        result = _replay_with_report(chunks, settings, findings, arguments.log, arguments.report)
    else:
        result = replay(chunks, settings)
    data = {
        "events": [_event(*pair) for pair in result.contacts],
        "cycles": result.cycles,
        "duration": result.end - result.start,
        "sources": findings.sources,
        "units": findings.units,
        "skipped": dict(findings.skipped),
        "gaps": findings.gaps,
        "damage": findings.damage,
        "incidents": [asdict(incident) for incident in findings.incidents],
        "report": arguments.report,
        "saved": out,
    }
    text = _text(result, findings)
    if file:
        changes = {name: configuration.given[name] for name in overrides}
        changes["detector.learnt"] = result.learnt
        write_file(out, file.text(changes, out.absolute().parent).encode())
        text += f"\n\nWrote {out}." + ("" if result.learnt else " The log taught nothing.")
    return Outcome(True, text, data)


def _replay_with_report(
    chunks: Iterator[Samples], settings: Settings, findings: Findings, log: Path, page: Path
) -> Replay:
    from robot_contact_control.recording.report.page import (
        write_report,  # Matplotlib is slow to load
    )

    if page.exists():
        raise ContactControlError(f"{page} exists; remove it or choose another name")
    with TemporaryDirectory() as folder:
        with Recorder(Path(folder) / "replay.mcap", settings) as recorder:
            result = replay(chunks, settings, recorder)
            for incident in findings.incidents:
                recorder.add_incident(incident)
        write_report(recorder.path, page, f"Replay of {log.name}", findings.damage)
    return result


def _event(start: ContactEvent, end: ContactEvent) -> dict[str, Any]:
    names = ("nature", "link", "confidence", "force", "peak_force", "normal", "point")
    return {"start": start.time, "end": end.time} | {name: getattr(end, name) for name in names}


def _text(result: Replay, findings: Findings) -> str:
    lines = [
        f"{key:7}{source}" + (f" ({findings.units[key]})" if key in findings.units else "")
        for key, source in findings.sources.items()
    ]
    lines += [f"Rows left out, {reason}: {count:,}" for reason, count in findings.skipped.items()]
    if findings.gaps:
        lines.append(f"Gaps, in which nothing can be detected: {findings.gaps:,}")
    seconds = result.end - result.start
    lines += [
        "",
        f"Contacts in {result.cycles:,} samples over {seconds:.2f} s: {len(result.contacts)}",
    ]
    if result.contacts:
        lines.append(f"{'start (s)':>15}{'end (s)':>15}{'peak (N)':>10}  nature  link")
    for start, end in result.contacts:
        figures = f"{start.time:15.3f}{end.time:15.3f}{end.peak_force:10.1f}"
        lines.append(f"{figures}  {end.nature:8}{end.link_text}")
    if findings.incidents:
        lines += ["", "In the run that was recorded:", *incident_lines(findings.incidents)]
    return "\n".join(lines)
