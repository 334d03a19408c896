"""Targets from the user become the goal of the reference."""

from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.codes import GoalKind, Mode
from robot_contact_control.kernels.guard import begin_guard
from robot_contact_control.kernels.handover import assign, fetch
from robot_contact_control.kernels.intrinsics import kernel
from robot_contact_control.kernels.linalg import clip, copy, copy_matrix, fill
from robot_contact_control.kernels.state import State

CLOSING_RATE = 20.0  # 1/s
_SLOWEST_STREAM = 0.25  # s between poses


@kernel
def _take_pose(state: State, position: bool, orientation: bool) -> None:
    goal, command = state.goal, state.command
    interval = state.clock.now - goal.pose_time
    goal.rate = CLOSING_RATE
    if goal.kind != GoalKind.POSE:
        copy(state.reference.position, goal.position, 3)
        copy_matrix(state.reference.rotation, goal.rotation, 3, 3)
    elif interval < _SLOWEST_STREAM:  # close in no faster than poses come, or the arm stutters
        goal.rate = clip(0.7 / interval, 4.0, CLOSING_RATE)
    goal.kind, goal.pose_time = GoalKind.POSE, state.clock.now
    if position:
        copy(command.position, goal.position, 3)
    if orientation:
        copy_matrix(command.rotation, goal.rotation, 3, 3)


@kernel
def take_targets(block: Block, after: int) -> None:
    """Apply the command's targets that are newer than serial `after`. The newest motion wins."""
    state, n = block.state, block.chain.joints
    command, goal, mode = state.command, state.goal, state.chosen.mode
    if command.wrench_serial > after:
        copy(command.wrench, goal.wrench, 6)
    joint_law = mode == Mode.JOINT_IMPEDANCE or mode == Mode.POSITION
    if command.joints_serial > after:
        copy(command.joints, goal.posture, n)
        if not joint_law and goal.kind == GoalKind.JOINTS:  # only a pose leaves joints to spare
            _take_pose(state, False, False)

    joints = command.joints_serial if joint_law else 0
    pose = max(command.position_serial, command.orientation_serial)
    newest = max(joints, pose, command.trajectory_serial, command.approach_serial)
    if newest <= after:
        return
    if state.guard.travelling and newest != command.approach_serial:  # another goal calls it off
        fill(0.0, goal.wrench, 6)
    goal.trajectory_pending = newest == command.trajectory_serial
    if newest == joints:
        goal.kind, goal.rate = GoalKind.JOINTS, CLOSING_RATE
        copy(command.joints, goal.joints, n)
    elif newest == command.approach_serial:
        _take_pose(state, False, command.orientation_serial > after)
        begin_guard(state)
    elif newest == pose:
        _take_pose(state, command.position_serial > after, command.orientation_serial > after)


@kernel
def start_pending_trajectory(block: Block) -> None:
    """Start the trajectory that the command names, as soon as a whole copy of it is here."""
    state = block.state
    inbox, goal = state.inbox, state.goal
    if not goal.trajectory_pending:
        return
    seen = inbox.trajectory_sequence
    sequence = fetch(block.trajectory, seen, inbox.trajectory)
    if sequence != seen and inbox.trajectory.serial == state.command.trajectory_serial:
        inbox.trajectory_sequence = sequence
        assign(inbox.trajectory, state.trajectory)
        goal.kind, goal.rate, goal.trajectory_pending = GoalKind.TRAJECTORY, CLOSING_RATE, False
        goal.trajectory_time, goal.segment = 0.0, 0
