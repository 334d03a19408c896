"""From a parameter file or a bundled arm's name to checked settings, and a pose to start in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError, unknown_name
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.posture import working_posture
from robot_contact_control.parameters.arm_setup import arm_from
from robot_contact_control.parameters.files import parse_yaml, read_parameter_file
from robot_contact_control.parameters.plugins import load_plugins, refuse_plugins
from robot_contact_control.parameters.schema import CONTROLLER, DETECTOR
from robot_contact_control.parameters.settings import Settings, flatten
from robot_contact_control.parameters.supervisor_schema import PLANNER, SUPERVISOR
from robot_contact_control.resources import share_directory

DEFAULT_ARM = "arm6"
_SCHEMAS = {
    "contact_controller": CONTROLLER,
    "contact_detector": DETECTOR,
    "supervisor": SUPERVISOR,
    "planner": PLANNER,
}
_OWNERS = {parameter.name: node for node, schema in _SCHEMAS.items() for parameter in schema}
_SHARED = ("robot.", "grip.", "camera.", "plugins")
_TEXTS = {p.name for schema in _SCHEMAS.values() for p in schema if p.kind is str}
# What a file may hold that matters only when ROS itself starts the nodes from it.
ROS_ONLY = (
    *("host", "host_address", "autostart", "simulation", "publish_rate", "robot_description"),
    *("record", "use_sim_time", "start_type_description_service", "qos_overrides"),
    *("gripper_action", "gripper_kind", "gripper_scale", "gripper_offset", "gripper_stroke"),
    *("gripper_joint", "gripper_topic", "hardware"),
)
_DRIVER = (
    "robot.adds_gravity",
    "robot.effort_includes_gravity",
    "robot.effort_scale",
    "robot.effort_offset",
    "sensor.frame",
    "sensor.inverted",
    "sensor.tool_mass",
)


@dataclass(frozen=True)
class Configuration:
    """An arm with the parameters of all nodes, checked."""

    given: Mapping[str, Any]  # what the file and the overrides set, in canonical form
    settings: Settings  # the controller's and the detector's
    recovery: Settings  # the supervisor's

    @property
    def arm(self) -> Arm:
        """The loaded arm."""
        return self.settings.arm

    @property
    def planner(self) -> Settings:
        """The planner's parameters."""
        return Settings(self.arm, _owned(self.given, "planner"), PLANNER)

    @property
    def everything(self) -> Settings:
        """The parameters of all nodes in one, as a node sees them at its start."""
        return Settings(self.arm, self.given, [p for schema in _SCHEMAS.values() for p in schema])

    @property
    def node_values(self) -> dict[str, dict[str, Any]]:
        """The given values by node, with lists for arrays. Every node gets `_SHARED`."""
        return {
            node: {
                name: list(value) if isinstance(value, tuple) else value
                for name, value in self.given.items()
                if owner_of(name) == node or name.startswith(_SHARED)
            }
            for node in _SCHEMAS
        }

    def updated(self, changes: Mapping[str, Any]) -> "Configuration":
        """Return this configuration with other values, for the same arm."""
        refuse_plugins(changes := flatten(changes), self.given.get("plugins", ""))
        return _checked(self.arm, {**self.given, **changes})

    def for_plant(self, kind: str, simulator: str = "mujoco") -> "Configuration":
        """Return the controller's side of a simulation.

        A simulated arm has none of a driver's conventions. The ideal plant has no Coulomb friction,
        and Gazebo has no armature. Only MuJoCo's torque arms have torque sensors at the links.
        """
        changes = {
            name: self.settings.schema[name].default for name in _DRIVER if name in self.given
        }
        by_torque = simulator == "mujoco" and self.settings["robot.command_interface"] == "effort"
        if self.settings["robot.effort_source"] == "link" and not by_torque:
            changes["robot.effort_source"] = "motor"
        if kind == "ideal":
            changes["robot.friction.coulomb"] = 0.0
        if simulator == "gazebo":
            changes["robot.armature"] = 0.0
        return self.updated(changes)


def owner_of(name: str) -> str:
    """Return the node that has a parameter. An unknown one is the controller's to refuse."""
    return _OWNERS.get(name, "contact_controller")


