"""The motions of a `Robot` that return on arrival.

A soft arm with friction and a wrong model comes to rest millimetres from its reference. So a move
ends by shifting the reference by what the encoders say is missing, unless the arm touches anything.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.planning.motion import Pose, Trajectory
from robot_contact_control.planning.paths import plannable, polyline, progress, through
from robot_contact_control.robot.state import RobotState

if TYPE_CHECKING:
    from robot_contact_control.robot.robot import Robot

TOOL_SPEED = 0.1  # m/s
JOINT_SPEED = 0.5  # rad/s
_TURNING_LEVER = 0.1  # m that one radian of error counts for
_CLOSE = 0.001  # m, within which nothing is trimmed
_FARTHEST = 0.03  # m, beyond which the arm has not arrived
_MOST_TRIMS = 4
_SETTLING_TIME = 0.1  # s
_STALL_TIME = 10.0  # s
_PROGRESS = 1e-3  # rad or m at any joint
_GRIP_TIME = 10.0  # s
_EASING, _EASING_TIME, _MOST_EASINGS = 0.002, 0.15, 4  # m, and s
_EASED = 1.5  # N
_FALLEN = 0.8  # of the force; one that follows the tool is a hand's
_LEAST_PUSH = 0.1  # N
_AT_WIDTH = 0.002  # m


def follow(robot: "Robot", trajectory: Trajectory) -> None:
    """Follow a trajectory to its end or, after a collision, any recovery's way to the same goal."""
    if robot.recovery:
        robot.require_free()
        robot.recovery.travel(trajectory)
    else:
        robot.follow_trajectory(trajectory.times, trajectory.positions, trajectory.velocities)
        come_to_rest(robot)


def come_to_rest(robot: "Robot") -> None:
    """Wait until the newest command has been taken, and the reference has come to rest."""

    def is_under_way() -> bool:
        robot.require_free()
        if (state := robot.state).command_serial < robot.serial:
            return True
        if state.blocked:
            raise SkillError(state.message)
        return state.moving

    move_while(robot, is_under_way)


def move_while(robot: "Robot", going: Callable[[], bool], patience: float = _STALL_TIME) -> None:
    """Let time pass while `going`, and raise if the reference stands for `patience` seconds."""
    resting = robot.state
    while going():
        if np.abs((state := robot.state).reference - resting.reference).max() > _PROGRESS:
            resting = state
        elif state.time > resting.time + patience:
            raise SkillError(f"the arm has stood for {patience:g} s; is its speed slider at 0?")
        robot.tick()


def move_to(robot: "Robot", position: Array, rotation: Array | None, speed: float) -> None:
    """Take the tool to a pose in a straight line. Without `rotation` it does not turn."""
    kinematics = plannable(robot.arm, robot.link.parameters["limits.joint_margin"])
    start = robot.state.trajectory_start
    aim = Pose(position, kinematics.tool_pose(start)[1] if rotation is None else rotation)
    try:
        line = polyline(kinematics, start, [], aim, speed)
    except ContactControlError as cause:
        raise SkillError(f"there is no straight way to {position.tolist()}: {cause}") from None
    follow(robot, line)
    for trims_left in range(_MOST_TRIMS, -1, -1):
        robot.sleep(_SETTLING_TIME)
        state = robot.state
        way = position - state.position
        turn = np.zeros(3) if rotation is None else pin.log3(rotation @ state.rotation.T)
        error = max(np.linalg.norm(way), _TURNING_LEVER * np.linalg.norm(turn))
        _require_arrived(robot, float(error))
        if error < _CLOSE or not trims_left or state.in_contact or _presses(state):
            return
        aim = Pose(aim.position + way, pin.exp3(turn) @ aim.rotation)
        if np.linalg.norm(aim.position - position) > _FARTHEST:
            return
        robot.set_target(aim.position, pin.Quaternion(aim.rotation).coeffs())
        come_to_rest(robot)


def move_joints(robot: "Robot", q: Array, speed: float) -> None:
    """Take the joints to `q`, all in the same time."""
    start = robot.state.trajectory_start
    times, shares = progress(float(np.abs(q - start).max()) + 1e-9, speed)
    follow(robot, through(times, start + np.outer(shares, q - start)))
    robot.sleep(_SETTLING_TIME)
    goal = Kinematics(robot.arm).tool_pose(q)[0]
    _require_arrived(robot, float(np.linalg.norm(goal - robot.state.position)))


def grip(robot: "Robot", width: float, force: float) -> None:
    """Take the fingers to an opening, or until they hold something."""
    robot.set_grip(width, force)
    robot.sleep(_SETTLING_TIME)  # after which `holding` is of this command
    robot.wait_until(
        lambda state: (
            abs(state.opening - width) < _AT_WIDTH or (state.holding and width < state.opening)
        ),
        _GRIP_TIME,
        f"the fingers have not reached {width:g} m, nor do they hold anything; check that there "
        "is a gripper, that it opens so far, and that it reports its state",
    )


def ease_off(robot: "Robot", step: Array) -> None:
    """Step back until the force is gone. A weight that the model lacks sets the tool down again."""
    robot.expect_contact()
    first = robot.state.external_wrench[:3] @ step
    for _ in range(_MOST_EASINGS):
        robot.set_target(robot.state.reference_position + step)
        robot.let_pass(_EASING_TIME)
        if robot.trouble:
            return
        if not _EASED * _EASING < robot.state.external_wrench[:3] @ step < _FALLEN * first:
            break
    robot.expect_contact(False)


def way_off(state: RobotState) -> Array | None:
    """Return a short step against the robot's own press, whose force the joints' friction keeps."""
    push = state.target_wrench[:3] if _presses(state) else state.reference_position - state.position
    if not (state.leased and state.in_contact and push @ state.external_wrench[:3] < 0):
        return None
    return np.asarray(-_EASING * push / np.linalg.norm(push))


def _presses(state: RobotState) -> bool:
    return bool(np.linalg.norm(state.target_wrench) > _LEAST_PUSH)


def _require_arrived(robot: "Robot", error: float) -> None:
    """A target force may rightly have taken the tool elsewhere."""
    state = robot.state
    if error > _FARTHEST and not _presses(state):
        cause = (
            "a contact holds it back"
            if state.in_contact
            else f"mode {state.mode} or its stiffness does not bring it there, or another command "
            "has taken over"
        )
        raise SkillError(
            f"the tool has stopped {1e3 * error:.0f} mm from its goal: {state.message or cause}"
        )
