"""Stand-ins for two grippers' drivers, on fingers that an item can block."""

import time

import numpy as np
from control_msgs.action import GripperCommand, ParallelGripperCommand
from rclpy.action import ActionServer, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import JointState

SPEED = 0.1  # m/s


class Fingers:
    """`item` is the width of what is between them. `force` is what they press it with."""

    def __init__(self, node, stroke, topic, rate):
        self.node, self.item, self.force, self.goals = node, 0.0, 0.0, []
        self.width = self.target = self.reported = stroke
        self._waiting, self._time = [], time.monotonic()
        self._states = node.create_publisher(JointState, topic, 1)
        self.reporter = node.create_timer(1 / rate, self._report)
        node.create_timer(0.01, self._move)

    def serve(self, kind, name, **options):
        group = ReentrantCallbackGroup()
        ActionServer(self.node, kind, name, self.execute, callback_group=group, **options)

    def until(self, condition):
        self._waiting.append((condition, future := Future(executor=self.node.executor)))
        return future

    def _move(self):
        before, self._time = self._time, time.monotonic()
        step = SPEED * (self._time - before)
        self.width = float(np.clip(self.end, self.width - step, self.width + step))
        for entry in [entry for entry in self._waiting if entry[0]()]:
            self._waiting.remove(entry)
            entry[1].set_result(None)

    @property
    def end(self):
        return max(self.target, self.item)

    def _report(self):
        self.reported, message = self.width, self.state()
        message.header.stamp = self.node.get_clock().now().to_msg()
        self._states.publish(message)


class FrankaHand(Fingers):
    """franka_ros2, franka_gripper/src/gripper_action_server.cpp: onExecuteGripperCommand,
    executeGripperCommand and publishGripperState, with config/franka_gripper_node.yaml.

    That a failed grasp stops squeezing, and that one fails while holding, is the Hand's firmware.
    """

    def __init__(self, node):
        super().__init__(node, 0.0799, "franka_gripper/joint_states", 15)
        self.serve(GripperCommand, "franka_gripper/gripper_action")

    def state(self):
        names = ["fr3_finger_joint1", "fr3_finger_joint2"]
        return JointState(name=names, position=[self.width / 2] * 2, effort=[0.0, 0.0])

    async def execute(self, handle):
        width, force = 2 * handle.request.command.position, handle.request.command.max_effort
        self.goals.append((width, force))
        good = 0 <= width <= 0.0799
        if good and abs(width - self.reported) >= 1e-4:
            grasp, holding = width < self.reported, self.force > 0
            self.force, self.target = 0.0, 0.0 if grasp else width
            await self.until(lambda: self.width == self.end)
            good = not grasp or (abs(self.width - width) < 0.005 and not holding)
            self.force, self.target = (force, 0.0) if grasp and good else (0.0, self.width)
        handle.succeed() if good else handle.abort()
        return GripperCommand.Result(position=self.reported, reached_goal=good)


class Robotiq(Fingers):
    """ros2_controllers, parallel_gripper_action_controller_impl.hpp: goal_callback,
    accepted_callback and check_for_success, with allow_stalling as in ros2_kortex's
    ros2_controllers.yaml. kortex_driver's readGripperPosition reads no velocity, so a stall is
    declared stall_timeout after the goal, even on the move. A short one shows that.
    """

    def __init__(self, node):
        super().__init__(node, 0.085, "joint_states", 100)
        self.serve(
            ParallelGripperCommand,
            "robotiq_gripper_controller/gripper_cmd",
            goal_callback=lambda goal: (
                GoalResponse.ACCEPT if len(goal.command.position) == 1 else GoalResponse.REJECT
            ),
        )

    @property
    def angle(self):
        return 0.8 * (1 - self.width / 0.085)

    def state(self):
        names = ["joint_1", "robotiq_85_left_knuckle_joint"]
        return JointState(name=names, position=[1.0, self.angle], effort=[3.0, np.nan])

    async def execute(self, handle):
        (angle,), timeout = handle.request.command.position, time.monotonic() + 0.2
        self.goals.append((angle, *handle.request.command.effort))
        self.target = 0.085 * (1 - angle / 0.8)
        await self.until(lambda: abs(angle - self.angle) < 0.01 or time.monotonic() > timeout)
        reached = abs(angle - self.angle) < 0.01
        handle.succeed()
        return ParallelGripperCommand.Result(reached_goal=reached, stalled=not reached)
