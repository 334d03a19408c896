"""The demo, and recovery's failures, through the real nodes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from recovery.recovery_runs import HIGH_WALL, trial
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from robot_contact_control.cli.live_run import PATIENCE, live_stage, simulation_for
from robot_contact_control.nodes.clients.client import Client
from robot_contact_control.nodes.launcher import Session
from robot_contact_control.nodes.messages.trajectories import read_trajectory
from robot_contact_control.nodes.messages.values import joint_message, pose_message
from robot_contact_control.recovery.status import State
from robot_contact_control.scenarios.journal import Journal

pytestmark = pytest.mark.live
COMMAND = sys.executable, "-m", "robot_contact_control.cli", "demo", "--json"
MARK = "CONTACT_CONTROL_TEST_RUN"


@contextmanager
def demo(folder, *words):
    """Run the command, and then check that no process or shared memory of it is left."""
    earlier = set(map(str, Path("/dev/shm").iterdir()))  # Fast DDS reuses what others have left
    process = subprocess.Popen(
        [*COMMAND, "--out", folder, *words],
        env={**os.environ, MARK: str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    with process:
        try:
            assert any("the nodes are up" in line for line in process.stderr)
            assert len(processes(folder)) >= 6
            memory = {
                line.split()[-1]
                for pid in processes(folder)
                for line in (pid / "maps").read_text().splitlines()
                if "/dev/shm/" in line and "deleted" not in line
            }
            yield process
        finally:
            process.terminate()
    assert processes(folder) == []
    assert any("robot_contact_control" in file for file in memory)
    # All ROS processes share the two pages of ROS's tracing library, and none removes them.
    left = [file for file in memory - earlier if Path(file).exists()]
    assert [file for file in left if "lttng-ust" not in file] == []


def processes(folder):
    """Find the command's processes by the mark that they inherit."""
    found = []
    for pid in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"{MARK}={folder}\0".encode() in (pid / "environ").read_bytes():
                found.append(pid)
    return found


def test_the_demo_wipes_recovers_and_places_a_cube(tmp_path):
    with demo(tmp_path, "--seed", "31") as process:
        output, errors = process.communicate(timeout=300)
    answer = json.loads(output)
    assert process.returncode == 0, errors
    assert answer["metrics"]["retries"] >= 1 and abs(answer["metrics"]["force_mean"] - 10) < 2
    assert all(Path(answer["files"][kind]).exists() for kind in ("recording", "report", "plot"))
    assert answer["pick_and_place"]["metrics"]["placement_error"] < 0.005


def test_ctrl_c_leaves_nothing_behind(tmp_path):
    with demo(tmp_path, "--arm", "arm7") as process:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130


@contextmanager
def live(prepared):
    configuration = prepared.configuration.updated(PATIENCE)
    with (
        patch.dict(os.environ),
        Session(configuration, simulation_for(prepared), isolated=True) as session,
    ):
        journal = Journal()
        with live_stage(prepared, session, journal) as stage:
            yield session, stage.robot.link.client, stage, journal


def wait(stage, condition):
    end = stage.robot.state.time + 60
    while not condition():
        assert stage.robot.state.time < end, stage.recovery.report
        stage.robot.tick()


@pytest.mark.long
def test_a_pose_target_behind_a_wall_is_given_up_and_the_cause_published():
    prepared = trial(arm="arm7", bodies=[HIGH_WALL], recovery__max_retries=1, limits__speed=0.1)
    with live(prepared) as (_, client, stage, journal):
        target = pose_message([0, -0.18, 0], [0, 0, 0, 1], frame="tool0")
        publisher = client.node.create_publisher(type(target), "target_pose", 10)
        assert client.wait(lambda: publisher.get_subscription_count() >= 2)
        client.get_parameters("supervisor", [])  # it has then discovered the older publisher too
        publisher.publish(target)
        wait(
            stage,
            lambda: stage.recovery.report.state is State.HOLDING and stage.robot.state.latched,
        )
        assert stage.recovery.report.reason == "still blocked after 1 retry"
        assert [report.state for report in journal.reports].count(State.PLANNING) == 1
        client.call("contact_controller/reset", Trigger)
        wait(stage, lambda: stage.recovery.report.state is State.IDLE)
        position, end = stage.robot.state.position, stage.robot.state.time + 1
        wait(stage, lambda: stage.robot.state.time > end)
        assert np.linalg.norm(stage.robot.state.position - position) < 0.005


@pytest.mark.long
def test_losing_the_planner_while_pressing_ends_in_the_safe_hold():
    prepared = trial("press")
    with live(prepared) as (session, _, stage, _):
        assert prepared.perform(stage) is None
        assert stage.robot.state.external_wrench[2] > 8
        os.kill(session.pids.pop("planner"), signal.SIGKILL)
        wait(
            stage,
            lambda: stage.recovery.report.state is State.HOLDING and stage.robot.state.latched,
        )
        assert (
            stage.robot.state.fault == "node_lost" and "node_lost" in stage.recovery.report.reason
        )
        wait(stage, lambda: stage.robot.state.external_wrench[2] < 5)
        assert not stage.robot.state.target_wrench[:3].any()


def test_the_planner_answers_alone_from_joint_states():
    prepared = trial()
    names, placement = prepared.configuration.arm.joint_names, prepared.placement
    state = joint_message(names[::-1], position=placement.q[::-1])
    simulation = simulation_for(prepared)
    with (
        patch.dict(os.environ),
        Session(prepared.configuration, simulation, isolated=True, nodes=["planner"]) as session,
        Client(session.namespace, session.domain) as client,
    ):
        plans = []
        client.node.create_subscription(JointTrajectory, "joint_trajectory", plans.append, 10)
        request = pose_message([0, -0.1, 0], [0, 0, 0, 1], frame="tool0", time=7.0)
        assert client.wait(lambda: client.node.count_subscribers("joint_states"), 120)
        for _ in range(30):
            client.publish("plan_request", request)
            client.sleep(0.1)
            client.publish("joint_states", state)
            if client.wait(lambda: plans, 2):
                break
    plan = read_trajectory(plans[0], names)
    assert plan.stamp == 7.0 and np.allclose(plan.positions[0], placement.q)
    end = placement.kinematics.tool_pose(plan.positions[-1])[0]
    assert np.allclose(end, placement.point([0, 0.1, 0]), atol=1e-4)
