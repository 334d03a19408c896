"""The checks that a trajectory must pass before the supervisor hands it on."""

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.trajectories import prepare
from robot_contact_control.tasks.motion import Pose, Trajectory

ANGLE_TOLERANCE = 0.05  # rad
_CLOCK_SKEW = 0.1  # s by which the planner's clock may be behind
_POSE_JOINTS = 6  # fewer cannot set both position and orientation


class TrajectoryChecker:
    """Each check raises a ContactControlError that says what is wrong."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._kinematics = Kinematics(settings.arm)

    def end_of(self, trajectory: Trajectory, q: Array) -> Pose:
        """Return the tool's last pose, if the controller would take this trajectory at `q`."""
        times, positions = trajectory.times, trajectory.positions
        spline = prepare(self._settings, q, times, positions, trajectory.velocities)
        return Pose(*self._kinematics.tool_pose(spline.positions[-1]))

    def check_plan(
        self, plan: Trajectory, q: Array, goal: Pose, tolerance: float, requested: float
    ) -> None:
        """Check an answer to the request for `goal` that was stamped `requested`."""
        if not len(plan.times):
            raise ContactControlError("the planner found no way to the goal")
        if plan.stamp is not None and plan.stamp < requested - _CLOCK_SKEW:
            raise ContactControlError(
                f"the plan is stale: it is {requested - plan.stamp:.3f} s older than the request"
            )
        end = self.end_of(plan, q)
        distance = float(np.linalg.norm(end.position - goal.position))
        angle = float(np.linalg.norm(pin.log3(end.rotation @ goal.rotation.T)))
        if distance > tolerance or (angle > ANGLE_TOLERANCE and len(q) >= _POSE_JOINTS):
            raise ContactControlError(
                f"the plan ends {1e3 * distance:.0f} mm and {np.degrees(angle):.0f}° from the goal"
            )
