"""`go_to`, `cancel` and the handling of requests, in closed loop on the realistic plant."""

from dataclasses import replace

import numpy as np
import pytest
from planning.planning_scenes import box, peaks
from recovery.recovery_runs import lockstep, run_for, states
from recovery.test_recovery import assert_holds, goal_at, line_to, run_until, under_way

from robot_contact_control.errors import ContactControlError
from robot_contact_control.planning.motion import REFUSAL
from robot_contact_control.planning.paths import polyline
from robot_contact_control.recovery.status import State


def resting(**keywords):
    run = lockstep(**keywords)
    run_for(run, 0.3)
    return run


def followed(run):
    """Return a list that gets every trajectory that the controller is sent."""
    sent, follow = [], run.link.cycle.commander.follow_trajectory
    run.link.cycle.commander.follow_trajectory = lambda q, **parts: (
        sent.append(follow(q, **parts)) or sent[-1]
    )
    return sent


def unanswered(**keywords):
    """Return a run whose planner is silent, and the stamps of the requests that it is sent."""
    run, stamps = resting(bodies=[], recovery__plan_timeout=0.2, **keywords), []
    run.recovery.request_plan = lambda *_: stamps.append(run.robot.state.time) or stamps[-1]
    run.recovery.go_to(goal_at(run, [0, 0.03, 0]))
    return run, stamps


def test_a_known_wall_is_not_touched_and_the_caps_hold():
    run = resting()
    wall, sent = run.trial.scene.bodies[0], followed(run)
    run.recovery.obstacles, run.recovery.caps = (
        (box("wall", wall.size, wall.position),),
        (0.15, 0.4),
    )
    run.recovery.go_to(goal := goal_at(run, [0, 0.18, 0]))
    with pytest.raises(ContactControlError, match="is planning"):
        run.recovery.go_to(goal)
    run_until(run, State.IDLE)
    assert states(run) == ["planning", "moving", "idle"]
    assert (run.recovery.report.arrivals, run.recovery.report.retries) == (1, 0)
    assert np.linalg.norm(run.plant.truth().tool_position - goal.position) < 0.02
    assert (np.array(peaks(run.trial.placement.kinematics, sent[0])) < [0.151, 0.403]).all()


@pytest.mark.long
def test_a_contact_is_remembered_for_the_way_back_until_it_is_forgotten():
    run = under_way()
    run_until(run, State.IDLE)
    run.recovery.go_to(home := goal_at(run, [0, 0, 0]))
    run_until(run, State.IDLE)
    assert states(run).count("stopping") == 1 and run.recovery.report.arrivals == 2
    assert len(run.recovery.obstacles_for(home)) == 1
    run.recovery.forget_contacts()
    assert run.recovery.obstacles_for(home) == ()


def test_recovery_goes_no_faster_than_the_trajectory_did():
    run = resting()
    kinematics, sent = run.trial.placement.kinematics, followed(run)
    start = run.robot.state.trajectory_start
    run.recovery.on_trajectory(polyline(kinematics, start, [], goal_at(run, [0, 0.18, 0]), 0.05))
    run_until(run, State.BACKING_OFF)
    run_until(run, State.MOVING)
    assert peaks(kinematics, sent[-1])[0] == pytest.approx(0.05, rel=0.02)


def test_cancelling_brakes_within_the_cap_and_the_next_plan_waits_for_rest():
    run, path = resting(bodies=[], planner__speed=0.3), []
    run.recovery.caps = (0.3, 0.8)
    run.recovery.go_to(goal_at(run, [0, 0.3, 0]))
    run_for(run, 0.7)
    run.recovery.cancel()
    assert (run.recovery.report.state, run.recovery.report.arrivals) == (State.IDLE, 0)
    run.recovery.go_to(goal_at(run, [0, 0, 0]))
    while run.recovery.report.state is State.PLANNING:
        path.append(run.robot.state.reference_position)
        run.robot.tick()
    assert 0.04 < np.linalg.norm(path[-1] - path[0]) < 0.12
    assert np.linalg.norm(np.diff(path, 2, axis=0), axis=1).max() / 0.01**2 < 0.8 * 1.1
    assert run.recovery.report.state is State.MOVING


def test_cancelling_after_a_contact_backs_off_first():
    run = under_way()
    run_until(run, State.STOPPING)
    run.recovery.cancel()
    run_until(run, State.IDLE)
    assert states(run)[-2:] == ["backing_off", "idle"] and run.recovery.report.arrivals == 0
    assert not run.plant.truth().body_forces


def test_a_missing_plan_is_asked_for_a_bounded_number_of_times():
    run, stamps = unanswered(recovery__plan_attempts=3)
    run_until(run, State.HOLDING)
    assert np.diff(stamps) == pytest.approx([0.2, 0.2], abs=0.02)
    assert_holds(run, "no plan came")


@pytest.mark.parametrize("stamped", [True, False])
def test_only_the_answer_to_the_newest_request_is_followed(stamped):
    run, stamps = unanswered()
    run_for(run, 0.25)
    late, good = (replace(line_to(run, [0, 0.03, 0]), stamp=t if stamped else None) for t in stamps)
    with pytest.raises(ContactControlError, match="older plan request"):
        run.recovery.on_trajectory(late)
    assert run.recovery.report.state is State.PLANNING
    run.recovery.on_trajectory(good)
    run_until(run, State.IDLE)
    assert run.recovery.report.arrivals == 1


@pytest.mark.parametrize("stamped", [True, False])
def test_the_answer_to_a_cancelled_request_is_dropped(stamped):
    run, stamps = unanswered()
    run.recovery.cancel()
    with pytest.raises(ContactControlError, match="request that is over"):
        run.recovery.on_trajectory(
            replace(line_to(run, [0, 0.03, 0]), stamp=stamps[0] if stamped else None)
        )
    assert run_for(run, 0.3) < 1e-3


def test_the_answer_to_someone_elses_request_moves_nothing_after_a_stop_and_a_reset():
    run = resting(bodies=[])
    run.recovery.on_request(0.0, goal_at(run, [0, 0.03, 0]))
    for call in (run.link.cycle.commander.stop, run.link.cycle.commander.reset):
        call()
        run_for(run, 0.05)
    with pytest.raises(ContactControlError, match="late answer"):
        run.recovery.on_trajectory(line_to(run, [0, 0.03, 0]))
    run.recovery.on_trajectory(line_to(run, [0, 0.03, 0]))
    assert run_for(run, 1.0) > 0.02


def test_a_stale_plan_is_refused():
    run, stamps = unanswered()
    run.recovery.on_trajectory(replace(line_to(run, [0, 0.03, 0]), stamp=stamps[0] - 0.2))
    assert_holds(run, "stale")


def test_an_empty_trajectory_stops_the_arm_however_many_requests_are_open():
    run, _ = unanswered()
    run_for(run, 0.25)
    run.recovery.on_trajectory(REFUSAL)
    assert run.recovery.report.state is State.HOLDING
