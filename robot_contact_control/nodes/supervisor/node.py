"""The supervisor node: passes trajectories on, and runs recovery and pick-and-place."""

import time
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes.base.arm_node import ArmNode
from robot_contact_control.nodes.base.diagnostics import ERROR, OK, WARN
from robot_contact_control.nodes.base.inbox import Letter
from robot_contact_control.nodes.base.schema import PUBLISHING
from robot_contact_control.nodes.messages import tasks as task_messages
from robot_contact_control.nodes.messages.frames import Frames
from robot_contact_control.nodes.messages.trajectories import unpack_trajectory
from robot_contact_control.nodes.messages.values import to_seconds
from robot_contact_control.nodes.streams import coming_back, receipts
from robot_contact_control.nodes.streams.audience import Audience, ignored
from robot_contact_control.nodes.supervisor.link import NodeLink
from robot_contact_control.nodes.supervisor.plan_requests import PlanRequester
from robot_contact_control.nodes.supervisor.task_interface import TaskInterface
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.parameters.supervisor_schema import SUPERVISOR
from robot_contact_control.planning.motion import Trajectory
from robot_contact_control.planning.obstacles import Obstacle
from robot_contact_control.recovery.recovery import Recovery
from robot_contact_control.recovery.status import State
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.picking.states import TaskState

CONTROLLER = "contact_controller"
_TRAJECTORY = "joint_trajectory"
_FREE = (State.IDLE, State.MOVING, State.PLANNING)


