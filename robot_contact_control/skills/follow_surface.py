"""Slide over a surface of unknown shape, with the tool normal to it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array
from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.arguments import (
    checked_direction,
    checked_force,
    checked_speed,
)
from robot_contact_control.skills.compliant.landing import land
from robot_contact_control.skills.compliant.normal import Normal
from robot_contact_control.skills.compliant.sliding import Press
from robot_contact_control.skills.compliant.tool import compliant
from robot_contact_control.skills.compliant.vectors import (
    ZERO,
    across,
    capped,
    cross,
    length,
    paced,
)
from robot_contact_control.skills.registry import skill

_LEAST_SLANT = 0.3  # the sine of the angle between the direction and the tool
_TURN_RATE, _FASTEST_TURN = 5.0, 0.8  # 1/s and rad/s
_WEAVE_RATE, _WEAVE_SPEED = 9.0, 0.015  # rad/s and m/s, with which it feels the sideways slope
_SPACING = 0.002  # m between the points that are returned


@dataclass(frozen=True, eq=False)
class Surface:
    """The way that the tool has slid, and the surface's outward normals along it."""

    positions: Array
    normals: Array
    distance: float  # m
    force_error: float  # N RMS, as the arm felt it


@skill
def follow_surface(
    robot: Robot,
    direction: ArrayLike,
    distance: float,
    force: float = 10.0,
    speed: float = 0.03,
    reach: float = 0.1,
) -> Surface:
    """Find a surface along the tool's z axis, and slide over it with the tool kept normal.

    The surface must be within `reach`. `distance` is measured along it.
    """
    heading, force = checked_direction(direction), checked_force(robot, force)
    distance, speed = within("distance", distance, 1e-3, 10), checked_speed(robot, speed)
    reach, pointing = within("reach", reach, 1e-3, 2), robot.state.rotation[:, 2]
    if length(across(heading, pointing)) < _LEAST_SLANT:
        raise ContactControlError("direction must lie across the tool's z axis, not along it")
    with compliant(robot, force, law="hybrid") as tool:
        if not land(tool, pointing, reach, force):
            raise tool.error(f"there is no surface within {1e3 * reach:g} mm along the tool's z")
        estimate, press = Normal(-pointing, heading), Press(tool, distance, learns=False)
        positions, normals, turning = [tool.position], [estimate.normal], ZERO
        left = distance
        for state in tool.ticks(2 * distance / speed + 10, "the tool has not slid that far"):
            estimate.update(tool.moved, state.external_wrench[:3] if state.has_sensor else None)
            normal, heading = estimate.normal, estimate.heading
            left -= float(tool.moved @ heading)
            if math.dist(tool.position, positions[-1]) > _SPACING:
                positions.append(tool.position)
                normals.append(normal)
            if left < 1e-4:
                break
            pace = max(paced(speed, tool.elapsed, left), 0.05 * speed)
            velocity = pace * heading
            if not state.has_sensor:
                weave = _WEAVE_SPEED * math.cos(_WEAVE_RATE * tool.elapsed)
                velocity = velocity + weave * cross(normal, heading)
            askew = cross(tool.aimed_rotation[:, 2], -normal)
            wanted = capped(estimate.turning * pace + _TURN_RATE * askew, _FASTEST_TURN)
            turning = turning + min(1.0, 20 * tool.dt) * (wanted - turning)
            press.slide(velocity, turning, normal, force, distance - left)
        way = np.array([*positions, tool.position]), np.array([*normals, estimate.normal])
        return Surface(*way, distance - left, press.force_error)
