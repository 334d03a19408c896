"""A tool that gives way like a damper, on any arm: v = v_wanted + (F_felt + F_wanted) / D.

Either the cycle's admittance does that, with a sensor, or the tool hangs on the cycle's spring,
and this moves the spring's end. In the directions that are not `free`, a spring holds the tool on
the way that its velocities have described.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.errors import SkillError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.estimate import Estimate
from robot_contact_control.skills.compliant.gains import RAMP_TIME, Gains, force_gains, gentle_speed
from robot_contact_control.skills.compliant.handover import Handover, anchor, sag_of
from robot_contact_control.skills.compliant.vectors import (
    ALL,
    NONE,
    ZERO,
    between,
    capped,
    cross,
    length,
)

_LONGEST_STEP = 0.1  # s; after a longer wait, the tool does not make up for it

_FARTHEST, _MOST_TURNED = 0.02, 0.35  # m and rad by which the tool may fall behind
_HIT_TIME = 0.05  # s for which the joints must feel what the sensor does not
_HIT_LEVEL = 1.5  # times the detector's thresholds
_TRIM_RATE, _CATCHING_RATE = 2.0, 2.0  # 1/s
_BACK_OFF, _BACKING_SPEED, _LETTING_GO = 0.002, 0.01, 0.7  # m, m/s and s
_NO_FORCE, _NO_MOMENT, _QUIET_TIME = 1.5, 0.3, 0.15  # N, Nm and s

_ANSWERED = 1.5  # times the felt force, up to which a wanted one is sent as a force
_TOKEN_SHARE = 0.02  # of the force


class Tool:
    """Get one from `compliant`. In each turn of `ticks`, look at it and then `drive` it.

    Poses and wrenches are those of its tip, which is `tip` from the tool point in the tool frame.
    """

    def __init__(self, robot: Robot, gains: Gains, most_force: float, moment: float) -> None:
        self.robot, self.gains, self.most_force = robot, gains, most_force
        self.kinematics, self._estimate = Kinematics(robot.arm), Estimate(robot, moment)
        self.tip = ZERO
        self.touching = False  # it has landed, or holds something
        self.away: Array | None = None  # the way off the surface, which it takes at the end
        self.posture: Array | None = None  # for spare joints
        self.state = state = robot.state
        self.position, self.rotation = state.position, state.rotation
        self.force, self.moment = ZERO, ZERO  # felt, and smoothed
        self.moved, self.turned = ZERO, ZERO  # in the last tick
        self.dt = self.elapsed = self._hit_for = 0.0
        self.aim, self.aimed_rotation = self.position, self.rotation
        self._anchor = state.reference_position
        self._anchored_rotation = pin.Quaternion(state.reference_orientation).matrix()
        values = robot.parameters
        self._limits = 0.95 * values["limits.force"], 0.95 * values["limits.moment"]

    def ticks(self, seconds: float, failure: str = "") -> Iterator[RobotState]:
        """Yield each state for so long, and then raise `failure` if there is one."""
        elapsed = 0.0
        while elapsed < seconds:
            self.elapsed = elapsed
            yield self.state
            self.robot.tick()
            self.robot.require_free()
            self._look()
            self._guard()
            elapsed += self.dt or 1e-3
        if failure:
            raise self.error(f"{failure} within {seconds:.0f} s")

    def error(self, text: str) -> SkillError:
        """Return an error that also names any limit that the arm is at."""
        arm, state = self.robot.arm, self.state
        room = np.minimum(arm.upper - state.q, state.q - arm.lower)
        message = state.message
        if room.min() < 1.5 * self.robot.parameters["limits.joint_margin"]:
            message = f"{arm.joint_names[room.argmin()]} is at the end of its range"
        return SkillError(f"{text} ({message})" if message else text)

    def drive(
        self,
        velocity: Array = ZERO,
        spin: Array = ZERO,
        force: Array = ZERO,
        moment: Array = ZERO,
        free: Array = NONE,
        free_turn: Array = NONE,
    ) -> None:
        """Move, and apply a force and a moment. `free` and `free_turn` are projections."""
        dt, (linear, angular) = self.dt, self.gains.springs
        behind = (ALL - free) @ (self.aim + velocity * dt - self.position)
        aimed = pin.exp3(spin * dt) @ self.aimed_rotation
        askew = (ALL - free_turn) @ pin.log3(aimed @ self.rotation.T)
        if length(behind) > _FARTHEST or length(askew) > _MOST_TURNED:
            raise self.error(
                f"the tool has fallen {1e3 * length(behind):.0f} mm and "
                f"{math.degrees(length(askew)):.0f}° behind: something holds it back, or the arm "
                "is at the end of its reach or of a joint's range"
            )
        self.aim, self.aimed_rotation = self.position + behind, pin.exp3(askew) @ self.rotation
        lever, wrench = self.rotation @ self.tip, np.zeros(6)
        velocity = velocity - cross(spin, lever)
        if self.gains.mode == "hybrid":
            velocity, spin = velocity + _TRIM_RATE * behind, spin + _TRIM_RATE * askew
            self._anchor = self._anchor + free @ (self.state.position - self._anchor)
            wrench[:3] = force
        elif self.gains.mode == "admittance":
            wrench[:3] = capped(force + linear * behind, self._limits[0])
            # Trade spin for moment, so that the cycle's reference cannot turn far from the tool.
            ahead = _CATCHING_RATE * pin.log3(self._anchored_rotation @ self.rotation.T)
            spin, moment = spin - ahead, moment + self.gains.dampers[1] * ahead
            moment = moment + angular * askew + cross(lever, wrench[:3])
            wrench[3:] = capped(moment, self._limits[1])
            if not self.gains.servo:  # where the cycle would feed an unanswered force forward
                felt = -np.concatenate([self.force, self.moment + cross(lever, self.force)])
                asked = wrench
                wrench = np.clip(_ANSWERED * felt, np.minimum(asked, 0), np.maximum(asked, 0))
                velocity = velocity + (asked - wrench)[:3] / self.gains.damping
                spin = spin + (asked - wrench)[3:] / self.gains.dampers[1]
        else:
            yielding = (moment + angular * askew + self.moment) / self.gains.dampers[1]
            velocity = velocity + (force + linear * behind + self.force) / self.gains.damping
            velocity, spin = velocity - cross(yielding, lever), spin + yielding
            if self.touching:  # without a target force, the cycle would learn its zero from this
                wrench[:3] = _TOKEN_SHARE * force
        self._anchor = self._anchor + velocity * dt
        self._anchored_rotation = pin.exp3(spin * dt) @ self._anchored_rotation
        orientation = pin.Quaternion(self._anchored_rotation).coeffs()
        twist = np.concatenate([velocity, spin])
        self.robot.set_target(self._anchor, orientation, wrench, self.posture, twist)

    def along(self, direction: Array) -> float:
        """Return the tip's place along a direction."""
        return float(self.position @ direction)

    def pressed(self, direction: Array) -> float:
        """Return the force with which the tool presses along a direction."""
        return -float(self.force @ direction)

    def push(self, direction: Array, force: float, speed: float) -> Array:
        """Return the force that advances at `speed`, until it is met by `force`."""
        if self.gains.mode == "hybrid":
            return force * direction
        resistance = self.pressed(direction)
        resistance = resistance if self.gains.mode == "impedance" else max(0.0, resistance)
        return min(force, resistance + self.gains.damping * speed) * direction

    def set_tip(self, tip: Array) -> None:
        """Say where the tip is, in the tool frame."""
        shift = self.rotation @ (tip - self.tip)
        self.tip, self.position, self.aim = tip, self.position + shift, self.aim + shift
        self.moment = self.moment - cross(shift, self.force)
        if self.gains.servo and length(tip) > self.gains.lever:
            self._set_gains(replace(self.gains, lever=length(tip)))

    def fit_to_surface(self, stiffness: float) -> None:
        """Take just the damping that a surface needs."""
        if self.gains.servo:
            self._set_gains(self.gains.fitted(self.robot, stiffness))
        elif self.gains.mode == "hybrid" and self.state.has_sensor:
            self.robot.set_parameters(force_gains(stiffness))

    def set_law(self, law: str) -> None:
        """Change between `hybrid` and `impedance`. An admittance serves for both, and stays."""
        if self.gains.mode not in (law, "admittance"):
            self._set_gains(replace(self.gains, mode=law))
            self._anchor, self._anchored_rotation = self.state.position, self.state.rotation

    def let_go(self) -> None:
        """End all force, and back off the surface if there is a way `away`."""
        self.posture, self.most_force = None, math.inf
        stuck = self.gains.mode == "impedance" and not sag_of(self.robot, self.force).any()
        self.set_law("impedance")
        self.aim, self.aimed_rotation = self.position, self.rotation
        if self.away is None and (self.state.has_sensor or not stuck):
            since = 0.0
            for state in self.ticks(_LETTING_GO):
                felt = max(length(self.force) / _NO_FORCE, length(self.moment) / _NO_MOMENT)
                if felt > 1 or (state.in_contact and not stuck):
                    since = self.elapsed
                elif not self.touching or self.elapsed - since > _QUIET_TIME:
                    break
                self.drive(free=ALL, free_turn=ALL)
        if stuck:  # what the spring still has goes to the joints' friction
            anchor(self.robot)
            self.robot.expect_contact()
            self._anchor, self._anchored_rotation = self.state.position, self.state.rotation
        if self.away is not None:
            start = self.position
            for _ in self.ticks(_LETTING_GO):
                if (self.position - start) @ self.away > _BACK_OFF:
                    break
                self.drive(self.away * _BACKING_SPEED)

    def _set_gains(self, gains: Gains) -> None:
        self.gains = gains
        self.robot.set_parameters(gains.parameters)

    def _look(self) -> None:
        before, state = self.state, self.robot.state
        self.state, self.dt = state, between(0.0, state.time - before.time, _LONGEST_STEP)
        rotation = state.rotation
        lever = rotation @ self.tip
        self.moved = state.position + lever - self.position
        self.turned = pin.log3(rotation @ self.rotation.T)
        self.position, self.rotation = state.position + lever, rotation
        wrench = state.external_wrench
        if not state.has_sensor:
            wrench = self._estimate.wrench(self._jacobian(), state.external_torque)
        force, moment = wrench[:3], wrench[3:]
        share = 1 - math.exp(-self.dt * self.gains.filter_rate)
        self.force = self.force + share * (force - self.force)
        self.moment = self.moment + share * (moment - cross(lever, force) - self.moment)

    def _guard(self) -> None:
        state = self.state
        if self.most_force == math.inf:
            return
        if (felt := length(self.force)) > self.most_force:
            raise SkillError(
                f"the tool has met {felt:.0f} N, where this skill allows {self.most_force:.0f} N: "
                "it has snagged, or something is in its way"
            )
        hit = state.has_sensor and state.in_contact and state.external_torque.any()
        if hit:
            unsensed = state.external_torque - state.external_wrench @ self._jacobian()
            hit = (np.abs(unsensed) > _HIT_LEVEL * state.thresholds).any()
        self._hit_for = self._hit_for + self.dt if hit else 0.0
        if self._hit_for > _HIT_TIME:
            raise LinkHitError(
                "the wrist or another link has hit something: the joints feel a force that the "
                "sensor does not"
            )

    def _jacobian(self) -> Array:
        return self.kinematics.tool_jacobian(self.state.q)


