"""The gearboxes of a MuJoCo arm: their friction, ripple, cables and play, set once a period.

A part of the Coulomb friction sticks, through MuJoCo's own dry friction, with a Stribeck peak at
rest. The other part builds up over a short travel, by Dahl's law. Both grow with the load, and
they and the viscous friction fall as the joint warms up.
"""

import math
from typing import Any, ClassVar

import mujoco
import numpy as np
from numba import njit

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.layout.structs import Struct
from robot_contact_control.plants.simulated.mechanics import BRAKE_STRENGTH, Mechanics

_ELASTIC_SHARE = 0.6  # of the Coulomb friction, if there is presliding
_BEYOND_SENSOR = 0.25  # of the elastic friction, which a link's torque sensor therefore feels
_WARMING_SPEED = 0.1  # rad/s, from which a joint warms at the full rate
_COOLING = 0.1  # of that rate
_WARM = 0.85  # the warmth that steady work reaches
_PHASE_PER_PERIOD = 0.3  # rad; the most at which presliding rings, which is integrated explicitly


class _Gear(Struct):
    """A joint's `Gearbox` in its own units, and its state."""

    motor: int  # MuJoCo's joint; the spring's follows it, if `elastic`
    elastic: bool
    coulomb: float
    viscous: float
    brake: float
    per_load: float
    stribeck: float
    stribeck_speed: float
    presliding: float
    ripple: float
    ripple_rate: float
    cable: float
    backlash: float
    phase: float
    warmth: float
    q: float
    bristle: float  # the elastic friction, from −1 to 1
    unseen: float  # what acts on the link beyond its torque sensor


class Gears:
    """`torque` is what they add to each motor's, besides what sticks and the viscous friction."""

    STATE: ClassVar[tuple[str, ...]] = ("_gears", "braking")

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        joints: Array,
        mechanics: Mechanics,
        effort_limit: Array,
        period: float,
    ) -> None:
        box, rating = mechanics.gearbox, mechanics.rating
        self._gears = gears = np.zeros(joints.size, _Gear.dtype)
        gears["motor"], gears["elastic"] = joints, mechanics.joint_stiffness > 0
        gears["coulomb"], gears["viscous"] = mechanics.coulomb, mechanics.viscous
        gears["brake"] = BRAKE_STRENGTH * effort_limit
        gears["per_load"] = box.load_friction / rating
        gears["ripple"], gears["cable"] = box.ripple * rating, box.cable * rating
        gears["ripple_rate"] = 2 * np.asarray(box.ratio)
        for name in ("stribeck", "stribeck_speed", "presliding", "backlash", "phase"):
            gears[name] = getattr(box, name)
        inertia = np.where(gears["elastic"], mechanics.armature, mechanics.free_inertia)
        stable = 2 * mechanics.coulomb / inertia * (period / _PHASE_PER_PERIOD) ** 2
        gears["presliding"] = np.maximum(gears["presliding"], stable) * (gears["presliding"] > 0)
        self._box, self._joints, self._applied = box, joints, data.qfrc_applied
        self._constants = box.warm_fall, period / box.warm_up_time
        self._arrays = (
            *(data.qpos, data.qvel, data.qfrc_applied),
            *(model.dof_frictionloss, model.dof_damping, model.qpos_spring),
        )
        self.braking = False

    @property
    def torque(self) -> Array:
        """The ripple, the cables' pull and the elastic friction."""
        return self._applied[self._joints]

    @property
    def unseen(self) -> Array:
        """The part of `torque` that a link's torque sensor takes for an external one."""
        return self._gears["unseen"]

    def restart(self, q: Array) -> None:
        """Start again with the motors at `q`, free of tension, and as warm as at first."""
        gears = self._gears
        gears["q"], gears["bristle"], gears["warmth"] = q, 0.0, self._box.warmth
        self.update(np.zeros(q.size))

    def update(self, load: Array) -> None:
        """Set the forces of the next period, given the motors' torques over the last."""
        _update(self._gears, load, self.braking, *self._constants, *self._arrays)


@njit(cache=True)
def _update(
    gears: Any,
    load: Array,
    braking: bool,
    warm_fall: float,
    warming: float,
    qpos: Array,
    qvel: Array,
    applied: Array,
    sticking: Array,
    damping: Array,
    spring_rest: Array,
) -> None:
    for j in range(gears.size):
        gear = gears[j]
        q, speed = qpos[gear.motor], abs(qvel[gear.motor])
        heating = (1 - gear.warmth) * math.tanh(speed / _WARMING_SPEED)
        gear.warmth += warming * (heating - _COOLING * gear.warmth)
        thinning = (1 - warm_fall) ** (gear.warmth / _WARM - 0.5)
        level = gear.coulomb * thinning * (1 + gear.per_load * abs(load[j]))
        share = 0.0
        if gear.presliding > 0:
            share, travel = _ELASTIC_SHARE, q - gear.q
            gain = -math.expm1(-abs(travel) / gear.presliding)
            gear.bristle += gain * (math.copysign(1.0, travel) - gear.bristle)
        gear.q = q
        peak = gear.stribeck * math.exp(-((speed / gear.stribeck_speed) ** 1.5))
        sticking[gear.motor] = level * (1 - share + peak) + braking * gear.brake
        damping[gear.motor] = gear.viscous * thinning
        friction = -level * share * gear.bristle
        turn = gear.ripple_rate * q + gear.phase
        ripple = gear.ripple * (math.sin(turn) + 0.3 * math.sin(2 * turn + gear.phase))
        twist = 0.6 * q + math.sin(gear.phase)
        cable = -gear.cable * (math.tanh(twist) + 0.4 * math.sin(2.3 * q + gear.phase))
        applied[gear.motor] = friction + ripple + cable
        gear.unseen = _BEYOND_SENSOR * friction + ripple + cable
        if gear.elastic:
            spring = gear.motor + 1
            spring_rest[spring] = min(max(qpos[spring], -gear.backlash), gear.backlash)
