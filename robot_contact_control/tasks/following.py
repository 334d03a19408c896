"""Hands trajectories to the controller, and keeps track of the last one."""

from collections.abc import Callable

import numpy as np

from robot_contact_control.kernels.codes import Mode
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.tasks.motion import ArmState, Trajectory
from robot_contact_control.tasks.retiming import braked, time_at

_ARRIVED = 0.05  # rad


class Follower:
    """Knows when the motion that was sent last is over, and how to stop it early."""

    def __init__(self, kinematics: Kinematics, send: Callable[[Trajectory], None]) -> None:
        self._kinematics, self._send = kinematics, send
        self._trajectory: Trajectory | None = None
        self._sent = self._due = 0.0
        self._serial = -1

    def follow(self, arm: ArmState, trajectory: Trajectory) -> None:
        """Start a trajectory."""
        self._trajectory, self._serial = trajectory, arm.command_serial
        self._sent, self._due = arm.time, arm.time + float(trajectory.times[-1])
        self._send(trajectory)

    def expect(self, arm: ArmState, duration: float) -> None:
        """Take note of a motion that someone else sent, and that takes at least this long."""
        self._trajectory, self._serial, self._due = None, -1, arm.time + duration

    def brake(self, arm: ArmState, acceleration: float) -> None:
        """Stop along the trajectory, or where the reference is if that is not known."""
        trajectory = self._trajectory
        if trajectory is None or len(trajectory.times) < 2 or self.is_over(arm):
            self.follow(arm, Trajectory(np.zeros(1), arm.trajectory_start[np.newaxis]))
            return
        time = time_at(trajectory, arm.reference, arm.time - self._sent)
        stop = braked(self._kinematics, trajectory, time, acceleration)
        if np.allclose(arm.within_reach(stop.positions[0]), stop.positions[0]):
            self.follow(arm, stop)
        else:
            self._trajectory = None
            self.brake(arm, acceleration)

    def is_over(self, arm: ArmState) -> bool:
        """Tell whether the motion was taken, and the reference is at rest again."""
        return arm.command_serial > self._serial and arm.time >= self._due and not arm.moving

    def fell_short(self, arm: ArmState) -> bool:
        """Tell whether a trajectory ended elsewhere. An admittance may rightly have given way."""
        if self._trajectory is None or arm.mode in (Mode.ADMITTANCE, Mode.FLOAT):
            return False
        return bool(np.abs(arm.reference - self._trajectory.positions[-1]).max() > _ARRIVED)

    def is_ignored(self, arm: ArmState, patience: float) -> bool:
        """Tell whether the controller has still not taken it, this long after it should end."""
        return arm.command_serial <= self._serial and self.is_overdue(arm, patience)

    def is_overdue(self, arm: ArmState, patience: float) -> bool:
        """Tell whether it should have ended this long ago."""
        return arm.time > self._due + patience
