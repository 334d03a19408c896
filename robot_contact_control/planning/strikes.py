"""Plans a strike from where the arm is, and refuses one that a constraint would slow or stop."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.hybrid.arms.strike import (
    StrikePlan,
    StrikeRefused,
    likely_armature,
    plan_strike,
)
from robot_contact_control.kernels.layout.constraints import REGIONS, BodyRegion
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.schema import CONTROLLER
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.planning.limits import Limits
from robot_contact_control.planning.space import Space

_NEEDED = ("limits.", "approach.", "robot.armature", "robot.friction.", "robot.command_interface")
_SOFTEST = (200.0,) * 3 + (3.0,) * 3  # N/m and Nm/rad
_SHARE = 0.85  # of a body region's force: the cycle keeps the rest for the motors and for errors
_IMMOBILE = 1e-4  # 1/kg, along a direction in which the tool cannot move
_CHECKS = 40  # postures on the way


def plan_within_limits(
    arm: Arm,
    values: Mapping[str, Any],
    start: Array,
    sag: Array,
    position: Array,
    direction: Array,
    speed: float,
    **options: Any,
) -> StrikePlan:
    """Do as `plan_strike` under these parameters, for a tool that hangs `sag` off `start`."""
    settings, matrix = _settings(arm, values), np.array(values["impedance.stiffness_matrix"])
    if np.less(matrix[::7] if matrix.any() else values["impedance.stiffness"], _SOFTEST).any():
        raise StrikeRefused(
            "impedance.stiffness is too low to keep the tool on its line; it needs "
            f"{_SOFTEST[0]:g} N/m and {_SOFTEST[-1]:g} Nm/rad"
        )
    plan = plan_strike(settings, start, position - sag, direction, speed, **options)
    _check_body_region(settings, plan)
    _check_way(settings, plan.ante.q)
    return replace(plan, position=position)


def tool_mass(arm: Arm, values: Mapping[str, Any], q: Array, direction: Array) -> float:
    """Return the mass with which the tool hits along a direction, if it cannot slide."""
    return _mass(_settings(arm, values), q, direction, 0.0)


def _settings(arm: Arm, values: Mapping[str, Any]) -> Settings:
    schema = [parameter for parameter in CONTROLLER if parameter.name.startswith(_NEEDED)]
    return Settings(arm, {p.name: values[p.name] for p in schema}, schema)


def _mass(settings: Settings, q: Array, direction: Array, recoil: float) -> float:
    """Return the reduced mass of the tool and of a body whose inverse mass is `recoil`."""
    kinematics = Kinematics(settings.arm)
    rows = kinematics.tool_jacobian(q)[:3]
    inertia = kinematics.mass_matrix(q, likely_armature(settings) + 1e-6)
    mobility = rows @ np.linalg.solve(inertia, rows.T) + (recoil + _IMMOBILE) * np.eye(3)
    return float(direction @ np.linalg.solve(mobility, direction))


def _check_body_region(settings: Settings, plan: StrikePlan) -> None:
    """The tool point's hit, by the formula with which the cycle slows every point of the arm."""
    if (name := settings["limits.body_region"]) == "none":
        return
    force, stiffness, mass, pressure, free = REGIONS[BodyRegion[name.upper()]]
    clamped, area = settings["limits.body_clamped"], settings["limits.contact_area"]
    limit = min(force, area * pressure if area else np.inf) * (1.0 if clamped else free)
    reduced = _mass(settings, plan.post.q[0], plan.direction, 0.0 if clamped else 1 / mass)
    hit = plan.speed * float(np.sqrt(stiffness * reduced))
    if hit > _SHARE * limit:
        raise StrikeRefused(
            f"it would hit a person with {hit:.0f} N, and limits.body_region {name} leaves room "
            f"for {_SHARE * limit:.0f}",
            plan.speed * _SHARE * limit / hit,
        )


def _check_way(settings: Settings, path: Array) -> None:
    """The whole way counts, with the braking beyond the surface: the cycle slows before a fence."""
    arm = settings.arm
    guards = Limits.from_parameters(arm, settings).guards(arm, 0.0)
    space = Space(arm, (), (), path[0], settings["limits.clearance"], lambda: None, guards)
    at_start = space.distances(path[0])
    space.require(at_start)
    travel = np.append(0.0, np.cumsum(np.abs(np.diff(path, axis=0)).max(axis=1)))
    for row in np.unique(np.searchsorted(travel, np.linspace(0, travel[-1], _CHECKS))):
        if not space.is_free(path[row]):
            link, other = space.names(int(space.distances(path[row]).argmin()))
            raise StrikeRefused(
                f"{link} would come too near {other}, on the way or in braking beyond the surface"
            )
