"""The task's services and the gripper's topics, on the real nodes."""

import os
import signal
from functools import partial
from itertools import permutations

import pytest
from geometry_msgs.msg import InertiaStamped, PoseStamped, Vector3Stamped
from nodes.live_rig import CONTROLLER, DETECTOR, live
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from robot_contact_control.cli.live_run import PATIENCE, simulation_for
from robot_contact_control.nodes.messages.values import joint_message, pose_message
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.simulation.live import Simulation

pytestmark = pytest.mark.live


@pytest.mark.long
def test_the_task_is_started_paused_and_cancelled_over_ros(tmp_path):
    trial = Trial.prepare(load_scenario("pick-and-place"), seed=42)
    values = {**trial.scenario.parameters, **PATIENCE}
    nodes = CONTROLLER, DETECTOR, "supervisor", "planner"
    with live(simulation_for(trial), values=values, nodes=nodes) as rig:

        def call(name):
            return rig.client.call(f"supervisor/{name}_task", Trigger)

        def reach(state):
            rig.diagnosed(state, "task_state", "supervisor")

        rig.client.connect("supervisor/cancel_task", Trigger)  # lowering is soon over
        tracked = rig.collect(PoseStamped, "tracked_pose")
        rig.until(lambda: "task.file is not set" in call("start").message)
        (path := tmp_path / "task.yaml").write_text(trial.scenario.steps[0].order.to_text())
        rig.set({"task.file": str(path)}, "supervisor")
        assert not call("pause").success and call("start").success
        reach("transport")
        assert call("pause").success
        rig.run(1.0)
        assert rig.record.holding and not rig.record.moving and rig.record.load_mass > 0.05
        assert call("start").success
        reach("lower")
        assert call("cancel").success
        reach("idle")
        rig.run(0.5)
        assert rig.record.holding and call("start").success
        reach("done")
        seen = tracked[-1].pose.position
        assert (seen.x, seen.y, seen.z) == pytest.approx((0.4, -0.3, 0.175), abs=0.005)
        wall_clock = pose_message([0, 0, 0], [0, 0, 0, 1], "camera", 1.7e9)
        stream = partial(rig.client.publish, "object_pose", wall_clock)  # best effort: repeat it
        rig.diagnosed("exposure time", "last_refusal", "supervisor", stream)

        rig.client.call(f"{CONTROLLER}/expect_contact", SetBool, data=True)
        rig.until(lambda: rig.record.expecting)
        os.kill(rig.session.pids["supervisor"], signal.SIGKILL)
        rig.until(lambda: rig.fault == "node_lost")
        rig.session.start("supervisor")
        rig.until(lambda: not rig.record.expecting)


@pytest.mark.long
def test_a_grippers_driver_and_an_outside_policy_reach_the_cycle():
    with live(Simulation("ideal")) as rig:
        publish, commands = rig.client.publish, rig.collect(JointState, "gripper_command")
        action = joint_message(["z", "x"], position=[1.0, 0.0])
        rig.until(lambda: rig.record.action[2] > 0.019, lambda: publish("target_action", action))
        rig.until(lambda: rig.record.action[2] == 0)
        assert rig.fault == "none"

        publish("target_grip", joint_message(["width"], position=[0.0], effort=[500.0]))
        rig.diagnosed("grip.max_force", "last_refusal")
        rig.until(lambda: rig.record.grip_force == 40)
        publish("target_grip", joint_message(["width"], position=[0.0], effort=[5.0]))
        rig.until(lambda: commands and commands[-1].effort[0] == 5)
        fingers = joint_message(["left", "right"], position=[0.02, 0.02], effort=[5.0, -5.0])
        slip, load = Vector3Stamped(), InertiaStamped()
        load.inertia.m = 0.01

        def send(*topics):
            messages = {"gripper_state": fingers, "pad_slip": slip, "held_load": load}
            for topic in topics or messages:
                publish(topic, messages[topic])

        rig.until(lambda: rig.record.load_mass == 0.01 and rig.record.holding, send)
        rig.run(0.1, send)
        slip.vector.z = 0.0005
        rig.until(lambda: commands and commands[-1].effort[0] > 9, send)

        for silent, other in permutations(["gripper_state", "pad_slip"]):
            rig.diagnosed("active", each=partial(send, silent, other))
            rig.run(0.5, partial(send, silent, other))
            rig.diagnosed(f"{silent} has stopped", each=partial(send, other))
            assert rig.record.holding and rig.record.grip_force > 9

        rig.until(lambda: rig.fault == "stale_gripper")
        assert rig.record.holding
