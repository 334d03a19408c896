"""Whatever stops while the arm moves or presses, it ends in the safe hold."""

import os
import resource
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, WrenchStamped
from learning.policies import constant_policy
from nodes.live_rig import CONTROLLER, live, lone_node, try_get, try_reset
from std_srvs.srv import SetBool

from robot_contact_control.kernels.layout.codes import Phase
from robot_contact_control.nodes.clients.timing import loop_pid
from robot_contact_control.nodes.launcher import NODES
from robot_contact_control.nodes.messages.values import pose_message, status_values, wrench_message
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.recording.recorded import Recording
from robot_contact_control.simulation.live import Simulation

pytestmark = pytest.mark.live

TABLE = Scene([Body("table", "box", (0.4, 0.4, 0.1), (0.5, 0.0, 0.248))])
TABLE_TOP = 0.298  # m
SPEED = 0.02  # m/s
PRESS = wrench_message([0, 0, -10, 0, 0, 0])


@pytest.fixture(scope="module")
def pressing_arm(tmp_path_factory):
    simulation = Simulation("realistic", seed=11, scene=TABLE)
    parameters = {"record.directory": str(tmp_path_factory.mktemp("recordings"))}
    values = {"limits.speed": SPEED}
    with live(simulation, values=values, nodes=(*NODES, "recorder"), parameters=parameters) as rig:
        rig.events = rig.collect(DiagnosticArray, "contact_events")
        yield rig


@pytest.fixture
def rig(pressing_arm):
    pressing_arm.set({"limits.node_timeout": 10, "mode": "hybrid", "hybrid.integral_gain": 20})
    pressing_arm.trigger("stop")
    pressing_arm.until(lambda: pressing_arm.trigger("reset").success)
    pressing_arm.run(0.6)
    return pressing_arm


def press(rig, each=None):
    if each is None:
        rig.client.publish("target_wrench", PRESS)
    rig.until(
        lambda: rig.record.estimated_wrench[2] > 8 and rig.record.target_wrench[2] < -9.9,
        each or (lambda: None),
    )
    rig.run(0.2, each or (lambda: None))
    assert rig.fault == "none"


def far_side(rig, lift=0.0):
    """A pose that takes five seconds or more to reach."""
    position = [0.5, -0.1 if rig.tool[1] > 0 else 0.1, rig.tool[2] + lift]
    return pose_message(position, rig.record.tool_orientation)


def set_off(rig):
    start = rig.tool
    rig.client.publish("target_pose", far_side(rig))
    rig.until(lambda: abs(rig.tool[1] - start[1]) > 2e-3)


def wipe(rig):
    press(rig)
    set_off(rig)
    assert rig.record.in_contact


def move(rig):
    rig.set({"mode": "impedance"})
    above = pose_message([*rig.tool[:2], 0.303], rig.record.tool_orientation)
    rig.client.publish("target_pose", above)
    rig.until(lambda: not rig.record.in_contact and rig.tool[2] > 0.299)
    rig.run(0.6)
    set_off(rig)


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def assert_resumes_without_a_jump(rig, new_controller=False):
    def reset():
        answer = try_reset(rig.client) if new_controller else rig.trigger("reset")
        return answer is not None and answer.success

    start = rig.tool
    rig.ring.read()
    rig.until(lambda: reset() and rig.fault == "none")
    rig.run(0.4)
    records = rig.ring.read()
    assert rig.fault == "none" and not records["target_wrench"].any()
    assert np.abs(np.diff(records["torque"], axis=0)).max() <= 1 + 1e-6
    assert np.abs(records["tool_position"] - start).max() < 2e-3


def time_to_hold(rig, fault):
    """Return the cycle's time from now to the fault, after which the press must have ended."""
    start = rig.record.time
    rig.ring.read()
    rig.until(lambda: rig.fault != "none")
    assert rig.fault == fault
    rig.run(0.4)
    records = rig.ring.read()
    began = records["time"][records["fault"] > 0][0]
    held = records[records["time"] > began + 0.1]
    assert (held["phase"] == Phase.FAULT).all() and not held["stop"].any()
    assert np.abs(held["target_wrench"]).max() < 0.1
    assert np.ptp(records["tool_position"][records["fault"] > 0], axis=0).max() < 2e-3
    assert held["estimated_wrench"][-100:, 2].mean() < 5 or rig.tool[2] > TABLE_TOP
    return began - start


