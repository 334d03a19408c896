"""Layouts of what the checks on the cycle's inputs keep between calls."""

from robot_contact_control.kernels.shapes import Axes, Joints, Vector3, Vector6
from robot_contact_control.kernels.structs import Struct


class JointReading(Struct):
    """The last joint state that was finite, whether or not it was believed."""

    q: Joints
    v: Joints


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
    repeated_for: float
    ignored_for: float
    overrun: float  # m that the tool has run at a runaway speed
    untimed: int  # readings that have differed under the newest stamp
    primed: bool
    frozen: bool
    torque_frozen: bool
    halted: bool  # the plant's own stop has the arm until a reset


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
    read_at: float
    age: float