def is_group(word: str) -> bool:
    """Tell whether a built-in parameter's name begins with this word. A law's gain does not."""
    return any(name.partition(".")[0] == word for name in (*_OWNERS, *ROS_ONLY))


def names_of(node: str) -> list[str]:
    """Return the names of a node's parameters."""
    return [name for name, owner in _OWNERS.items() if owner == node]


def parse_overrides(words: Iterable[str]) -> dict[str, Any]:
    """Turn the KEY=VALUE words of `--set` into values. A value is YAML; 1,2,3 is a list too."""
    overrides: dict[str, Any] = {}
    for word in words:
        name, equals, text = (part.strip() for part in word.replace(":=", "=", 1).partition("="))
        if not (name and equals):
            raise ContactControlError(f"--set takes KEY=VALUE, got {word!r:.80}")
        if name in _TEXTS:
            overrides[name] = word.partition("=")[2].strip().strip("'\"")
        else:
            bare_list = "," in text and not text.startswith(("[", "{"))
            overrides[name] = parse_yaml(f"[{text}]" if bare_list else text, f"--set {name}")
    return overrides


def load_configuration(
    config: str | Path | None = None,
    arm: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Configuration:
    """Load a parameter file, or a bundled arm by name (by default arm6), and apply `overrides`."""
    if config is not None and arm is not None:
        raise ContactControlError("give either a parameter file or a bundled arm, not both")
    if config is None:
        name = arm or DEFAULT_ARM
        if name not in BUNDLED_ARMS:
            raise unknown_name("bundled arm", name, BUNDLED_ARMS)
        config = share_directory() / "config" / f"{name}.yaml"
    return configure({**_file_values(config), **flatten(overrides or {})})


def configuration_for(arm: Arm, config: str | Path) -> Configuration:
    """Load a parameter file for an arm that is loaded already."""
    return _checked(arm, _file_values(config))


def configure(values: Mapping[str, Any]) -> Configuration:
    """Load the arm that flat parameter values describe, and check them all."""
    _check_names(values)
    return _checked(arm_from(values), values)


def start_pose(arm: Arm) -> Array:
    """Return well-conditioned joint positions for any arm. A bundled one starts at its home."""
    for bundled in BUNDLED_ARMS.values():
        own = f'<robot name="{bundled.name}"' in arm.urdf and arm.tool_frame == bundled.tool_frame
        if own and arm.described.model == _bundled_model(bundled.name):
            return np.array(bundled.home)
    return working_posture(arm)


@cache
def _bundled_model(name: str) -> Any:
    return load_configuration(arm=name).arm.model


def _is_for_ros(name: str) -> bool:
    return name.partition(".")[0] in ROS_ONLY or name == "policy.file"


def _file_values(path: str | Path) -> dict[str, Any]:
    """Return each parameter as the node that owns it would get it."""
    sections = read_parameter_file(path)
    values = {}
    for node, section in sections.items():
        for name in (name for name in section if not _is_for_ros(name)):
            owner = owner_of(name)
            if name not in _OWNERS and name not in sections[owner]:
                raise unknown_name("parameter", name, _OWNERS)
            if name not in sections[owner] and not name.startswith(_SHARED):
                raise ContactControlError(
                    f"parameter file {path} gives {name} to {node}, but it belongs to {owner}"
                )
            values[name] = sections[owner].get(name, section[name])
    return values


def _check_names(values: Mapping[str, Any]) -> None:
    laws = load_plugins(values.get("plugins", "")).values()
    known = [*_OWNERS, *(gain.name for law in laws for gain in law.gains)]
    for name in values:
        if name not in known:
            raise unknown_name("parameter", name, known)


def _owned(values: Mapping[str, Any], *nodes: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if owner_of(name) in nodes}


def _checked(arm: Arm, values: Mapping[str, Any]) -> Configuration:
    _check_names(values)
    recovery = Settings(arm, _owned(values, "supervisor"), SUPERVISOR)
    planner = Settings(arm, _owned(values, "planner"), PLANNER)
    settings = Settings(arm, _owned(values, "contact_controller", "contact_detector"))
    canonical = {**settings, **recovery, **planner}
    return Configuration({name: canonical[name] for name in sorted(values)}, settings, recovery)
