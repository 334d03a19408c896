"""One node's entry on /diagnostics."""

import math
import re
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.nodes.messages.values import status_message

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_PERIOD = 0.5  # s
_LOOK_TIME = 0.1  # s
_REFUSAL_TIME = 3.0  # s for which a refusal is a warning, and its topic logs no other
_FIGURE = re.compile(r"[\d.]+(?= (mm|rad|N)\b)")  # a problem is not new because one of these is
# The nodes of a launch end one after another, so a loss is logged only by one that outlasts it.
_LOSS, _OUTLASTING_TIME = Fault.NODE_LOST.name.lower(), 0.5  # s
_NOTICE_TIME = 10.0  # s for which a notice is a warning


class Diagnostics:
    """Publishes twice a second, and at once when the summary changes. Problems are logged too."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._summary: tuple[bytes, str] = (OK, "")
        self._due = self._next_look = 0.0
        self._refusals, self._dropped, self._refusal = 0, 0, ""
        self._warning, self._warn_until = "", -math.inf
        self._notices: dict[str, str] = {}
        self._logged_at: dict[str, float] = {}
        self._unlogged: deque[tuple[float, bytes, str]] = deque()  # each with when it is due
        self._lock = threading.Lock()

    def refuse(self, topic: str, reason: object) -> None:
        """Note that a message was not acted on, and why. Any thread may call this."""
        now, trace = time.monotonic(), ""
        if isinstance(reason, Exception) and not isinstance(reason, ContactControlError):
            trace, reason = "".join(["\n", *traceback.format_exception(reason)]), repr(reason)
        with self._lock:
            self._refusals += 1
            self._refusal = self._warning = f"{topic} refused: {reason}"
            self._warn_until = now + _REFUSAL_TIME
            if now - self._logged_at.get(topic, -math.inf) > _REFUSAL_TIME:
                self._logged_at[topic], self._due = now, 0.0
                self._node.get_logger().warning(self._refusal + trace)

    def drop(self, topic: str, reason: str) -> None:
        """Note that a message was lost before it could be looked at."""
        self._dropped += 1
        self.refuse(topic, f"a message was dropped: {reason}")

    def notice(self, key: str, text: str) -> None:
        """Log something, show it as a warning for a while, and keep it under `key` for good."""
        self._notices[key] = self._warning = text
        self._warn_until = time.monotonic() + _NOTICE_TIME
        self._node.get_logger().warning(text)

    def is_due(self) -> bool:
        """Return true ten times a second, for a caller whose summary is costly."""
        if (now := time.monotonic()) < self._next_look:
            return False
        self._next_look = now + _LOOK_TIME
        return True

    def update(self, level: bytes, text: str, values: Callable[[], Mapping[str, Any]]) -> None:
        """Report the node's state. `values` is called only when a message is due."""
        now = time.monotonic()
        if (summary := (level, _FIGURE.sub("", text) if level != OK else text)) != self._summary:
            self._summary, self._due = summary, 0.0
            if level != OK:
                self._unlogged.append((now + _OUTLASTING_TIME * (_LOSS in text), level, text))
        while self._unlogged and now >= self._unlogged[0][0]:
            self._log(*self._unlogged.popleft()[1:])
        if now < self._due:
            return
        self._due = now + _PERIOD
        if level == OK and now < self._warn_until:
            level, text = WARN, self._warning
        counts = {"refusals": self._refusals, "dropped": self._dropped}
        entries = {**values(), **self._notices, **counts, "last_refusal": self._refusal}
        stamp = self._node.get_clock().now().nanoseconds * 1e-9
        name = self._node.get_fully_qualified_name()
        self._publisher.publish(status_message(name, level, text, entries, stamp))

    def _log(self, level: bytes, text: str) -> None:
        if level == ERROR:  # rclpy takes only one severity from each line of code
            self._node.get_logger().error(text)
        else:
            self._node.get_logger().warning(text)
