"""`ContactControl/Arm-v0`: any `Robot` as a Gymnasium environment. Needs Gymnasium."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike, NDArray

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import ContactControlError, SkillError, unknown_name
from robot_contact_control.learning.driver import SOFTEST, STIFFEST, Action, Driver, observe
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState

ACTIONS = ("twist", "pose", "joints")
POSE_RANGE, TURN_RANGE = 0.15, 0.5  # m and rad to each side of the start
_BOUND = 1e4  # on each entry of an observation
Observation = dict[str, NDArray[np.float32]]


class ArmEnv(gymnasium.Env[Any, Any]):
    """Each entry of an action is from -1 to 1. The arm is left alone until the first `reset`.

    `reward` and `success` are functions of the robot's state. `prepare` is given the robot at the
    end of each `reset`, to set up the task. Without a `robot` it simulates one of its own.
    """

    def __init__(
        self,
        robot: Robot | None = None,
        rate: float = 20.0,
        action: str = "twist",
        *,
        contact: bool = False,
        stiffness: bool = False,
        gripper: bool = False,
        reward: Callable[[RobotState], float] | None = None,
        success: Callable[[RobotState], object] | None = None,
        prepare: Callable[[Robot], object] | None = None,
    ) -> None:
        if action not in ACTIONS:
            raise unknown_name("action", action, ACTIONS)
        for name, function in (("reward", reward), ("success", success), ("prepare", prepare)):
            if function is not None and not callable(function):
                raise ContactControlError(f"{name} must be a function, got {function!r:.80}")
        self._owns_robot = robot is None
        self.robot = Robot.simulate() if robot is None else robot
        self.driver = Driver(self.robot, rate, contact, stiffness)
        self._kind, self._stiffness, self._gripper = action, stiffness, bool(gripper)
        self._reward, self._success, self._prepare = reward, success, prepare
        self._motions = len(self.robot.arm.joint_names) if action == "joints" else 6
        self._size = self._motions + 6 * stiffness + self._gripper
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (self._size,))
        self.observation_space = gymnasium.spaces.Dict(
            {
                name: gymnasium.spaces.Box(-_BOUND, _BOUND, part.shape)
                for name, part in self._observation(self.robot.state, SOFTEST).items()
            }
        )
        self._episodes, self._outcome = 0, ""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Take the arm back to where it was at the first reset. A fault is left to a person."""
        super().reset(seed=seed)
        robot, driver = self.robot, self.driver
        robot.end_episode()
        self._outcome = "reset failed"
        driver.go_home() if driver.started else driver.start()
        if self._prepare is not None:
            self._prepare(robot)
        self._episodes, self._outcome = self._episodes + 1, ""
        robot.start_episode(f"episode {self._episodes}")
        state = robot.state
        return self._observation(state, driver.stiffness), self._info(state)

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Act for one period. Once an episode has ended, actions move nothing until a `reset`."""
        robot, driver = self.robot, self.driver
        if not driver.started:
            raise ContactControlError("no episode is under way: call reset first")
        values = as_vector("the action", action, self._size).clip(-1.0, 1.0)
        try:
            if not self._outcome:
                driver.send(self._decoded(values))
        except SkillError:
            driver.wait()  # a live arm may refuse before its state shows why
            if not robot.trouble:
                raise
        driver.wait()
        state = robot.state
        if not self._outcome and (outcome := self._outcome_at(state)):
            self._outcome = outcome
            driver.pause()
            robot.end_episode(outcome)
        reward = float(self._reward(state)) if self._reward else 0.0
        observation = self._observation(state, driver.stiffness)
        return observation, reward, bool(self._outcome), False, self._info(state)

    def close(self) -> None:
        """Let go of the arm, and give it its parameters back."""
        if self.driver.started and not self.robot.closed:
            self.robot.end_episode()
        self.driver.close()
        if self._owns_robot:
            self.robot.close()

    def _outcome_at(self, state: RobotState) -> str:
        if self.robot.trouble:
            return state.fault or "reflex"
        return "success" if self._success and self._success(state) else ""

    def _info(self, state: RobotState) -> dict[str, Any]:
        return {
            "outcome": self._outcome,
            "is_success": self._outcome == "success",
            "message": state.message,
            "constraint": state.constraint or "",
        }

    def _observation(self, state: RobotState, stiffness: Array) -> Observation:
        parts = observe(state)
        if self._stiffness:
            parts["stiffness"] = stiffness
        if self._gripper:
            parts["opening"] = np.array([state.opening])
        return {name: part.clip(-_BOUND, _BOUND).astype(np.float32) for name, part in parts.items()}

    def _decoded(self, values: Array) -> Action:
        driver, motion, rest = self.driver, values[: self._motions], values[self._motions :]
        parts: dict[str, Any] = {}
        if self._kind == "twist":
            parts["twist"] = motion * np.repeat([driver.speed, driver.turning], 3)
        elif self._kind == "pose":
            parts["pose"] = self._pose(motion)
        else:
            arm, home = self.robot.arm, driver.home.reference
            lower = np.where(np.isfinite(arm.lower), arm.lower, home - np.pi)
            upper = np.where(np.isfinite(arm.upper), arm.upper, home + np.pi)
            parts["joints"] = _about(home, lower, upper, motion)
        if self._stiffness:
            parts["stiffness"] = SOFTEST * (STIFFEST / SOFTEST) ** ((rest[:6] + 1) / 2)
        if self._gripper:
            parts["opening"] = driver.limits["task.hand.opening"] * (rest[-1] + 1) / 2
        return Action(**parts)

    def _pose(self, motion: Array) -> pin.SE3:
        home, limits, reach = self.driver.home, self.driver.limits, self.robot.arm.reach
        start = home.reference_position
        sides = np.array([limits["limits.workspace.min"], limits["limits.workspace.max"]])
        usual = start + np.array([[-POSE_RANGE], [POSE_RANGE]])
        lower, upper = np.where(np.abs(sides - start) < 2 * reach, sides, usual)
        rotation = pin.Quaternion(home.reference_orientation).matrix()
        position = _about(start, lower, upper, motion[:3])
        return pin.SE3(pin.exp3(TURN_RANGE * motion[3:]) @ rotation, position)


def _about(start: Array, lower: Array, upper: Array, shares: Array) -> Array:
    """Map -1, 0 and 1 to `lower`, `start` and `upper`, so that an action of zeros moves nothing."""
    return start + shares * np.where(shares < 0, start - lower, upper - start)
