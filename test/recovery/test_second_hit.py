"""The contact may be a person. `benchmarks/second_hit.py` runs more arms and plants."""

import numpy as np
import pinocchio as pin
import pytest
from recovery.recovery_runs import run_for, states
from recovery.test_recovery import assert_holds, goal_at, line_to, run_until, set_pose, under_way
from second_hit import CASES, Case, hand_in_the_way, second_hit

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.model.links import LinkPoint
from robot_contact_control.parameters.configuration import load_configuration, start_pose
from robot_contact_control.planning.motion import Pose, Trajectory
from robot_contact_control.planning.paths import polyline
from robot_contact_control.planning.retiming import slowed
from robot_contact_control.planning.safe_speed import HAND_STIFFNESS, Reflexes, SafeSpeed
from robot_contact_control.recovery import withdrawal
from robot_contact_control.recovery.status import State

BEYOND = [0, 0.15, 0]


def after_a_hit(goal="trajectory", **parameters):
    """Return a run that has just hit a hand at 0.1 m/s, and whose planner ignores the hand."""
    run = hand_in_the_way(Case(parameters={"recovery.distance": 0.01, **parameters}), seed=3)
    if goal == "pose":
        set_pose(run, BEYOND)
    else:
        run.recovery.on_trajectory(line_to(run, BEYOND))
    run_until(run, State.STOPPING)
    return run


def peak_since(run, time):
    return run.ground_truth.truths().between(time, np.inf).peak_force.max()


def change(run, values):
    run.link.cycle.apply(run.link.cycle.commander.settings.updated(values, active=True))


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "name", ["computed torque, downwards", "torques, the forearm", "positions, 30 ms late"]
)
def test_the_second_hit_is_safe_for_a_clamped_hand_and_is_the_last(name):
    report, _, peak = second_hit(CASES[name], seed=7)
    assert report.state is State.HOLDING and report.retries == 1
    assert "second hit" in report.reason and "contact_controller/reset" in report.remedy
    assert 10 < peak < CASES[name].limit


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("goal", ["pose", "trajectory"])
def test_only_a_reset_ends_the_hold_and_it_brings_no_goal_back(goal):
    run = after_a_hit(goal, **{"limits.speed": 0.12})
    change(run, {"limits.force": 30.0})
    run_until(run, State.MOVING)
    start = run.robot.state.time
    run_until(run, State.STOPPING)
    run.recovery.cancel()
    run_until(run, State.HOLDING)
    assert_holds(run, "second hit")
    assert 0 < peak_since(run, start) < 30 and not run.plant.truth().body_forces
    run.link.cycle.commander.resume()
    run.recovery.forget_contacts()
    set_pose(run, BEYOND)
    with pytest.raises(ContactControlError, match=r"holding.*reset"):
        run.recovery.go_to(goal_at(run, BEYOND))
    assert_holds(run, "second hit")
    run.link.cycle.commander.reset()
    assert run_for(run, 0.6) < 0.002 and run.recovery.report.state is State.IDLE


def test_a_new_goal_after_a_cancel_is_slowed_and_its_hit_is_the_second():
    run = after_a_hit()
    run.recovery.cancel()
    run_until(run, State.IDLE)
    run.recovery.forget_obstacles()
    start, placement = run.robot.state.time, run.trial.placement
    q = run.robot.state.trajectory_start
    run.recovery.on_trajectory(polyline(placement.kinematics, q, [], goal_at(run, BEYOND), 0.45))
    assert "slower past the place of a hit" in run.recovery.report.reason
    run_until(run, State.HOLDING)
    assert "second hit" in run.recovery.report.reason and peak_since(run, start) < 60


def test_a_target_that_cannot_be_slowed_is_stopped():
    run = after_a_hit()
    run.recovery.cancel()
    run_until(run, State.IDLE)
    start = run.robot.state.time
    run.link.cycle.commander.set_target(position=goal_at(run, BEYOND).position)
    run_until(run, State.HOLDING)
    assert_holds(run, "times the speed that is safe")
    assert peak_since(run, start) < 100


@pytest.mark.parametrize("state", [State.BACKING_OFF, State.PLANNING])
@pytest.mark.parametrize(
    "interfere",
    [
        lambda commander: commander.set_target(wrench=[0, 30, 0, 0, 0, 0]),
        lambda commander: commander.expect_contact(True),
        lambda commander: (commander.stop(), commander.reset()),
    ],
)
def test_any_other_command_ends_the_recovery(state, interfere):
    run = after_a_hit()
    run.recovery.request_plan = lambda *_: run.robot.state.time
    run_until(run, state)
    interfere(run.link.cycle.commander)
    run_for(run, 0.2)
    assert "holding" in states(run) and states(run).count("moving") == 1
    assert run_for(run, 0.2) < 1e-3 and run.plant.truth().peak_force < 10


def test_a_stop_that_is_reset_between_two_looks_still_drops_the_goal():
    run = under_way(bodies=[])
    run.recovery.cancel()
    run.robot.tick()
    run.recovery.go_to(goal_at(run, BEYOND))
    for call in (run.link.cycle.commander.stop, run.link.cycle.commander.reset):
        call()
        now = run.plant.read()
        run.link.cycle.host.step(now.time, now.q, now.v, now.torque, now.wrench)
        run.plant.write(*run.link._commands)
    run_for(run, 0.5)
    assert run_for(run, 0.3) < 1e-3 and states(run)[-2:] == ["holding", "idle"]


