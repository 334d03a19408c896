"""Records what the arm was asked for, before any filter, limit or constraint.

A target counts as it was sent, and stays until the next. A trajectory or a chunk counts where its
spline is now. Under a velocity alone, the pose is the goal that this has moved.
"""

from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import GoalKind
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.maths.geometry import linear, norm, to_quaternion
from robot_contact_control.kernels.maths.kinematics import locate
from robot_contact_control.kernels.maths.linalg import (
    all_within,
    copy,
    fill,
    multiply,
    scale,
    subtract,
)


@kernel
def _record_pose(block: Block) -> None:
    goal, feed, out = block.state.goal, block.state.feed, block.output
    copy(goal.posture, out.commanded_joints, block.chain.joints)
    copy(goal.position, out.commanded_position, 3)
    to_quaternion(goal.rotation, out.commanded_orientation)
    if feed.position.length > 0:
        copy(feed.position.offer.value, out.commanded_position, 3)
    if feed.orientation.length > 0:
        copy(feed.orientation.offer.value, out.commanded_orientation, 4)
        scale(-1.0 if out.commanded_orientation[3] < 0.0 else 1.0, out.commanded_orientation, 4)


@kernel
def _record_joints(block: Block) -> None:
    """The tool's pose is worked out anew only when the joints have changed."""
    state, out, n = block.state, block.output, block.chain.joints
    located, change = state.commanded, scratch(MAX_JOINTS)
    copy(state.goal.joints, out.commanded_joints, n)
    if state.feed.joints.length > 0:
        copy(state.feed.joints.offer.value, out.commanded_joints, n)
    subtract(out.commanded_joints, located.q, change, n)
    if not all_within(change, 0.0, n) or norm(linear(located.rotation[0])) == 0.0:
        copy(out.commanded_joints, located.q, n)
        locate(block.chain, located)
    copy(located.position, out.commanded_position, 3)
    to_quaternion(located.rotation, out.commanded_orientation)


@kernel
def record_commanded(block: Block) -> None:
    """Fill the record's `commanded_` fields. An arm that is not under control is asked nothing."""
    state, out, n = block.state, block.output, block.chain.joints
    feed, rate = state.feed, scratch(MAX_JOINTS)
    copy(state.wanted.impedance_stiffness, out.commanded_stiffness, 6)
    if not state.machine.enabled:
        copy(out.q, out.commanded_joints, n)
        copy(out.tool_position, out.commanded_position, 3)
        copy(out.tool_orientation, out.commanded_orientation, 4)
        fill(0.0, out.commanded_twist, 6)
        fill(0.0, out.commanded_wrench, 6)
        return
    copy(state.goal.wrench, out.commanded_wrench, 6)
    copy(feed.rate, rate, MAX_JOINTS)
    if feed.jog.messages.count > 0 and not all_within(rate, 0.0, MAX_JOINTS):
        copy(feed.jog.sent.rate, rate, MAX_JOINTS)
    if state.goal.kind == GoalKind.POSE:
        _record_pose(block)
        copy(rate, out.commanded_twist, 6)
    else:
        _record_joints(block)
        multiply(state.commanded.jacobian, rate, out.commanded_twist, 6, n)
