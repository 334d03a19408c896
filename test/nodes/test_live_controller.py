"""The controller node's parameters, topics and lifecycle, judged by what the arm does."""

import numpy as np
import pinocchio as pin
import pytest
from geometry_msgs.msg import PoseStamped, WrenchStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nodes.live_rig import CONTROLLER, DETECTOR, live, rig_on, session
from rcl_interfaces.srv import DescribeParameters
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.nodes.messages import values as messages
from robot_contact_control.parameters import schema
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.simulation.live import Simulation, read_trace

pytestmark = pytest.mark.live


@pytest.mark.long
def test_a_stiffness_parameter_sets_the_deflection_of_each_of_two_arms(tmp_path):
    values = {"reaction.on_contact": "none"}
    pushed = [
        Simulation("ideal", push=(0, 0, -10), push_after=0.5, trace=tmp_path / arm)
        for arm in BUNDLED_ARMS
    ]
    with (
        session(pushed[0], "arm6", values) as left,
        session(pushed[1], "arm7", values) as right,
        rig_on(left) as six,
        rig_on(right) as seven,
    ):
        poses = [rig.collect(PoseStamped, "current_pose") for rig in (six, seven)]
        wrenches = six.collect(WrenchStamped, "external_wrench")

        def deflections():
            ends = [rig.record.time + 1.5 for rig in (six, seven)]
            for rig, heard, end in zip((six, seven), poses, ends, strict=True):
                rig.until(lambda h=heard, t=end: h and messages.to_seconds(h[-1].header.stamp) > t)
            return [0.3 - heard[-1].pose.position.z for heard in poses]

        assert deflections() == pytest.approx([0.01, 0.01], rel=0.02)
        six.set({"impedance.stiffness": [2000, 2000, 2000, 30, 30, 30]})
        assert deflections() == pytest.approx([0.005, 0.01], rel=0.02)
        seven.set({"impedance.stiffness": [1000, 1000, 500, 30, 30, 30]})
        assert deflections() == pytest.approx([0.005, 0.02], rel=0.02)
        assert wrenches[-1].wrench.force.z == pytest.approx(-10, abs=0.3)
    truth = [0.3 - read_trace(simulation).tool_position[-1, 2] for simulation in pushed]
    assert truth == pytest.approx([0.005, 0.02], rel=0.02)


@pytest.fixture(scope="module")
def mounted():
    """The 6-joint arm, shifted and turned in a cell."""
    arm = load_configuration().arm
    mount = f"""<link name="cell"/><joint name="mount" type="fixed"><parent link="cell"/>
        <child link="{arm.base_frame}"/><origin xyz="1 -2 0.5" rpy="0 0 1.2"/></joint></robot>"""
    values = {"robot.description": arm.urdf.replace("</robot>", mount)}
    with live(Simulation("ideal", start=BUNDLED_ARMS["arm6"].home), values=values) as rig:
        rig.pedestal = arm.base_frame
        yield rig


@pytest.fixture
def rig(mounted):
    mounted.set({"mode": "impedance", "impedance.stiffness": [1000] * 3 + [30] * 3})
    assert mounted.trigger("reset").success
    mounted.run(0.3)
    return mounted


def pose_in(rig, frame, position, rotation):
    origin, axes = Kinematics(rig.arm).frame_pose(frame or "cell", rig.q)
    orientation = pin.Quaternion(axes.T @ rotation).coeffs()
    return messages.pose_message(axes.T @ (position - origin), orientation, frame)


def arrive(rig, position, each=lambda: None):
    rig.until(lambda: np.linalg.norm(rig.tool - position) < 2e-4 and not rig.record.moving, each)


def test_one_goal_in_three_frames_gives_one_result(rig):
    start, rotation = Kinematics(rig.arm).tool_pose(rig.q)
    goal = start + np.array([0.02, -0.01, 0.015])
    for frame in ("", rig.pedestal, "tool0"):
        rig.client.publish("target_pose", pose_in(rig, frame, goal, rotation))
        arrive(rig, goal)
        assert Kinematics(rig.arm).tool_pose(rig.q)[1] == pytest.approx(rotation, abs=2e-3)
        rig.client.publish("target_pose", pose_in(rig, "cell", start, rotation))
        arrive(rig, start)


def test_a_wrench_takes_the_axes_of_its_frame(rig):
    rig.client.publish("target_wrench", messages.wrench_message([2, 0, 0, 0, 0, 0], rig.pedestal))
    expected = [2 * np.cos(1.2), 2 * np.sin(1.2), 0]
    rig.until(lambda: np.allclose(rig.record.target_wrench[:3], expected, atol=1e-3))
    rig.client.publish("target_wrench", messages.wrench_message(np.zeros(6)))
    rig.until(lambda: np.allclose(rig.record.target_wrench, 0, atol=1e-3))
    rig.run(0.5)


