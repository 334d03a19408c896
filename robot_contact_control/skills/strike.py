"""Meet a surface at speed."""

import math
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import SkillError
from robot_contact_control.kernels.laws.table import Trait, has_trait
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.schema import IMPACTS
from robot_contact_control.robot.moves import come_to_rest
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.arguments import checked_direction, checked_force
from robot_contact_control.skills.compliant.arrival import Arrival, await_press
from robot_contact_control.skills.registry import skill

if TYPE_CHECKING:
    from robot_contact_control.hybrid.arms.strike import StrikePlan

PAD_STIFFNESS = 5e3  # N/m
_LEAST_UNCERTAINTY = 0.01  # m, unless the call gives one
_UNSTATED = next(p.default for p in IMPACTS if p.name == "approach.stiffness")
_SAME_PLACE = 0.05  # m
_STIFFER = 2.0  # times the pad's, from which a measured stiffness counts


@skill
def strike(
    robot: Robot,
    position: ArrayLike,
    direction: ArrayLike,
    speed: float,
    force: float = 10.0,
    uncertainty: float | None = None,
    stiffness: float | None = None,
    max_impulse: float = math.inf,
    max_jump: ArrayLike | None = None,
) -> Arrival:
    """Meet a surface at that speed with a padded tool, on a plan made through the impact.

    It returns once the tool presses steadily with `force`. The press lasts until the next motion,
    or `robot.release()`. The further arguments are those of `plan_strike`.
    """
    point, heading = as_vector("position", position, 3), checked_direction(direction)
    if uncertainty is None:
        uncertainty = max(_LEAST_UNCERTAINTY, robot.parameters["approach.uncertainty"])
    plan = plan_from_rest(
        robot,
        point,
        heading,
        speed,
        force=checked_force(robot, force),
        uncertainty=uncertainty,
        stiffness=_likely_stiffness(robot, point) if stiffness is None else stiffness,
        max_impulse=max_impulse,
        max_jump=max_jump,
    )
    robot.note(f"striking at {plan.speed:g} m/s")
    robot.follow_strike(plan)
    return await_press(robot, heading, plan.force)


def plan_from_rest(
    robot: Robot, position: Array, direction: Array, speed: float, **options: Any
) -> "StrikePlan":
    """Let the arm come to rest, and plan from there. Raises `StrikeRefused`."""
    from robot_contact_control.planning.strikes import plan_within_limits  # slow to import

    come_to_rest(robot)
    state = robot.state
    if state.in_contact:
        raise SkillError("the arm touches something, and would not feel the hit; move it clear")
    start = state.q if has_trait(state.mode, Trait.GIVES_WAY) else state.trajectory_start
    sag = state.position - Kinematics(robot.arm).tool_pose(start)[0]
    given = robot.arm, robot.parameters, start, sag, position, direction, speed
    return plan_within_limits(*given, load=state.load_mass, **options)


def _likely_stiffness(robot: Robot, position: Array) -> float:
    """Return a pad's, unless the parameters or the last touch of this place say otherwise."""
    state, values = robot.state, robot.parameters
    stated = values["approach.stiffness"] != _UNSTATED or values["limits.impact_force"] > 0
    stiffness = float(values["approach.stiffness"] if stated else PAD_STIFFNESS)
    if state.surface_position is None or math.dist(state.surface_position, position) > _SAME_PLACE:
        return stiffness
    measured = state.surface_stiffness or 0.0
    return measured if measured > _STIFFER * stiffness else stiffness