def test_a_call_to_leave_the_reflex_that_arrives_late_frees_nothing():
    run = after_a_hit()
    late, run.robot.resume = run.link.cycle.commander.resume, lambda: None
    run_until(run, State.HOLDING)
    late()
    assert_holds(run, "did not leave the reflex")
    assert run.robot.state.fault == "stop_requested"


@pytest.mark.parametrize("lets_go", [True, False])
def test_the_arm_waits_until_a_hand_lets_go(lets_go, monkeypatch):
    monkeypatch.setattr(withdrawal, "LONGEST_CONTACT", 2.5)
    run = under_way(bodies=[], scenario__sensor=True)
    run.ground_truth.push(np.array([0.0, -8.0, 0.0]))
    run_for(run, 2.0)
    assert run.recovery.report.reason == "waiting for the contact to clear"
    assert run_for(run, 0.3) < 1e-3
    if lets_go:
        run.ground_truth.push(np.zeros(3))
        start = run.robot.state.time
        run_until(run, State.MOVING)
        assert run.robot.state.time > start + withdrawal.CLEAR_TIME
    else:
        run_until(run, State.HOLDING)
        assert_holds(run, "has not cleared after 3 s: about 8 N")


@pytest.mark.parametrize("goal", ["pose", "trajectory"])
def test_a_goal_that_someone_has_replaced_is_not_resumed(goal):
    run = under_way(bodies=[], mode="joint_impedance", limits__speed=0.15)
    if goal == "pose":
        set_pose(run, [0, 0.3, 0])
        run_for(run, 0.05)
    run.link.cycle.commander.set_target(joints=run.robot.state.q - [0.6, 0, 0, 0, 0, 0])
    run_for(run, 0.8)
    assert run.recovery.report.reason == "another command has replaced the goal"
    run.ground_truth.push(np.array([0.0, 40.0, 0.0]))
    run_until(run, State.HOLDING)
    assert "backing_off" not in states(run)


def test_a_target_that_the_controller_ignores_is_not_resumed():
    run = under_way(bodies=[])
    run.recovery.on_target(goal_at(run, [0.2, 0, 0]))
    run.ground_truth.push(np.array([0.0, -25.0, 0.0]))
    run_until(run, State.HOLDING)
    assert "not heading for its goal" in run.recovery.report.reason


def test_a_target_that_comes_in_the_reflex_ends_the_old_goal_and_sets_none():
    run = after_a_hit()
    set_pose(run, [0, -0.1, 0])
    run_until(run, State.IDLE)
    assert "planning" not in states(run) and run_for(run, 0.2) < 1e-3


def test_with_an_instant_reflex_no_normal_at_any_point_passes_the_limit():
    arm, random = load_configuration(arm="arm7").arm, np.random.default_rng(5)
    never, data = np.full(7, np.inf), arm.model.createData()
    reflexes = Reflexes(140.0, 0.0, np.full(7, 0.1), np.inf, never, 0.0)
    rule = SafeSpeed(arm, reflexes, np.zeros(7), sensed=False, load=0.0)
    for _ in range(30):
        q, v, joint = random.uniform(-1.5, 1.5, 7), random.normal(size=7), random.integers(7)
        point = LinkPoint(arm, int(joint), random.uniform(-0.1, 0.1, 3))
        v *= rule.share(q, v, np.array([joint]), point.position(q)[np.newaxis])
        upper = np.triu(pin.crba(arm.model, data, q))
        inertia = upper + np.triu(upper, 1).T + 0.1 * np.eye(7)
        normals = random.normal(size=(3000, 3))
        rows = normals @ point.jacobian(q)
        mobilities = np.sum(rows * np.linalg.solve(inertia, rows.T).T, axis=1)
        assert 100 < np.max(np.abs(rows @ v) * np.sqrt(HAND_STIFFNESS / mobilities)) < 140


def test_a_trajectory_is_slowed_only_where_it_must_be_and_keeps_its_path():
    kinematics = Kinematics(load_configuration().arm)
    q = start_pose(kinematics.arm)
    start, rotation = kinematics.tool_pose(q)
    line = polyline(kinematics, q, [], Pose(start + np.array([0, 0.4, 0]), rotation), 0.2)

    def along(q):
        return (kinematics.tool_pose(q)[0] - start)[1]

    assert slowed(line, lambda q, v: 1.0) is line
    slow = slowed(line, lambda q, v: 0.1 if 0.25 < along(q) < 0.3 else 1.0)
    points = np.array([kinematics.tool_pose(q)[0] for q in slow.positions]) - start
    speeds, middles = np.diff(points[:, 1]) / np.diff(slow.times), points[1:, 1]
    assert np.abs(points[:, [0, 2]]).max() < 1e-4 and points[-1, 1] == pytest.approx(0.4, abs=1e-4)
    assert speeds[(middles > 0.25) & (middles < 0.3)].max() == pytest.approx(0.02, rel=0.02)
    assert speeds[middles < 0.15].max() == pytest.approx(0.2, rel=0.02)
    with pytest.raises(ContactControlError, match="send it in parts"):
        slowed(Trajectory(np.arange(400.0), q + 0.3 * (np.arange(400) % 2)[:, None]), min)
