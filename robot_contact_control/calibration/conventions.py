"""Finds the wrong setting, when a log that was refused has another kind of torque than stated."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from robot_contact_control.calibration.dynamics import DynamicsFit
from robot_contact_control.calibration.findings import Findings
from robot_contact_control.calibration.motion import Motion
from robot_contact_control.calibration.thresholds import with_changes
from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.settings import Settings

_SOURCE, _GRAVITY = "robot.effort_source", "robot.effort_includes_gravity"


def check_conventions(settings: Settings, motion: Motion, easily: bool = False) -> None:
    """Raise, with the remedy, if one other setting lets a plausible arm explain the motion.

    With `easily`, that arm must also be close to its description.
    """
    for name, value, meaning in _alternatives(settings):
        if _explains(with_changes(settings, {name: value}), motion, easily):
            raise ContactControlError(
                f"no model explains this log with {name} {str(settings[name]).lower()}, but one "
                f"does if its torques {meaning}; add --set {name}={str(value).lower()}"
            ) from None


def _alternatives(settings: Settings) -> Iterator[tuple[str, Any, str]]:
    if settings[_SOURCE] == "link":
        yield _SOURCE, "motor", "are the motors', with their friction and inertia"
    else:
        yield _SOURCE, "link", "come from joint torque sensors"
    included = settings[_GRAVITY]
    yield _GRAVITY, not included, "leave gravity out" if included else "include gravity"


def _explains(settings: Settings, motion: Motion, easily: bool) -> bool:
    with suppress(ContactControlError):
        fit = DynamicsFit(settings, motion, Findings())
        return not (fit.doubtful or (easily and fit.strained))
    return False
