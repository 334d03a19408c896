"""The contact_detector node: owns `detector.*`, and turns the cycle's records into events."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, WrenchStamped
from sensor_msgs.msg import JointState

from robot_contact_control.contact.events import ContactEvent, EventTracker
from robot_contact_control.kernels.layout.block import Record
from robot_contact_control.kernels.layout.codes import Watcher
from robot_contact_control.nodes.base.arm_node import ArmNode
from robot_contact_control.nodes.base.block_link import BlockLink
from robot_contact_control.nodes.base.diagnostics import OK, WARN
from robot_contact_control.nodes.base.health import contact_values, record_values
from robot_contact_control.nodes.base.schema import PUBLISHING
from robot_contact_control.nodes.base.subscriptions import subscribe_to_stream
from robot_contact_control.nodes.detector.lone_observer import LoneObserver
from robot_contact_control.nodes.messages import values as messages
from robot_contact_control.nodes.messages.frames import Frames
from robot_contact_control.parameters.schema import DETECTOR
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.commander import publish_detector_gains
from robot_contact_control.realtime.ring import RingReader

_QUEUE = 200  # joint states, events


class ContactDetector(ArmNode):
    """Reads contact_controller's block while this namespace has one, else joint_states."""

    def __init__(self) -> None:
        super().__init__("contact_detector", (*DETECTOR, *PUBLISHING))
        self._link: BlockLink | None = None
        self._alone: LoneObserver | None = None
        self._inputs: list[Any] = []
        self._ring: RingReader | None = None
        self._newest: Any = None  # an array of one record

    def on_arm(self) -> None:
        """Create the topics."""
        self._frames = Frames(self, self.settings.arm)
        self._tracker = EventTracker(self.settings)
        self._wrench = self.create_publisher(WrenchStamped, "external_wrench", 10)
        self._torques = self.create_publisher(JointState, "external_joint_torques", 10)
        self._point = self.create_publisher(PointStamped, "contact_point", 10)
        self._events = self.create_publisher(DiagnosticArray, "contact_events", _QUEUE)
        self._mode = self.create_publisher(DiagnosticArray, "contact_mode", 10)
        self._link = BlockLink(self.get_namespace(), Watcher.DETECTOR, self.settings.arm)

    def on_settings(self, settings: Settings) -> None:
        """Hand the detector's gains to whichever cycle is being read."""
        if self._link is not None and self._link.shared is not None:
            publish_detector_gains(self._link.shared.block, settings)
        elif self._alone is not None:
            self._alone.cycle.apply(settings)

    def on_tick(self) -> None:
        """Follow the source, and publish what its new records say."""
        ring = self._source()
        if len(records := ring.read()):
            self._announce(self._tracker.feed(records))
            self._newest = records[-1:]
            self._publish()
        level, text = self._alone.summary() if self._alone else (OK, "reading the control loop")
        self.diagnostics.update(level, text, lambda: self._values(ring))

    def on_exit(self) -> None:
        """Let go of the block."""
        if self._link is not None:
            self._link.close()

    def _source(self) -> RingReader:
        if self._link is not None and self._link.update():
            self.on_settings(self.settings)
        if self._link is not None and self._link.ring is not None:
            ring, self._alone = self._link.ring, None
            while self._inputs:
                self.destroy_subscription(self._inputs.pop())
        else:
            ring = (self._alone or self._observe_alone()).ring
        if ring is not self._ring:
            self._announce(self._tracker.finish())
            self._ring, self._newest = ring, None
        return ring

    def _observe_alone(self) -> LoneObserver:
        alone = self._alone = LoneObserver(self.settings, self._frames)
        take_reading = self.refusing("ft_sensor_wrench", alone.take_reading)
        self._inputs = [
            subscribe_to_stream(self, JointState, "joint_states", alone.take_joints, _QUEUE),
            subscribe_to_stream(self, WrenchStamped, "ft_sensor_wrench", take_reading),
        ]
        return alone

    def _announce(self, events: list[ContactEvent]) -> None:
        frame, name = self.settings.arm.base_frame, self.get_fully_qualified_name()
        for event in events:
            level, values = OK if event.expected else WARN, event.key_values()
            text = f"{event.kind} of contact at {event.link_text}"
            self._events.publish(
                messages.status_message(name, level, text, values, event.time, frame)
            )
            if event.point is not None:
                self._point.publish(messages.point_message(event.point, frame, event.time))

    def _publish(self) -> None:
        arm, record = self.settings.arm, self._newest[0]
        time = float(record["time"])
        if self._wrench.get_subscription_count():
            wrench = messages.wrench_message(record["external_wrench"], arm.base_frame, time)
            self._wrench.publish(wrench)
        if self._torques.get_subscription_count():
            torques = messages.joint_message(arm.joint_names, time, effort=record["residual"])
            self._torques.publish(torques)
        if self._mode.get_subscription_count() and self.settings["detector.estimators"]:
            name, values = (
                self.get_fully_qualified_name(),
                contact_values(Record.over(self._newest)),
            )
            self._mode.publish(
                messages.status_message(name, OK, values["mode"], values, time, arm.base_frame)
            )

    def _values(self, ring: RingReader) -> dict[str, Any]:
        state = record_values(None if self._newest is None else Record.over(self._newest))
        contact = self._tracker.so_far()
        return {
            "source": "joint_states" if self._alone else "control loop",
            **{key: state[key] for key in state.keys() & {"in_contact", "wrench_reliable"}},
            "contact_link": contact.link if contact else "",
            "contact_confidence": f"{contact.confidence:.2f}" if contact else "",
            "lost_records": ring.lost,
        }
