"""The preflight, a guarded approach and a second hit, on live arms with a force sensor."""

import json
import os
import signal

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from nodes.live_rig import CONTROLLER, DETECTOR, live
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from robot_contact_control.cli.live_run import PATIENCE
from robot_contact_control.cli.main import main
from robot_contact_control.nodes.messages.values import pose_message, status_values, wrench_message
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.simulation.live import Simulation

pytestmark = pytest.mark.live

TOP = 0.25  # m
TABLE = Scene([Body("table", "box", (0.4, 0.4, 0.1), (0.5, 0.0, TOP - 0.05), stiffness=2e4)])


@pytest.fixture(scope="module")
def rig():
    with live(Simulation("realistic", seed=41, scene=TABLE, sensor=True)) as started:
        yield started


def test_the_preflight_only_listens(rig, capsys, tmp_path):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    description = rig.client.node.create_publisher(String, "robot_description", latched)
    description.publish(String(data=rig.arm.urdf))
    profile, serial = tmp_path / "profile.yaml", rig.record.command_serial
    profile.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"robot.tool_frame": "tool0"}}}))

    def check(*words):
        live_options = "--live", "--namespace", rig.session.namespace, "--duration", "2"
        code = main(["check", *words, *live_options, "--json"])
        return code, {found["code"] for found in json.loads(capsys.readouterr().out)["findings"]}

    code, found = check("--config", str(profile))
    assert code == 0 and {"gravity_matches", "slow_rate", "no_sensor"} <= found
    code, found = check("--arm", "arm6", "--set", "robot.effort_scale=-1")
    assert code == 1 and "effort_sign" in found
    assert rig.record.command_serial == serial


def test_a_guarded_approach_ends_in_a_press_that_the_detector_describes(rig):
    modes = rig.collect(DiagnosticArray, "contact_mode")
    rig.until(lambda: modes)
    before = status_values(modes[-1].status[0])
    assert (before["mode"], before["surface_known"]) == ("free", "false")

    # The tool's z axis points down. The surface is said to be 2 mm higher than it is.
    target = pose_message([0, 0, rig.tool[2] - TOP - 0.002], [0, 0, 0, 1], "tool0")
    rig.ring.read()
    forces = []

    def repeat():
        forces.extend(rig.ring.read()["external_wrench"][:, 2])
        rig.client.publish("target_approach", target)

    rig.client.publish("target_approach", target)
    rig.diagnosed("guarded_approach", "reason")
    rig.until(lambda: rig.record.external_wrench[2] > 9, repeat)
    rig.run(0.7, repeat)
    rig.run(0.7)
    assert rig.fault == "none" and max(forces) < 20
    assert rig.ring.read()["external_wrench"][-200:, 2].mean() == pytest.approx(10, abs=0.5)
    modes.clear()
    rig.until(lambda: modes and modes[-1].status[0].message == "sticking")
    after = status_values(modes[-1].status[0])
    assert float(after["sticking"]) > 0.5 and float(after["free"]) < 0.05
    assert float(after["surface_position"].split()[2]) == pytest.approx(TOP, abs=1e-3)
    assert float(after["surface_normal"].split()[2]) > 0.9
    assert float(after["surface_stiffness"]) == pytest.approx(2e4, rel=0.3)


def test_auto_says_why_and_chatter_is_a_warning(rig):
    assert rig.trigger("stop").success and rig.trigger("reset").success
    rig.set({"mode": "auto"})
    rig.diagnosed("in impedance because no force is asked for")
    unstable = {"admittance.mass": [2] * 6, "admittance.damping": [40] * 6, "limits.force": 1000}
    rig.set({"mode": "admittance", "reaction.on_contact": "none", **unstable})
    rig.client.publish("target_wrench", wrench_message([0, 0, -10, 0, 0, 0]))
    rig.until(lambda: float(rig.status()["chatter_frequency"]) > 0)
    rig.diagnosed("chatter at")
    assert float(rig.status()["gain_scale"]) < 1
    assert np.isfinite(float(rig.status()["tank_level"]))


@pytest.mark.long
def test_after_a_second_hit_only_a_reset_frees_the_arm_even_if_the_supervisor_restarts():
    hand = Scene([Body("hand", "box", (0.1, 0.1, 0.02), (0.5, 0.0, 0.27), stiffness=75e3)])
    nodes = CONTROLLER, DETECTOR, "supervisor", "planner"
    values = {**PATIENCE, "robot.command_interface": "position", "mode": "position"}
    with live(
        Simulation("realistic", 43, scene=hand, sensor=True), values=values, nodes=nodes
    ) as rig:

        def reach(text, key="state"):
            rig.diagnosed(text, key, "supervisor")

        reach("idle")
        target = pose_message([0, 0, 0.04], [0, 0, 0, 1], "tool0")
        publisher = rig.client.node.create_publisher(type(target), "target_pose", 10)
        rig.until(lambda: publisher.get_subscription_count() >= 2)
        rig.set({"limits.speed": 0.02, "limits.force": 40.0})
        rig.run(0.3)  # while they ramp in
        publisher.publish(target)
        reach("backing_off")
        reach("slower past the place of a hit", "reason")
        reach("holding")
        status = rig.status("supervisor")
        assert "second hit" in status["reason"] and "reset" in status["remedy"]
        rig.until(lambda: rig.fault == "stop_requested")
        position = rig.tool
        os.kill(rig.session.pids["supervisor"], signal.SIGKILL)
        rig.session.start("supervisor")
        reach("stop_requested", "reason")
        assert not rig.trigger("resume").success
        assert rig.trigger("reset").success
        reach("idle")
        rig.run(0.5)
        assert np.linalg.norm(rig.tool - position) < 1e-3 and not rig.record.in_contact
