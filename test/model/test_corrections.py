import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control import ContactControlError
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.corrections import from_pseudo_inertia, pseudo_inertia
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.model.shapes import link_shapes
from robot_contact_control.parameters.arm_setup import arm_from, with_corrections

BUNDLED = BUNDLED_ARMS["arm6"]
ARM = arm_from({"robot.description": str(BUNDLED.path), "robot.tool_frame": "tool0"})


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.floats(-9, 9), min_size=10, max_size=10))
def test_the_pseudo_inertia_loses_nothing(numbers):
    assert from_pseudo_inertia(pseudo_inertia(np.array(numbers))) == pytest.approx(
        numbers, abs=1e-9
    )


def test_a_payload_adds_its_weight_once():
    values = {"robot.payload.mass": 2.0}
    loaded = with_corrections(with_corrections(ARM, values), values)
    extra = Kinematics(loaded).gravity_torque(BUNDLED.home) - Kinematics(ARM).gravity_torque(
        BUNDLED.home
    )
    assert extra == pytest.approx(2 * 9.81 * Kinematics(ARM).tool_jacobian(BUNDLED.home)[2])
    assert loaded.described is ARM


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("joint2 -8" + " 0" * 9, "impossible inertia"),
        ("joint2 0 5" + " 0" * 8, "impossible inertia"),
        ("jiont2" + " 0" * 10, "did you mean 'joint2'"),
        ("joint2 1 2 3", "10 numbers"),
        ("joint2 nan" + " 0" * 9, "10 numbers"),
        (("joint2" + " 0" * 10 + "\n") * 2, "at most one line"),
    ],
)
def test_bad_corrections_are_refused(text, cause):
    with pytest.raises(ContactControlError, match=cause):
        with_corrections(ARM, {"robot.link_corrections": text})


@pytest.mark.parametrize("meshes", [False, True])
def test_surface_points_lie_on_their_shape_and_inside_its_spheres(meshes):
    urdf = ARM.urdf.replace("<cylinder ", '<mesh filename="a.stl" ') if meshes else ARM.urdf
    shapes = link_shapes(arm_from({"robot.description": urdf, "robot.tool_frame": "tool0"}))
    assert {shape.joint for shape in shapes} == set(range(-1, 6))
    assert any(shape.guessed for shape in shapes) == meshes
    for shape in shapes:
        points, normals = shape.surface(0.02)
        assert shape.depth(points) == pytest.approx(0, abs=1e-9)
        assert (shape.depth(points + 1e-4 * normals) < 0).all()
        centres, radius = shape.spheres()
        assert np.linalg.norm(points[:, None] - centres, axis=2).min(axis=1).max() <= radius + 1e-9