def test_a_single_wrench_persists_and_its_contact_is_announced(rig):
    press(rig)
    rig.run(1.0)
    assert rig.fault == "none" and rig.record.in_contact and rig.record.target_wrench[2] < -9.9
    refusal = rig.trigger("zero")
    assert not refusal.success and "the arm is pressing with" in refusal.message
    assert rig.record.estimated_wrench[2] > 7 and abs(TABLE_TOP - rig.tool[2]) < 0.001
    rig.until(lambda: rig.events)
    event = status_values(rig.events[0].status[0])
    assert (event["kind"], event["expected"]) == ("start", "true")
    assert float(event["normal"].split()[2]) > 0.8


def test_a_wrench_stream_that_stops(rig):
    stream = rig.publisher(WrenchStamped, "target_wrench")
    press(rig, lambda: stream.publish(PRESS))
    assert time_to_hold(rig, "stale_target") > 0.3
    rig.diagnosed(f"no target on {stream.topic_name} for 0.")
    assert rig.trigger("reset").success
    rig.run(0.3, lambda: stream.publish(PRESS))
    assert not rig.record.target_wrench.any()
    rig.diagnosed("asks for 10.0 N", "last_refusal")
    stream.publish(wrench_message(np.zeros(6)))
    press(rig, lambda: stream.publish(PRESS))
    rig.client.node.destroy_publisher(stream)


def test_a_sensor_that_stops(rig):
    def sense():
        upward = rig.record.estimated_wrench * np.eye(6)[2]  # the rest is the gears' friction
        rig.client.publish("ft_sensor_wrench", wrench_message(upward))

    rig.set({"sensor.timeout": 0.5, "hybrid.integral_gain": 2})
    rig.until(lambda: rig.record.has_sensor, sense)
    rig.client.publish("target_wrench", PRESS)
    rig.until(lambda: rig.record.in_contact and rig.record.target_wrench[2] < -9.9, sense)
    assert rig.fault == "none" and rig.record.in_contact
    time_to_hold(rig, "stale_sensor")


TUNED = {
    CONTROLLER: {"limits.force": 70.0},
    "contact_detector": {"detector.noise_margin": 4.0},
    "supervisor": {"recovery.enabled": False},
    "planner": {"planner.speed": 0.1},
}
EACH_NODE = [*((node, wipe) for node in NODES), (CONTROLLER, move)]


@pytest.mark.parametrize(("node", "situation"), EACH_NODE)
def test_a_frozen_node(rig, node, situation):
    situation(rig)
    rig.set({"limits.node_timeout": 0.8})
    with frozen(rig.session.pids[node]):
        assert time_to_hold(rig, "node_lost") < 0.85
    rig.set({"limits.node_timeout": 10})
    assert_resumes_without_a_jump(rig)


def test_a_frozen_loop_pauses_its_simulator_and_carries_on(rig):
    wipe(rig)
    with frozen(loop_pid(rig.session)):
        rig.diagnosed("frozen, or its simulator is paused")
        rig.ring.read()
    rig.run(0.4)
    records = rig.ring.read()
    assert not records["fault"].any() and records["in_contact"].all()
    assert np.abs(np.diff(records["tool_position"], axis=0)).max() < 2e-3 * SPEED


@pytest.mark.parametrize("situation", [wipe, move])
def test_a_flood_of_targets_neither_hurries_the_arm_nor_shuts_out_a_stop(rig, situation):
    situation(rig)
    publisher = rig.client.node.create_publisher(PoseStamped, "target_pose", 10)
    rig.until(publisher.get_subscription_count)
    messages, ended, sent = [far_side(rig), far_side(rig)], threading.Event(), []
    messages[1].pose.orientation.x = np.nan

    def flood():
        while not ended.wait(0.002):
            sent.extend(publisher.publish(message) for message in 10 * messages)

    thread = threading.Thread(target=flood)
    thread.start()
    try:
        rig.ring.read()
        rig.run(0.5)
        rig.until(lambda: len(sent) > 1000)
        records = rig.ring.read()
        assert rig.trigger("stop").success
        time_to_hold(rig, "stop_requested")
    finally:
        ended.set()
        thread.join()
        rig.client.node.destroy_publisher(publisher)
    steps = np.linalg.norm(np.diff(records["reference_position"][:, :2], axis=0), axis=1)
    assert not records["fault"].any() and steps.max() < 1.05e-3 * SPEED
    rig.run(0.6)
    assert_resumes_without_a_jump(rig)


