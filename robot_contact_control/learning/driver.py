"""Drives a `Robot` by a policy's actions at a fixed rate, for Gymnasium and for LeRobot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.learning import compliance
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.stiffness import DIAGONAL, MATRIX, stiffness_of
from robot_contact_control.robot.moves import come_to_rest
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.vectors import ZERO, capped, length, unit

RATES = 5.0, 200.0  # Hz
SOFTEST, STIFFEST = np.repeat([250.0, 7.5], 3), np.repeat([4000.0, 120.0], 3)  # N/m and Nm/rad
_JOINT_GAIN = 0.5  # of a joint's remaining way, in each period
_FEELING_TIME = 0.3  # s; a servo that answered its force at once would bounce
_LONGEST_PERIOD = 1 / RATES[0]
_NEW_STIFFNESS = 0.01  # the relative change that is worth sending
_STIFFENING_SHARE = 0.5  # of the speed limit, at which a stiffening spring may draw the tool in
_NEW_OPENING = 0.0005  # m
_CLEARING_TIME = 2.0  # s for a reflex to back off what it has hit
_RESTING_TIME = 0.3  # s
_AT_HOME, _NEAR_HOME = 5e-4, 0.02  # rad or m
_STALL_TIME = 2.0  # s
_LAG = 2  # periods by which the reference may trail a stream of poses
_LEAST_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class Action:
    """One of `pose`, `twist` and `joints`, in finite numbers. The driver clips them."""

    pose: pin.SE3 | None = None
    twist: Array | None = None
    joints: Array | None = None
    stiffness: Array | None = None
    opening: float | None = None


def observe(state: RobotState) -> dict[str, Array]:
    """Return what a policy sees. Two of the tool's axes never jump, as a quaternion would."""
    return {
        "q": state.q,
        "v": state.v,
        "position": state.position,
        "axes": axes_of(state.rotation),
        "twist": state.twist,
        "external_wrench": state.external_wrench,
        "in_contact": np.array([float(state.in_contact)]),
        "stretch": state.reference_position - state.position,
    }


def reference_of(state: RobotState) -> pin.SE3:
    """Return the pose to which the law takes the tool, which has none of the encoders' noise."""
    return pin.SE3(pin.Quaternion(state.reference_orientation).matrix(), state.reference_position)


def way_between(start: pin.SE3, end: pin.SE3) -> Array:
    """Return the move and the turn from one pose to another, on base axes."""
    turn = pin.log3(end.rotation @ start.rotation.T)
    return np.concatenate([end.translation - start.translation, turn])


def axes_of(rotation: Array) -> Array:
    """Return the tool's x axis, followed by its z axis."""
    return np.concatenate([rotation[:, 0], rotation[:, 2]])


def rotation_from_axes(axes: Array, otherwise: Array) -> Array:
    """Return the rotation with that z axis and the nearest x axis, unless they do not give one."""
    x, z = axes.reshape(2, 3) / (np.abs(axes).max() + 1e-30)
    y = np.cross(z, x)
    if length(y) < 1e-6:
        return otherwise
    y, z = y / length(y), z / length(z)
    return np.column_stack([np.cross(y, z), y, z])


