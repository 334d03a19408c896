"""A `Robot`'s link to the live nodes. It uses no shared memory, so it works from any computer.

A thread shows life for as long as the process runs. It renews the lease only while the script has
used the robot within `_ATTENTION`, so that one which hangs loses the arm too.
"""

import atexit
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.model.description import plain_urdf
from robot_contact_control.nodes.base.subscriptions import subscribe_to_stream
from robot_contact_control.nodes.clients.client import TIMEOUT, Client
from robot_contact_control.nodes.messages import robot as messages
from robot_contact_control.nodes.messages import tasks
from robot_contact_control.nodes.messages.frames import Frames
from robot_contact_control.nodes.messages.values import to_seconds
from robot_contact_control.parameters.arm_setup import arm_from
from robot_contact_control.parameters.configuration import names_of, owner_of
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.planning.safe_speed import Reflexes
from robot_contact_control.realtime.shared import block_path
from robot_contact_control.realtime.trajectories import condensed, is_long
from robot_contact_control.robot.link import TICK, Answer, Seen
from robot_contact_control.robot.marks import Mark
from robot_contact_control.robot.state import RobotState

_CONTROLLER = "contact_controller"
_OTHERS = ("contact_detector", "supervisor", "planner")
_MOST_NEWS = 200
_ATTENTION = 1.0  # s
_ASK_AGAIN = 0.2  # s until an unanswered greeting is repeated
_BETWEEN_STATES = 0.06  # s at the lowest publish_rate, and a little


