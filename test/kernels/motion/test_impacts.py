"""Guarded approach, the speed cap, hard surfaces and chatter. `benchmarks/impacts.py` runs more."""

import numpy as np
import pytest
from force_control import PRESS, touch_down
from impacts import (
    UNSTABLE,
    chatter,
    chatter_duration,
    guarded_approach,
    second_touch,
    wide_wipe_error,
)
from rig import ARMS, HOME, Rig, table

from robot_contact_control import ContactControlError
from robot_contact_control.plants.scene import Body

pytestmark = pytest.mark.sweep
both_arms = pytest.mark.parametrize("arm", ARMS)
DOWN = [0, 0, -1]


@both_arms
@pytest.mark.parametrize("stiffness", [1e4, 1e5, 1e6])
@pytest.mark.parametrize("misplaced", [-0.003, 0.003])
def test_a_guarded_approach_is_quick_gentle_and_keeps_contact(arm, stiffness, misplaced):
    run = guarded_approach(arm, 100, stiffness, misplaced)
    assert (run.fault, run.lost) == (None, 0)
    assert run.settled <= 2.5
    assert run.peak < 20


def test_a_guarded_approach_works_without_a_sensor():
    run = guarded_approach("arm6", 100, 1e5, sensor=False)
    assert run.fault is None
    assert 7 < run.peak < 20


def test_after_the_touch_the_tool_slides_regains_a_lost_surface_and_leaves():
    lower = Body("lower", "box", (0.4, 0.6, 0.1), HOME - [0, 0, 0.054 + 0.05])
    rig = Rig("arm7", seed=100, bodies=[table(0.05), lower], sensor=True)
    rig.controller.approach(HOME - [0, 0, 0.05], DOWN)
    rig.run(2.0)
    assert (rig.out.mode, rig.out.reason, rig.out.phase) == (
        "hybrid",
        "guarded_approach",
        "contact",
    )
    rig.controller.set_parameters({"limits.speed": 0.1})
    rig.controller.set_target(position=HOME + [0, 0.05, -0.05])
    rig.run(1.0)
    assert rig.position[1] > 0.04
    rig.plant.remove("table")
    force = rig.run(2.0, lambda rig: rig.force[2])
    assert force[-200:] == pytest.approx(10, abs=0.7)
    rig.controller.set_target(position=HOME, wrench=np.zeros(6))
    rig.run(1.5)
    assert (rig.out.mode, rig.out.phase) == ("impedance", "free")
    assert np.linalg.norm(rig.position - HOME) < 0.012


@both_arms
@pytest.mark.parametrize(("drop", "speed"), [(0.001, 0), (0.003, 0), (0.003, 0.05)])
def test_the_touch_after_a_step_down_keeps_to_the_force_limit_too(arm, drop, speed):
    force, peak = second_touch(arm, 102, drop, speed)
    assert force[:20].max() == 0 and peak.max() < 20
    assert force[-200:].mean() == pytest.approx(10, abs=1)


@both_arms
def test_a_guarded_press_follows_a_hard_slope_down_up_and_down_again(arm):
    half = np.radians(15) / 2
    tilt = (np.sin(half), 0, 0, np.cos(half))
    slope = Body("slope", "box", (0.4, 0.6, 0.02), HOME - [0, 0, 0.018], tilt, stiffness=1e6)
    rig = Rig(arm, seed=102, parameters={"limits.speed": 0.05}, bodies=[slope], sensor=True)
    rig.controller.approach(HOME - [0, 0, 0.008], DOWN)
    rig.run(2.0)
    for side in (-1, 1, -1):
        rig.controller.set_target(position=HOME + [0, 0.1 * side, 0])
        force = rig.run(1.0, lambda rig: rig.force[2])
        assert force[-300:] == pytest.approx(10, abs=2)


def test_a_sideways_approach_meets_a_wall():
    wall = Body("wall", "box", (0.2, 0.02, 0.03), HOME + [0, 0.1, 0])
    rig = Rig("arm7", seed=100, bodies=[wall], sensor=True)
    rig.controller.set_parameters({"approach.uncertainty": 0.01, "approach.stiffness": 1e5})
    rig.controller.approach(HOME + [0, 0.085, 0], [0, 2, 0])
    force = rig.run(2.5, lambda rig: -rig.force[1])
    assert force.max() < 20
    assert force[-1] == pytest.approx(10, abs=0.7)


def test_a_missing_surface_is_a_fault_and_an_early_one_a_reflex():
    missing, early = Rig(seed=100, sensor=True), Rig(seed=100, bodies=[table(0.01)], sensor=True)
    for rig in (missing, early):
        rig.controller.set_parameters({"limits.speed": 0.1})
        rig.controller.approach(HOME - [0, 0, 0.05], DOWN)
        rig.run(4.0)
    assert missing.out.fault == "no_surface"
    assert missing.position[2] > HOME[2] - 0.065
    assert early.out.phase == "reflex"


def test_a_bad_approach_is_refused():
    rig = Rig(parameters={"approach.force": 30})
    with pytest.raises(ContactControlError, match="points at the surface"):
        rig.controller.approach(HOME, [0, 0, 0])
    with pytest.raises(ContactControlError, match=r"below approach\.force_limit"):
        rig.controller.approach(HOME, DOWN)


