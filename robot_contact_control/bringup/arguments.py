"""The launch files' arguments, and the arm that they describe."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from launch.action import Action
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription

from robot_contact_control.errors import ContactControlError
from robot_contact_control.learning.policy import BUNDLED, load_policy
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.packages import resolve_url
from robot_contact_control.parameters.arm_setup import arm_from
from robot_contact_control.parameters.files import NODES, read_parameter_file
from robot_contact_control.realtime.shared import block_path
from robot_contact_control.resources import share_directory
from robot_contact_control.scenarios.arms import DEFAULT_ARM

_FLAGS = {"true": True, "1": True, "false": False, "0": False}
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


class Arguments:
    """The values of one launch's arguments. Raises ContactControlError if they cannot work."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        block_path(values["namespace"])  # checks the namespace and the domain
        self.namespace = "/" + values["namespace"].strip("/")
        self.use_sim_time = self.flag("use_sim_time")
        self.file = self._parameter_file()
        # What the arguments change in the parameter file.
        self.overrides: dict[str, Any] = {}
        if description := values["description"]:
            located = description if re.search("<|://", description) else _absolute(description)
            self.overrides["robot.description"] = str(located)
        if values["tool_frame"] or not self.file:
            self.overrides["robot.tool_frame"] = values["tool_frame"] or "tool0"
        if values.get("simulation"):
            self.overrides["simulation"] = values["simulation"]
        if policy := values["policy"]:
            self.overrides["policy.file"] = policy if policy == BUNDLED else str(_absolute(policy))
            load_policy(self.overrides["policy.file"])
        sections = read_parameter_file(self.file, self.namespace) if self.file else {}
        self.parameters = {"simulation": ""} | sections.get(NODES[0], {}) | self.overrides

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def flag(self, name: str) -> bool:
        """Return an argument that is true or false."""
        if (value := self[name].lower()) not in _FLAGS:
            raise ContactControlError(f"{name} must be true or false, got {self[name]!r:.80}")
        return _FLAGS[value]

    @cached_property
    def arm(self) -> Arm:
        """The arm that contact_controller will load."""
        return arm_from(self.parameters)

    def _parameter_file(self) -> Path | None:
        name = self["params_file"]
        if not name and self["description"]:
            return None
        if not name and "simulation" not in self._values:
            raise ContactControlError("give params_file:=FILE; `contact-control init` writes one")
        bundled = share_directory() / "config" / f"{name or DEFAULT_ARM}.yaml"
        return bundled if "/" not in name and bundled.is_file() else _absolute(name)


def _absolute(location: str) -> Path:
    return resolve_url(location).absolute()


def describe_launch(
    actions: Callable[[Arguments], list[Action]], **defaults: str
) -> LaunchDescription:
    """Declare the common arguments and those in `defaults`, and run `actions` on their values."""
    defaults = _COMMON | defaults

    def evaluate(context: LaunchContext) -> list[Action]:
        return actions(Arguments({name: context.launch_configurations[name] for name in defaults}))

    declarations = [
        DeclareLaunchArgument(name, default_value=value, description=_HELP[name])
        for name, value in defaults.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=evaluate)])
