"""The same run, written as other programs and people would, must give the same contacts."""

import gzip
import json
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recording.recorded_runs import PUSHES, pushed_run, record
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from robot_contact_control.cli.main import main
from robot_contact_control.errors import ContactControlError
from robot_contact_control.recording import cdr
from robot_contact_control.recording.read import cleaning
from robot_contact_control.recording.read.csv_columns import find_columns
from robot_contact_control.recording.read.logs import read_log
from robot_contact_control.recording.read.mapping import LogMapping
from robot_contact_control.recording.read.samples import Findings, Samples, joined
from robot_contact_control.recording.read.velocities import with_velocities
from robot_contact_control.recording.replay import replay
from robot_contact_control.resources import share_directory

CONFIG = str(share_directory() / "config" / "arm6.yaml")
JOINTS = [f"joint{j}" for j in range(1, 7)]
EPOCH = 1_766_000_000
TIME, Q, V, TORQUE = 0, slice(1, 7), slice(7, 13), slice(13, 19)


def names(*patterns):
    return [p.format(j, j + 1, joint=JOINTS[j]) for p in patterns for j in range(6)]


USUAL = ["time", *names("q{0}", "dq{0}", "tau{0}")]


def table():
    records = pushed_run().records
    arrays = [records[name][:, :6] for name in ("q", "v", "measured_torque")]
    return np.column_stack([records["time"], *arrays])


def scaled(columns, factor, offset=0.0):
    rows = table()
    rows[:, columns] = rows[:, columns] * factor + offset
    return rows


def text(rows=None, headings=USUAL):
    rows = table() if rows is None else rows
    return "".join(",".join(map(str, row)) + "\n" for row in [headings, *rows.tolist()])


@cache
def plain():
    return text()


def saved(folder, content):
    path = folder / "log.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def contacts(path, mapping=None, changes=None):
    chosen = pushed_run().settings.updated(changes or {}, active=False)
    result = replay(read_log(path, chosen, mapping), chosen)
    return np.array([(start.time, end.time) for start, end in result.contacts])


@cache
def reference():
    rows = table()
    samples = Samples(rows[:, TIME], rows[:, Q], rows[:, V], rows[:, TORQUE])
    result = replay([samples], pushed_run().settings)
    return np.array([(start.time, end.time) for start, end in result.contacts])


def assert_finds_the_pushes(found, within=0.02):
    np.testing.assert_allclose(found[:, 0], np.array(PUSHES)[:, 0], atol=within)
    np.testing.assert_allclose(found[:, 1], np.array(PUSHES)[:, 1] + 0.1, atol=0.15)


def test_replay_agrees_with_the_run(tmp_path, capsys):
    run = pushed_run()
    path, page = record(tmp_path / "run.mcap", run), tmp_path / "page.html"
    assert main(["replay", str(path), "--config", CONFIG, "--json", "--report", str(page)]) == 0
    result = json.loads(capsys.readouterr().out)
    found = np.array([(event["start"], event["end"]) for event in result["events"]])
    assert_finds_the_pushes(found)
    np.testing.assert_allclose(found, reference(), atol=0.0021)
    assert result["cycles"] == 3000 and "Replay of run.mcap" in page.read_text()


def test_the_sensor_alone_finds_the_pushes(tmp_path):
    path = record(tmp_path / "run.mcap", pushed_run(sensor=True))
    assert_finds_the_pushes(contacts(path, changes={"robot.effort_source": "command"}))
    with pytest.raises(ContactControlError, match="no force sensor"):
        contacts(path, {"wrench": ""}, {"robot.effort_source": "command"})


def test_an_open_contact_ends_with_the_log(tmp_path):
    assert contacts(saved(tmp_path, text(table()[:1001])))[-1, 1] == pytest.approx(1.0)


def with_decoys():
    decoys = names("tau_ext{0}", "tau_J_d{0}", "q_d{0}", "dq_d{0}", "ddq{0}")
    rows = np.hstack([np.full((3000, 31), 7.0), table()])
    return text(rows, ["label", *decoys, "time", *names("q{0}", "dq{0}", "tau_J{0}")])


