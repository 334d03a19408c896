"""What a launch starts, as plain data that can pass between interpreters."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Process:
    """A ROS node of `package`, or without one any program.

    The end of an `essential` process ends the launch. One of `ours` or an `aside` starts again if
    it is killed, and one of `ours` ends the launch if it refuses its input.
    """

    package: str
    executable: str
    name: str
    role: Literal["ours", "aside", "essential", "other"] = "other"
    arguments: list[str] = field(default_factory=list)
    namespace: str = ""
    parameters: list[str | dict[str, Any]] = field(default_factory=list)  # files and values
    environment: dict[str, str] = field(default_factory=dict)
    temporary_file: str = ""  # to remove when the launch ends
