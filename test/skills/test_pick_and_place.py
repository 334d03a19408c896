"""The skill, in lockstep and on the live nodes."""

import subprocess
import sys

import numpy as np
import pytest
from nodes.live_rig import CONTROLLER, DETECTOR, live

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.cli.live_run import PATIENCE, simulation_for
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

IN_THE_BIN = pytest.approx([0.4, -0.3, 0.175], abs=0.005)


def test_the_cube_ends_in_the_bin_and_the_robot_is_left_as_it_was():
    with Robot.simulate(scene="pick-and-place", seed=41) as robot:
        with pytest.raises(ContactControlError, match="lacks place"):
            robot.run("pick_and_place", task="{item: {size: 0.05, mass: 0.1}}")
        assert robot.serial == 0
        assert robot.run("pick_and_place")["grasps"] == 1
        assert robot.link.plant.truth().item_position == IN_THE_BIN
        assert robot.recovery is None and robot.on_tick == robot.link.on_sighting == []


def test_a_camera_that_is_too_late_is_named():
    late = {"scenario.camera_delay": 0.7, "camera.timeout": 1.0}
    with (
        Robot.simulate(scene="pick-and-place", parameters=late) as robot,
        pytest.raises(SkillError, match="behind the arm's clock"),
    ):
        robot.run("pick_and_place")


def test_an_interrupt_stops_the_arm():
    def interrupt(state):
        if np.linalg.norm(state.twist[:3]) > 0.1:
            raise KeyboardInterrupt

    with Robot.simulate(scene="pick-and-place") as robot:
        robot.on_tick.append(interrupt)
        with pytest.raises(KeyboardInterrupt):
            robot.run("pick_and_place")
        assert robot.state.fault == "stop_requested"
        assert np.linalg.norm(robot.link.plant.truth().tool_velocity) < 0.02


@pytest.mark.long
@pytest.mark.live
def test_a_killed_client_stops_the_live_arm_and_the_next_one_finishes():
    trial = Trial.prepare(load_scenario("pick-and-place"), seed=42)
    values = {**trial.scenario.parameters, **trial.scenario.task, **PATIENCE}
    nodes = CONTROLLER, DETECTOR, "supervisor"
    with live(simulation_for(trial), values=values, nodes=nodes) as rig:
        rig.set({"task.speed": 0.01}, "supervisor")
        words = "run", "pick_and_place", "--namespace", rig.session.namespace
        with subprocess.Popen(
            [sys.executable, "-m", "robot_contact_control.cli", *words]
        ) as client:
            try:
                rig.until(lambda: rig.record.moving and rig.record.leased)
                rig.set({"limits.lease": 0.2})
            finally:
                client.kill()
        rig.until(lambda: rig.fault == "client_lost")
        rig.set({"limits.lease": PATIENCE["limits.lease"]})
        with Robot.connect(rig.session.namespace) as robot, robot.using({"task.speed": 0.3}):
            robot.reset()
            assert "from the bin's centre" in robot.run("pick_and_place")["reason"]
            assert not robot.state.holding and robot.state.fault is None
