"""`Robot.connect`, on the real nodes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from nodes.live_rig import CONTROLLER, DETECTOR, fresh_namespace, live

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.cli.live_run import simulation_for
from robot_contact_control.learning.leader import Pair
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

pytestmark = pytest.mark.live

PRESS = """
import sys
from robot_contact_control import Robot
with Robot.connect(sys.argv[1]) as robot, robot.using({"mode": "auto", "detector.gain": 90}):
    robot.set_target(wrench=[0, 0, -10, 0, 0, 0])
    robot.wait_until(lambda state: state.external_wrench[2] > 9, 30)
    print("pressing", flush=True)
    sys.stdin.readline() if sys.argv[2] == "hang" else robot.sleep(60)
"""


@pytest.fixture(scope="module")
def started():
    simulation = simulation_for(Trial.prepare(load_scenario("press")))
    with live(simulation, values={"limits.lease": 1.0}) as rig:
        rig.home = rig.tool
        yield rig


@pytest.fixture
def rig(started):
    started.set({"limits.lease": 5.0, "limits.node_timeout": 10.0})
    started.trigger("reset")
    return started


def test_a_script_moves_the_arm_and_hears_of_its_errors(rig):
    with Robot.connect(rig.session.namespace) as robot:
        assert robot.arm.joint_names == rig.arm.joint_names
        goal = rig.home + [0, 0.02, 0.03]
        with robot.using({"impedance.stiffness": np.array([2000, 2000, 2000, 40, 40, 40])}):
            robot.move_to(goal)
            assert rig.client.get_parameters(CONTROLLER, ["impedance.stiffness"]) == {
                "impedance.stiffness": [2000, 2000, 2000, 40, 40, 40]
            }
            assert rig.tool == pytest.approx(goal, abs=0.002)
        assert robot.parameters["impedance.stiffness"][0] == 1000
        with pytest.raises(ContactControlError, match=r"exceeds limits\.force"):
            robot.set_target(wrench=[0, 0, 500, 0, 0, 0])
        with pytest.raises(ContactControlError, match=r"limits\.speed"):
            robot.set_parameters({"detector.gain": 50, "limits.speed": -1})
        assert rig.client.get_parameters(DETECTOR, ["detector.gain"]) == {"detector.gain": 100}
        rig.trigger("stop")
        rig.trigger("reset")
        with pytest.raises(SkillError, match="reset"):
            robot.sleep(1.0)
        robot.reset()
        robot.move_to(rig.home)
    assert rig.fault == "none"


def test_a_script_strikes_the_table(rig):
    with Robot.connect(rig.session.namespace) as robot:
        robot.move_to(rig.home + [0, 0, 0.01])
        surface = rig.home - [0, 0, 0.01]
        hit = robot.run("strike", position=surface, direction=[0, 0, -1], speed=0.03, stiffness=1e5)
        assert hit.force == pytest.approx(10, abs=1.5) and hit.speed == pytest.approx(
            0.03, abs=0.01
        )
        robot.move_to(rig.home)
    assert rig.fault == "none"


def test_one_robot_at_a_time_moves_the_arm_and_any_may_stop_it(rig):
    with Robot.connect(rig.session.namespace) as one, Robot.connect(rig.session.namespace) as other:
        one.expect_contact()
        with pytest.raises(SkillError, match="another Robot"):
            other.set_target(rig.home)
        other.release()
        assert rig.record.expecting
        other.stop()
        with pytest.raises(SkillError, match="stop_requested"):
            one.sleep(1.0)


@contextmanager
def pressing(rig, waiting):
    command = [sys.executable, "-c", PRESS, rig.session.namespace, waiting]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as script:
        try:
            assert script.stdout.readline() == b"pressing\n"
            yield script
        finally:
            script.kill()


@pytest.mark.parametrize(
    ("ending", "fault"),
    [(signal.SIGKILL, "client_lost"), (signal.SIGINT, "stop_requested"), (None, "client_lost")],
    ids=["killed", "interrupted", "hung"],
)
def test_the_end_of_a_script_ends_its_press(rig, ending, fault):
    with pressing(rig, "sleep" if ending else "hang") as script:
        if ending != signal.SIGINT:
            rig.set({"limits.lease": 0.2})
        if ending:
            os.kill(script.pid, ending)
        rig.until(lambda: rig.fault == fault)
        assert rig.record.cause_value < 0.21
        rig.run(0.1)
        assert abs(rig.record.external_wrench[2]) < 2
        if ending == signal.SIGINT:
            script.wait(30)
    rig.set({"limits.node_timeout": 2.0})
    wanted = {CONTROLLER: {"mode": "impedance"}, DETECTOR: {"detector.gain": 100}}
    rig.until(lambda: all(rig.client.get_parameters(n, [*v]) == v for n, v in wanted.items()))


def test_nobody_there_is_said(started):
    start = time.monotonic()
    with pytest.raises(SkillError, match="contact-control up"):
        Robot.connect(fresh_namespace(), timeout=0.3)
    assert time.monotonic() - start < 10


def test_the_state_is_fresh_after_the_script_has_been_busy(rig):
    with Robot.connect(rig.session.namespace) as robot:
        began = robot.state.time
        rig.run(0.4)
        assert robot.state.time > began + 0.2


def test_a_live_follower_is_led_and_both_hold_when_its_node_falls_silent(rig):
    with Robot.simulate() as leader, Robot.connect(rig.session.namespace) as follower:
        start, node, frozen = rig.tool, rig.session.pids[CONTROLLER], []
        leader.link.plant.push([0, 20, 0, 0, 0, 0])

        def freeze():
            if not frozen and rig.tool[1] > start[1] + 0.005:
                os.kill(node, signal.SIGSTOP)
                frozen.append(node)

        follower.set_parameters({"limits.lease": 0.5, "limits.node_timeout": 2.0})
        try:
            with pytest.raises(SkillError) as lost, Pair(leader, follower, 0.25) as pair:
                pair.run(30, freeze)
            assert lost.match("link to the follower") and frozen, lost.value
            assert leader.state.latched and rig.fault == "client_lost"
        finally:
            os.kill(node, signal.SIGCONT)
