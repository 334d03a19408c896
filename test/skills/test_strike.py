"""Strikes, and touches that come in fast, in closed loop."""

from dataclasses import replace

import numpy as np
import pytest
import strike as benchmark

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.hybrid import StrikeRefused
from robot_contact_control.plants.scene import Body
from robot_contact_control.skills.strike import plan_from_rest

DOWN = np.array([0, 0, -1.0])
TARGET = np.array([0.5, 0, 0.24])  # 6 cm below the tool


def pad(deeper=0.0, stiffness=5e3):
    return Body("pad", "box", (0.1, 0.1, 0.1), TARGET + (deeper + 0.05) * DOWN, stiffness=stiffness)


def strike(robot, **changes):
    return robot.run("strike", **{"position": TARGET, "direction": DOWN, "speed": 0.3, **changes})


def true_force(robot):
    return robot.link.plant.truth().contact_force[2]


@pytest.mark.parametrize(("arm", "offset"), [("arm6", 0.01), ("arm7", -0.01)])
def test_a_misplaced_pad_is_met_at_speed_with_half_the_torque_error_of_the_clock(arm, offset):
    failure, figures = benchmark.strike(arm, "sensor", 2, offset=offset, stiffness=5e3)
    assert failure == "" and figures["ratio"] < 0.5, figures


@pytest.mark.parametrize(("arm", "kind"), [("arm7", "sensorless"), ("ur3_robot", "sensor")])
def test_it_needs_no_sensor_and_no_armature(arm, kind):
    failure, figures = benchmark.strike(arm, kind, 3, baseline=False)
    assert failure in ("", "late") and figures["force_error_N"] < 4, figures


def test_the_press_lasts_until_the_next_motion():
    with Robot.simulate(scene=[pad()]) as robot:
        start, before = robot.state.position, robot.parameters
        hit = strike(robot, force=15)
        assert hit.speed == pytest.approx(0.3, rel=0.1) and 25 < hit.peak_force < 70
        assert np.asarray(hit) == pytest.approx(TARGET + 0.003 * DOWN, abs=0.003)
        robot.sleep(0.5)
        assert true_force(robot) == pytest.approx(15, abs=1) and robot.state.leased
        robot.move_to(start, speed=0.3)
        assert robot.state.position == pytest.approx(start, abs=0.003)
        assert robot.state.mode == "impedance" and robot.parameters == before


@pytest.mark.parametrize("deeper", [-0.025, 0.022])
def test_a_hit_outside_the_window_causes_the_reflex_even_if_contact_was_announced(deeper):
    with Robot.simulate(scene=[pad(deeper)]) as robot:
        robot.expect_contact()
        with pytest.raises(SkillError, match="reflex"):
            strike(robot)


@pytest.mark.parametrize("push", [[0, 25, 0], [0, 0, -25]], ids=["sideways", "onward"])
def test_another_push_within_the_window_causes_the_reflex(push):
    def interfere(state):
        if state.position[2] < TARGET[2] + 0.02:
            robot.link.plant.push([*push, 0, 0, 0])

    with Robot.simulate() as robot:
        robot.on_tick.append(interfere)
        with pytest.raises(SkillError, match="reflex"):
            strike(robot, position=TARGET + 0.02 * DOWN, uncertainty=0.045)


def test_without_a_surface_it_brakes_and_says_so():
    with Robot.simulate() as robot:
        with pytest.raises(SkillError, match="no_surface"):
            strike(robot)
        robot.sleep(0.1)
        assert robot.state.position[2] > TARGET[2] - 0.055 and abs(robot.state.twist[2]) < 0.03


def test_a_surface_that_breaks_is_not_followed():
    with Robot.simulate(scene=[pad()]) as robot:
        strike(robot)
        robot.link.plant.remove("pad")
        with pytest.raises(SkillError, match="no_surface"):
            robot.sleep(4)
        assert robot.state.position[2] > TARGET[2] - 0.02


