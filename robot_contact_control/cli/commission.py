"""`contact-control commission`: from a running driver to a checked parameter file."""

import argparse
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.cli import check, init, options
from robot_contact_control.cli.outcome import Outcome, progress
from robot_contact_control.commissioning.notebook import Notebook, folder_of
from robot_contact_control.commissioning.procedure import STEPS, Commissioning
from robot_contact_control.commissioning.survey import with_a_law
from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.model.arm import Arm
from robot_contact_control.nodes.launcher import require_ros
from robot_contact_control.parameters.config_file import ConfigFile
from robot_contact_control.parameters.configuration import (
    configure,
    load_configuration,
    parse_overrides,
)
from robot_contact_control.preflight.computer import Computer, computer_findings
from robot_contact_control.realtime.shared import block_path
from robot_contact_control.resources import parameter_file

if TYPE_CHECKING:
    from robot_contact_control.nodes.clients.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="the file to write, or to go on with")
    add("--config", metavar="FILE", help="start from a copy of this file, or of this profile")
    add("--tool-frame", metavar="LINK", help="the link at the tool point (default: tool0)")
    options.add_set(parser)
    add("--namespace", default="", help="the driver's ROS namespace")
    add("--joint-states", metavar="TOPIC", help="the driver's joint states, as for `check`")
    add("--again", choices=STEPS, metavar="STEP", help=f"repeat from one of: {', '.join(STEPS)}")


def run(arguments: argparse.Namespace) -> Outcome:
    """Run the steps that are still to do. It fails if the finished file has an error."""
    out, given = Path(arguments.out).expanduser(), parse_overrides(arguments.set)
    if arguments.tool_frame:
        given["robot.tool_frame"] = arguments.tool_frame
    if "robot.description" in given:
        given["robot.description"] = init.lasting(given["robot.description"])
    if (out.exists() or out.is_symlink()) and not (out.is_file() and folder_of(out).is_dir()):
        raise ContactControlError(
            f"{out} exists, and is not a commissioning under way; to start from it, name it in "
            "--config and choose another --out"
        )
    source = out if out.exists() else _source(arguments.config)
    block_path(arguments.namespace)  # which refuses a malformed namespace or domain
    require_ros()
    from robot_contact_control.nodes.clients.client import Client
    from robot_contact_control.nodes.clients.commissioning_rig import LiveRig
    from robot_contact_control.nodes.clients.listening import Listener

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with Client(arguments.namespace) as client:
        book = _notebook(client, out, source, given)
        arm, launch = book.settings.arm, _launch(out, arguments.namespace)
        listener, terminal = (
            Listener(client, arm.joint_names, arguments.joint_states),
            _Terminal(arm),
        )
        with closing(LiveRig(client, listener, launch, terminal.tell)) as rig:
            procedure = Commissioning(book, rig, terminal)
            if arguments.again:
                procedure.forget(arguments.again)
            procedure.give(given)
            try:
                findings = procedure.run()
            except BaseException:
                terminal.tell(
                    f"{out} has what was found so far. The same command goes on from here."
                )
                raise
    outcome = check.summarise(book.settings.arm, [*findings, *computer_findings(Computer.probe())])
    text = f"{outcome.text}\nWrote {out}. End the nodes' launch, and start it again:\n  {launch}"
    return replace(outcome, text=text, data={**outcome.data, "file": out.absolute()})


def _source(config: str | None) -> Path | None:
    if config is None:
        return None
    if not (found := Path(parameter_file(config)).expanduser()).is_file():
        raise ContactControlError(f"--config {config} is neither a plain file nor a profile's name")
    return found


def _notebook(client: "Client", out: Path, source: Path | None, given: dict[str, Any]) -> Notebook:
    """Open the file, or make it. Without a description of its own, it takes the driver's."""
    from robot_contact_control.nodes.clients.listening import latched_description

    lacking = source is None or check.lacks_description(str(source))
    heard = latched_description(client) if lacking and "robot.description" not in given else ""
    values = {**given, **({"robot.description": heard} if heard else {})}
    if source is None:
        values = with_a_law({"robot.tool_frame": "tool0", **init.CAUTIOUS, **values})
        configuration = configure(values)
        names = [name for name in configuration.given if name != "robot.description" or not heard]
        return Notebook.create(out, init.file_text(configuration, dict.fromkeys(names, "")), heard)
    if source == out:
        return Notebook(out, heard or given["robot.description"] if lacking else "")
    load_configuration(source, None, with_a_law(values))
    text = ConfigFile(source).text(with_a_law(given), out.absolute().parent)
    return Notebook.create(out, text, heard)


def _launch(out: Path, namespace: str) -> str:
    words = ["ros2", "launch", "robot_contact_control", "hardware.launch.py", f"params_file:={out}"]
    return shlex.join(words + [f"namespace:={namespace}"] * bool(namespace.strip("/")))


class _Terminal:
    def __init__(self, arm: Arm) -> None:
        self._joints: Sequence[tuple[str, bool]] = list(
            zip(arm.joint_names, arm.prismatic, strict=True)
        )

    def tell(self, text: str) -> None:
        progress.print(text, soft_wrap=True)

    def confirm(self, text: str) -> None:
        self.tell(f"{text}\nType yes to go on:")
        if sys.stdin is None or sys.stdin.readline().strip().lower() != "yes":
            raise RunError("not confirmed; the arm has not been moved")

    def place(self, text: str, pose: Array) -> None:
        rows = (
            f"  {name}: " + (f"{x:.3f} m" if slides else f"{np.degrees(x):.0f}° ({x:.2f} rad)")
            for (name, slides), x in zip(self._joints, pose.round(3) + 0.0, strict=True)
        )
        self.confirm("\n".join([text, *rows]))
