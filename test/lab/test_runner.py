import io
import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lab.lab_jobs import draw, gated
from rich.console import Console

from robot_contact_control import ContactControlError
from robot_contact_control.lab import statistics
from robot_contact_control.lab.jobs import Done, attempt
from robot_contact_control.lab.runner import check_run, run_jobs
from robot_contact_control.lab.store import Store
from robot_contact_control.realtime.owner import identity

SETTINGS = {"gains": (1, 2)}
GATED_RUN = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
from lab.lab_jobs import gated
from robot_contact_control.lab.runner import Store, run_jobs
with Store(sys.argv[1] + "/out", {}) as store:
    run_jobs(gated, {str(seed): (seed, sys.argv[1]) for seed in range(6)}, store, workers=1)
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def filled(folder):
    with Store(folder, SETTINGS) as store:
        for seed in range(3):
            store.add(attempt(draw, str(seed), seed))
    return store


@pytest.mark.parametrize("workers", [1, 2])
def test_a_crash_is_a_recorded_failure_and_the_rest_still_run(tmp_path, workers):
    jobs = {str(job): job for job in (0, "raise", 1, "die", 2, 3)}
    console = Console(file=io.StringIO(), force_terminal=workers == 2, width=200)
    with Store(tmp_path, SETTINGS) as store:
        results = run_jobs(draw, jobs, store, workers=workers, console=console)
    assert list(results) == list(jobs)
    assert "ZeroDivisionError at lab_jobs.py" in results["raise"].error
    assert "died" in results["die"].error
    for seed in range(4):
        assert results[str(seed)].value == {"draws": draw(seed)["draws"].tolist(), "none": None}
    assert "[bold]" in console.file.getvalue()
    assert ("6/6" if workers == 2 else "6 of 6") in console.file.getvalue()
    with Store(tmp_path, SETTINGS) as store:
        assert store.done == results


def test_bad_input_ends_the_run_and_is_not_recorded(tmp_path):
    with Store(tmp_path, {}) as store, pytest.raises(ContactControlError, match="file is missing"):
        run_jobs(draw, {"0": 0, "1": "refuse"}, store, workers=1)
    assert "1" not in store.done


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_worker_and_resumes(tmp_path, ending):
    def starts():
        path = tmp_path / "starts"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    path, environment = tmp_path / "out" / "results.jsonl", {"PYTHONPATH": ":".join(sys.path)}
    run = subprocess.Popen(
        [sys.executable, "-c", GATED_RUN, tmp_path], env=os.environ | environment
    )
    try:
        wait_for(lambda: len(starts()) == 4 and path.read_text().count('"key"') == 3)
        with pytest.raises(ContactControlError, match="another run"):
            Store(path.parent, {})
        run.send_signal(ending)
        assert run.wait(60) != 0
        wait_for(lambda: not any(identity(int(pid)) for _, pid in starts()))
    finally:
        run.kill()
        (tmp_path / "gate").touch()
    with Store(path.parent, {}) as store:
        results = run_jobs(gated, {str(n): (n, tmp_path) for n in range(6)}, store, workers=1)
    assert [seed for seed, _ in starts()] == list("0123345")
    assert [done.value for done in results.values()] == [
        attempt(draw, "", n).value for n in range(6)
    ]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(share=st.floats(0, 1))
def test_a_file_cut_anywhere_keeps_its_whole_lines(tmp_path_factory, share):
    full = filled(tmp_path_factory.mktemp("cut"))
    content = full.path.read_bytes()
    length = round(share * len(content))
    full.path.write_bytes(content[:length])
    with Store(full.folder, SETTINGS) as store:
        assert len(store.done) == max(0, content[: length + 1].count(b"\n") - 2)
        for key in sorted(full.done.keys() - store.done.keys()):
            store.add(full.done[key])
    assert full.path.read_bytes() == content


def test_a_file_that_an_editor_saved_still_resumes(tmp_path):
    full = filled(tmp_path)
    edited = b"\xef\xbb\xbf" + full.path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()
    full.path.write_bytes(edited)
    with Store(tmp_path, SETTINGS) as store:
        store.add(Done("3", {}))
    with Store(tmp_path, SETTINGS) as store:
        assert store.done == {**full.done, "3": Done("3", {})}


@pytest.mark.parametrize(
    ("change", "given", "cause"),
    [
        (lambda text: text + '{"torn', {"gains": [1, 3]}, r"gains was \[1, 2\], and is now \[1, 3"),
        (lambda text: text.replace('version": 1', 'version": 2'), SETTINGS, "format_version 2"),
        (lambda text: text.replace('"key": "1"', '"key": 1'), SETTINGS, "line 4 .* is damaged"),
        (lambda text: "my notes", SETTINGS, "not a file of results"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused_untouched(tmp_path, change, given, cause):
    path = filled(tmp_path).path
    path.write_text(text := change(path.read_text()))
    with pytest.raises(ContactControlError, match=cause):
        Store(tmp_path, given)
    assert path.read_text() == text


def test_a_setting_may_be_added_but_never_changed(tmp_path):
    filled(tmp_path)
    Store(tmp_path, {"policy": "a"}).close()
    with pytest.raises(ContactControlError, match="policy was 'a'"):
        Store(tmp_path, {**SETTINGS, "policy": "b"})


def test_other_peoples_files_are_left_alone(tmp_path):
    (tmp_path / "report.md").write_text("mine")
    for folder, cause in ((tmp_path, "other files"), (tmp_path / "report.md", "cannot keep")):
        with pytest.raises(ContactControlError, match=cause):
            Store(folder, {})
    assert [path.name for path in tmp_path.iterdir()] == ["report.md"]


@pytest.mark.parametrize(("jobs", "workers", "cause"), [(10**6, 1, "100,000"), (1, 0, "1 to")])
def test_limits(jobs, workers, cause):
    with pytest.raises(ContactControlError, match=cause):
        check_run(jobs, workers, None)


def test_intervals():
    share = statistics.proportion([True] * 98 + [False] * 2)
    assert (share.value, share.low, share.high) == pytest.approx((0.98, 0.9300, 0.9945), abs=1e-4)
    values = list(range(100))  # whose mean has a standard error of 2.89
    mean = statistics.mean(values)
    assert (mean.low, mean.high) == pytest.approx((49.5 - 5.66, 49.5 + 5.66), abs=0.5)
    assert statistics.median(values) == statistics.median(values)
    assert statistics.median([1, 2]) == statistics.Estimate(1.5, None, None, 2)
    paired = statistics.reduction(values, [0.7 * value for value in values])
    assert (paired.low, paired.high) == pytest.approx((0.3, 0.3))
    assert statistics.reduction([0] * 9, [1] * 9) is statistics.mean([]) is None
