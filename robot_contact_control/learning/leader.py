"""Leader and follower: a hand guides one arm, and feels through it what the other touches.

The follower is a bounded spring towards the leader's pose. The leader is a damper that pushes the
hand with the follower's external wrench. A force that comes back a time T late acts on the leader
as a damping of -K T, with K the follower's stiffness. So the leader gets twice that as damping,
and twice the follower's own at least.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.learning import compliance
from robot_contact_control.learning.driver import reference_of, using_while_open, way_between
from robot_contact_control.parameters.stiffness import stiffness_of
from robot_contact_control.robot.link import TICK
from robot_contact_control.robot.lockstep import LockstepLink
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.vectors import between, capped

DELAY, LONGEST_DELAY = 0.05, 0.25  # s, one way
SILENCE = 0.15  # s beyond the delay, after which a link counts as lost
# Friction is fed forward by the sign of the leader's speed. In contact, that would be a force which
# flips with each turn of the hand and comes back late, so that the pair would bounce for ever.
UNCOMPENSATED = {"robot.friction.compensation": 0.0}
_FILTER_TIME = 0.06  # s, of two stages that keep a contact's ringing out of the loop
_MARGIN = 2.0  # on the least stable damping
_DEADBAND = np.array([1.0, 0.15])  # N and Nm; twice as much is fed back in full
_SLACK = 1.25  # times the stretch of the follower's spring at its bound
_LEAST_DAMPING = np.array([100.0, 3.0])  # Ns/m and Nm s/rad
_MASS_TIME = 0.035  # s: the leader's mass over its damping
_T = TypeVar("_T")


class Touch(NamedTuple):
    """What the follower tells the leader."""

    wrench: Array  # on the follower
    position: Array

    @classmethod
    def of(cls, state: RobotState) -> "Touch":
        """Leave out noise, and what an arm without a sensor cannot tell from its model's errors."""
        halves = state.external_wrench.reshape(2, 3)
        shares = (np.linalg.norm(halves, axis=1) / _DEADBAND - 1).clip(0, 1)
        if not state.has_sensor:  # its moments are mostly the wrist's friction
            shares *= [state.in_contact, False]
        return cls((shares[:, None] * halves).ravel(), state.position)


class Leader:
    """The hand-guided side. Make it once the follower has its parameters, and use it in a `with`.

    `round_trip` is the longest time from a motion of the leader to the force that answers it.
    """

    def __init__(self, robot: Robot, follower: Robot, round_trip: float) -> None:
        self.robot, values = robot, follower.parameters
        springs = np.diag(stiffness_of(values)).reshape(2, 3).max(axis=1)
        damping = np.maximum(_MARGIN * springs * (round_trip + _FILTER_TIME), _LEAST_DAMPING)
        damping[0] = max(damping[0], _MARGIN * _damping_of(follower, springs[0]))
        self.damping, self._tether = damping, float(springs[0])
        self._slack = _SLACK * compliance.spring_force(follower) / max(self._tether, 1.0)
        self._most = compliance.spring_force(robot), robot.parameters["hold.moment"]
        self._stack = ExitStack()

    def __enter__(self) -> "Leader":
        self.robot.require_free()
        self._stack.enter_context(using_while_open(self.robot, self._parameters()))
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def engage(self, follower: RobotState) -> None:
        """Pair the leader's present pose with the follower's, so that neither jumps."""
        self.robot.expect_contact()
        own, other = reference_of(state := self.robot.state), reference_of(follower)
        self._offset, self._turn = (
            other.translation - own.translation,
            own.rotation.T @ other.rotation,
        )
        self._filtered, self._felt_at = np.zeros((2, 6)), state.time

    def pose(self) -> pin.SE3:
        """Return where the follower should be."""
        own = reference_of(self.robot.state)
        return pin.SE3(own.rotation @ self._turn, own.translation + self._offset)

    def feel(self, touch: Touch) -> None:
        """Push the hand with the follower's wrench, and hold it back if the follower is left."""
        ahead, wrench = self.pose().translation - touch.position, touch.wrench.copy()
        wrench[:3] -= self._tether * (ahead - capped(ahead, self._slack))
        now = self.robot.state.time
        share = 1 - math.exp(-2 * max(now - self._felt_at, 0.0) / _FILTER_TIME)
        for stage in self._filtered:
            stage += share * (wrench - stage)
            wrench = stage
        self._felt_at = now
        force, moment = map(capped, wrench.reshape(2, 3), self._most)
        stream(self.robot, wrench=np.concatenate([force, moment]))

    def _parameters(self) -> dict[str, Any]:
        damping = np.repeat(self.damping, 3).clip(None, np.repeat([50_000, 2000], 3))
        return {
            "mode": "admittance",
            "admittance.selected_axes": [True] * 6,
            "admittance.stiffness": [0.0] * 6,
            "admittance.damping": damping.tolist(),
            "admittance.mass": (_MASS_TIME * damping).clip(None, 100).tolist(),
        }


