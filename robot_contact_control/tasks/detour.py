"""A minimal planner. It knows no obstacles: it lifts the tool, crosses over and comes down."""

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm
from robot_contact_control.tasks.links import movable_projection, pointing_direction
from robot_contact_control.tasks.motion import Pose, Trajectory
from robot_contact_control.tasks.paths import plannable, polyline

LIFT = 0.07  # m, more at each repeat
SPEED = 0.15  # m/s
_SAME_GOAL = 0.02  # m
_ACROSS = 0.5  # the least share of a lifting direction that must lie across the way


class DetourPlanner:
    """Each new request for the same goal gets a higher detour, until the tool has been there."""

    def __init__(self, arm: Arm, joint_margin: float = 0.05) -> None:
        self._kinematics = plannable(arm, joint_margin)
        self._goal: Array | None = None
        self._repeats = 0
        self._up = np.zeros(3)
        self._level = 0.0  # of the first start or the goal, along `_up`

    def observe(self, q: Array) -> None:
        """Take note of where the arm is."""
        if self._goal is not None and self._is_goal(self._kinematics.tool_pose(q)[0]):
            self._goal = None

    def plan(self, q: Array, goal: Pose) -> Trajectory:
        """Return a detour from `q` to `goal`, or raise if it is out of reach."""
        start = self._kinematics.tool_pose(q)[0]
        if not self._is_goal(goal.position):
            self._goal, self._repeats = goal.position, 0
            self._up = self._lifting_direction(q, goal.position - start)
            self._level = float(np.max([start, goal.position] @ self._up))
        self._repeats += 1
        height = max(self._level + self._repeats * LIFT, float(self._up @ start))
        corners = [end + (height - self._up @ end) * self._up for end in (start, goal.position)]
        return polyline(self._kinematics, q, corners, goal, SPEED)

    def _is_goal(self, position: Array) -> bool:
        return self._goal is not None and bool(np.linalg.norm(position - self._goal) < _SAME_GOAL)

    def _lifting_direction(self, q: Array, way: Array) -> Array:
        """Return back along the tool or, if that is along the way, up or else sideways."""
        arm = self._kinematics.arm
        along = way / max(float(np.linalg.norm(way)), 1e-9)
        movable = movable_projection(self._kinematics, q)
        choices = [-pointing_direction(self._kinematics, q), -arm.model.gravity.linear, *np.eye(3)]
        for choice in choices:
            up = movable @ choice / max(float(np.linalg.norm(choice)), 1e-9)
            if np.linalg.norm(np.cross(up, along)) > _ACROSS:
                return up / np.linalg.norm(up)
        return choices[0]
