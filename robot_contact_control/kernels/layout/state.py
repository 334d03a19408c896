"""Layouts of what the cycle keeps between calls. Only the cycle reads or writes them."""

from robot_contact_control.kernels.estimators.layout import Estimates
from robot_contact_control.kernels.layout.adaptation import Adaptation, Correction
from robot_contact_control.kernels.layout.constraints import Constraints
from robot_contact_control.kernels.layout.fields import (
    ActionVector,
    Jacobian,
    JointHistory,
    JointMatrix,
    Joints,
    JointVectors,
    Matrix3,
    Matrix6,
    Steps,
    Vector3,
    Vector6,
    WatcherCounts,
    WatcherFlags,
    WatcherTimes,
)
from robot_contact_control.kernels.layout.inputs import (
    Action,
    CommandQueue,
    DetectorGains,
    Gains,
    GripCommand,
    GripperState,
    SensorReading,
    Structure,
    Trajectory,
    Tuning,
)
from robot_contact_control.kernels.layout.safety import (
    Drive,
    Feedback,
    Hold,
    Limp,
    Liveliness,
    Zeroing,
)
from robot_contact_control.kernels.layout.streams import Feed, Reach, Resumption
from robot_contact_control.kernels.layout.strike import Strike
from robot_contact_control.kernels.layout.structs import Struct
from robot_contact_control.kernels.layout.users_law import UsersLaw
from robot_contact_control.kernels.layout.watches import (
    JointReading,
    Obedience,
    SensorWatch,
    StateWatch,
    Turns,
)


class Terms(Struct):
    """The rigid-body terms at the measured state."""

    mass: JointMatrix  # M, with armature
    mass_factor: JointMatrix  # its Cholesky factor
    bias: Joints  # C v + g
    gravity: Joints
    own_gravity: Joints  # what the robot's own controller takes it to be
    jacobian: Jacobian
    inverse: Jacobian  # the damped pseudo-inverse of Jᵀ
    position: Vector3
    rotation: Matrix3
    twist: Vector6
    deficiency: float  # roughly, how many directions a singularity has taken


class Clock(Struct):
    """Time as the cycle counts it: never backwards, whatever the plant's clock does."""

    stamp: float  # the plant's time in the last cycle
    now: float
    dt: float
    period: float  # a running mean of dt
    cadence: float  # the median dt, which a clock that goes wrong cannot stretch
    steps: Steps
    off_cadence_for: float
    step: float  # between the last two stamps, as they came
    ticks: int
    timed: int  # steps that have been measured
    gap: float  # the step that set `gapped`
    repeats: int  # calls under the newest stamp
    invalid_for: float
    started: bool
    gapped: bool  # the stamps have jumped, and no cycle has acted on that yet
    stuck: bool  # they have stood still for too long


class Sensor(Struct):
    """The force-torque sensor."""

    raw: Vector6
    bias: Vector6  # on the sensor's axes
    unbiased: Vector6  # likewise
    wrench: Vector6  # external, at the tool point, on base axes
    turned_bias: Vector6  # the part of `bias` that has been put down to turning
    age: float
    zero_time: float
    zero_count: int
    present: bool


class Observer(Struct):
    """The momentum observer. Its filters leave Coulomb friction in, unless they say otherwise."""

    q: Joints  # in the last cycle
    v: Joints
    bias_torque: Joints
    described: Joints  # the part of the model's Coulomb friction that the measured torque sees
    coulomb: Joints  # that, with what has been learnt
    external: Joints  # the residual, smoothed
    load: Joints  # the size of the torque that each gear carries
    raw: Joints
    acceleration: Joints
    slip: Joints  # -1..1: the direction in which each joint last moved
    early_slip: Joints  # likewise, but built up over a longer way
    late_slip: Joints
    filtered: Joints
    friction: Joints  # the described Coulomb friction, filtered alike
    correction: Correction
    offset: Joints  # found by zeroing
    offset_doubt: Joints  # 0..1: the share of stiction that may still hide in the offset
    standing: Joints  # 0..1: how long each joint has stood still under the force loop
    zero_q: Joints
    travel: float  # the farthest that any joint has been from there
    residual: Joints  # the estimated external torque
    wrench: Vector6  # the estimated external wrench
    narrowing: float  # the logarithm of what noise has divided the bandwidth by
    zero_time: float
    zero_weight: float
    primed: bool
    blind_cycles: int  # still to skip, whose motion the plant's own stop may have caused
    valid: bool  # a torque is known at all


