"""Records what a `Robot` does, from the script's own process."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from robot_contact_control.contact.events import ContactEvent
from robot_contact_control.errors import ContactControlError
from robot_contact_control.recording.write.recorder import Recorder
from robot_contact_control.robot.lockstep import LockstepLink
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState


def parameter_hook(recorder: Recorder, robot: Robot) -> Callable[[RobotState], None]:
    """Return a hook for `on_tick`, which records each change of the robot's parameters."""
    known, since = robot.parameters, robot.state.time

    def compare(state: RobotState) -> None:
        nonlocal since
        if changes := {k: v for k, v in robot.link.parameters.items() if known.get(k) != v}:
            recorder.add_parameters(since, changes)
            known.update(changes)
        since = state.time

    return compare


@contextmanager
def recording_of(robot: Robot, path: str | Path) -> Iterator[Recorder]:
    """Record every cycle of a robot in lockstep, with its contacts, notes and marks."""
    robot.require_open()
    if not isinstance(link := robot.link, LockstepLink):
        raise ContactControlError(
            "a live arm is recorded by its recorder node, so that no disk can hold up a script: "
            "use `contact-control up --record DIR`, or `contact-control tune record.enabled=true`"
        )
    if not isinstance(path, str | Path):
        raise ContactControlError(f"a recording needs a file's name, got {path!r:.80}")
    start = robot.state.time  # the link's first batch may reach further back

    def add_event(event: ContactEvent) -> None:
        if event.time > start:
            recorder.add_event(event)

    with Recorder(path, link.cycle.commander.settings) as recorder, ExitStack() as hooks:

        def hook(name: str, owner: Any, call: Callable[..., object]) -> None:
            def remove() -> None:
                with suppress(ValueError):  # closing the robot has done it
                    getattr(owner, name).remove(call)

            getattr(owner, name).insert(0, call)
            hooks.callback(remove)

        for mark in robot.marker.under_way:
            recorder.add_mark(mark)
        hook("on_mark", robot.marker, recorder.add_mark)
        hook("on_records", link, lambda new: recorder.add_records(new[new["time"] > start]))
        hook("on_event", link, add_event)
        hook("on_note", robot, lambda text: recorder.add_note(robot.state.time, text))
        hook("on_tick", robot, parameter_hook(recorder, robot))
        yield recorder
