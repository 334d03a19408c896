"""The robot type `contact_control`: a `Robot`, live or simulated, behind LeRobot's interface."""

import logging
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from lerobot.cameras import CameraConfig, make_cameras_from_configs
from lerobot.robots import Robot as LeRobot
from lerobot.robots import RobotConfig
from lerobot.utils.decorators import check_if_already_connected, check_if_not_connected

from lerobot_robot_contact_control.attention import Announcements, Minder
from lerobot_robot_contact_control.cameras import SimulatedCamera, SimulatedCameraConfig
from lerobot_robot_contact_control.features import ACTIONS, Features
from robot_contact_control.checks import checked_index, within
from robot_contact_control.errors import ContactControlError, SkillError, unknown_name
from robot_contact_control.learning.driver import RATES, Driver, using_while_open
from robot_contact_control.learning.leader import UNCOMPENSATED
from robot_contact_control.parameters.configuration import parse_overrides
from robot_contact_control.robot.robot import Robot

_LOG = logging.getLogger(__name__)


@RobotConfig.register_subclass("contact_control")
@dataclass(kw_only=True)
class ContactControlConfig(RobotConfig):
    """Without `sim`, the arm is that of the live nodes."""

    # The live nodes' ROS namespace.
    namespace: str = ""
    # Simulate instead, in the scene of this scenario: a name or a file.
    sim: str | None = None
    # What to simulate: a bundled arm or a parameter file, the kind of plant, and its seed.
    arm: str | None = None
    config: str | None = None
    plant: str = "realistic"
    seed: int = 0
    # Add 1 to the seed for each further episode.
    vary: bool = False
    # Parameters, as in "limits.speed=0.2 limits.floor=0". A live arm gets its own back.
    set: str = ""
    # pose, twist, joints, or delta for LeRobot's gamepad and keyboard.
    action: str = "pose"
    # Whether the action has the stiffness, and the gripper's opening.
    stiffness: bool = False
    gripper: bool = False
    # Let the arm press. Otherwise any touch is a reflex.
    contact: bool = False
    # Actions per second. A simulation advances by one such period with each.
    fps: float = 30.0
    cameras: dict[str, CameraConfig] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        within("fps", self.fps, *RATES)
        if self.action not in ACTIONS:
            raise unknown_name("action", self.action, ACTIONS)
        view = any(isinstance(camera, SimulatedCameraConfig) for camera in self.cameras.values())
        if self.sim is None and (self.arm or self.config or self.vary or view):
            raise ContactControlError(
                "arm, config, vary and a contact_control_sim camera describe a simulation; add "
                "--robot.sim=SCENE, or leave them out to drive the live arm"
            )


