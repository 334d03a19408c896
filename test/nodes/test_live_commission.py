"""`commission` on the nodes that `up` starts, and the listening that it shares with `check`."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from nodes.live_rig import CONTROLLER, DETECTOR, fresh_namespace, live
from sensor_msgs.msg import JointState

from robot_contact_control.cli.main import main
from robot_contact_control.nodes.clients.client import Client
from robot_contact_control.nodes.clients.listening import Listener
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.simulation.live import Simulation

pytestmark = pytest.mark.live


@pytest.mark.long
def test_it_measures_the_live_arm_and_a_signal_loses_nothing(tmp_path):
    file = tmp_path / "arm.yaml"
    with live(Simulation("realistic", seed=5, real_time_factor=2.0)) as rig:
        command = [sys.executable, "-m", "robot_contact_control.cli", "commission", "--out", file]
        command += ["--config", "arm6", "--namespace", rig.session.namespace]
        command += ["--set", "robot.delay=0.02", "--set", "limits.node_timeout=10"]
        start, serial = rig.q, rig.record.command_serial
        refused = subprocess.run(command, input="no\n", capture_output=True, text=True)
        assert refused.returncode == 1 and "not confirmed" in refused.stderr
        assert rig.record.command_serial == serial

        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
            process.stdin.write("yes\n" * 3)
            process.stdin.close()
            rig.until(lambda: process.poll() is not None or np.abs(rig.q - start).max() > 0.2)
            process.terminate()
        assert process.returncode == 130 and not rig.record.enabled
        settings = load_configuration(file).settings
        assert settings["robot.delay"] == pytest.approx(draw("realistic", 5, 6).delay, abs=5e-4)
        assert (
            "does not add gravity" in (tmp_path / "arm.yaml.commission/progress.json").read_text()
        )
        for node, name in ((CONTROLLER, "limits.speed"), (DETECTOR, "detector.sensor_threshold")):
            assert rig.client.get_parameters(node, [name])[name] == settings[name]


def test_a_file_of_the_users_is_never_taken_for_one_under_way(tmp_path, capsys):
    (file := tmp_path / "arm.yaml").write_text("mine")
    assert main(["commission", "--out", str(file)]) == 2
    assert "--config" in capsys.readouterr().err and file.read_text() == "mine"


def test_a_slow_copy_of_the_joint_states_is_passed_over():
    """franka_bringup's franka.launch.py, `generate_robot_nodes`: the broadcaster's topic is
    franka/joint_states, which joint_state_publisher merges with the gripper's at 30 Hz."""
    namespace, done = fresh_namespace(), threading.Event()
    with Client(namespace) as driver, Client(f"{namespace}/merger") as merger:

        def publish(client, topic, rate, names):
            publisher = client.node.create_publisher(JointState, f"/{namespace}/{topic}", 10)
            state = JointState(name=names, position=[0.0] * len(names))
            driver.node.create_timer(1 / rate, lambda: publisher.publish(state))

        publish(driver, "franka/joint_states", 200, ["a", "b"])
        publish(driver, "franka_gripper/joint_states", 300, ["finger"])
        publish(driver, "other_arm/joint_states", 400, ["a", "b"])
        publish(merger, "joint_states", 30, ["a", "b", "finger"])
        for source in ("franka", "franka_gripper"):
            merger.node.create_subscription(
                JointState, f"/{namespace}/{source}/joint_states", id, 1
            )
        spinning = threading.Thread(target=driver.wait, args=(done.is_set, 60))
        spinning.start()
        try:
            with Client(namespace) as client:
                heard = Listener(client, ["a", "b"]).observe(0.5)
                named = Listener(client, ["a", "b"], "joint_states").observe(0.2)
        finally:
            done.set()
            spinning.join()
    assert heard.topic == f"/{namespace}/franka/joint_states"
    assert named.topic == f"/{namespace}/joint_states" and named.joints