def test_bad_targets_are_refused_with_the_reason(rig):
    start, names = rig.tool, rig.arm.joint_names
    for topic, message, reason in [
        ("target_pose", messages.pose_message([0, 0, 0], [0, 0, 0, 1], "tool"), "mean 'tool0'"),
        ("target_pose", messages.pose_message(start, [0, 0, 0, 0]), "unit quaternion"),
        ("target_pose", messages.pose_message([np.nan, 0, 0], [0, 0, 0, 1]), "position"),
        ("target_wrench", messages.wrench_message([1e4, 0, 0, 0, 0, 0]), "limits.force"),
        ("target_joint", messages.joint_message(names[1:], position=rig.q[1:]), "is missing"),
        ("target_joint", messages.joint_message(names), "0 values for 6 joints"),
        ("target_stiffness", Float64MultiArray(data=[1.0] * 5), "needs 6 values"),
    ]:
        rig.client.publish(topic, message)
        rig.diagnosed(reason, "last_refusal")
    assert np.linalg.norm(rig.tool - start) < 1e-3


def test_joints_are_matched_by_name(rig):
    rig.set({"mode": "joint_impedance"})
    names, goal = ["finger", *rig.arm.joint_names[::-1]], rig.q + 0.01 * np.arange(6)
    unused = np.full(7, np.nan)
    target = messages.joint_message(names, position=[np.nan, *goal[::-1]], velocity=unused)
    rig.client.publish("target_joint", target)
    rig.until(lambda: np.allclose(rig.q, goal, atol=5e-4))

    back = goal - 0.01 * np.arange(6)
    points = [
        JointTrajectoryPoint(
            positions=[np.nan, *q[::-1]], time_from_start=Duration(seconds=t).to_msg()
        )
        for t, q in ((0.0, goal), (0.5, back))
    ]
    trajectory = JointTrajectory(joint_names=names, points=points)
    rig.client.publish(f"{CONTROLLER}/joint_trajectory", trajectory)
    rig.until(lambda: np.allclose(rig.q, back, atol=5e-4))
    states = rig.collect(JointState, "joint_states")
    rig.until(lambda: states)
    assert states[-1].name == list(rig.arm.joint_names)
    assert list(states[-1].position) == pytest.approx(back, abs=2e-3)


def test_a_stop_that_comes_too_late_to_be_followed_still_stops_the_arm(rig):
    def send(*points):
        timed = [
            JointTrajectoryPoint(positions=q.tolist(), time_from_start=Duration(seconds=t).to_msg())
            for t, q in points
        ]
        message = JointTrajectory(joint_names=rig.arm.joint_names, points=timed)
        rig.client.publish(f"{CONTROLLER}/joint_trajectory", message)

    rig.set({"mode": "joint_impedance"})
    start, turn = rig.q, np.eye(6)[0]
    send((0.0, start), (6.0, start + 1.5 * turn))
    rig.until(lambda: rig.q[0] > start[0] + 0.1)
    send((0.0, start))
    rig.diagnosed("rad from the arm", "last_refusal")
    rig.until(lambda: not rig.record.moving)
    assert rig.q[0] < start[0] + 1.0 and rig.fault == "none"
    send((0.0, rig.q), (1.0, start))
    rig.until(lambda: np.allclose(rig.q, start, atol=1e-3) and not rig.record.moving)


def test_parameters_are_described_and_checked_whole(rig):
    for node, own in ((CONTROLLER, schema.CONTROLLER), (DETECTOR, schema.DETECTOR)):
        names = [parameter.name for parameter in own]
        found = rig.client.call(f"{node}/describe_parameters", DescribeParameters, names=names)
        for parameter, descriptor in zip(own, found.descriptors, strict=True):
            assert descriptor.description.startswith(parameter.description)
            assert descriptor.additional_constraints == parameter.range_text
    for change, reason in [
        ({"ramp_time": 1, "limits.force": 1e6}, "outside its range"),
        ({"ramp_time": 1, "limits.forse": 50}, "mean 'limits.force'"),
        ({"position.kp": 20_000, "position.kd": 2}, "damping ratio"),
        ({"robot.adds_gravity": True}, "active"),
        ({"host": "external"}, "when the node starts"),
        ({"mode": 3}, "must be text"),
    ]:
        with pytest.raises(ContactControlError, match=reason):
            rig.set(change)
    assert rig.client.get_parameters(CONTROLLER, ["ramp_time"]) == {"ramp_time": 0.2}
    rig.set({"detector.threshold": 7}, DETECTOR)
    rig.until(lambda: rig.record.threshold[:6].min() >= 7)


def test_a_best_effort_stiffness_keeps_the_parameter_in_step(rig):
    node, name = rig.client.node, "impedance.stiffness"
    publisher = node.create_publisher(
        Float64MultiArray, "target_stiffness", qos_profile_sensor_data
    )
    stiffness = [700.0, 800.0, 900.0, 10.0, 20.0, 30.0]
    rig.until(
        lambda: rig.client.get_parameters(CONTROLLER, [name])[name] == stiffness,
        lambda: publisher.publish(Float64MultiArray(data=stiffness)),
    )


def test_the_lifecycle(rig):
    def change(transition):
        service = f"{CONTROLLER}/change_state"
        return rig.client.call(service, ChangeState, transition=Transition(id=transition)).success

    assert not change(Transition.TRANSITION_CONFIGURE)
    assert change(Transition.TRANSITION_DEACTIVATE)
    rig.until(lambda: rig.record.stop)
    assert not rig.trigger("reset").success
    assert change(Transition.TRANSITION_CLEANUP)
    rig.until(lambda: not rig.session.path.exists())
    assert change(Transition.TRANSITION_CONFIGURE)
    rig.until(lambda: change(Transition.TRANSITION_ACTIVATE))
    rig.session.wait_until_ready()
    assert rig.session.ended() == {}
