"""The recorder node: writes the cycle's records to disk. The arm does not depend on it."""

import os
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import String

from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.block import RING_SIZE, Block
from robot_contact_control.kernels.layout.codes import Fault
from robot_contact_control.nodes.base.arm_node import ArmNode, run_node
from robot_contact_control.nodes.base.block_link import BlockLink
from robot_contact_control.nodes.base.diagnostics import ERROR, OK, WARN
from robot_contact_control.nodes.base.parameters import plain
from robot_contact_control.nodes.base.schema import RECORDING
from robot_contact_control.nodes.messages.robot import MARKS
from robot_contact_control.parameters.schema import CONTROLLER, DETECTOR
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.parameters.supervisor_schema import SUPERVISOR
from robot_contact_control.realtime.ring import RingReader
from robot_contact_control.realtime.shared import HOST, RECORDER
from robot_contact_control.recording.write.black_box import BlackBox
from robot_contact_control.recording.write.heap import return_large_buffers
from robot_contact_control.robot.marks import Mark

_PERIOD = 0.2  # s; the ring holds seconds
_ANSWER_TIME = 2.0  # s
_BACKLOG = RING_SIZE * 7 // 8  # records from before the start, so that a late one loses nothing
_PART_OF_ENDING = (Fault.NODE_LOST, Fault.STOP_REQUESTED)  # which the nodes' own end causes
_OWNERS = {"contact_controller": CONTROLLER, "contact_detector": DETECTOR, "supervisor": SUPERVISOR}


def _folder(settings: Settings) -> Path:
    default = Path(os.environ.get("ROS_HOME") or "~/.ros") / "contact_control"
    return Path(os.path.expanduser(settings["record.directory"] or default)).absolute()


class RecorderNode(ArmNode):
    """Follows contact_controller's block, and the parameters of the nodes beside it."""

    def __init__(self) -> None:
        super().__init__("recorder", RECORDING)
        self._link: BlockLink | None = None
        self._box: BlackBox | None = None
        self._source: tuple[Block, RingReader] | None = None
        self._unknown: dict[str, float] = {}  # when to ask each node that has not given its values
        self._questions: dict[str, Any] = {}

    def on_arm(self) -> None:
        """Open the first file, if recording is on."""
        self.tick_period = _PERIOD
        self._box = BlackBox(_folder(self.settings), self.settings)
        if self.settings["record.enabled"]:
            self._box.start()
        self._clients_by_node = {
            node: self.create_client(GetParameters, f"{node}/get_parameters") for node in _OWNERS
        }
        self.create_subscription(ParameterEvent, "/parameter_events", self._on_parameters, 1000)
        self.create_subscription(String, MARKS, self.refusing(MARKS, self._on_mark), 1000)
        self._link = BlockLink(self.get_namespace(), RECORDER, self.settings.arm)

    def on_settings(self, settings: Settings) -> None:
        """Start or end a recording. A folder that cannot be written refuses the change."""
        box = self._box
        if box is None or all(settings[p.name] == self.settings[p.name] for p in RECORDING):
            return
        self._drain(box)
        before, box.folder = box.folder, _folder(settings)
        try:
            box.start() if settings["record.enabled"] else box.stop()
        except (ContactControlError, OSError) as error:
            box.folder = before
            raise ContactControlError(f"cannot record: {error}") from None

    def on_tick(self) -> None:
        """Write the new records."""
        box, link = self._box, self._link
        if box is None or link is None:
            return
        self._follow(box, link, self.lifetime.is_over())
        shared = link.shared
        link.update()
        if link.shared is not shared and self._source is not None:
            self._drain(box)
            box.lose_source(bool(self._source[0].output.enabled) and not self.lifetime.is_over())
            self._source = None
        if link.shared is not shared and link.shared is not None:
            self._source = link.shared.block, RingReader(link.shared.block, _BACKLOG)
            self._unknown = dict.fromkeys(_OWNERS, 0.0)
        box.tidy()
        for node, due in list(self._unknown.items()):
            if time.monotonic() >= due and self._clients_by_node[node].service_is_ready():
                self._ask(box, node)
        self.diagnostics.update(*self._summary(box), lambda: self._values(box))

    def on_exit(self) -> None:
        """Complete the open files, and save what has happened since the last tick."""
        if self._box is not None:
            if self._link is not None:
                self._follow(self._box, self._link, ending=True)
            self._box.close()
        if self._link is not None:
            self._link.close()

    def _follow(self, box: BlackBox, link: BlockLink, ending: bool) -> None:
        """Take the new records, and notice a loop that has gone while its block stays."""
        if link.shared is None:
            return
        gone = not link.shared.is_held(HOST)  # first, so that its last cycles are read
        self._drain(box, _PART_OF_ENDING if ending else ())
        if gone:
            # Our own loop ends with the nodes. The plugin lets go of the arm before it does, and
            # its death is what ends a launch.
            orderly = ending and self.settings["host"] != "external"
            box.lose_source(bool(link.shared.block.output.enabled) and not orderly)

    def _drain(self, box: BlackBox, ignored: Collection[Fault] = ()) -> None:
        if self._source is not None:
            block, ring = self._source
            lost, records, timing = ring.lost, ring.read(), block.timing
            figures = float(timing.late_cycles), timing.mean_compute, timing.worst_compute
            box.feed(records, ring.lost - lost, figures, ignored)

    def _ask(self, box: BlackBox, node: str) -> None:
        """The answer may be lost, so the question stands until one comes."""
        client, names = self._clients_by_node[node], [parameter.name for parameter in _OWNERS[node]]
        if "mode" in names:
            names += [gain.name for law in self.settings.laws.values() for gain in law.gains]

        def take(answer: Any) -> None:
            self._unknown.pop(node, None)
            box.set_parameters(_values_of(zip(names, answer.result().values, strict=False)))

        if node in self._questions:
            client.remove_pending_request(self._questions[node])
        self._unknown[node] = time.monotonic() + _ANSWER_TIME
        self._questions[node] = client.call_async(GetParameters.Request(names=names))
        self._questions[node].add_done_callback(take)

    def _on_mark(self, message: String) -> None:
        if self._box:
            self._box.add_mark(Mark.from_json(message.data))

    def _on_parameters(self, event: ParameterEvent) -> None:
        namespace, _, node = event.node.rpartition("/")
        if self._box and node in _OWNERS and (namespace or "/") == self.get_namespace():
            self._drain(self._box)
            changes = (*event.new_parameters, *event.changed_parameters)
            self._box.set_parameters(_values_of((p.name, p.value) for p in changes))

    def _summary(self, box: BlackBox) -> tuple[bytes, str]:
        if box.problem:
            return ERROR, f"cannot write to {box.folder}: {box.problem}"
        if box.recorder is not None:
            level = WARN if box.recorder.lost else OK
            return level, f"writing {box.recorder.path}" + "; cycles were lost" * (level == WARN)
        return OK, "watching for faults" if self._source else "waiting for contact_controller"

    def _values(self, box: BlackBox) -> dict[str, Any]:
        counts = (box.recorder.cycles, box.recorder.lost) if box.recorder else (0, 0)
        return {"file": str(box.last_file or ""), "cycles": counts[0], "lost_cycles": counts[1]}


def _values_of(pairs: Any) -> dict[str, Any]:
    values = {name: plain(parameter_value_to_python(value)) for name, value in pairs}
    return {name: value for name, value in values.items() if value is not None}


def main() -> int:
    """Run the node."""
    return_large_buffers()
    return run_node(RecorderNode)


if __name__ == "__main__":
    sys.exit(main())
