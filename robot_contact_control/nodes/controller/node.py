"""The contact_controller node: owns the block, the gains and the targets. It computes no torque."""

import importlib.util
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter as RosParameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.kernels.layout.block import Record
from robot_contact_control.nodes.base import health
from robot_contact_control.nodes.base.arm_node import ArmNode
from robot_contact_control.nodes.base.diagnostics import OK, WARN
from robot_contact_control.nodes.base.schema import HOSTING, PUBLISHING
from robot_contact_control.nodes.base.subscriptions import subscribe_to_stream
from robot_contact_control.nodes.controller.cycle_link import CycleLink
from robot_contact_control.nodes.controller.obstacle_feed import ObstacleFeed
from robot_contact_control.nodes.controller.robots import Robots
from robot_contact_control.nodes.controller.services import Services
from robot_contact_control.nodes.hand.topics import HandTopics
from robot_contact_control.nodes.loop.process import start_loop
from robot_contact_control.nodes.messages.frames import Frames
from robot_contact_control.nodes.messages.values import (
    joint_message,
    pose_message,
    to_stamp,
    twist_message,
)
from robot_contact_control.nodes.streams.stamps import Stamps
from robot_contact_control.nodes.streams.targets import Targets
from robot_contact_control.parameters.schema import CONTROLLER
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.interface import SIMULATORS
from robot_contact_control.realtime.setup import keep_setup

_WARM_CYCLES = 50  # that our own loop runs under the plant's stop before it may be activated
_LOOP_EXIT_TIME = 2.0  # s


