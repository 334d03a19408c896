"""One force-controlled axis: F = feed-forward + k_i ∫ (F_target - F) dt - b v.

The damping b is in proportion to the effective mass. The integrand is clipped to what a speed cap
leaves, which is the anti-windup: with no surface, the same integrator holds the approach speed.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.laws.touch import feed_forward
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.linalg import clip, smoothing
from robot_contact_control.kernels.maths.modal import frequency_ceiling
from robot_contact_control.kernels.safety.tank import afford_power, refill

FOLLOWING_SPEED = 0.05  # m/s added to the cap in contact, to follow a surface that falls away
TURNING_LEVER = 0.1  # m: turns the speed caps into rad/s
INTEGRAL_PER_RATE = 0.6  # the loop is stable only while k_i stays below the damping rate
GUARDED_GAIN = 0.6  # of k_i, in a guarded approach: stiction would hold on to an overshoot
_INTEGRAL_SHARE = 0.5  # of `limits.force` and `limits.moment`
_FREE_SHARE = 0.7  # of the approach speed: any slower, and something may be in the way
_PRESSED_SHARE = 0.7  # of the target force, which counts as contact without a sensor
_LEAST_PRESS = 1.5  # times `detector.sensor_threshold`, likewise
_FOLLOWING_RATE = 2.5  # 1/s: slow, so that the touch itself winds nothing up
_CATCH_RATE = 2.0  # of the frequency ceiling
_LOST = 0.01  # of a firm touch
_PRESSING_RATE = 50.0  # 1/s


@kernel
def damping_rate(state: State) -> float:
    """Return the damping for each kilogram, as far as the delay allows it."""
    rate = (1.0 - state.chatter.cut) * state.gains.tuning.hybrid_damping_rate
    return min(rate, frequency_ceiling(state))


@kernel
def _approach_speed(state: State) -> float:
    return (
        state.approach.speed if state.approach.active else state.gains.tuning.hybrid_approach_speed
    )


@kernel
def integrate(state: State, axis: int, error: float) -> None:
    """Add a cycle of an error of force to the axis's integral."""
    tuning, integral = state.gains.tuning, state.laws.integral
    most = INTEGRAL_PER_RATE * damping_rate(state) * math.sqrt(1.0 - state.chatter.cut)
    gain = min(tuning.hybrid_integral_gain, most) * (GUARDED_GAIN if state.approach.active else 1.0)
    bound = _INTEGRAL_SHARE * (tuning.limits_force if axis < 3 else tuning.limits_moment)
    if state.constraints.acting.blocking_for > 0.0 and error * integral[axis] > 0.0:
        return  # a constraint takes the force, so more would only wind up
    integral[axis] = clip(integral[axis] + gain * error * state.clock.dt, -bound, bound)


@kernel
def guide(state: State, axis: int, wanted_speed: float, speed: float, mass: float) -> float:
    """Return the force that follows a speed, with the integrator that will then hold the force."""
    damping = damping_rate(state) * mass
    state.laws.guided_speed = wanted_speed
    integrate(state, axis, damping * (wanted_speed - speed))
    return float(state.laws.integral[axis] + damping * (wanted_speed - speed))


@kernel
def _catch(state: State, wanted: float, speed: float, mass: float) -> float:
    """Return the force that brakes a guarded press whose surface has dropped away.

    The speed shows that sooner than any force reading, so all the damping that the delay allows
    acts on whatever it has above the creep.
    """
    sign = 1.0 if wanted > 0.0 else -1.0
    over = max(0.0, sign * speed - state.approach.speed - state.approach.chase)
    return (
        sign * max(0.0, _CATCH_RATE * frequency_ceiling(state) - damping_rate(state)) * mass * over
    )


@kernel
def regulate(
    state: State, axis: int, wanted: float, applied: float, speed: float, mass: float
) -> float:
    """Return the force to command, from the wanted and the measured force on the world."""
    tuning, laws = state.gains.tuning, state.laws
    damping = damping_rate(state) * mass
    laws.integral[axis] += damping * laws.guided_speed  # takes over from `guide`, once
    laws.guided_speed = 0.0
    forward = feed_forward(state, axis, wanted, applied, damping * state.approach.chase)
    touching = (forward / wanted) ** 2 if wanted != 0.0 else 0.0
    share = smoothing(_FOLLOWING_RATE, state.clock.dt)
    laws.following[axis] += share * (touching - laws.following[axis])
    chase = FOLLOWING_SPEED * laws.following[axis]
    if state.approach.active and touching < _LOST:
        chase = min(chase, state.approach.chase)
    advance = _approach_speed(state) + chase
    retreat = 0.5 * tuning.limits_speed if state.detector.in_contact else advance
    lever = 1.0 if axis < 3 else TURNING_LEVER
    upper = (advance if wanted > 0.0 else retreat) / lever
    lower = -(advance if wanted < 0.0 else retreat) / lever
    error = wanted - applied
    if wanted == 0.0:  # no surface to seek: stay put, and give way to a force beyond doubt
        sensed = state.sensor.present and abs(applied) > 2.0 * tuning.admittance_deadband * lever
        error = (error if sensed or state.detector.in_contact else 0.0) - damping * speed
    integrate(state, axis, clip(error, damping * (lower - speed), damping * (upper - speed)))
    active = forward + laws.integral[axis]
    refill(state, damping * speed**2)
    braking = (
        _catch(state, wanted, speed, mass)
        if state.approach.active and state.approach.touched
        else 0.0
    )
    return afford_power(state, active * speed) * active - damping * speed - braking


@kernel
def follow_approach(state: State, wanted: Array, external: Array, twist: Array, out: Array) -> None:
    """Write the velocity of the approach, and tell the detector how far it has come."""
    intent, speed = state.intent, _approach_speed(state)
    least = _LEAST_PRESS * state.detector_gains.detector_sensor_threshold
    # After a guarded press at rest, the integrator holds the joints' friction already.
    fed = (
        min(speed, state.approach.chase)
        if state.approach.active and state.approach.touched
        else speed
    )
    pressing, intent.approaching = 0.0, state.approach.travelling
    for axis in range(3):
        forced = state.gains.structure.hybrid_force_axes[axis] and not state.approach.travelling
        if forced and wanted[axis] != 0.0:
            sign = 1.0 if wanted[axis] > 0.0 else -1.0
            applied = -sign * external[axis]
            pressing = max(pressing, applied / max(_PRESSED_SHARE * abs(wanted[axis]), least))
            if not state.detector.in_contact:
                out[axis] = sign * fed
                intent.approaching |= sign * twist[axis] > _FREE_SHARE * speed
    pressing = 0.0 if state.sensor.present else pressing
    intent.pressing += smoothing(_PRESSING_RATE, state.clock.dt) * (pressing - intent.pressing)