def plotjuggler():
    quantities = ("position", "velocity", "effort")
    headings = ["__time", *names(*(f"/joint_states/{{joint}}/{x}" for x in quantities))]
    order = [0, *range(18, 0, -1)]
    lines = text(table()[:, order], [headings[i] for i in order]).splitlines()
    others = [f"{line.split(',')[0]}{',' * 18},4.5\n{line},\n" for line in lines[1:]]
    return f"{lines[0]},/other/data\n" + "".join(others)


def rostopic():
    headings = names("field.name{0}", "field.position{0}", "field.velocity{0}", "field.effort{0}")
    rows = table()[:, [0, *range(6, 0, -1), *range(12, 6, -1), *range(18, 12, -1)]].astype(object)
    rows = np.hstack([rows[:, :1] * 1e9, np.tile(JOINTS[::-1], (3000, 1)), rows[:, 1:]])
    return text(rows, ["%time", *headings])


def european():
    return plain().replace(",", ";").replace(".", ",")


SAME = {
    "one-based": lambda: text(None, ["t", *names("q_{1}", "q_dot_{1}", "Effort {1} [Nm]")]),
    "joint names": lambda: text(None, ["stamp", *names("{joint}", "{joint}.vel", "tau_{joint}")]),
    "decoys": with_decoys,
    "PlotJuggler": plotjuggler,
    "rostopic": rostopic,
    "decimal commas": european,
    "title, blank rows, BOM": lambda: "\ufeffRun 7;;\n\n" + european().replace("\n", "\n;;\r\n"),
    "quoted commas": lambda: '"' + european().replace(";", '","').replace("\n", '"\n"')[:-1],
    "UTF-16 tabs": lambda: plain().replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": lambda: plain().encode("utf-16-le"),
    "bars": lambda: plain().replace(",", " | "),
    "commas and tabs": lambda: plain().replace(",", ",\t"),
    "decimal commas and spaces": lambda: "Run 7, left; fast\n" + european().replace(";", " "),
    "a comma in a name": lambda: european().replace("\n", ";load, kg\n", 1),
    "a semicolon in a quoted name": lambda: plain().replace("\n", ',"a;b"\n', 1),
    "Windows-1252": lambda: text(
        scaled(slice(1, 13), 180 / np.pi), ["time", *names("q{0} [°]", "dq{0} [°/s]", "tau{0}")]
    ).encode("cp1252"),
    "savetxt": lambda: "# " + plain().replace(",", "  "),
    "gzip": lambda: gzip.compress(plain().encode(), 1),
    "cut off": lambda: plain()[:-150],
    "milliseconds": lambda: text(scaled(TIME, 1e3)),
    "nanoseconds": lambda: text(scaled(TIME, 1e9)),
    "stated degrees": lambda: text(
        scaled(slice(1, 13), 180 / np.pi), ["time", *names("q{0} (deg)", "dq{0}", "tau{0}")]
    ),
    "repeated stamps": lambda: text(np.repeat(table(), 2, axis=0)),
    "stale rows": lambda: text(np.hstack([table(), scaled(TIME, 1, 4e-4)]).reshape(-1, 19)),
}


@pytest.mark.long(keep=10)
@pytest.mark.parametrize("name", SAME)
def test_another_spelling_gives_the_same_contacts(tmp_path, name):
    np.testing.assert_allclose(contacts(saved(tmp_path, SAME[name]())), reference(), atol=1e-6)


def test_times_stay_on_the_logs_clock(tmp_path):
    found = contacts(saved(tmp_path, text(scaled(TIME, 1e9, EPOCH * 1e9))))
    np.testing.assert_allclose(found - EPOCH, reference(), atol=0.0021)


def test_uneven_steps_and_a_gap(tmp_path):
    rows = table()
    keep = (np.random.default_rng(0).random(3000) < 0.6) & (np.abs(rows[:, TIME] - 1.6) > 0.1)
    assert_finds_the_pushes(contacts(saved(tmp_path, text(rows[keep]))))


