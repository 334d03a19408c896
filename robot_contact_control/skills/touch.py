"""Move until contact."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array
from robot_contact_control.checks import within
from robot_contact_control.errors import SkillError
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.arguments import (
    checked_direction,
    checked_force,
    room_under,
)
from robot_contact_control.skills.compliant.arrival import await_press, pressed
from robot_contact_control.skills.compliant.gains import gentle_speed
from robot_contact_control.skills.compliant.landing import go_to, land
from robot_contact_control.skills.compliant.tool import compliant
from robot_contact_control.skills.compliant.vectors import along
from robot_contact_control.skills.registry import skill
from robot_contact_control.skills.strike import plan_from_rest

if TYPE_CHECKING:
    from robot_contact_control.hybrid.arms.strike import StrikePlan

_FLEX = 0.0015  # m by which elastic gears may carry the tool ahead of its encoders
_SPRING_CLEARANCE = 0.01  # m, since a soft spring ends a move roughly
_WORTH_TRAVELLING = 0.004  # m
_CREEPING = 0.02  # m/s, the most at which the compliant tool lands
_IMPACT_SHARE = 0.7  # of `approach.force_limit`
_WORTH_STRIKING = 2.0  # times the force; a guarded approach hits with less, so as not to bounce
_SOFT_MARGIN, _RIGID = 2.5, 1e6  # on a stiffness under this, the press adds to the impact's peak
_MOST_UNCERTAINTY = 0.5  # m


@dataclass(frozen=True, eq=False)
class Touch:
    """Where a surface is. As an array, it is its `position`."""

    position: Array
    distance: float  # m from where the tool started
    force: float  # N at the end of the press
    stiffness: float | None  # N/m, if the touch has shown it
    time: float  # s on the plant's clock, at which the press began

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.position, dtype)


@dataclass(frozen=True, eq=False)
class _Way:
    """The surface is between `clear` and `distance` from `start`."""

    start: Array
    heading: Array
    clear: float
    distance: float
    force: float

    @property
    def missing(self) -> str:
        return f"there is no surface within {1e3 * self.distance:g} mm"

    def left(self, robot: Robot) -> float:
        return max(self.distance - float((robot.state.position - self.start) @ self.heading), 1e-4)

    def travel(self, robot: Robot, clearance: float) -> None:
        """Go fast through the part that is clear, where any contact causes the reflex."""
        if self.clear - clearance > _WORTH_TRAVELLING:
            goal = self.start + (self.clear - clearance) * self.heading
            go_to(robot, goal, speed=room_under(robot, "limits.speed"))

    def result(self, state: RobotState, force: float, began: float) -> Touch:
        stiffness = state.surface_stiffness
        surface = state.position - self.heading * (force / stiffness if stiffness else 0.0)
        return Touch(surface, float((surface - self.start) @ self.heading), force, stiffness, began)


@skill
def touch(
    robot: Robot,
    direction: ArrayLike,
    distance: float,
    force: float = 10.0,
    duration: float = 0.5,
    expected: float | None = None,
    uncertainty: float | None = None,
) -> Touch:
    """Move until contact, press, and return where the surface is.

    If the surface is `expected` at a distance, the tool travels fast until it is `uncertainty`
    short of that. It comes in at the speed that `approach.force_limit` allows on a surface of
    `approach.stiffness`, presses for `duration`, and backs off 2 mm.
    """
    heading, force = checked_direction(direction), checked_force(robot, force)
    distance, start = within("distance", distance, 1e-4, 2), robot.state.position
    duration = within("duration", duration, 0, 3600)
    doubt = robot.parameters["approach.uncertainty"] if uncertainty is None else uncertainty
    doubt = within("uncertainty", doubt, 0, 2)
    near = 0.0 if expected is None else within("expected", expected, 0, distance) - doubt - _FLEX
    way = _Way(start, heading, max(near, 0.0), distance, force)
    if landing := _cycles_landing(robot, way):
        try:
            with landing:
                await_press(robot, heading, force, way.left(robot), way.missing)
                began = robot.state.time
                robot.sleep(duration)
                found = way.result(robot.state, pressed(robot, heading), began)
        except SkillError:
            robot.finish()
            raise
        with compliant(robot, force) as tool:
            tool.touching, tool.away = True, -heading
        return found

    if not robot.state.in_contact:  # so it takes positions, or has no way worth travelling
        way.travel(robot, 0.0)
    with compliant(robot, force) as tool:
        if not land(tool, heading, way.left(robot), force):
            raise tool.error(way.missing)
        robot.note(f"pressing with {force:g} N")
        began = tool.state.time
        for _ in tool.ticks(duration):
            if (tool.position - start) @ heading > distance + 0.01:
                raise tool.error("the surface has given way")
            tool.drive(force=tool.push(heading, force, 0.005), free=along(heading))
        return way.result(tool.state, tool.pressed(heading), began)


def _cycles_landing(robot: Robot, way: _Way) -> AbstractContextManager[None] | None:
    """Return the cycle's own way to land an arm that takes torques, if that is quicker."""
    state, values = robot.state, robot.parameters
    if values["robot.command_interface"] == "position" or state.in_contact:
        return None
    limit = min(values["approach.force_limit"], room_under(robot, "limits.force"))
    soft, far = (
        gentle_speed(robot, way.heading, way.force) > _CREEPING,
        way.clear > _WORTH_TRAVELLING,
    )
    needed = way.force if soft and not far else _WORTH_STRIKING * way.force
    if state.has_sensor and _IMPACT_SHARE * limit > needed:
        way.travel(robot, _SPRING_CLEARANCE)
        if plan := _quick_plan(robot, way, limit):
            return _striking(robot, plan)
    return _approaching(robot, way) if soft or far else None


