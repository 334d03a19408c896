"""The writing side of the block: checks gains and commands, and hands them to the cycle whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.laws.table import Trait, has_trait
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import Fault, Order
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.layout.inputs import (
    Action,
    GripCommand,
    SensorReading,
    Trajectory,
    Waypoint,
)
from robot_contact_control.kernels.layout.strike import Impact
from robot_contact_control.kernels.layout.structs import address_of
from robot_contact_control.model.shapes import Shape
from robot_contact_control.parameters.obstacles import obstacle_shapes
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.chunks import (
    FARTHEST_TARGET,
    QUATERNION_TOLERANCE,
    joint_window,
    pose_chunk,
)
from robot_contact_control.realtime.command_queue import QueueWriter
from robot_contact_control.realtime.host import scalar_field
from robot_contact_control.realtime.library import library
from robot_contact_control.realtime.packing import pack_detector_gains, pack_gains
from robot_contact_control.realtime.solids import pack_surroundings
from robot_contact_control.realtime.strikes import Tables, join
from robot_contact_control.realtime.trajectories import Spline, prepare
from robot_contact_control.realtime.turns import continuous_path, nearest_target

_NO_IMPACT = Impact.zeros()
_WIDEST_GRIP = 1.0  # m
_FASTEST = 100.0  # m/s or rad/s
_BETWEEN_WINDOWS = 0.25  # s after its end, in which a window is still followed by the next


def publish(mailbox: Any, content: Any) -> None:
    """Write a struct to its mailbox, whole."""
    library().publish(address_of(mailbox), address_of(content), content.dtype.itemsize)


def publish_detector_gains(block: Block, settings: Settings) -> None:
    """Hand over the `detector.*` settings."""
    publish(block.detector_gains, pack_detector_gains(settings))


def rotation_from_quaternion(name: str, xyzw: ArrayLike) -> Array:
    """Return the rotation matrix of a quaternion of about unit length, or raise."""
    quaternion = as_vector(name, xyzw, 4)
    length = np.hypot.reduce(quaternion)
    if abs(length - 1.0) > QUATERNION_TOLERANCE:
        raise ContactControlError(
            f"{name} must be a unit quaternion x y z w, but {quaternion.tolist()} "
            f"has length {length:.3g}"
        )
    return np.array(pin.Quaternion(quaternion / length).toRotationMatrix())


def _checked_position(position: ArrayLike) -> Array:
    checked = as_vector("position", position, 3)
    if np.abs(checked).max() > FARTHEST_TARGET:
        raise ContactControlError(f"position is over {FARTHEST_TARGET:g} m away")
    return checked


def checked_velocity(name: str, velocity: ArrayLike, size: int) -> Array:
    """Return a twist or joint velocities, or raise if they are absurd."""
    checked = as_vector(name, velocity, size)
    if np.abs(checked).max() > _FASTEST:
        raise ContactControlError(f"{name} must be in m/s and rad/s, got {checked.tolist()}")
    return checked


def _joint_fields(q: Array, name: str = "joints") -> dict[str, Any]:
    return {f"has_{name}": True, name: np.concatenate([q, np.zeros(MAX_JOINTS - len(q))])}


class Commander:
    """The one writer of a block's gains, commands, trajectory, sensor readings and actions."""

    def __init__(self, block: Block, settings: Settings) -> None:
        self._block, self._writer = block, QueueWriter(block)
        self._queue = self._writer.queue
        self._grip = GripCommand.over(bytearray(block.grip.content.tobytes()))  # type: ignore[attr-defined]
        self._law = b""
        self._trajectory = Trajectory.zeros()
        self._points = np.asarray(self._trajectory.points).view(Waypoint.dtype)
        self._last_spline: tuple[Spline, int, float] | None = None  # with its serial and its end
        self._listed: str | None = None  # the `limits.obstacles` that the cycle has
        self._seen: Sequence[Shape] = ()
        self.leasing = False  # what is commanded meanwhile lasts only while `renew` is called
        self._renewals = scalar_field(block, "renewals")
        self.set_gains(settings)

    @property
    def serial(self) -> int:
        """The newest command's number. It has taken effect once a record has it."""
        return int(self._queue.serial)

    @property
    def motion_serial(self) -> int:
        """The number of the newest command that replaced the arm's goal."""
        return int(self._queue.motion_serial)

    @property
    def enabled(self) -> bool:
        """Whether the controller has been activated, and not deactivated since."""
        return bool(self._queue.enabled)

    def set_gains(self, settings: Settings) -> None:
        """Hand over the controller's settings. A new law takes its turn among the commands."""
        gains: Any = pack_gains(settings)
        if settings["limits.obstacles"] != self._listed and self._block.cover.count:
            self._publish_obstacles(settings, self._seen)
        if (law := gains.structure.tobytes()) != self._law:
            self._writer.add(Order.LAW, law=gains.structure)
        publish(self._block.gains, gains)
        self._writer.publish()
        self.settings, self._law = settings, law

    def set_obstacles(self, shapes: Sequence[Shape]) -> None:
        """Replace the obstacles that come from elsewhere than `limits.obstacles`."""
        self._publish_obstacles(self.settings, shapes)

    def activate(self, q: Array | None = None) -> None:
        """Hold the present pose, and forget every earlier target, integrator and announcement.

        `q` is where the caller has seen the arm, which spares a wait for a second reading.
        """
        self._writer.add(Order.ACTIVATE, **({} if q is None else _joint_fields(q)))
        self._queue.enabled = True
        self._queue.activate_serial = self._queue.motion_serial = self.serial
        self._writer.publish()

    def deactivate(self) -> None:
        """Leave the arm to the plant's own stop."""
        self._queue.enabled = False
        self._send(Order.DEACTIVATE, fault=Fault.STOP_REQUESTED)

    def reset(self) -> None:
        """Leave a reflex or a fault."""
        self._send(Order.RESET)

    def resume(self) -> None:
        """Leave a reflex, but never a fault."""
        self._send(Order.RESUME)

    def stop(
        self, cause: Fault = Fault.STOP_REQUESTED, value: float = 0.0, limit: float = 0.0
    ) -> None:
        """Latch the safe hold. `value` is the figure that has passed `limit`, if there is one."""
        self._send(Order.STOP, fault=cause, value=value, limit=limit)

    def renew(self) -> None:
        """Renew the lease. Any one thread may."""
        self._renewals.value += 1

    def release(self) -> None:
        """End whatever the arm does under the lease, and stay there. This latches nothing."""
        self._send(Order.RELEASE)

    def zero(self) -> None:
        """Take the present sensor reading and residual for no contact."""
        record = self._block.output
        if record.pressing:
            raise ContactControlError(
                f"the arm is pressing with {np.hypot.reduce(record.external_wrench[:3]):.1f} N, "
                "which zeroing would hide; move clear, or call stop and wait half a second"
            )
        self._send(Order.ZERO)

    def expect_contact(self, expected: bool) -> None:
        """Announce contact, or withdraw the announcement."""
        if not isinstance(expected, bool | np.bool_):
            raise ContactControlError(f"expect_contact takes True or False, got {expected!r:.80}")
        self._send(Order.EXPECT_CONTACT, expected=expected)

    def set_target(
        self,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        wrench: ArrayLike | None = None,
        joints: ArrayLike | None = None,
        twist: ArrayLike | None = None,
        joint_velocities: ArrayLike | None = None,
        *,
        vetted: bool = False,
    ) -> None:
        """Set any of the targets, in the base frame; all of them or, on an error, none.

        `vetted`: the caller has applied the rule for streams after a hold.
        """
        fields: dict[str, Any] = {}
        if position is not None:
            fields.update(has_position=True, position=_checked_position(position))
        if orientation is not None:
            rotation = rotation_from_quaternion("orientation", orientation)
            fields.update(has_rotation=True, rotation=rotation)
        if wrench is not None:
            fields.update(has_wrench=True, wrench=self._checked_wrench(wrench))
        if joints is not None:
            fields.update(_joint_fields(self._checked_joints(joints)))
        joint_law = has_trait(self.settings["mode"], Trait.JOINT_TARGETS)
        if twist is not None:
            fields.update(has_twist=True, twist=checked_velocity("twist", twist, 6))
        if joint_velocities is not None:
            n = len(self.settings.arm.joint_names)
            velocities = checked_velocity("joint_velocities", joint_velocities, n)
            fields.update(_joint_fields(velocities, "joint_velocities"))
        jogs_joints = joint_velocities is not None and joints is None
        moves = any(target is not None for target in (position, orientation, twist))
        if moves and jogs_joints:
            raise ContactControlError(
                "joint_velocities without joints jog the arm, so give no pose or twist with them"
            )
        self._send(
            Order.TARGET,
            moves or jogs_joints or (joint_law and joints is not None),
            vetted=vetted,
            **fields,
        )

    def approach(self, position: ArrayLike, direction: ArrayLike) -> None:
        """Start a guarded approach along `direction` to a surface that is near `position`."""
        settings, point = self.settings, _checked_position(position)
        axes = self._axes_towards("a guarded approach", direction)
        if settings["approach.force"] >= settings["approach.force_limit"]:
            raise ContactControlError("approach.force must be below approach.force_limit")
        wrench = self._checked_wrench([*(settings["approach.force"] * axes[:, 2]), 0, 0, 0])
        fields = {"position": point, "rotation": axes, "wrench": wrench}
        self._send(Order.APPROACH, True, has_wrench=True, **fields)

    def follow_strike(
        self,
        q: Array,
        ante: Tables,
        post: Tables,
        position: ArrayLike,
        direction: ArrayLike,
        speed: float,
        force: float,
        uncertainty: float,
    ) -> None:
        """Follow `ante` until the hit, then `post` from where that came, and press with `force`."""
        impact = Impact.zeros()
        impact.point[:] = _checked_position(position)
        impact.rotation[:] = self._axes_towards("a strike", direction)
        impact.force = within("force", force, 0.5, self.settings["limits.force"])
        impact.uncertainty = within("uncertainty", uncertainty, 0, FARTHEST_TARGET)
        spline, impact.split = join(self.settings, q, self.reference_near(q), ante, post)
        impact.speed = within("speed", speed, 1e-3, _FASTEST) / spline.slowdown
        self._follow(spline, False, impact, has_wrench=True)

    def reference_near(self, q: Array) -> Array:
        """Return the joint reference in the turns of `q`, or `q` while there is none."""
        if self._block.output.stop or not self._block.output.enabled:
            return q
        reference = np.array(self._block.output.position[: len(q)])
        return np.asarray(continuous_path(self.settings.arm, q, reference[np.newaxis])[0])

    def follow_trajectory(
        self,
        q: Array,
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        *,
        whole: bool = False,
        start: float = 0.0,
        vetted: bool = False,
    ) -> Spline:
        """Start a joint trajectory for an arm that is at `q`, and return it as it will run.

        Unless it is said to be `whole`, it may be a rolling window, with its time zero at `start`.
        """
        reference, tables, window = self.reference_near(q), (times, positions, velocities), None
        if not whole:
            window = joint_window(self.settings, q, reference, tables, self._under_way(), start)
        spline, fields = window or prepare(self.settings, q, *tables, reference), {}
        if window is not None:
            ahead = window.positions[window.times >= 0]
            fields = _joint_fields(ahead[np.abs(ahead - q).max(axis=1).argmax()])
        self._follow(spline, False, vetted=vetted, **fields)
        end = self._block.output.time + spline.times[-1] + _BETWEEN_WINDOWS * spline.chunk
        self._last_spline = spline, self.motion_serial, end
        return spline

    def follow_poses(
        self,
        times: ArrayLike,
        positions: ArrayLike,
        orientations: ArrayLike | None = None,
        *,
        vetted: bool = False,
    ) -> None:
        """Take the tool through poses, at times from now."""
        spline = pose_chunk(times, positions, orientations)
        ahead, record = spline.positions[spline.times >= 0], self._block.output
        distances = np.hypot.reduce(ahead[:, :3] - record.tool_position, axis=1)
        fields: dict[str, Any] = {"has_position": True, "position": ahead[distances.argmax(), :3]}
        if orientations is not None:
            turned = ahead[np.abs(ahead[:, 3:] @ record.tool_orientation).argmin(), 3:]
            fields.update(has_rotation=True, rotation=pin.Quaternion(turned).normalized().matrix())
        self._follow(spline, True, vetted=vetted, **fields)

    def feed_sensor(self, wrench: ArrayLike) -> None:
        """Hand over a raw force-torque reading. One that is not finite causes a fault."""
        reading = SensorReading.zeros()
        reading.wrench[:] = as_vector("wrench", wrench, 6, finite=False)
        publish(self._block.reading, reading)

    def set_grip(self, width: float, force: float) -> None:
        """Have the gripper go to an opening, with this force at each finger."""
        width, force = as_vector("the grip's width and force", [width, force], 2).tolist()
        if not 0.0 <= width <= _WIDEST_GRIP:
            raise ContactControlError(f"the grip's width must be 0 to 1 m, got {width:g}")
        most = self.settings["grip.max_force"]
        if not 0.0 < force <= most:
            raise ContactControlError(
                f"the grip's force must be above 0 and at most grip.max_force, {most:g} N; "
                f"got {force:g}"
            )
        self._grip.width, self._grip.force = width, force
        publish(self._block.grip, self._grip)

    def set_load(self, mass: float, center: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        """Put a held item into the model. `center` is in the tool frame."""
        (mass,) = as_vector("the load's mass", [mass], 1).tolist()
        lever = as_vector("the load's centre", center, 3)
        most = self.settings["grip.max_load"]
        if not 0.0 <= mass <= most:
            raise ContactControlError(
                f"the load's mass must be 0 to grip.max_load, {most:g} kg; got {mass:g}"
            )
        if np.hypot.reduce(lever) > _WIDEST_GRIP:
            raise ContactControlError("the load's centre must be within 1 m of the tool point")
        self._grip.load_mass, self._grip.load_center[:] = mass, lever
        publish(self._block.grip, self._grip)

    def set_action(
        self,
        offset: ArrayLike,
        stiffness: float = 0.0,
        grip: float = 0.0,
        stamp: float | None = None,
    ) -> None:
        """Hand over a policy's action as it is. The cycle clips it, or lets it fade."""
        action = Action.zeros()
        action.values[:3] = as_vector("the action's offset", offset, 3, finite=False)
        rest = [stiffness, grip, 0.0 if stamp is None else stamp]
        rest_checked = as_vector("the action's stiffness, grip and stamp", rest, 3, finite=False)
        action.values[3:], action.stamp = rest_checked[:2], rest_checked[2]
        action.stamped = stamp is not None
        publish(self._block.action, action)

    def _under_way(self) -> Spline | None:
        if self._last_spline is None:
            return None
        spline, serial, end = self._last_spline
        return spline if serial == self.motion_serial and self._block.output.time < end else None

    def _axes_towards(self, motion: str, direction: ArrayLike) -> Array:
        """Return axes whose z is the direction of a motion that ends in a press."""
        heading = as_vector("direction", direction, 3)
        if not 1e-9 < np.hypot.reduce(heading) < 1e9:
            raise ContactControlError("direction must be a vector that points at the surface")
        if self.settings["robot.command_interface"] == "position":
            raise ContactControlError(f"{motion} needs an arm that takes torques")
        return np.array(pin.Quaternion.FromTwoVectors(np.eye(3)[2], heading).toRotationMatrix())

    def _follow(
        self, spline: Spline, of_poses: bool, impact: Impact = _NO_IMPACT, **fields: Any
    ) -> None:
        path, (count, size) = self._trajectory, spline.positions.shape
        path.serial, path.count = self.serial + 1, count
        path.of_poses, path.turns, path.impact = of_poses, size > 3, impact
        path.chunk, path.open_start = spline.chunk, spline.open_start
        points = self._points[:count]
        points["time"], points["value"], points["rate"] = spline.times, 0.0, 0.0
        points["value"][:, :size], points["rate"][:, :size] = spline.positions, spline.velocities
        used = Trajectory.dtype.itemsize - self._points[count:].nbytes
        library().publish(address_of(self._block.trajectory), address_of(path), used)
        self._send(Order.TRAJECTORY, True, **fields)

    def _publish_obstacles(self, settings: Settings, seen: Sequence[Shape]) -> None:
        listed = settings["limits.obstacles"]
        shapes = [*obstacle_shapes(settings.arm, listed), *seen]
        publish(self._block.surroundings, pack_surroundings(settings.arm, shapes))
        self._listed, self._seen = listed, seen

    def _checked_wrench(self, wrench: ArrayLike) -> Array:
        checked = as_vector("wrench", wrench, 6)
        for half, name in ((checked[:3], "limits.force"), (checked[3:], "limits.moment")):
            size, limit = np.hypot.reduce(half), self.settings[name]
            if size > limit:
                raise ContactControlError(f"the target wrench's {size:g} exceeds {name}, {limit:g}")
        return checked

    def _checked_joints(self, joints: ArrayLike) -> Array:
        arm = self.settings.arm
        checked = as_vector("joints", joints, len(arm.joint_names))
        lower, upper = np.maximum(arm.lower, -1e6), np.minimum(arm.upper, 1e6)
        for j in np.flatnonzero((checked < lower) | (checked > upper)):
            raise ContactControlError(
                f"the target {checked[j]:g} for {arm.joint_names[j]} is outside its range of "
                f"{lower[j]:g} to {upper[j]:g}"
            )
        return nearest_target(arm, self._block, checked)

    def _send(self, kind: Order, moves: bool = False, **fields: Any) -> None:
        self._writer.add(kind, leased=self.leasing, **fields)
        if moves:
            self._queue.motion_serial = self.serial
        self._writer.publish()
