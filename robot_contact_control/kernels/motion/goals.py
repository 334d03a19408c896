"""Targets from the user become the goal of the reference, or feed it."""

from robot_contact_control.kernels.compile.intrinsics import (
    address,
    clear,
    copy_bytes,
    kernel,
    scratch,
    size_of,
)
from robot_contact_control.kernels.exchange.mailboxes import fetch_part
from robot_contact_control.kernels.laws.table import Trait
from robot_contact_control.kernels.laws.traits import mode_has
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import GoalKind, Order
from robot_contact_control.kernels.layout.fields import MAX_JOINTS, MAX_WAYPOINTS
from robot_contact_control.kernels.layout.inputs import Command
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.layout.strike import Stage
from robot_contact_control.kernels.maths.geometry import excess, pose_error
from robot_contact_control.kernels.maths.linalg import all_within, copy, copy_matrix
from robot_contact_control.kernels.motion.bounds import speed_ratio
from robot_contact_control.kernels.motion.cadence import continues
from robot_contact_control.kernels.motion.feed import drop_tracks, offer_joints, offer_pose
from robot_contact_control.kernels.motion.guarded_approach import (
    begin_approach,
    call_off,
    end_approach,
)
from robot_contact_control.kernels.motion.jog import take_velocity
from robot_contact_control.kernels.motion.slack import take_up_slack
from robot_contact_control.kernels.motion.strike import begin_strike
from robot_contact_control.kernels.motion.trajectory import begin_trajectory

_SAME_POSE = 0.002  # m or rad


@kernel
def aims_at_joints(state: State, command: Command) -> bool:
    """Tell whether a command's joints are the goal, and not only the posture."""
    return command.has_joints and mode_has(state.chosen.mode, Trait.JOINT_TARGETS)


@kernel
def is_jog(state: State, command: Command) -> bool:
    """Tell whether a command's velocity comes without a target."""
    if aims_at_joints(state, command) or command.has_position or command.has_rotation:
        return False
    return command.has_twist or (command.has_joint_velocities and not command.has_joints)


@kernel
def _head_for_pose(state: State) -> None:
    """Make the goal a pose. Until it is changed, that is the last pose, or the reference's."""
    goal = state.goal
    if goal.kind != GoalKind.POSE:
        copy(state.reference.position, goal.position, 3)
        copy_matrix(state.reference.rotation, goal.rotation, 3, 3)
    goal.kind = GoalKind.POSE


@kernel
def _take_pose(state: State, command: Command) -> None:
    goal, change = state.goal, scratch(6)
    _head_for_pose(state)
    position = command.position if command.has_position else goal.position
    rotation = command.rotation if command.has_rotation else goal.rotation
    pose_error(position, rotation, goal.position, goal.rotation, change)
    if not all_within(change, _SAME_POSE, 6):
        goal.stalled_for = 0.0
    copy(position, goal.position, 3)
    copy_matrix(rotation, goal.rotation, 3, 3)
    offer_pose(state, command)


@kernel
def _take_jog(block: Block, command: Command) -> None:
    """A new jog starts from wherever the reference is."""
    state, tuning = block.state, block.state.gains.tuning
    jog, rate, on_joints = state.feed.jog, scratch(MAX_JOINTS), not command.has_twist
    if jog.on_joints != on_joints or not continues(jog.messages, state.clock.now):
        drop_tracks(state.feed)
        clear(jog)
        jog.on_joints, jog.moving, jog.turning = on_joints, True, not on_joints
    if on_joints:
        state.goal.kind = GoalKind.JOINTS
        copy(command.joint_velocities, rate, MAX_JOINTS)
        ratio = speed_ratio(block, state.reference, rate)
    else:
        _head_for_pose(state)
        copy(command.twist, rate, 6)
        ratio = excess(rate, tuning.limits_speed, tuning.limits_angular_speed)
    take_velocity(jog, rate, ratio, state.clock.now)


@kernel
def take_goal(block: Block, command: Command) -> None:
    """Take a target, a velocity, an approach or a trajectory."""
    state, n = block.state, block.chain.joints
    goal, jog = state.goal, is_jog(state, command)
    joints, pose = aims_at_joints(state, command), command.has_position or command.has_rotation
    if joints or pose or jog or command.kind != Order.TARGET:
        if state.approach.travelling or state.approach.strike.stage != Stage.NONE:
            call_off(state)
        goal.trajectory_pending = command.kind == Order.TRAJECTORY
        goal.trajectory_serial, goal.given = command.serial, True
    if command.kind == Order.TRAJECTORY:
        return
    if command.has_wrench:
        copy(command.wrench, goal.wrench, 6)
        if all_within(goal.wrench, 0.0, 3):
            end_approach(state)
    if command.has_joints:
        copy(command.joints, goal.posture, n)
        goal.given = state.feed.has_posture = True

    if joints:
        goal.kind = GoalKind.JOINTS
        copy(command.joints, goal.joints, n)
        offer_joints(block, command)
    elif command.kind == Order.APPROACH:
        _head_for_pose(state)
        drop_tracks(state.feed)
        clear(state.feed.jog)
        begin_approach(state, command.position, command.rotation)
    elif jog:
        _take_jog(block, command)
    elif pose or (command.has_joints and goal.kind == GoalKind.JOINTS):
        _take_pose(state, command)  # only a pose leaves joints to spare for a posture
    if (joints or pose) and not state.approach.active:
        take_up_slack(block)


@kernel
def start_pending_trajectory(block: Block) -> None:
    """Start the trajectory that the command names, as soon as a whole copy of it is here."""
    state = block.state
    inbox, goal, path = state.inbox, state.goal, state.inbox.trajectory
    if not goal.trajectory_pending:
        return
    seen, count = inbox.trajectory_sequence, block.trajectory.content.count
    size = size_of(path) - (MAX_WAYPOINTS - min(max(count, 0), MAX_WAYPOINTS)) * size_of(
        path.points[0]
    )
    sequence = fetch_part(block.trajectory, seen, path, size)
    if sequence == seen or path.serial != goal.trajectory_serial or path.count != count:
        return
    inbox.trajectory_sequence, goal.trajectory_pending, goal.stalled_for = sequence, False, 0.0
    copy_bytes(address(state.trajectory), address(path), size)
    drop_tracks(state.feed)
    clear(state.feed.jog)
    begin_trajectory(block)
    if path.of_poses:
        _head_for_pose(state)
        copy(state.trajectory.points[0].value, goal.position, 3)
    else:
        goal.kind = GoalKind.TRAJECTORY
    if path.impact.split > 0:
        begin_strike(state)
    if not (path.of_poses and state.approach.active):
        take_up_slack(block)
