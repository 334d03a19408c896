"""Recovery in closed loop, on the realistic plant and without a sensor."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from recovery.recovery_runs import lockstep, run_for, states

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.links import LinkPoint
from robot_contact_control.planning.motion import REFUSAL, Pose
from robot_contact_control.planning.paths import polyline
from robot_contact_control.plants.scene import Body
from robot_contact_control.recovery.status import State
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.steps import Move, Push, Wait

RECOVERED = ["moving", "stopping", "resetting", "backing_off", "planning", "moving", "idle"]


def goal_at(run, offset):
    placement = run.trial.placement
    return Pose(placement.point(offset), placement.start.rotation)


def line_to(run, offset):
    kinematics, start = run.trial.placement.kinematics, run.robot.state.trajectory_start
    return polyline(kinematics, start, [], goal_at(run, offset), 0.1)


def set_pose(run, offset):
    """Act as someone else does on `target_pose`."""
    goal = goal_at(run, offset)
    run.link.cycle.commander.set_target(goal.position, pin.Quaternion(goal.rotation).coeffs())
    run.recovery.on_target(goal)


def under_way(**keywords):
    run = lockstep(**keywords)
    run_for(run, 0.3)
    run.recovery.on_trajectory(line_to(run, [0, 0.18, 0]))
    run_for(run, 0.6)
    return run


def run_until(run, state):
    while run.recovery.report.state is not state:
        assert run.robot.state.time < 25, run.journal.reports
        run.robot.tick()


def assert_holds(run, reason):
    report = run.recovery.report
    assert report.state is State.HOLDING and reason in report.reason, report
    run_for(run, 0.3)
    assert run_for(run, 0.3) < 5e-4
    assert run.robot.state.latched


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("arm", ["arm6", "arm7"])
def test_the_arm_backs_off_a_centimetre_and_gets_past(arm):
    run = lockstep(arm=arm)
    result = run.run()
    assert result.failures == []
    assert states(run) == RECOVERED
    end = run.journal.events[1]
    assert end.kind == "end" and any(end.link_text in r.text for r in run.journal.reports)
    assert 0.008 < result.metrics["back_off"] < 0.013
    assert result.metrics["goal_error"] < 0.01


def test_with_no_retries_the_arm_backs_off_and_holds_and_the_goal_is_dropped():
    run = lockstep(recovery__max_retries=0)
    assert "still blocked after 0 retries" in run.run().failures[0]
    assert_holds(run, "still blocked")
    assert not run.plant.truth().body_forces
    run.link.cycle.commander.reset()
    assert run_for(run, 1.0) < 0.005
    assert run.recovery.report.state is State.IDLE


@pytest.mark.long
def test_a_tall_wall_is_passed_too():
    wall = Body("wall", "box", (0.2, 0.02, 0.4), (0, 0.09, 0.0))
    result = lockstep(arm="arm7", bodies=[wall]).run()
    assert result.failures == []
    assert result.metrics["retries"] <= 2


@pytest.mark.long
def test_a_hit_while_wiping_also_leaves_the_surface():
    table = load_scenario("wipe").scene.bodies[0]
    peg = Body("peg", "box", (0.02, 0.04, 0.03), (-0.05, 0.05, 0.0))
    run = lockstep("wipe", arm="arm7", bodies=[table, peg])
    result = run.run()
    assert states(run) == RECOVERED
    asked = next(report.time for report in result.reports if report.state is State.PLANNING)
    later = result.truth.time > asked
    assert not result.truth.touching[later].any()
    surface = run.trial.placement.point([0, 0, -0.01])[2]
    assert result.truth.tool_position[later, 2].min() > surface + 0.004
    run.robot.tick()
    assert run.robot.state.mode == "hybrid"


@pytest.mark.parametrize(("arm", "joint", "offset"), [("arm6", 2, 0.3), ("arm7", 3, 0.15)])
def test_a_hit_on_the_forearm_moves_that_point_away(arm, joint, offset):
    run = under_way(arm=arm, bodies=[])
    point = LinkPoint(run.trial.configuration.arm, joint, np.array([0.0, 0.0, offset]))
    run.plant.push_link(joint, point.offset, [0.0, -40.0, 0.0])
    run_until(run, State.STOPPING)
    hit = point.position(run.plant.truth().q)
    run_for(run, 0.02)
    run.plant.push_link(joint, point.offset, [0.0, 0.0, 0.0])
    run_until(run, State.BACKING_OFF)
    run_until(run, State.MOVING)
    assert -0.02 < (point.position(run.plant.truth().q) - hit)[1] < -0.005


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda run, plan: REFUSAL, "no way"),
        (lambda run, plan: line_to(run, [0, 0, 0.05]), "from the goal"),
        (lambda run, plan: replace(plan, positions=plan.positions + 0.1), "starts 0.1"),
        (lambda run, plan: replace(plan, positions=plan.positions * np.nan), "finite"),
    ],
)
def test_a_bad_plan_is_not_followed(spoil, reason):
    run = lockstep()
    plan = run.recovery.planner.plan
    run.recovery.planner.plan = lambda *request: spoil(run, plan(*request))
    assert not run.run().success
    assert_holds(run, reason)


def test_a_late_plan_without_a_stamp_does_not_bring_the_goal_back_after_a_reset():
    run = lockstep(recovery__plan_timeout=0.1)
    run.recovery.request_plan = lambda *_: run.robot.state.time
    run.run()
    run.link.cycle.commander.reset()
    run_for(run, 0.1)
    with pytest.raises(ContactControlError, match="late answer"):
        run.recovery.on_trajectory(line_to(run, [0, 0.18, 0]))
    assert run_for(run, 0.3) < 1e-3


def test_a_late_plan_is_dropped_even_after_a_reset():
    run = lockstep(recovery__plan_timeout=0.3)
    stamps = []
    run.recovery.request_plan = lambda *_: stamps.append(run.robot.state.time) or stamps[-1]
    run.run()
    assert_holds(run, "no plan came within 0.3 s")
    late = replace(line_to(run, [0, 0, 0.05]), stamp=stamps[0])
    run.link.cycle.commander.reset()
    run_for(run, 0.3)
    with pytest.raises(ContactControlError, match="request that is over"):
        run.recovery.on_trajectory(late)
    run.recovery.on_trajectory(replace(late, stamp=None))
    assert run_for(run, 1.5) > 0.05


def test_a_fault_is_never_reset():
    run = lockstep(scenario__sensor=True, limits__force=10.0, reaction__on_contact="none")
    run.run()
    assert_holds(run, "force_limit")
    assert run.robot.state.fault == "force_limit"
    assert "limits.force is 10 N" in run.recovery.report.reason
    assert "call reset" in run.recovery.report.remedy


def test_a_target_out_of_reach_is_no_arrival():
    run = lockstep(bodies=[])
    run_for(run, 0.3)
    set_pose(run, [1, 0, 0])
    run_until(run, State.IDLE)
    assert "out of reach by" in run.recovery.report.reason and not run.recovery.report.arrivals


@pytest.mark.parametrize("cycles", [0, 1])
def test_a_stop_that_races_the_resume_stays(cycles):
    run = under_way()
    run_until(run, State.RESETTING)
    run.link.cycle.commander.stop()
    for _ in range(cycles):
        now = run.plant.read()
        run.link.cycle.host.step(now.time, now.q, now.v, now.torque, now.wrench)
    run.link.cycle.commander.resume()
    run.robot.tick()
    assert_holds(run, "stop_requested")


def test_a_push_after_the_goal_was_reached_causes_no_plan():
    run = lockstep(bodies=[], steps=[Move((0, 0.03, 0), 0.1), Push((0, 25, 0), 0.6), Wait(0.3)])
    run.run()
    assert states(run) == ["moving", "idle", "holding"]
    assert_holds(run, "no goal")
    assert run.robot.state.phase == "reflex"


def test_recovery_can_be_switched_off():
    run = lockstep(recovery__enabled=False)
    run.run()
    assert states(run) == ["moving", "holding"]
    assert_holds(run, "recovery.enabled")


def test_without_a_reflex_the_supervisor_does_not_interfere():
    run = lockstep(reaction__on_contact="none", steps=[Move((0, 0.1, 0), 0.1)])
    assert run.run().metrics["unexpected_contacts"] >= 1
    assert states(run) == ["moving", "idle"]


def test_a_stream_of_targets_into_a_wall_is_bounded_too():
    run = lockstep(recovery__max_retries=1, limits__speed=0.1)
    run_for(run, 0.3)
    for count in range(100):
        goal = goal_at(run, [0, 0.18 + 1e-4 * count, 0])
        run.link.cycle.commander.set_target(position=goal.position)
        run.recovery.on_target(goal)
        run_for(run, 0.05)
    assert states(run).count("stopping") == 1
    assert run.recovery.report.state is State.HOLDING and run.robot.state.latched


@pytest.mark.parametrize(("when", "then"), [("moving", "idle"), ("backing_off", "holding")])
def test_an_empty_trajectory_cancels(when, then):
    run = under_way()
    run_until(run, State(when))
    run.recovery.on_trajectory(REFUSAL)
    run_for(run, 0.6)
    assert run_for(run, 0.5) < 5e-4
    assert (states(run)[-1], run.recovery.report.reason) == (then, "cancelled")


def test_an_arm_that_is_pinned_gives_up_backing_off():
    run = under_way()
    run_until(run, State.RESETTING)
    run.plant.write = lambda torque, position: run.plant.stop()
    run_until(run, State.HOLDING)
    assert "planning" not in states(run)
