"""Move until contact."""

import math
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
from robot_contact_control.skills.compliant.gains import gentle_speed
from robot_contact_control.skills.compliant.landing import go_to, land
from robot_contact_control.skills.compliant.tool import compliant
from robot_contact_control.skills.compliant.vectors import along
from robot_contact_control.skills.registry import skill
from robot_contact_control.skills.strike import carry_out, plan_from_rest

if TYPE_CHECKING:
    from robot_contact_control.hybrid.arms.strike import StrikePlan

_CLEARANCE = 0.002  # m before the uncertainty, since a soft arm stops roughly
_WORTH_TRAVELLING = 0.004  # m
_CREEPING_SPEED = 0.02  # m/s, the most at which the compliant tool lands
_WORTH_STRIKING = 1.5  # times the creeping speed
_IMPACT_SHARE = 0.7  # of `approach.force_limit`
_LEAST_HEADROOM = 1.5  # of that limit, over the force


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
    clear = 0.0 if expected is None else within("expected", expected, 0, distance) - doubt
    if clear - _CLEARANCE > _WORTH_TRAVELLING:
        speed = room_under(robot, "limits.speed")
        go_to(robot, start + (clear - _CLEARANCE) * heading, speed=speed)
    left = distance - float((robot.state.position - start) @ heading)
    missing = f"there is no surface within {1e3 * distance:g} mm"

    def result(state: RobotState, pressed: float, began: float) -> Touch:
        stiffness = state.surface_stiffness
        surface = state.position - heading * (pressed / stiffness if stiffness else 0.0)
        return Touch(surface, float((surface - start) @ heading), pressed, stiffness, began)

    if plan := _quick_plan(robot, heading, left, force):
        try:
            carry_out(robot, plan, missing)
        except SkillError:
            robot.finish()
            raise
        began = robot.state.time
        robot.sleep(duration)
        found = result(robot.state, -float(robot.state.external_wrench[:3] @ heading), began)
        with compliant(robot, force) as tool:
            tool.touching, tool.away = True, -heading
        return found

    with compliant(robot, force) as tool:
        if not land(tool, heading, max(left, 1e-4), force):
            raise tool.error(missing)
        robot.note(f"pressing with {force:g} N")
        began = tool.state.time
        for _ in tool.ticks(duration):
            if (tool.position - start) @ heading > distance + 0.01:
                raise tool.error("the surface has given way")
            tool.drive(force=tool.push(heading, force, 0.005), free=along(heading))
        return result(tool.state, tool.pressed(heading), began)


def _quick_plan(robot: Robot, heading: Array, distance: float, force: float) -> "StrikePlan | None":
    """Return a strike whose window is the whole distance, if that is quicker than creeping.

    It needs a sensor, since the joints feel a moving tool's contact only above the usual limit.
    """
    state, values = robot.state, robot.parameters
    limit = min(values["approach.force_limit"], room_under(robot, "limits.force"))
    torques = values["robot.command_interface"] != "position"
    if not (torques and state.has_sensor) or state.in_contact or limit < _LEAST_HEADROOM * force:
        return None
    from robot_contact_control.hybrid.arms.strike import StrikeRefused  # slow to import
    from robot_contact_control.planning.strikes import tool_mass

    stiffness, end = values["approach.stiffness"], state.position + distance * heading
    mass = tool_mass(robot.arm, values, state.q, heading) + state.load_mass
    speed = _IMPACT_SHARE * limit / math.sqrt(stiffness * mass)
    speed = min(speed, room_under(robot, "limits.speed"))
    while speed > _WORTH_STRIKING * min(gentle_speed(robot, heading, force), _CREEPING_SPEED):
        try:
            plan = plan_from_rest(robot, end, heading, speed, force=force, uncertainty=0.0)
        except StrikeRefused as refusal:
            speed = min(refusal.fastest, 0.9 * speed)
            continue
        return replace(plan, position=end - distance / 2 * heading, uncertainty=distance / 2)
    return None
