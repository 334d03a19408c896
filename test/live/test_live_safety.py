"""Whatever stops while the arm presses, it ends in the safe hold. Pauses cause no fault."""

import os
import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from live.live_rig import CONTROLLER, live

from robot_contact_control.kernels.codes import Phase
from robot_contact_control.nodes.launcher import NODES
from robot_contact_control.nodes.messages import status_values, wrench_message
from robot_contact_control.nodes.simulation import Simulation
from robot_contact_control.nodes.timing import loop_pid
from robot_contact_control.plants.scene import Body, Scene

pytestmark = pytest.mark.live

TABLE = Scene([Body("table", "box", (0.4, 0.4, 0.1), (0.5, 0.0, 0.248))])
PRESS = wrench_message([0, 0, -10, 0, 0, 0])


@pytest.fixture(scope="module")
def pressing_arm():
    simulation = Simulation("realistic", seed=11, scene=TABLE)
    with live(simulation, values={"mode": "hybrid"}, nodes=tuple(NODES)) as rig:
        rig.events = rig.collect(DiagnosticArray, "contact_events")
        yield rig


@pytest.fixture
def rig(pressing_arm):
    pressing_arm.set({"limits.node_timeout": 10})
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
    assert np.ptp(records["tool_position"], axis=0).max() < 2e-3
    assert held["estimated_wrench"][-100:, 2].mean() < 5
    return began - start


def test_a_single_wrench_persists_and_its_contact_is_announced(rig):
    press(rig)
    rig.run(1.0)
    assert rig.fault == "none" and rig.record.in_contact and rig.record.target_wrench[2] < -9.9
    (table,) = TABLE.bodies
    assert table.stiffness * (table.position[2] + table.size[2] / 2 - rig.tool[2]) > 7
    rig.until(lambda: rig.events)
    event = status_values(rig.events[0].status[0])
    assert (event["kind"], event["expected"]) == ("start", "true")
    assert float(event["normal"].split()[2]) > 0.8


def test_a_wrench_stream_that_stops(rig):
    press(rig, lambda: rig.client.publish("target_wrench", PRESS))
    assert time_to_hold(rig, "stale_target") > 0.3
    rig.diagnosed("stale_target", "fault")


def test_a_sensor_that_stops(rig):
    def sense():
        rig.client.publish("ft_sensor_wrench", wrench_message(rig.record.estimated_wrench))

    rig.set({"sensor.timeout": 0.5, "hybrid.integral_gain": 2})
    rig.until(lambda: rig.record.has_sensor, sense)
    rig.client.publish("target_wrench", PRESS)
    rig.run(1.0, sense)
    assert rig.fault == "none" and rig.record.in_contact
    time_to_hold(rig, "stale_sensor")
    rig.set({"hybrid.integral_gain": 20})


@pytest.mark.parametrize("node", NODES)
def test_a_frozen_node(rig, node):
    press(rig)
    rig.set({"limits.node_timeout": 0.8})
    os.kill(rig.session.pids[node], signal.SIGSTOP)
    try:
        assert time_to_hold(rig, "node_lost") < 0.85
    finally:
        os.kill(rig.session.pids[node], signal.SIGCONT)


@pytest.mark.parametrize("node", NODES)
def test_a_killed_node_can_attach_again(rig, node):
    press(rig)
    os.kill(rig.session.pids[node], signal.SIGKILL)
    assert time_to_hold(rig, "node_lost") < 3  # so its lock told, not the 10 s of silence
    assert rig.session.ended() == {node: -signal.SIGKILL}
    rig.session.start(node)
    rig.session.wait_until_ready()
    if node == CONTROLLER:
        rig.statuses.clear()
        rig.diagnosed("true", "active")
    assert rig.fault == "node_lost"
    assert rig.trigger("reset").success
    rig.until(lambda: rig.fault == "none")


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
