"""Stiffen the arm, move its tool up by 3 cm, and print any contact on the way.

Start `contact-control up` first. This moves whichever arm is active in your ROS domain.
"""

import copy
import math
import time
from collections.abc import Callable

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray


class Mover(Node):
    """Uses only standard messages, and nothing of this package."""

    def __init__(self) -> None:
        super().__init__("mover")
        self.pose: PoseStamped | None = None
        self.target = self.create_publisher(PoseStamped, "target_pose", 1)
        self.stiffness = self.create_publisher(Float64MultiArray, "target_stiffness", 1)
        self.create_subscription(PoseStamped, "current_pose", self._on_pose, 1)
        self.create_subscription(DiagnosticArray, "contact_events", self._on_events, 10)

    def wait(self, what: str, done: Callable[[], object]) -> None:
        """Take messages until `done`, for up to 30 s."""
        deadline = time.monotonic() + 30
        while not done():
            if time.monotonic() > deadline:
                raise SystemExit(f"gave up waiting for {what}")
            rclpy.spin_once(self, timeout_sec=0.05)

    def distance_to(self, goal: PoseStamped) -> float:
        """Return how far the tool is from a goal, in m."""
        here, there = self.pose.pose.position, goal.pose.position
        return math.dist((here.x, here.y, here.z), (there.x, there.y, there.z))

    def _on_pose(self, message: PoseStamped) -> None:
        self.pose = message

    def _on_events(self, message: DiagnosticArray) -> None:
        for event in message.status:
            print("contact:", {entry.key: entry.value for entry in event.values})


rclpy.init()
node = Mover()
node.wait("the controller", lambda: node.pose and node.stiffness.get_subscription_count())
goal = copy.deepcopy(node.pose)
goal.pose.position.z += 0.03


def arrived() -> bool:
    """Repeat the commands, since one sent just after discovery may be lost, and check the tool."""
    node.stiffness.publish(Float64MultiArray(data=[3000.0] * 3 + [60.0] * 3))
    node.target.publish(goal)
    time.sleep(0.02)
    return node.distance_to(goal) < 0.003


node.wait("the tool to arrive", arrived)
print(f"arrived within {1e3 * node.distance_to(goal):.1f} mm")
rclpy.shutdown()
