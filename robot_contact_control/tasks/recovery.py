"""Planned moves, and recovery from a contact that nobody announced.

    idle ⇄ moving → stopping → resetting → backing off → planning → moving
    idle → planning, by `go_to`
    any → holding → (someone else's reset) → idle

The cycle's reflex has already stopped the arm and dropped its target when this starts. Whatever
goes wrong from there ends in `holding`: the safe hold, with a reason. No fault is ever reset here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.codes import Mode, Phase
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.tasks.backoff import BackOff
from robot_contact_control.tasks.contacts import ContactMap
from robot_contact_control.tasks.following import Follower
from robot_contact_control.tasks.motion import ArmState, Pose, Trajectory
from robot_contact_control.tasks.obstacles import Obstacle
from robot_contact_control.tasks.plans import Requests, TrajectoryChecker
from robot_contact_control.tasks.retiming import tool_peaks

STOP_TIME = 0.1  # s in the safe hold before the arm may move again
_RESTING_SPEED = 0.05  # rad/s
_EVENT_AGE = 0.2  # s by which an event may come before the reflex that it explains
_PRESSING_FORCE = 0.5  # N
_SLOWEST = 0.01  # m/s, for plans that take over from a trajectory
_BRAKING_SHARE = 0.8  # of limits.acceleration


class State(Enum):
    """What the supervisor is doing."""

    IDLE = "idle"
    MOVING = "moving"
    STOPPING = "stopping"
    RESETTING = "resetting"
    BACKING_OFF = "backing_off"
    PLANNING = "planning"
    HOLDING = "holding"


@dataclass(frozen=True)
class Report:
    """A state, and why it was entered."""

    time: float = 0.0
    state: State = State.IDLE
    reason: str = "no goal"
    retries: int = 0  # plans asked for after contacts, for this goal
    arrivals: int = 0  # goals reached so far


class Effects(Protocol):
    """What recovery can do. No call waits: the results show in the arm's later states."""

    def stop(self) -> None:
        """Latch the safe hold."""

    def resume(self) -> None:
        """Leave the reflex."""

    def set_mode(self, mode: Mode) -> None:
        """Change the control law."""

    def follow(self, trajectory: Trajectory) -> None:
        """Start a trajectory."""

    def request_plan(self, goal: Pose, obstacles: Sequence[Obstacle]) -> float:
        """Ask for a plan, and return the request's stamp."""

    def announce(self, report: Report) -> None:
        """Make a change of state known."""


@dataclass
class _Job:
    """A goal, and what has happened on the way to it."""

    goal: Pose
    reflexes: int = 0
    retries: int = 0
    attempts: int = 0  # requests for the plan that is awaited
    speed: float = np.inf  # m/s, the tool's highest on the trajectory that set the goal
    cancelled: bool = False
    surface_normal: Array | None = None  # of what the tool was pressing at the last reflex
    restore: Mode | None = None  # the user's law, while recovery needs another


