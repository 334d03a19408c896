import numpy as np
from recording.recorded_runs import pushed_run

from robot_contact_control.kernels.codes import Fault
from robot_contact_control.recording import black_box
from robot_contact_control.recording.black_box import BlackBox
from robot_contact_control.recording.recorded import Recording


def feed(box, first, count, fault=Fault.NONE):
    for start in range(first, first + count, 200):
        records = np.repeat(pushed_run().records[150], 200)
        records["time"], records["fault"] = (start + np.arange(200)) / 1000, fault
        box.feed(records, 0, (0.0, 1e-5, 2e-5))


def read(path):
    recording = Recording(path)
    return recording, np.vstack([p.cycles["time"] for p in recording.parts() if p.cycles])[:, 0]


def test_a_fault_saves_the_seconds_around_it_once(tmp_path):
    box = BlackBox(tmp_path / "new", pushed_run().settings)
    feed(box, 0, 14_000)
    box.set_parameters({"limits.force": 33.0})
    feed(box, 14_000, 1000)
    assert not box.folder.exists()
    feed(box, 15_000, 3000, Fault.FORCE_LIMIT)
    (path,) = box.folder.iterdir()
    recording, times = read(path)
    assert path.name.endswith("-force_limit.mcap") and box.recorder is None
    np.testing.assert_array_equal(times, np.arange(5000, 16_200) / 1000)
    assert [(t, p["limits.force"]) for t, p in recording.parameters] == [(5.0, 100), (14.0, 33)]


def test_only_the_newest_fault_files_are_kept_and_nothing_else_is_touched(tmp_path, monkeypatch):
    monkeypatch.setattr(black_box, "MOST_FAULT_FILES", 2)
    (tmp_path / "fault-to-keep.mcap").write_text("mine")
    box, saved = BlackBox(tmp_path, pushed_run().settings), []
    for count in range(4):
        feed(box, 1600 * count, 200)
        feed(box, 1600 * count + 200, 1400, Fault.NODE_LOST)
        saved.append(box.last_file)
    assert set(tmp_path.iterdir()) == {*saved[2:], tmp_path / "fault-to-keep.mcap"}


def test_the_loss_of_the_loop_is_saved(tmp_path):
    box = BlackBox(tmp_path, pushed_run().settings)
    feed(box, 0, 600)
    box.lose_source()
    assert box.last_file.name.endswith("-loop_lost.mcap") and len(read(box.last_file)[1]) == 600


def test_a_folder_that_cannot_be_made_is_reported_and_raises_nothing(tmp_path):
    (tmp_path / "file").touch()
    box = BlackBox(tmp_path / "file" / "folder", pushed_run().settings)
    feed(box, 0, 200)
    feed(box, 200, 200, Fault.NODE_LOST)
    assert "cannot create" in box.problem