class Signals(Struct):
    """One low-pass filter's view of everything that a threshold depends on."""

    residual: Joints  # with Coulomb friction left in
    acceleration: Joints
    velocity: Joints
    sliding: Joints  # -1..1: the direction of motion, as far as the speed makes it certain
    friction: Joints  # the Coulomb friction that certainly acts
    sticking: Joints  # 0..1: the share of it that is not certain
    stopped: Joints
    slip: Joints
    early_slip: Joints
    late_slip: Joints
    bias_torque: Joints
    drive: Joints
    command: Joints  # beyond C v + g


class Rest(Struct):
    """The residual at which the arm came to rest."""

    residual: Joints
    slip: Joints
    time: float
    armed: bool


class HighPass(Struct):
    """A second-order high-pass filter behind a low-pass one."""

    smooth: Joints
    level: Joints
    change: Joints


class Jump(Struct):
    """The test on joint torque sensors. All are sizes of high-passed torques."""

    torque: HighPass
    command: HighPass
    newest: Joints  # the measured torque's peak in the present few milliseconds
    newer: Joints  # in the few before
    peak: Joints  # before those, fading
    kick: Joints  # the command's peak, fading
    ringing: Joints  # the same, fading more slowly
    waited: float
    age: float


class Detector(Struct):
    """The contact tests."""

    quick: Signals  # at `detector.gain`
    slow: Signals  # then at `detector.slow_gain`
    baseline: Signals  # the band-pass subtracts this
    rest: Rest
    jump: Jump
    noise: Joints
    speed_noise: Joints
    last_acceleration: Joints
    hysteresis: Joints  # what a hard push may have left behind in each joint's measurement
    jolt: Joints  # the recent peak of the drive's change, which makes elastic joints ring
    command_jolt: Joints  # likewise of the whole command, which counts once a contact is over
    threshold: Joints  # of the slow test
    steady_error: Joints  # the part of it that model errors cause even in steady motion
    deviation: Joints  # of the residual's slow error
    textbook: Joints
    level: float  # the slow test's largest ratio of residual to threshold
    age: float
    above_for: float
    above_cycles: int
    quiet_for: float
    contact_time: float
    contacts: int
    trigger: int
    in_contact: bool


class Cause(Struct):
    """The figures behind a fault or a reflex."""

    value: float
    limit: float
    joint: int
    handover: int


class Machine(Struct):
    """The mode machine."""

    phase: int
    fault: int
    cause: Cause
    reason: int
    accepted: float  # the level up to which the present contact causes no reflex
    over_limit_for: float
    blend: Joints  # the torque step of the last switch, which fades
    asked: Joints  # the law's last torque, blended
    guarded: Joints  # what the brakes added to that
    blend_time: float
    blend_left: float
    undriven_for: float  # s since the arm last had a target
    switched: bool
    announced: bool
    parked: bool  # deactivated on a host that has no brake: only an activation ends the hold
    restart_due: bool  # an activation came without a valid state
    expected: bool
    enabled: bool


class Goal(Struct):
    """What the user asked for."""

    kind: int
    position: Vector3
    rotation: Matrix3
    joints: Joints
    posture: Joints
    wrench: Vector6
    trajectory_time: float
    trajectory_lag: float  # the share of its speed that the limits take from a trajectory
    segment: int
    trajectory_serial: int
    stalled_for: float  # s for which the reference has stood short of a pose
    trajectory_pending: bool
    given: bool  # by the user, and not just where the arm was anchored


class Reference(Struct):
    """A joint motion within the limits, and the tool motion that goes with it."""

    q: Joints
    v: Joints
    a: Joints
    position: Vector3
    rotation: Matrix3
    jacobian: Jacobian
    twist: Vector6
    origins: JointVectors  # of the joints
    centers: JointVectors  # of the links' masses


class Intent(Struct):
    """What the law in force tells the detector."""

    drive: Joints  # the feed-forward beyond C v + g
    pressing: float  # over 1 when a sensorless force loop has clearly found its surface
    approaching: bool  # a force axis is still moving freely towards its surface


class Laws(Struct):
    """What the laws remember."""

    wrench: Vector6  # the smoothed target wrench
    touch: Vector6  # the part of it that is fed forward
    integral: Vector6
    following: Vector6  # 0..1: how firmly each force axis has been in touch of late
    surface_twist: Vector6
    admittance_twist: Vector6
    felt: Vector6  # the wrench that opens the admittance's deadband
    rotation_modes: Matrix3
    tool_modes: Matrix6
    joint_modes: JointMatrix
    spent: float  # J that the energy tank lacks
    guided_speed: float
    tilt: Vector3  # the rotation vector that lays the task frame on the estimated surface
    softened: bool  # a gain was capped to keep the loop stable


