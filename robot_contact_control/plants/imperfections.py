"""How a simulated arm differs from the model that the controller has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.checks import non_negative, seeded, within
from robot_contact_control.errors import unknown_name

KINDS = ("ideal", "rigid", "realistic", "flexible")

_UPPER_BOUNDS = {
    "encoder_resolution": 0.1,
    "velocity_noise": 10.0,
    "torque_noise": 100.0,
    "force_noise": 100.0,
    "moment_noise": 100.0,
    "pad_noise": 0.1,
    "delay": 1.0,
    "torque_lag": 1.0,
    "payload": 1000.0,
}


PerJoint = float | Sequence[float]


@dataclass(frozen=True)
class Gearbox:
    """What a real gearbox adds to Coulomb and viscous friction. The defaults add nothing.

    A joint's rating is its effort limit, or the arm's weight on a lever of 1 m if that is less.
    """

    load_friction: PerJoint = 0.0  # the share by which Coulomb friction grows at the rated load
    stribeck: PerJoint = 0.0  # the share by which it is higher at rest
    stribeck_speed: PerJoint = 0.01  # rad/s, over which that peak fades
    presliding: PerJoint = 0.0  # rad, over which friction builds up
    ripple: PerJoint = 0.0  # of the rating, twice for each turn of the motor
    ratio: PerJoint = 100.0  # turns of the motor for one of the joint
    cable: PerJoint = 0.0  # of the rating: a pull that varies with the angle
    phase: PerJoint = 0.0  # rad, of the ripple and of the cable's pull
    stiffness: PerJoint = 0.0  # ratings per rad; 0 is rigid, as is a joint without armature
    damping_ratio: PerJoint = 0.1  # of the link on that spring, while the motor stands
    backlash: PerJoint = 0.0  # rad of play to either side, in an elastic joint
    warm_fall: float = 0.0  # the share by which friction falls from cold to warm
    warm_up_time: float = 600.0  # s of motion, a time constant
    warmth: float = 0.0  # at the start: 0 is cold, and steady work reaches 0.85

    def __post_init__(self) -> None:
        within("warm_fall", self.warm_fall, 0, 0.9)
        within("warm_up_time", self.warm_up_time, 1, 1e9)
        within("warmth", self.warmth, 0, 1)
        within("stribeck_speed", float(np.min(self.stribeck_speed)), 1e-6, 100)

    def for_joints(self, n: int) -> "Gearbox":
        """Return this with an array of `n` entries in each field that may differ by joint."""
        names = [field.name for field in fields(self) if field.type is PerJoint]
        arrays: dict[str, Any] = {name: per_joint(name, getattr(self, name), n) for name in names}
        return replace(self, **arrays)


@dataclass(frozen=True)
class Imperfections:
    """The defaults are the ideal plant. Noise is white, and given as a standard deviation.

    A scale is one number for all joints, or one for each. On a prismatic joint, read m for rad
    and N for Nm; it has no elasticity.
    """

    mass_scale: PerJoint = 1.0  # of each moving link's mass and inertia
    coulomb_scale: PerJoint = 0.0
    viscous_scale: PerJoint = 1.0
    encoder_resolution: float = 0.0  # rad
    velocity_noise: float = 0.0  # rad/s
    torque_noise: float = 0.0  # Nm
    force_noise: float = 0.0  # N
    moment_noise: float = 0.0  # Nm
    delay: float = 0.0  # s, from a command to the motor
    torque_lag: float = 0.0  # s, the motor's time constant
    joint_stiffness: float | None = None  # Nm/rad, between motor and link; None is the gearbox's
    sensor_bias: Sequence[float] = (0.0,) * 6  # added to the force-torque reading
    payload: float = 0.0  # kg, a point mass
    payload_center: Sequence[float] = (0.0, 0.0, 0.0)  # m, in the tool frame
    torque_offset: PerJoint = 0.0  # Nm, added to each measured torque
    force_range: float | None = None  # N, at which each axis of the force reading saturates
    pad_noise: float = 0.0  # m, of the gripper's slip sensor
    gearbox: Gearbox = Gearbox()

    def __post_init__(self) -> None:
        for name, highest in _UPPER_BOUNDS.items():
            within(name, getattr(self, name), 0, highest)
        if self.joint_stiffness is not None:
            within("joint_stiffness", self.joint_stiffness, 1, 1e7)
        if self.force_range is not None:
            within("force_range", self.force_range, 1e-3, 1e6)
        for name, size in (("sensor_bias", 6), ("payload_center", 3)):
            vector = as_vector(name, getattr(self, name), size)
            object.__setattr__(self, name, tuple(vector.tolist()))


IDEAL = Imperfections()


def draw(kind: str, seed: int, n: int) -> Imperfections:
    """Draw a plant of `n` joints. For one seed, `realistic` and `flexible` both add to `rigid`."""
    if kind not in KINDS:
        raise unknown_name("plant", kind, KINDS)
    random = seeded(seed, stream=0)
    if kind == "ideal":
        return IDEAL
    mass_error = random.uniform(0.05, 0.10, n) * random.choice([-1, 1], n)
    rigid = Imperfections(
        mass_scale=tuple((1 + mass_error).tolist()),
        coulomb_scale=tuple(random.uniform(0.8, 1.2, n).tolist()),
        viscous_scale=tuple(random.uniform(0.8, 1.2, n).tolist()),
        encoder_resolution=math.tau / 2**19,
        velocity_noise=2e-3,
        torque_noise=random.uniform(0.05, 0.1),
        force_noise=0.2,
        moment_noise=0.01,
        pad_noise=5e-5,
        delay=float(random.choice([1e-3, 2e-3])),
    )
    if kind == "rigid":
        return rigid
    if kind == "flexible":
        return replace(rigid, joint_stiffness=1e4, torque_lag=3e-3)
    return replace(rigid, gearbox=_draw_gearbox(random, n), encoder_resolution=math.tau / 2**17)


def _draw_gearbox(random: np.random.Generator, n: int) -> Gearbox:
    """The sizes' sources are in docs/simulation.md."""

    def each(least: float, most: float) -> tuple[float, ...]:
        return tuple(random.uniform(least, most, n).tolist())

    return Gearbox(
        load_friction=each(0.5, 1.5),
        stribeck=each(0.1, 0.3),
        stribeck_speed=each(0.005, 0.03),
        presliding=each(1e-4, 5e-4),
        ripple=each(0.001, 0.002),
        ratio=tuple(random.choice([80.0, 100.0, 120.0, 160.0], n).tolist()),
        cable=each(0.001, 0.003),
        phase=each(0, math.tau),
        stiffness=each(200, 400),
        backlash=each(2e-5, 1.5e-4),
        warm_fall=0.3,
        warmth=random.uniform(0.0, 0.85),
    )


def per_joint(name: str, scale: PerJoint, n: int) -> Array:
    """Return one of the scales with an entry for each of `n` joints."""
    return non_negative(name, np.full(n, scale) if np.isscalar(scale) else scale, n)
