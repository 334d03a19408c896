"""Declares a launch file's arguments, and starts the processes that are planned for them."""

import json
import signal
import subprocess
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
    TimerAction,
)
from launch.event_handlers import OnShutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from robot_contact_control.bringup.plan import Process
from robot_contact_control.errors import ContactControlError
from robot_contact_control.executables import BAD_INPUT
from robot_contact_control.realtime.owner import EXIT_TIME
from robot_contact_control.resources import PACKAGE

_RESTART_DELAY = 1.0  # s
_HELP = {
    "params_file": "The nodes' parameter file: a path, or the name of one in config/, such as arm7",
    "description": "A URDF or xacro file, in place of the parameter file's",
    "tool_frame": "The tool's link, in place of the parameter file's; without one, tool0",
    "namespace": "The namespace of every node",
    "rviz": "Show the arm, its target, the wrench and contacts in RViz",
    "use_sim_time": "Take the time from /clock",
    "planner": "Start the planner, which finds ways around obstacles and contacts",
    "policy": "Run a residual policy: a file that `contact-control train` wrote, or bundled",
    "gui": "Open the simulator's window",
    "autostart": "Activate the controller as soon as it can run",
    "simulation": "The simulated plant as a YAML mapping, as in '{kind: ideal, seed: 3}'",
    "start_manager": "Start a controller_manager on the description, rather than join one",
    "manager_params_file": "Its parameters, in place of config/ros2_control/manager.yaml",
}
_COMMON = dict.fromkeys(("params_file", "description", "tool_frame", "namespace", "policy"), "")
_COMMON |= {"rviz": "false"}
SIMULATED = {"gui": "false", "autostart": "true", "planner": "true", "simulation": ""}


def describe_launch(kind: str, **defaults: str) -> LaunchDescription:
    """Declare the common arguments and those in `defaults`, for one of `planning.KINDS`."""
    defaults = _COMMON | defaults

    def evaluate(context: LaunchContext) -> list[Action]:
        plan = _plan(kind, {name: context.launch_configurations[name] for name in defaults})

        def tidy(*_: object) -> None:
            for process in plan:
                if process.temporary_file:
                    Path(process.temporary_file).unlink(missing_ok=True)

        return [RegisterEventHandler(OnShutdown(on_shutdown=tidy)), *map(_start, plan)]

    declarations = [
        DeclareLaunchArgument(name, default_value=value, description=_HELP[name])
        for name, value in defaults.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=evaluate)])


def _plan(kind: str, values: dict[str, str]) -> list[Process]:
    command = [f"{get_package_prefix(PACKAGE)}/bin/contact-control-ros", "launch_plan", kind]
    result = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)
    if result.returncode:
        raise ContactControlError(result.stderr.strip())
    print(result.stderr, end="")
    return [Process(**fields) for fields in json.loads(result.stdout.splitlines()[-1])]


def _start(process: Process) -> Action:
    """After a failure that ends only one of our nodes the rest run on, since they hold the arm."""

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        if context.is_shutdown or process.role == "other":
            return None
        if process.role == "essential":
            return Shutdown(reason=f"{process.name} ended")
        if event.returncode == BAD_INPUT and process.role == "ours":
            return Shutdown(reason=f"{process.name} refused its parameters")
        if event.returncode < 0 and -event.returncode != signal.SIGINT:
            return TimerAction(period=_RESTART_DELAY, actions=[_start(process)])
        return None

    options = {"additional_env": process.environment, "output": "screen", "on_exit": on_exit}
    if process.role != "other":  # it may have an arm to give back, or a file to finish
        options["sigterm_timeout"] = str(EXIT_TIME)
    if not process.package:
        command = [process.executable, *process.arguments]
        return ExecuteProcess(cmd=command, name=process.name, **options)
    return Node(
        package=process.package,
        executable=process.executable,
        arguments=process.arguments,
        namespace=process.namespace,
        parameters=[p if isinstance(p, str) else _typed(p) for p in process.parameters],
        **options,
    )


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    """Keep text from being read as YAML."""
    return {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in values.items()
    }
