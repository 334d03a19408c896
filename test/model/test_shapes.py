import numpy as np
import pinocchio as pin
import pytest
from model.arm_descriptions import joint, link, robot

from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.shapes import link_shapes


@pytest.mark.parametrize("flange", [0.0, 0.1])
def test_no_guessed_shape_reaches_beyond_the_tool_point(flange):
    urdf = robot(
        '<link name="base"/><link name="tool"/>',
        *(link(f"l{i}") for i in (1, 2, 3)),
        joint("base", "l1", xyz=(0, 0, 0), axis=(0, 1, 0)),
        joint("l1", "l2", xyz=(0, 0, 1.0), axis=(0, 1, 0)),
        joint("l2", "l3", xyz=(0, 0, 0.3), rpy=(0, 0, 1), axis=(0, 0, 1)),
        joint("l3", "tool", "fixed", xyz=(0, 0, flange)),
    )
    arm = load_arm(urdf, "tool")
    data = arm.model.createData()
    pin.forwardKinematics(arm.model, data, np.zeros(3))
    heights = [
        data.oMi[shape.joint + 1].act(point)[2]
        for shape in link_shapes(arm)
        for point in shape.surface(0.01)[0]
    ]
    assert max(heights) == pytest.approx(1.3 + flange, abs=0.002)
