"""Layouts of what the checks on the cycle's inputs keep between calls."""

from robot_contact_control.kernels.layout.fields import Axes, JointFlags, Joints, Vector3, Vector6
from robot_contact_control.kernels.layout.structs import Struct


class JointReading(Struct):
    """The last joint state that was finite, whether or not it was believed."""

    q: Joints
    v: Joints
    taken: bool


class StateWatch(Struct):
    """The checks on the joint state."""

    q: Joints  # in the last call
    v: Joints
    torque: Joints
    commanded: Joints  # the position command, likewise
    asked: Joints  # the torque command when the joint's readings last changed
    drift: Joints  # recent travel that the velocity does not explain
    travel: Joints
    slack: Joints  # the drift that a lagging velocity could have caused of late
    lagging: Joints  # s left in which a torque that lags the other way counts; signed
    opposed: Joints  # travel against the velocity, without a break
    opposed_for: Joints
    unseen: Joints  # travel that the velocity claims since the position last changed
    flickers: Joints  # how often in a row the torque has changed at rest, up to a proof of noise
    standing_for: Joints  # s of motion since a noisy torque last changed
    repeated_for: float
    ignored_for: float
    overrun: float  # m that the tool has run at a runaway speed
    untimed: int  # readings that have differed under the newest stamp
    primed: bool
    frozen: bool
    torque_frozen: bool
    halted: bool  # the plant's own stop has the arm until a reset


class Obedience(Struct):
    """The check that an arm follows its position command."""

    q: Joints  # where the arm last stood still
    commanded: Joints  # the command when it came to
    heading: Joints  # the command's recent velocity
    moving_for: float  # s for which the command has gone one way
    resting_for: float


class Turns(Struct):
    """The whole turns that a driver has left out of its joint positions."""

    missing: Joints  # rad
    wrapped: JointFlags  # the driver has been seen to wrap this joint


class SensorWatch(Struct):
    """The checks on the force-torque sensor."""

    reading: Vector6  # the last one
    step: Vector6  # the size of each axis's last change
    lowest: Vector6
    highest: Vector6
    resting: Vector6  # s for which each axis has not changed
    calm: Vector6  # s for which it has changed by less than noise would
    exact: Axes  # it has shown no noise
    force: Vector3  # the sensed force, through the observer's filter
    mismatch: Vector3
    changed_at: float  # on `age`; 0 if it never has
    late_changes: int  # of any axis, since the first two timeouts
    read_at: float
    age: float
