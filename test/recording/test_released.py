"""A recording that the first release wrote, of a press on a table, still opens whole."""

import json
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from recording.test_report import Page

from robot_contact_control.cli.main import main
from robot_contact_control.recording.recorded import Recording

RELEASED = Path(__file__).with_name("released") / "0.1.0.mcap"


def test_every_message_is_read():
    recording = Recording(RELEASED)
    parts = list(recording.parts())
    with RELEASED.open("rb") as stream:
        summary = make_reader(stream).get_summary()
    counts = summary.statistics.channel_message_counts
    stored = {channel.topic: counts[number] for number, channel in summary.channels.items()}
    fields = recording.format.fields
    cycles = {name: np.vstack([p.cycles[name] for p in parts if p.cycles]) for name in fields}
    true = np.vstack([part.signals["true_force"][1] for part in parts if part.signals])
    assert len(fields) == 53 and "commanded_position" not in fields
    assert len(cycles["time"]) == stored["/contact_control/cycle"] == 1570
    assert len(true) == stored["/contact_control/signals/true_force"]
    assert len(recording.events) == stored["/contact_events"] == 2
    assert len(recording.parameters) == stored["/contact_control/parameters"] == 2
    assert recording.notes == [(0.309, "seeking the surface, to press with 10 N")]
    assert cycles["external_wrench"][-200:, 2].mean() == pytest.approx(10, abs=0.5)
    assert not (recording.damage or recording.lost or recording.marks) and recording.urdf


def test_its_report_has_all_but_the_commands(tmp_path, capsys):
    page = tmp_path / "a.html"
    assert main(["report", str(RELEASED), "--out", str(page), "--json"]) == 0
    result, texts = json.loads(capsys.readouterr().out), set(Page(page).texts)
    assert (result["cycles"], result["contacts"], result["marks"]) == (1570, 1, [])
    assert {"Moment against target", "Orientation against reference", "18.39", "hybrid"} <= texts
    assert "commanded" not in texts
