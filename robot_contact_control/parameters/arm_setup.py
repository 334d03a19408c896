"""The parameters that say which arm to load, and the loading itself."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import Arm, load_arm
from robot_contact_control.model.corrections import corrected, parse_corrections
from robot_contact_control.model.description import description_path, plain_urdf
from robot_contact_control.parameters.parameter import Parameter as P

# fmt: off
SETUP = (
    P("robot.description", "", "The arm's URDF or xacro: a path, a package:// URL or the XML.",
      fixed=True),
    P("robot.xacro_arguments", "", "Arguments for xacro, as in 'prefix:=left_ hand:=true'.",
      fixed=True),
    P("robot.tool_frame", "", "The link whose origin is the tool point.", fixed=True),
    P("robot.base_frame", "",
      "The link that poses and wrenches refer to. Empty means the URDF's root.", fixed=True),
    P("robot.gravity", (0.0, 0.0, -9.81), "Gravity on the axes of the URDF's root.",
      "m/s²", -30, 30, 3, fixed=True),
    P("robot.payload.mass", 0.0, "Mass on the tool that the URDF does not include.",
      "kg", 0, 500, fixed=True),
    P("robot.payload.center", (0.0, 0.0, 0.0), "The payload's centre of mass, in the tool frame.",
      "m", -2, 2, 3, fixed=True),
    P("robot.link_corrections", "", "Corrections to the links' inertias. `calibrate` writes them.",
      fixed=True),
)
# fmt: on


def arm_from(values: Mapping[str, Any]) -> Arm:
    """Load the arm that the `robot.*` set-up parameters among `values` describe."""
    setup = _checked(values)
    for name in ("robot.description", "robot.tool_frame"):
        if not setup[name]:
            raise ContactControlError(f"{name} is not set")
    try:
        pairs = [word.split(":=", 1) for word in shlex.split(setup["robot.xacro_arguments"])]
        arguments = dict(pairs)
    except ValueError:
        raise ContactControlError("robot.xacro_arguments must look like 'a:=1 b:=two'") from None
    arm = load_arm(
        setup["robot.description"],
        setup["robot.tool_frame"],
        base_frame=setup["robot.base_frame"],
        gravity=setup["robot.gravity"],
        xacro_arguments=arguments,
    )
    return with_corrections(arm, setup)


def arm_described(urdf: str, values: Mapping[str, Any]) -> Arm:
    """Load the arm of a stored URDF and parameters. Their description only locates its meshes."""
    setup = _checked(values)
    frames = {"tool_frame": setup["robot.tool_frame"], "base_frame": setup["robot.base_frame"]}
    arm = load_arm(plain_urdf(urdf, "the description"), **frames, gravity=setup["robot.gravity"])
    with suppress(ContactControlError):
        named = setup["robot.description"]
        if named and (source := description_path(named)):
            arm = replace(arm, source=source.absolute())
    return with_corrections(arm, setup)


def with_corrections(arm: Arm, values: Mapping[str, Any]) -> Arm:
    """Return the described arm with the payload and the link corrections among `values`."""
    setup = _checked(values)
    corrections = parse_corrections(setup["robot.link_corrections"], arm.joint_names)
    return corrected(arm, corrections, setup["robot.payload.mass"], setup["robot.payload.center"])


def _checked(values: Mapping[str, Any]) -> dict[str, Any]:
    return {p.name: p.check(values.get(p.name, p.default), None) for p in SETUP}