@pytest.mark.parametrize("jitter", [0.0, 2e-4])
def test_missing_velocities_are_derived(tmp_path, jitter):
    rows = np.delete(table(), V, axis=1)
    rows[:, TIME] += np.random.default_rng(0).uniform(-jitter, jitter, 3000)
    path = saved(tmp_path, text(rows, ["time", *names("q{0}", "tau{0}")]))
    assert_finds_the_pushes(contacts(path), within=0.03)


REFUSED = {
    "degrees": (lambda: text(scaled(slice(1, 13), 180 / np.pi)), "degrees", {"q_unit": "deg"}),
    "deg/s": (lambda: text(scaled(V, 180 / np.pi)), "degrees", {"v_unit": "deg/s"}),
    "unknown names": (
        lambda: text(None, ["clock", *names("a{1}", "b_{joint}", "c{0}")]),
        "--map time",
        {"time": "clock", "q": "a{1}", "v": "b_{joint}", "torque": ",".join(names("c{0}"))},
    ),
    "sign": (lambda: text(scaled(TORQUE, -1)), "wrong sign", None),
    "one sign": (lambda: text(scaled(15, -1)), "joint3 has the wrong sign", None),
    "no effort": (lambda: text(scaled(TORQUE, 0)), "all zero", None),
    "currents": (lambda: text(scaled(TORQUE, 0.08)), "currents", None),
    "NaN effort": (lambda: text(scaled(TORQUE, np.nan)), "no row has a torque", None),
    "velocity sign": (lambda: text(scaled(V, -1)), "wrong sign", None),
    "only estimates": (lambda: plain().replace("tau", "tau_ext"), "no torque columns", None),
    "a joint short": (lambda: plain().replace(",q3", ",x"), "position column for joint 3", None),
    "too slow": (lambda: text(table()[::100]), "advances by 0.1", None),
    "reversed": (lambda: text(table()[::-1]), "backwards", None),
    "a bad cell": (lambda: plain().replace("\n1.0,", "\n1.0,oops"), "line 1002 has 'oops", None),
    "an extra cell": (lambda: plain().replace("\n1.0,", "\n1.0,1,"), "line 1002 has 20 c", None),
    "bad to the end": (lambda: plain().replace(",-", ",~"), "line 2 has '~", None),
    "too wide": (lambda: "," * 100_000 + "\n" + plain(), "over 5,000 columns", None),
    "mixed separators": (lambda: plain().replace(",", ";", 18), "cells of both alike", None),
    "headings only": (lambda: ",".join(USUAL), "no row of numbers", None),
    "empty": (lambda: "", "empty", None),
    "binary": (lambda: np.random.default_rng(0).bytes(50_000), "log", None),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause_and_its_advice_works(tmp_path, name):
    content, cause, mapping = REFUSED[name]
    path = saved(tmp_path, content())
    with pytest.raises(ContactControlError, match=cause):
        contacts(path)
    if mapping:
        np.testing.assert_allclose(contacts(path, mapping), reference())


def test_a_declared_sign_is_accepted(tmp_path):
    path = saved(tmp_path, text(scaled(TORQUE, -1)))
    np.testing.assert_allclose(contacts(path, None, {"robot.effort_scale": -1}), reference())


@pytest.mark.parametrize(
    "pattern",
    ["tau_ext{0}", "tau_J_d[{0}]", "{joint}_torque_cmd", "/external_joint_torques/{joint}/effort"],
)
def test_what_is_not_measured_is_never_an_input(pattern):
    with pytest.raises(ContactControlError, match="no torque"):
        find_columns([["time", *names("q{0}", pattern)], []], JOINTS, LogMapping(), True)


def write_bag(path, topics, storage=StoragePlugin.MCAP, compression=None, stamped=True):
    """Write with `rosbags`: names backwards, with a finger, and a gripper on the same topic."""
    store, writer = (
        get_typestore(Stores.ROS2_JAZZY),
        Writer(path, version=9, storage_plugin=storage),
    )
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        links = [writer.add_connection(name, cdr.JOINT_STATE, typestore=store) for name in topics]
        for count, row in enumerate(table()):
            stamp = EPOCH * 10**9 + round(row[TIME] * 1e9)
            header = cdr.header("base", stamp * stamped)
            arrays = [np.append(row[part], 0.0)[::-1].copy() for part in (Q, V, TORQUE)]
            states = [cdr.message(cdr.JOINT_STATE, header, ["finger", *JOINTS[::-1]], *arrays)]
            if count % 10 == 0:
                states.append(cdr.message(cdr.JOINT_STATE, header, ["pad"], *np.zeros((3, 1))))
            for link, state in ((link, state) for link in links for state in states):
                data = store.serialize_cdr(state, cdr.JOINT_STATE, little_endian=count % 2)
                writer.write(link, stamp + stamped * (count % 7) * 100_000, data)
    return path


@pytest.mark.parametrize(
    ("topics", "options"),
    [
        (["/joint_states", "/a/joint_states"], {"storage": StoragePlugin.SQLITE3}),
        (["/left/joint_states", "/target_joint"], {"compression": CompressionMode.STORAGE}),
        (["/measured"], {"compression": CompressionMode.MESSAGE, "stamped": False}),
    ],
)
def test_other_peoples_bags(tmp_path, topics, options):
    folder = write_bag(tmp_path / "bag", topics, **options)
    for path in (folder, *folder.iterdir()):
        np.testing.assert_allclose(contacts(path) - EPOCH, reference(), atol=0.0021)


def test_a_bag_of_two_arms_needs_a_choice(tmp_path):
    folder = write_bag(tmp_path / "bag", ["/a/joint_states", "/b/joint_states"])
    with pytest.raises(ContactControlError, match="--map topic"):
        contacts(folder)
    assert len(contacts(folder, {"topic": "b/joint_states"})) == 2
    with pytest.raises(ContactControlError, match="did you mean"):
        contacts(folder, {"topic": "/b/joint_state"})


def test_a_bag_of_another_arm_is_refused(tmp_path, capsys):
    path = record(tmp_path / "run.mcap", pushed_run())
    assert main(["replay", str(path), "--config", CONFIG.replace("arm6.y", "arm7.y")]) == 2
    assert "lacks the joints joint7" in capsys.readouterr().err


def test_a_log_without_noise_is_not_stale(tmp_path):
    rows = np.tile(table()[0], (1500, 1))
    rows[:, TIME], rows[:, V], rows[:, TORQUE] = np.arange(1500) / 1000, 0.0, table()[150, TORQUE]
    rows[1000:, 14] += 20.0
    np.testing.assert_allclose(contacts(saved(tmp_path, text(rows))), [[1.0, 1.499]], atol=0.02)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.lists(st.integers(1, 299), unique=True, max_size=12))
