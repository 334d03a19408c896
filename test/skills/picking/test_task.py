"""Pick-and-place in closed loop, on the realistic plant."""

from contextlib import closing, contextmanager

import numpy as np
import pinocchio as pin
import pytest

from robot_contact_control.errors import ContactControlError
from robot_contact_control.recovery.status import State
from robot_contact_control.robot.link import Seen
from robot_contact_control.scenarios.lockstep import Lockstep, plant_for, run_trial
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.skills.picking.states import TaskState as S

SLIPPERY = {"scenario.mass": 0.1, "scenario.slippery": 0.08}


def trial(overrides=None, seed=41, **options):
    scenario = load_scenario("pick-and-place").overridden(overrides or {})
    return Trial.prepare(scenario, seed=seed, **options)


@contextmanager
def started(overrides=None, **options):
    prepared = trial(overrides, **options)
    with closing(plant_for(prepared)) as plant:
        run = Lockstep(prepared, plant)
        wait(run, 0.3)
        run.task.start(prepared.scenario.steps[0].order)
        yield run


def wait(run, seconds):
    for _ in range(round(seconds / 0.01)):
        run.robot.tick()


def until(run, done):
    while not done():
        assert run.robot.state.time < 60 and run.task.report.state is not S.FAILED, run.task.report
        run.robot.tick()


def reach(run, state):
    until(run, lambda: run.task.report.state is state)


def resume(run):
    run.task.start(run.trial.scenario.steps[0].order)


def item(run):
    return run.plant.truth().item_position


@pytest.mark.long
def test_a_sensor_bias_a_camera_gap_and_a_stale_plan_change_nothing():
    faults = {"scenario.sensor_bias": 2, "scenario.camera_gap": 1, "scenario.stale_plan": True}
    result = run_trial(trial(faults))
    assert result.failures == []
    assert result.metrics["placement_error"] < 0.005
    assert [result.metrics[n] for n in ("false_alarms", "false_slips", "slips")] == [0, 0, 0]


@pytest.mark.long
def test_another_arm_takes_the_cube_by_two_edges_without_a_force_sensor():
    result = run_trial(trial({"task.grasp": "edges", "scenario.sensor": False}, arm="arm7"))
    assert result.failures == [] and result.metrics["placement_error"] < 0.005


@pytest.mark.long
def test_a_cube_five_times_as_heavy_is_weighed_and_is_no_contact():
    with started({"scenario.mass": 0.5}) as run:
        reach(run, S.LOWER)
        assert run.record["load_mass"] == pytest.approx(0.5, abs=0.02)
        assert np.linalg.norm(run.robot.state.external_wrench[:3]) < 1.5
        reach(run, S.DONE)
    assert [event for event in run.journal.events if not event.expected] == []


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(("pad", "most"), [(True, 0.002), (False, 0.02)])
def test_the_adaptive_grip_keeps_a_cube_that_turns_slippery(pad, most):
    result = run_trial(trial({**SLIPPERY, "scenario.pad": pad}))
    assert result.failures == [] and result.metrics["drops"] == 0
    assert result.metrics["transport_grip"] <= 6
    assert 0 < result.metrics["slip"] <= most


@contextmanager
def dropped(y, **options):
    with started({"scenario.mass": 0.1, "grip.adaptive": False}, **options) as run:
        until(run, lambda: item(run)[1] < y)
        run.plant.set_item_friction(0.08)
        until(run, lambda: run.task.report.drops)
        run.plant.set_item_friction(0.5)
        yield run


@pytest.mark.long
def test_a_cube_that_falls_where_the_wrist_would_graze_the_divider_is_left_there():
    with dropped(y=0.0, plant="rigid") as run:
        until(run, lambda: run.task.report.state.is_over)
        assert "'wrist1' would come within" in run.task.report.reason
        assert [event for event in run.journal.events if not event.expected] == []


@pytest.mark.long
def test_a_fixed_grip_drops_it_and_fetches_it_again():
    with dropped(y=-0.08) as run:
        reach(run, S.DONE)
        assert run.task.report.grasps >= 2
        assert item(run) == pytest.approx([0.4, -0.3, 0.175], abs=0.005)


def test_a_cube_beyond_the_budget_is_put_back():
    with started({"scenario.mass": 0.5, "grip.max_load": 0.3}) as run:
        start = item(run)
        until(run, lambda: run.task.report.state.is_over)
        assert "weighs 0.5" in run.task.report.reason or "weighs 0.4" in run.task.report.reason
        assert item(run) == pytest.approx(start, abs=0.01) and not run.robot.state.holding


