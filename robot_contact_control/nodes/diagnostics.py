"""One node's entry on /diagnostics."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from robot_contact_control.nodes.messages import status_message

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_PERIOD = 0.5  # s
_LOOK_TIME = 0.1  # s
_REFUSAL_TIME = 3.0  # s for which a refusal is a warning, and its topic logs no other


class Diagnostics:
    """Publishes twice a second, and at once when the summary changes. Problems are logged too."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._summary: tuple[bytes, str] = (OK, "")
        self._due = self._next_look = 0.0
        self._refusals, self._refusal, self._refused_at = 0, "", -math.inf
        self._logged_at: dict[str, float] = {}

    def refuse(self, topic: str, reason: object) -> None:
        """Note that a message was not acted on, and why."""
        now = time.monotonic()
        self._refusals += 1
        self._refusal, self._refused_at = f"{topic} refused: {reason}", now
        if now - self._logged_at.get(topic, -math.inf) > _REFUSAL_TIME:
            self._logged_at[topic], self._due = now, 0.0
            self._node.get_logger().warning(self._refusal)

    def is_due(self) -> bool:
        """Return true ten times a second, for a caller whose summary is costly."""
        if (now := time.monotonic()) < self._next_look:
            return False
        self._next_look = now + _LOOK_TIME
        return True

    def update(self, level: bytes, text: str, values: Callable[[], Mapping[str, Any]]) -> None:
        """Report the node's state. `values` is called only when a message is due."""
        now = time.monotonic()
        if (level, text) != self._summary:
            self._summary, self._due = (level, text), 0.0
            if level == ERROR:
                self._node.get_logger().error(text)
            elif level == WARN:
                self._node.get_logger().warning(text)
        if now < self._due:
            return
        self._due = now + _PERIOD
        if level == OK and now - self._refused_at < _REFUSAL_TIME:
            level, text = WARN, self._refusal
        entries = {**values(), "refusals": self._refusals, "last_refusal": self._refusal}
        stamp = self._node.get_clock().now().nanoseconds * 1e-9
        name = self._node.get_fully_qualified_name()
        self._publisher.publish(status_message(name, level, text, entries, stamp))