class LinkHitError(SkillError):
    """Something touches the arm behind its sensor."""


@contextmanager
def compliant(
    robot: Robot,
    force: float,
    *,
    stiffness: float = math.inf,
    turning: float = 20.0,
    lever: float = 0.1,
    moment: float = 0.1,
    law: str = "admittance",
) -> Iterator[Tool]:
    """Make the tool give way, for a skill that presses with up to `force`.

    Afterwards the arm rests without force, under the parameters that it had. `stiffness` bounds the
    surfaces' more tightly than `approach.stiffness`. `turning` and `lever` are as in `Gains`, and
    `moment` as in `Estimate`. `law` is for an arm that takes torques: `admittance` holds a force in
    any direction, `hybrid` holds it best but only along the tool's z axis, and `impedance` is the
    calmest where the tool is held on all sides.
    """
    robot.require_free()
    gains, failure = Gains.of(robot, stiffness, turning, lever, law), None
    values = gains.parameters
    if gains.mode == "hybrid":
        values |= {
            "hybrid.frame": robot.arm.tool_frame,
            "hybrid.force_axes": [False, False, True, False, False, False],
            "hybrid.follow_surface": False,
            "hybrid.approach_speed": gentle_speed(robot, robot.state.rotation[:, 2], force),
        }
        if robot.state.has_sensor:
            values |= force_gains(math.inf)
    handover = Handover(robot)
    handover.take()
    tool = Tool(robot, gains, max(2.5 * force, force + 25.0), moment)
    with robot.using(values):
        robot.expect_contact()
        try:
            for _ in tool.ticks(RAMP_TIME):
                tool.drive()
            yield tool
        except SkillError as error:
            if robot.trouble:
                raise
            failure = error
        tool.let_go()
    handover.give_back(tool.touching and tool.away is None)
    if failure:
        raise failure
