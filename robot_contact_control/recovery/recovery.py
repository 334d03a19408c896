"""Planned moves, and recovery from a contact that nobody announced and that may be a person.

    idle ⇄ moving → stopping → resetting → backing off → planning → moving
    idle → planning, by `go_to`
    any → holding → (someone else's reset) → idle

The cycle's reflex has already stopped the arm and dropped its target when this starts. The arm
backs off, waits until nothing touches it, and passes the place of the hit at a speed that is safe
for a hand. A second hit there, and whatever else goes wrong, ends in `holding`: the safe hold, with
a reason and a remedy. No fault is ever reset here.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.planning.motion import Pose, Trajectory
from robot_contact_control.planning.obstacles import Obstacle
from robot_contact_control.planning.retiming import capped, tool_peaks
from robot_contact_control.recovery.following import Follower
from robot_contact_control.recovery.hits import Hits
from robot_contact_control.recovery.holding import Hold
from robot_contact_control.recovery.job import CLEAR_THE_WAY, RESET, GiveUp, Job
from robot_contact_control.recovery.plans import Requests, TrajectoryChecker
from robot_contact_control.recovery.status import Report, State
from robot_contact_control.recovery.travel import Traveller
from robot_contact_control.recovery.withdrawal import STAND_IN, STOP_TIME, Withdrawal
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState

_SLOWEST = 0.01  # m/s, for plans that take over from a trajectory
_WITHDRAWING = (State.STOPPING, State.RESETTING, State.BACKING_OFF)
_BRAKING_SHARE = 0.8  # of limits.acceleration


class Recovery(Traveller):
    """Hooks into the robot's clock. Call the other `on_` methods as messages come; none waits.

    `request_plan` asks a planner, and returns the request's stamp. Each of `on_report` is told of
    each change of state.

    A task may set `obstacles`, which is what it knows of the scene, and `caps`, the tool's highest
    speed and acceleration. Both hold from the next plan on.
    """

    def __init__(
        self,
        robot: Robot,
        settings: Settings,
        request_plan: Callable[[Pose, Sequence[Obstacle]], float],
    ) -> None:
        super().__init__(robot)
        self.settings, self.request_plan = settings, request_plan
        self.on_report: list[Callable[[Report], object]] = []
        self.obstacles: tuple[Obstacle, ...] = ()
        self.caps: tuple[float, float] | None = None
        self._kinematics = Kinematics(settings.arm)
        self._checker = TrajectoryChecker(settings)
        self._follower = Follower(self._kinematics, robot)
        self._requests = Requests()
        self._hits = Hits(self._kinematics, robot.link.reflexes, lambda: self.obstacles)
        self._braking = _BRAKING_SHARE * settings["limits.acceleration"]
        self._patience = max(2.0, 2 * settings["limits.node_timeout"])  # s, for any answer
        self._withdrawal = Withdrawal(
            self._kinematics, robot, self._follower, self._hits, self._enter, self._patience
        )
        self._job: Job | None = None
        self._hold: Hold | None = None
        self._arm = robot.state
        self._running: RobotState | None = None  # the last state outside the safe hold
        robot.on_tick.insert(0, self.update)
        robot.link.on_event.append(self.on_event)

    def update(self, arm: RobotState) -> None:
        """Advance on the arm's next state."""
        rewound = arm.time < self._arm.time
        unseen_hold = arm.interruptions != self._arm.interruptions and not arm.latched
        self._arm = arm
        if rewound:
            self.forget_contacts()
        if not arm.enabled or rewound:
            self._requests = Requests()
            self._follower.expect(arm, 0.0)
            if self.report.state is not State.IDLE:
                self._finish(State.IDLE, "the clock was reset" if rewound else "not active")
        elif unseen_hold and self._job is not None:
            self._give_up(GiveUp("the arm was stopped and set free", "send a new goal"), over=True)
        elif self.report.state is not State.HOLDING:
            try:
                self._advance(arm)
            except GiveUp as verdict:
                self._give_up(verdict)
            except ContactControlError as refusal:
                self._give_up(GiveUp(f"the controller refused a command: {refusal}"))
        elif self._hold is None or self._hold.was_reset(arm):
            self._requests.write_off()
            if self._hold is None or self._hold.has_shown:  # else it may have been a mere release
                self._hits.forget_places()
            self._enter(State.IDLE, "reset")
        if not arm.latched:
            self._running = arm

    def go_to(self, goal: Pose) -> None:
        """Ask for a plan as soon as the arm is at rest, and follow it. Raise unless idle."""
        self._require(State.IDLE)
        self._job = Job(goal)
        self._plan(self._job, "waiting for a plan")

    def cancel(self) -> None:
        """Drop the goal, and brake along the way. After a contact, back off first."""
        state = self.report.state
        if state is State.MOVING:
            self._brake()
        if state in (State.MOVING, State.PLANNING):
            self._finish(State.IDLE, "cancelled")
        elif self._job is not None:
            self._job.cancelled = True

    def forget_obstacles(self) -> None:
        """Plan no longer around what was touched. The places are still passed slowly."""
        self._hits.guesses.clear()

    def forget_contacts(self) -> None:
        """Take a person's word that nothing is any longer where the arm was hit."""
        self.forget_obstacles()
        self._hits.forget_places()

    def obstacles_for(self, goal: Pose) -> tuple[Obstacle, ...]:
        """Return the known obstacles, and those from contacts."""
        return (*self.obstacles, *self._hits.guesses.obstacles(self._arm.q, goal, self.obstacles))

    def on_event(self, event: ContactEvent) -> None:
        """Take a contact event. An end that comes in time knows the place better."""
        if event.expected:
            return
        if event.kind == "start":
            self._withdrawal.event = event
        elif (start := self._withdrawal.event) is not None:
            self._withdrawal.event = replace(event, time=start.time)

    def on_target(self, goal: Pose, serial: int | None = None) -> None:
        """Take note of a pose that the controller takes, as command `serial` or as its next."""
        if not self._arm.enabled or self.report.state is State.HOLDING:
            return
        if not self.on_refused_target() and not self._arm.latched:  # a reflex has dropped it
            self._follower.expect(self._arm, STOP_TIME, goal.position, serial)
            self._head_for(goal, "following a pose target")

    def on_refused_target(self) -> bool:
        """After a hit, a new pose shows that the old goal is not wanted. Tell whether it ends."""
        if self._job is None or self.report.state not in _WITHDRAWING:
            return False
        self._job.cancelled = True
        return True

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
        trajectory = self._checker.as_followed(trajectory, self._arm.q, self._arm.reference)
        end = self._checker.end_of(trajectory)
        self._requests.check_end(end, self.settings["recovery.goal_tolerance"])
        speed = max(tool_peaks(self._kinematics, trajectory)[0], _SLOWEST)
        self._head_for(end, f"following a trajectory{self._follow(trajectory)}", speed)

    def on_request(self, stamp: float, goal: Pose) -> None:
        """Take note of a plan request, so that its answer moves nothing if a reset comes first."""
        self._requests.overhear(stamp, goal)

    def on_bad_plan(self, reason: str) -> None:
        """Hold, if a plan is awaited and what came is of no use."""
        if self._awaits_plan:
            self._give_up(GiveUp(f"the plan was refused: {reason}", CLEAR_THE_WAY))

    @property
    def _awaits_plan(self) -> bool:
        return self.report.state is State.PLANNING and self._requests.attempts > 0

    def _require(self, *states: State) -> None:
        """Raise unless the arm is active and in one of these states, and free if it is to move."""
        if not self._arm.enabled:
            raise ContactControlError("the controller is not active")
        state = self.report.state
        if state not in states or (self._arm.latched and State.HOLDING not in states):
            raise ContactControlError(f"the supervisor is {state.value}: {self.report.text}")

    def _abort(self) -> None:
        """Stop on an empty trajectory, as is usual in ROS."""
        if self.report.state in (State.IDLE, State.MOVING):
            self._brake()
            self._finish(State.IDLE, "cancelled")
        elif self.report.state is not State.HOLDING:
            self._give_up(GiveUp("cancelled"), insist=True)

    def _brake(self) -> None:
        acceleration = min(self._braking, self.caps[1] if self.caps else np.inf)
        with suppress(SkillError):  # a hold has stopped the arm already
            self._follower.brake(self._arm, acceleration)

    def _advance(self, arm: RobotState) -> None:
        state, job = self.report.state, self._job
        if arm.phase == "fault":
            raise GiveUp.explained(f"the controller has a fault: {arm.fault}", arm)
        if arm.phase == "reflex" and state not in (State.STOPPING, State.RESETTING):
            self._on_reflex()
            return
        if job is not None and self._follower.is_ignored(arm, self._patience):
            raise GiveUp(
                f"the controller did not take the trajectory within {self._patience:g} s",
                f"see contact_controller's status for why, {RESET}",
            )
        if job is not None and state in _WITHDRAWING:
            self._withdrawing(job)
            return
        if self._running is not None:
            self._hits.check_speed(self._running, arm)
        if job is not None and state is State.PLANNING:
            self._planning(job)
        elif job is not None:
            self._moving()

    def _on_reflex(self) -> None:
        arm, job, before = self._arm, self._job, self._running
        if job is None or before is None:
            raise GiveUp.explained("touched while it had no goal", arm)
        if not self.settings["recovery.enabled"]:
            raise GiveUp.explained("touched, and recovery.enabled is false", arm)
        if job.verdict is not None:
            raise GiveUp(f"{job.verdict}, and touched again while backing off", job.verdict.remedy)
        if self.report.state is State.MOVING and not self._follower.was_under_way(before):
            raise GiveUp.explained("touched while it was not heading for its goal", arm)
        self._follower.expect(arm, 0.0)
        self.robot.accept_holds(arm)
        self._withdrawal.begin(job, before, arm, self.settings)

    def _withdrawing(self, job: Job) -> None:
        if self._withdrawal.was_overtaken(self._arm):
            self._hold = None  # by way of `holding`, so that a task ends as at any other reset
            self._finish(State.HOLDING, "someone else ended the reflex")
        elif (moved := self._withdrawal.advance(self._arm)) is None:
            return
        elif job.cancelled:
            self._finish(State.IDLE, "cancelled")
        else:
            job.retries += 1
            self._plan(job, f"backed off {1e3 * moved:.1f} mm; waiting for a plan")

    def _plan(self, job: Job, reason: str) -> None:
        self._requests.begin()
        self._enter(State.PLANNING, reason)
        self._planning(job)

    def _planning(self, job: Job) -> None:
        arm, requests = self._arm, self._requests
        if job.retries:
            self._withdrawal.check_undisturbed(arm)
        at_rest = requests.attempts or self._follower.is_over(arm)
        if at_rest and requests.is_due(arm.time, self.settings):
            stamp = self.request_plan(job.goal, self.obstacles_for(job.goal))
            requests.add(stamp, arm.time, job.goal)

    def _take_plan(self, job: Job, plan: Trajectory) -> None:
        arm, tolerance = self._arm, self.settings["recovery.goal_tolerance"]
        speed, acceleration = self.caps or (np.inf, np.inf)
        try:
            plan = self._checker.check_plan(plan, arm.q, job.goal, tolerance, self._requests.newest)
            plan = self._checker.fitted(plan, arm, (min(speed, job.speed), acceleration))
            manner = self._follow(plan)
        except ContactControlError as error:
            self.on_bad_plan(str(error))
        else:
            self._enter(State.MOVING, f"following plan {job.retries}{manner}")

    def _follow(self, trajectory: Trajectory) -> str:
        """Start a trajectory, slowed at the place of every hit. Return words for any delay."""
        slow = self._hits.slowed(trajectory, self._arm)
        if slow is trajectory:
            self._follower.follow(self._arm, trajectory)
            return ""
        slow = capped(self._kinematics, slow, *self.caps) if self.caps else slow
        arm = self._arm
        self._follower.follow(arm, self._checker.as_followed(slow, arm.q, arm.reference))
        return f", {slow.times[-1] - trajectory.times[-1]:.1f} s slower past the place of a hit"

    def _moving(self) -> None:
        if self._follower.is_replaced(self._arm):
            self._follower.expect(self._arm, 0.0)
            self._finish(State.IDLE, "another command has replaced the goal")
        elif self._follower.is_blocked(self._arm):
            self._finish(State.IDLE, self._arm.message)
        elif not self._follower.is_over(self._arm):
            return
        elif self._arm.message and not self._follower.leads:  # of a target out of reach
            self._finish(State.IDLE, self._arm.message)
        elif not self._follower.fell_short(self._arm):
            self._hits.watched &= not self._follower.leads
            self._finish(State.IDLE, "reached the goal", arrived=True)
        elif self._follower.is_overdue(self._arm, self._patience):  # it may only be late to start
            self._finish(State.IDLE, "the controller stopped short of the goal")

    def _head_for(self, goal: Pose, reason: str, speed: float = np.inf) -> None:
        """A goal that replaces an unreached one inherits its count, so streams are bounded too."""
        if self._job is None:
            self._job = Job(goal)
        self._job.goal, self._job.speed, self._job.cancelled = goal, speed, False
        if (self.report.state, self.report.reason) != (State.MOVING, reason):
            self._enter(State.MOVING, reason)

    def _give_up(self, verdict: GiveUp, insist: bool = False, over: bool = False) -> None:
        """Hold. The stop also overrules a call or a trajectory of ours that is still on its way.

        `over`: the arm has been through a hold, and is free again.
        """
        insist |= self._withdrawal.resuming
        insist |= self._running is not None and self._follower.is_on_its_way(self._running)
        insist |= self._job is not None and self._job.verdict is not None
        self._hold = Hold(self._arm, self.robot, insist, over)
        self._follower.expect(self._arm, 0.0)
        self._finish(State.HOLDING, str(verdict), remedy=verdict.remedy)

    def _finish(self, state: State, reason: str, arrived: bool = False, remedy: str = "") -> None:
        """Drop the goal, and give the user's law back unless they have chosen another since."""
        restore = self._job.restore if self._job else None
        if restore is not None and self._arm.mode in (STAND_IN, restore):
            self.robot.set_parameters({"mode": restore})
        self._enter(state, reason, arrived, remedy)
        self._job = None
        self._withdrawal.end()

    def _enter(self, state: State, reason: str, arrived: bool = False, remedy: str = "") -> None:
        retries = 0 if self._job is None else self._job.retries
        arrivals = self.report.arrivals + arrived
        self.report = Report(self._arm.time, state, reason, retries, arrivals, remedy)
        for tell in self.on_report:
            tell(self.report)