@contextmanager
def _approaching(robot: Robot, way: _Way) -> Iterator[None]:
    """The guarded approach steers the tool itself, which a soft spring would leave mm off."""
    limit, half = robot.parameters["approach.force_limit"], (way.distance - way.clear) / 2
    stiffness = robot.parameters["approach.stiffness"]
    values = {
        "approach.stiffness": max(stiffness, min(_SOFT_MARGIN * stiffness, _RIGID)),
        "approach.force": way.force,
        "approach.force_limit": limit if limit > way.force else 2 * way.force,
        "approach.uncertainty": min(half, _MOST_UNCERTAINTY),
    }
    with robot.using(values):
        middle = way.clear + values["approach.uncertainty"]
        robot.approach(way.start + middle * way.heading, way.heading)
        yield


@contextmanager
def _striking(robot: Robot, plan: "StrikePlan") -> Iterator[None]:
    robot.follow_strike(plan)
    yield


def _quick_plan(robot: Robot, way: _Way, limit: float) -> "StrikePlan | None":
    """Return a strike whose window is all that is left of the way, unless it is refused.

    It needs a sensor, since the joints feel a moving tool's contact only late.
    """
    from robot_contact_control.hybrid.arms.strike import StrikeRefused  # slow to import
    from robot_contact_control.planning.strikes import tool_mass

    state, values, heading = robot.state, robot.parameters, way.heading
    end, half = way.start + way.distance * heading, way.left(robot) / 2
    mass = tool_mass(robot.arm, values, state.q, heading) + state.load_mass
    speed = _IMPACT_SHARE * limit / math.sqrt(values["approach.stiffness"] * mass)
    speed = min(speed, room_under(robot, "limits.speed"))
    while speed > gentle_speed(robot, heading, way.force):
        try:
            plan = plan_from_rest(robot, end, heading, speed, force=way.force, uncertainty=0.0)
        except StrikeRefused as refusal:
            speed = min(refusal.fastest, 0.9 * speed)
        else:
            return replace(plan, position=end - half * heading, uncertainty=half)
    return None
