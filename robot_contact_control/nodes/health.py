"""What the nodes say about the cycle on /diagnostics."""

from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.block import Record, Timing
from robot_contact_control.kernels.codes import Fault, Mode, Phase
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.nodes.cycle_link import CycleLink
from robot_contact_control.nodes.diagnostics import ERROR, OK, WARN
from robot_contact_control.parameters.settings import Settings

ZERO_EFFORT = "every joint reports an effort of exactly zero: the driver does not measure it"
_NOTICEABLE_GRAVITY = 0.1  # Nm


def lacks_effort(settings: Settings, q: Array, effort: Array) -> bool:
    """Return whether the effort is all zeros where it should carry the arm's weight."""
    if effort.any() or not settings["robot.effort_includes_gravity"] or not np.isfinite(q).all():
        return False
    return bool(np.abs(Kinematics(settings.arm).gravity_torque(q)).max() > _NOTICEABLE_GRAVITY)


def record_values(record: Record | None) -> dict[str, Any]:
    """Return the state in a record, by the names that users see."""
    if record is None:
        return {}
    return {
        "mode": Mode(record.mode).name.lower(),
        "phase": Phase(record.phase).name.lower(),
        "fault": Fault(record.fault).name.lower(),
        "in_contact": bool(record.in_contact),
        "softened": bool(record.softened),
        "has_sensor": bool(record.has_sensor),
        "wrench_reliable": bool(record.wrench_reliable),
    }


def timing_values(timing: Timing) -> dict[str, Any]:
    """Return the host's timing, with durations in microseconds."""
    durations = ("period", "worst_lateness", "mean_compute", "worst_compute")
    return {
        "realtime": bool(timing.realtime),
        "cycles": int(timing.cycles),
        "late_cycles": int(timing.late_cycles),
        **{f"{name}_us": round(1e6 * getattr(timing, name), 1) for name in durations},
    }


def controller_summary(link: CycleLink) -> tuple[bytes, str]:
    """Return the gravest thing that there is to say about a configured controller."""
    record, settings, active = link.record, link.commander.settings, link.commander.enabled
    if settings["host"] == "external" and not active and not link.block.output.enabled:
        return OK, "inactive"
    if not link.has_host:
        if record is None:
            return (WARN if active else OK), "waiting for the control loop"
        return ERROR, "the control loop is gone: only the arm's own stop holds it"
    if not link.is_cycling and (active or settings["host"] != "external"):
        if record is None:
            return OK, "waiting for the first cycle"
        return ERROR, "the control loop runs no cycles: it is frozen, or its simulator is paused"
    if record is None:
        return OK, "inactive"
    if record.fault:
        return ERROR, f"fault {Fault(record.fault).name.lower()}: in the safe hold until a reset"
    measures = link.block.measured.has_torque and settings["robot.effort_source"] != "command"
    if measures and lacks_effort(settings, link.q, record.measured_torque[: len(link.q)]):
        return ERROR, f"{ZERO_EFFORT}; set robot.effort_source to command"
    if record.phase == Phase.REFLEX:
        return WARN, "reflex after an unexpected contact: in the safe hold until a reset"
    return OK, "active" if active else "inactive"
