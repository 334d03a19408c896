import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from locating.surface import placements

from robot_contact_control.contact.events import EventTracker
from robot_contact_control.kernels.layout.block import Record
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings

BUNDLED = BUNDLED_ARMS["arm6"]
SETTINGS = Settings(load_arm(BUNDLED.path, BUNDLED.tool_frame))
JACOBIAN = Kinematics(SETTINGS.arm).tool_jacobian(BUNDLED.home)[:3]


def records_of(*stretches):
    """Each stretch is (milliseconds, force at the tool or None, expected)."""
    records = np.zeros(sum(stretch[0] for stretch in stretches), Record.dtype)
    records["time"] = 1e-3 * np.arange(len(records))
    records["q"][:, :6], records["threshold"][:, :6] = BUNDLED.home, [2, 2, 2, 0.5, 0.5, 0.5]
    records["deviation"] = records["threshold"] / 4
    first = 0
    for length, force, expected in stretches:
        if force is not None:
            part = records[first : first + length]
            part["in_contact"], part["expected"] = True, expected
            part["residual"][:, :6] = force @ JACOBIAN
        first += length
    records["contacts"] = np.cumsum(np.diff(records["in_contact"].astype(int), prepend=0) > 0)
    return records


def events_of(records, cuts=()):
    tracker = EventTracker(SETTINGS)
    edges = pairwise([0, *sorted(cuts), len(records)])
    return [e for a, b in edges for e in tracker.feed(records[a:b])] + tracker.finish()


def test_a_hit_gives_a_start_and_an_end_with_its_peak():
    start, end = events_of(
        records_of((100, None, 0), (50, (-20, 0, 0), 0), (50, (-40, 0, 0), 0), (9, None, 0))
    )
    assert (start.kind, start.time, end.kind, end.time) == ("start", 0.1, "end", 0.2)
    assert (start.nature, start.expected, start.joint) == ("impact", False, 5)
    assert start.normal == pytest.approx((-1, 0, 0), abs=0.05)
    assert (start.force, end.peak_force) == pytest.approx((20, 40), rel=0.05)
    assert {"kind", "expected", "link", "force", "normal"} <= start.key_values().keys()


def test_a_hit_while_pressing_has_the_normal_of_the_change():
    events = events_of(records_of((100, None, 0), (300, (0, 0, 30), 1), (50, (0, 20, 30), 0)))
    assert [(e.kind, e.expected) for e in events] == [
        ("start", True),
        ("end", True),
        ("start", False),
        ("end", False),
    ]
    assert events[2].normal == pytest.approx((0, 1, 0), abs=0.05)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.lists(
        st.tuples(st.integers(1, 150), st.sampled_from([None, (0, 0, 20)]), st.booleans()),
        min_size=1,
        max_size=6,
    ),
    st.lists(st.integers(0, 900), max_size=8),
)
def test_events_pair_up_however_the_records_are_cut(stretches, cuts):
    records = records_of(*stretches)
    events = events_of(records, [min(cut, len(records)) for cut in cuts])
    assert [e.kind for e in events] == ["start", "end"] * (len(events) // 2)
    assert bool(events) == records["in_contact"].any()
    whole = events_of(records)
    assert events == whole


def test_an_end_corrects_a_start_that_a_faint_touch_misled():
    records = records_of((100, None, 0), (40, (0, 4, 0), 0), (400, (0, 0, 0), 0), (9, None, 0))
    wrench = np.hstack([(-45, 20, 0), np.cross((0.038, 0, 0.05), (-45, 20, 0))])
    records["residual"][140:540, :6] = wrench @ placements(SETTINGS.arm, BUNDLED.home)[1][4]
    tracker = EventTracker(SETTINGS)
    assert not tracker.feed(records[:110]) and tracker.so_far() is None
    (start,) = tracker.feed(records[110:400])
    assert (start.joint, tracker.so_far().link) == (5, "wrist2")
    (end,) = tracker.feed(records[400:])
    assert end.link == "wrist2" and end.peak_force == pytest.approx(49, rel=0.3)
    assert tracker.so_far() is None


def test_a_long_contact_is_located_from_all_of_it_in_bounded_memory():
    tracker, second = EventTracker(SETTINGS), records_of((1000, (10, 20, 0), 1))
    tracker.feed(records_of((100, None, 0)))
    tracemalloc.start()
    for time in range(1, 61):
        second["time"] = time + 1e-3 * np.arange(1000)
        if time == 20:
            second["residual"][:, :6] = (0, -60, 0) @ JACOBIAN
        tracker.feed(second)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 3000 * Record.dtype.itemsize
    assert tracker.finish()[0].normal == pytest.approx((0, -1, 0), abs=0.05)


@pytest.mark.parametrize("field", ["time", "q", "v", "residual", "external_wrench"])
@pytest.mark.parametrize("lost", [slice(0, 100), slice(100, 200), slice(110, 170), slice(None)])
def test_records_that_are_not_sound_leave_every_field_finite(field, lost):
    records = records_of((100, None, 0), (100, (0, 20, 0), 0), (9, None, 0))
    for value in (np.nan, 1e200, 9e5):
        records[field][lost] = value
        for event in events_of(records):
            assert np.isfinite([event.force, event.confidence, *event.normal]).all()
            assert np.isfinite([*(event.point or ()), event.peak_force or 0]).all()


def test_a_start_comes_though_the_clock_stands_still():
    records = records_of((1000, (0, 20, 0), 0))
    records["time"] = 5.0
    (start,) = EventTracker(SETTINGS).feed(records)
    assert start.normal == pytest.approx((0, 1, 0), abs=0.05)
