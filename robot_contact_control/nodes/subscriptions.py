"""Subscriptions that hear reliable and best-effort publishers alike."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

_REPEAT_WINDOW = 2_000_000_000  # ns; a message that seems older than this is from another clock


def _subscribe(
    node: Node, kind: Any, topic: str, callback: Any, reliability: Any, depth: int, raw: bool
) -> Any:
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    qos = QoSProfile(depth=depth, reliability=reliability)
    return node.create_subscription(kind, topic, callback, qos, event_callbacks=quiet, raw=raw)


def subscribe_to_stream(
    node: Node, kind: Any, topic: str, callback: Callable[[Any], None], depth: int = 1
) -> Any:
    """Subscribe to measurements, of which the next makes up for one that is lost."""
    return _subscribe(node, kind, topic, callback, ReliabilityPolicy.BEST_EFFORT, depth, False)


def subscribe_to_commands(
    node: Node, kind: Any, topic: str, callback: Callable[[Any], None], depth: int = 10
) -> None:
    """Subscribe to messages that may be sent only once.

    A reliable subscription cannot hear a best-effort publisher, and a best-effort one may lose a
    reliable publisher's message. So there is one of each, and the second copy is dropped.
    """
    newest = 0

    def receive(data: bytes, info: Mapping[str, Any]) -> None:
        nonlocal newest
        sent = info["source_timestamp"]
        if not (sent and 0 <= newest - sent < _REPEAT_WINDOW):
            newest = sent
            callback(deserialize_message(data, kind))

    for reliability in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT):
        _subscribe(node, kind, topic, receive, reliability, depth, True)
