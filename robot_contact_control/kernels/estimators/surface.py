"""The surface's place and normal, and the gap to it.

Until the tool slides, the normal is a guess: the direction of arrival if the force agrees with it,
or else that of the force, which friction may tilt. While the tool slides under a steady load,
friction lies along the motion, so the part of the force across the motion is the normal.
"""

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.estimators.layout import SLIDING, Estimates
from robot_contact_control.kernels.estimators.modes import QUICK_RATE
from robot_contact_control.kernels.estimators.salted import coast, correct, rebound, time_to_impact
from robot_contact_control.kernels.estimators.stiffness import HEAD_ON
from robot_contact_control.kernels.estimators.vectors import along, unit
from robot_contact_control.kernels.maths.geometry import inner, linear, minus, norm, set_linear

_SAME_PLACE = 0.02  # m from the last touch
_WIDEST_CONE = 0.6  # the cosine of the largest angle by which friction tilts a force: μ = 1.3
_STEEPEST = 0.8  # the sine of that angle
_TURN_RATE = 40.0  # 1/s
_TURN_DISTANCE = 1.5e-3  # m of sliding over which the normal is averaged
_TRUST = 4.0  # the guess is dropped once the inverse of this is confirmed
_LOAD_RATE = 20.0  # 1/s
_STEADY = 0.2  # the share by which a steady load may differ from its recent mean
_SINKING_SHARE = 0.1  # of the speed: sinking any faster, the tool does not move along the surface
_RESTITUTION, _RESTITUTION_DOUBT = 0.2, 0.5
_SURFACE_DOUBT = 1e-4  # m
_ACCELERATION_NOISE = 1e-3  # m²/s³
_LEAST_NOISE = 1e-6  # m
_LEAST_SPEED_NOISE = 1e-4  # m/s


@kernel
def update_surface(estimates: Estimates) -> None:
    """Follow the surface under a tool that touches it."""
    cues, surface = estimates.cues, estimates.surface
    force, velocity = linear(estimates.smoothed.force), linear(estimates.smoothed.velocity)
    pushed, load, speed = unit(force), norm(force), norm(velocity)
    normal, position = linear(surface.normal), linear(cues.position)
    arrival = linear(estimates.indentation.axis)
    guess = arrival if inner(arrival, pushed) > HEAD_ON else pushed
    distance = norm(minus(position, linear(surface.position)))
    elsewhere = distance > _SAME_PLACE and not surface.followed
    if elsewhere or not surface.known or inner(pushed, normal) < _WIDEST_CONE:
        normal, surface.confirmed = guess, 0.0
        surface.stiffness, surface.stiffness_is_bound = 0.0, False
        surface.known, estimates.gap.started = True, False
    surface.load = surface.load if surface.followed else 0.0
    surface.load += min(1.0, _LOAD_RATE * cues.dt) * (load - surface.load)
    surface.followed = True
    soft = surface.stiffness > 0.0 and not surface.stiffness_is_bound
    compliance = 1.0 / surface.stiffness if soft else 0.0

    share = min(1.0, _TURN_RATE * cues.dt)
    heading = unit(velocity)
    drag, change = inner(pushed, heading), abs(load - surface.load)
    steady = change < _STEADY * load and abs(drag) < _STEEPEST
    if estimates.modes.probability[SLIDING] > 0.5 and steady:
        sinking = _LOAD_RATE * change * compliance / (_SINKING_SHARE * speed + 1e-9)
        share = min(share, speed * cues.dt / _TURN_DISTANCE) / (1.0 + sinking * sinking)
        guess = unit(along(pushed, -drag, heading))
        surface.confirmed += share * (1.0 - surface.confirmed)
    else:
        share *= max(0.0, 1.0 - _TRUST * surface.confirmed)
    normal = unit(along(normal, share, minus(guess, normal)))
    set_linear(normal, surface.normal)
    set_linear(along(position, compliance * inner(force, normal), normal), surface.position)


@kernel
def update_gap(estimates: Estimates) -> None:
    """Run the salted filter along the normal of the known surface."""
    cues, state, normal = estimates.cues, estimates.gap, linear(estimates.surface.normal)
    gap = inner(minus(linear(cues.position), linear(estimates.surface.position)), normal)
    speed = inner(linear(cues.velocity), normal)
    gap_variance = _LEAST_NOISE * _LEAST_NOISE + cues.resolution * cues.resolution
    speed_variance = _LEAST_SPEED_NOISE * _LEAST_SPEED_NOISE
    speed_variance += estimates.smoothed.velocity_variance * (1.0 + 2.0 / (QUICK_RATE * cues.dt))
    if not state.started:
        state.gap, state.speed, state.started, state.airborne = gap, speed, True, False
        state.gap_variance, state.speed_variance = gap_variance, speed_variance
        state.covariance = 0.0
        return
    flight = min(time_to_impact(state, 0.0), cues.dt) if state.airborne else cues.dt
    coast(state, flight, 0.0, _ACCELERATION_NOISE)
    if flight < cues.dt:
        rebound(state, 0.0, _RESTITUTION, _SURFACE_DOUBT, _RESTITUTION_DOUBT)
        coast(state, cues.dt - flight, 0.0, _ACCELERATION_NOISE)
        state.airborne = False
    if estimates.modes.touching:  # the surface's estimate is itself moving
        gap_variance += _SURFACE_DOUBT * _SURFACE_DOUBT
    correct(state, gap, speed, gap_variance, speed_variance)
    state.airborne = state.airborne or state.gap > _SURFACE_DOUBT
