"""The processes that the launch files share."""

import tempfile
from collections.abc import Mapping
from typing import Any

from robot_contact_control.bringup.arguments import Arguments
from robot_contact_control.bringup.plan import Process
from robot_contact_control.resources import PACKAGE, share_directory

MANAGER_PARAMETERS = share_directory() / "config" / "ros2_control" / "manager.yaml"
_PATIENCE = "120"  # s that a spawner waits for a manager that is still starting


def our_nodes(arguments: Arguments, overrides: Mapping[str, Any]) -> list[Process]:
    """Start the Python nodes. `overrides` go on top of the parameter file."""
    names = ["contact_controller", "contact_detector", "supervisor", "recorder"]
    names += ["planner"] * arguments.flag("planner")
    names += ["policy"] * bool(arguments["policy"])
    names += ["manager_link"] * (overrides["host"] == "external")
    values = {**arguments.overrides, **overrides, "use_sim_time": arguments.use_sim_time}
    files: list[Any] = [str(arguments.file)] if arguments.file else []
    return [
        Process(
            PACKAGE,
            name,
            name,
            "aside" if name == "recorder" else "ours",  # the arm does not depend on a recording
            namespace=arguments.namespace,
            parameters=[*files, values],
            environment={"OPENBLAS_NUM_THREADS": "1"},
        )
        for name in names
    ]


def stock_node(
    arguments: Arguments,
    package: str,
    executable: str,
    *words: str,
    parameters: str | dict[str, Any] | None = None,
    essential: bool = False,
) -> Process:
    """Start a node of another package, in our namespace and on our clock."""
    clock = {"use_sim_time": arguments.use_sim_time}
    return Process(
        package,
        executable,
        executable,
        "essential" if essential else "other",
        list(words),
        arguments.namespace,
        [parameters, clock] if parameters else [clock],
    )


def state_publisher(arguments: Arguments, urdf: str) -> Process:
    """Publish the description and its frames."""
    name = "robot_state_publisher"
    return stock_node(arguments, name, name, parameters={"robot_description": urdf})


def state_broadcaster(arguments: Arguments) -> Process:
    """Have a manager that we started publish `joint_states`."""
    waits = ("--controller-manager-timeout", _PATIENCE, "--switch-timeout", _PATIENCE)
    words = ("joint_state_broadcaster", *waits, "--service-call-timeout", _PATIENCE)
    return stock_node(arguments, "controller_manager", "spawner", *words)


def rviz(arguments: Arguments) -> list[Process]:
    """Start RViz, if that was asked for."""
    if not arguments.flag("rviz"):
        return []
    words = ["-d", str(share_directory() / "config" / "rviz" / "contact.rviz")]
    described = arguments.parameters.get("robot.description")
    frame = arguments.arm.base_frame if described else arguments.parameters.get("robot.base_frame")
    return [stock_node(arguments, "rviz2", "rviz2", *words, *(["-f", frame] if frame else []))]


def temporary_file(text: str, suffix: str) -> str:
    """Write a private file, and return its path."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=suffix, delete=False) as file:
        file.write(text)
    return file.name
