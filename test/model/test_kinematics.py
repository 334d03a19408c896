import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given, settings
from model.arm_descriptions import bundled, chain, random_arms

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.kinematics import Kinematics

QUICK = settings(derandomize=True, deadline=None, max_examples=30, database=None)
DOWN = np.diag([1.0, -1.0, -1.0])


@QUICK
@given(random_arms())
def test_jacobian_matches_finite_differences(case):
    urdf, q = case
    kinematics = Kinematics(load_arm(urdf, "tool"))
    position, rotation = kinematics.tool_pose(q)
    for column, step in zip(kinematics.tool_jacobian(q).T, 1e-7 * np.eye(q.size), strict=True):
        moved, turned = kinematics.tool_pose(q + step)
        change = np.concatenate([moved - position, pin.log3(turned @ rotation.T)])
        np.testing.assert_allclose(column, change / 1e-7, atol=1e-5)


@QUICK
@given(random_arms())
def test_inverse_finds_any_reachable_pose(case):
    urdf, q = case
    kinematics = Kinematics(load_arm(urdf, "tool"))
    position, rotation = kinematics.tool_pose(q)
    found = kinematics.inverse(position, rotation, np.zeros(q.size))
    assert (kinematics.arm.lower <= found).all() and (found <= kinematics.arm.upper).all()
    np.testing.assert_allclose(kinematics.tool_pose(found)[0], position, atol=1e-6)
    if q.size >= 6:
        np.testing.assert_allclose(kinematics.tool_pose(found)[1], rotation, atol=1e-5)


def test_short_arm_keeps_the_position_and_gives_up_only_what_it_must():
    kinematics = Kinematics(load_arm(chain(3), "tool"))
    pitch = pin.rpy.rpyToMatrix(0, 2, 0)
    for wanted in (pitch, pitch @ pin.rpy.rpyToMatrix(0.5, 0, 0)):
        position, rotation = kinematics.tool_pose(
            kinematics.inverse([0.6, 0, 0.5], wanted, [0.3] * 3)
        )
        np.testing.assert_allclose(position, [0.6, 0, 0.5], atol=1e-6)
        np.testing.assert_allclose(rotation, pitch, atol=1e-3)


def test_bad_requests_are_named():
    arm, home, _ = bundled("arm6")
    kinematics = Kinematics(arm)
    with pytest.raises(ContactControlError, match=r"cannot reach .* mm"):
        kinematics.inverse([2, 0, 0], None, home)
    with pytest.raises(ContactControlError, match="rotation matrix"):
        kinematics.inverse([0.5, 0, 0.3], -np.eye(3), home)
    with pytest.raises(ContactControlError, match="did you mean 'ft_sensor'"):
        kinematics.frame_pose("ft_senser", home)
    with pytest.raises(ContactControlError, match="6 numbers"):
        kinematics.tool_pose([0, 0])


def test_attachment():
    kinematics = Kinematics(bundled("arm6")[0])
    links = ("base_link", "forearm", "ft_sensor", "left_finger")
    assert [kinematics.attachment(name) for name in links] == ["base", "moving", "tool", "tool"]


@pytest.mark.parametrize("name", ["arm6", "arm7"])
def test_bundled_arms_point_down_at_home_and_work_well_around_it(name):
    arm, home, armature = bundled(name)
    kinematics = Kinematics(arm)
    position, rotation = kinematics.tool_pose(home)
    np.testing.assert_allclose(position, [0.5, 0, 0.3], atol=1e-8)
    np.testing.assert_allclose(rotation, DOWN, atol=1e-8)
    vertical = kinematics.tool_jacobian(home)[2]
    assert (
        5.5
        < 1 / (vertical @ np.linalg.solve(kinematics.mass_matrix(home, armature), vertical))
        < 7.5
    )
    for target in ([0.5, 0.2, 0.3], [0.35, 0.1, 0.45], [0.4, -0.3, 0.15]):
        for yaw in (0, np.pi / 4):
            q = kinematics.inverse(target, pin.rpy.rpyToMatrix(0, 0, yaw) @ DOWN, home)
            assert np.linalg.svd(kinematics.tool_jacobian(q))[1][-1] > 0.15
            assert np.minimum(q - arm.lower, arm.upper - q).min() > 0.5