class Driver:
    """Making one changes nothing. From `start` to `close`, the arm has the driver's bounds.

    With `contact`, the arm may press. Without it, any touch is a reflex.
    """

    def __init__(
        self, robot: Robot, rate: float, contact: bool = False, stiffness: bool = False
    ) -> None:
        if not isinstance(robot, Robot):
            raise ContactControlError(f"robot must be a Robot, got {robot!r:.80}")
        if not isinstance(contact, bool) or not isinstance(stiffness, bool):
            raise ContactControlError("contact and stiffness must each be true or false")
        self.robot, self.contact, self.period = robot, contact, 1 / within("rate", rate, *RATES)
        self._servo, self._sets_stiffness = compliance.takes_positions(robot), stiffness
        if stiffness and self._servo:
            raise ContactControlError(
                "stiffness in the action needs an arm that takes torques; leave it out"
            )
        self._kinematics = Kinematics(robot.arm)
        self._stack = ExitStack()
        self.started = self.engaged = False
        self._opening: float | None = None
        self._push = ZERO
        self._sent_at = self._due = -np.inf

    def start(self) -> None:
        """Tighten the limits, and take the present pose for home."""
        robot = self.robot
        robot.require_free()
        self.stiffness = self._home_stiffness = np.diag(stiffness_of(robot.parameters))
        values = compliance.bounded_spring(robot, self.contact)
        values |= compliance.gentle_speeds(robot, values.get("limits.speed", np.inf))
        if self._sets_stiffness:
            self.stiffness = self._home_stiffness = self.stiffness.clip(SOFTEST, STIFFEST)
            values |= {DIAGONAL: self.stiffness.tolist(), MATRIX: [0.0] * 36}
        self._stack.enter_context(using_while_open(robot, values | compliance.inner_box(robot)))
        self.limits, self.started = robot.parameters, True
        self._impact = compliance.ImpactBound(robot)
        self.force = compliance.spring_force(robot)
        self.speed, self.turning = values["limits.speed"], values["limits.angular_speed"]
        robot.sleep(self.limits["ramp_time"])
        self.home = robot.state

    def close(self) -> None:
        """Let go of the arm, and give it its parameters back."""
        self.started = self.engaged = False
        self._stack.close()

    def send(self, action: Action) -> None:
        """Command one action, or raise in the safe hold. A far pose is neared at a safe twist."""
        state, period = self._prepare(action)
        twist = action.twist
        if action.pose is not None:
            aim = pin.SE3(action.pose.rotation, self._leashed(state, action.pose.translation))
            twist = way_between(reference_of(state), aim) / (_LAG * period)
            if self._servo or self._impact.share_of_twist(state.q, twist) == 1:
                self.robot.set_target(aim.translation, pin.Quaternion(aim.rotation).coeffs())
                return
        if twist is not None:
            self.robot.set_target(twist=self._allowed(state, twist, period))
        elif action.joints is not None:
            self.robot.set_target(joint_velocities=self._towards(state, action.joints, period))

    def send_chunk(self, actions: Sequence[Action]) -> None:
        """Command poses for the coming periods. Only the first one's stiffness and grip count."""
        poses = [action.pose for action in actions if action.pose is not None]
        if not poses or len(poses) < len(actions):
            raise ContactControlError("a chunk needs one action or more, and each must be a pose")
        state, _ = self._prepare(actions[0])
        path = [
            pin.SE3(p.rotation, self._leashed(state, p.translation, self._servo)) for p in poses
        ]
        steps = starmap(way_between, pairwise([reference_of(state), *path]))
        shares = [self._impact.share_of_twist(state.q, step / self.period) for step in steps]
        self.robot.follow_poses(
            np.cumsum(self.period / np.maximum(shares, _LEAST_SHARE)),
            [pose.translation for pose in path],
            [pin.Quaternion(pose.rotation).coeffs() for pose in path],
        )

    def wait(self, periods: int = 1) -> None:
        """Let time pass until the next action is due, whatever happens to the arm."""
        now = self.robot.link.now()
        on_time = abs(now - self._due) < self.period
        self._due = (self._due if on_time else now) + periods * self.period
        self.robot.let_pass(self._due - now)

    def pause(self) -> None:
        """End the motion and any press, so that the arm needs no attention until the next one."""
        if self.engaged:
            self.engaged = False
            self.robot.release()

    def go_home(self) -> None:
        """Leave a reflex, but never a fault, and return to where the arm was at the start."""
        robot, home = self.robot, self.home
        self._leave_reflex()
        self._prepare(Action())
        robot.set_target(twist=np.zeros(6))  # a stream that met a hold must come back to the arm
        wanted = self._home_stiffness
        while self._sets_stiffness and not np.allclose(wanted, self.stiffness, _NEW_STIFFNESS):
            self._prepare(Action(stiffness=wanted))
            self.wait()
        come_to_rest(robot)
        if np.abs(robot.state.reference - home.reference).max() > _AT_HOME:
            # A straight line first: that of the joints may bulge into what the tool has touched.
            pose = reference_of(home)
            self._reach(Action(pose=pose), lambda now: way_between(reference_of(now), pose))
            if not self._reach(
                Action(joints=home.reference), lambda now: home.reference - now.reference
            ):
                cause = robot.state.message or "something is in its way; lead it back by hand"
                raise SkillError(f"the arm cannot return to its start: {cause}")
            robot.sleep(_RESTING_TIME)
        self.pause()

    def _reach(self, action: Action, way: Callable[[RobotState], Array]) -> bool:
        """Repeat an action until its `way` is done, or gets no shorter. Tell whether it is done."""
        shortest, since = np.inf, self.robot.state.time
        while (left := length(way(state := self.robot.state))) > _AT_HOME:
            if left < shortest - _AT_HOME:
                shortest, since = left, state.time
            elif state.time > since + _STALL_TIME:
                return left < _NEAR_HOME
            self.send(action)
            self.wait()
        return True

    def _allowed(self, state: RobotState, twist: Array, period: float) -> Array:
        linear, angular = twist.reshape(2, 3)
        linear = capped(linear, self.speed)
        linear -= self._too_deep(state, linear, period)
        twist = np.concatenate([linear, capped(angular, self.turning)])
        return twist * (1.0 if self._servo else self._impact.share_of_twist(state.q, twist))

    def _leave_reflex(self) -> None:
        robot = self.robot
        if robot.state.phase == "reflex":
            robot.let_pass(_RESTING_TIME)
            end = robot.state.time + _CLEARING_TIME
            while robot.state.in_contact and not robot.state.fault:
                if robot.state.time > end:
                    raise SkillError("something still touches the arm after a reflex; free it")
                robot.tick()
            robot.resume()
        if not robot.state.latched:
            robot.accept_holds()
        robot.require_free()

    def _prepare(self, action: Action) -> tuple[RobotState, float]:
        """Send all but the motion. Return the state, and how long the last action has lasted."""
        robot = self.robot
        robot.require_free()
        if not self.engaged or (self.contact and not robot.state.expecting):
            robot.expect_contact(self.contact)
        self.engaged = True
        if action.stiffness is not None:
            wanted = np.minimum(action.stiffness.clip(SOFTEST, STIFFEST), self._stiffest_next())
            if not np.allclose(wanted, self.stiffness, _NEW_STIFFNESS):
                robot.set_parameters({DIAGONAL: wanted.tolist()})
                self.stiffness = wanted
        if action.opening is not None:
            opening = min(max(action.opening, 0.0), self.limits["task.hand.opening"])
            if self._opening is None or abs(opening - self._opening) > _NEW_OPENING:
                force = min(self.limits["task.grip"], self.limits["grip.max_force"])
                robot.set_grip(opening, force)
                self._opening = opening
        state = robot.state
        spring = self.stiffness[:3] * (state.reference_position - state.position)
        self._impact.allow_for(length(spring.clip(-self.force, self.force)))
        lasted, self._sent_at = state.time - self._sent_at, state.time
        return state, min(max(lasted, self.period), _LONGEST_PERIOD)

    def _stiffest_next(self) -> Array:
        """A stretched spring that stiffens at once would throw the tool."""
        state = self.robot.state
        stretch = way_between(pin.SE3(state.rotation, state.position), reference_of(state))
        way = _STIFFENING_SHARE * self.period * np.repeat([self.speed, self.turning], 3)
        growth = np.maximum(way / (np.abs(stretch) + 1e-6), 2 * _NEW_STIFFNESS)
        return np.asarray(np.maximum(self.stiffness, SOFTEST) * (1 + growth))

    def _leashed(self, state: RobotState, position: Array, always: bool = False) -> Array:
        """In a contact, keep a target no deeper in the surface than the spring's bound needs."""
        stiffness, way = self.stiffness[:3].clip(1.0), position - state.position
        most = 2 * self.robot.arm.reach
        if state.in_contact or always:
            most = self.force / (2 * stiffness.max() if self._servo else stiffness.min())
        return state.position + capped(way, most) if length(way) > most else position

    def _too_deep(self, state: RobotState, velocity: Array, period: float) -> Array:
        """Return the part of the tool's velocity that would only wind the spring up."""
        if self._servo:  # whose state shows no stretch, and whose damper presses too
            felt = -state.external_wrench[:3] * state.in_contact
            self._push = push = self._push + period / (period + _FEELING_TIME) * (felt - self._push)
            allowed = self.speed * max(0.0, 1 - length(push) / self.force)
        elif state.in_contact:
            push = state.reference_position - state.position
            deepest = self.force / self.stiffness[:3].clip(1.0).min()
            allowed = max(0.0, deepest - length(push)) / period
        else:
            return ZERO
        return unit(push) * max(0.0, velocity @ unit(push) - allowed)

    def _towards(self, state: RobotState, joints: Array, period: float) -> Array:
        """Return the velocities that take the reference to `joints`, which suit every law."""
        arm = self.robot.arm
        way = joints.clip(arm.lower, arm.upper) - state.reference
        stoppable = np.sqrt(np.abs(way) * self.limits["limits.joint_acceleration"])
        most = np.minimum(stoppable, self.limits["limits.joint_speed"]) + 1e-12
        velocities = _JOINT_GAIN * way / period
        velocities /= max(1.0, np.max(np.abs(velocities) / most))
        linear, angular = (self._kinematics.tool_jacobian(state.q) @ velocities).reshape(2, 3)
        share = 1 / max(1.0, length(linear) / self.speed, length(angular) / self.turning)
        if not self._servo:
            share *= self._impact.share(state.q, share * velocities)
        if (excess := self._too_deep(state, share * linear, period)).any():
            share -= length(excess) / (linear @ unit(excess))
        return np.asarray(share * velocities)


@contextmanager
def using_while_open(robot: Robot, parameters: Mapping[str, Any]) -> Iterator[None]:
    """As `Robot.using`, but release the arm first. The robot may have been closed meanwhile."""
    try:
        with robot.using(parameters):
            yield
            robot.finish()
    except ContactControlError:
        if not robot.closed:
            raise
