"""Waiting for a press that the cycle lands by itself: a guarded approach, or a strike."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import SkillError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.estimate import Estimate

_STEADY_SPEED = 0.005  # m/s
_STEADY_SHARE, _LEAST_BAND = 0.1, 0.5  # of the force, and N
_STEADY_STATES = 4  # in a row
_SETTLING_TIME = 5.0  # s, at most
_PROGRESS, _STALL_TIME = 5e-4, 10.0  # m, and s
_FEELING_TICKS = 4  # in which a hit may have slowed the tool before it is felt
_MOMENT = 0.1  # Nm, likely at a tool's tip


@dataclass(frozen=True, eq=False)
class Arrival:
    """How the tool met a surface. As an array, it is its `position`."""

    position: Array  # of the tool, pressed in
    speed: float  # m/s just before the hit
    peak_force: float  # N: the largest in the states, which are 10 ms apart
    force: float  # N at the end
    time: float  # s on the plant's clock, at which the hit was felt
    duration: float  # s from the start until the force was steady

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.position, dtype)


def pressed(robot: Robot, way: Array) -> float:
    """Return the force with which the tool's tip presses along a direction."""
    state = robot.state
    if state.has_sensor:
        return -float(state.external_wrench[:3] @ way)
    jacobian = Kinematics(robot.arm).tool_jacobian(state.q)
    return -float(Estimate(robot, _MOMENT).wrench(jacobian, state.external_torque)[:3] @ way)


def await_press(
    robot: Robot, way: Array, force: float, farthest: float = math.inf, missing: str = ""
) -> Arrival:
    """Return once the newest command presses steadily.

    Raise `missing` if the tool goes further than `farthest` and has felt nothing.
    """
    start, speeds = robot.state, [0.0]

    def is_clear() -> bool:
        robot.require_free()
        if (state := robot.state).command_serial < robot.serial:
            return True
        if state.blocked:
            raise SkillError(state.message)
        if np.linalg.norm(state.target_wrench) < 0.01 * force and not state.zeroing:
            raise SkillError("another command has taken the arm over")
        speeds.append(float(state.twist[:3] @ way))
        if state.in_contact or (state.has_sensor and pressed(robot, way) > 0.8 * force):
            return False
        if (state.position - start.position) @ way > farthest:
            raise SkillError(missing)
        return True

    mark = start
    while is_clear():  # a creep's reference stands, so the tool's own way counts
        if math.dist(robot.state.position, mark.position) > _PROGRESS:
            mark = robot.state
        elif robot.state.time > mark.time + _STALL_TIME:
            raise SkillError(f"the arm has stood for {_STALL_TIME:g} s; is its speed slider at 0?")
        robot.tick()
    hit = steady_since = robot.state.time
    steady = 0
    speed, peak, band = max(speeds[-_FEELING_TICKS:]), 0.0, max(_STEADY_SHARE * force, _LEAST_BAND)
    while True:
        is_clear()
        state, felt, steady = robot.state, pressed(robot, way), steady + 1
        peak = max(peak, felt)
        if abs(speeds[-1]) > _STEADY_SPEED or (state.has_sensor and abs(felt - force) > band):
            steady, steady_since = 0, state.time
        if steady == _STEADY_STATES:
            break
        if state.time > hit + _SETTLING_TIME:
            raise SkillError(f"the force has not settled within {_SETTLING_TIME:g} s of the hit")
        robot.tick()
    robot.note(f"pressing with {force:g} N")
    return Arrival(state.position, speed, peak, felt, hit, steady_since - start.time)
