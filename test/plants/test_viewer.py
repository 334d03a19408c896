import mujoco
import numpy as np
import pytest
from model.arm_descriptions import bundled, chain

from robot_contact_control.errors import RunError
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.plants.mujoco_visuals import build_visual_model
from robot_contact_control.plants.scene import Scene
from robot_contact_control.plants.viewer import Viewer


def test_visuals_are_where_the_urdf_puts_them():
    arm, home, _ = bundled("arm6")
    model = build_visual_model(arm, Scene())
    data = mujoco.MjData(model)
    data.qpos[:] = home
    mujoco.mj_kinematics(model, data)
    pads = (model.geom_size == [0.01, 0.001, 0.01]).all(axis=1)
    above_the_tip = Kinematics(arm).tool_pose(home)[0] + [0, 0, 0.01]
    np.testing.assert_allclose(data.geom_xpos[pads].mean(axis=0), above_the_tip, atol=1e-8)


def test_links_without_visuals_are_drawn_as_capsules():
    model = build_visual_model(load_arm(chain(3), "tool"), Scene())
    capsules = model.geom_type == mujoco.mjtGeom.mjGEOM_CAPSULE
    assert model.geom_rgba[capsules, 3].tolist() == [1, 1, 1]


def test_a_missing_display_is_named(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(RunError, match="needs a display"):
        Viewer(load_arm(chain(), "tool"))
