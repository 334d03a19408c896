"""contact_controller's side of `Robot.connect`: one topic of commands in, one of states out.

Renewals of the lease and stops are served at once, by the topic's own thread. Other commands wait
for the node's turn, in order.

The supervisor has a heartbeat and reads the block, so it has no greeting, lease or answers. Its
commands name the serial of the state that they come `after`.
"""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from std_msgs.msg import String

from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.kernels.layout.codes import Watcher
from robot_contact_control.nodes.base.arm_node import ArmNode
from robot_contact_control.nodes.base.parameters import ros_parameters
from robot_contact_control.nodes.controller.cycle_link import CycleLink
from robot_contact_control.nodes.controller.trajectory_input import braking_if_refused
from robot_contact_control.nodes.messages import robot as messages
from robot_contact_control.parameters.configuration import ROS_ONLY, owner_of
from robot_contact_control.planning.safe_speed import Reflexes
from robot_contact_control.realtime.setup import keep_borrowed
from robot_contact_control.robot.link import GOALS, Answer, carry_out
from robot_contact_control.robot.marks import Mark, enter
from robot_contact_control.robot.state import RobotState

_NODES = {
    "contact_detector": Watcher.DETECTOR,
    "supervisor": Watcher.SUPERVISOR,
    "planner": Watcher.PLANNER,
}
_MOST_CLIENTS = 32
_MOST_WAITING = 64
_MOST_MARKS = 64  # under way, of one client
_LOST = "the controller has lost this Robot, or has restarted; connect again"
_DIED = "failed: the controller has lost the script"


@dataclass
class _Client:
    heard: float = field(default_factory=time.monotonic)
    restore: Mapping[str, Any] = field(default_factory=dict)  # the parameters, should it die
    marks: list[Mark] = field(default_factory=list)  # under way


