"""Each input is spoilt, in motion and in contact. docs/faults.md quotes the bounds."""

from dataclasses import dataclass

import numpy as np
import pytest
from kernels.faults.injection import (
    BY_POSITION,
    STATE,
    clipped,
    delayed,
    dropped,
    frozen,
    inject,
    moving,
    on_joint,
    once,
    pressing,
    replaced,
    scaled,
    shifted,
    wiping,
)
from rig import HOME

from robot_contact_control import ContactControlError

ANY = None
in_motion_and_in_contact = pytest.mark.parametrize("situation", [moving, wiping])


@dataclass
class Row:
    spoiler: object  # makes one
    state: str
    cause: str | None
    within: float  # s, until that state
    travel: float = 0.03  # m
    speed: float = 0.4  # m/s
    force: float = 25.0  # N
    situations: tuple = (moving, wiping)


def wiping_rigidly():
    return wiping(kind="rigid")


def only_in_contact(spoiler, cause, within, force):
    return Row(spoiler, "hold", cause, within, force=force, situations=(wiping,))


# fmt: off
ROWS = {
    "position not finite": Row(lambda: replaced("q", np.nan, 2), "stop", "invalid_state", 0.02),
    "velocity absurd": Row(lambda: replaced("v", 1e9, 2), "stop", "invalid_state", 0.02),
    "time not finite": Row(lambda: replaced("t", np.inf), "stop", "invalid_state", 0.02),
    "one state not finite":
        Row(lambda: once(replaced("q", np.nan)), "hold", "invalid_state", 0.001),
    "state frozen": Row(lambda: frozen(*STATE), "stop", "frozen_state", 0.045),
    "position steps":
        Row(lambda: shifted("q", on_joint(1, -0.05)), "stop", "state_mismatch", 0.001),
    "one position wrong":
        Row(lambda: once(shifted("q", on_joint(1, 1.0))), "stop", "state_mismatch", 0.001),
    "one encoder frozen":
        Row(lambda: frozen("q", index=0), "stop", "state_mismatch", 0.3, travel=0.06),
    "velocity frozen":
        Row(lambda: frozen("v"), "stop", "state_mismatch", 0.45, travel=0.1, situations=(moving,)),
    "velocity saturated": Row(lambda: clipped("v", 0.05), "stop", ANY, 0.1, situations=(moving,)),
    "velocity saturated in contact": only_in_contact(lambda: clipped("v", 0.05), ANY, 0.005, 25),
    "one velocity wrong":
        Row(lambda: once(shifted("v", on_joint(1, 3.0))), "stop", ANY, 0.005),
    "velocity reversed": Row(lambda: scaled("v", -1), "stop", ANY, 0.1, travel=0.05, speed=1.4),
    "state 50 ms late":
        Row(lambda: delayed(50, *STATE), "stop", ANY, 0.4, 0.1, 1.0, situations=(moving,)),
    "state 50 ms late in contact":
        Row(lambda: delayed(50, *STATE), "stop", ANY, 0.55, 0.1, 0.8, 40, (wiping_rigidly,)),
    "torque not finite":
        Row(lambda: replaced("torque", np.nan, 0), "hold", "invalid_torque", 0.001),
    "torque frozen": Row(lambda: frozen("torque"), "hold", "invalid_torque", 0.3),
    "torque saturated":
        Row(lambda: clipped("torque", 17), "hold", ANY, 0.1, situations=(moving,)),
    "torque steps": Row(lambda: shifted("torque", on_joint(1, 15)), "hold", "reflex", 0.2),
    "sensor not finite":
        Row(lambda: replaced("wrench", np.inf, 4), "hold", "invalid_wrench", 0.001),
    "sensor silent": Row(lambda: dropped("wrench"), "hold", "stale_sensor", 0.055),
    "sensor frozen": Row(lambda: frozen("wrench"), "hold", "stale_sensor", 0.055),
    "sensor all zero": Row(lambda: scaled("wrench", 0), "hold", "stale_sensor", 0.055),
    "sensor steps up": Row(lambda: shifted("wrench", on_joint(2, 30)), "hold", ANY, 0.1),
    "sensor steps down": Row(lambda: shifted("wrench", on_joint(2, -30)), "hold", ANY, 0.1),
    "sensor reversed": only_in_contact(lambda: scaled("wrench", -1), "sensor_mismatch", 0.15, 25),
    "sensor too weak": only_in_contact(lambda: scaled("wrench", 0.2), "sensor_mismatch", 0.3, 40),
    "clock stands": Row(lambda: frozen("t"), "stop", "stale_state", 0.045),
    "clock jumps ahead": Row(lambda: shifted("t", 5.0), "hold", "stale_state", 0.001),
}
HARMLESS = {
    "state 10 ms late": lambda: delayed(10, *STATE),
    "position steps a little": lambda: shifted("q", on_joint(1, -0.01)),
    "torque missing": lambda: dropped("torque"),
    "torque 50 ms late": lambda: delayed(50, "torque"),
    "sensor 50 ms late": lambda: delayed(50, "wrench"),
    "clock jumps a little": lambda: shifted("t", 0.05),
}
# fmt: on


