"""Layouts of what goes into the cycle: the arm, its gains, commands and measurements.

A field named like a parameter, with `_` for `.`, is filled from that parameter.
"""

from typing import Annotated, Any

from robot_contact_control.kernels.layout.adaptation import JointTerms
from robot_contact_control.kernels.layout.fields import (
    MAX_COMMANDS,
    MAX_WAYPOINTS,
    ActionVector,
    Axes,
    JointFlags,
    JointRotations,
    Joints,
    JointVectors,
    Matrix3,
    Matrix6,
    Vector3,
    Vector6,
    WatcherFlags,
)
from robot_contact_control.kernels.layout.strike import Impact
from robot_contact_control.kernels.layout.structs import Struct
from robot_contact_control.kernels.layout.users_law import LawGains, LawName


class Chain(Struct):
    """The arm's constants, written once before the first cycle."""

    joints: int
    reach: float  # m
    mass: float  # kg, of all moving links
    lower: Joints
    upper: Joints
    lever: Joints  # the largest joint torque that 1 N at the tool can cause
    peak_gravity: Joints  # the largest gravity torque in the workspace
    axis: JointVectors  # in the joint's own frame
    origin: JointVectors  # in the previous joint's frame
    orientation: JointRotations  # likewise
    tool_origin: Vector3  # in the last joint's frame
    tool_orientation: Matrix3
    prismatic: JointFlags
    link_mass: Joints  # from here on: what a host needs to build the Pinocchio model
    link_center: JointVectors  # in the joint's frame
    link_inertia: JointRotations  # about that centre, on the joint's axes
    gravity: Vector3  # in the base frame


class Tuning(Struct):
    """Gains that ramp to a new value. All are floats, so the ramp treats them as one vector."""

    impedance_stiffness: Vector6  # the diagonal of the matrix, whichever of them was set
    impedance_stiffness_matrix: Matrix6
    impedance_center: Vector3
    impedance_max_wrench: Vector6
    impedance_damping_ratio: Vector6
    impedance_nullspace_frequency: float
    admittance_mass: Vector6
    admittance_damping: Vector6
    admittance_stiffness: Vector6
    admittance_inner_stiffness: Vector6
    admittance_deadband: float
    admittance_sensorless_deadband: float
    hybrid_integral_gain: float
    hybrid_damping_rate: float
    hybrid_approach_speed: float
    joint_impedance_stiffness: Joints
    joint_impedance_damping_ratio: Joints
    position_kp: Joints
    position_kd: Joints
    float_damping_rate: float
    hold_stiffness: Vector6
    hold_force: float
    hold_moment: float
    limits_torque: Joints
    limits_torque_rate: Joints
    limits_joint_speed: Joints
    limits_joint_acceleration: Joints
    limits_joint_margin: float
    limits_speed: float
    limits_angular_speed: float
    limits_acceleration: float
    limits_force: float
    limits_moment: float
    robot_armature: Joints
    robot_friction_coulomb: Joints
    robot_friction_viscous: Joints
    robot_friction_load: Joints
    robot_friction_link: Joints
    robot_friction_compensation: float
    robot_effort_offset: Joints
    robot_delay: float
    law_gains: LawGains  # of the user's law that `Structure.mode` names


class Structure(Struct):
    """What defines the law. A change is a bumpless switch, not a ramp."""

    mode: int
    law_name: LawName  # of a user's law
    impedance_mass: Vector6
    task_rotation: Matrix3  # of the task frame, in the base frame or in the tool frame
    task_on_tool: bool
    hybrid_force_axes: Axes
    admittance_selected_axes: Axes


class Options(Struct):
    """Settings that take effect at once."""

    ramp_time: float
    reaction_on_contact: int
    reaction_friction: float
    approach_stiffness: float
    reaction_reflex: int
    reaction_retreat_distance: float
    approach_force_limit: float
    approach_uncertainty: float
    chatter_reaction: int
    chatter_force: float
    tank_capacity: float
    spring_rotation: Matrix3  # of `impedance.frame`, in the base frame or in the tool frame
    spring_on_tool: bool
    hybrid_follow_surface: bool
    limits_impact_force: float
    limits_state_timeout: float
    limits_repeat_timeout: float
    limits_state_mismatch: float
    limits_node_timeout: float
    limits_lease: float
    limits_workspace_min: Vector3
    limits_workspace_max: Vector3
    limits_floor: float
    limits_clearance: float
    limits_singularity: float
    limits_contact_area: float
    limits_body_region: int
    limits_body_clamped: bool
    limits_self_collision: bool
    robot_command_interface: int
    robot_effort_source: int
    robot_effort_scale: Joints
    robot_adds_gravity: bool
    robot_knows_mounting: bool
    robot_knows_payload: bool
    robot_payload_mass: float
    robot_payload_center: Vector3
    robot_effort_includes_gravity: bool
    sensor_use: bool
    sensor_inverted: bool
    sensor_on_tool: bool  # the reading is on the axes of `sensor.frame`, which the tool carries
    sensor_rotation: Matrix3  # in the tool frame
    sensor_origin: Vector3
    sensor_tool_mass: float
    sensor_tool_center: Vector3
    sensor_max_bias: float
    sensor_max_mismatch: float
    sensor_timeout: float
    sensor_turning_drift: float
    grip_adaptive: bool
    grip_max_force: float
    grip_friction: float
    grip_safety: float
    grip_slip_threshold: float
    policy_force: float
    policy_timeout: float


