"""Working a part into a tight hole.

The moments that jam it are far below the wrist's friction, so it cannot simply give way to them.
Instead it is rocked about a centre, which moves to the tilts and twists at which it advances.
"""

import math

import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.skills.compliant.tool import Tool
from robot_contact_control.skills.compliant.vectors import (
    ALL,
    ZERO,
    across,
    along,
    capped,
    cross,
    length,
    unit,
)

SHORT = 0.001  # m by which the hole may be shallower
_SPEED = 0.012  # m/s
_ENTERED = 0.002  # m
_WANDERED = 0.005  # m sideways, which no part in its hole can go
_FEELING_TIME = 0.7  # s
_PROGRESS = 2e-4  # m
_SEATED_TIME, _SHORT_TIME, _STUCK_TIME = 0.3, 1.8, 4.0  # s without progress
_WIDEST, _WIDENING = 0.05, 0.06  # rad and rad/s, of the rocking
_QUICKEST = 8.0  # rad/s, at which it circles
_TWIST_SHARE = 0.7  # of that rate, so that each tilt meets each twist
_LEARNING = 0.0012  # m of advance, over which the centre moves
_YIELDING = 1.5  # Nm s/rad, with which the centre gives way to a sensed moment
_MOST_ASKEW = 0.12  # rad
_MOST_MOMENT = 0.15  # m times the force, at which the rocking narrows
_FASTEST_TURN, _RIGHTING_SPEED = 0.25, 0.17  # rad/s
_SWEPT = 0.012  # m: about the lever with which a turning part pushes on the walls


def work_in(
    tool: Tool,
    axis: Array,
    force: float,
    limit: float,
    bottom: float,
    upright: Array | None = None,
    wall: Array | None = None,
) -> None:
    """Push until the part stays at `bottom`, passes `limit` or is stuck. Both are along `axis`.

    A tilted part is first turned `upright`, and leans on a `wall` until it has entered.
    """
    upright = tool.rotation if upright is None else upright
    tilt = across(pin.log3(tool.aimed_rotation @ upright.T), axis)
    x = _beside(upright, axis)
    fastest = min(_FASTEST_TURN, force / (tool.gains.damping * _SWEPT))
    first = deepest = best = tool.along(axis)
    entry, centre, width, phase, since = tool.position, ZERO, 0.0, 0.0, 0.0
    widening = _WIDENING
    for state in tool.ticks(30 + 5 * (limit - first) / _SPEED, "the part has not gone in"):
        here, dt, righting = tool.along(axis), tool.dt, length(tilt) > 0.0
        if here > best + _PROGRESS or righting:
            best, since = here, tool.elapsed
        patience = _SHORT_TIME if here > bottom - SHORT else _STUCK_TIME
        if here > limit:
            _require_walls(tool, axis, force)
            return
        if tool.elapsed - since > (_SEATED_TIME if here > bottom - _PROGRESS else patience):
            return
        entry = tool.position if righting else entry
        if length(across(tool.position - entry, axis)) > _WANDERED + _MOST_ASKEW * (here - first):
            return  # it walks over the rim
        share, deepest = -math.expm1(min(0.0, deepest - here) / _LEARNING), max(deepest, here)
        learnt = share * (pin.log3(tool.rotation @ upright.T) - tilt - centre)
        learnt = learnt + dt * state.has_sensor * tool.moment / _YIELDING
        centre = capped(centre + ((learnt @ axis) * axis if righting else learnt), _MOST_ASKEW)
        if width >= _WIDEST or length(tool.moment) > _MOST_MOMENT * force:
            widening = -_WIDENING  # the way in may lie inside the circle
        elif width <= 0.0:
            widening = _WIDENING
        width = max(0.0, width + dt * widening - share * width)
        phase += dt * min(_QUICKEST, 0.7 * fastest / (width + 1e-9))
        rocking = math.sin(_TWIST_SHARE * phase) * axis
        if not righting:
            rocking = rocking + math.cos(phase) * x + math.sin(phase) * cross(axis, x)
        tilt = tilt - capped(tilt, dt * min(_RIGHTING_SPEED, fastest))
        tilt = tilt * (length(tilt) > 1e-4)
        wanted = pin.exp3(tilt + centre + width * rocking) @ upright
        spin = capped(15 * pin.log3(wanted @ tool.aimed_rotation.T), 1.3 * fastest)
        push = tool.push(axis, force, _SPEED)
        first = here if righting else first
        if wall is not None and here < first + _ENTERED:
            push = push + tool.push(wall, 0.5 * force, _SPEED / 3)
        tool.drive(spin=spin, force=push, free=ALL)


def _require_walls(tool: Tool, axis: Array, force: float) -> None:
    """Tell a hole without a floor from the edge of the workpiece."""
    start, x = tool.position, _beside(tool.rotation, axis)
    for third in range(3):
        way = pin.exp3(third * math.tau / 3 * axis) @ x
        for _ in tool.ticks(_FEELING_TIME):
            if (tool.position - start) @ way > _WANDERED * 0.8:
                raise tool.error("there is no hole: the part has gone over an edge")
            tool.drive(force=tool.push(way, 0.8 * force, _SPEED), free=ALL - along(axis))


def _beside(rotation: Array, axis: Array) -> Array:
    return unit(across(min(rotation.T, key=lambda own: abs(own @ axis)), axis))