class Supervisor(ArmNode):
    """Commands through a `Robot`. To the block it writes only a heartbeat."""

    def __init__(self) -> None:
        super().__init__("supervisor", (*SUPERVISOR, *PUBLISHING))
        self._link: NodeLink | None = None
        self._connected = False
        self._looked_at = self._held_at = 0  # ns on the wall's clock; a hold outlasted the second

    def on_arm(self) -> None:
        """Create the robot and the topics."""
        arm = self.settings.arm
        self._link = NodeLink(self)
        self._robot = Robot(self._link)
        self._frames = Frames(self, arm)
        self._requests = PlanRequester(self, self._obstacles_for, self._take_request)
        self._recovery = Recovery(self._robot, self.settings, self._requests.request)
        self._audience = Audience(self, (_TRAJECTORY,))
        self.listen(DiagnosticArray, "contact_events", self._take_events)
        self.inbox.subscribe(JointTrajectory, _TRAJECTORY, self._take_trajectory)
        self.listen(Float64MultiArray, receipts.POSES, self._take_receipt)
        self.create_service(Trigger, "~/forget_contacts", self._forget_contacts)
        self._tasks = TaskInterface(self, self._recovery, self._frames, self._require_arm)
        self._recovery.on_report.append(self._report)
        self._tasks.task.on_report.append(self._report)
        self._proceeded_at = 0.0

    def on_settings(self, settings: Settings) -> None:
        """Use new `recovery.*` values from now on. A task takes its own at its start."""
        self._recovery.settings = settings

    def on_tick(self) -> None:
        """Show life, and advance recovery and the task."""
        if self._link is None:
            return
        if self._link.block.update():
            self._connected = False
        if not self._connected:
            heard = self._link.publisher.get_subscription_count() > 0
            self._connected = heard and self.count_publishers(receipts.POSES) > 0
        self._requests.watch()
        if (arm := self._refresh()) is None:
            self.diagnostics.update(OK, f"waiting for {CONTROLLER}", dict)
            return
        if arm.time != self._proceeded_at:  # here, since callbacks come from another thread
            self._proceeded_at = arm.time
            self._tasks.task.proceed(arm)
        self._report()
        self._tasks.publish()

    def on_exit(self) -> None:
        """Let go of the block, which puts a running arm in the safe hold."""
        if self._link is not None:
            self._link.close()

    def _report(self, _: object = None) -> None:
        report, task = self._recovery.report, self._tasks.task.report
        level, text = OK, f"{report.state.value}: {report.text}"
        if task.time:
            level = WARN if task.state is TaskState.FAILED else OK
            text += f"; task {task.state.value}: {task.reason}"
        shared = self._link.block.shared if self._link is not None else None
        deactivated = shared is not None and not shared.block.command.content.enabled
        level = ERROR if report.state is State.HOLDING and not deactivated else level
        self.diagnostics.update(level, text, lambda: task_messages.report_values(report, task))

    def _refresh(self) -> RobotState | None:
        """Show recovery and the task the new cycles, if the controller can be reached."""
        before, self._looked_at = self._looked_at, time.time_ns()
        link, arm = self._link, None
        if link is not None and self._connected:
            link.read()
        while link is not None and link.waiting:
            self._robot.tick()
            arm = link.state
            self._audience.advance(arm.time, arm.enabled)
            self._audience.watch(held := self._is_held(arm))
            if held:
                self._held_at = before if link.waiting else self._looked_at
        if arm is None:
            self._audience.advance(None, active=False)
            self._audience.watch(held=True)
        return arm

    def _is_held(self, arm: RobotState) -> bool:
        return arm.latched or not arm.enabled or self._recovery.report.state not in _FREE

    def _require_arm(self) -> RobotState:
        if (arm := self._refresh()) is None:
            raise ContactControlError(f"{CONTROLLER} is not running")
        return arm

    def _obstacles_for(self, request: PoseStamped) -> Sequence[Obstacle]:
        if (arm := self._refresh()) is None:
            return self._recovery.obstacles
        return self._recovery.obstacles_for(task_messages.read_pose(self._frames, request, arm.q))

    def _forget_contacts(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._recovery.forget_contacts()
        response.success = True
        return response

    def _take_events(self, message: DiagnosticArray) -> None:
        stamp, joints = to_seconds(message.header.stamp), len(self.settings.arm.joint_names)
        for status in message.status:
            self._recovery.on_event(task_messages.read_event(status, stamp, joints))

    def _take_trajectory(self, letter: Letter) -> None:
        try:
            with self.turn.aside():
                trajectory, _ = unpack_trajectory(letter.data, self.settings.arm.joint_names)
        except ContactControlError as error:
            self._recovery.on_bad_plan(str(error))
            raise
        self._admit(trajectory, letter)
        unasked = self._recovery.report.state is not State.PLANNING
        self._recovery.on_trajectory(trajectory)
        if unasked:
            self._tasks.task.give_way()

    def _admit(self, trajectory: Trajectory, letter: Letter) -> None:
        """Apply the controller's rule for streams, from which all that is sent from here is free.

        Answers to our own requests are no stream. An ignored stream never passes for one.
        """
        if (arm := self._refresh()) is None:
            self._audience.hear(_TRAJECTORY, letter.sequence, None, held=True)
            raise ContactControlError(f"{CONTROLLER} is not running")
        target, held = (
            coming_back.farthest(self.settings.arm, trajectory, arm.q),
            self._is_held(arm),
        )
        stale = letter.received < self._held_at <= self._looked_at
        sender = self._audience.hear(_TRAJECTORY, letter.sequence, target, held or stale)
        planning = self._recovery.report.state is State.PLANNING
        answers = planning and self._requests.is_newest(trajectory.stamp)
        if held or (answers and sender.is_interrupted):
            return
        if stale:
            raise ContactControlError("it came before the end of a hold; send it again")
        names = self.settings.arm.joint_names
        if sender.is_interrupted and (text := coming_back.joints_from(arm.q, target, names)):
            raise ignored(text)
        sender.take_up(asked=planning)

    def _take_request(self, message: PoseStamped) -> None:
        if (arm := self._refresh()) is not None:
            goal = task_messages.read_pose(self._frames, message, arm.q)
            self._recovery.on_request(to_seconds(message.header.stamp), goal)

    def _take_receipt(self, message: Float64MultiArray) -> None:
        if self._refresh() is None:
            return
        if (taken := receipts.read_pose_receipt(message)) is not None:
            self._tasks.task.give_way()
            self._recovery.on_target(*taken)
        elif self._recovery.on_refused_target():
            self._tasks.task.give_way()
