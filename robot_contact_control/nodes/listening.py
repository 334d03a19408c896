"""Listens to an arm's driver for the preflight. It only subscribes."""

from collections.abc import Mapping
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from robot_contact_control.errors import RunError
from robot_contact_control.nodes.client import Client
from robot_contact_control.nodes.messages import to_seconds, wrench_array
from robot_contact_control.nodes.subscriptions import subscribe_to_stream
from robot_contact_control.preflight.observation import JointReport, Observation, WrenchReport

_DISCOVERY_TIME = 10.0  # s
_QUEUE = 2000  # messages, so that a pause of ours does not look like the driver's


def latched_description(client: Client) -> str:
    """Return the URDF on the robot_description topic, or raise."""
    heard: list[String] = []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    topic = client.node.create_subscription(String, "robot_description", heard.append, latched)
    if not client.wait(lambda: heard, _DISCOVERY_TIME):
        raise RunError(
            f"robot.description is not set, and nobody publishes {topic.topic_name}; start the "
            "driver, and check --namespace and ROS_DOMAIN_ID"
        )
    if not heard[0].data.lstrip("\ufeff \t\r\n").startswith("<"):
        raise RunError(f"{topic.topic_name} must carry a URDF's XML")
    return str(heard[0].data)


def observe(client: Client, duration: float) -> Observation:
    """Collect joint states and force-torque readings, for `duration` s from the first state."""
    joints: list[JointReport] = []
    wrenches: list[WrenchReport] = []

    def take_joints(m: JointState, info: Mapping[str, Any]) -> None:
        joints.append(JointReport(_time(m, info), m.name, m.position, m.velocity, m.effort))

    def take_wrench(m: WrenchStamped, info: Mapping[str, Any]) -> None:
        wrenches.append(WrenchReport(_time(m, info), wrench_array(m.wrench).tolist()))

    listen: Any = subscribe_to_stream
    listen(client.node, JointState, "joint_states", take_joints, _QUEUE)
    if client.wait(lambda: joints, _DISCOVERY_TIME):
        listen(client.node, WrenchStamped, _sensor_topic(client), take_wrench, _QUEUE)
        client.sleep(duration)
    return Observation(joints, wrenches)


def _time(message: Any, info: Mapping[str, Any]) -> float:
    """Return the stamp, or else when it was sent. When it arrived says more about this process."""
    return to_seconds(message.header.stamp) or 1e-9 * info["source_timestamp"]


def _sensor_topic(client: Client) -> str:
    """Return our own topic, unless only a ros2_control broadcaster in the namespace has one."""
    node, own = client.node, "ft_sensor_wrench"
    client.sleep(0.5)  # for the discovery of the driver's other topics
    broadcast = [
        name
        for name, kinds in node.get_topic_names_and_types()
        if "geometry_msgs/msg/WrenchStamped" in kinds
        and name.endswith("/wrench")
        and name.rsplit("/", 2)[0] == node.get_namespace().rstrip("/")
    ]
    has_own = node.count_publishers(node.resolve_topic_name(own))
    return broadcast[0] if len(broadcast) == 1 and not has_own else own
