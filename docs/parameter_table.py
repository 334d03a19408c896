"""Writes docs/parameters.md from the schema: `python docs/parameter_table.py`."""

from pathlib import Path

from robot_contact_control.nodes.base import schema as ros
from robot_contact_control.parameters import schema
from robot_contact_control.parameters.constraint_schema import CONSTRAINTS
from robot_contact_control.parameters.parameter import PER_JOINT, FromArm, Parameter
from robot_contact_control.parameters.picking_schema import CAMERA, TASK
from robot_contact_control.parameters.supervisor_schema import PLANNER, RECOVERY

PAGE = Path(__file__).with_name("parameters.md")
_SECTIONS = {
    "Loading the arm": schema.SETUP,
    "The drives": schema.ROBOT,
    "Laws": schema.LAWS,
    "Reaction, safe hold and limits": schema.SAFETY,
    "Constraints": CONSTRAINTS,
    "Impacts": schema.IMPACTS,
    "Force-torque sensor": schema.SENSOR,
    "Gripper": schema.GRIP,
    "Residual policy": schema.POLICY,
    "Detector (on `contact_detector`)": schema.DETECTOR,
    "Pick-and-place (on `supervisor`)": (*TASK, *CAMERA),
    "Recovery (on `supervisor`)": RECOVERY,
    "Planning (on `planner`)": PLANNER,
    "Under ROS only": (*ros.HOSTING, *ros.PUBLISHING),
    "ros2_control (on `manager_link`)": ros.HARDWARE,
    "Recording and policy (on `recorder` and `policy`)": (*ros.RECORDING, *ros.LEARNING),
}
_INTRODUCTION = """\
# Parameters

The same names work in Python, in [parameter files](files.md), with `--set` and under ROS. They
belong to `contact_controller` unless a heading names another node. A change is applied whole, or
refused with the reason. `python docs/parameter_table.py` generates this page.

| Mark | When the parameter can change |
|---|---|
| none | At any time. Gains ramp in over `ramp_time`; a running task or plan keeps its values. |
| † | At the start; before a `Controller`'s first `activate`; under ros2_control, while inactive. |
| ‡ | Only at the start. |

A default such as `1000; 30` is a six-vector: three times 1000 for x y z, then three times 30 for
rx ry rz. A parameter per joint takes a list, or one number for all joints. For a prismatic joint,
read m for rad and N for Nm.
"""


def _default(parameter: Parameter) -> str:
    value = parameter.default
    if isinstance(value, FromArm):
        return f"{value.text}, in {parameter.unit}"
    entries = value if isinstance(value, tuple) else (value,)
    words = [f"{x:g}" if isinstance(x, float) else str(x).lower() for x in entries]
    if len(words) == 6 and len(set(words[:3])) == len(set(words[3:])) == 1:
        words = [f"{words[0]}; {words[3]}"]
    elif len(words) > 6 and len(set(words)) == 1:
        words = [f"{len(words)} × {words[0]}"]
    return f"{', '.join(words)} {parameter.unit}".strip()


def _row(parameter: Parameter) -> str:
    meaning = parameter.description + (" Per joint." if parameter.size == PER_JOINT else "")
    mark = "‡" if parameter.name in ros.START_ONLY else "†" if parameter.fixed else ""
    span = parameter.range_text.replace(" to ", "…")
    cells = f"`{parameter.name}`{mark}", _default(parameter), span, meaning
    return f"| {' | '.join(cells)} |"


def page() -> str:
    """Return the page's text."""
    lines = [_INTRODUCTION]
    for title, parameters in _SECTIONS.items():
        lines += [f"## {title}", "", "| Name | Default | Range | Meaning |", "|---" * 4 + "|"]
        lines += [*map(_row, parameters), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