class Line(Generic[_T]):
    """One way of the link, which delivers the newest message that is `delay` old."""

    def __init__(self, delay: float, now: float) -> None:
        self._delay, self._under_way = delay, deque[tuple[float, _T]]()
        self.heard = now  # when the newest delivered message was sent

    def put(self, now: float, message: _T) -> None:
        """Send a message."""
        self._under_way.append((now, message))

    def take(self, now: float) -> _T | None:
        """Return the newest message that has arrived since the last call."""
        message = None
        while self._under_way and self._under_way[0][0] + self._delay <= now + 1e-9:
            self.heard, message = self._under_way.popleft()
        return message


class Pair:
    """Couples two robots whose base frames are parallel. Use it in a `with`, and call `run`.

    `delay` is the longest that a message may take one way. `added_delay` holds each back, to try
    that. A hold of either arm, or a lost link, stops both and raises `SkillError`.
    """

    def __init__(
        self, leader: Robot, follower: Robot, delay: float = DELAY, added_delay: float = 0.0
    ) -> None:
        if not (isinstance(leader, Robot) and isinstance(follower, Robot)) or leader is follower:
            raise ContactControlError("the leader and the follower must be two different Robots")
        self.leader, self.follower = leader, follower
        self._delay = within("delay", delay, 0.0, LONGEST_DELAY)
        self._added = within("added_delay", added_delay, 0.0, self._delay)
        self._arms = {"leader": leader, "follower": follower}
        self._simulated = [r for r in (leader, follower) if isinstance(r.link, LockstepLink)]
        self._ticks, self._stack = 0, ExitStack()

    def __enter__(self) -> "Pair":
        follower = self.follower
        with ExitStack() as stack:
            follower.require_free()
            bounds = compliance.bounded_spring(follower, contact=True)
            stack.enter_context(using_while_open(follower, bounds | UNCOMPENSATED))
            round_trip = 2 * self._delay + TICK
            self._side = stack.enter_context(Leader(self.leader, follower, round_trip))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def run(self, seconds: float = math.inf, each: Callable[[], object] = lambda: None) -> None:
        """Couple the arms from where they are for so long, and call `each` every 10 ms."""
        seconds = within("seconds", seconds, 0.0, math.inf)
        try:
            self.follower.expect_contact()
            self._side.engage(self.follower.state)
            self._couple(seconds, each)
            self._both(lambda robot: robot.release())
        except BaseException:
            self._both(lambda robot: robot.stop())
            raise

    def _couple(self, seconds: float, each: Callable[[], object]) -> None:
        began = now = self._now()
        self.to_follower: Line[tuple[pin.SE3, Array]] = Line(self._added, now)
        self.to_leader: Line[Touch] = Line(self._added, now)
        led, followed, before = -math.inf, -math.inf, self._side.pose()
        while now < began + seconds - TICK / 2:
            for name, robot in self._arms.items():
                if robot.trouble:
                    raise SkillError(f"both arms hold, because of the {name}: {robot.trouble}")
            if (state := self.leader.state).time != led:
                pose = self._side.pose()
                self.to_follower.put(now, (pose, way_between(before, pose) / (state.time - led)))
                led, before = state.time, pose
            if (state := self.follower.state).time != followed:
                followed = state.time
                self.to_leader.put(now, Touch.of(state))
            self._deliver(now)
            each()
            now = self._next_tick(now)

    def _deliver(self, now: float) -> None:
        if (motion := self.to_follower.take(now)) is not None:
            pose, twist = motion
            orientation = pin.Quaternion(pose.rotation).coeffs()
            stream(self.follower, position=pose.translation, orientation=orientation, twist=twist)
        if (touch := self.to_leader.take(now)) is not None:
            self._side.feel(touch)
        for name, line in (("leader", self.to_follower), ("follower", self.to_leader)):
            late = max(now - line.heard, unanswered_for(self._arms[name]) - self._delay)
            if late > self._delay + SILENCE:
                raise SkillError(
                    f"both arms hold: the link to the {name} has been silent for {late:.2f} s; "
                    "check the network and its nodes, or allow a longer delay"
                )

    def _now(self) -> float:
        return self._ticks * TICK if len(self._simulated) == 2 else time.monotonic()

    def _next_tick(self, now: float) -> float:
        """A live arm is never waited for, or its silence would keep the other from its stop."""
        for robot in self._simulated:
            robot.tick()
        self._ticks += 1
        time.sleep(between(0.0, now + TICK - self._now(), TICK))
        return self._now()

    def _both(self, command: Callable[[Robot], object]) -> None:
        """Start with the arm that has answered last: a lost one takes a second to give up on."""
        for robot in sorted(self._arms.values(), key=unanswered_for):
            with suppress(ContactControlError):
                command(robot)


def _damping_of(follower: Robot, stiffness: float) -> float:
    """Return the most force, in contact, for each unit of the leader's speed."""
    values = follower.parameters
    if compliance.takes_positions(follower):
        return float(max(values["admittance.damping"][:3]))
    ratio = max(1.0, *values["impedance.damping_ratio"][:3])
    return float(2 * ratio * math.sqrt(stiffness * compliance.tool_masses(follower)[1]))


def stream(robot: Robot, **targets: Any) -> None:
    """Set targets. Do not wait for a live arm's answer, which would add to the loop's delay."""
    robot.require_free()
    getattr(robot.link, "post", robot.link.command)("set_target", targets)


def unanswered_for(robot: Robot) -> float:
    """Return the age of the oldest `stream` that a live arm has not answered."""
    return float(getattr(robot.link, "unanswered_for", 0.0))