class Gains(Struct):
    """The controller's parameters, handed over whole."""

    tuning: Tuning
    structure: Structure
    options: Options


class DetectorGains(Struct):
    """The detector's parameters, handed over whole."""

    detector_type: int
    detector_gain: float
    detector_slow_gain: float
    detector_threshold: Joints
    detector_sensor_threshold: float
    detector_mass_error: float
    detector_friction_error: float
    detector_elastic_error: float
    detector_noise_margin: float
    detector_debounce: float
    detector_max_offset: float
    detector_textbook_gain: float
    detector_textbook_threshold: float
    detector_estimators: bool
    detector_adapt: bool
    detector_learnt: JointTerms


class Command(Struct):
    """One request. Each kind reads only its own fields."""

    serial: int
    kind: int
    has_position: bool
    has_rotation: bool
    has_wrench: bool
    has_joints: bool
    has_twist: bool
    has_joint_velocities: bool
    vetted: bool  # its node has applied the rule for streams after a hold to its sender
    expected: bool
    leased: bool  # it comes from a `Robot`, and lasts only while `Block.renewals` rises
    position: Vector3  # for a chunk, this and the joints are its farthest point from the arm
    rotation: Matrix3  # for an approach, its z axis is the direction
    wrench: Vector6
    joints: Joints  # for an activation, where the caller has seen the arm
    twist: Vector6
    joint_velocities: Joints
    fault: int  # that a stop latches, with its figures
    value: float
    limit: float
    law: Structure


class CommandQueue(Struct):
    """The commands that the cycle may not have applied yet, oldest first, and what they sum to."""

    count: int
    serial: int  # of the newest command
    activate_serial: int
    motion_serial: int  # of the newest that replaced the arm's goal
    enabled: bool
    waiting: Annotated[Any, Command, (MAX_COMMANDS,)]


class Waypoint(Struct):
    """Joint positions, or a position followed by a quaternion; and their rates."""

    time: float
    value: Joints
    rate: Joints


class Trajectory(Struct):
    """A cubic Hermite spline that starts at time zero. Only the points in use are ever copied."""

    serial: int
    count: int
    of_poses: bool
    turns: bool  # the poses have orientations
    chunk: bool  # one of a stream, which has not been fitted to the limits
    open_start: bool  # the cycle makes the first point the reference's motion
    impact: Impact
    points: Annotated[Any, Waypoint, (MAX_WAYPOINTS,)]


class SensorReading(Struct):
    """A force-torque reading that comes from a topic rather than from the plant."""

    wrench: Vector6


class GripCommand(Struct):
    """What the gripper is to do, and what it is said to carry."""

    width: float
    force: float  # of each finger; 0 until the first command
    load_mass: float
    load_center: Vector3  # in the tool frame


class GripperState(Struct):
    """What the gripper reports."""

    opening: float
    force: float
    pad: Vector3  # the item's travel past the pads; constant without a pad sensor


class Action(Struct):
    """A policy's raw output."""

    values: ActionVector
    stamp: float  # of the observation that it answers, on the cycle's clock
    stamped: bool


class Measured(Struct):
    """What the host writes before each cycle."""

    time: float
    q: Joints
    v: Joints
    torque: Joints
    wrench: Vector6
    speed_scale: float
    has_speed_scale: bool
    has_torque: bool
    has_wrench: bool
    engaged: bool  # the host holds the joints and has no brake, so deactivation means the safe hold
    resumed: bool  # the host has just got the joints back, and the arm may be anywhere
    simulated: bool  # so a clock that runs back is a simulator's reset
    departed: WatcherFlags  # the host sees that this watcher's process is gone


class TermSources(Struct):
    """Addresses inside the host's Pinocchio data, valid after `computeAllTerms`."""

    mass: int  # M; only its upper triangle is read
    mass_row_stride: int  # in elements
    mass_column_stride: int
    bias: int  # nle
    gravity: int  # g
    jacobian: int  # J: 6 x n, column-major, world frame
    rotation: int  # of the last joint's oMi, column-major
    translation: int
    laws: int  # the host's table of users' laws, or 0
