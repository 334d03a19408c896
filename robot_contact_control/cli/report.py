"""`contact-control report`: a page of plots for a recording."""

import argparse
from dataclasses import asdict
from pathlib import Path

from robot_contact_control.cli.outcome import Outcome
from robot_contact_control.recording.incidents import incident_lines
from robot_contact_control.recording.new_files import unused_name
from robot_contact_control.recording.report.page import failures, faults, write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("recording", type=Path, help="an .mcap file from demo, sim or up")
    parser.add_argument(
        "--out", type=Path, metavar="PAGE", help="a new HTML file (default: beside the recording)"
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Write the page."""
    recording = arguments.recording.expanduser()
    page = arguments.out or unused_name(recording.parent / f"{recording.stem or 'report'}.html")
    overview = write_report(recording, page)
    data = {
        "report": page,
        "cycles": overview.cycles,
        "lost_cycles": overview.recording.lost,
        "contacts": len(overview.contacts),
        "marks": [asdict(mark) for mark in overview.marks],
        "faults": faults(overview),
        "failures": failures(overview),
        "incidents": [asdict(incident) for incident in overview.incidents],
        "damage": overview.recording.damage,
    }
    return Outcome(True, "\n".join([*incident_lines(overview.incidents), f"Wrote {page}"]), data)
