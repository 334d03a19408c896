"""The block: the one piece of memory that the cycle, its host and the nodes share.

Each region has one writer. Raise `LAYOUT_VERSION` with every released change to any layout.
"""

import hashlib
from typing import Annotated, Any

from robot_contact_control.kernels.estimators.layout import PerMode
from robot_contact_control.kernels.layout.constraints import Cover, Name, Surroundings
from robot_contact_control.kernels.layout.fields import (
    ActionVector,
    Joints,
    Quaternion,
    Vector3,
    Vector6,
    WatcherCounts,
)
from robot_contact_control.kernels.layout.inputs import (
    Action,
    Chain,
    CommandQueue,
    DetectorGains,
    Gains,
    GripCommand,
    GripperState,
    Measured,
    SensorReading,
    TermSources,
    Trajectory,
)
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.layout.structs import Struct
from robot_contact_control.kernels.layout.users_law import LawName

LAYOUT_VERSION = 2
RING_SIZE = 4096


class Record(Struct):
    """The result of one cycle."""

    time: float
    torque: Joints  # the command for an arm that takes torques
    position: Joints  # the command for an arm that takes positions
    q: Joints  # with any turns that the driver has left out
    v: Joints
    measured_torque: Joints
    residual: Joints
    threshold: Joints
    deviation: Joints  # one standard deviation of the residual's slow error
    external_wrench: Vector6  # the sensor's where there is one, else the estimate
    estimated_wrench: Vector6
    sensor_reading: Vector6  # raw
    target_wrench: Vector6
    tool_position: Vector3
    tool_orientation: Quaternion
    tool_twist: Vector6
    reference_position: Vector3
    reference_orientation: Quaternion
    commanded_position: Vector3  # these six as they were asked for, before any filter or limit
    commanded_orientation: Quaternion
    commanded_joints: Joints  # the posture, if the target is a pose
    commanded_twist: Vector6
    commanded_wrench: Vector6
    commanded_stiffness: Vector6
    contact_force: float  # the largest on any part of the arm, which `limits.force` bounds
    surface_position: Vector3
    surface_normal: Vector3
    surface_stiffness: float  # 0 while unknown
    surface_gap: float
    surface_gap_speed: float
    contact_probability: PerMode
    contact_mode: int
    chatter_frequency: float  # Hz, of the last chatter; 0 if there has been none
    chatter_stiffness: float  # N/m that this frequency implies
    gain_scale: float  # below 1 once chatter has calmed the loop
    tank_level: float  # J
    action_raw: ActionVector  # a policy's newest
    action: ActionVector  # what the cycle makes of it
    grip_width: float  # the command for the gripper
    grip_force: float  # likewise; 0 while there is none
    gripper_opening: float  # measured
    load_mass: float
    pad_slips: int
    mode: int
    law_name: LawName  # if the mode is a user's
    reason: int
    phase: int
    fault: int
    cause_value: float  # the figure that caused the fault or the reflex
    cause_limit: float  # what it was held against
    cause_joint: int  # the joint, or the lost watcher; -1 if it concerns none
    cause_detail: int  # a `Handover`
    shortfall: float  # m by which the target is out of reach
    shortfall_angle: float
    given_up: int  # `GivenUp` bits
    limiting_joint: int  # one that presses on an end of its range, or -1
    led_away: float  # m from its target at which a springless admittance has been left
    constraint: int  # the `Constraint` that changes the motion
    constraint_index: int  # of its joint, or of the box's face
    constraint_link: Name  # that it keeps from something
    constraint_other: Name  # the obstacle, or the other link
    trigger: int
    contacts: int  # how many have started
    command_serial: int  # of the newest command that has taken effect
    interruptions: int  # how often all targets have been dropped, as by a hold
    leased: bool  # the arm moves, presses or expects contact for a `Robot`
    enabled: bool
    stop: bool  # the host must use the plant's own stop, not the commands
    in_contact: bool
    expected: bool
    expecting: bool  # contact has been announced
    pressing: bool  # a contact of the controller's own making, which must not be zeroed away
    wrench_reliable: bool
    has_sensor: bool
    zeroing: bool
    moving: bool  # the reference has not come to rest
    ignoring: bool  # a stream that ran into a hold has not come back to the arm
    blocked: bool  # a constraint has stopped the arm short of its goal
    softened: bool
    surface_known: bool
    stiffness_is_bound: bool
    holding: bool  # something keeps the fingers from closing
    grip_stale: bool  # the gripper's or the pad's readings have stopped changing


class Header(Struct):
    """Lets a process refuse a block or a kernel of another layout."""

    layout_version: int
    layout_hash: int
    size: int


class GainsMailbox(Struct):
    """Every mailbox is a sequence counter, odd during a write, followed by its content."""

    sequence: int
    content: Gains


class DetectorMailbox(Struct):
    """Written by the detector node."""

    sequence: int
    content: DetectorGains


class CommandMailbox(Struct):
    """Written by the controller node."""

    sequence: int
    content: CommandQueue


class TrajectoryMailbox(Struct):
    """Written by the controller node, before the command that starts it."""

    sequence: int
    content: Trajectory


class SensorMailbox(Struct):
    """Written by the controller node."""

    sequence: int
    content: SensorReading


class GripMailbox(Struct):
    """Written by the controller node."""

    sequence: int
    content: GripCommand


class GripperMailbox(Struct):
    """Written by the host if its plant has a gripper, and else by the controller node."""

    sequence: int
    content: GripperState


class ActionMailbox(Struct):
    """Written by the controller node."""

    sequence: int
    content: Action


class SurroundingsMailbox(Struct):
    """Written by the controller node."""

    sequence: int
    content: Surroundings


class Timing(Struct):
    """How well the host keeps its deadlines. Written by the host."""

    period: float
    cycles: int
    late_cycles: int
    worst_lateness: float
    mean_compute: float
    worst_compute: float
    realtime: bool


class Block(Struct):
    """All regions."""

    header: Header
    chain: Chain
    cover: Cover
    gains: GainsMailbox
    detector_gains: DetectorMailbox
    command: CommandMailbox
    trajectory: TrajectoryMailbox
    reading: SensorMailbox
    grip: GripMailbox
    gripper: GripperMailbox
    action: ActionMailbox
    surroundings: SurroundingsMailbox
    heartbeats: WatcherCounts  # each watcher counts up its own
    renewals: int  # of the lease, counted up by the writer of the commands
    timing: Timing
    measured: Measured
    output: Record
    state: State
    written: int  # records appended so far; record i is in slot i % RING_SIZE
    ring: Annotated[Any, Record, (RING_SIZE,)]


_LAYOUT = repr((Block.dtype.descr, TermSources.dtype.descr)).encode()
LAYOUT_HASH = int.from_bytes(hashlib.sha256(_LAYOUT).digest()[:7], "big")
