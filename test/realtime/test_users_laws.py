"""A user's law in closed loop: it follows, it switches, and every flaw ends in the safe hold."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rig import HOME, Rig, table

from robot_contact_control import ContactControlError, Robot, law
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.realtime.library import LAW_TABLE
from robot_contact_control.recording.report.overview import Overview
from robot_contact_control.recording.write.recorder import Recorder

PD = Path(__file__).parents[2] / "examples" / "pd_law.py"
PROBE = "a_probe_with_a_long_name"
PLUGINS = f"{PD} {Path(__file__).with_name('probe_law.py')}"
NAN, ABSURD, READS_PAST, WRITES_PAST, ENDLESS, RUNAWAY, CARTESIAN, REMEMBERS = range(1, 9)


def probe(kind="ideal", bodies=(), **gains):
    values = {"plugins": PLUGINS, "mode": PROBE, PROBE: gains}
    rig = Rig("arm6", kind, parameters=values, bodies=bodies)
    rig.run(0.15)
    return rig


def switch_on(rig, **gains):
    rig.controller.set_parameters({"ramp_time": 0.02, PROBE: gains})


@pytest.mark.parametrize("arm", BUNDLED_ARMS)
def test_the_example_follows_a_move_on_a_realistic_arm(arm):
    with Robot.simulate(arm, parameters={"plugins": str(PD), "mode": "my_pd"}) as robot:
        goal = robot.state.q + 0.1
        robot.move_joints(goal)
        assert (robot.state.mode, robot.state.phase) == ("my_pd", "free")
        assert robot.state.q == pytest.approx(goal, abs=0.02)


def test_a_law_in_the_script_runs_and_a_warm_start_does_not_import_numba():
    Rig(parameters={"plugins": str(PD)})
    script = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"
    command = [sys.executable, "-c", f"{script}; print('numba' in sys.modules)", PD]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert said[0] == "my_pd" and float(said[2]) < 0.02 and said[-1] == "False"


def test_its_torque_is_its_equation_plus_gravity_and_its_gains_ramp():
    rig = Rig("arm6", "ideal", parameters={"plugins": str(PD), "mode": "my_pd"})
    q = rig.measured.q.copy()
    rig.run(0.3)
    q[0] += 0.002
    times = iter(rig.time + 0.001 * np.arange(1000))

    def spring(cycles):
        for _ in range(cycles):
            out = rig.controller.step(next(times), q, np.zeros(6))
        return (out.torque - rig.kinematics.gravity_torque(q))[0]

    assert spring(5) == pytest.approx(-0.8, abs=0.01)
    rig.controller.set_parameters({"my_pd.kp": 200})
    assert [spring(100), spring(110)] == pytest.approx([-0.6, -0.4], abs=0.01)


@pytest.mark.long
def test_switches_are_bumpless_and_no_law_sees_anothers_gains():
    rig = probe()
    for mode in ("my_pd", PROBE, "impedance", "my_pd", "float", PROBE):
        before = rig.out.torque
        rig.controller.set_parameters({"mode": mode})
        assert rig.step().torque == pytest.approx(before, abs=1e-6)
        assert (rig.out.mode, rig.out.phase) == (mode, "free")
        assert rig.run(0.1, lambda rig: rig.position) == pytest.approx(
            np.tile(HOME, (100, 1)), abs=1e-3
        )


def test_its_memory_lasts_until_a_switch_or_a_hold():
    rig = probe(flaw=REMEMBERS)
    memory = rig.controller.cycle.block.state.users_law.call.arm.memory
    assert memory[0] == pytest.approx(0.15, abs=0.005)
    for mode in ("impedance", PROBE):
        rig.controller.set_parameters({"mode": mode})
        rig.run(0.01)
    assert memory[0] == pytest.approx(0.01, abs=0.002)
    rig.controller.stop()
    rig.step()
    rig.controller.reset()
    rig.run(0.003)
    assert memory[0] == pytest.approx(0.003, abs=0.002)


def test_a_cartesian_law_presses_and_is_behind_the_reflex():
    rig = probe(bodies=[table(0.0)], flaw=CARTESIAN)
    rig.controller.set_target(wrench=[0, 0, -10, 0, 0, 0])
    rig.run(0.8)
    assert rig.force[2] == pytest.approx(10, abs=1.5) and rig.out.phase == "contact"
    rig = probe(bodies=[table(0.01)], flaw=CARTESIAN)
    rig.controller.set_target(position=HOME - [0, 0, 0.03])
    rig.run(0.5)
    assert rig.out.phase == "reflex"


@pytest.mark.parametrize(
    ("flaw", "size", "fault", "words"),
    [
        (NAN, 1, "law_not_finite", "a torque that is not finite"),
        (ABSURD, 1e4, "law_torque", "asked 1e+04 Nm"),
        (READS_PAST, 1, "law_error", "index out of range"),
        (WRITES_PAST, 6, "law_error", "index out of range"),
        (WRITES_PAST, -1e6, "law_error", "index out of range"),
        (ENDLESS, 1e15, "law_overrun", "20000 turns"),
    ],
)
def test_a_flaw_ends_in_the_safe_hold_and_names_its_cause(flaw, size, fault, words):
    rig = Rig("arm6", parameters={"plugins": PLUGINS, PROBE: {"flaw": flaw, "size": size}})
    rig.run(0.15)
    before, start = rig.out.torque, rig.position
    rig.controller.set_parameters({"mode": PROBE})
    assert rig.step().torque == pytest.approx(before, abs=1e-6)
    assert rig.out.fault == fault and words in rig.out.message and PROBE in rig.out.message
    rig.run(0.3)
    assert rig.position == pytest.approx(start, abs=0.003) and not rig.out.stop
    rig.controller.set_parameters({f"{PROBE}.flaw": 0})
    rig.run(0.21)
    rig.controller.reset()
    rig.run(0.05)
    assert (rig.out.mode, rig.out.phase) == (PROBE, "free")


def test_loops_within_the_count_run():
    assert probe(flaw=ENDLESS, size=19_000).out.fault is None


@pytest.mark.parametrize("size", [10, 20, 700])
def test_a_runaway_is_stopped(size):
    rig = Rig("arm6", parameters={"plugins": PLUGINS, PROBE: {"flaw": RUNAWAY, "size": size}})
    rig.run(0.15)
    rig.controller.set_parameters({"mode": PROBE})
    path = rig.run(1.3, lambda rig: rig.position)
    speeds = np.linalg.norm(np.diff(path, axis=0), axis=1) / rig.plant.period
    assert rig.out.fault in ("law_runaway", "speed_limit")
    assert speeds.max() < 1.5 and speeds[-1] < 0.02 and np.linalg.norm(path[-1] - HOME) < 0.2


def test_a_host_that_lacks_the_law_holds():
    rig = probe()
    rig.controller.cycle.host.sources.laws = LAW_TABLE[-1:].ctypes.data
    assert rig.step().fault == "law_missing" and not rig.out.stop


def test_an_arm_that_takes_positions_refuses_it():
    values = {"plugins": str(PD), "mode": "my_pd", "robot.command_interface": "position"}
    with pytest.raises(ContactControlError, match="my_pd needs torque commands"):
        Robot.simulate(parameters=values)


def test_a_recording_names_it_without_the_plugin(tmp_path):
    rig, plain = probe(), Rig()
    block = rig.controller.cycle.block
    with Recorder(tmp_path / "run.mcap", plain.controller.cycle.commander.settings) as recorder:
        recorder.add_records(block.ring[1 : block.written])
    assert [name for _, name in Overview(tmp_path / "run.mcap").changes["mode"]] == [PROBE]


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("torque[0] = gains.kq", "Unknown attribute 'kq'"),
        ("torque[:] = gains.kp * (reference.q - arm.q)", "cannot make arrays"),
        ("while arm.dt: pass", "might not end"),
        ("for i in range(10**12): torque[0] += i", "might not end"),
        ("torque[0] = arm.q.flat[99]", "cannot be checked"),
        ("torque[0] = arm.q @ arm.v", "cannot use @"),
        ("torque[0] = later", "later must be defined above"),
        ("print(arm.q)", "cannot print"),
    ],
)
def test_an_unfit_law_is_refused_with_its_file_and_line(tmp_path, line, words):
    path = tmp_path / "bad.py"
    head = "from robot_contact_control import law\n@law(kp=1)\n"
    path.write_text(f"{head}def bad(arm, reference, gains, torque):\n    pass\n    {line}\n")
    with pytest.raises(ContactControlError) as refusal:
        Robot.simulate(parameters={"plugins": str(path)})
    assert f"{path}, line 5: " in str(refusal.value) and words in str(refusal.value)


def again(x):
    return again(x)


def test_unfit_names_gains_and_helpers_are_refused():
    def limits(arm, reference, gains, torque): ...
    def hybrid(arm, reference, gains, torque): ...
    def Loud(arm, reference, gains, torque): ...
    def fine(arm, reference, gains, torque): ...

    def recurses(arm, reference, gains, torque):
        again(1)

    def opens(arm, reference, gains, torque):
        return PD

    for function, gains, words in [
        (limits, {}, "has that name"),
        (hybrid, {}, "has that name"),
        (Loud, {}, "a to z"),
        (again, {}, "goes on a function of"),
        (fine, {"kp": "high"}, "fine.kp must be a finite number"),
        (fine, {"kp": [0.0] * 65}, "over 64 numbers"),
        (recurses, {}, "calls itself"),
        (opens, {}, "no number, array or function"),
    ]:
        with pytest.raises(ContactControlError, match=words):
            law(**gains)(function)
