"""Between the schema and ROS parameters."""

import array
import math
import re
import sys
from collections.abc import Iterable, Mapping
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.parameter import Parameter as RosParameter

from robot_contact_control.errors import ContactControlError, unknown_name
from robot_contact_control.nodes.base.schema import EVERY_PARAMETER, START_ONLY
from robot_contact_control.parameters.files import FORMAT_VERSION, check_format_version
from robot_contact_control.parameters.parameter import Parameter
from robot_contact_control.parameters.plugins import load_plugins, plugins_beside

_AS_TEXT = {p.name: p.as_text for p in EVERY_PARAMETER if p.as_text}
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def plain(value: Any) -> Any:
    """Return a parameter's value with a list for any kind of array."""
    return list(value) if isinstance(value, tuple | array.array) else value


def ros_parameters(values: Mapping[str, Any]) -> list[RosParameter]:
    """Return values as ROS's parameters, or raise."""
    return [_ros_parameter(name, value) for name, value in values.items()]


def _ros_parameter(name: str, value: Any) -> RosParameter:
    value = _AS_TEXT[name](value) if name in _AS_TEXT else value
    try:
        value = value.tolist() if hasattr(value, "tolist") else plain(value)
        if isinstance(value, list) and any(isinstance(entry, float) for entry in value):
            value = [float(x) if type(x) is not bool and isinstance(x, Real) else x for x in value]
        if value is None or (isinstance(value, int) and abs(value) >= 2**63):
            raise TypeError
        parameter = RosParameter(name, value=value)
        parameter.to_parameter_msg()
    except (TypeError, ValueError, AssertionError, OverflowError):
        raise ContactControlError(f"{name} cannot be {value!r:.80}") from None
    return parameter


def describe(parameter: Parameter) -> ParameterDescriptor:
    """Return the description, unit and range that `ros2 param describe` shows."""
    unit = f" [{parameter.unit}]" if parameter.unit else ""
    descriptor = ParameterDescriptor(
        description=parameter.description + unit,
        additional_constraints=parameter.range_text,
        read_only=parameter.name in START_ONLY,
    )
    lower, upper = parameter.lower, parameter.upper
    if isinstance(lower, tuple) or isinstance(upper, tuple) or not math.isfinite(upper - lower):
        return descriptor
    if parameter.kind is int:
        descriptor.integer_range = [IntegerRange(from_value=int(lower), to_value=int(upper))]
    else:
        span = FloatingPointRange(from_value=float(lower), to_value=float(upper))
        descriptor.floating_point_range = [span]
    return descriptor


def given_values(overrides: Mapping[str, Any], own: Iterable[Parameter]) -> dict[str, Any]:
    """Return what the command line and parameter files set, or raise on an unknown name.

    The other nodes' parameters are known too, since a wildcard section reaches every node.
    """
    known = {parameter.name for parameter in (*EVERY_PARAMETER, *own)}
    values = {
        name: plain(value) for name, value in overrides.items() if not name.startswith(_ROS_OWN)
    }
    check_format_version(values.pop("format_version", 1), FORMAT_VERSION, "the parameter file")
    standard = values.pop("robot_description", "")
    for file in _parameter_files() if "plugins" in values else ():
        values["plugins"] = plugins_beside(values["plugins"], file, always=False)
    laws = load_plugins(values.get("plugins", "")).values()
    known |= {gain.name for law in laws for gain in law.gains}
    for name in values.keys() - known:
        raise unknown_name("parameter", name, sorted(known))
    values["robot.description"] = _located(values.get("robot.description") or standard)
    return values


def _parameter_files() -> list[str]:
    return [word for flag, word in pairwise(sys.argv) if flag == "--params-file"][::-1]


def _located(description: Any) -> Any:
    """Take a relative path from the folder of the parameter file that names it."""
    if isinstance(description, str) and description and not re.search("<|://", description):
        for file in _parameter_files():
            if (beside := Path(file).absolute().parent / description).exists():
                return str(beside)
    return description
