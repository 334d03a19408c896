"""Fills the block's structs from an arm and its settings."""

import math
from collections.abc import Iterable
from functools import lru_cache
from textwrap import wrap
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.layout.block import LAYOUT_HASH, LAYOUT_VERSION, Block
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.layout.inputs import (
    DetectorGains,
    Gains,
    Options,
    Structure,
    Tuning,
)
from robot_contact_control.kernels.layout.structs import Struct
from robot_contact_control.kernels.layout.users_law import WORD_LETTERS
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.model.scales import joint_levers, peak_gravity
from robot_contact_control.parameters.arm_setup import SETUP
from robot_contact_control.parameters.learnt import parse_learnt
from robot_contact_control.parameters.parameter import PER_JOINT, Parameter
from robot_contact_control.parameters.schema import CONTROLLER, DETECTOR
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.parameters.stiffness import stiffness_of

# Parameters that the cycle gets in another form or not at all, and fields that no parameter names.
_FOR_PYTHON = {
    *(p.name for p in SETUP if not p.name.startswith("robot.payload.")),
    "approach.force",
    "detector.learnt",
    "plugins",
    "grip.max_load",
    "hybrid.frame",
    "impedance.frame",
    "limits.obstacles",
    "sensor.frame",
}
_COMPUTED = {"task_rotation", "task_on_tool", "sensor_rotation", "sensor_origin", "sensor_on_tool"}
_COMPUTED |= {"law_gains", "law_name", "detector_learnt"}
_COMPUTED |= {"spring_rotation", "spring_on_tool"}


def initialise_block(block: Block, arm: Arm) -> None:
    """Write the header and the chain into a block of zeros."""
    chain, n = block.chain, len(arm.joint_names)
    chain.joints, chain.reach, chain.mass = n, arm.reach, arm.moving_mass
    chain.lower[:n], chain.upper[:n] = arm.lower, arm.upper
    chain.lever[:n], chain.peak_gravity[:n] = joint_levers(arm), peak_gravity(arm)
    chain.axis[:n], chain.prismatic[:n] = arm.axes, arm.prismatic
    for j in range(n):
        placement = arm.model.jointPlacements[j + 1]
        chain.origin[j], chain.orientation[j] = placement.translation, placement.rotation
        link = arm.model.inertias[j + 1]
        chain.link_mass[j], chain.link_center[j] = link.mass, link.lever
        chain.link_inertia[j] = link.inertia
    chain.gravity[:] = arm.model.gravity.linear
    tool = arm.model.frames[arm.tool_frame_id].placement
    chain.tool_origin[:], chain.tool_orientation[:] = tool.translation, tool.rotation
    block.header.size, block.header.layout_hash = Block.dtype.itemsize, LAYOUT_HASH
    block.header.layout_version = LAYOUT_VERSION


def match_fields(parameters: Iterable[Parameter], *structs: type[Struct]) -> dict[str, Parameter]:
    """Return the parameter of each field. One without the other is an error, as is a wrong size."""
    wanted = {p.name.replace(".", "_"): p for p in parameters if p.name not in _FOR_PYTHON}
    fields = {name: s.dtype[name] for s in structs for name in s.dtype.names or ()}
    if odd := wanted.keys() ^ (fields.keys() - _COMPUTED):
        raise TypeError(
            f"{sorted(odd)} must each be both a parameter and a struct's field, or be listed in "
            f"_FOR_PYTHON or _COMPUTED in {__file__}"
        )
    for name, parameter in wanted.items():
        size = MAX_JOINTS if parameter.size == PER_JOINT else parameter.size or 1
        if math.prod(fields[name].shape) != size:
            raise TypeError(f"{parameter.name} has {size} values, but its field has not")
    return wanted


_PARAMETERS = match_fields((*CONTROLLER, *DETECTOR), Tuning, Structure, Options, DetectorGains)


def _fill_by_name(struct: Any, settings: Settings) -> None:
    for field in set(struct.dtype.names) - _COMPUTED:
        parameter = settings.schema[_PARAMETERS[field].name]
        value = settings[parameter.name]
        if isinstance(value, tuple):
            struct[field].flat[: len(value)] = value
        else:
            struct[field] = parameter.choices[value.upper()] if parameter.choices else value


@lru_cache(maxsize=64)
def _placement(arm: Arm, frame: str) -> tuple[bool, Array, Array]:
    """Return whether the tool carries a frame, and its pose in the tool frame or else the base."""
    kinematics, q = Kinematics(arm), np.zeros(len(arm.joint_names))
    position, rotation = kinematics.frame_pose(frame or arm.base_frame, q)
    if kinematics.attachment(frame or arm.base_frame) == "base":
        return False, position, rotation
    tool_position, tool_rotation = kinematics.tool_pose(q)
    return True, tool_rotation.T @ (position - tool_position), tool_rotation.T @ rotation


def pack_gains(settings: Settings) -> Gains:
    """Return the controller's gains."""
    gains, arm = Gains.zeros(), settings.arm
    structure, options = gains.structure, gains.options
    for part in (gains.tuning, structure, options):
        _fill_by_name(part, settings)
    if law := settings.laws.get(settings["mode"]):
        values = np.hstack([[], *(settings[gain.name] for gain in law.gains)])
        gains.tuning.law_gains[: len(values)] = values
        for word, letters in enumerate(wrap(law.name, WORD_LETTERS)):
            structure.law_name[word] = int.from_bytes(letters.encode(), "little")
    structure.task_on_tool, _, structure.task_rotation[:] = _placement(
        arm, settings["hybrid.frame"]
    )
    stiffness = gains.tuning.impedance_stiffness_matrix[:] = stiffness_of(settings)
    gains.tuning.impedance_stiffness[:] = stiffness.diagonal()
    spring = _placement(arm, settings["impedance.frame"])
    options.spring_on_tool, _, options.spring_rotation[:] = spring
    sensor = _placement(arm, settings["sensor.frame"])
    options.sensor_on_tool, options.sensor_origin[:], options.sensor_rotation[:] = sensor
    return gains


def pack_detector_gains(settings: Settings) -> DetectorGains:
    """Return the detector's gains."""
    gains = DetectorGains.zeros()
    _fill_by_name(gains, settings)
    gains.detector_learnt[:] = parse_learnt(settings["detector.learnt"], settings.arm)
    return gains