def assert_resumes_without_a_jump(rig, clock=0.0):
    """With its inputs sound again, a reset neither moves the arm nor brings back the old target."""

    def torques(duration):
        outs = [rig.step(t=rig.time + clock) for _ in range(round(duration * 1000))]
        return [out.torque for out in outs if not out.stop]

    before, start = torques(0.05), rig.position
    assert rig.out.phase in ("reflex", "fault")
    rig.controller.reset()
    after = torques(0.3)
    assert len(after) == 300 and rig.out.phase in ("free", "contact")
    assert np.abs(np.diff(before + after, axis=0)).max() <= 1 + 1e-9
    assert np.linalg.norm(rig.position - start) < 2e-3
    assert np.linalg.norm(rig.force) < 7

    rig.controller.set_parameters({"mode": "impedance"})
    rig.controller.set_target(position=start + [0, 0, 0.03])
    torques(0.3)
    assert rig.out.fault is None and rig.position[2] > start[2] + 0.01


@pytest.mark.parametrize(
    ("name", "situation"), [(name, s) for name, row in ROWS.items() for s in row.situations]
)
def test_a_spoilt_input_ends_in_its_safe_state(name, situation):
    row, rig = ROWS[name], situation()
    outcome = inject(rig, row.spoiler(), row.within + 0.4)
    assert outcome.state == row.state and row.cause in (ANY, outcome.cause), outcome
    assert (outcome.stopped if row.state == "stop" else outcome.noticed) <= row.within + 1e-9
    assert outcome.travel < row.travel and outcome.peak_speed < row.speed, outcome
    assert outcome.peak_force < row.force and outcome.speed < 0.01, outcome
    assert row.state == "stop" or outcome.force < 6
    assert_resumes_without_a_jump(rig)


@in_motion_and_in_contact
@pytest.mark.parametrize("name", HARMLESS)
def test_a_slight_flaw_does_not_stop_the_arm(name, situation):
    outcome = inject(situation(), HARMLESS[name](), 0.4)
    assert outcome.noticed == np.inf and outcome.peak_force < 15 and outcome.peak_speed < 0.28


@in_motion_and_in_contact
def test_a_clock_that_is_set_back_is_not_taken_for_a_simulators_reset(situation):
    rig = situation(wait=1.0)
    outcome = inject(rig, shifted("t", -0.2), 0.4)
    assert (outcome.state, outcome.cause, outcome.noticed) == ("hold", "stale_state", 0.001)
    assert_resumes_without_a_jump(rig, clock=-0.2)


@pytest.mark.parametrize(
    ("kind", "cause", "most"),
    [("rigid", "saturated_sensor", 33), ("ideal", "sensor_mismatch", 42)],
)
def test_a_press_beyond_the_sensors_range(kind, cause, most):
    rig = pressing(kind=kind, flaws={"force_range": 15.0})
    rig.controller.set_target(wrench=[0, 0, -25, 0, 0, 0])
    outcome = inject(rig, lambda given: {}, 0.5)
    assert (outcome.state, outcome.cause) == ("hold", cause) and outcome.noticed < 0.3
    assert outcome.peak_force < most and outcome.force < 6
    assert_resumes_without_a_jump(rig)
    assert rig.controller.cycle.block.output.has_sensor


def test_a_false_force_does_not_lead_a_yielding_arm_away():
    outcome = inject(moving({"mode": "admittance"}), shifted("wrench", on_joint(0, 30)), 0.3)
    assert (outcome.state, outcome.cause) == ("hold", "sensor_mismatch") and outcome.noticed < 0.1


def test_after_a_reset_the_arm_runs_without_a_frozen_sensor_until_it_is_back():
    rig, spoil = moving(), frozen("wrench")
    record = rig.controller.cycle.block.output
    inject(rig, spoil, 0.2)
    rig.controller.reset()
    assert inject(rig, spoil, 0.2).state == "running" and not record.has_sensor
    rig.run(0.01)
    assert record.has_sensor and rig.out.fault is None


def test_a_reset_does_not_release_an_arm_whose_state_is_still_frozen():
    rig, spoil = moving(), frozen(*STATE)
    inject(rig, spoil, 0.1)
    rig.controller.reset()
    outcome = inject(rig, spoil, 0.2)
    assert (outcome.state, outcome.cause) == ("stop", "frozen_state") and outcome.travel < 5e-3


