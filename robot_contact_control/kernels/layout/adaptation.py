"""Layouts of what `detector.adapt` learns. Stored files keep the terms in this order."""

from typing import Annotated, Any

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.layout.fields import MAX_JOINTS, JointFlags, Joints, JointVectors
from robot_contact_control.kernels.layout.structs import Struct

# The terms of one joint's error. The first two last only until the next zeroing.
OUTSIDE = 0  # whatever changes with time alone, as a push does; it is never taken out
OFFSET = 1
COULOMB, LOADED, CREEPING, VISCOUS, SATURATING, EARLY, LATE = range(2, 9)  # friction
WEIGHT, SINE, COSINE = range(9, 12)  # from here on, they go by the posture
MOMENTS = 12  # two for this joint's link, and two for each link beyond it
TERMS = 32
QUEUE = 64

PerTerm = Annotated[Array, float, (TERMS,)]
JointTerms = Annotated[Array, float, (MAX_JOINTS, TERMS)]


class Sample(Struct):
    """A joint's error in what seemed to be free motion."""

    features: PerTerm
    error: float
    variance: float  # that the moment adds to the joint's usual scatter
    time: float


class ErrorModel(Struct):
    """One joint's error: a normal distribution over its terms."""

    mean: PerTerm
    prior: PerTerm  # the standard deviations before any motion
    covariance: Annotated[Array, float, (TERMS, TERMS)]
    scatter: float  # the variance of a sample
    misfit: float  # the mean square of what no term explains
    experience: float  # 0..1: how much motion that mean rests on
    first: int  # the oldest in the queue
    waiting: int
    visited_at: float
    sampled_at: float
    learnt_at: float
    drifted_at: float
    queue: Annotated[Any, Sample, (QUEUE,)]


class Correction(Struct):
    """What the models make of the present state. Clearing it makes them start afresh."""

    shift: Joints  # the part that goes by the posture
    coulomb: Joints
    early: Joints  # of the friction that builds up over `EARLY_DISTANCE`
    late: Joints
    drag: Joints  # per unit of speed
    friction: Joints  # all of it, filtered as the residual is
    deviation: Joints  # of their sum
    coulomb_deviation: Joints
    misfit: Joints
    experience: Joints
    basis: Joints  # a digest of the parameters that each model corrects
    zeroed: JointFlags  # the model knows of the present zero
    axes: JointVectors
    across: Annotated[Array, float, (2 * MAX_JOINTS, 3)]  # two directions in each link
    turn: int  # the joint whose model comes next


class Adaptation(Struct):
    """The models."""

    joints: Annotated[Any, ErrorModel, (MAX_JOINTS,)]
