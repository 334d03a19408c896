"""All that the terminal shows of an arm at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import CommandInterface
from robot_contact_control.model.arm import Arm
from robot_contact_control.watching.distances import Room


@dataclass(frozen=True)
class Margin:
    """The nearest that a quantity has come to its limit of late, at the joint `where` if any."""

    name: str
    value: float
    limit: float
    unit: str
    where: str = ""


@dataclass(frozen=True)
class Loop:
    """`state` is running, stalled or gone. Times are in s, and counts from the loop's start."""

    state: str
    period: float
    mean_compute: float
    worst_compute: float
    cycles: int
    late_cycles: int
    realtime: bool
    nodes: list[str]  # that are attached to it


@dataclass(frozen=True)
class Status:
    """Six-vectors are at the tool, on base axes."""

    time: float
    active: bool
    phase: str
    mode: str
    fault: str | None
    message: str
    constraint: str | None
    has_sensor: bool
    external_wrench: Array
    target_wrench: Array
    position: Array
    commanded_position: Array
    last_contact: str
    margins: list[Margin]
    rooms: list[Room]
    loop: Loop


def margins(records: Any, block: Block, arm: Arm) -> list[Margin]:
    """Return the worst of each limited quantity in some records, against the limits in force."""
    tuning, options, n = block.state.gains.tuning, block.state.gains.options, len(arm.joint_names)

    def worst(name: str, values: Array, limits: Array, units: Sequence[str]) -> Margin:
        sizes, bounds = np.broadcast_arrays(np.abs(values[:, :n]), limits[..., :n])
        shares = np.divide(sizes, bounds, out=np.zeros_like(sizes), where=bounds > 0.0)
        place = np.unravel_index(np.nan_to_num(shares).argmax(), shares.shape)
        joint = int(place[1])
        unit, where = units[int(arm.prismatic[joint])], arm.joint_names[joint]
        return Margin(name, float(sizes[place]), float(bounds[place]), unit, where)

    speeds = np.linalg.norm(records["tool_twist"].reshape(-1, 2, 3), axis=2)
    speed, turning = np.fmax.reduce(speeds).tolist()
    force = float(np.fmax.reduce(records["contact_force"]))
    found = [
        Margin("force", force, float(tuning.limits_force), "N"),
        worst("detector", records["residual"], records["threshold"], ("Nm", "N")),
        Margin("speed", speed, float(tuning.limits_speed), "m/s"),
        Margin("angular_speed", turning, float(tuning.limits_angular_speed), "rad/s"),
        worst("joint_speed", records["v"], tuning.limits_joint_speed, ("rad/s", "m/s")),
    ]
    if options.robot_command_interface == CommandInterface.EFFORT:
        added = block.state.terms.own_gravity * options.robot_adds_gravity
        found.append(worst("torque", records["torque"] + added, tuning.limits_torque, ("Nm", "N")))
    return found