@pytest.mark.parametrize(
    ("source", "end", "travel"),
    [("motor", ("stop", "frozen_state"), 0.01), ("command", ("stop", "frozen_state"), 0.05)],
)
def test_a_state_that_froze_at_rest_is_noticed_once_the_arm_is_to_move(source, end, travel):
    rig = moving({"robot.effort_source": source}, kind="ideal")
    rig.controller.stop()
    rig.run(0.6)
    rig.controller.reset()
    held = frozen(*STATE)

    def spoil(given):
        return held(given | {"v": np.zeros(6)})

    assert inject(rig, spoil, 0.1).state == "running"
    rig.controller.set_target(position=HOME - [0.1, 0.2, 0])
    outcome = inject(rig, spoil, 0.4)
    assert (outcome.state, outcome.cause) == end and outcome.noticed < 0.1
    assert outcome.travel < travel


@pytest.mark.parametrize(
    ("spoiler", "cause"),
    [
        (lambda: frozen(*STATE), "frozen_state"),
        (lambda: frozen("q"), "state_mismatch"),
        (lambda: shifted("q", on_joint(1, 0.1)), "state_mismatch"),
    ],
)
def test_an_arm_that_takes_positions_is_stopped_and_resumes_from_where_it_is(spoiler, cause):
    rig = moving(BY_POSITION, command_interface="position")
    outcome = inject(rig, spoiler(), 0.35)
    assert (outcome.state, outcome.cause) == ("stop", cause) and outcome.travel < 0.06
    rig.plant.reset(rig.measured.q + 0.05)  # as if jogged from its pendant
    for _ in range(round(rig.time * 1000)):
        rig.plant.stop()
    rig.measured, start = rig.plant.read(), rig.position
    rig.controller.reset()
    rig.run(0.2)
    assert rig.out.fault is None and np.linalg.norm(rig.position - start) < 1e-3


@in_motion_and_in_contact
@pytest.mark.parametrize("interface", ["effort", "position"])
def test_a_host_that_was_frozen_takes_the_arm_back_from_the_plants_stop(situation, interface):
    rig = situation(BY_POSITION if interface == "position" else {}, command_interface=interface)
    for _ in range(300):
        rig.plant.stop()
    rig.measured = rig.plant.read()
    outcome = inject(rig, lambda given: {}, 0.4)
    assert (outcome.state, outcome.cause, outcome.noticed) == ("hold", "stale_state", 0.001)
    assert outcome.travel < 2e-3 and outcome.peak_force < 15
    rig.controller.reset()
    assert inject(rig, lambda given: {}, 0.2).travel < 2e-3 and rig.out.fault is None


def test_an_arm_that_outruns_the_safe_hold_is_left_to_the_plants_stop():
    rig = moving()
    rig.plant.push([0, 400, 0, 0, 0, 0])
    outcome = inject(rig, lambda given: {}, 0.15)
    assert outcome.state == "stop" and outcome.stopped < 0.06
    rig.plant.push(np.zeros(6))
    rig.run(0.2)
    assert_resumes_without_a_jump(rig)


@in_motion_and_in_contact
def test_bad_targets_and_trajectories_are_refused_and_change_nothing(situation):
    rig, twin = situation(), situation()
    q, controller = rig.measured.q, rig.controller
    for call, *arguments in [
        (controller.set_target, [np.nan, 0, 0]),
        (controller.set_target, [1e9, 0, 0]),
        (controller.set_target, HOME, [0, 0, 0, 0]),
        (controller.set_target, HOME, None, [0, 0, 1e4, 0, 0, 0]),
        (controller.set_target, None, None, None, q + 99),
        (controller.follow_trajectory, [0, 1], [q, q * np.nan]),
        (controller.follow_trajectory, [1, 0], [q, q]),
        (controller.follow_trajectory, [0, 1], [q + 0.2, q]),  # planned from an old state
        (controller.follow_trajectory, [0, 1], [q, q + 99]),
        (controller.follow_trajectory, [0, 1], [q, q + 0.1], [0 * q, 1 + 0 * q]),  # cut short
    ]:
        with pytest.raises(ContactControlError):
            call(*arguments)
    assert all((rig.step().torque == twin.step().torque).all() for _ in range(100))


@in_motion_and_in_contact
def test_wild_targets_in_every_cycle_keep_the_arm_within_its_speed(situation):
    rig, random = situation(), np.random.default_rng(0)

    def flood(given):
        rig.controller.set_target(position=HOME + random.uniform(-50, 50, 3))
        return {}

    outcome = inject(rig, flood, 0.4)
    assert outcome.peak_speed < 1.1 * rig.controller.parameters["limits.speed"]
    assert outcome.peak_force < 20
