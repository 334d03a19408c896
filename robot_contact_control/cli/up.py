"""`contact-control up`: the live nodes on a simulated arm, until Ctrl-C."""

import argparse
import math
import os
import signal
import time
from pathlib import Path
from tempfile import TemporaryFile

from robot_contact_control.cli import options
from robot_contact_control.cli.outcome import Outcome, progress
from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes.launcher import NODES, Session, require_ros
from robot_contact_control.parameters.configuration import (
    DEFAULT_ARM,
    Configuration,
    parse_overrides,
)
from robot_contact_control.plants.interface import SIMULATORS
from robot_contact_control.realtime.setup import FILE_VARIABLE
from robot_contact_control.realtime.shared import HOST, is_held
from robot_contact_control.resources import share_directory
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.simulation.live import Simulation

_POLL_TIME = 0.1  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    options.add_configuration(parser)
    add("--simulator", choices=SIMULATORS, default="mujoco")
    options.add_plant(parser)
    add("--namespace", default="", help="the ROS namespace, for a second arm")
    add("--viewer", action="store_true", help="show the arm in a window")
    add("--record", type=Path, metavar="DIR", help="record every cycle to a new file in DIR")
    add("--scenario", help="start in a scenario's scene, with its parameters and its task file")
    add("--policy", metavar="FILE", help="run a policy that `train` wrote, or `bundled`")
    add("--duration", type=float, default=math.inf, metavar="S", help="end this long after ready")


def run(arguments: argparse.Namespace) -> Outcome:
    """Run the nodes until the time is up or a signal comes. It fails if a process was lost."""
    if not arguments.duration >= 0:
        raise ContactControlError(f"--duration must be 0 s or more, got {arguments.duration}")
    if arguments.scenario is None:
        setup = options.configuration_from(arguments), Simulation(kind=arguments.plant)
    else:
        setup = _scene_of(arguments)
    bundled = share_directory() / "config" / f"{arguments.arm or DEFAULT_ARM}.yaml"
    os.environ[FILE_VARIABLE] = os.path.expanduser(arguments.config or bundled)
    session = Session(
        *setup,
        simulator=arguments.simulator,
        namespace=arguments.namespace,
        viewer=arguments.viewer,
        nodes=(*NODES, "recorder"),
        parameters=_recording(arguments.record) if arguments.record else None,
        policy=arguments.policy,
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    lost: list[str] = []
    with session:
        session.wait_until_ready()
        try:
            progress.print(
                f"ready: the arm is active and holding still, in namespace {session.namespace} "
                f"of ROS domain {session.domain}. Ctrl-C ends it.",
                soft_wrap=True,
            )
            _watch(session, arguments.duration, lost)
        except KeyboardInterrupt:
            pass
    data = {"namespace": session.namespace, "domain": session.domain, "lost": lost}
    return Outcome(not lost, f"stopped; lost: {', '.join(lost)}" if lost else "stopped", data)


def _scene_of(arguments: argparse.Namespace) -> tuple[Configuration, Simulation]:
    """Return the scenario's start. Its steps are not run."""
    require_ros()
    from robot_contact_control.cli.live_run import simulation_for

    scenario = load_scenario(arguments.scenario).overridden(parse_overrides(arguments.set))
    choices = {name: getattr(arguments, name) for name in ("config", "arm", "simulator", "plant")}
    trial = Trial.prepare(scenario, **choices)
    return trial.configuration.updated(scenario.task), simulation_for(trial)


def _recording(folder: Path) -> dict[str, object]:
    """Return the recorder's parameters, once it is sure that it can write."""
    folder = folder.expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ContactControlError(f"cannot record to {folder}: {error.strerror}") from None
    return {"record.enabled": True, "record.directory": str(folder)}


def _watch(session: Session, duration: float, lost: list[str]) -> None:
    """Wait, and add to `lost` each process that ends."""
    deadline = time.monotonic() + duration
    while (left := deadline - time.monotonic()) > 0:
        gone = [*session.ended(), *([] if is_held(session.path, HOST) else ["control loop"])]
        for name in gone:
            if name not in lost:
                lost.append(name)
                progress.print(f"{name} has ended; the rest keeps running", soft_wrap=True)
        if set(gone) >= {*NODES, "control loop"}:
            return
        time.sleep(min(left, _POLL_TIME))