class RosLink:
    """Takes messages whenever the script looks at the arm or waits."""

    def __init__(self, client: Client, timeout: float) -> None:
        self.client, self._name, self._id = client, secrets.token_hex(8), 0
        self._answers: dict[int, dict[str, Any]] = {}
        self._posted: deque[tuple[int, float]] = deque()  # each unanswered post's id and time
        self._refusal = ""  # of a post
        self._values: dict[str, Any] = {}
        self._asked: set[str] = set()  # the other nodes whose parameters are in `_values`
        self._raw: dict[str, Any] = {}
        self._state: RobotState | None = None
        self.on_event: list[Callable[[ContactEvent], object]] = []
        self.on_sighting: list[Callable[[Seen], object]] = []
        self._news: deque[Callable[[], None]] = deque(maxlen=_MOST_NEWS)  # kept for `advance`
        self._frames: Frames | None = None
        self._taken = 0
        self._used = self._heard = self._looked = time.monotonic()
        self._ending = threading.Event()
        self._publisher = client.node.create_publisher(String, messages.COMMANDS, messages.DEPTH)
        client.node.create_subscription(String, messages.STATE, self._take, messages.DEPTH)
        keep = partial(self._keep, self._tell_events)
        client.node.create_subscription(DiagnosticArray, "contact_events", keep, messages.DEPTH)
        greeting = self._greet(timeout)
        urdf, self._running = greeting["urdf"], {*greeting["nodes"]}
        self._life = threading.Thread(target=self._show_life, name="robot's lease", daemon=True)
        self._life.start()
        atexit.register(self.close)
        description = plain_urdf(urdf, f"{_CONTROLLER}'s description")
        setup = {"robot.description": description, "robot.xacro_arguments": ""}
        self.arm = arm_from({**self._values, **setup})

    @classmethod
    def connect(cls, namespace: str, timeout: float) -> "RosLink":
        """Return a link with a ROS context of its own."""
        block_path(namespace)  # which checks it, and the domain
        client = Client(namespace)
        try:
            return cls(client, timeout)
        except BaseException:
            client.close()
            raise

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The controller's values in force, and the other nodes' as they were when first read."""
        if unread := {*_OTHERS} - self._asked:
            for node in (self._running | self.client.node_names()) & unread:
                self._asked.add(node)
                with suppress(ContactControlError):
                    self._note(self.client.get_parameters(node, names_of(node)))
        self._catch_up()
        return self._values

    @property
    def state(self) -> RobotState:
        """The newest state that has arrived."""
        self._catch_up()
        if self._state is None:
            self._state = messages.state_from(self._raw)
        return self._state

    def now(self) -> float:
        """Return the newest state's time, plus as much of its age as is usual."""
        return float(self._raw["time"] + min(time.monotonic() - self._heard, _BETWEEN_STATES))

    def reflexes(self) -> Reflexes:
        """Ask how the controller would now react to a hit."""
        return Reflexes(**self._ask("reflexes", {})["reflexes"])

    def advance(self, most: float) -> None:
        """Wait for the next state, or for `most` seconds if that is less than a tick."""
        if self.on_sighting and self._frames is None:
            self._listen_to_camera()
        before = self._raw
        self._wait(lambda: self._raw is not before, most if most < TICK else TIMEOUT)
        while self._news:
            self._news.popleft()()

    def command(self, name: str, arguments: Mapping[str, Any]) -> Answer:
        """Return once the node has put the command into the cycle's queue."""
        if name == "follow_trajectory" and is_long(arguments["times"]):  # for a small message
            state, bare = self.state, Settings(self.arm, schema=())
            tables = condensed(bare, state.q, reference=state.reference, **arguments)
            arguments = dict(zip(("times", "positions", "velocities"), tables, strict=True))
        return Answer(*self._ask(name, arguments)["answer"])

    def post(self, name: str, arguments: Mapping[str, Any]) -> None:
        """Send a command without waiting for its answer. The next post raises any refusal."""
        self._catch_up()
        if refusal := self._refusal:
            self._refusal = ""
            raise SkillError(refusal)
        self._send(name, arguments)
        self._posted.append((self._id, time.monotonic()))

    @property
    def unanswered_for(self) -> float:
        """The age of the oldest post that has no answer."""
        self._catch_up()
        return time.monotonic() - self._posted[0][1] if self._posted else 0.0

    def set_parameters(self, values: Mapping[str, Any], restore: Mapping[str, Any]) -> None:
        """Set each node's in turn, and undo that if one refuses."""
        by_node: dict[str, dict[str, Any]] = {}
        for name, value in values.items():
            by_node.setdefault(owner_of(name), {})[name] = value
        own, old = by_node.pop(_CONTROLLER, {}), {}
        try:
            for node, changes in by_node.items():
                before = self.client.get_parameters(node, list(changes))
                self.client.set_parameters(node, changes)
                old[node] = before
            self._ask("set_parameters", {"values": own, "restore": restore})
        except ContactControlError:
            for node, before in old.items():
                self.client.set_parameters(node, before)
            raise
        for node, changes in by_node.items():
            self._note(self.client.get_parameters(node, list(changes)))

    def send_mark(self, mark: Mark) -> None:
        """Have the node tell its recorder of a mark. A link that is cut raises nothing here."""
        with suppress(ContactControlError):
            self._ask("mark", {"text": mark.to_json()}, _ATTENTION)

    def close(self) -> None:
        """Say goodbye, and leave ROS."""
        if self._ending.is_set():
            return
        atexit.unregister(self.close)
        self._ending.set()
        self._life.join()
        with suppress(ContactControlError):
            self._ask("goodbye", {}, _ATTENTION)
        self.client.close()

    def _greet(self, timeout: float) -> dict[str, Any]:
        """The greeting changes nothing, so it is repeated until discovery lets it through."""
        deadline = time.monotonic() + timeout
        while True:
            self._send("hello", {"version": messages.VERSION})
            self.client.wait(lambda: any("urdf" in a for a in self._answers.values()), _ASK_AGAIN)
            for answer in self._answers.values():
                if "urdf" in answer:
                    return answer
            if time.monotonic() > deadline:
                said = [answer.get("error") for answer in self._answers.values()]
                raise SkillError(
                    f"no arm answered in namespace {self.client.node.get_namespace()} within "
                    f"{timeout:g} s: "
                    + (
                        (said[-1] or "its control loop is not running")
                        if said
                        else "is `contact-control up` running, with the same ROS_DOMAIN_ID?"
                    )
                )

    def _send(self, name: str, arguments: Mapping[str, Any]) -> None:
        self._id += 1
        request = {"client": self._name, "id": self._id, "name": name, "arguments": arguments}
        message = messages.packed({**request, "attending": True})
        if len(message.data) > messages.LONGEST:
            raise ContactControlError(f"the arguments of {name} are too long to send")
        self._publisher.publish(message)

    def _ask(self, name: str, arguments: Mapping[str, Any], timeout: float = TIMEOUT) -> Any:
        self._answers.clear()
        self._send(name, arguments)
        if not self._wait(lambda: self._id in self._answers, timeout):
            raise SkillError(f"{_CONTROLLER} has not answered {name} within {timeout:g} s")
        if "error" in (answer := self._answers[self._id]):
            raise (SkillError if answer["failed"] else ContactControlError)(answer["error"])
        return answer

    def _wait(self, done: Callable[[], bool], timeout: float) -> bool:
        patience = max(_ATTENTION, self._values["limits.node_timeout"])

        def is_over() -> bool:
            self._catch_up()
            if not done() and self._used - self._heard > patience:
                raise SkillError(
                    f"{_CONTROLLER} has sent no state for {patience:g} s: the node, its control "
                    "loop or the network is lost"
                )
            return done()

        return self.client.wait(is_over, timeout)

    def _catch_up(self) -> None:
        """Take what has arrived while the script was busy."""
        self._used = time.monotonic()
        if self._used - self._looked > TICK / 2 and not self._ending.is_set():
            before = -1
            while before != self._taken:
                before = self._taken
                self.client.take()
                self.client.take()  # every second call may only end the executor's round
            self._looked = time.monotonic()

    def _take(self, message: String) -> None:
        self._taken += 1
        content = messages.unpacked(message)
        if content.get("client", self._name) != self._name:
            return
        self._note(content.get("parameters", {}))
        if "state" in content:
            self._raw, self._state, self._heard = content["state"], None, time.monotonic()
        if "id" in content:
            self._take_answer(content)

    def _take_answer(self, answer: dict[str, Any]) -> None:
        """Posts are answered in order. An awaited command makes the refusals before it old news."""
        newest = None
        while self._posted and self._posted[0][0] <= answer["id"]:
            newest, _ = self._posted.popleft()
        if newest == answer["id"]:
            self._refusal = self._refusal or answer.get("error", "")
        else:
            self._answers[answer["id"]], self._refusal = answer, ""

    def _keep(self, tell: Callable[[Any], None], message: Any) -> None:
        """Hooks may command, which they cannot from inside a callback."""
        self._taken += 1
        self._news.append(partial(tell, message))

    def _tell_events(self, message: DiagnosticArray) -> None:
        stamp, joints = to_seconds(message.header.stamp), len(self.arm.joint_names)
        for status, tell in product(message.status, self.on_event):
            with suppress(ContactControlError):  # recovery then holds, for lack of an event
                tell(tasks.read_event(status, stamp, joints))

    def _listen_to_camera(self) -> None:
        frames = self._frames = Frames(self.client.node, self.arm)
        camera = self.parameters["camera.frame"]

        def tell(kind: str, message: PoseStamped) -> None:
            for take in self.on_sighting:
                with suppress(ContactControlError):  # the task then ends, for lack of a sighting
                    take(tasks.read_sighting(frames, camera, kind, message))

        for kind in ("object", "camera"):
            keep = partial(self._keep, partial(tell, kind))
            subscribe_to_stream(
                self.client.node, PoseStamped, f"{kind}_pose", keep, tasks.SIGHTINGS
            )

    def _note(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self._values[name] = value if isinstance(value, str | int | float) else tuple(value)

    def _show_life(self) -> None:
        while not self._ending.wait(messages.RENEWAL_TIME):
            attending = time.monotonic() - self._used < _ATTENTION
            self._publisher.publish(messages.packed({"client": self._name, "attending": attending}))
