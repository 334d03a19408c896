"""Layouts of a strike: what its trajectory adds, and what the cycle keeps while it runs."""

from enum import IntEnum

from robot_contact_control.kernels.layout.fields import Matrix3, Vector3
from robot_contact_control.kernels.layout.structs import Struct


class Stage(IntEnum):
    """How far a strike has come."""

    NONE = 0
    ANTE = 1  # on the reference for before the impact
    INTERIM = 2  # the hit has been felt, and the speeds are still jumping
    POST = 3  # on the reference for after it, while the rebound is taken up
    PRESS = 4  # as after a guarded approach


class Impact(Struct):
    """The impact that a trajectory leads into.

    The points before `split` are the reference for before it. The others are the one for after it,
    counted from the time and the joint positions of the hit.
    """

    split: int  # 0 if the trajectory is no strike
    point: Vector3
    rotation: Matrix3  # its z axis is the direction
    speed: float
    force: float
    uncertainty: float


class Strike(Struct):
    """The strike under way."""

    stage: int
    points: int  # of both references
    opens: float  # m beyond the impact's point, from where a hit is the expected one
    closes: float  # likewise, up to where
    depth: float  # likewise, where it came
    time: float  # s since the hit, or in the stage POST since the turn
    withheld: float  # 0..1: the share of the velocity feedback that is left out
    arrival: float  # m/s at the hit
    peak: float  # N
    push: float  # N, the last cycle's without the integral
    speed: float  # m/s, in the last cycle
    foreseen: float  # N that the push and the change of speed explain
