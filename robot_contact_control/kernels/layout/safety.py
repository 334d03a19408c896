"""Layouts of what the safe hold, and the checks that lead to it, keep between calls."""

from robot_contact_control.kernels.layout.fields import Joints, Vector3, Vector6
from robot_contact_control.kernels.layout.structs import Struct


class Drive(Struct):
    """How the controller itself has moved or pressed of late. A contact keeps this from fading."""

    heading: Joints  # the reference's velocity
    going: Joints  # the measured velocity of late
    push: Vector3  # the direction of the target force; zero without one
    q: Joints  # where the arm last was clear
    position: Vector3
    force: float  # the contact force when the reference last moved along `heading`
    age: float
    touching: bool


class Hold(Struct):
    """The safe hold, and its way out of a contact."""

    q: Joints  # where it began
    position: Vector3
    speed: float  # m/s of the arm then
    braking: float  # m that the arm needed to stop then
    pushed: float  # m that a felt force has taken it
    time: float
    way: Joints  # the joint motion that takes the furthest point of the arm 1 m away
    sure: float  # m left to go, whatever any reading says
    spent: float  # m gone in all
    probed: float  # m gone on the word of a reading
    gained: float  # m of that since the force was least
    force: float  # filtered
    usual_force: float  # filtered further
    first_force: float  # when the probing began
    least_force: float
    felt: Vector3  # the force at the tool that would feel the same, filtered
    first_felt: Vector3
    settled_for: float
    active: bool
    backing: bool  # `way` undoes the controller's own drive
    aimed: bool  # `way` is set
    probing: bool
    done: bool


class Feedback(Struct):
    """Which force readings an arm that takes positions has had. This outlasts an activation."""

    blind_for: float
    torqueless_for: float
    sensor_seen: bool
    torque_seen: bool


class Limp(Struct):
    """The watch on an arm that no spring holds up."""

    height: float
    speed: float  # m/s up or down when it went limp
    sunk: float  # m since it last stood, or was led
    age: float
    still_for: float
    contacts: int
    active: bool
    balanced: bool  # it has stood still, or a hand has it
    braking: bool


class Zeroing(Struct):
    """A new zero that is being averaged, while the old one stays in force."""

    wrench: Vector6  # on the sensor's axes
    residual: Joints
    left: float
    readings: int
    cycles: int
    contacts: int


class Liveliness(Struct):
    """Whether a signal that has shown noise still does."""

    value: float
    step: float
    quiet_for: float
    reversals: int
