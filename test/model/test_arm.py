import subprocess
import sys

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from model.arm_descriptions import LIMIT, chain, joint, link, random_arms, robot

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.chain import DEFAULT_EFFORT, DEFAULT_VELOCITY
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.model.urdf import parse_urdf

QUICK = settings(derandomize=True, deadline=None, max_examples=40, database=None)


@QUICK
@given(random_arms())
def test_model_matches_pinocchios_own_reading(case):
    urdf, q = case
    arm = load_arm(urdf, "tool")
    full = pin.buildModelFromXML(urdf)
    data = full.createData()
    columns = [full.joints[full.getJointId(name)].idx_v for name in arm.joint_names]
    angles = np.zeros(full.nv)
    angles[columns] = q
    full_q = pin.integrate(full, pin.neutral(full), angles)
    pin.framesForwardKinematics(full, data, full_q)
    kinematics = Kinematics(arm)

    assert arm.model.nq == arm.model.nv == q.size
    for name in ("tool", "branch", "l0"):
        position, rotation = kinematics.frame_pose(name, q)
        expected = data.oMf[full.getFrameId(name)]
        np.testing.assert_allclose(position, expected.translation, atol=1e-12)
        np.testing.assert_allclose(rotation, expected.rotation, atol=1e-12)
    mass = pin.crba(full, data, full_q)[np.ix_(columns, columns)]
    np.testing.assert_allclose(np.triu(kinematics.mass_matrix(q)), np.triu(mass), atol=1e-10)
    gravity = pin.computeGeneralizedGravity(full, data, full_q)[columns]
    np.testing.assert_allclose(kinematics.gravity_torque(q), gravity, atol=1e-10)


@QUICK
@given(random_arms())
def test_base_frame_changes_the_poses_but_not_the_torques(case):
    urdf, q = case
    in_root = Kinematics(load_arm(urdf, "tool"))
    in_base = Kinematics(load_arm(urdf, "tool", base_frame="l0"))
    origin, axes = in_root.frame_pose("l0", q)
    np.testing.assert_allclose(origin + axes @ in_base.tool_pose(q)[0], in_root.tool_pose(q)[0])
    np.testing.assert_allclose(in_base.gravity_torque(q), in_root.gravity_torque(q), atol=1e-10)
    first_joint = in_base.arm.model.jointPlacements[1].translation
    assert np.linalg.norm(in_base.tool_pose(q)[0] - first_joint) <= in_base.arm.reach


def test_ceiling_mount_reverses_the_gravity_torque():
    floor = Kinematics(load_arm(chain(), "tool")).gravity_torque([1, 0])
    ceiling = Kinematics(load_arm(chain(), "tool", gravity=(0, 0, 9.81))).gravity_torque([1, 0])
    np.testing.assert_allclose(floor, -9.81 * np.sin(1) * np.array([0.5, 0.1]))
    np.testing.assert_allclose(ceiling, -floor)


def test_joints_off_the_chain_are_locked_within_their_limits():
    limit = '<limit lower="0.01" upper="0.04" effort="0" velocity="0"/>'
    mimic = '<mimic joint="to_left" multiplier="-1"/>'
    fingers = [link("left"), link("right"), joint("tool", "left", "prismatic", more=limit)]
    arm = load_arm(chain(2, *fingers, joint("tool", "right", "prismatic", more=mimic)), "tool")
    assert arm.joint_names == ("to_l1", "to_l2")
    assert arm.moving_mass == 4
    sides = [Kinematics(arm).frame_pose(name, [0, 0])[0][1] for name in ("left", "right")]
    assert sides == pytest.approx([0.01, -0.01])


def test_continuous_joint_without_limits_gets_stated_defaults(caplog):
    arm = load_arm(chain().replace("revolute", "continuous").replace(LIMIT, ""), "tool")
    assert (arm.lower[0], arm.upper[0]) == (-np.inf, np.inf)
    assert (arm.effort_limit[0], arm.velocity_limit[0]) == (DEFAULT_EFFORT, DEFAULT_VELOCITY)
    assert "30 Nm and 1 rad/s" in caplog.text


def test_mild_triangle_violation_is_kept_with_a_warning(caplog):
    arm = load_arm(chain().replace('iyy="0.01"', 'iyy="0.022"'), "tool")
    assert Kinematics(arm).mass_matrix([0, 0])[1, 1] == pytest.approx(0.032)
    assert "link 'l1'" in caplog.text


@pytest.mark.parametrize(
    ("values", "warning"),
    [({"mass": 0}, "'l1' has zero mass"), ({"moments": (2, 2, 2)}, "'l1' has an unlikely inertia")],
)
def test_a_doubtful_link_is_kept_with_a_warning(caplog, values, warning):
    assert len(load_arm(chain().replace(link("l1"), link("l1", **values)), "tool").joint_names) == 2
    assert warning in caplog.text and "l2" not in caplog.text


