"""Runs a node's callbacks and its periodic tick, never at the same time.

The tick is no ROS timer. rclpy builds its wait set anew at each wake-up, which costs a millisecond
in a node of our size, and the tick must run on while simulated time is paused.
"""

import threading
import time
from collections.abc import Callable

from rclpy.executors import ConditionReachedException, SingleThreadedExecutor
from rclpy.node import Node

from robot_contact_control.realtime.owner import ExitDeadline, Lifetime

_OWNER_TIME = 0.1  # s
_LEAST_SLEEP = 0.001  # s, which leaves the callbacks their turn


class _Callbacks(threading.Thread):
    def __init__(self, node: Node, turn: threading.Lock) -> None:
        super().__init__(name="callbacks", daemon=True)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.failure: Exception | None = None
        self._turn, self._ending = turn, threading.Event()

    def run(self) -> None:
        arguments = None, None, self._ending.is_set
        try:
            while self.failure is None and not self._ending.is_set():
                handler, _, _ = self._executor.wait_for_ready_callbacks(*arguments)
                with self._turn:
                    handler()
                self.failure = handler.exception()
        except ConditionReachedException:
            pass
        except Exception as error:
            self.failure = error

    def end(self) -> None:
        self._ending.set()
        self._executor.wake()
        self.join()
        self._executor.shutdown()


def spin(
    node: Node,
    tick: Callable[[], None],
    period: Callable[[], float],
    lifetime: Lifetime,
    deadline: ExitDeadline,
) -> None:
    """Run until `lifetime` is over, or raise what a callback or a tick raised.

    A callback that hangs holds up the ticks too, so the node's heartbeat stops.
    """
    turn = threading.Lock()
    callbacks = _Callbacks(node, turn)
    callbacks.start()
    due = next_owner_check = time.monotonic()
    try:
        while not lifetime.signalled:
            if callbacks.failure is not None:
                raise callbacks.failure
            if turn.acquire(timeout=_OWNER_TIME):
                try:
                    tick()
                finally:
                    turn.release()
            now = time.monotonic()
            if now >= next_owner_check:
                next_owner_check = now + _OWNER_TIME
                if lifetime.is_over():
                    return
            due = max(due + period(), now + _LEAST_SLEEP)
            time.sleep(due - now)
    finally:
        deadline.start()
        callbacks.end()