def test_cleaning_does_not_depend_on_the_chunks(seed, cuts):
    random = np.random.default_rng(seed)
    time = np.cumsum(
        random.choice([0.0, 0.001, 0.005, -0.001, 0.2], 300, p=[0.1, 0.5, 0.3, 0.09, 0.01])
    )
    torque = np.cumsum(random.random((300, 1)) < random.choice([0.05, 0.5]), axis=0) * 1.0
    whole = Samples(time, 1e-7 * torque, np.full((300, 1), np.nan), torque)

    def cleaned(edges):
        findings = Findings()
        chunks = cleaning.in_order((whole[r] for r in np.split(np.arange(300), edges)), findings)
        return joined(
            with_velocities(cleaning.fresh_rows(chunks, findings), 0.1, findings)
        ), findings

    (first, findings), (second, other_findings) = cleaned([]), cleaned(sorted(cuts))
    assert (np.diff(first.time) > 0).all() and len(first) + findings.skipped.total() == 300
    np.testing.assert_array_equal(first.time, second.time)
    np.testing.assert_allclose(first.v, second.v)
    assert findings.skipped == other_findings.skipped


@pytest.mark.long
def test_memory_does_not_grow_with_the_log(tmp_path):
    tails = [line.partition(",")[2] for line in plain().splitlines()[101:200]]
    peaks = []
    for count in (13_000, 65_000):
        lines = (f"{k / 1000},{tails[k % 99]}\n" for k in range(count))
        path = saved(tmp_path, ",".join(USUAL) + "\n" + "".join(lines))
        tracemalloc.start()
        assert replay(read_log(path, pushed_run().settings), pushed_run().settings).cycles == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
