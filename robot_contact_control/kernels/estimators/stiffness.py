"""The surface's stiffness, from how far the tool sinks in while the force builds up.

A spring and a damper give depth = depth₀ + load / k - (b / k) speed. That is fitted by least
squares over one touch, until the tool moves on. Samples count by how much the load has changed, so
a long steady press adds nothing.
"""

import math

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.estimators.layout import Estimates, Indentation
from robot_contact_control.kernels.estimators.vectors import along, unit
from robot_contact_control.kernels.maths.geometry import (
    inner,
    linear,
    minus,
    norm,
    set_linear,
    times,
)

_RATE = 300.0  # 1/s
HEAD_ON = 0.9  # the cosine between arrival and force above which the arrival gives the axis
_LOAD_STEP = 0.25  # N between samples
_LEAST_RANGE = 2.0  # N that the load must have changed by
_SIDEWAYS = 3e-4  # m that the tool may move across the axis, beyond half its depth
_LEAVING_SPEED = 0.003  # m/s across the axis, beyond the speed along it
_RESOLVED_STEPS = 3.0  # of the encoders, which the depth must span
_SCATTERS = 6.0  # of the depth about the fit, likewise
_BOUND_MARGIN = 1.33  # the true depth may exceed the fitted one
_SHRINKAGE = 1.05  # keeps the fit regular where load and speed go together
_LEAST_DEPTH = 5e-6  # m: no arm is rigid enough to tell less


@kernel
def begin_indentation(estimates: Estimates) -> None:
    """Start a new fit where the tool has just landed."""
    fit, cues = estimates.indentation, estimates.cues
    pushed = unit(linear(estimates.smoothed.force))
    arrival = times(-1.0, unit(linear(estimates.smoothed.course)))
    set_linear(arrival if inner(arrival, pushed) > HEAD_ON else pushed, fit.axis)
    set_linear(linear(cues.position), fit.origin)
    fit.load = inner(linear(cues.force), linear(fit.axis))
    fit.counted_load = fit.least_load = fit.most_load = fit.load
    fit.depth = fit.weight = fit.load_load = fit.load_speed = fit.speed_speed = 0.0
    fit.load_depth = fit.speed_depth = fit.depth_depth = 0.0
    fit.open = cues.sensed  # joint friction hides too much of a touch-down from the observer


@kernel
def _add_sample(fit: Indentation, weight: float, speed: float) -> None:
    """Update the means and the sums about them (Welford)."""
    load, rate, depth = minus((fit.load, speed, fit.depth), linear(fit.mean))
    share = weight / (fit.weight + weight)
    set_linear(along(linear(fit.mean), share, (load, rate, depth)), fit.mean)
    gain = share * fit.weight
    fit.weight += weight
    fit.load_load += gain * load * load
    fit.load_speed += gain * load * rate
    fit.speed_speed += gain * rate * rate
    fit.load_depth += gain * load * depth
    fit.speed_depth += gain * rate * depth
    fit.depth_depth += gain * depth * depth


@kernel
def update_stiffness(estimates: Estimates) -> None:
    """Add this cycle to the fit, and give the surface its result once that can be trusted."""
    fit, cues, surface = estimates.indentation, estimates.cues, estimates.surface
    axis, travel = linear(fit.axis), minus(linear(cues.position), linear(fit.origin))
    depth = -inner(travel, axis)
    course = linear(estimates.smoothed.course)
    rising = inner(course, axis)
    leaving = norm(along(course, -rising, axis)) > _LEAVING_SPEED + abs(rising)
    strayed = norm(along(travel, depth, axis)) > _SIDEWAYS + 0.5 * abs(depth)
    fit.open = fit.open and not (leaving or strayed)
    if fit.open:
        share = _RATE * cues.dt / (1.0 + _RATE * cues.dt)
        sinking = share * (depth - fit.depth)
        fit.depth += sinking
        fit.load += share * (inner(linear(cues.force), axis) - fit.load)
        change = abs(fit.load - fit.counted_load)
        if change > _LOAD_STEP:
            _add_sample(fit, change, sinking / cues.dt)
            fit.counted_load = fit.load
            fit.least_load = min(fit.least_load, fit.load)
            fit.most_load = max(fit.most_load, fit.load)
    span = fit.most_load - fit.least_load
    if span < _LEAST_RANGE or fit.load_load <= 0.0 or not cues.in_contact:
        return
    speeds = _SHRINKAGE * fit.speed_speed + 1e-12
    slope = fit.load_speed / speeds
    joint = fit.load_depth - slope * fit.speed_depth
    compliance = joint / (fit.load_load - slope * fit.load_speed)
    unexplained = fit.depth_depth - fit.speed_depth * fit.speed_depth / speeds - compliance * joint
    scatter = math.sqrt(max(unexplained, 0.0) / fit.weight)
    resolved = max(max(_RESOLVED_STEPS * cues.resolution, _LEAST_DEPTH), _SCATTERS * scatter)
    surface.stiffness_is_bound = compliance * span < resolved
    surface.stiffness = span / (_BOUND_MARGIN * resolved)
    if not surface.stiffness_is_bound:
        surface.stiffness = 1.0 / compliance
