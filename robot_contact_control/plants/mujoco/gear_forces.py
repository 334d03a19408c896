"""A gearbox's friction, ripple, cable and play. Run as a module, this compiles them to a file.

A part of the Coulomb friction sticks, through MuJoCo's own dry friction, with a Stribeck peak at
rest. The other part builds up over a short travel, by Dahl's law. Both grow with the load, and
they and the viscous friction fall as the joint warms up.
"""

import math
import sys
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.linking import object_file
from robot_contact_control.plants.mujoco.gears import Gear

_ELASTIC_SHARE = 0.6  # of the Coulomb friction, if there is presliding
_BEYOND_SENSOR = 0.25  # of the elastic friction, which a link's torque sensor therefore feels
_WARMING_SPEED = 0.1  # rad/s, from which a joint warms at the full rate
_COOLING = 0.1  # of that rate
_WARM = 0.85  # the warmth that steady work reaches


def _offset(typing: Any, struct: Any, count: Any) -> Any:
    """Return the struct that lies `count` places after this one."""
    return struct(struct, types.int64), lambda _, builder, __, given: builder.gep(
        given[0], given[1:]
    )


_following: Any = intrinsic(_offset)


def update(
    braking: int,
    n: int,
    first: Gear,
    load: Array,
    qpos: Array,
    qvel: Array,
    applied: Array,
    sticking: Array,
    damping: Array,
    spring_rest: Array,
) -> None:
    """Set MuJoCo's forces for the next period, given the motors' `load` over the last."""
    for j in range(n):
        gear = _following(first, j)
        q, speed = qpos[gear.motor], abs(qvel[gear.motor])
        heating = (1 - gear.warmth) * math.tanh(speed / _WARMING_SPEED)
        gear.warmth += gear.warming * (heating - _COOLING * gear.warmth)
        thinning = (1 - gear.warm_fall) ** (gear.warmth / _WARM - 0.5)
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


if __name__ == "__main__":
    gears, floats = numba.from_dtype(Gear.dtype), types.CPointer(types.float64)
    signature = types.void(types.int64, types.int64, gears, *[floats] * 7)
    Path(sys.argv[1]).write_bytes(object_file({"update": (update, signature)}))
