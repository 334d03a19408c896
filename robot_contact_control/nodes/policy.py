"""The policy node: runs a policy file, with NumPy alone. The arm does not depend on it."""

import math
import sys

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from sensor_msgs.msg import JointState

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.learning.actions import SCALES
from robot_contact_control.learning.observations import TaskView
from robot_contact_control.learning.policy import load_policy
from robot_contact_control.nodes.base.arm_node import ArmNode, run_node
from robot_contact_control.nodes.base.block_link import BlockLink
from robot_contact_control.nodes.base.diagnostics import OK
from robot_contact_control.nodes.base.schema import LEARNING
from robot_contact_control.nodes.base.subscriptions import subscribe_to_stream
from robot_contact_control.nodes.messages.values import (
    joint_message,
    pose_arrays,
    status_values,
    to_seconds,
)
from robot_contact_control.realtime.shared import POLICY

_TICK = 0.01  # s
_OLDEST_POSE = 0.2  # s on the cycle's clock


class PolicyNode(ArmNode):
    """Reads the newest cycle from the block, and publishes `target_action` as any policy would."""

    def __init__(self) -> None:
        super().__init__("policy", LEARNING)
        self._link: BlockLink | None = None
        self._state = ""
        self._goal: Array | None = None
        self._item: Array | None = None
        self._offset = np.zeros(3)
        self._tracked_at = self._acted_at = -math.inf
        self._sent = 0

    def on_arm(self) -> None:
        """Load the policy, or refuse it, and then create the topics."""
        if not self.settings["policy.file"]:
            raise ContactControlError("policy.file is not set: name a file, or `bundled`")
        self._policy = load_policy(self.settings["policy.file"])
        self._policy.check_fits(self.settings)
        self._observer, self.tick_period = self._policy.observer(), _TICK
        self._supervisor = f"{self.get_namespace().rstrip('/')}/supervisor"
        self._actions = self.create_publisher(JointState, "target_action", 1)
        subscribe_to_stream(self, PoseStamped, "tracked_pose", self._take_item)
        subscribe_to_stream(self, PoseStamped, "task_goal", self._take_goal)
        subscribe_to_stream(self, Vector3Stamped, "camera_offset", self._take_offset)
        subscribe_to_stream(self, DiagnosticArray, "/diagnostics", self._take_state, depth=50)
        self._link = BlockLink(self.get_namespace(), POLICY, self.settings.arm)

    def on_tick(self) -> None:
        """Act, if this is a moment for the policy and its period has passed."""
        if self._link is None:
            return
        if self._link.update():
            self._state, self._tracked_at, self._acted_at = "", -math.inf, -math.inf
        if (ring := self._link.ring) is None or (record := ring.newest()) is None:
            self.diagnostics.update(OK, "waiting for contact_controller", dict)
            return
        view = self._view(record.time)
        acting = self._observer.is_acting(record, view)
        if acting and record.time - self._acted_at > self._policy.period - _TICK / 2:
            action = self._policy.act(self._observer.observe(record, view))
            self._actions.publish(joint_message(list(SCALES), record.time, position=action))
            self._acted_at, self._sent = record.time, self._sent + 1
        values = {"task": self._policy.task, "actions": self._sent}
        self.diagnostics.update(OK, "acting" if acting else "standing by", lambda: values)

    def on_exit(self) -> None:
        """Let go of the block. The last action fades by itself."""
        if self._link is not None:
            self._link.close()

    def _view(self, now: float) -> TaskView | None:
        if self._goal is None or self._item is None or abs(now - self._tracked_at) > _OLDEST_POSE:
            return None
        return TaskView(self._state, self._goal, self._item, self._offset)

    def _take_item(self, message: PoseStamped) -> None:
        self._item, self._tracked_at = (
            pose_arrays(message.pose)[0],
            to_seconds(message.header.stamp),
        )

    def _take_goal(self, message: PoseStamped) -> None:
        self._goal = pose_arrays(message.pose)[0]

    def _take_offset(self, message: Vector3Stamped) -> None:
        self._offset = np.array([message.vector.x, message.vector.y, message.vector.z])

    def _take_state(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == self._supervisor:
                self._state = status_values(status).get("task_state", "")


if __name__ == "__main__":
    sys.exit(run_node(PolicyNode))