class ContactControl(LeRobot):
    """A hold raises `SkillError` from the next action. `arm` is the `Robot` underneath."""

    config_class, name = ContactControlConfig, "contact_control"
    # LeRobot's commands show a teleoperator nothing of the robot, so it looks here.
    connected: ClassVar["weakref.WeakSet[ContactControl]"] = weakref.WeakSet()

    def __init__(self, config: ContactControlConfig) -> None:
        super().__init__(config)
        self.config, self._changes = config, parse_overrides(config.set.split())
        if config.contact:  # as under a leader, so that a replay or a policy meets the same arm
            self._changes = UNCOMPENSATED | self._changes
        self.cameras = make_cameras_from_configs(config.cameras)
        self._views = [c for c in self.cameras.values() if isinstance(c, SimulatedCamera)]
        self.minder = Minder(self._pause)
        self.on_pause: list[Callable[[], object]] = []
        self.episodes = 0  # that LeRobot has announced
        self._robot: Robot | None = None
        self._session, self._driving = ExitStack(), ExitStack()

    @property
    def arm(self) -> Robot:
        """The arm. LeRobot asks for its joints before it connects, so this opens it if need be."""
        if self._robot is None or self._robot.closed:
            given = self.config
            if given.sim is None:
                self._robot = Robot.connect(given.namespace)
            else:
                seed = given.seed + given.vary * max(self.episodes - 1, 0)
                where = given.arm, given.config, given.sim
                self._robot = Robot.simulate(*where, given.plant, seed, self._changes)
        return self._robot

    @cached_property
    def features(self) -> Features:
        """The names of observations and of actions."""
        given = self.config
        return Features(self.arm.arm.joint_names, given.action, given.stiffness, given.gripper)

    @property
    def observation_features(self) -> dict[str, Any]:
        """The type of each number, and the shape of each camera's picture."""
        pictures = {name: (c.height, c.width, 3) for name, c in self.config.cameras.items()}
        return dict.fromkeys(self.features.observed, float) | pictures

    @property
    def action_features(self) -> dict[str, type]:
        """The type of each number."""
        return dict.fromkeys(self.features.commanded, float)

    @property
    def is_connected(self) -> bool:
        """Whether it takes actions."""
        return self in self.connected

    @property
    def is_calibrated(self) -> bool:
        """True: the calibration is in the arm's parameter file."""
        return True

    def calibrate(self) -> None:
        """Do nothing: that is the job of `contact-control calibrate`."""

    def configure(self) -> None:
        """Do nothing: `connect` sets the parameters."""

    @check_if_already_connected
    def connect(self, calibrate: bool = True) -> None:
        """Open the cameras, and tighten the arm's limits until `disconnect`."""
        with ExitStack() as stack:
            for camera in self.cameras.values():
                camera.connect()
                stack.callback(camera.disconnect)
            stack.callback(lambda: self._driving.close())
            self._take_arm()
            stack.enter_context(closing(Announcements(self._begin_episode, self._end_episode)))
            stack.enter_context(closing(self.minder)).start()
            stack.callback(self._pause_others)
            self._session = stack.pop_all()
        self.connected.add(self)
        _LOG.info(
            "The tool may move at up to %.0f mm/s, by limits.speed, limits.force and "
            "approach.stiffness.",
            1e3 * self.driver.speed,
        )

    @check_if_not_connected
    def get_observation(self) -> dict[str, Any]:
        """Return each camera's picture, and the arm's newest state."""
        pictures = {name: camera.async_read() for name, camera in self.cameras.items()}
        with self.minder.lock:
            return self.features.observation(self.arm.state, self.driver.stiffness) | pictures

    @check_if_not_connected
    def send_action(self, action: dict[str, Any]) -> dict[str, Any]:
        """Command one action. A simulation then advances by a period."""
        with self.minder.lock:
            self._require_free()
            self.driver.send(self.features.action(action, self.driver))
            self._pass_time(self.config.sim is not None)
        return {name: action[name] for name in self.features.commanded}

    @check_if_not_connected
    def send_chunk(self, actions: Sequence[Mapping[str, Any]], steps: int | None = None) -> None:
        """Command the poses of the coming periods, and return after `steps` of them, or all."""
        steps = checked_index("steps", len(actions) if steps is None else steps, len(actions) + 1)
        with self.minder.lock:
            self._require_free()
            self.driver.send_chunk([self.features.action(one, self.driver) for one in actions])
            self._pass_time(steps)

    @check_if_not_connected
    def disconnect(self) -> None:
        """End the motion and any press, and give the arm its parameters back."""
        self.connected.discard(self)
        with self.minder.lock:
            self._session.close()

    def _take_arm(self) -> None:
        given = self.config
        with ExitStack() as stack:
            robot = stack.enter_context(self.arm)
            if given.sim is None:
                stack.enter_context(using_while_open(robot, self._changes))
            driver = Driver(robot, given.fps, given.contact, given.stiffness)
            self.driver = stack.enter_context(closing(driver))
            driver.start()
            for view in self._views:
                view.watch(robot)
            self._driving = stack.pop_all()

    def _pass_time(self, periods: int) -> None:
        if periods:
            self.driver.wait(periods)
        self.minder.note_action()

    def _require_free(self) -> None:
        if trouble := self.arm.trouble:
            self._pause_others()
            touched = self.arm.state.phase == "reflex" and not self.config.contact
            raise SkillError(trouble + ". To let it press, add --robot.contact=true" * touched)

    def _pause(self) -> None:
        """A simulation's time stands still meanwhile, so only a live arm needs to let go."""
        self._pause_others()
        if self.config.sim is None:
            self.driver.pause()

    def _pause_others(self) -> None:
        for pause in self.on_pause:
            with suppress(ContactControlError):  # its own next use meets that again
                pause()

    def _begin_episode(self, name: str) -> None:
        """Each episode of a simulation starts afresh, since nobody can tidy its scene."""
        with self.minder.lock:
            self.episodes += 1
            if self.config.sim is not None and self.episodes > 1:
                self._pause_others()
                self._driving.close()
                self._take_arm()
            self.arm.start_episode(name)

    def _end_episode(self) -> None:
        with self.minder.lock:
            self.arm.end_episode()