@pytest.mark.long
def test_a_pause_a_cancel_and_a_fault_all_keep_the_cube():
    with started() as run:
        reach(run, S.TRANSPORT)
        with pytest.raises(ContactControlError, match="running: transport"):
            resume(run)
        for halt, state in ((run.task.pause, S.PAUSED), (run.task.cancel, S.IDLE)):
            wait(run, 0.35)
            halt()
            wait(run, 0.6)
            assert run.task.report.state is state and run.robot.state.holding
            assert np.linalg.norm(run.plant.truth().tool_velocity) < 0.01
            resume(run)
        wait(run, 0.3)
        run.link.cycle.commander.stop()
        wait(run, 0.5)
        assert run.task.report.state is S.FAILED and run.robot.state.holding
        with pytest.raises(ContactControlError, match="holding"):
            resume(run)
        run.link.cycle.commander.reset()
        wait(run, 0.3)
        resume(run)
        reach(run, S.DONE)
        assert run.task.report.grasps == 1


def test_a_move_that_the_controller_ends_early_is_no_arrival():
    with started() as run:
        reach(run, S.APPROACH)
        wait(run, 0.1)
        run.robot.follow_trajectory([0.0], [run.robot.state.trajectory_start])
        until(run, lambda: run.task.report.state is not S.APPROACH)
        assert "stopped short" in run.task.report.reason


def test_a_lost_or_lying_camera_stops_the_transport_and_keeps_the_cube():
    with started({"scenario.camera_gap": 100, "camera.timeout": 0.5}) as run:
        until(run, lambda: run.task.report.state.is_over)
        assert "has not shown the item for 0.5 s" in run.task.report.reason
        wait(run, 0.6)
        resume(run)
        start, elsewhere = run.robot.state.time, pin.SE3(np.eye(3), np.array([0.3, 0.0, 0.0]))
        while not run.task.report.state.is_over:
            run.task.on_sighting(Seen("object", run.robot.state.time, elsewhere, "tool"))
            run.robot.tick()
        assert "outside a gripper" in run.task.report.reason and run.robot.state.time < start + 0.6
        wait(run, 0.5)
        assert run.plant.truth().grip_force > 4 and not run.robot.state.moving


def test_a_force_while_contact_is_expected_stops_the_task():
    with started() as run:
        reach(run, S.GRASP)
        wait(run, 0.05)
        run.ground_truth.push(np.array([25.0, 0, 0]))
        wait(run, 0.05)
        assert "task.force_limit" in run.task.report.reason and run.robot.state.latched


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"scenario.hand_eye_error": [0.03, 0, 0]}, "hand-eye"),
        ({"scenario.camera_delay": 0.8, "camera.timeout": 0.5}, "object_pose"),
    ],
)
def test_a_camera_that_cannot_be_trusted_stops_the_task_before_the_grasp(overrides, cause):
    result = run_trial(trial(overrides))
    assert cause in result.failures[0] and result.metrics["peak_force"] == 0


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"task.hand.opening": 0.04}, "clearance in the hand"),
        ({"grip.adaptive": False, "grip.friction": 0.08}, "takes a grip of"),
    ],
)
def test_an_impossible_task_is_refused_before_any_torque(overrides, cause):
    with pytest.raises(ContactControlError, match=cause):
        trial(overrides)


def test_a_start_after_a_stop_in_the_lift_announces_the_contact_again():
    with started() as run:
        reach(run, S.LIFT)
        wait(run, 0.05)
        for call in (run.link.cycle.commander.stop, run.link.cycle.commander.reset):
            call()
            wait(run, 0.1)
        assert run.task.report.state is S.FAILED and not run.robot.state.expecting
        resume(run)
        wait(run, 0.05)
        assert run.robot.state.expecting
        reach(run, S.TRANSPORT)
        assert not run.robot.state.expecting and run.recovery.report.retries == 0


def test_a_pause_and_a_start_do_not_get_past_a_second_hit():
    with started() as run:
        reach(run, S.APPROACH)
        for _ in range(2):
            until(run, lambda: run.recovery.report.state is State.MOVING)
            wait(run, 0.3)
            run.ground_truth.push(np.array([0.0, -12.0, 0.0]))
            until(run, lambda: run.robot.state.latched)
            run.ground_truth.push(np.zeros(3))
            until(run, lambda: run.recovery.report.state is State.BACKING_OFF)
            run.task.pause()
            until(run, lambda: run.recovery.report.state in (State.IDLE, State.HOLDING))
            if run.recovery.report.state is State.IDLE:
                run.task.cancel()
                resume(run)
        wait(run, 0.1)
        with pytest.raises(ContactControlError, match=r"second hit.*reset"):
            resume(run)
        run.link.cycle.commander.reset()
        before = run.plant.truth().tool_position
        wait(run, 0.6)
        assert np.linalg.norm(run.plant.truth().tool_position - before) < 0.002
