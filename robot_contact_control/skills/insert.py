"""Put a peg into a hole that has no chamfer, and is not quite where it was thought to be.

As a person does, it tilts the peg, so that its low edge dips into the hole from millimetres away.
That edge is slid to the hole's far wall, which centres the peg. Then it is stood up and worked in.
"""

import math
from dataclasses import dataclass

import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array
from robot_contact_control.checks import within
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.arguments import checked_direction, checked_force
from robot_contact_control.skills.compliant.landing import land
from robot_contact_control.skills.compliant.rim import Rim
from robot_contact_control.skills.compliant.seating import SHORT, work_in
from robot_contact_control.skills.compliant.tool import LinkHitError, Tool, compliant
from robot_contact_control.skills.compliant.vectors import across, length, unit
from robot_contact_control.skills.registry import skill

_BEARINGS = (0.0, math.pi, 0.75 * math.pi)  # rad from the tool's diagonal, of each try's tilt
_IN_HOLE = 0.002  # m below the rim
_BEYOND = 0.001  # m by which the peg may go deeper
_SHIFTING_SPEED = 0.005  # m/s
_WRIST = "the wrist or the gripper has hit the socket; let the part stick out further"


@dataclass(frozen=True, eq=False)
class Inserted:
    """Where the hole is."""

    position: Array  # of the seated tool
    orientation: Array  # likewise
    depth: float  # m below the rim
    offset: Array  # m from where the hole was thought to be


@skill
def insert(
    robot: Robot,
    direction: ArrayLike,
    depth: float,
    search_radius: float = 0.005,
    force: float = 10.0,
    reach: float = 0.1,
    tip: float | None = None,
) -> Inserted:
    """Find a hole ahead of the part that the tool holds, align the part, and seat it.

    `depth` counts from the hole's rim, which must be within `reach`. `tip` is how far the part's
    end is beyond the tool point; with a sensor it is measured.
    """
    axis, force = checked_direction(direction), checked_force(robot, force)
    depth, reach = within("depth", depth, 0.003, 0.5), within("reach", reach, 1e-3, 1)
    radius = within("search_radius", search_radius, 0, 0.05)
    tip = None if tip is None else within("tip", tip, -1, 1)
    with compliant(robot, force, turning=12.0, moment=0.5, law="impedance", lever=0.03) as tool:
        start, upright = tool.position, tool.rotation
        try:
            level = _find_and_enter(tool, axis, depth, radius, force, reach, tip)
        except LinkHitError:
            raise tool.error(f"the part cannot go in: {_WRIST}") from None
        state, tool.away = tool.state, None
        offset = across(tool.position - upright @ tool.tip - start, axis)
        return Inserted(state.position, state.orientation, tool.along(axis) - level, offset)


def _find_and_enter(
    tool: Tool,
    axis: Array,
    depth: float,
    radius: float,
    force: float,
    reach: float,
    tip: float | None,
    retries: int = 1,
) -> float:
    """Return the rim's place along the axis, once the part is seated."""
    start, note = tool.position, tool.robot.note
    if not land(tool, axis, reach + depth, force):
        raise tool.error(f"there is no hole, nor any surface, within {1e3 * (reach + depth):g} mm")
    fallen = float((tool.position - start) @ axis)
    first, second = sorted(tool.rotation.T, key=lambda own: abs(own @ axis))[:2]
    diagonal = unit(across(first + second, axis))
    rim = Rim(tool, axis, force)
    if not rim.probe(diagonal, tip):  # it has met the hole at once, so the rim was never felt
        note("the part is in the hole already")
        tool.away, level = None, rim.level - fallen
        work_in(tool, axis, force, level + reach + depth, math.inf)
        if (reached := tool.along(axis) - level) > depth - SHORT:
            return tool.along(axis) - depth
        if not retries or reached - fallen > _IN_HOLE:
            raise tool.error(_stuck(reached, depth))
        note("only its corners may have caught; landing beside them")
        _shift(tool, -reached * axis, rim.upright)
        _shift(tool, _IN_HOLE * diagonal, rim.upright)
        return _find_and_enter(tool, axis, depth, radius + _IN_HOLE, force, reach, 0.0, retries - 1)
    caught = False
    for bearing in _BEARINGS:
        note(f"searching within {1e3 * radius:g} mm, with the part tilted")
        ahead = pin.exp3(bearing * axis) @ diagonal
        if not rim.catch(ahead, radius):
            if bearing and not caught:
                break
            continue
        note("its edge is in the hole; standing it up")
        caught = True
        bottom = rim.level + depth
        work_in(tool, axis, force, bottom + _BEYOND, bottom, rim.upright, ahead)
        if (reached := tool.along(axis) - rim.level) > depth - SHORT:
            return rim.level
        if reached > _IN_HOLE:
            tool.away = None
            raise tool.error(_stuck(reached, depth))
    if caught:
        raise tool.error("the part catches on an edge, but finds no hole that it fits")
    raise tool.error(f"there is no hole within {1e3 * radius:g} mm; or else {_WRIST}")


def _shift(tool: Tool, way: Array, rotation: Array) -> None:
    seconds = max(0.3, length(way) / _SHIFTING_SPEED)
    for _ in tool.ticks(seconds):
        tool.drive(way / seconds, 3 * pin.log3(rotation @ tool.aimed_rotation.T))


def _stuck(reached: float, depth: float) -> str:
    return (
        f"the part is stuck {1e3 * reached:.1f} of {1e3 * depth:g} mm deep: the hole is shallower "
        f"or too tight, or {_WRIST}"
    )
