"""Hybrid control: force on the chosen axes of the task frame, impedance on the others."""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.detection.point_force import estimate_point_force
from robot_contact_control.kernels.laws.cartesian import (
    apply_wrench,
    tool_mobility,
)
from robot_contact_control.kernels.laws.feedforward import start_torque
from robot_contact_control.kernels.laws.force_axis import follow_approach, guide, regulate
from robot_contact_control.kernels.laws.striking import add_strike_force, is_striking
from robot_contact_control.kernels.laws.tool_spring import add_tool_spring, drop_bound_motion
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.maths.geometry import (
    linear,
    norm,
    rotate_six,
    set_column,
    unrotate,
    unrotate_six,
)
from robot_contact_control.kernels.maths.linalg import all_within, copy, multiply, smoothing
from robot_contact_control.kernels.maths.terms import match_twist
from robot_contact_control.kernels.motion.task_frame import (
    follow_surface,
    task_rotation,
    untilted_rotation,
)

_LEAST_TARGET = 0.01  # N or Nm
_SURFACE_RATE = 10.0  # 1/s
_SLIDING_SPEED = 0.01  # m/s


@kernel
def _start_torque(
    block: Block, rotation: Array, twist: Array, approach: Array, bound: Array
) -> None:
    """Feed forward the reference's motion on the motion axes.

    On the force axes, feed forward the approach, or the surface's rise under the sliding tool.
    """
    state, n = block.state, block.chain.joints
    reference, laws = state.reference, state.laws
    tool_velocity, tool_acceleration = scratch(6), scratch(6)
    velocity, acceleration = scratch(MAX_JOINTS), scratch(MAX_JOINTS)
    unrotate_six(rotation, reference.twist, tool_velocity)
    multiply(reference.jacobian, reference.a, tool_acceleration, 6, n)
    unrotate_six(rotation, tool_acceleration, tool_acceleration)
    force_axes = state.gains.structure.hybrid_force_axes
    for axis in range(6):
        if force_axes[axis] and not state.approach.travelling:
            tool_velocity[axis] = tool_acceleration[axis] = 0.0
    sliding = min(1.0, norm(linear(tool_velocity)) / _SLIDING_SPEED)
    share = smoothing(_SURFACE_RATE, state.clock.dt)
    for axis in range(6):
        if force_axes[axis] and not (state.approach.travelling or is_striking(state)):
            laws.surface_twist[axis] += share * (twist[axis] - laws.surface_twist[axis])
            tool_velocity[axis] = sliding * laws.surface_twist[axis] + approach[axis]
    rotate_six(rotation, tool_velocity, tool_velocity)
    rotate_six(rotation, tool_acceleration, tool_acceleration)
    copy(reference.v, velocity, n)
    copy(reference.a, acceleration, n)
    match_twist(state.terms, tool_velocity, velocity, n)
    match_twist(state.terms, tool_acceleration, acceleration, n)
    if not all_within(bound, 0.0, 6):
        drop_bound_motion(state, bound, velocity, n)
        drop_bound_motion(state, bound, acceleration, n)
    start_torque(block, velocity, acceleration)


@kernel
def hybrid(block: Block) -> None:
    """Compute the torque."""
    state = block.state
    force_axes = state.gains.structure.hybrid_force_axes
    rotation, jacobian, mobility = scratch(3, 3), scratch(6, MAX_JOINTS), scratch(6, 6)
    wrench, wanted, external, twist = scratch(6), scratch(6), scratch(6), scratch(6)
    follow_surface(state)
    task_rotation(state, rotation)
    source = state.terms.jacobian
    for j in range(block.chain.joints):
        velocity = unrotate(rotation, (source[0, j], source[1, j], source[2, j]))
        spin = unrotate(rotation, (source[3, j], source[4, j], source[5, j]))
        set_column(velocity, spin, jacobian, j)
    tool_mobility(block, jacobian, mobility)
    bound = scratch(6)
    add_tool_spring(state, rotation, mobility, wrench, bound)

    untilted, moving, approach = scratch(3, 3), scratch(6), scratch(6)
    untilted_rotation(state, untilted)
    unrotate_six(untilted, state.laws.wrench, wanted)
    unrotate_six(rotation, state.reference.twist, moving)
    if state.sensor.present:
        unrotate_six(rotation, state.sensor.wrench, external)
    else:
        estimate_point_force(block, jacobian, force_axes, external)
    unrotate_six(rotation, state.terms.twist, twist)
    for axis in range(6):
        if abs(wanted[axis]) < _LEAST_TARGET:  # what rounding leaves of a target on another axis
            wanted[axis] = 0.0
        mass = 1.0 / mobility[axis, axis]
        if force_axes[axis] and is_striking(state):
            add_strike_force(state, mobility, wanted[axis], -external[axis], moving, twist, wrench)
        elif force_axes[axis] and state.approach.travelling:
            wrench[axis] = guide(state, axis, moving[axis], twist[axis], mass)
        elif force_axes[axis]:
            wrench[axis] = regulate(state, axis, wanted[axis], -external[axis], twist[axis], mass)
    follow_approach(state, wanted, external, twist, approach)
    _start_torque(block, rotation, twist, approach, bound)
    apply_wrench(block, state.reference, jacobian, mobility, wrench)
