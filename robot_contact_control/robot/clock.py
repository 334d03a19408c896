"""A `Robot`'s time: waiting, the hooks that run meanwhile, and noticing a hold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.planning.motion import Trajectory
from robot_contact_control.robot.link import TICK, Link
from robot_contact_control.robot.state import RobotState
from robot_contact_control.robot.task import waited_in_task

_LONGEST_WAIT = 1e9  # s
_ANSWER_TIME = 2.0  # s for the cycle to take a command
_ROUNDING = 1e-6  # s


class Recovering(Protocol):
    """What takes a robot's moves through collisions: see the package `recovery`."""

    @property
    def verdict(self) -> str:
        """Why it has given up, until a reset; else nothing."""

    def travel(self, trajectory: Trajectory) -> None:
        """Return at the trajectory's goal, or raise."""


@dataclass(frozen=True)
class _Holds:
    """Which of the cycle's interruptions a robot goes on after, and which it has been told of.

    `own` is the serial of a stop, release or reset of its own that it has not seen take effect.
    """

    accepted: int
    told: int
    own: int | None = None
    goes_on: bool = False  # after that command

    def seeing(self, state: RobotState) -> "_Holds":
        """Return the account once this state is known."""
        if self.own is None or state.command_serial < self.own:
            return self
        free = self.goes_on and not state.latched
        ours = state.fault in (None, "stop_requested") and state.phase != "reflex"
        count = state.interruptions
        return _Holds(count if free else self.accepted, count if ours else self.told)


class Clock:
    """Each of `on_tick` is shown the state after every tick. It may command, but not wait.

    Each of `on_note` is given what skills say of their progress.
    """

    def __init__(self, link: Link) -> None:
        self.link, self.arm = link, link.arm
        self.on_tick: list[Callable[[RobotState], object]] = []
        self.on_note: list[Callable[[str], object]] = []
        self.recovery: Recovering | None = None
        self.in_hook = self.closed = False
        self._holds = _Holds(seen := link.state.interruptions, seen)

    @property
    def state(self) -> RobotState:
        """The newest state."""
        return self.link.state

    @property
    def trouble(self) -> str:
        """Why the arm would not take a target from this robot; else nothing."""
        state = self.state
        if (holds := self._holds.seeing(state)).own is not None:
            return "" if holds.goes_on else "the arm is entering the safe hold; call reset"
        if not state.enabled:
            return "the controller is not active; activate it"
        if self.recovery and (verdict := self.recovery.verdict):
            return verdict
        if state.latched:
            return f"the arm is in the safe hold ({state.fault or 'reflex'}): {state.message}"
        if state.interruptions != holds.accepted:
            return "the arm has been stopped and set free meanwhile; call reset to go on"
        return ""

    def require_open(self) -> None:
        """Raise once the robot is closed."""
        if self.closed:
            raise ContactControlError("this Robot is closed; use it inside its `with`")

    def require_free(self) -> None:
        """Raise `SkillError` unless the arm would take a target."""
        if trouble := self.trouble:
            state = self.state
            self._holds = replace(self._holds.seeing(state), told=state.interruptions)
            raise SkillError(trouble)

    def accept_holds(self, seen: RobotState | None = None) -> None:
        """Go on after the holds up to a state. For code that follows them itself."""
        count = (seen or self.state).interruptions
        self._holds = replace(self._holds, accepted=count, told=count)

    def unhook(self, *hooks: Callable[..., object]) -> None:
        """Take these out of `on_tick` and of the link's lists, wherever they are."""
        lists: tuple[list[Any], ...] = self.on_tick, self.link.on_event, self.link.on_sighting
        for listed in lists:
            listed[:] = [hook for hook in listed if hook not in hooks]

    def note(self, text: str) -> None:
        """Say how a skill is getting on."""
        for listen in self.on_note:
            listen(text)

    def tick(self, most: float = TICK) -> None:
        """Let one tick pass, and run the hooks. A hold raises nothing here."""
        self.require_open()
        if waited_in_task(self):
            return
        if self.in_hook:
            raise ContactControlError("a hook of on_tick must not wait")
        self.in_hook = True
        try:
            self.link.advance(most)
            self._holds = self._holds.seeing(state := self.state)
            for hook in tuple(self.on_tick):
                hook(state)
        finally:
            self.in_hook = False

    def sleep(self, seconds: float) -> None:
        """Let the plant's time pass. A reflex or a fault meanwhile raises `SkillError`."""
        self._wait(lambda state: False, within("seconds", seconds, 0, _LONGEST_WAIT))

    def wait_until(
        self, condition: Callable[[RobotState], object], timeout: float, failure: str = ""
    ) -> RobotState:
        """Return the first state that meets `condition`, or raise `SkillError` with `failure`."""
        if not callable(condition):
            raise ContactControlError(f"condition must take a state, got {condition!r:.80}")
        limit = _LONGEST_WAIT if timeout == float("inf") else timeout
        if (state := self._wait(condition, within("timeout", limit, 0, _LONGEST_WAIT))) is None:
            raise SkillError(
                failure or f"the condition was not met within the timeout, {timeout:g} s"
            )
        return state

    def let_pass(self, seconds: float) -> None:
        """Let time pass, whatever happens to the arm."""
        for left in self._countdown(seconds):
            self.tick(left)

    def await_own(self, serial: int, goes_on: bool, wait: bool = True) -> None:
        """Take a command's interruption for this robot's own, and wait for it outside a hook."""
        self._holds = replace(self._holds.seeing(self.state), own=serial, goes_on=goes_on)
        for _ in self._countdown(_ANSWER_TIME if wait and not self.in_hook else 0.0):
            if self.state.command_serial >= serial:
                break
            self.tick()
        self._holds = self._holds.seeing(self.state)

    @contextmanager
    def without_hooks(self) -> Iterator[None]:
        """Suspend the hooks."""
        hooks, self.on_tick = self.on_tick, []
        try:
            yield
        finally:
            self.on_tick = hooks

    def _countdown(self, seconds: float) -> Iterator[float]:
        """Yield the time that is left. A clock that stands or runs back counts a little too."""
        before = self.link.now()
        while seconds > _ROUNDING:
            yield seconds
            step = self.link.now() - before
            before += step if step == step else 0.0
            seconds -= step if step > 0.0 else TICK / 10

    def _wait(self, condition: Callable[[RobotState], object], limit: float) -> RobotState | None:
        """A hold is reported once, so that the script can then watch the arm in it."""
        countdown = self._countdown(limit)
        while not condition(state := self.state):
            holds = self._holds.seeing(state)
            untold = holds.own is None and holds.told != state.interruptions and self.trouble
            if untold or (self.recovery and self.recovery.verdict):
                self.require_free()
            if (left := next(countdown, None)) is None:
                return None
            self.tick(left)
        return state
