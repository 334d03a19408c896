"""Contact control for robot arms. The names exported here are the whole public Python API."""

from typing import TYPE_CHECKING, Any

from robot_contact_control.errors import ContactControlError

if TYPE_CHECKING:
    from robot_contact_control.controller import Controller

__all__ = ["ContactControlError", "Controller"]


def __getattr__(name: str) -> Any:
    """Load `Controller` on first use, so that the nodes and the command line start quickly."""
    if name == "Controller":
        from robot_contact_control.controller import Controller

        return Controller
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
