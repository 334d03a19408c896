"""The parameters of the constraints, and their checks against each other."""

from collections.abc import Mapping
from typing import Any

from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.constraints import FAR, BodyRegion
from robot_contact_control.parameters.obstacles import obstacles_text
from robot_contact_control.parameters.parameter import Parameter as P

_THINNEST_BOX = 0.002  # m

# fmt: off
CONSTRAINTS = (
    P("limits.workspace.min", (-FAR,) * 3,
      "The lower corner of the box that the tool point stays in, in the base frame.",
      "m", -FAR, FAR, 3),
    P("limits.workspace.max", (FAR,) * 3, "The upper corner of that box.", "m", -FAR, FAR, 3),
    P("limits.floor", -FAR, "A height in the base frame that no moving link goes below.",
      "m", -FAR, FAR),
    P("limits.self_collision", True, "Keep the links off each other."),
    P("limits.obstacles", "", "A list of shapes to keep clear of.", as_text=obstacles_text),
    P("limits.clearance", 0.01, "The distance kept from obstacles, and between links.",
      "m", 0.002, 0.5),
    P("limits.singularity", 0.0,
      "Keep the smallest singular value of the tool's Jacobian above this. 0 is off.",
      "m/rad", 0, 0.5),
    P("limits.body_region", "chest",
      "Slow the arm so that a hit on this part of a person stays under its force limit.",
      choices=BodyRegion),
    P("limits.body_clamped", False, "The arm could pin that body region against something."),
    P("limits.contact_area", 0.0,
      "The smallest area of a hit, for the pressure limit. 0 ignores pressure.", "m²", 0, 0.01),
)
# fmt: on


def check_workspace(values: Mapping[str, Any]) -> None:
    """Refuse a box that leaves the tool no room."""
    lower, upper = values["limits.workspace.min"], values["limits.workspace.max"]
    for axis, low, high in zip("xyz", lower, upper, strict=True):
        if high - low < _THINNEST_BOX:
            raise ContactControlError(
                f"the workspace is empty: along {axis}, limits.workspace.min is {low:g} and "
                f"limits.workspace.max is {high:g}; max must be at least 2 mm above min"
            )
    if upper[2] - values["limits.floor"] < _THINNEST_BOX:
        raise ContactControlError(
            f"the workspace is empty: it ends at z = {upper[2]:g}, and limits.floor is "
            f"{values['limits.floor']:g}; lower the floor, or raise limits.workspace.max"
        )