class GuardedApproach(Struct):
    """The guarded approach. A strike is one that does not creep."""

    point: Vector3
    direction: Vector3
    rotation: Matrix3
    standoff: float
    speed: float
    slide: Vector3  # the reference's recent velocity across the direction
    fall: float  # m/s at which the surface has fallen away of late
    chase: float  # m/s beyond `speed` towards a surface that is lost
    strike: Strike
    active: bool
    travelling: bool
    touched: bool


class SlideReflex(Struct):
    """The sliding reflex."""

    twist: Vector6
    left: float  # s of the present step; negative since its end
    steps: int


class Oscillation(Struct):
    """The swings of a three-vector along its liveliest axis."""

    smooth: Vector3
    mean: Vector3
    power: Vector3
    axis: int
    swings: int
    swing_time: float
    elapsed: float
    peak: float
    last_peak: float
    first_height: float
    high: bool


class Chatter(Struct):
    """The chatter detector."""

    force: Oscillation
    speed: Oscillation
    count: int
    since: float
    frequency: float
    stiffness: float
    cut: float  # the share by which the gains' ceilings are lowered


class Grip(Struct):
    """The gripper. It outlasts an activation, as whatever it holds does."""

    command: GripCommand
    reading: GripperState
    mass: float  # of the load, as far as the model has taken it up
    felt: Vector3  # the sensor's force, filtered
    pad: Vector3  # filtered
    pad_anchor: Vector3
    held_for: float
    squeeze: float  # the measured force above which blocked fingers hold something
    needed: float  # the force that the load calls for
    regrip: float  # the force that slips have called for
    force: float  # to command
    fingers_life: Liveliness
    pad_life: Liveliness
    feed_life: Liveliness
    feeds: int
    slips: int
    stale: bool
    measured: bool
    holding: bool


class Residual(Struct):
    """A policy's action."""

    raw: ActionVector
    clipped: ActionVector  # in force now
    left: float  # s until it is stale


class Inbox(Struct):
    """Private copies of the mailboxes. A copy may be torn until it is checked, so it is staged."""

    gains: Gains
    detector_gains: DetectorGains
    commands: CommandQueue
    trajectory: Trajectory
    reading: SensorReading
    grip: GripCommand
    gripper: GripperState
    action: Action
    gains_sequence: int
    detector_sequence: int
    command_sequence: int
    seen_serial: int
    trajectory_sequence: int
    reading_sequence: int
    grip_sequence: int
    gripper_sequence: int
    action_sequence: int
    heartbeats: WatcherCounts
    silent_for: WatcherTimes
    alive: WatcherFlags


class Lease(Struct):
    """Which of the commands in force are a `Robot`'s, and how long it has been silent."""

    motion: bool
    wrench: bool
    announcement: bool
    renewals: int
    silent_for: float


class State(Struct):
    """Everything that the cycle keeps."""

    gains: Gains  # in force now
    chosen: Structure  # the user's law, which `gains.structure` may override
    next_law: Structure
    wanted: Tuning  # the end of the ramp
    ramp_left: float
    detector_gains: DetectorGains
    applied_serial: int
    clock: Clock
    terms: Terms
    last_reading: JointReading
    turns: Turns
    state_watch: StateWatch
    obedience: Obedience
    speed_scale: float  # 0..1, by which the robot's own controller wants all motion slowed
    sensor: Sensor
    sensor_watch: SensorWatch
    observer: Observer
    adaptation: Adaptation
    detector: Detector
    estimates: Estimates
    external_wrench: Vector6  # the sensor's where there is one, else the observer's
    machine: Machine
    lease: Lease
    interruptions: int
    goal: Goal
    feed: Feed
    reach: Reach
    resumption: Resumption
    reference: Reference  # follows the goal
    compliant: Reference  # the reference plus the admittance's give; else equal to it
    commanded: Reference  # a goal of joints, located for the record
    laws: Laws
    intent: Intent
    users_law: UsersLaw
    posture: Reference  # the measured one, only where the robot's own gravity needs it
    constraints: Constraints
    drive: Drive
    hold: Hold
    feedback: Feedback
    limp: Limp
    zeroing: Zeroing
    touched_link: int  # -1 unless a link, and not the tool, explains the residual
    contact_force: float  # the largest on any part of the arm
    approach: GuardedApproach
    slide_reflex: SlideReflex
    chatter: Chatter
    grip: Grip
    action: Residual
    torque: Joints  # wanted this cycle, gravity included
    applied: Joints  # after the limits, gravity included
    sent: Joints  # what the arm is sent
    history: JointHistory  # of `applied`
    trajectory: Trajectory
    inbox: Inbox
