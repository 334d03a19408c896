"""What all our nodes share: an arm, checked parameters, a steady tick and a clean end."""

import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from typing import Any

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from robot_contact_control.errors import ContactControlError, RunError, unknown_name
from robot_contact_control.model.description import plain_urdf
from robot_contact_control.nodes.base.diagnostics import WARN, Diagnostics
from robot_contact_control.nodes.base.inbox import Inbox, Letter
from robot_contact_control.nodes.base.live_values import LiveValues
from robot_contact_control.nodes.base.parameter_files import readable_arguments
from robot_contact_control.nodes.base.parameters import describe, given_values, plain
from robot_contact_control.nodes.base.refusals import check_type_codes, refusal
from robot_contact_control.nodes.base.schema import EVERY_PARAMETER, START_ONLY
from robot_contact_control.nodes.base.spinning import Lane, Turn, spin
from robot_contact_control.parameters.arm_setup import arm_from
from robot_contact_control.parameters.parameter import Parameter
from robot_contact_control.parameters.plugins import with_laws
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.memory import Memory
from robot_contact_control.realtime.owner import ExitDeadline, Lifetime
from robot_contact_control.realtime.shared import block_path, remove_if_unused

_WAITING_RATE = 10.0  # Hz
_LONG_MESSAGE = 100_000  # bytes


