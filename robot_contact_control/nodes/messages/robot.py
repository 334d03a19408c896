"""What a `Robot` and contact_controller say to each other: JSON in `std_msgs/String`."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from std_msgs.msg import String

from robot_contact_control.errors import ContactControlError
from robot_contact_control.robot.state import RobotState

COMMANDS, STATE = "contact_controller/robot_commands", "contact_controller/robot_state"
MARKS = "contact_controller/marks"
VERSION = 1
DEPTH = 50
RENEWAL_TIME = 0.02  # s between a client's signs of life
LONGEST = 1_000_000  # characters of a command
_STATE_FIELDS = tuple(field.name for field in fields(RobotState))


def packed(content: Mapping[str, Any]) -> String:
    """Return the message, or raise if a value cannot travel."""
    try:
        return String(data=json.dumps(content, default=_listed, separators=(",", ":")))
    except (TypeError, ValueError, RecursionError) as error:
        raise ContactControlError(f"arguments must be numbers, texts or lists: {error}") from None


def unpacked(message: String) -> dict[str, Any]:
    """Return a message's content, or raise."""
    try:
        content = json.loads(message.data)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise ContactControlError("it is not a JSON object; use Robot.connect")
    return content


def state_from(values: Mapping[str, Any]) -> RobotState:
    """Return the state whose `vars` have travelled."""
    given: list[Any] = [values[name] for name in _STATE_FIELDS]
    given = [np.array(value) if isinstance(value, list) else value for value in given]
    return RobotState(*given)


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic | range):
        return np.asarray(value).tolist()
    raise TypeError(f"got {value!r:.80}")
