"""Contact control for robot arms. The names exported here are the whole public Python API."""

from robot_contact_control.errors import ContactControlError

__all__ = ["ContactControlError"]