class Robots:
    """`link` raises while there is no cycle. `before` is shown each command, just before it."""

    def __init__(
        self,
        node: ArmNode,
        link: Callable[[], CycleLink],
        before: Callable[[str, Mapping[str, Any]], None],
    ) -> None:
        self._node, self._link, self._before = node, link, before
        self._clients: dict[str, _Client] = {}
        self._holder, self._holder_serial = "", 0  # who has commanded last under the lease
        self._told: object = None  # the settings that the clients know
        self._borrowed: set[str] = set()
        self._setters: dict[str, Any] = {}
        self._waiting: queue.Queue[tuple[dict[str, Any], int]] = queue.Queue(_MOST_WAITING)
        self._publisher = node.create_publisher(String, messages.STATE, messages.DEPTH)
        self._marks = node.create_publisher(String, messages.MARKS, messages.DEPTH)
        lane = node.add_lane("robots", takes_turns=False)
        take = node.refusing(messages.COMMANDS, self._take)
        node.create_subscription(
            String, messages.COMMANDS, take, messages.DEPTH, callback_group=lane
        )
        threading.Thread(target=self._work, name="robot commands", daemon=True).start()

    def watch(self, fresh: bool) -> None:
        """Call this every tick. `fresh`: the cycle has a new record."""
        settings = self._node.settings
        silence = max(settings["limits.node_timeout"], 2 * settings["limits.lease"])
        for name, client in list(self._clients.items()):
            if time.monotonic() - client.heard > silence:
                self._forget(name)
        if fresh and self._clients:
            self._publisher.publish(messages.packed(self._news()))

    def _news(self) -> dict[str, Any]:
        link, settings, news = self._link(), self._node.settings, {}
        if link.record is not None:
            news["state"] = vars(RobotState.from_record(link.record, settings))
        if settings is not self._told:
            self._told, news["parameters"] = settings, self._parameters()
        return news

    def _parameters(self, everyones: bool = False) -> dict[str, Any]:
        settings = self._node.settings
        names = (name for name in settings if everyones or owner_of(name) == "contact_controller")
        return {name: settings[name] for name in names if name.partition(".")[0] not in ROS_ONLY}

    def _take(self, message: String) -> None:
        if len(message.data) > messages.LONGEST:
            raise ContactControlError(f"it is longer than {messages.LONGEST} characters")
        request = messages.unpacked(message)
        name = request["client"] = str(request.get("client"))[:80]
        if (client := self._clients.get(name)) is not None:
            client.heard = time.monotonic()
        if request.get("attending") and name == self._holder:
            with suppress(ContactControlError):
                self._link().commander.renew()
        if request.get("name") == "stop":
            self._answer(request, self._stop)
        elif "name" in request:
            stops = 0
            with suppress(ContactControlError):
                stops = self._link().commander.stop_serial
            try:
                self._waiting.put_nowait((request, request.get("after", stops)))
            except queue.Full:
                raise ContactControlError(f"{_MOST_WAITING} commands are waiting") from None

    def _work(self) -> None:
        while True:
            request, stops = self._waiting.get()
            with self._node.turn.lock, suppress(Exception):  # as when the node is being destroyed
                self._answer(request, partial(self._serve, request, stops))

    def _answer(self, request: Mapping[str, Any], serve: Callable[[], Mapping[str, Any]]) -> None:
        try:
            answer = serve()
        except Exception as error:
            text = str(error) if isinstance(error, ContactControlError) else repr(error)
            answer = {"error": text, "failed": isinstance(error, SkillError)}
        heading = {"client": request["client"], "id": request.get("id")}
        if "after" not in request:
            self._publisher.publish(messages.packed({**heading, **answer}))
        elif "error" in answer:
            self._node.diagnostics.refuse(
                f"the supervisor's {request['name']!s:.40}", answer["error"]
            )

    def _stop(self) -> dict[str, Any]:
        link = self._link()
        if link.commander.enabled:
            link.commander.stop()
        return {"answer": Answer(link.commander.stop_serial)}

    def _serve(self, request: Mapping[str, Any], stops: int) -> dict[str, Any]:
        who, name, arguments = request["client"], request["name"], request.get("arguments", {})
        self._link().refresh()
        if "after" in request:
            return self._serve_supervisor(name, arguments, stops)
        if name == "hello":
            return self._greet(who, **arguments)
        if (client := self._clients.get(who)) is None:
            raise SkillError(_LOST)
        if name == "reflexes":
            return {"reflexes": vars(Reflexes.from_block(self._link().block))}
        if name == "mark":
            enter(client.marks, mark := Mark.from_json(arguments["text"]), keep_ended=False)
            del client.marks[_MOST_MARKS:]
            self._marks.publish(String(data=mark.to_json()))
            return {}
        if name == "goodbye":
            self._forget(who)
            return {}
        if name == "set_parameters":
            self._set(arguments["values"])
            client.restore = dict(arguments["restore"])
            self._note_borrowed()
            for node in {*map(owner_of, client.restore)} - {"contact_controller", *self._setters}:
                service = f"{node}/set_parameters_atomically"  # discovered before it is needed
                self._setters[node] = self._node.create_client(SetParametersAtomically, service)
            return {"parameters": self._parameters()}
        return {"answer": self._command(who, name, arguments, stops)}

    def _serve_supervisor(self, name: str, arguments: dict[str, Any], stops: int) -> dict[str, Any]:
        """It cannot see a refusal, so neither a regrip nor a braking may be lost to one."""
        if name == "set_grip":
            arguments["force"] = min(arguments["force"], self._node.settings["grip.max_force"])
        if name == "set_parameters":
            self._set(arguments["values"])
        else:
            self._command(None, name, arguments, stops)
        return {}

    def _greet(self, who: str, version: object) -> dict[str, Any]:
        if version != messages.VERSION:
            raise ContactControlError("the nodes are of another release; install the same one")
        if who not in self._clients and len(self._clients) >= _MOST_CLIENTS:
            raise SkillError(f"{_MOST_CLIENTS} Robots are connected already; close one")
        self._clients.setdefault(who, _Client())
        if (record := self._link().record) is None:
            return {}
        settings = self._node.settings
        state = vars(RobotState.from_record(record, settings))
        nodes = [node for node, slot in _NODES.items() if self._link().shared.is_held(slot)]
        parameters = self._parameters(everyones=True)
        return {"urdf": settings.arm.urdf, "parameters": parameters, "state": state, "nodes": nodes}

    def _command(
        self, who: str | None, name: str, arguments: Mapping[str, Any], stops: int
    ) -> Answer:
        link, leased = self._link(), who is not None
        commander, record = link.commander, link.record
        if name == "release" and who != self._holder:
            return Answer(0)
        overtaken = SkillError(f"a stop has overtaken this {name}; call it again")
        try:
            if name in GOALS and arguments.get("expected") is not False:
                link.require_free()
                if commander.stop_serial > stops:
                    raise overtaken
            elif name not in ("set_grip", "set_load"):
                link.require_active()
        except ContactControlError as error:
            raise SkillError(str(error)) from None
        busy = record is not None and (record.leased or record.command_serial < self._holder_serial)
        if name in GOALS and busy and leased and who != self._holder:
            raise SkillError("another Robot is moving the arm; wait for it, or call stop")
        self._before(name, arguments)
        commander.leasing = leased
        try:
            if name in ("reset", "resume"):
                with commander.lock:
                    if commander.stop_serial > stops:
                        raise overtaken
                    return carry_out(commander, link.q, name, arguments)
            unheard = name == "follow_trajectory" and not leased
            with braking_if_refused(self._link) if unheard else nullcontext():
                answer = carry_out(commander, link.q, name, arguments)
        finally:
            commander.leasing = False
        if who is not None and name in GOALS:
            self._holder, self._holder_serial = who, answer.serial
        return answer

    def _set(self, values: Mapping[str, Any]) -> None:
        if not values:
            return
        if not (result := self._node.set_parameters_atomically(ros_parameters(values))).successful:
            raise ContactControlError(result.reason)

    def _forget(self, who: str) -> None:
        """End a client's marks, and put back what it had changed. The cycle sees to its lease."""
        client = self._clients.pop(who)
        with suppress(ContactControlError):
            for mark in reversed(client.marks):
                now = float(self._link().block.output.time)
                self._marks.publish(String(data=mark.ended(now, _DIED).to_json()))
        restore = client.restore
        for node in {owner_of(name) for name in restore}:
            values = {name: value for name, value in restore.items() if owner_of(name) == node}
            try:
                self._set(values) if node == "contact_controller" else self._set_on(node, values)
            except ContactControlError as error:
                self._node.diagnostics.refuse("a lost Robot's parameters", error)
        self._note_borrowed()

    def _note_borrowed(self) -> None:
        names = {name for client in self._clients.values() for name in client.restore}
        if names != self._borrowed:
            with suppress(ContactControlError):
                keep_borrowed(self._node.memory, names)
                self._borrowed = names

    def _set_on(self, node: str, values: Mapping[str, Any]) -> None:
        changes = [parameter.to_parameter_msg() for parameter in ros_parameters(values)]
        self._setters[node].call_async(SetParametersAtomically.Request(parameters=changes))
