"""A complete, valid set of parameter values for one arm."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError, unknown_name
from robot_contact_control.kernels.laws.table import Trait, has_trait, modes_with
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.arm_setup import SETUP
from robot_contact_control.parameters.constraint_schema import check_workspace
from robot_contact_control.parameters.learnt import parse_learnt
from robot_contact_control.parameters.parameter import Parameter, Value
from robot_contact_control.parameters.plugins import Law, load_plugins, refuse_plugins, with_laws
from robot_contact_control.parameters.schema import CONTROLLER, DETECTOR
from robot_contact_control.parameters.stiffness import check_in_force, stiffness_of

_DEEPEST = 8
_LEAST_DAMPING_RATIO = 0.1
_FRAMES = {
    "hybrid.frame": ("base", "tool"),
    "impedance.frame": ("base", "tool"),
    "sensor.frame": ("tool",),
}


def flatten(values: Any, prefix: str = "") -> dict[str, Any]:
    """Turn nested mappings into one, with dotted names."""
    if not isinstance(values, Mapping):
        raise ContactControlError(f"parameters must map names to values, got {values!r:.80}")
    if prefix.count(".") > _DEEPEST:
        raise ContactControlError(f"parameters are nested too deeply at {prefix:.80}")
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        entries = flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
        if repeated := flat.keys() & entries.keys():
            raise ContactControlError(f"parameter {min(repeated)} is given twice")
        flat.update(entries)
    return flat


class Settings(Mapping[str, Any]):
    """Immutable. Every way to make one checks each value, and the values against each other.

    Unless `laws` are given, it loads the `plugins` among the values: those must be the user's own.
    """

    def __init__(
        self,
        arm: Arm,
        values: Mapping[str, Any] | None = None,
        schema: Iterable[Parameter] = (*CONTROLLER, *DETECTOR),
        laws: dict[str, Law] | None = None,
    ) -> None:
        self.arm = arm
        self.schema = {parameter.name: parameter for parameter in schema}
        given = flatten({} if values is None else values)
        self.laws = laws or {}
        if laws is None and "plugins" in self.schema and "mode" in self.schema:
            self.laws = load_plugins(given.get("plugins", ""))
            self.schema = with_laws(self.schema, self.laws)
        for name in given:
            if name not in self.schema:
                raise unknown_name("parameter", name, self.schema)
        self._values: dict[str, Value] = {
            name: parameter.check(given[name], arm) if name in given else parameter.default_for(arm)
            for name, parameter in self.schema.items()
        }
        if "mode" in self.schema:
            _check_controller(self)
        parse_learnt(self.get("detector.learnt", ""), arm)

    def updated(self, changes: Mapping[str, Any], *, active: bool) -> "Settings":
        """Return these settings with all of `changes`, or raise."""
        changes = flatten(changes)
        refuse_plugins(changes, self.get("plugins", ""))
        result = copy(self)
        result._values = dict(self._values)
        for name, value in changes.items():
            if (parameter := self.schema.get(name)) is None:
                raise unknown_name("parameter", name, self.schema)
            result._values[name] = parameter.check(value, self.arm)
            if result[name] != self[name] and parameter in SETUP:
                raise ContactControlError(f"{name} cannot change once the arm is loaded")
            if result[name] != self[name] and parameter.fixed and active:
                raise ContactControlError(f"{name} cannot change while the controller is active")
        if "mode" in self.schema:
            _check_controller(result)
            check_in_force(result, [name for name in changes if result[name] != self[name]])
        parse_learnt(result.get("detector.learnt", ""), self.arm)
        return result

    @property
    def measured_coulomb(self) -> Array:
        """The Coulomb friction that the measured torque includes."""
        side = "link" if self["robot.effort_source"] == "link" else "coulomb"
        return np.array(self[f"robot.friction.{side}"])

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _check_controller(settings: Settings) -> None:
    arm = settings.arm
    takes_positions = settings["robot.command_interface"] == "position"
    if takes_positions and not has_trait(settings["mode"], Trait.POSITIONS):
        raise ContactControlError(
            f"mode {settings['mode']} needs torque commands; with robot.command_interface "
            f"position, set mode to {' or '.join(modes_with(Trait.POSITIONS))}"
        )
    for name, limit in (
        ("limits.torque", arm.effort_limit),
        ("limits.joint_speed", arm.velocity_limit),
    ):
        for joint, value, most in zip(arm.joint_names, settings[name], limit, strict=True):
            if value > most:
                raise ContactControlError(
                    f"{name} of {joint} is {value:g}; its URDF allows {most:g}"
                )
    if 0.0 in settings["robot.effort_scale"]:
        raise ContactControlError("robot.effort_scale has a zero, which would blind the observer")
    ratio = np.divide(settings["position.kd"], 2 * np.sqrt(settings["position.kp"])).min()
    if ratio < _LEAST_DAMPING_RATIO:
        raise ContactControlError(
            f"position.kp and position.kd give a damping ratio of {ratio:.2g}, which would ring; "
            "set both at once, with kd near 2 √kp"
        )
    stiffness_of(settings)
    check_workspace(settings)
    for name, allowed in _FRAMES.items():
        try:
            attachment = Kinematics(arm).attachment(settings[name]) if settings[name] else "tool"
        except ContactControlError as error:
            raise ContactControlError(f"{name}: {error}") from None
        if attachment not in allowed:
            raise ContactControlError(
                f"{name} {settings[name]!r} must be fixed to the {' or the '.join(allowed)}"
            )