@both_arms
def test_the_impact_cap_bounds_an_unforeseen_hit(arm):
    parameters = {"limits.impact_force": 50, "approach.stiffness": 1e5}
    rig = Rig(arm, seed=100, parameters=parameters, bodies=[table(0.05)])
    rig.controller.set_target(position=HOME - [0, 0, 0.2])
    peak = rig.run(1.5, lambda rig: rig.plant.truth().peak_force).max()
    assert rig.out.phase == "reflex"
    assert 35 < peak < 55


@pytest.mark.long(keep=1)
@both_arms
@pytest.mark.parametrize("stiffness", [1e3, 1e7])
def test_wiping_holds_from_very_soft_to_very_hard(arm, stiffness):
    assert wide_wipe_error(arm, 100, stiffness) <= 1.2


@both_arms
def test_a_press_settles_on_a_barely_damped_hard_surface_with_4_ms_of_delay(arm):
    surface = table(0.012, stiffness=1e6, damping_ratio=0.01)
    rig = Rig(arm, "realistic", 100, {"mode": "hybrid"}, [surface], True, flaws={"delay": 0.004})
    touch_down(rig)
    rig.run(1.0)
    assert rig.run(1.0, lambda rig: rig.force[2]) == pytest.approx(10, abs=1)


@both_arms
@pytest.mark.parametrize("law", UNSTABLE)
def test_chatter_is_stopped_within_300_ms_and_reported(arm, law):
    rig, force = chatter(arm, 100, law, "none")
    assert chatter_duration(force) > 1.0 or (rig.out.fault == "speed_limit" and rig.out.stop)
    rig, force = chatter(arm, 100, law, kind="rigid")
    assert chatter_duration(force) <= 0.3
    assert rig.out.chatter is not None
    assert rig.out.fault is None
    assert force[-200:].mean() == pytest.approx(10, abs=1)


def test_the_frequency_of_chatter_tells_the_stiffness():
    parameters = {
        "mode": "hybrid",
        **UNSTABLE["hybrid"],
        "chatter.reaction": "report",
        "limits.force": 1000,
    }
    surface = table(0.002, stiffness=1e6, damping_ratio=0.02)
    rig = Rig("arm6", "ideal", 0, parameters, [surface], True, flaws={"delay": 0.005})
    touch_down(rig, [0, 0, -40, 0, 0, 0])
    rig.run(0.5)
    assert rig.out.chatter[1] == pytest.approx(1e6, rel=0.5)


def test_the_force_follows_the_normal_of_a_slope_when_asked_to():
    half, forces = np.radians(25) / 2, {}
    normal = np.array([0, -np.sin(2 * half), np.cos(2 * half)])
    tilt = (np.sin(half), 0, 0, np.cos(half))
    slope = Body("slope", "box", (0.4, 0.6, 0.02), HOME - [0, 0, 0.025], tilt)
    for follow in (False, True):
        parameters = {"mode": "hybrid", "hybrid.follow_surface": follow}
        rig = Rig("arm7", seed=100, parameters=parameters, bodies=[slope], sensor=True)
        touch_down(rig)
        seen = []
        for t in rig.cycles(2.0):
            rig.controller.set_target(position=HOME + [0, -0.04 * t, 0])
            seen.append(rig.force @ normal)
        forces[follow] = np.mean(seen[-500:])
        assert rig.out.phase == "contact"
    assert forces[True] == pytest.approx(10, abs=0.4)
    assert abs(forces[False] - 10) > abs(forces[True] - 10)


@pytest.mark.parametrize(
    ("stiffness", "sensor", "law", "reason"),
    [
        (2e3, True, "admittance", "soft_surface"),
        (1e6, True, "hybrid", "stiff_or_unknown_surface"),
        (2e3, False, "hybrid", "force_target"),
    ],
)
def test_auto_picks_the_law_and_says_why(stiffness, sensor, law, reason):
    surface = table(0.012, stiffness=stiffness)
    rig = Rig("arm6", "realistic", 100, {"mode": "auto"}, [surface], sensor)
    assert (rig.step().mode, rig.out.reason) == ("impedance", "no_target_force")
    touch_down(rig)
    force = rig.run(2.0, lambda rig: rig.force[2])
    assert (rig.out.mode, rig.out.reason) == (law, reason)
    assert force.max() < 18
    assert force[-200:].mean() == pytest.approx(10, abs=0.5 if sensor else 5)


def test_auto_gives_an_arm_that_takes_positions_enough_damping():
    parameters = {"mode": "auto", "robot.command_interface": "position"}
    surface = table(0.001, stiffness=1e6)
    rig = Rig("arm6", "realistic", 100, parameters, [surface], True, command_interface="position")
    rig.run(0.2)
    rig.controller.set_target(wrench=PRESS)
    force = rig.run(2.0, lambda rig: rig.force[2])
    assert (rig.out.mode, rig.out.reason) == ("admittance", "arm_takes_positions")
    assert rig.out.chatter is None
    assert force[-500:] == pytest.approx(10, abs=2.5)
