"""Passes `target_gripper` and the cycle's grip to a GripperCommand action, from control_msgs."""

import math
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from control_msgs.action import GripperCommand
from control_msgs.msg import GripperCommand as Command
from rclpy.action import ActionClient
from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name

from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes.arm_node import ArmNode
from robot_contact_control.nodes.hand_topics import HandTopics

_TOPIC = "target_gripper"


class Gripper:
    """`state` is idle, moving, reached, stalled or failed, for the newest command.

    Of `target_gripper` and `target_grip`, the one that spoke last has the gripper.
    """

    def __init__(self, node: ArmNode, action: str, hand: HandTopics) -> None:
        try:
            validate_topic_name(action)
            self._client = ActionClient(node, GripperCommand, action)
        except (InvalidTopicNameException, ValueError, RuntimeError):
            raise ContactControlError(f"gripper_action {action!r:.80} is no ROS name") from None
        self._node, self._action = node, action
        self._command: Any = None
        self.state = "idle"
        self._grip: tuple[float, float] | None = None  # the width, and the most force at it
        self._direct = False  # whether target_gripper spoke last
        node.listen(Command, _TOPIC, self._take_direct)
        hand.on_request, hand.on_command = self._take_request, self._follow_cycle

    def _take_direct(self, command: Any) -> None:
        if not (math.isfinite(command.position) and math.isfinite(command.max_effort)):
            raise ContactControlError("position and max_effort must be finite")
        self._direct = True
        self._send(command)

    def _take_request(self, width: float, force: float) -> None:
        """A new goal may restart the grasp, so less force at the same width sends none."""
        settled = not self._direct and self.state not in ("idle", "failed")
        if not (settled and self._grip and width == self._grip[0] and force <= self._grip[1]):
            self._direct = False
            self._send_grip(width, force)

    def _follow_cycle(self, width: float, force: float) -> None:
        """Pass on only a firmer grip, so that the fingers never start to move unasked."""
        if self._grip is None:  # the node has started again, and the cycle has kept its grip
            self._grip = width, force
        elif not self._direct and width == self._grip[0] and force > self._grip[1]:
            try:
                self._send_grip(width, force)
            except ContactControlError as error:
                self._node.diagnostics.refuse("target_grip", error)

    def _send_grip(self, width: float, force: float) -> None:
        self._grip = width, force
        self._send(Command(position=width * self._node.settings["gripper_scale"], max_effort=force))

    def _send(self, command: Any) -> None:
        if not self._client.server_is_ready():
            self._command, self.state = None, "failed"
            raise ContactControlError(f"nobody serves the GripperCommand action {self._action}")
        if command == self._command and self.state != "failed":
            return  # a repeated message must not restart a grasp
        self._command, self.state = command, "moving"
        answer = self._client.send_goal_async(GripperCommand.Goal(command=command))
        answer.add_done_callback(partial(self._on_answer, command))

    def _on_answer(self, command: Any, answer: Any) -> None:
        if answer.result().accepted:
            answer.result().get_result_async().add_done_callback(partial(self._on_end, command))
        elif command is self._command:
            self._fail("rejected")

    def _on_end(self, command: Any, end: Any) -> None:
        if command is not self._command:
            return
        if end.result().result.stalled:  # on an object; some servers abort then
            self.state = "stalled"
        elif end.result().status == GoalStatus.STATUS_SUCCEEDED:
            self.state = "reached"
        else:
            self._fail("gave up")

    def _fail(self, how: str) -> None:
        self.state = "failed"
        topic = _TOPIC if self._direct else "target_grip"
        self._node.diagnostics.refuse(topic, f"{self._action} {how} the goal")
