"""Meet a surface at speed."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import SkillError
from robot_contact_control.kernels.laws.table import Trait, has_trait
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.schema import IMPACTS
from robot_contact_control.robot.moves import come_to_rest, move_while
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.arguments import checked_direction, checked_force
from robot_contact_control.skills.registry import skill

if TYPE_CHECKING:
    from robot_contact_control.hybrid.arms.strike import StrikePlan

PAD_STIFFNESS = 5e3  # N/m
_LEAST_UNCERTAINTY = 0.01  # m, unless the call gives one
_UNSTATED = next(p.default for p in IMPACTS if p.name == "approach.stiffness")
_SAME_PLACE = 0.05  # m
_STIFFER = 2.0  # times the pad's, from which a measured stiffness counts
_STEADY_SPEED = 0.005  # m/s
_STEADY_SHARE = 0.1  # of the force
_STEADY_TIME = 0.04  # s
_SETTLING_TIME = 3.0  # s, at most


@dataclass(frozen=True, eq=False)
class Strike:
    """What a strike met. As an array, it is its `position`."""

    position: Array  # of the tool, pressed in
    speed: float  # m/s just before the hit
    peak_force: float  # N: the largest in the states, which are 10 ms apart
    force: float  # N at the end
    time: float  # s on the plant's clock, at which the hit was felt
    duration: float  # s from the start until the force was steady

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.position, dtype)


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
) -> Strike:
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
    return carry_out(robot, plan)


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


def carry_out(robot: Robot, plan: "StrikePlan", missing: str = "") -> Strike:
    """Follow a plan, and return once its press is steady.

    With a text for `missing`, raise that at the end of the window, and do not await the fault.
    """
    way, began, speeds = plan.direction, robot.state.time, [0.0]

    def pressed(state: RobotState) -> float:
        return -float(state.external_wrench[:3] @ way)

    def goes_on() -> bool:
        robot.require_free()
        state = robot.state
        if state.command_serial >= robot.serial and state.blocked:
            raise SkillError(state.message)
        dropped = np.linalg.norm(state.target_wrench) < 0.01 * plan.force and not state.zeroing
        if state.command_serial >= robot.serial and dropped:
            raise SkillError("another command has ended the strike")
        speeds.append(float(state.twist[:3] @ way))
        return state.command_serial < robot.serial or not state.in_contact

    def is_clear() -> bool:
        clear = goes_on()
        if clear and missing and (robot.state.position - plan.position) @ way > plan.uncertainty:
            raise SkillError(missing)
        return clear

    robot.note(f"coming in at {plan.speed:.3g} m/s")
    robot.follow_strike(plan)
    move_while(robot, is_clear)
    hit = steady_since = robot.state.time
    arrival, peak = max(speeds[-4:]), 0.0
    while (state := robot.state).time < steady_since + _STEADY_TIME:
        goes_on()
        peak, error = max(peak, pressed(state)), abs(pressed(state) - plan.force)
        wrong = state.has_sensor and error > max(_STEADY_SHARE * plan.force, 0.5)
        if wrong or abs(speeds[-1]) > _STEADY_SPEED:
            steady_since = state.time
        if state.time > hit + _SETTLING_TIME:
            raise SkillError(f"the force has not settled within {_SETTLING_TIME:g} s of the hit")
        robot.tick()
    robot.note(f"pressing with {plan.force:g} N")
    return Strike(state.position, arrival, peak, pressed(state), hit, steady_since - began)


def _likely_stiffness(robot: Robot, position: Array) -> float:
    """Return a pad's, unless the parameters or the last touch of this place say otherwise."""
    state, values = robot.state, robot.parameters
    stated = values["approach.stiffness"] != _UNSTATED or values["limits.impact_force"] > 0
    stiffness = float(values["approach.stiffness"] if stated else PAD_STIFFNESS)
    if state.surface_position is None or math.dist(state.surface_position, position) > _SAME_PLACE:
        return stiffness
    measured = state.surface_stiffness or 0.0
    return measured if measured > _STIFFER * stiffness else stiffness
