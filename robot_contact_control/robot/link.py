"""What a `Robot` needs from its way to the cycle, and the commands that travel along it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import unknown_name
from robot_contact_control.model.arm import Arm
from robot_contact_control.planning.safe_speed import Reflexes
from robot_contact_control.realtime.commander import Commander
from robot_contact_control.robot.state import RobotState

TICK = 0.01  # s between looks at the arm
# Each is a method of `Commander`. The safe hold drops those of the first row.
GOALS = (
    "set_target",
    "approach",
    "follow_trajectory",
    "follow_poses",
    "follow_strike",
    "expect_contact",
    "set_action",
)
COMMANDS = (*GOALS, "set_grip", "set_load", "zero", "release", "stop", "reset", "resume")


class Answer(NamedTuple):
    """A command has taken effect once a state has its `serial`."""

    serial: int
    duration: float = 0.0  # s, of a trajectory as it will run


class Seen(NamedTuple):
    """What a camera reports: the pose of an `object`, or that of the `camera` itself."""

    kind: str
    stamp: float  # s, of the exposure
    pose: pin.SE3
    frame: str  # base, tool or camera


class Link(Protocol):
    """A method raises `ContactControlError` for bad input, and `SkillError` once it is cut.

    `advance` calls each of `on_event` and of `on_sighting` with what has come.
    """

    arm: Arm
    on_event: list[Callable[[ContactEvent], object]]
    on_sighting: list[Callable[[Seen], object]]

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The values in force."""

    @property
    def state(self) -> RobotState:
        """The newest state."""

    def now(self) -> float:
        """Return the plant's time, which may be a little past the newest state's."""

    def reflexes(self) -> Reflexes:
        """Return how the controller would now react to a hit."""

    def advance(self, most: float) -> None:
        """Let one tick of the plant's time pass, or `most` seconds if that is less."""

    def command(self, name: str, arguments: Mapping[str, Any]) -> Answer:
        """Put one of `COMMANDS` into the cycle's queue."""

    def set_parameters(self, values: Mapping[str, Any], restore: Mapping[str, Any]) -> None:
        """Set all of `values` or none. `restore` is what to put back should the script die."""

    def close(self) -> None:
        """Let go of the arm."""


def carry_out(commander: Commander, q: Array, name: str, arguments: Mapping[str, Any]) -> Answer:
    """Give a command to the cycle of an arm that is at `q`."""
    if name not in COMMANDS:
        raise unknown_name("command", name, COMMANDS)
    if name == "follow_trajectory":
        duration = float(commander.follow_trajectory(q, **arguments).times[-1])
        return Answer(commander.serial, duration)
    if name == "follow_strike":
        commander.follow_strike(q, **arguments)
    else:
        getattr(commander, name)(**arguments)
    return Answer(commander.serial)