@contextmanager
def full_disk(pid):
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_and_a_frozen_recorder_cost_only_counted_cycles(rig):
    def count(key):
        return int(rig.status("recorder")[key])

    def assert_it_records_again():
        before = count("cycles")
        rig.until(lambda: count("cycles") > before + 1000)

    pid = rig.session.pids["recorder"]
    wipe(rig)
    with full_disk(pid):
        rig.set({"record.enabled": True}, "recorder")
        rig.diagnosed("cannot write", node="recorder")
    assert_it_records_again()
    lost = count("lost_cycles")
    with frozen(pid):
        rig.run(4.3)  # longer than the ring
    rig.until(lambda: count("lost_cycles") > lost > 0)
    assert_it_records_again()
    assert rig.fault == "none" and rig.record.in_contact

    recording = Recording(Path(rig.status("recorder")["file"]))
    rig.set({"record.enabled": False}, "recorder")
    times = np.concatenate([part.cycles["time"] for part in recording.parts() if part.cycles])
    assert 0 < round(np.ptp(times) * 1000) + 1 - len(times) <= recording.lost


def test_the_arm_does_not_depend_on_the_policy_node(rig, tmp_path):
    path, session = tmp_path / "policy.json", rig.session
    path.write_text(constant_policy("peg-in-hole", x=0.1).to_text())
    values = {**session.configuration.given, "policy.file": str(path)}
    with lone_node("policy", tmp_path, session.namespace.strip("/"), values) as policy:
        rig.until(lambda: "actions" in rig.status("policy"))
        wipe(rig)
        with frozen(policy.pid):
            rig.run(0.7)
            assert not rig.record.action.any()
            policy.kill()
        policy.wait()
    rig.run(0.2)
    assert rig.fault == "none" and rig.record.in_contact


def test_two_arms_in_two_namespaces_share_no_plan_no_event_and_no_fault(rig):
    with live(Simulation("ideal"), "arm7", nodes=tuple(NODES)) as other:
        events, start = other.collect(DiagnosticArray, "contact_events"), other.tool
        press(rig)
        here, goal = rig.tool, start + np.array([0, 0.04, 0.04])
        request = pose_message(goal, other.record.tool_orientation, time=1.0)
        other.diagnosed("idle", node="supervisor")
        requests = other.client.node.create_publisher(type(request), "plan_request", 10)
        other.until(lambda: requests.get_subscription_count() == 2)
        requests.publish(request)
        other.until(lambda: np.linalg.norm(other.tool - goal) < 1e-3)
        assert not events and np.linalg.norm(rig.tool - here) < 2e-3
        os.kill(other.session.pids[CONTROLLER], signal.SIGKILL)
        other.until(lambda: other.fault == "node_lost")
    rig.run(0.2)
    assert rig.fault == "none" and rig.record.target_wrench[2] < -9.9


@pytest.mark.parametrize(("node", "situation"), EACH_NODE)
def test_a_killed_node_can_attach_again(rig, node, situation):
    situation(rig)
    tuned = TUNED[node]
    rig.set(tuned, node)
    assert rig.client.call(f"{CONTROLLER}/expect_contact", SetBool, data=True).success
    assert rig.record.expecting
    os.kill(rig.session.pids[node], signal.SIGKILL)
    assert time_to_hold(rig, "node_lost") < 3  # so its lock told, not the 10 s of silence
    assert rig.session.ended() == {node: -signal.SIGKILL}
    rig.session.start(node)
    rig.session.wait_until_ready()
    if node == CONTROLLER:
        rig.statuses.clear()
        rig.diagnosed("true", "active")
    assert rig.fault == "node_lost"
    rig.diagnosed(f"the {node.removeprefix('contact_')} node ended")
    rig.diagnosed(f"{next(iter(tuned))}=", "restored", node)
    assert_resumes_without_a_jump(rig, new_controller=node == CONTROLLER)
    assert not rig.record.expecting
    rig.until(lambda: try_get(rig.client, node, list(tuned)) == tuned)


def test_slow_and_paused_time_cause_no_fault_and_a_dead_loop_is_diagnosed():
    slow = Simulation("ideal", real_time_factor=0.2)
    values = {"limits.node_timeout": 1, "reaction.on_contact": "none"}
    with live(slow, values=values, parameters={"use_sim_time": True}) as rig:
        loop, lean = loop_pid(rig.session), wrench_message([1, 0, 0, 0, 0, 0])
        rig.run(0.1, lambda: rig.client.publish("target_wrench", lean))
        os.kill(loop, signal.SIGSTOP)
        rig.diagnosed("frozen, or its simulator is paused")
        rig.client.sleep(1.0)
        os.kill(loop, signal.SIGCONT)
        rig.run(0.2, lambda: rig.client.publish("target_wrench", lean))
        assert rig.fault == "none" and rig.record.target_wrench[0] == pytest.approx(1, abs=0.01)
        os.kill(loop, signal.SIGKILL)
        rig.diagnosed("the control loop is gone")
        assert not rig.trigger("reset").success
    assert not rig.session.path.exists()
