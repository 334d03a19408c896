"""The force axis of a strike, from its start until the press is steady.

Before the hit it follows the reference's speed. While the tool then sinks in, the speeds jump of
themselves, so nothing is fed back. From the moment at which it turns,

    F = F_target + k_p (F_target - F_felt) - b v + I

takes up the rebound. A mass m that arrives at v₀ rings at ω = F_peak / (m v₀), so the gains suit
the pad that was really hit. I integrates only the force that the motion does not explain, which is
friction and the model's error.
"""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.detection.observer import bandwidth
from robot_contact_control.kernels.laws.force_axis import damping_rate, integrate
from robot_contact_control.kernels.laws.touch import GUARDED_SHARE
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.layout.strike import Stage, Strike
from robot_contact_control.kernels.maths.linalg import (
    add_scaled,
    cholesky,
    clip,
    dot,
    smoothing,
    solve,
)
from robot_contact_control.kernels.maths.modal import frequency_ceiling
from robot_contact_control.kernels.safety.tank import afford_power, refill

_Z = 2  # the force axis
_LIGHT_WRIST = 2.0  # times the tool's mass, from which the arm behind the wrist is damped instead
_TURNED = 0.1  # of the speed of arrival
_LONGEST_INTERIM = 0.12  # s
_FADING_TIME = 0.01  # s, in which the velocity feedback comes back
_PEAKING_TIME = 0.03  # s after the turn, in which the felt force may still peak
_LANDING_TIME = 0.3  # s after the turn, at least
_RESTING_SPEED, _RESTING_TIME = 0.005, 0.1  # m/s, and s: until then a tool in contact still lands
_SENSOR_RATE = 400.0  # 1/s
_LEAD = 0.48  # over the frequency ceiling: the time by which the speed is predicted
_DAMPING = 3.0  # times ω
_LEAST_DAMPING, _MOST_DAMPING = 0.3, 1.5  # times the frequency ceiling
_INTEGRAL_GAIN, _LEAST_INTEGRAL_GAIN = 0.5, 0.15  # likewise
_MOST_UNEXPLAINED = 10.0  # N
_FORCE_GAIN, _MOST_URGE = 2.0, 20.0  # and N
_REBOUND_SHARE = 0.45  # of the peak: about the least push that ends a rebound at the target force


@kernel
def is_striking(state: State) -> bool:
    """Tell whether a strike is under way, and does not press steadily yet."""
    stage = state.approach.strike.stage
    return stage != Stage.NONE and stage != Stage.PRESS


@kernel
def _damped_way(mobility: Array, way: Array) -> float:
    """Write the wrench along which to damp, and return the mass that this meets.

    It is the force alone, unless the wrist is so light that it would just give way. Then it has
    the moments with which the tool does not turn.
    """
    part, factor, held = scratch(4, 4), scratch(4, 4), scratch(4)
    for i in range(4):
        for j in range(4):
            part[i, j] = mobility[_Z + i, _Z + j]
    held[0] = way[_Z] = 1.0
    cholesky(part, factor, 4)
    solve(factor, held, 4)
    share = clip(held[0] * mobility[_Z, _Z] / _LIGHT_WRIST - 1.0, 0.0, 1.0)
    for i in range(1, 4):
        way[_Z + i] = share * held[i] / held[0]
    return 1.0 / dot(way, mobility[_Z], 6)


@kernel
def _advance(strike: Strike, applied: float, speed: float, dt: float) -> None:
    """Note the peak, and bring the feedback back once the tool has turned."""
    strike.time += dt
    if strike.stage == Stage.INTERIM or strike.time < _PEAKING_TIME:
        strike.peak = max(strike.peak, applied, 1e-3)
    if strike.stage == Stage.POST:
        strike.withheld = max(0.0, strike.withheld - dt / _FADING_TIME)
    elif speed < _TURNED * strike.arrival or strike.time > _LONGEST_INTERIM:
        strike.stage, strike.time = Stage.POST, 0.0


@kernel
def _land(
    state: State, wanted: float, applied: float, speed: float, mass: float
) -> tuple[float, float]:
    """Return the force that presses, and the one that damps."""
    strike, laws, dt = state.approach.strike, state.laws, state.clock.dt
    ceiling = frequency_ceiling(state)
    explained = strike.push - mass * (speed - strike.speed) / dt
    rate = _SENSOR_RATE if state.sensor.present else bandwidth(state)
    strike.foreseen += smoothing(rate, dt) * (explained - strike.foreseen)
    ahead = speed + _LEAD / ceiling * (strike.push - applied) / mass
    _advance(strike, applied, ahead, dt)

    ringing, fed = strike.peak / (mass * strike.arrival + 1e-6), 1.0 - strike.withheld
    softness = (ceiling / ringing) ** 2  # late feedback would excite a stiff contact
    usable = min(1.0, _MOST_DAMPING**2 * softness)
    damping = min(_DAMPING * ringing, usable * _MOST_DAMPING * ceiling)
    damping = fed * mass * max(damping, _LEAST_DAMPING * ceiling)
    gain = fed * ceiling * max(usable * _INTEGRAL_GAIN, _LEAST_INTEGRAL_GAIN)
    unexplained = clip(strike.foreseen - applied, -_MOST_UNEXPLAINED, _MOST_UNEXPLAINED)
    laws.integral[_Z] += gain * unexplained * dt

    most = _REBOUND_SHARE * max(strike.peak, wanted)
    urge = fed * clip(min(_FORCE_GAIN, softness) * (wanted - applied), -_MOST_URGE, most)
    braking = min(-damping * ahead, most - urge)
    strike.push = fed * wanted + urge + braking
    pressing = fed * wanted + urge + laws.integral[_Z]
    refill(state, max(0.0, -braking * speed))
    return afford_power(state, pressing * speed) * pressing, braking


@kernel
def add_strike_force(
    state: State,
    mobility: Array,
    wanted: float,
    applied: float,
    moving: Array,
    twist: Array,
    out: Array,
) -> None:
    """Add the wrench, from the wanted and the measured force on the world, and the two twists."""
    strike, laws, way = state.approach.strike, state.laws, scratch(6)
    mass = _damped_way(mobility, way)
    speed = dot(way, twist, 6)
    if strike.stage == Stage.ANTE:
        damping = damping_rate(state) * mass
        integrate(state, _Z, damping * (moving[_Z] - twist[_Z]))
        pressing, braking = laws.integral[_Z], damping * (dot(way, moving, 6) - speed)
    else:
        pressing, braking = _land(state, wanted, applied, speed, mass)
    strike.speed = speed
    out[_Z] += pressing
    add_scaled(braking, way, out, 6)
    if abs(speed) > _RESTING_SPEED and state.detector.in_contact:
        strike.time = min(strike.time, _LANDING_TIME - _RESTING_TIME)
    if strike.stage == Stage.POST and strike.time > _LANDING_TIME:
        strike.stage, laws.touch[_Z], laws.guided_speed = Stage.PRESS, GUARDED_SHARE * wanted, 0.0
        laws.integral[_Z] += wanted - laws.touch[_Z]