class Recovery:
    """Call `update` every few milliseconds, and the `on_` methods as messages come.

    A task may set `obstacles`, which is what it knows of the scene, and `caps`, the tool's highest
    speed and acceleration. Both hold from the next plan on.
    """

    def __init__(self, arm_settings: Settings, settings: Settings, effects: Effects) -> None:
        self.settings = settings
        self.report = Report()
        self.obstacles: tuple[Obstacle, ...] = ()
        self.caps: tuple[float, float] | None = None
        self._effects = effects
        self._kinematics = Kinematics(arm_settings.arm)
        self._checker = TrajectoryChecker(arm_settings)
        self._follower = Follower(self._kinematics, effects.follow)
        self._contacts, self._requests = ContactMap(self._kinematics), Requests()
        self._braking = _BRAKING_SHARE * arm_settings["limits.acceleration"]
        self._patience = max(2.0, 2 * arm_settings["limits.node_timeout"])  # s, for any answer
        self._job: _Job | None = None
        self._event: ContactEvent | None = None
        self._back_off: BackOff
        self._arm: ArmState
        self._running: ArmState | None = None  # the last state outside the safe hold
        self._resumed = False
        self._asked = 0.0  # when the last plan was requested
        self._was_latched = False
        self._seen = False
        self._handlers: dict[State, Callable[[_Job], None]] = {
            State.MOVING: self._moving,
            State.STOPPING: self._stopping,
            State.RESETTING: self._resetting,
            State.BACKING_OFF: self._backing_off,
            State.PLANNING: self._planning,
        }

    def update(self, arm: ArmState) -> None:
        """Advance on the arm's newest state."""
        rewound = self._seen and arm.time < self._arm.time
        self._arm, self._seen, state = arm, True, self.report.state
        if rewound:
            self._contacts.clear()
        if not arm.enabled or rewound:
            self._requests = Requests()
            self._follower.expect(arm, 0.0)
            if state is not State.IDLE:
                self._finish(State.IDLE, "the clock was reset" if rewound else "not active")
        elif state is State.HOLDING:
            if self._was_latched and not arm.latched:
                self._requests.write_off()
                self._enter(State.IDLE, "reset")
            self._was_latched = arm.latched
        elif arm.phase == Phase.FAULT:
            self._hold(f"the controller has a fault: {arm.fault.name.lower()}")
        elif arm.phase == Phase.REFLEX and state not in (State.STOPPING, State.RESETTING):
            self._on_reflex()
        elif self._job is not None:
            self._handlers[state](self._job)
        if not arm.latched:
            self._running = arm

    def go_to(self, goal: Pose) -> None:
        """Ask for a plan as soon as the arm is at rest, and follow it. Raise unless idle."""
        self._require(State.IDLE)
        self._job = _Job(goal)
        self._enter(State.PLANNING, "waiting for a plan")
        self._planning(self._job)

    def cancel(self) -> None:
        """Drop the goal, and brake along the way. After a contact, back off first."""
        state = self.report.state
        if state is State.MOVING:
            self._brake()
        if state in (State.MOVING, State.PLANNING):
            self._finish(State.IDLE, "cancelled")
        elif self._job is not None:
            self._job.cancelled = True

    def forget_contacts(self) -> None:
        """Plan no longer around what was touched."""
        self._contacts.clear()

    def obstacles_for(self, goal: Pose) -> tuple[Obstacle, ...]:
        """Return the known obstacles, and those from contacts."""
        guessed = self._contacts.obstacles(self._arm.q, goal, self.obstacles) if self._seen else ()
        return (*self.obstacles, *guessed)

    def on_event(self, event: ContactEvent) -> None:
        """Take a contact event."""
        if event.kind == "start" and not event.expected:
            self._event = event

    def on_target(self, goal: Pose) -> None:
        """Take note of a pose target that the controller has been sent too."""
        if not self._seen or not self._arm.enabled or self.report.state is State.HOLDING:
            return
        if self._job is not None and self.report.state in (State.STOPPING, State.RESETTING):
            self._job.goal, self._job.cancelled = goal, False
        elif not self._arm.latched:
            self._follower.expect(self._arm, STOP_TIME)
            self._head_for(goal, "following a pose target")

    def on_trajectory(self, trajectory: Trajectory) -> None:
        """Follow a plan, or a trajectory that nobody asked for. Raise if it has to be dropped."""
        if self._job is not None and self._awaits_plan:
            self._requests.claim(trajectory)
            self._take_plan(self._job, trajectory)
            return
        self._require(*State)
        self._requests.check_unasked(trajectory)
        if not len(trajectory.times):
            self._abort()
            return
        self._require(State.IDLE, State.MOVING)
        trajectory = self._checker.as_followed(trajectory, self._arm.q)
        self._follower.follow(self._arm, trajectory)
        speed = max(tool_peaks(self._kinematics, trajectory)[0], _SLOWEST)
        self._head_for(self._checker.end_of(trajectory), "following a trajectory", speed)

    def on_bad_plan(self, reason: str) -> None:
        """Hold, if a plan is awaited and what came is of no use."""
        if self._awaits_plan:
            self._hold(f"the plan was refused: {reason}")

    @property
    def _awaits_plan(self) -> bool:
        return self.report.state is State.PLANNING and bool(self._job and self._job.attempts)

    def _require(self, *states: State) -> None:
        """Raise unless the arm is active and in one of these states, and free if it is to move."""
        if not self._seen or not self._arm.enabled:
            raise ContactControlError("the controller is not active")
        state = self.report.state
        if state not in states or (self._arm.latched and State.HOLDING not in states):
            raise ContactControlError(f"the supervisor is {state.value}: {self.report.reason}")

    def _abort(self) -> None:
        """Stop on an empty trajectory, as is usual in ROS."""
        if self.report.state in (State.IDLE, State.MOVING):
            self._brake()
            self._finish(State.IDLE, "cancelled")
        elif self.report.state is not State.HOLDING:
            self._effects.stop()  # which also overrules a reset that is on its way
            self._hold("cancelled")

    def _brake(self) -> None:
        self._follower.brake(self._arm, min(self._braking, self.caps[1] if self.caps else np.inf))

    def _on_reflex(self) -> None:
        job = self._job
        self._follower.expect(self._arm, 0.0)
        if job is None:
            self._hold("touched while it had no goal")
        elif not self.settings["recovery.enabled"]:
            self._hold("touched, and recovery.enabled is false")
        elif job.reflexes > self.settings["recovery.max_retries"]:
            self._hold("touched again while backing off")
        else:
            job.reflexes += 1
            self._note_pressing(job)
            self._enter(State.STOPPING, "an unexpected contact stopped the arm")

    def _note_pressing(self, job: _Job) -> None:
        """The reflex ends any pressing, so the goal moves to just above the pressed surface."""
        job.surface_normal, before = None, self._running
        if before is not None and (force := np.linalg.norm(before.target_force)) > _PRESSING_FORCE:
            normal = job.surface_normal = -before.target_force / force
            rise = normal @ (before.tool_position - before.reference_position)
            rise += self.settings["recovery.distance"]
            job.goal = Pose(job.goal.position + rise * normal, job.goal.rotation)

    def _stopping(self, job: _Job) -> None:
        arm, event = self._arm, self._event
        if event and self._running and event.time < self._running.time - _EVENT_AGE:
            event = None
        if not arm.latched:
            self._finish(State.IDLE, "reset")
        elif event and self._elapsed >= STOP_TIME and np.abs(arm.v).max() < _RESTING_SPEED:
            distance, self._event = self.settings["recovery.distance"], None
            self._back_off = BackOff(
                self._kinematics, arm.reference, event, job.surface_normal, distance
            )
            self._contacts.add(event, arm.q)
            if arm.mode == Mode.HYBRID:  # whose force axes would not follow a trajectory
                job.restore = arm.mode
                self._effects.set_mode(Mode.IMPEDANCE)
            self._resumed = False
            self._enter(State.RESETTING, f"at rest after the contact on {event.link}")
        elif self._elapsed > self._patience:
            self._hold("the arm is kept moving" if event else "no event says where the contact is")

    def _resetting(self, job: _Job) -> None:
        arm = self._arm
        if not arm.latched:
            self._enter(State.BACKING_OFF, "along the contact's normal")
            self._push()
        elif self._elapsed > self._patience:
            self._hold("the controller did not leave the reflex")
        elif not self._resumed and arm.mode != Mode.HYBRID:
            self._resumed = True
            self._effects.resume()

    def _backing_off(self, job: _Job) -> None:
        if not self._motion_is_over():
            return
        if not self._back_off.is_done(self._arm.q):
            self._push()
        elif job.cancelled:
            self._finish(State.IDLE, "cancelled")
        elif job.reflexes > self.settings["recovery.max_retries"]:
            noun = "retry" if job.retries == 1 else "retries"
            self._hold(f"still blocked after {job.retries} {noun}")
        else:
            job.retries, job.attempts = job.retries + 1, 0
            moved = self._back_off.displacements(self._arm.q)[0]
            self._enter(State.PLANNING, f"backed off {1e3 * moved:.1f} mm; waiting for a plan")
            self._ask(job)

    def _push(self) -> None:
        trajectory = self._back_off.push(self._arm, self.settings["recovery.speed"])
        if trajectory is None:
            moved = self._back_off.displacements(self._arm.q).min()
            self._hold(f"could back off only {1e3 * moved:.1f} mm")
        else:
            self._follower.follow(self._arm, trajectory)

    def _planning(self, job: _Job) -> None:
        timeout = self.settings["recovery.plan_timeout"]
        if not job.attempts:
            if self._motion_is_over():
                self._ask(job)
        elif self._arm.time - self._asked <= timeout:
            return
        elif job.attempts < self.settings["recovery.plan_attempts"]:
            self._ask(job)
        else:
            self._hold(f"no plan came within {timeout:g} s")

    def _ask(self, job: _Job) -> None:
        job.attempts, self._asked = job.attempts + 1, self._arm.time
        self._requests.add(self._effects.request_plan(job.goal, self.obstacles_for(job.goal)))

    def _take_plan(self, job: _Job, plan: Trajectory) -> None:
        arm, tolerance = self._arm, self.settings["recovery.goal_tolerance"]
        speed, acceleration = self.caps or (np.inf, np.inf)
        try:
            plan = self._checker.check_plan(plan, arm.q, job.goal, tolerance, self._requests.newest)
            plan = self._checker.fitted(plan, arm, (min(speed, job.speed), acceleration))
        except ContactControlError as error:
            self.on_bad_plan(str(error))
        else:
            self._follower.follow(arm, plan)
            self._enter(State.MOVING, f"following plan {job.retries}")

    def _moving(self, job: _Job) -> None:
        if not self._motion_is_over():
            return
        if not self._follower.fell_short(self._arm):
            self._finish(State.IDLE, "reached the goal", arrived=True)
        elif self._follower.is_overdue(self._arm, self._patience):  # it may only be late to start
            self._finish(State.IDLE, "the controller stopped short of the goal")

    def _head_for(self, goal: Pose, reason: str, speed: float = np.inf) -> None:
        """A goal that replaces an unreached one inherits its count, so streams are bounded too."""
        if self._job is None:
            self._job = _Job(goal)
        self._job.goal, self._job.speed, self._job.cancelled = goal, speed, False
        if (self.report.state, self.report.reason) != (State.MOVING, reason):
            self._enter(State.MOVING, reason)

    def _motion_is_over(self) -> bool:
        if self._follower.is_ignored(self._arm, self._patience):
            self._hold("the controller did not take the trajectory")
        return self._follower.is_over(self._arm)

    def _hold(self, reason: str) -> None:
        self._was_latched = self._arm.latched
        self._follower.expect(self._arm, 0.0)
        if not self._arm.latched:
            self._effects.stop()
        self._finish(State.HOLDING, reason)

    def _finish(self, state: State, reason: str, arrived: bool = False) -> None:
        """Drop the goal, and give the user's law back."""
        if self._job is not None and self._job.restore is not None:
            self._effects.set_mode(self._job.restore)
        self._enter(state, reason, arrived)
        self._job = self._event = None

    def _enter(self, state: State, reason: str, arrived: bool = False) -> None:
        retries = 0 if self._job is None else self._job.retries
        arrivals = self.report.arrivals + arrived
        self.report = Report(self._arm.time, state, reason, retries, arrivals)
        self._effects.announce(self.report)

    @property
    def _elapsed(self) -> float:
        return self._arm.time - self.report.time
