import numpy as np
import pytest
from config.vendor_arms import VENDORS, Driver

from robot_contact_control import Controller
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.configuration import load_configuration, start_pose
from robot_contact_control.parameters.files import read_yaml
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.resources import share_directory

SEED = 11
every_profile = pytest.mark.parametrize("name", VENDORS)


def profile(name):
    return share_directory() / "config" / f"{name}.yaml"


def load(name):
    description = VENDORS[name].description()
    return load_configuration(profile(name), overrides={"robot.description": description}).settings


class Loop:
    def __init__(self, name, gap=None, stiffness=2e4):
        self.settings = load(name)
        q = start_pose(self.settings.arm)
        self.start = Kinematics(self.settings.arm).tool_pose(q)[0]
        bodies = []
        if gap is not None:
            centre = self.start - [0, 0, gap + 0.01]
            bodies = [Body("table", "box", (0.1, 0.1, 0.02), centre, stiffness=stiffness)]
        self.driver = Driver(VENDORS[name], self.settings.arm, q, Scene(bodies), SEED)
        self.truth = self.driver.plant.truth
        self.controller = Controller(self.settings)
        self.controller.activate(q)
        self.run(0.3)

    def run(self, seconds):
        cycles = round(seconds / self.driver.vendor.period)
        return [self.driver.cycle(self.controller) for _ in range(cycles)]


@every_profile
def test_profile_fits_the_vendors_names_and_is_cautious(name):
    settings = load(name)
    assert settings.arm.joint_names == VENDORS[name].joints
    assert settings["robot.command_interface"] == VENDORS[name].interface
    assert settings["limits.speed"] <= 0.25
    own = read_yaml(profile(name), "profile")["/**"]["ros__parameters"]
    assert own["format_version"] == 1
    assert "description" not in own["robot"]


@pytest.mark.long(keep=2)
@every_profile
def test_arm_holds_and_moves_without_a_false_contact(name):
    loop = Loop(name)
    assert np.linalg.norm(loop.truth().tool_position - loop.start) < 1e-3
    goal = loop.start + np.array([-0.05, 0.08, 0.04])
    loop.controller.set_target(position=goal)
    outputs = loop.run(2.0)
    assert {out.phase for out in outputs} == {"free"}
    assert np.linalg.norm(loop.truth().tool_position - goal) < 0.02  # friction against 1 kN/m
    assert np.linalg.norm(loop.truth().tool_velocity) < 0.005


@every_profile
def test_push_is_sensed_in_the_right_direction(name):
    loop = Loop(name)
    loop.controller.expect_contact()
    loop.driver.plant.push([0, 12, -9, 0, 0, 0])
    sensed = np.mean([out.external_wrench[:3] for out in loop.run(0.8)[-100:]], axis=0)
    np.testing.assert_allclose(sensed, [0, 12, -9], atol=2)


@pytest.mark.long(keep=2)
@every_profile
def test_arm_presses_with_ten_newtons(name):
    loop = Loop(name, gap=0.002, stiffness=1e4)
    mode = "hybrid" if VENDORS[name].interface == "effort" else "admittance"
    loop.controller.set_parameters({"mode": mode})
    loop.controller.set_target(wrench=[0, 0, -10, 0, 0, 0])
    loop.run(2.0)
    for _ in range(20):
        assert loop.run(0.02)[-1].phase == "contact"
        assert loop.truth().contact_force[2] == pytest.approx(10, abs=2)


@every_profile
def test_unannounced_contact_causes_a_reflex(name):
    loop = Loop(name, gap=0.02, stiffness=5e3)
    loop.controller.set_target(position=loop.start - [0, 0, 0.1])
    assert loop.run(1.2)[-1].phase == "reflex"
    assert np.linalg.norm(loop.truth().contact_force) < loop.settings["limits.force"]
