"""contact_controller's services. Each answers once the cycle has acted, or says that it has not."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes.cycle_link import CycleLink


class Services:
    """`link` raises while there is no cycle. `before_reset` sees the hold for the last time."""

    def __init__(
        self, node: Node, link: Callable[[], CycleLink], before_reset: Callable[[], None]
    ) -> None:
        self._link, self._before_reset = link, before_reset
        actions = {
            "reset": (Trigger, self._reset),
            "resume": (Trigger, self._resume),
            "stop": (Trigger, lambda link, _: link.commander.stop()),
            "zero": (Trigger, lambda link, _: link.commander.zero()),
            "expect_contact": (SetBool, lambda link, ask: link.commander.expect_contact(ask.data)),
        }
        for name, (kind, action) in actions.items():
            node.create_service(kind, f"~/{name}", partial(self._serve, action))

    def _serve(self, action: Callable[[CycleLink, Any], None], request: Any, response: Any) -> Any:
        try:
            link = self._link()
            link.refresh()
            link.require_active()
            action(link, request)
        except ContactControlError as error:
            response.success, response.message = False, str(error)
            return response
        response.success = True
        response.message = "" if link.confirm() else "it takes effect with the loop's next cycle"
        return response

    def _reset(self, link: CycleLink, request: Any) -> None:
        self._leave_hold(link, link.commander.reset)

    def _resume(self, link: CycleLink, request: Any) -> None:
        self._leave_hold(link, link.commander.resume)

    def _leave_hold(self, link: CycleLink, command: Callable[[], None]) -> None:
        self._before_reset()
        command()
        if link.confirm():
            link.require_free()
