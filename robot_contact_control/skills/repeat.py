"""Do again what was taught."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.arguments import room_under, under_limit
from robot_contact_control.skills.compliant.demonstration import Demonstration
from robot_contact_control.skills.compliant.gains import HELD_STIFFNESS
from robot_contact_control.skills.compliant.landing import go_to, land
from robot_contact_control.skills.compliant.lesson import REMEDY, STEP, Lesson
from robot_contact_control.skills.compliant.sliding import Press
from robot_contact_control.skills.compliant.tool import compliant
from robot_contact_control.skills.compliant.vectors import ZERO, across, along, between, length
from robot_contact_control.skills.registry import skill

_LANDING_SPEED = 0.015  # m/s
_LANDING_FORCE = 8.0  # N
_TOUCH = 2.0, 5.0  # N, with a sensor and without
_CATCHING_UP = 1.25  # times the taught pace
_UNTAUGHT = 15.0  # N of contact, where none was taught
_LEAD = 0.04  # s by which the force is asked of an admittance early


@dataclass(frozen=True, eq=False)
class Repeated:
    """How it went."""

    duration: float  # s, without the way to its start
    taught_duration: float
    shift: Array  # m by which the surface had moved
    force_error: float | None  # N RMS, as the arm felt it, if it pressed
    remark: str  # why no force could be taught, and what that needs; else nothing


@skill
def repeat(
    robot: Robot, demonstration: Demonstration | str | Path, doubt: float = 0.007
) -> Repeated:
    """Repeat a demonstration at its own pace, pressing where the teacher pressed.

    It may be `teach`'s result, or the path of a recording. A surface may have moved by `doubt`.
    """
    doubt = within("doubt", doubt, 1e-3, 0.1)
    if isinstance(demonstration, str | Path):
        demonstration = Demonstration.read(robot, demonstration)
    if not isinstance(demonstration, Demonstration):
        raise ContactControlError(
            f"demonstration must be teach's result or a file's path, got {demonstration!r:.80}"
        )
    lesson = Lesson.of(robot.arm, demonstration)
    path, forces, normals = lesson.path, lesson.forces, lesson.normals
    most = under_limit(robot, "the taught force", forces.max(), "limits.force")
    remark = lesson.doubt and f"only the motion is repeated: {lesson.doubt}; {REMEDY}"
    fastest = np.diff(path.distances).max() / STEP
    quickest = min(_CATCHING_UP, room_under(robot, "limits.speed") / (fastest + 1e-9))
    end, pressing = path.times[-1], np.flatnonzero(forces)
    path.require_reach(robot)
    robot.note(remark or f"repeating {end:.1f} s, of which {STEP * len(pressing):.1f} s press")
    go_to(robot, path.positions[0] + doubt * normals[0] * (forces[0] > 0), path.rotations[0])
    law = "hybrid" if lesson.presses_along_tool else "admittance"
    with compliant(robot, max(most, _LANDING_FORCE), stiffness=HELD_STIFFNESS, law=law) as tool:
        landed, shift, time, press = forces[0] > 0, ZERO, 0.0, Press(tool, 0.0)
        if landed and not land(tool, -normals[0], 2 * doubt + 0.002, max(forces[0], _TOUCH[1])):
            raise tool.error(f"there is no surface within {1e3 * doubt:g} mm of the taught one")
        if tool.gains.mode == "hybrid":
            robot.set_parameters({"hybrid.approach_speed": _LANDING_SPEED})
        lead = 0.0 if tool.gains.mode == "hybrid" else _LEAD
        for state in tool.ticks(2 * end / min(1, quickest) + 30, "the motion has not ended"):
            if time >= end:
                break
            i, (position, rotation, tool.posture) = round(time / STEP), path.at(time)
            pace = min(quickest, between(1.0, (end - time) / max(end - tool.elapsed, 0.2), 2.0))
            following = (
                pressing[min(int(np.searchsorted(pressing, i)), len(pressing) - 1)] if most else 0
            )
            normal, ahead, turned = normals[following], *path.at(time + STEP)[:2]
            gap = float((position - path.positions[following]) @ normal)
            near = most and 0 <= following - i < 2 / STEP and gap < doubt
            landed = near and (landed or tool.pressed(-normal) > _TOUCH[not state.has_sensor])
            pace *= landed or not forces[i]  # it waits for a surface that is further off
            velocity = (ahead - position) * pace / STEP
            spin = pin.log3(turned @ rotation.T) * pace / STEP
            tool.aim, tool.aimed_rotation, tool.away = position + shift, rotation, None
            tool.touching = bool(landed)
            tool.set_law("hybrid" if near and law == "hybrid" else "impedance")
            if landed and forces[i]:
                shift = along(normal) @ (tool.position - position)
                wanted = float(np.interp(time + lead, path.times, forces))
                velocity = across(velocity, normal)  # without the teacher's own landing
                press.slide(velocity, spin, normal, max(wanted, 1.0), path.distances[i])
            elif near:
                if (position - gap * normal + shift - tool.position) @ normal > doubt + 0.002:
                    raise tool.error(
                        f"there is no surface within {1e3 * doubt:g} mm of the taught one"
                    )
                force = _TOUCH[not state.has_sensor] if landed else max(_LANDING_FORCE, most)
                down = tool.rotation[:, 2] if tool.gains.mode == "hybrid" else -normal
                tool.aim = tool.position + across(tool.aim - tool.position, normal)
                push = tool.push(down, force, _LANDING_SPEED)
                tool.drive(across(velocity, normal), spin, push, free=along(down))
            elif length(tool.force) > _UNTAUGHT and not forces[max(0, i - 25) : i + 1].any():
                raise tool.error(
                    f"the tool has met something after {time:.1f} s; "
                    + (remark or "none was taught there")
                )
            else:
                tool.drive(velocity, spin)
            time += pace * tool.dt
        return Repeated(tool.elapsed, end, shift, press.force_error if most else None, remark)