def test_tags_for_other_programs_are_ignored_in_silence(capfd):
    extras = (
        '<link name="cover"><visual><geometry><mesh filename="package://absent/a.stl"/></geometry>'
        '<material name="undefined"/></visual></link>',
        joint("base", "cover", "fixed", axis=(0, 0, 0), more="<limit effort=''/>"),
        '<ros2_control name="x"><joint name="to_l1"/></ros2_control>',
        '<gazebo><sensor:camera topic="${name}"/></gazebo>',
        '<transmission name="t"><joint name="to_l1"/></transmission>',
    )
    assert load_arm(chain(2, *extras), "tool").joint_names == ("to_l1", "to_l2")
    assert capfd.readouterr() == ("", "")


BAD_DESCRIPTIONS = {
    "has 1": chain(1),
    "has 10": chain(10),
    "not a URDF": "<sdf/>",
    "no links": robot(),
    "is floating": chain().replace("revolute", "floating"),
    "is planar": chain().replace("revolute", "planar"),
    "did you mean 'revolute'": chain().replace("revolute", "revolut"),
    "mimic joint": chain().replace(LIMIT, LIMIT + '<mimic joint="to_l2"/>', 1),
    "limit effort": chain().replace(LIMIT, ""),
    "limit velocity": chain().replace('velocity="3"', 'velocity="0"'),
    "no range": chain().replace('lower="-2" upper="2"', ""),
    "negative friction": chain().replace(LIMIT, LIMIT + '<dynamics friction="-1"/>'),
    "zero axis": chain().replace('axis xyz="0.0 1.0', 'axis xyz="0.0 0.0'),
    "negative mass": chain().replace('value="1.0"', 'value="-1"'),
    "<mass value> must be a number": chain().replace('value="1.0"', 'value="1,5"'),
    "<inertia ixx> must be a number": chain().replace('ixx="0.01"', 'ixx="nan"'),
    "lacks <inertia izz": chain().replace('izz="0.01"', ""),
    "'l1' has an impossible inertia": chain().replace('ixy="0"', 'ixy="0.5"'),
    "'to_l2' moves no mass": chain().replace(link("l2"), '<link name="l2"/>'),
    "every moving link has zero mass": chain().replace('value="1.0"', 'value="0"'),
    "impossible inertia.*kg mm²": chain().replace('"0.01"', '"10000"'),
    "over 2000 links": chain(2, *(f'<link name="x{i}"/>' for i in range(2000))),
    "two links named 'l1'": chain(2, link("l1")),
    "several roots": chain(2, link("stray")),
    "unknown link 'l7'": chain(2, joint("l1", "l7")),
    "child of both": chain(2, joint("base", "l2").replace("to_l2", "again")),
    "form a closed loop": chain(2, joint("tool", "base")),
}


@pytest.mark.parametrize("cause", BAD_DESCRIPTIONS)
def test_bad_description_names_its_cause(cause, capfd):
    with pytest.raises(ContactControlError, match=cause):
        load_arm(BAD_DESCRIPTIONS[cause], "tool")
    assert capfd.readouterr() == ("", "")


def test_bad_frames_are_named():
    with pytest.raises(ContactControlError, match="tool frame 'tol'; did you mean 'tool'"):
        load_arm(chain(), "tol")
    with pytest.raises(ContactControlError, match="has 1; choose other links"):
        load_arm(chain(3), "tool", base_frame="l2")


@QUICK
@given(random_arms())
def test_a_base_frame_behind_a_joint_locks_that_joint(case):
    urdf, q = case
    whole = Kinematics(load_arm(urdf, "tool"))
    assume(len(q) > 2)
    q[0] = np.clip(0.0, whole.arm.lower[0], whole.arm.upper[0])
    base = parse_urdf(urdf).joints[whole.arm.joint_names[0]].child
    rest = Kinematics(load_arm(urdf, "tool", base_frame=base))
    assert rest.arm.joint_names == whole.arm.joint_names[1:]
    origin, axes = whole.frame_pose(base, q)
    tool = origin + axes @ rest.tool_pose(q[1:])[0]
    np.testing.assert_allclose(tool, whole.tool_pose(q)[0], atol=1e-10)
    np.testing.assert_allclose(rest.gravity_torque(q[1:]), whole.gravity_torque(q)[1:], atol=1e-10)


def test_a_locked_joint_is_warned_of_only_if_it_can_tilt_the_base(caplog):
    load_arm(chain(3), "tool", base_frame="l1", gravity=(0, 9.81, 0))
    assert not caplog.text
    load_arm(chain(3), "tool", base_frame="l1")
    assert "can tilt the base frame 'l1'" in caplog.text


@settings(QUICK, max_examples=300)
@given(st.integers(0, 10_000), st.sampled_from(["", "0", "-1", "1e300", "inf", "l1", "1 2", "<"]))
def test_any_one_wrong_value_gives_a_usable_model_or_our_error(index, value):
    pieces = chain().split('"')
    pieces[1 + 2 * (index % (len(pieces) // 2))] = value
    try:
        arm = load_arm('"'.join(pieces), "tool")
    except ContactControlError:
        return
    assert np.linalg.eigvalsh(Kinematics(arm).mass_matrix([0.1, 0.2]))[0] > 0


def test_loading_a_urdf_imports_nothing_slow():
    code = (
        "import sys; from robot_contact_control.model import arm, bundled, kinematics;"
        f"arm.load_arm({chain()!r}, 'tool');"
        "print([name for name in ('mujoco', 'xacro', 'scipy.linalg') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