def test_a_hard_surface_that_was_taken_for_a_pad_is_a_fault():
    hard = [pad(stiffness=1e5)]
    with Robot.simulate(scene=hard) as robot, pytest.raises(SkillError, match="force_limit"):
        strike(robot)


def test_a_script_that_falls_silent_ends_the_strike_before_the_surface():
    with Robot.simulate(scene=[pad(0.09)]) as robot:
        robot.follow_strike(plan_from_rest(robot, TARGET + 0.09 * DOWN, DOWN, 0.3, stiffness=5e3))
        robot.link.cycle.commander.renew = lambda: None
        robot.let_pass(0.6)
        assert robot.state.fault == "client_lost" and robot.state.position[2] > 0.2


@pytest.fixture(scope="module")
def idle():
    with Robot.simulate() as robot:
        yield robot


@pytest.mark.parametrize(
    ("parameters", "changes", "message"),
    [
        ({"approach.stiffness": 1e5}, {}, "force peaks at"),
        ({"limits.impact_force": 90}, {}, "1e.06 N/m"),
        ({}, {"stiffness": 1e6}, "force peaks at"),
        ({}, {"max_impulse": 0.5}, "max_impulse"),
        ({"limits.body_region": "face"}, {}, "body_region face"),
        ({"limits.floor": 0.225}, {}, "too near limits.floor"),
        ({"limits.workspace.min": [-1, -1, 0.25]}, {}, "too near limits.workspace.min"),
        ({"impedance.stiffness": [0, 0, 0, 30, 30, 30]}, {}, "impedance.stiffness"),
        ({}, {"speed": "fast"}, "speed must be"),
        ({}, {"direction": [0, 0, 0]}, "direction must be"),
    ],
)
def test_a_refusal_comes_before_any_command(idle, parameters, changes, message):
    with idle.using(parameters), pytest.raises(ContactControlError, match=message):
        strike(idle, **changes)
    assert idle.serial == 0


def test_the_command_checks_what_it_is_given(idle):
    plan = plan_from_rest(idle, TARGET, DOWN, 0.3, stiffness=5e3)
    for wrong, message in (
        (None, "plan_strike"),
        (replace(plan, force=500.0), "force must be"),
        (replace(plan, ante=replace(plan.ante, q=plan.ante.q + 0.2)), "from the arm"),
        (replace(plan, post=replace(plan.post, v=plan.post.v * np.nan)), "finite"),
    ):
        with pytest.raises(ContactControlError, match=message):
            idle.follow_strike(wrong)


def test_a_surface_that_a_touch_has_found_hard_is_not_struck():
    with Robot.simulate(scene=[pad(stiffness=1e5)]) as robot:
        start = robot.state.position
        found = robot.run("touch", direction=DOWN, distance=0.07, expected=0.06, duration=0)
        assert found.distance == pytest.approx(0.06, abs=0.002) and found.time < 3
        robot.move_to(start, speed=0.3)
        with pytest.raises(StrikeRefused, match="force peaks at"):
            strike(robot)


@pytest.mark.parametrize(("limit", "time"), [(20, 0.8), (50, 0.4)])
def test_a_touch_on_a_soft_surface_is_as_quick_as_its_force_limit_allows(limit, time):
    values = {"approach.stiffness": 5e3, "approach.force_limit": limit}
    with Robot.simulate(scene=[pad(-0.03)], parameters=values) as robot:
        forces = []
        robot.on_tick.append(lambda state: forces.append(true_force(robot)))
        found = robot.run("touch", direction=DOWN, distance=0.05, duration=0.1)
        assert found.distance == pytest.approx(0.03, abs=0.002)
        assert 0.01 * np.flatnonzero(forces)[0] < time  # creeping takes 1.5 s
        assert 0.45 * limit < max(forces) < limit
        with pytest.raises(SkillError, match="no surface within 10 mm"):
            robot.run("touch", direction=-DOWN, distance=0.01)
        assert not (robot.state.latched or robot.state.leased or true_force(robot))
