"""The plugin on the real nodes, as a robot and as a leader."""

import threading
import time

import numpy as np
import pytest
from lerobot.robots import make_robot_from_config
from lerobot.teleoperators import make_teleoperator_from_config
from nodes.conftest import private_domain  # noqa: F401
from nodes.live_rig import CONTROLLER, live
from sensor_msgs.msg import Image

from lerobot_robot_contact_control import ContactControlConfig, LeaderArmConfig, TopicCameraConfig
from robot_contact_control import SkillError
from robot_contact_control.cli.live_run import simulation_for
from robot_contact_control.errors import RunError
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def rig():
    simulation = simulation_for(Trial.prepare(load_scenario("press")))
    with live(simulation, values={"limits.lease": 2.0}) as rig:
        yield rig


def test_a_live_arm_presses_lets_go_in_a_pause_and_gets_its_parameters_back(rig):
    config = ContactControlConfig(namespace=rig.session.namespace, contact=True, stiffness=True)
    with make_robot_from_config(config) as robot:
        start = robot.get_observation()
        down = start | {"tool_z.pos": start["tool_z.pos"] - 0.03, "stiffness_x.pos": 2000.0}

        def press():
            robot.send_action(down)

        for _ in range(2):
            rig.until(lambda: robot.get_observation()["force_z.pos"] > 10, press)
            rig.until(lambda: not rig.record.leased and rig.record.external_wrench[2] < 5)
            assert rig.fault == "none"
        down["tool_z.pos"] += 0.05
        rig.until(lambda: rig.tool[2] > start["tool_z.pos"], press)
    names = ["limits.speed", "robot.friction.compensation"]
    assert list(rig.client.get_parameters(CONTROLLER, names).values()) == [0.5, 1]
    assert rig.fault == "none"


def test_a_live_leader_feels_the_follower_and_both_hold_when_one_does(rig):
    robot = make_robot_from_config(ContactControlConfig(sim="touch", contact=True))
    config = LeaderArmConfig(namespace=rig.session.namespace, delay=0.25)
    with robot, make_teleoperator_from_config(config) as leader:
        start, led = robot.get_observation()["tool_y.pos"], rig.tool[1]
        assert leader.get_action()["tool_y.pos"] == pytest.approx(start, abs=0.005)

        def frame():
            robot.send_action(leader.get_action())

        robot.arm.link.plant.push([0, 10, 0, 0, 0, 0])
        rig.until(lambda: rig.record.target_wrench[1] > 9 and rig.tool[1] > led + 0.003, frame)
        rig.trigger("stop")
        with pytest.raises(SkillError, match="stop_requested"):
            rig.until(lambda: False, frame)
        assert robot.arm.state.latched
    assert rig.client.get_parameters(CONTROLLER, ["mode"]) == {"mode": "impedance"}


def test_an_image_topic_is_a_camera_until_it_falls_silent(rig):
    publisher, silent = rig.client.node.create_publisher(Image, "wrist", 1), threading.Event()
    blue = Image(height=4, width=6, step=18, encoding="bgr8", data=bytes([255, 0, 0] * 24))

    def publish():
        while not silent.wait(0.02):
            publisher.publish(blue)

    threading.Thread(target=publish, daemon=True).start()
    camera = TopicCameraConfig(topic=publisher.topic_name, fps=30, width=3, height=2)
    try:
        with make_robot_from_config(ContactControlConfig(sim="touch", cameras={"w": camera})) as r:
            assert np.array_equal(r.get_observation()["w"], np.tile([0, 0, 255], (2, 3, 1)))
            silent.set()
            with pytest.raises(RunError, match="no picture"):
                for _ in range(100):
                    time.sleep(0.05)
                    r.get_observation()
    finally:
        silent.set()