class ArmNode(Node):
    """Declares the parameters in `own`, once the arm is known. Subclasses fill in the `on_` hooks.

    `settings` holds every node's parameters, but only this node's own follow later changes. They
    outlive the node, for as long as another node or the arm's loop does.
    """

    settings: Settings
    lifetime: Lifetime

    def __init__(self, name: str, own: Sequence[Parameter]) -> None:
        self._overrides: dict[str, Any] | None = None
        Node.__init__(self, name, automatically_declare_parameters_from_overrides=True)
        self._own = {parameter.name: parameter for parameter in own}
        self._declared = False
        self.given = given_values(self._overrides or {}, own)
        self.diagnostics = Diagnostics(self)
        self.inbox, self.turn = Inbox(self, self.diagnostics), Turn()
        self.lanes: list[Lane] = []
        self.tick_period = 1 / _WAITING_RATE
        self._block_path = block_path(self.get_namespace())
        remove_if_unused(self._block_path)
        self.memory = Memory(self._block_path, self.get_name())

    def declare_parameters(
        self, namespace: str, parameters: Any, ignore_override: bool = False
    ) -> Any:
        """Only note what rclpy declares first, which is all that was given, still unchecked."""
        if self._overrides is None and ignore_override:
            self._overrides = {name: value for name, value, _ in parameters}
            return []
        return super().declare_parameters(namespace, parameters, ignore_override)

    def adapted(self, settings: Settings) -> Settings:
        """Return the settings to start with, from those that were given."""
        return settings

    def on_arm(self) -> None:
        """Set up, now that `settings` exists."""

    def on_tick(self) -> None:
        """Do the periodic work, at `publish_rate`."""

    def on_settings(self, settings: Settings) -> None:
        """Put new settings into effect, or raise to refuse them."""

    def on_exit(self) -> None:
        """Release what the node holds. `on_arm` may not have run, or not to its end."""

    def is_active(self) -> bool:
        """Return whether parameters that are fixed while active must be refused."""
        return False

    def start(self) -> None:
        """Load the arm, or else wait for its description on the latched topic."""
        if self.given["robot.description"]:
            with self.turn.lock:
                self._load()
            return
        if not self.given.get("robot.tool_frame"):
            raise ContactControlError(
                "robot.tool_frame is not set; `contact-control init` writes a parameter file"
            )
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "robot_description", self._on_description, latched)

    def listen(self, kind: Any, topic: str, handler: Callable[[Any], None]) -> None:
        """Subscribe to commands. A handler that raises refuses its message, with the reason."""

        def take(letter: Letter) -> None:
            with self.turn.aside() if len(letter.data) > _LONG_MESSAGE else nullcontext():
                message = letter.open(kind)
            handler(message)

        self.inbox.subscribe(kind, topic, take)

    def add_lane(self, name: str, takes_turns: bool = True) -> Lane:
        """Return a callback group that does not queue behind the node's other callbacks."""
        self.lanes.append(Lane(name, takes_turns))
        return self.lanes[-1]

    def create_service(self, srv_type: Any, srv_name: str, callback: Any, **options: Any) -> Any:
        """Serve a service, ROS's own included. A callback that raises refuses its request."""

        def guarded(request: Any, response: Any) -> Any:
            try:
                check_type_codes(request)
                return callback(request, response)
            except ContactControlError as error:
                return refusal(request, response, str(error))
            except Exception as error:
                self.diagnostics.refuse(srv_name, error)
                return refusal(request, response, repr(error))

        return super().create_service(srv_type, srv_name, guarded, **options)

    def destroy_node(self) -> None:
        """Leave. The last node to do so takes the memory with it, unless a loop still runs."""
        super().destroy_node()
        self.memory.close()
        remove_if_unused(self._block_path)

    def refusing(self, topic: str, handler: Callable[[Any], None]) -> Callable[[Any], None]:
        """Wrap a handler, so that bad input is logged and diagnosed."""

        def guarded(message: Any) -> None:
            try:
                handler(message)
            except ContactControlError as error:
                self.diagnostics.refuse(topic, error)

        return guarded

    def set_parameters(self, parameter_list: list[RosParameter]) -> list[SetParametersResult]:
        """Set each parameter on its own."""
        return [self.set_parameters_atomically([parameter]) for parameter in parameter_list]

    def set_parameters_atomically(self, parameter_list: list[RosParameter]) -> SetParametersResult:
        """Check a change whole, before ROS's own type check, which refuses 5 where 5.0 is meant."""
        changes = {p.name: plain(p.value) for p in parameter_list}
        others = [p for p in parameter_list if p.name not in self._own]
        if len(others) == len(parameter_list) and all(self.has_parameter(p.name) for p in others):
            return super().set_parameters_atomically(parameter_list)
        try:
            settings = self._updated(changes)
            self._live.keep(settings)
            try:
                self.on_settings(settings)
            except Exception:
                self._live.keep(self.settings)
                raise
        except ContactControlError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        names = [name for name in changes if name not in START_ONLY]
        if not names:
            return SetParametersResult(successful=True)
        stored = [RosParameter(name, value=plain(settings[name])) for name in names]
        return super().set_parameters_atomically(stored)

    def _updated(self, changes: dict[str, Any]) -> Settings:
        if not self._declared:
            raise ContactControlError("the node is still waiting for robot_description")
        for name in changes.keys() - self._own.keys():
            raise unknown_name("parameter", name, self._own)
        settings = self.settings.updated(changes, active=False)
        for name in changes.keys() & START_ONLY:
            if settings[name] != self.settings[name]:
                raise ContactControlError(f"{name} can be set only when the node starts")
        return self.settings.updated(changes, active=True) if self.is_active() else settings

    def _on_description(self, message: String) -> None:
        if not self.given["robot.description"]:  # the next tick loads it
            self.given["robot.description"] = plain_urdf(message.data, "its text")

    def _load(self) -> None:
        values = dict(self.given)
        if "mode" not in self._own:  # it limits the controller's modes, which this node may lack
            values.pop("robot.command_interface", None)
        schema = {parameter.name: parameter for parameter in EVERY_PARAMETER} | self._own
        given = self.adapted(Settings(arm_from(values), values, schema.values()))
        if "mode" in self._own:
            self._own = with_laws(self._own, given.laws)
        self._live = LiveValues(self.memory, given)
        self.settings, news = self._live.restored()
        if news:
            self.diagnostics.notice("restored", news)
        declarations: Any = [
            (n, plain(self.settings[n]), describe(p)) for n, p in self._own.items()
        ]
        self.declare_parameters("", declarations, ignore_override=True)
        self._declared = True
        self.tick_period = 1 / self.settings["publish_rate"]
        self.on_arm()

    def tick(self) -> None:
        """Do the periodic work. `spin` calls this every `tick_period`."""
        if self._declared:
            self.on_tick()
        elif self.given["robot.description"]:
            self._load()
        else:
            text = "robot.description is not set: waiting for the robot_description topic"
            self.diagnostics.update(WARN, text, dict)


def run_node(make: Callable[[], ArmNode]) -> int:
    """Run a node until a signal comes or its owner ends, and return the exit code."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
    lifetime, node = Lifetime(), None
    deadline = ExitDeadline()
    try:
        _start_ros()
        node = make()
        node.lifetime = lifetime
        node.start()
        spin(node, node.tick, lambda: node.tick_period, lifetime, deadline)
    except ContactControlError as error:
        print(f"{node.get_name() if node else 'error'}: {error}", file=sys.stderr)
        return 1 if isinstance(error, RunError) else 2
    finally:
        deadline.start()
        if node is not None:
            node.on_exit()
            node.destroy_node()
        with suppress(RuntimeError):
            rclpy.try_shutdown()
    return 0


def _start_ros() -> None:
    try:
        with ExitStack() as copies:
            words = readable_arguments(sys.argv, copies)
            rclpy.init(args=words, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        hint = " (write every number of a list with a point)" if "same type" in str(error) else ""
        raise ContactControlError(f"ROS refuses the arguments{hint}: {error}") from None
