"""Getting to a surface."""

import math

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.laws.table import Trait, has_trait
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.gains import gentle_speed
from robot_contact_control.skills.compliant.tool import Tool
from robot_contact_control.skills.compliant.vectors import along, length

_PRESSED = 0.85  # of the force
_RESTING_TIME = 0.12  # s
_RESTING_SHARE = 0.3  # of the speed
_SERVO_PUSH = 1.5  # times the force: a servo's damping is so high that this sets its speed
_FIRST_SHARE = 0.2  # of the force, from which its rise shows the stiffness
_SPARE_TIME = 10.0  # s
_THERE, _TURNED_THERE = 0.001, 0.01  # m and rad


def land(tool: Tool, direction: Array, distance: float, force: float) -> bool:
    """Creep along a direction until the tool presses with `force`. Tell whether it does."""
    start, speed = tool.position, gentle_speed(tool.robot, direction, force)
    if tool.gains.servo:
        speed = min(speed, _SERVO_PUSH * force / tool.gains.damping)
    tool.robot.note(f"seeking a surface within {1e3 * distance:g} mm, at {1e3 * speed:.1f} mm/s")
    since, mark, touched, tool.away = 0.0, start, False, -direction
    states: list[RobotState] = []
    for state in tool.ticks(2 * distance / speed + _SPARE_TIME, "the tool has not come to press"):
        states.append(state)
        pressed = tool.pressed(direction)
        touched |= pressed > _PRESSED * force / 2
        if (tool.position - start) @ direction > distance and pressed < _PRESSED * force / 2:
            tool.away = None
            return False
        if pressed < _PRESSED * force or (
            (tool.position - mark) @ direction > _RESTING_SHARE * speed * _RESTING_TIME
        ):
            since, mark = tool.elapsed, tool.position
        elif tool.elapsed - since > _RESTING_TIME:
            break
        most = _SERVO_PUSH * force if tool.gains.servo and not touched else force
        tool.drive(force=tool.push(direction, most, speed), free=along(direction))
    tool.touching = True
    if stiffness := tool.state.surface_stiffness or _rise(tool, states, direction):
        tool.fit_to_surface(stiffness)
    return True


def _rise(tool: Tool, states: list[RobotState], direction: Array) -> float | None:
    """Return the force's rise for each metre, unless that was too quick to be seen."""
    forces = np.array([-state.external_wrench[:3] @ direction for state in states])
    first = np.flatnonzero(forces < _FIRST_SHARE * forces[-1]).max(initial=-1) + 1
    if forces[first] > 3 * _FIRST_SHARE * forces[-1]:
        return None
    joints = (states[i].reference if tool.gains.servo else states[i].q for i in (first, -1))
    before, after = (tool.kinematics.tool_pose(q)[0] for q in joints)
    way = (after - before) @ direction
    return float((forces[-1] - forces[first]) / way) if way > 0 else None


def go_to(
    robot: Robot, position: Array, rotation: Array | None = None, speed: float | None = None
) -> None:
    """Move in a straight line, with no contact expected, whatever law the arm was left in."""
    state, values = robot.state, robot.parameters
    turn = 0.0 if rotation is None else length(pin.log3(rotation @ state.rotation.T))
    if math.dist(position, state.position) < _THERE and turn < _TURNED_THERE:
        return
    mode = "position" if values["robot.command_interface"] == "position" else "impedance"
    follows = not has_trait(values["mode"], Trait.GIVES_WAY | Trait.CHOOSES)
    with robot.using({} if follows else {"mode": mode}):
        turned = None if rotation is None else pin.Quaternion(rotation).coeffs()
        robot.move_to(position, turned, speed)
