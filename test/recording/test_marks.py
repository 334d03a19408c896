"""Episodes and skills are marked in a script's recording, and in the black box's files."""

import numpy as np
import pytest
from recording.recorded_runs import pushed_run

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.recording.recorded import Recording
from robot_contact_control.recording.write.black_box import BlackBox
from robot_contact_control.robot.marks import Mark


def read(path):
    recording = Recording(path)
    times = np.concatenate([part.cycles["time"][:, 0] for part in recording.parts() if part.cycles])
    return recording, times


def rest(robot):
    robot.sleep(0.05)


def stumble(robot):
    robot.note("half way")
    robot.run(rest)
    robot.wait_until(lambda state: False, 0.02, "no hole")


def test_a_script_records_its_own_cycles_and_marks(tmp_path):
    with Robot.simulate(plant="ideal") as robot:
        robot.start_episode("begun before")
        robot.sleep(0.1)
        start = robot.state.time
        with robot.recording(tmp_path / "run.mcap"):
            robot.run(rest)
            robot.end_episode("success")
            robot.end_episode("twice")
            robot.start_episode()
            robot.set_parameters({"limits.force": 77})
            with pytest.raises(SkillError):
                robot.run(stumble)
            robot.start_episode("left open")
            robot.sleep(0.01)
        end = robot.state.time
        robot.run(rest)
    recording, times = read(tmp_path / "run.mcap")
    assert times == pytest.approx(np.arange(start + 0.001, end + 1e-6, 0.001))
    found = [(m.kind, m.name, m.outcome, m.start, m.end) for m in recording.marks]
    assert found == [
        pytest.approx(row)
        for row in [
            ("episode", "begun before", "success", start - 0.1, start + 0.05),
            ("skill", "rest", "done", start, start + 0.05),
            ("episode", "", "", start + 0.05, start + 0.12),
            ("skill", "stumble", "failed: no hole", start + 0.05, start + 0.12),
            ("skill", "rest", "done", start + 0.05, start + 0.1),
            ("episode", "left open", "", start + 0.12, None),
        ]
    ]
    assert [text for _, text in recording.notes] == ["half way"]
    assert recording.parameters[-1][1] == {"limits.force": 77}


def test_bad_arguments_change_nothing_and_closing_ends_the_episode(tmp_path):
    told, robot = [], Robot.simulate(plant="ideal")
    robot.marker.on_mark.append(told.append)
    (taken := tmp_path / "taken.mcap").write_text("mine")
    with pytest.raises(KeyboardInterrupt), robot:
        robot.start_episode("first")
        for bad in (3, "x" * 1001):
            for call in (robot.start_episode, robot.end_episode):
                with pytest.raises(ContactControlError, match="must be a text"):
                    call(bad)
        for bad in (taken, None, tmp_path / "run.csv"):
            with pytest.raises(ContactControlError), robot.recording(bad):
                pass
        raise KeyboardInterrupt
    assert [(mark.name, mark.outcome) for mark in told] == [("first", ""), ("first", "interrupted")]
    assert taken.read_text() == "mine" and not robot.link.on_records


def test_a_file_that_starts_late_has_the_marks_that_were_under_way(tmp_path):
    run = pushed_run()
    box, records = BlackBox(tmp_path, run.settings), run.records[:500].copy()
    records["fault"][400:] = Fault.FORCE_LIMIT
    over, episode, skill = (Mark("skill", "over", 0), Mark("episode", "", 0), Mark("skill", "s", 0))
    for mark in (over, over.ended(0.05, "done"), episode, skill):
        box.add_mark(mark)
    box.feed(records[:100], 0, (0, 0, 0))
    box.start()
    box.add_mark(skill.ended(0.15, "done"))
    box.feed(records[:0], 0, (0, 0, 0))
    box.feed(records[100:200], 0, (0, 0, 0))
    box.stop()
    box.feed(records[200:], 0, (0, 0, 0))
    box.close()
    fault, late = (read(path)[0].marks for path in sorted(tmp_path.iterdir()))
    assert late == [episode, skill.ended(0.15, "done")]
    assert fault == [over.ended(0.05, "done"), *late]


@pytest.mark.parametrize("text", ["", "[]", '{"kind": "a"}', Mark("a", "", np.nan).to_json()])
def test_what_is_no_mark_is_refused(text):
    with pytest.raises(ContactControlError, match="not a mark"):
        Mark.from_json(text)
