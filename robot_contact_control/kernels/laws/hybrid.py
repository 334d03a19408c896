"""Hybrid control: force on the chosen axes of the task frame, impedance on the others.

On a force axis F = feed-forward + k_i ∫ (F_target - F) dt - b v, with b in proportion to the
effective mass. The integrand is clipped to what a speed cap leaves, which is the anti-windup: with
no surface, the same integrator holds the tool at `hybrid.approach_speed`.
"""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.geometry import (
    linear,
    norm,
    rotate_six,
    set_column,
    unrotate,
    unrotate_six,
)
from robot_contact_control.kernels.intrinsics import kernel, scratch
from robot_contact_control.kernels.laws.cartesian import (
    apply_wrench,
    spring_bounds,
    spring_damper,
    tool_mobility,
    tracking_error,
)
from robot_contact_control.kernels.laws.feedforward import start_torque
from robot_contact_control.kernels.laws.touch import feed_forward
from robot_contact_control.kernels.linalg import clip, copy, multiply, smoothing
from robot_contact_control.kernels.modal import frequency_ceiling
from robot_contact_control.kernels.point_force import estimate_point_force
from robot_contact_control.kernels.shapes import MAX_JOINTS
from robot_contact_control.kernels.state import State
from robot_contact_control.kernels.task import task_rotation
from robot_contact_control.kernels.terms import match_twist

FOLLOWING_SPEED = 0.05  # m/s added to the cap in contact, to follow a surface that falls away
TURNING_LEVER = 0.1  # m: turns the speed caps into rad/s
_INTEGRAL_SHARE = 0.5  # of `limits.force` and `limits.moment`
_LEAST_TARGET = 0.01  # N or Nm
_FREE_SHARE = 0.7  # of the approach speed: any slower, and something may be in the way
_PRESSED_SHARE = 0.7  # of the target force, which counts as contact without a sensor
_LEAST_PRESS = 1.5  # times `detector.sensor_threshold`, likewise
_PRESSING_RATE = 50.0  # 1/s
_SURFACE_RATE = 10.0  # 1/s
_SLIDING_SPEED = 0.01  # m/s


@kernel
def _regulate(
    state: State, axis: int, wanted: float, applied: float, speed: float, mass: float
) -> float:
    """Return the force to command on one force axis."""
    tuning, laws = state.gains.tuning, state.laws
    rate = min(tuning.hybrid_damping_rate, frequency_ceiling(state))
    damping = rate * mass
    forward = feed_forward(state, axis, wanted, applied)
    touching = forward / wanted if wanted != 0.0 else 0.0
    advance = tuning.hybrid_approach_speed + FOLLOWING_SPEED * touching**2
    retreat = 0.5 * tuning.limits_speed if state.detector.in_contact else advance
    lever = 1.0 if axis < 3 else TURNING_LEVER
    upper = (advance if wanted > 0.0 else retreat) / lever
    lower = -(advance if wanted < 0.0 else retreat) / lever
    error = wanted - applied
    if wanted == 0.0:  # no surface to seek: stay put, and give way to a force beyond doubt
        sensed = state.sensor.present and abs(applied) > 2.0 * tuning.admittance_deadband * lever
        error = (error if sensed or state.detector.in_contact else 0.0) - damping * speed
    error = clip(error, damping * (lower - speed), damping * (upper - speed))
    gain = min(tuning.hybrid_integral_gain, 0.6 * rate)  # stable only while below the damping rate
    bound = _INTEGRAL_SHARE * (tuning.limits_force if axis < 3 else tuning.limits_moment)
    laws.integral[axis] = clip(laws.integral[axis] + gain * error * state.clock.dt, -bound, bound)
    return forward + laws.integral[axis] - damping * speed


