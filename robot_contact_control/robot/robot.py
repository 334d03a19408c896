"""The one way to command an arm from a script, whether it is simulated or live."""

import importlib.util
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from robot_contact_control.arrays import as_vector
from robot_contact_control.checks import within
from robot_contact_control.controller import Controller
from robot_contact_control.errors import ContactControlError, RunError, SkillError, unknown_name
from robot_contact_control.gymnasium_ids import register_environments
from robot_contact_control.parameters.settings import flatten
from robot_contact_control.realtime.commander import rotation_from_quaternion
from robot_contact_control.robot import moves
from robot_contact_control.robot.clock import Clock
from robot_contact_control.robot.link import GOALS, TICK, Answer, Link
from robot_contact_control.robot.lockstep import LockstepLink, first_reading
from robot_contact_control.robot.marks import EPISODE, SKILL, Marker, checked_text

if TYPE_CHECKING:
    from robot_contact_control.hybrid.arms.strike import StrikePlan

_ZEROING_TIME = 2.0  # s
_LETTING_GO_TIME = 0.3  # s
_NO_FORCE = 5.0  # N


class Robot(Clock):
    """Get one from `simulate`, `connect` or `drive`, and use it in a `with`, from one thread.

    A bad argument raises `ContactControlError` and changes nothing.
    """

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self.serial = 0  # of this robot's newest command
        self.marker = Marker(lambda: max(self.state.time, self.link.now()))
        self._saved: list[dict[str, Any]] = []
        register_environments()

    @classmethod
    def simulate(
        cls,
        arm: str | None = None,
        config: str | Path | None = None,
        scene: Any = None,
        plant: str = "realistic",
        seed: int = 0,
        parameters: Mapping[str, Any] | None = None,
    ) -> "Robot":
        """Simulate a bundled arm, by default arm6, or that of the parameter file `config`.

        `scene` is a `Scene`, a list of bodies, or a scenario's name or file.
        """
        from robot_contact_control.scenarios.simulated import open_simulation

        return cls.started(open_simulation(arm, config, scene, plant, seed, parameters))

    @classmethod
    def connect(cls, namespace: str = "", timeout: float = 15.0) -> "Robot":
        """Connect to the live nodes, on this computer or another."""
        if importlib.util.find_spec("rclpy") is None:
            raise RunError("Robot.connect needs ROS 2: source it, or install the `ros` extra")
        from robot_contact_control.nodes.clients.robot_link import RosLink

        robot = cls(link := RosLink.connect(namespace, within("timeout", timeout, 0, 3600)))
        robot.marker.on_mark.append(link.send_mark)
        return robot

    @classmethod
    def drive(cls, controller: Controller, plant: Any) -> "Robot":
        """Activate a controller, and run it in lockstep with a simulated plant of your own."""
        if not isinstance(controller, Controller):
            raise ContactControlError(f"controller must be a Controller, got {controller!r:.80}")
        reading = first_reading(plant, len(controller.joint_names))
        controller.activate(reading.q, reading.v)
        link = LockstepLink(controller.cycle, plant)
        link.serve_gripper()
        return cls.started(link)

    @classmethod
    def started(cls, link: LockstepLink) -> "Robot":
        """Return the robot once it has activated and zeroed its sensors, as the nodes have."""
        try:
            if not link.cycle.commander.enabled:
                link.cycle.commander.activate()
            link.advance(0.0)
            for _ in range(round(_ZEROING_TIME / TICK)):
                if link.state.latched or (link.state.enabled and not link.state.zeroing):
                    break
                link.advance(1.0)
        except BaseException:
            link.close()
            raise
        return cls(link)

    def __deepcopy__(self, memo: object) -> "Robot":
        """There is only one arm. Gymnasium copies the arguments of an environment."""
        return self

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(interrupted=kind is not None and not issubclass(kind, Exception))

    def close(self, interrupted: bool = False) -> None:
        """End what the arm does for this robot, and let go of it."""
        if self.closed:
            return
        self.on_tick.clear()
        try:
            self.finish(interrupted)
            self.end_episode("interrupted" * interrupted)
        finally:
            self.closed = True
            self.link.close()

    def finish(self, interrupted: bool = False) -> None:
        """Release the arm. After Ctrl-C, or if that leaves a force, latch the safe hold instead."""
        if self.closed or not self.serial:
            return
        with suppress(ContactControlError), self.without_hooks():  # the lease covers a cut link
            if not (self.state.leased or self.state.command_serial < self.serial):
                return
            self.stop() if interrupted else self.release()
            self.let_pass(_LETTING_GO_TIME if interrupted else _LETTING_GO_TIME / 2)
            force = self.state.external_wrench[:3]
            if self.state.in_contact and force @ force > _NO_FORCE**2 and not self.state.latched:
                self.stop()
                self.let_pass(_LETTING_GO_TIME)

    @property
    def parameters(self) -> dict[str, Any]:
        """A copy of every parameter's value."""
        return dict(self.link.parameters)

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """Change all of these parameters or, on an error, none. Gains ramp in over `ramp_time`."""
        self.require_open()
        restore = {name: old for saved in reversed(self._saved) for name, old in saved.items()}
        self.link.set_parameters(flatten(parameters), restore)

    @contextmanager
    def using(self, parameters: Mapping[str, Any]) -> Iterator[None]:
        """Set parameters for a `with`, and put the old values back whatever happens."""
        changes, present = flatten(parameters), self.link.parameters
        for name in changes.keys() - present.keys():
            raise unknown_name("parameter", name, present)
        old = {name: present[name] for name in changes}
        self._saved.append(old)
        try:
            self.set_parameters(changes)
            with self._ending_on_error():  # so that the old values meet no motion of the new
                yield
        except BaseException:
            self._saved.pop()
            with suppress(SkillError):  # the node that has lost us restores them itself
                self.set_parameters(old)
            raise
        self._saved.pop()
        self.set_parameters(old)

    def set_target(
        self,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        wrench: ArrayLike | None = None,
        joints: ArrayLike | None = None,
        twist: ArrayLike | None = None,
        joint_velocities: ArrayLike | None = None,
    ) -> None:
        """Set targets in the base frame. An omitted one keeps its value.

        A velocity without its target moves the arm for as long as it keeps coming.
        """
        self._command(
            "set_target",
            position=position,
            orientation=orientation,
            wrench=wrench,
            joints=joints,
            twist=twist,
            joint_velocities=joint_velocities,
        )

    def follow_trajectory(
        self, times: ArrayLike, positions: ArrayLike, velocities: ArrayLike | None = None
    ) -> float:
        """Start a joint trajectory, slowed to the limits if need be, and return its duration."""
        return self._command(
            "follow_trajectory", times=times, positions=positions, velocities=velocities
        ).duration

    def follow_poses(
        self, times: ArrayLike, positions: ArrayLike, orientations: ArrayLike | None = None
    ) -> None:
        """Start taking the tool through poses, at times from now. A new call takes over."""
        self._command("follow_poses", times=times, positions=positions, orientations=orientations)

    def approach(self, position: ArrayLike, direction: ArrayLike) -> None:
        """Start going along `direction` to a surface that is near `position`, and press on it."""
        self._command("approach", position=position, direction=direction)

    def follow_strike(self, plan: "StrikePlan") -> None:
        """Start a result of `plan_strike`. Its press lasts until the next motion."""
        if not hasattr(plan, "as_command"):
            raise ContactControlError(f"the plan must come from plan_strike, got {plan!r:.80}")
        self._command("follow_strike", **plan.as_command())

    def set_action(
        self,
        offset: ArrayLike,
        stiffness: float = 0.0,
        grip: float = 0.0,
        stamp: float | None = None,
    ) -> None:
        """Add a policy's residual, as `Controller.set_action` does."""
        self._command("set_action", offset=offset, stiffness=stiffness, grip=grip, stamp=stamp)

    def set_grip(self, width: float, force: float) -> None:
        """Start the fingers towards an opening, with this force at each."""
        self._command("set_grip", width=width, force=force)

    def set_load(self, mass: float, center: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        """Carry a held item, so that its weight is no contact. `center` is in the tool frame."""
        self._command("set_load", mass=mass, center=center)

    def expect_contact(self, expected: bool = True) -> None:
        """Announce contact, so that it causes no reflex, until the next hold or reset."""
        self._command("expect_contact", expected=expected)

    def zero(self) -> None:
        """Take the next 0.1 s for free of contact, and zero on it. Refused while pressing."""
        serial = self._command("zero").serial
        if not self.in_hook:
            self.wait_until(lambda s: s.command_serial >= serial and not s.zeroing, _ZEROING_TIME)

    def release(self, ease: bool = True) -> None:
        """End this robot's motion, force and announcement, and `ease` off what it presses."""
        free, back = not self.trouble, moves.way_off(self.state) if ease else None
        self.await_own(self._command("release").serial, goes_on=free)
        if back is not None and not (self.in_hook or self.trouble):
            moves.ease_off(self, back)
            free = not self.trouble
            self.await_own(self._command("release").serial, goes_on=free)

    def stop(self, wait: bool = True) -> None:
        """Go to the safe hold, and stay there until `reset`."""
        self.await_own(self._command("stop").serial, goes_on=False, wait=wait)

    def reset(self) -> None:
        """Leave a reflex or a fault, and hold the present pose with the chosen law."""
        self.await_own(self._command("reset").serial, goes_on=True)

    def resume(self) -> None:
        """Leave a reflex, but never a fault."""
        self.await_own(self._command("resume").serial, goes_on=True)

    def move_to(
        self, position: ArrayLike, orientation: ArrayLike | None = None, speed: float | None = None
    ) -> None:
        """Take the tool to a pose in a straight line, by default at 0.1 m/s."""
        point = as_vector("position", position, 3)
        turned = (
            None if orientation is None else rotation_from_quaternion("orientation", orientation)
        )
        speed = moves.TOOL_SPEED if speed is None else within("speed", speed, 1e-4, 10)
        self.require_free()
        with self._ending_on_error():
            moves.move_to(self, point, turned, speed)

    def move_joints(self, q: ArrayLike, speed: float = moves.JOINT_SPEED) -> None:
        """Take the joints to `q`. The one with the longest way moves at `speed`."""
        goal = as_vector("q", q, len(self.arm.joint_names))
        speed = within("speed", speed, 1e-4, 50)
        self.require_free()
        with self._ending_on_error():
            moves.move_joints(self, goal, speed)

    def grip(self, width: float, force: float) -> None:
        """Take the fingers to an opening, or until they hold something with this force."""
        moves.grip(self, width, force)

    def run(self, skill: Callable[..., Any] | str, /, **arguments: Any) -> Any:
        """Run a function of a robot, or the skill of that name, and return its result."""
        from robot_contact_control.skills.registry import bind

        call = bind(skill, arguments)
        name = skill if isinstance(skill, str) else getattr(skill, "__name__", "skill")
        self.require_open()
        with self.marker.marking(SKILL, name), self._ending_on_error():
            return call(self)

    def start_episode(self, name: str = "") -> None:
        """Mark the start of an episode in any recording, and end the one that is under way."""
        self.require_open()
        checked_text("an episode's name", name)
        self.end_episode()
        self.marker.start(EPISODE, name)

    def end_episode(self, outcome: str = "") -> None:
        """Mark the end of the episode, if one is under way. `outcome` is free text."""
        self.marker.end_all(EPISODE, checked_text("an episode's outcome", outcome))

    def recording(self, path: str | Path) -> AbstractContextManager[object]:
        """Record a `with` of a simulated robot to a new .mcap file."""
        from robot_contact_control.recording.write.scripted import recording_of

        return recording_of(self, path)

    def _command(self, name: str, **arguments: Any) -> Answer:
        self.require_open()
        if name in GOALS and arguments.get("expected") is not False:
            self.require_free()
        answer = self.link.command(name, arguments)
        self.serial = answer.serial
        return answer

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.finish(interrupted=not isinstance(error, Exception))
            raise
