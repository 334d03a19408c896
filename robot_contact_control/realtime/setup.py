"""What contact_controller was started with, kept beside the block for tools on its computer."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from robot_contact_control.errors import RunError
from robot_contact_control.model.arm import Arm
from robot_contact_control.parameters.arm_setup import arm_described
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.memory import Memory, peek

FILE_VARIABLE = "CONTACT_CONTROL_FILE"  # the user's file, where a node is given a copy of it
_NODE, _SETUP, _BORROWED = "contact_controller", "setup", "borrowed"


@dataclass(frozen=True)
class Setup:
    """`borrowed` are the parameters that scripts have changed for a while, with `using`."""

    arm: Arm
    values: Mapping[str, Any]
    file: Path | None
    borrowed: frozenset[str]


def keep_setup(memory: Memory, settings: Settings) -> None:
    """Store the arm, the parameters, and the user's file if this process has just one."""
    files = [word for flag, word in pairwise(sys.argv) if flag == "--params-file"]
    files = [os.environ[FILE_VARIABLE]] if os.environ.get(FILE_VARIABLE) else files
    own = [f for f in files if not f.startswith("/proc/") and "/launch_params_" not in f]
    file = os.path.abspath(own[0]) if len(own) == 1 else None
    memory.keep(_SETUP, {"urdf": settings.arm.urdf, "values": dict(settings), "file": file})
    keep_borrowed(memory, set())


def keep_borrowed(memory: Memory, names: set[str]) -> None:
    """Store which parameters have values that a script will put back."""
    memory.keep(_BORROWED, sorted(names))


def read_setup(block: Path) -> Setup:
    """Return the setup of the arm whose block is at this path, or raise."""
    if (kept := peek(block, _NODE, _SETUP)) is None:
        raise no_arm()
    arm, file = arm_described(kept["urdf"], kept["values"]), kept["file"] and Path(kept["file"])
    return Setup(arm, kept["values"], file, read_borrowed(block))


def read_borrowed(block: Path) -> frozenset[str]:
    """Return the parameters that are borrowed now."""
    return frozenset(peek(block, _NODE, _BORROWED) or ())


def no_arm() -> RunError:
    """Return the error for a tool that finds no nodes on its own computer."""
    return RunError(
        "no arm runs on this computer for this user, ROS_DOMAIN_ID and --namespace; start "
        "`contact-control up`, or log in where the nodes run"
    )
