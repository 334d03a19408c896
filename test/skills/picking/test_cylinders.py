"""Cylinders, and the reasons for which a grasp is refused."""

import re
from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest

from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.planning.motion import Pose
from robot_contact_control.plants.scene import Body
from robot_contact_control.scenarios.lockstep import run_trial
from robot_contact_control.scenarios.scenario import bundled_scenarios, load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.skills.picking.grasps import Hand, candidate_grasps
from robot_contact_control.skills.picking.order import load_order


def test_an_upright_cylinder_reaches_the_bin(tmp_path):
    text = bundled_scenarios()["pick-and-place"].read_text()
    can = text.replace("size: [0.05, 0.05, 0.05]", "shape: cylinder, size: [0.025, 0.05]")
    (tmp_path / "can.yaml").write_text(can)
    scenario = load_scenario(tmp_path / "can.yaml")
    assert load_order(scenario.steps[0].order.to_text()).shape == "cylinder"
    assert run_trial(Trial.prepare(scenario, seed=3)).failures == []


def test_a_lying_cylinder_is_taken_across_its_axis_however_it_has_rolled():
    rotation = pin.exp3(np.array([0, np.pi / 2, 0])) @ pin.exp3(np.array([0, 0, 0.7]))
    pose, down = Pose(np.zeros(3), rotation), np.diag([1.0, -1, -1])
    grasp, _ = candidate_grasps(
        (0.04, 0.04, 0.2), pose, Hand(), 0.5, down, [0, 0, 1], "auto", "cylinder"
    )
    assert grasp.pose.rotation == pytest.approx(down)
    assert (grasp.width, grasp.angle) == pytest.approx((0.04, 0)) and grasp.quality > 0


def under_a_shelf(height):
    scenario = load_scenario("pick-and-place")
    lid = Body("shelf", "box", (0.3, 0.1, 0.01), (0.5, 0.23, height))
    step = scenario.steps[0]
    order = replace(step.order, bodies=(*step.order.bodies, lid))
    return replace(scenario, steps=(replace(step, order=order),))


def test_a_collision_at_the_grasp_is_named():
    with pytest.raises(ContactControlError, match="would collide with 'shelf'"):
        Trial.prepare(under_a_shelf(0.37))


def test_a_missing_mesh_is_named_as_the_cause(tmp_path):
    urdf, missing = load_configuration(arm="arm6").arm.urdf, '<mesh filename="gone.stl"/>'
    (tmp_path / "arm.urdf").write_text(re.sub(r"<(box|cylinder|sphere) [^>]*/>", missing, urdf))
    scenario = under_a_shelf(0.37).overridden({"robot.description": str(tmp_path / "arm.urdf")})
    with pytest.raises(ContactControlError, match="collision mesh is missing"):
        Trial.prepare(scenario)
