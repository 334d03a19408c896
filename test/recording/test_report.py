import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recording.recorded_runs import pushed_run, record
from scipy.spatial.transform import Rotation

from robot_contact_control.cli.main import main
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.codes import Fault, Phase
from robot_contact_control.recording.report.envelope import MOST_BINS, Envelope
from robot_contact_control.recording.report.impulses import collisions
from robot_contact_control.recording.report.overview import Overview
from robot_contact_control.recording.report.page import write_plot, write_report
from robot_contact_control.recording.write.recorder import Recorder
from robot_contact_control.robot.marks import Mark

HOSTILE = "<script>alert('$x^$')</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if re.search("src|href", name)]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_shows_the_run_and_needs_nothing_else(tmp_path):
    run = pushed_run()
    records = run.records.copy()
    records["fault"][2900:], records["phase"][2900:] = Fault.FORCE_LIMIT, Phase.FAULT
    records["chatter_frequency"][2500:], records["chatter_stiffness"][2500:] = 31.0, 2e5
    records["q"][2950] = records["residual"][2950] = np.nan
    records["tool_orientation"][2950], records["commanded_stiffness"][2000:] = np.nan, 500.0
    with Recorder(tmp_path / "<b>.mcap", run.settings) as recorder:
        recorder.add_records(records)
        recorder.add_lost(12)
        recorder.add_mark(Mark("episode", "first", 0.25))
        recorder.add_mark(Mark("skill", "<b>$\\x$\ud800", 0.5, 0.75, f"failed: {HOSTILE}"))
        for event in run.events:
            recorder.add_event(event)
        recorder.add_note(1.0, HOSTILE)
        recorder.add_parameters(1.5, run.settings.updated({"limits.force": 55}, active=True))
        recorder.add_signal("object_pose", records["time"], records["tool_position"] + 0.1)
        recorder.add_signal("grip", [0.0, 3.0], [5.0, 9.0])
    write_report(recorder.path, tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert page.tags.count("svg") == 11 and not {"script", "b"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    expected = {HOSTILE, "<b>.mcap", "limits.force set to 55", "fault: force_limit", "12", "grip"}
    expected |= {"Object against gripper", f"{run.events[0].time:.3f}", run.events[0].link}
    expected |= {"Contact mode", "Collision reflex metric"}
    expected |= {"episode 1", "had not ended", "0.750", f"failed: {HOSTILE}", "commanded"}
    assert page.texts.count("chatter at 31 Hz, which implies 2e+05 N/m") == 1
    assert expected | set(run.settings.arm.joint_names) <= set(page.texts)


def test_the_page_shows_the_grip_and_raw_and_clipped_actions_however_wild(tmp_path):
    run = pushed_run()
    records = run.records[:600].copy()
    records["grip_force"][100:], records["gripper_opening"] = 5.0, 0.05
    records["action_raw"][200:], records["action"][200:, 0] = [-0.5, 0, 0, 0, 0], -0.02
    records["action_raw"][300:303, 1] = np.nan, np.inf, 1e308
    with Recorder(tmp_path / "run.mcap", run.settings) as recorder:
        recorder.add_records(records)
        recorder.add_signal("tracked_pose", records["time"], records["tool_position"])
    overview = write_report(recorder.path, tmp_path / "page.html")
    expected = {"Grip", "Policy actions", "raw", "clipped", "object as tracked"}
    assert expected <= set(Page(tmp_path / "page.html").texts)
    assert overview.curves["action_raw"].floor()[1][-1, 0] == -0.5
    assert overview.curves["action"].floor()[1][-1, 0] == -0.02


def test_turns_are_from_the_first_orientation_on_base_axes(tmp_path):
    run = pushed_run()
    records, start = run.records[:3].copy(), Rotation.from_euler("x", 170, degrees=True)
    for name, angle in (("tool", 20), ("reference", 25), ("commanded", 40)):
        turns = Rotation.from_rotvec(np.outer([0, 1, 1], [0, 0, angle]), degrees=True)
        records[f"{name}_orientation"] = (turns * start).as_quat() * [[1], [1], [-1]]
    records["external_wrench"], records["commanded_wrench"] = [0, 0, 0, 1, 2, 3], [0, 0, 0, 0, 0, 2]
    with Recorder(tmp_path / "run.mcap", run.settings) as recorder:
        recorder.add_records(records)
    last = {name: curve.line()[1][-1] for name, curve in Overview(recorder.path).curves.items()}
    for name, angle in (("tool", 20), ("reference", 25), ("commanded", 40)):
        assert last[f"{name}_turn"] == pytest.approx([0, 0, angle], abs=1e-9)
    assert last["turn_error"] == pytest.approx([5])
    assert (last["moment"][:3].tolist(), last["commanded_moment"][2]) == ([1, 2, 3], -2)


def test_each_push_has_its_impulse_and_its_reflex(tmp_path):
    run = pushed_run()
    with Recorder(tmp_path / "run.mcap", run.settings) as recorder:
        recorder.add_records(run.records)
        for event in run.events:
            recorder.add_event(event)
        reflex = {"reaction.on_contact": "reflex", "reaction.reflex": "yield"}
        recorder.add_parameters(1.9, reflex)
        force = run.true_force.copy()
        force[2300:2800, 2] = 1.0  # too weak to be flagged
        recorder.add_signal("true_force", run.records["time"], force)
    hits = collisions(Overview(recorder.path))
    assert [hit.reflex for hit in hits] == ["none", "yield"]
    assert [hit.true_impulse for hit in hits] == pytest.approx([40 * 0.3, 40 * 0.3 + 0.5], rel=0.01)
    assert [hit.impulse for hit in hits] == pytest.approx([40 * 0.3] * 2, rel=0.25)


@pytest.mark.long
def test_the_command_keeps_earlier_pages(tmp_path, capsys):
    path = record(tmp_path / "run.mcap", pushed_run())
    (tmp_path / "run.html").write_text("mine")
    assert main(["report", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["report"], result["cycles"]) == (str(tmp_path / "run-2.html"), 3000)
    assert main(["report", str(path), "--out", str(tmp_path / "run.html")]) == 2
    assert main(["report", str(tmp_path / "run.html")]) == 2
    assert (tmp_path / "run.html").read_text() == "mine"


def test_a_picture_of_one_cycle_and_a_refusal_of_none(tmp_path):
    run = pushed_run()
    for count in (0, 1):
        with Recorder(tmp_path / f"{count}.mcap", run.settings) as recorder:
            recorder.add_records(run.records[:count])
    write_plot(tmp_path / "1.mcap", tmp_path / "1.png")
    assert (tmp_path / "1.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ContactControlError, match="no cycle"):
        write_plot(tmp_path / "0.mcap", tmp_path / "0.png")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 30_000), min_size=1, max_size=8), st.floats(0, 1))
def test_no_peak_is_lost_or_moved(sizes, where):
    total = sum(sizes)
    times, values, spike = np.arange(total), np.zeros(total), int(where * (total - 1))
    values[spike] = 9.0
    envelope = Envelope()
    for rows in np.split(np.arange(total), np.cumsum(sizes)[:-1]):
        envelope.extend(times[rows], values[rows])
    shown_times, shown = envelope.line()
    assert len(shown) <= 2 * MOST_BINS and shown.max() == 9.0
    assert abs(shown_times[shown.argmax()] - spike) <= 2 * total / MOST_BINS


def test_a_run_that_an_error_ended_says_so_first_and_its_text_stays_text(tmp_path):
    run = pushed_run()
    with (
        pytest.raises(ContactControlError),
        Recorder(tmp_path / "a.mcap", run.settings) as recorder,
    ):
        recorder.add_records(run.records[:300])
        raise ContactControlError(HOSTILE)
    write_report(recorder.path, tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    shown = [text for text in page.texts[page.texts.index("a.mcap") :] if text.strip()]
    assert shown[1:3] == ["This run failed", HOSTILE] and "script" not in page.tags


def test_a_recording_without_incidents_still_names_its_faults(tmp_path):
    run = pushed_run()
    records = run.records[:300].copy()
    records["phase"][100:] = Phase.REFLEX
    records["fault"][200:], records["phase"][200:] = Fault.FORCE_LIMIT, Phase.FAULT
    with Recorder(tmp_path / "run.mcap", run.settings) as recorder:
        recorder.add_incident = lambda _: None
        recorder.add_records(records)
    found = [(x.time, x.kind, x.name) for x in Overview(recorder.path).incidents]
    assert found == [(0.1, "reflex", ""), (0.2, "fault", "force_limit")]
