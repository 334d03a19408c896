"""The target topics, and the rules that keep stale targets from the arm."""

from collections import defaultdict

from geometry_msgs.msg import PoseStamped, WrenchStamped
from sensor_msgs.msg import JointState

from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.codes import Fault, Reason
from robot_contact_control.nodes.cycle_link import CycleLink
from robot_contact_control.nodes.frames import Frames
from robot_contact_control.nodes.messages import joint_order, joint_values
from robot_contact_control.nodes.streams import PAUSE, Stream
from robot_contact_control.realtime.commander import rotation_from_quaternion


class Targets:
    """Each handler raises to refuse its message."""

    def __init__(self, link: CycleLink, frames: Frames) -> None:
        self._link, self._frames = link, frames
        self._streams: dict[str, Stream] = defaultdict(Stream)
        self._accepted_wrenches = Stream()
        self._pressing = self._seemed_stale = False
        self._approach: tuple[object, int] = None, 0  # what was asked, and its command's number

    def take_pose(self, message: PoseStamped) -> None:
        """Head for a pose."""
        self._admit("pose")
        position, orientation = self._frames.pose(message, self._link.q)
        self._link.commander.set_target(position, orientation)

    def take_wrench(self, message: WrenchStamped) -> None:
        """Apply a wrench. A refused one does not keep the stream of the last one alive."""
        self._admit("wrench")
        wrench = self._frames.wrench(message, self._link.q)
        self._link.commander.set_target(wrench=wrench)
        self._accepted_wrenches.hear(self._link.now)
        self._pressing = bool(wrench.any())

    def take_approach(self, message: PoseStamped) -> None:
        """Move until touch, along the pose's z axis. A repeat does not restart the approach."""
        self._admit("approach")
        link, asked = self._link, (message.header.frame_id, message.pose)
        approaching = link.record is not None and link.record.reason == Reason.GUARDED_APPROACH
        if approaching and self._approach == (asked, link.motion_serial):
            return
        position, orientation = self._frames.pose(message, link.q)
        direction = rotation_from_quaternion("orientation", orientation)[:, 2]
        link.commander.approach(position, direction)
        self._approach, self._pressing = (asked, link.commander.serial), False

    def take_joints(self, message: JointState) -> None:
        """Head for joint positions, or take them as the posture."""
        self._admit("joints")
        order = joint_order(message.name, self._link.commander.settings.arm.joint_names)
        joints = joint_values("position", message.position, order, len(message.name))
        self._link.commander.set_target(joints=joints)

    def watch(self) -> None:
        """Call this every tick, and before a reset."""
        link = self._link
        if link.is_latched:
            for stream in self._streams.values():
                stream.interrupt()
        self._pressing &= link.commander.enabled and not link.is_latched
        stale = self._pressing and self._accepted_wrenches.has_stopped(link.now)
        # Twice in a row, because messages may be waiting behind this tick if the node was held up.
        if stale and self._seemed_stale:
            link.commander.stop(Fault.STALE_TARGET)
            self._pressing = False
        self._seemed_stale = stale

    def _admit(self, kind: str) -> None:
        link = self._link
        link.refresh()
        wanted = self._streams[kind].hear(link.now)
        link.require_free()
        if not wanted:
            raise ContactControlError(
                f"this stream ran into a reflex or a fault; pause it for {PAUSE} s"
            )
