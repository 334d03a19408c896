"""The processes that the launch files share."""

import signal
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from launch.action import Action
from launch.actions import RegisterEventHandler, Shutdown, TimerAction
from launch.event_handlers import OnShutdown
from launch.launch_context import LaunchContext
from launch_ros.actions import Node

from robot_contact_control.bringup.arguments import Arguments
from robot_contact_control.resources import share_directory

MANAGER_PARAMETERS = share_directory() / "config" / "ros2_control" / "manager.yaml"
_BAD_INPUT = 2  # a node's exit code
_RESTART_DELAY = 1.0  # s
_PATIENCE = "120"  # s that a spawner waits for a manager that is still starting


def our_nodes(arguments: Arguments, overrides: Mapping[str, Any]) -> list[Action]:
    """Start the Python nodes. `overrides` go on top of the parameter file."""
    names = ["contact_controller", "contact_detector", "supervisor", "recorder"]
    names += ["planner"] * arguments.flag("planner")
    names += ["policy"] * bool(arguments["policy"])
    names += ["manager_link"] * (overrides["host"] == "external")
    values = {**arguments.overrides, **overrides, "use_sim_time": arguments.use_sim_time}
    return [_our_node(name, arguments, values) for name in names]


def _our_node(name: str, arguments: Arguments, values: Mapping[str, Any]) -> Action:
    """Start a node, and again if it is killed. One that refuses its input ends the launch.

    After any other failure the rest keep running, since they hold the arm. So they do after any
    failure of the recorder, on which the arm does not depend.
    """

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        if context.is_shutdown:
            return None
        if event.returncode == _BAD_INPUT and name != "recorder":
            return Shutdown(reason=f"{name} refused its parameters")
        if event.returncode < 0 and -event.returncode != signal.SIGINT:
            return TimerAction(period=_RESTART_DELAY, actions=[_our_node(name, arguments, values)])
        return None

    return Node(
        executable=sys.executable,
        arguments=["-m", f"robot_contact_control.nodes.{name.removeprefix('contact_')}"],
        name=name,
        exec_name=name,
        namespace=arguments.namespace,
        parameters=[*([str(arguments.file)] if arguments.file else []), dict(values)],
        additional_env={"OPENBLAS_NUM_THREADS": "1"},
        output="screen",
        on_exit=on_exit,
    )


def stock_node(
    arguments: Arguments,
    package: str,
    executable: str,
    *words: str,
    parameters: Path | Mapping[str, Any] | None = None,
    **options: Any,
) -> Action:
    """Start a node of another package, in our namespace and on our clock."""
    clock = {"use_sim_time": arguments.use_sim_time}
    return Node(
        package=package,
        executable=executable,
        arguments=list(words),
        namespace=arguments.namespace,
        parameters=[parameters, clock] if parameters else [clock],
        output="screen",
        **options,
    )


def state_publisher(arguments: Arguments, urdf: str) -> Action:
    """Publish the description and its frames."""
    name = "robot_state_publisher"
    return stock_node(arguments, name, name, parameters={"robot_description": urdf})


def state_broadcaster(arguments: Arguments) -> Action:
    """Have a manager that we started publish `joint_states`."""
    waits = ("--controller-manager-timeout", _PATIENCE, "--switch-timeout", _PATIENCE)
    words = ("joint_state_broadcaster", *waits, "--service-call-timeout", _PATIENCE)
    return stock_node(arguments, "controller_manager", "spawner", *words)


def rviz(arguments: Arguments) -> list[Action]:
    """Start RViz, if that was asked for."""
    if not arguments.flag("rviz"):
        return []
    words = ["-d", str(share_directory() / "config" / "rviz" / "contact.rviz")]
    described = arguments.parameters.get("robot.description")
    frame = arguments.arm.base_frame if described else arguments.parameters.get("robot.base_frame")
    return [stock_node(arguments, "rviz2", "rviz2", *words, *(["-f", frame] if frame else []))]


def temporary_file(text: str, suffix: str) -> tuple[str, Action]:
    """Write a private file. Return its path, and the action that removes it at shutdown."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=suffix, delete=False) as file:
        file.write(text)
    tidy = OnShutdown(on_shutdown=lambda *_: Path(file.name).unlink(missing_ok=True))
    return file.name, RegisterEventHandler(tidy)
