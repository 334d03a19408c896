"""Turn a screw, a nut or a cap."""

import math
from dataclasses import dataclass

import numpy as np

from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.arguments import (
    checked_force,
    room_under,
    under_limit,
)
from robot_contact_control.skills.compliant.gains import HELD_STIFFNESS
from robot_contact_control.skills.compliant.landing import land
from robot_contact_control.skills.compliant.tool import compliant
from robot_contact_control.skills.compliant.vectors import along, between, paced
from robot_contact_control.skills.registry import skill

_LEAST_ESTIMATED = 1.0  # Nm
_SEATING = 1.5  # Nm s/rad: the torque over the speed, at which a wrist's inertia adds little
_BEYOND = 1.04  # times the torque, towards which it turns, so that it gets there soon
_STICKING = 0.15  # of the wrist's friction: what it gains as it stalls under load
_BRAKING = 0.15  # rad that the wrist keeps beyond `limits.joint_margin`
_STEEPEST = 0.02  # m per turn
_PLAY = 0.005  # m
_STALL_TIME = 3.0  # s


@dataclass(frozen=True)
class Screwed:
    """How far it has turned."""

    turns: float
    advance: float  # m along the tool's z axis
    torque: float  # Nm at the end
    tight: bool  # it has stopped at `max_torque`


@skill
def screw(
    robot: Robot,
    turns: float,
    max_torque: float,
    force: float = 10.0,
    speed: float = 0.8,
    reach: float = 0.02,
) -> Screwed:
    """Press along the tool's z axis and turn about it, until `turns` are done or it is tight.

    Positive turns drive a right-hand thread in. `speed` is in rad/s, and is lowered for a small
    torque. The screw must be held, or within `reach`.
    """
    turns, force = within("turns", turns, -1000, 1000), checked_force(robot, force)
    torque = within("max_torque", max_torque, 0.05, 500)
    torque, reach = (
        under_limit(robot, "max_torque", torque, "limits.moment"),
        within("reach", reach, 1e-3, 1),
    )
    speed = min(within("speed", speed, 0.01, 6), room_under(robot, "limits.angular_speed"))
    if turns == 0:
        raise ContactControlError("turns must not be zero")
    if torque < _LEAST_ESTIMATED and not robot.state.has_sensor:
        raise ContactControlError(
            f"a max_torque under {_LEAST_ESTIMATED:g} Nm needs a wrist sensor"
        )
    speed = min(speed, torque / _SEATING / (1 if robot.state.has_sensor else 3))
    arm, goal, sense = robot.arm, abs(turns) * math.tau, math.copysign(1, turns)
    margin, turning = robot.parameters["limits.joint_margin"] + _BRAKING, min(torque / speed, 50)
    with compliant(
        robot, force, stiffness=HELD_STIFFNESS, turning=turning, moment=100.0, lever=0.05
    ) as tool:
        axis = tool.rotation[:, 2]
        if not land(tool, axis, reach, force):
            raise tool.error(f"there is no screw within {1e3 * reach:g} mm along the tool's z")
        tool.away, start, q, done = None, tool.position, tool.state.q, 0.0
        damping, way = tool.gains.dampers[1], sense * axis
        speed, best, since = min(speed, torque / damping), 0.0, 0.0
        wrist = np.eye(len(q))[-1] * np.round(way @ tool.kinematics.tool_jacobian(q)[3:, -1])
        unseen = _STICKING * np.abs(wrist) @ robot.parameters["robot.friction.coulomb"]
        unseen *= not tool.state.has_sensor
        robot.note(f"turning at {speed:.2f} rad/s, up to {torque:g} Nm")
        for state in tool.ticks(3 * goal / speed + 20, "it has neither turned nor come tight"):
            done += float(tool.turned @ way)
            felt = -float(tool.moment @ way + unseen)
            advance = float((tool.position - start) @ axis)
            if done > best + 0.02 or felt > torque / 2:
                best, since = done, tool.elapsed
            elif tool.elapsed - since > _STALL_TIME:
                raise tool.error(f"the wrist has run out after {done / math.tau:.2f} turns")
            if felt > torque or done > goal - 0.005:
                break
            if abs(advance) > _PLAY + _STEEPEST * done / math.tau:
                raise tool.error(
                    f"the tool has slipped off the screw after {done / math.tau:.2f} turns"
                )
            room = np.where(state.q > q, arm.upper - state.q, state.q - arm.lower)
            if (spent := (room < margin) & (np.abs(state.q - q) > 0.01)).any():
                raise tool.error(
                    f"the wrist has run out after {done / math.tau:.2f} of {abs(turns):g} turns, "
                    f"at {felt:.2f} Nm: {arm.joint_names[spent.argmax()]} is at its limit. Let go, "
                    "turn back, regrip and call screw again"
                )
            pace = max(paced(speed, tool.elapsed, goal - done), 0.05 * speed)
            moment = (between(0.0, felt, _BEYOND * torque - damping * pace) + unseen) * way
            tool.posture = np.clip(q + done * wrist, arm.lower, arm.upper)
            push = tool.push(axis, force, 0.01)
            tool.drive(
                spin=pace * way, force=push, moment=moment, free=along(axis), free_turn=along(axis)
            )
        if turns < 0 and felt > torque and done < 0.5:
            raise tool.error(f"it is stuck: {torque:g} Nm do not loosen it")
        return Screwed(sense * done / math.tau, advance, felt, felt > torque)
