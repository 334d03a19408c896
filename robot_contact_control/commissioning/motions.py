"""The motions of commissioning. Each ends where it began, and keeps every link slow."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.integrate import cumulative_trapezoid

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.clearance import Clearance
from robot_contact_control.calibration.excitation import Excitation, plan_excitation
from robot_contact_control.commissioning.link_speed import LinkSpeed
from robot_contact_control.errors import RunError
from robot_contact_control.parameters.settings import Settings

_SWAY_SPEED = 0.06  # m/s; a joint that sticks and then slips is faster than its reference
_SWING_SPEED = 0.075  # m/s
_JOINT_SPEED = 0.1  # rad/s or m/s
_STEP = 0.04  # s of constant acceleration
_TURN = 3  # steps in which a joint reaches its speed
_SHAKE = 0.35  # of the sliding speed; below 1, so that friction keeps its sign
_QUARTER = 1.2  # s from the start of a sway to its first turn
_SWING_TRAVEL = 0.6  # rad
_SWING_DURATION = 16.0  # s before it is slowed


def sway(settings: Settings, start: Array, lean: Array | None = None) -> Excitation:
    """Slide every joint out, back past the start, and home, with a small random shake on top.

    With `lean`, each joint goes that far and does not shake.
    """
    arm, speed = settings.arm, LinkSpeed(settings.arm)
    if lean is None:
        levers = np.array([speed(start, axis) for axis in np.eye(len(start))])
        paces = np.minimum(_JOINT_SPEED, 0.5 * _SWAY_SPEED / levers)
        ways = paces * np.array(list(product((1.0, -1.0), repeat=len(start))))
        pace = min(ways[: len(ways) // 2], key=lambda way: speed(start, way))
        quarter, shake = _QUARTER, _SHAKE
    else:
        quarter = max(speed(start, lean) / _SWAY_SPEED, np.abs(lean).max() / _JOINT_SPEED, _QUARTER)
        pace, shake = lean / quarter, 0.0
    steps = np.arange(round(quarter / _STEP) + 1)
    slide = np.minimum(np.minimum(steps, steps[::-1]) / _TURN, 1.0)[:, None]
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(steps), len(start)))
    out = pace * slide * (1.0 + shake * signs)
    there_and_back = np.vstack([out[:-1], -out[:0:-1]])
    velocities = np.vstack([there_and_back, -there_and_back, out[:1]])
    velocities *= min(1.0, _SWAY_SPEED / max(speed(start, v) for v in out))
    times = np.arange(len(velocities), dtype=float) * _STEP
    positions = start + cumulative_trapezoid(velocities, times, axis=0, initial=0.0)

    room = arm.narrowed(settings["limits.joint_margin"])
    for j in np.flatnonzero(((positions < room.lower) | (positions > room.upper)).any(axis=0)):
        raise RunError(f"{arm.joint_names[j]} is too near the end of its range; move it inward")
    clearance = Clearance(arm, start)
    return Excitation(
        times, positions, velocities, clearance.swept_box(positions[::4]), clearance.guessed
    )


def swing(settings: Settings, start: Array) -> Excitation:
    """Return the motion of `excite`, short and slowed."""
    planned = plan_excitation(settings, start, duration=_SWING_DURATION, travel=_SWING_TRAVEL)
    fastest = LinkSpeed(settings.arm).along(planned.positions, planned.velocities)
    slowdown = max(1.0, fastest / _SWING_SPEED)
    return replace(
        planned, times=planned.times * slowdown, velocities=planned.velocities / slowdown
    )


def described(motion: Excitation) -> str:
    """Return the time and the space that a motion needs, for the person who is to allow it."""
    spans = (
        f"{a} {low:.2f} to {high:.2f}" for a, low, high in zip("xyz", *motion.box, strict=True)
    )
    shapes = "rough guesses of its links' shapes" if motion.rough else "its URDF's shapes"
    return (
        f"Every joint will move for {motion.times[-1]:.0f} s, by up to "
        f"{np.abs(motion.positions - motion.positions[0]).max():.2f} rad. By {shapes}, the arm "
        f"stays within {', '.join(spans)} m of the base frame. It knows nothing of cables, a "
        "payload's size, or anything else in the cell."
    )