class ContactController(LifecycleNodeMixin, ArmNode):
    """Configures itself as soon as it knows the arm, and activates itself if `autostart` is set."""

    def __init__(self) -> None:
        ArmNode.__init__(self, "contact_controller", (*CONTROLLER, *HOSTING, *PUBLISHING))
        LifecycleNodeMixin.__init__(self)
        self.given.setdefault("autostart", self.given.get("host", "mujoco") in SIMULATORS)
        self._link: CycleLink | None = None
        self._loop: subprocess.Popen[bytes] | None = None
        self._failure = ContactControlError("the node is still waiting for robot_description")
        self._published: Any = None
        self._starting = False
        self._action: Any = None
        self._gripper: Any = None
        self._simulated: Any = None
        self._guard_transitions()

    @property
    def link(self) -> CycleLink:
        """The link to the cycle. Raises while the node is not configured."""
        if self._link is None:
            raise ContactControlError("the controller is not configured")
        return self._link

    def adapted(self, settings: Settings) -> Settings:
        """Fit the settings to a simulator, and refuse those that a Franka would act wrongly on."""
        if (host := settings["host"]) in SIMULATORS:
            from robot_contact_control.nodes.loop import simulated

            self._simulated = simulated
            return simulated.fitted(self, settings)
        if host == "franka" and not settings["host_address"]:
            raise ContactControlError("host franka needs host_address")
        takes_torque = settings["robot.command_interface"] == "effort"
        if host == "franka" and not (settings["robot.adds_gravity"] and takes_torque):
            raise ContactControlError(
                "host franka needs robot.adds_gravity true and robot.command_interface effort"
            )
        return settings

    def on_arm(self) -> None:
        """Create the topics and services, and configure."""
        keep_setup(self.memory, self.settings)
        self._frames = Frames(self, self.settings.arm)
        self._create_topics()
        self._create_actions()
        Services(self, lambda: self.link, self._end_hold)
        self._robots = Robots(self, lambda: self.link, self._before_command)
        if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
            raise self._failure
        self._starting = self.settings["autostart"]
        self._targets.starting = self._starting and not self.link.has_host
        if self.link.commander.enabled:
            self._starting = False
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Create the block and start the loop, or take over from a controller that has died."""
        return self._attempt(self._configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Hold the present pose. An arm that is taken over stays in its hold until a reset."""
        return self._attempt(self._activate)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Leave the arm to the plant's own stop."""
        self.link.commander.deactivate()
        self.link.confirm()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Let go of the block. Our own loop then ends."""
        self._release(deactivate=True)
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def on_exit(self) -> None:
        """End a simulation that is this node's alone. Any other arm goes to the safe hold."""
        simulated = self._link is not None and self.settings["host"] in SIMULATORS
        self._release(deactivate=simulated and not self.lifetime.owner)

    def is_active(self) -> bool:
        """Return whether the arm is under control, or about to be."""
        link = self._link
        return link is not None and (link.commander.enabled or bool(link.block.output.enabled))

    def on_settings(self, settings: Settings) -> None:
        """Hand new gains to the cycle."""
        if settings["host"] != "external":
            for name, parameter in settings.schema.items():
                if parameter.fixed and settings[name] != self.settings[name]:
                    raise ContactControlError(f"with our own loop, {name} is set only at the start")
        if self._link is not None:
            self._link.commander.set_gains(settings)

    def on_tick(self) -> None:
        """Show life, watch the streams and the host, and publish."""
        if (link := self._link) is None:
            self._watch_goals()
            self.diagnostics.update(OK, "unconfigured", dict)
            return
        link.shared.beat()
        link.refresh()
        record, before = link.record, self._published
        if fresh := record is not None and record is not before:
            self._published = record
            self._publish(self._published)
        self._robots.watch(fresh)
        self._obstacles.update(link)
        self._watch_goals()
        if self._gripper is not None:
            self._gripper.watch()
        if self._loop is not None and self._loop.poll() and link.record is None:
            failure = RunError if self._loop.returncode != 2 else ContactControlError
            raise failure("the control loop could not start")
        if self._starting and self._can_activate():
            self.trigger_activate()
        if self.diagnostics.is_due() and not self.lifetime.signalled:
            level, text = health.controller_summary(link)
            if level == OK and (warning := self._hand.warning(link)):
                level, text = WARN, warning
            if level == OK and self._obstacles.warning:
                level, text = WARN, f"an obstacle is not avoided: {self._obstacles.warning}"
            self.diagnostics.update(level, text, self._values)

    def _configure(self) -> None:
        if not self.has_parameter("mode"):
            raise self._failure
        link = self._link = CycleLink(self.get_namespace(), self.settings)
        if self.settings["host"] != "external" and not link.has_host:
            self._loop = start_loop(
                link.shared.path, self.settings, self._camera.writer if self._camera else None
            )
        # Trajectories need it. Now the loop starts meanwhile; later it would cost heartbeats.
        importlib.import_module("scipy.interpolate")

    def _can_activate(self) -> bool:
        link = self.link
        warm = link.is_cycling and link.block.written >= _WARM_CYCLES
        return self.settings["host"] == "external" or warm

    def _activate(self) -> None:
        if not self.link.commander.enabled:
            if not self._can_activate():
                raise RunError("cannot activate: the control loop is not running")
            self._end_hold()
            self.link.commander.activate()
            self.link.confirm()
        self._starting = self._targets.starting = False

    def _release(self, deactivate: bool) -> None:
        link, self._link, self._starting = self._link, None, False
        if link is None:
            return
        self._targets.starting = False
        if deactivate:
            link.commander.deactivate()
        link.shared.close()
        if self._loop is not None and not link.commander.enabled:
            self._loop.terminate()
        if self._loop is not None:
            with suppress(subprocess.TimeoutExpired):
                self._loop.wait(_LOOP_EXIT_TIME if deactivate else _LOOP_EXIT_TIME / 4)
        self._loop = None

    def _attempt(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            transition()
        except ContactControlError as error:
            self._failure = error
            self.diagnostics.refuse("transition", error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _guard_transitions(self) -> None:
        """Refuse a transition that this state lacks. rclpy would raise, and end the node."""
        service = next(each for each in self.services if each.srv_type is ChangeState)
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Any:
            with suppress(RuntimeError):
                return change_state(request, response)
            return response

        service.callback = guarded

    def _create_topics(self) -> None:
        self._targets = Targets(self, lambda: self.link, self._frames)
        self._obstacles = ObstacleFeed(self, self._frames)
        self.listen(Float64MultiArray, "target_stiffness", self._take_stiffness)
        self._stamps, readings = Stamps(), self.add_lane("readings")
        take = self.refusing("ft_sensor_wrench", self._take_reading)
        subscribe_to_stream(self, WrenchStamped, "ft_sensor_wrench", take, callback_group=readings)
        self._camera = self._simulated and self._simulated.camera_of(self)
        self._hand = HandTopics(self, lambda: self.link, self._camera is not None, readings)
        self._pose = self.create_publisher(PoseStamped, "current_pose", 10)
        self._twist = self.create_publisher(TwistStamped, "current_twist", 10)
        self._joints = self._time = None
        if self.settings["host"] != "external":
            self._joints = self.create_publisher(JointState, "joint_states", 10)
        if self.settings["host"] in SIMULATORS and self.get_parameter("use_sim_time").value:
            self._time = self.create_publisher(Clock, "/clock", 10)

    def _create_actions(self) -> None:
        gripper = self.settings["gripper_action"]
        if importlib.util.find_spec("control_msgs") is None:
            if gripper:
                raise ContactControlError("gripper_action needs the ROS package control_msgs")
            return
        from robot_contact_control.nodes.controller.trajectory_action import TrajectoryAction
        from robot_contact_control.nodes.hand.gripper import KINDS

        self._action = TrajectoryAction(self, lambda: self.link)
        if gripper:
            self._gripper = KINDS[self.settings["gripper_kind"]](self, self._hand)

    def _watch_goals(self) -> None:
        self._targets.watch()
        if self._action is not None:
            self._action.watch()

    def _end_hold(self) -> None:
        """Refuse every target that has come so far, so that none starts once the arm is free."""
        if self.link.is_latched or not (self.link.commander.enabled or self._starting):
            self.inbox.flush()
            if self._action is not None:
                self._action.flush()
        self._watch_goals()

    def _before_command(self, name: str, arguments: Mapping[str, Any]) -> None:
        if name in ("reset", "resume"):
            self._end_hold()
        elif name == "set_grip":
            self.link.commander.set_grip(**arguments)  # which checks them
            self._hand.on_request(arguments["width"], arguments["force"])

    def _take_stiffness(self, message: Float64MultiArray) -> None:
        stiffness = tuple(message.data)
        name = "impedance.stiffness_matrix" if len(stiffness) == 36 else "impedance.stiffness"
        if stiffness != self.settings[name]:
            kind = RosParameter.Type.DOUBLE_ARRAY
            change = RosParameter(name, kind, list(stiffness))
            if not (result := self.set_parameters_atomically([change])).successful:
                raise ContactControlError(result.reason)

    def _take_reading(self, message: WrenchStamped) -> None:
        if (link := self._link) is not None and link.record is not None:
            self._stamps.require_new(message.header.stamp, message.wrench)
            link.refresh()
            raw = bool(self.settings["sensor.frame"])
            link.commander.feed_sensor(self._frames.reading(message, link.q, raw))

    def _publish(self, record: Record) -> None:
        arm, time = self.settings.arm, float(record.time)
        self._hand.publish(record)
        if self._camera is not None:
            self._camera.publish()
        if self._pose.get_subscription_count():
            pose = record.tool_position, record.tool_orientation
            self._pose.publish(pose_message(*pose, arm.base_frame, time))
        if self._twist.get_subscription_count():
            self._twist.publish(twist_message(record.tool_twist, arm.base_frame, time))
        if self._joints is not None and self._joints.get_subscription_count():
            state = {"position": record.q, "velocity": record.v, "effort": record.measured_torque}
            self._joints.publish(joint_message(arm.joint_names, time, **state))
        if self._time is not None:
            self._time.publish(Clock(clock=to_stamp(time)))

    def _values(self) -> dict[str, Any]:
        return {
            "active": self.link.commander.enabled,
            **health.record_values(self.link.record),
            "obstacles": int(self.link.block.surroundings.content.count),
            **health.law_values(self.link.record),
            **health.timing_values(self.link.block.timing),
            **({"gripper": self._gripper.state} if self._gripper else {}),
        }