@kernel
def _follow_approach(
    state: State, wanted: Array, external: Array, twist: Array, out: Array
) -> None:
    """Write the velocity of the approach, and tell the detector how far it has come."""
    laws, speed = state.laws, state.gains.tuning.hybrid_approach_speed
    least = _LEAST_PRESS * state.detector_gains.detector_sensor_threshold
    pressing, laws.approaching = 0.0, False
    for axis in range(3):
        if state.gains.structure.hybrid_force_axes[axis] and wanted[axis] != 0.0:
            sign = 1.0 if wanted[axis] > 0.0 else -1.0
            applied = -sign * external[axis]
            pressing = max(pressing, applied / max(_PRESSED_SHARE * abs(wanted[axis]), least))
            if not state.detector.in_contact:
                out[axis] = sign * speed
                laws.approaching |= sign * twist[axis] > _FREE_SHARE * speed
    pressing = 0.0 if state.sensor.present else pressing
    laws.pressing += smoothing(_PRESSING_RATE, state.clock.dt) * (pressing - laws.pressing)


@kernel
def _start_torque(block: Block, rotation: Array, twist: Array, approach: Array) -> None:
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
        if force_axes[axis]:
            tool_velocity[axis] = tool_acceleration[axis] = 0.0
    sliding = min(1.0, norm(linear(tool_velocity)) / _SLIDING_SPEED)
    share = smoothing(_SURFACE_RATE, state.clock.dt)
    for axis in range(6):
        if force_axes[axis]:
            laws.surface_twist[axis] += share * (twist[axis] - laws.surface_twist[axis])
            tool_velocity[axis] = sliding * laws.surface_twist[axis] + approach[axis]
    rotate_six(rotation, tool_velocity, tool_velocity)
    rotate_six(rotation, tool_acceleration, tool_acceleration)
    copy(reference.v, velocity, n)
    copy(reference.a, acceleration, n)
    match_twist(state.terms, tool_velocity, velocity, n)
    match_twist(state.terms, tool_acceleration, acceleration, n)
    start_torque(block, velocity, acceleration)


@kernel
def hybrid(block: Block) -> None:
    """Compute the torque."""
    state = block.state
    tuning, force_axes = state.gains.tuning, state.gains.structure.hybrid_force_axes
    rotation, jacobian, mobility = scratch(3, 3), scratch(6, MAX_JOINTS), scratch(6, 6)
    error, error_rate, stiffness, wrench = scratch(6), scratch(6), scratch(6), scratch(6)
    wanted, external, twist = scratch(6), scratch(6), scratch(6)
    task_rotation(state, rotation)
    source = state.terms.jacobian
    for j in range(block.chain.joints):
        velocity = unrotate(rotation, (source[0, j], source[1, j], source[2, j]))
        spin = unrotate(rotation, (source[3, j], source[4, j], source[5, j]))
        set_column(velocity, spin, jacobian, j)
    tool_mobility(block, jacobian, mobility)
    tracking_error(state, state.reference, rotation, error, error_rate)
    for axis in range(6):
        stiffness[axis] = 0.0 if force_axes[axis] else tuning.impedance_stiffness[axis]
    ratio, bounds = tuning.impedance_damping_ratio, spring_bounds(state)
    spring_damper(state, stiffness, ratio, mobility, error, error_rate, bounds, wrench)

    unrotate_six(rotation, state.laws.wrench, wanted)
    if state.sensor.present:
        unrotate_six(rotation, state.sensor.wrench, external)
    else:
        estimate_point_force(block, jacobian, force_axes, external)
    unrotate_six(rotation, state.terms.twist, twist)
    for axis in range(6):
        if abs(wanted[axis]) < _LEAST_TARGET:  # what rounding leaves of a target on another axis
            wanted[axis] = 0.0
        if force_axes[axis]:
            mass = 1.0 / mobility[axis, axis]
            wrench[axis] = _regulate(state, axis, wanted[axis], -external[axis], twist[axis], mass)
    approach = scratch(6)
    _follow_approach(state, wanted, external, twist, approach)
    _start_torque(block, rotation, twist, approach)
    apply_wrench(block, state.reference, jacobian, mobility, wrench)
