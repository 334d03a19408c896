"""A smooth motion of all joints that shows an arm's dynamics, and ends where it began."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.calibration.clearance import Clearance
from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.trajectories import prepare

DURATION = 40.0  # s
TRAVEL = 1.0  # rad that a joint may go to either side of its start
_POINTS = 801
_FADE = 3.0  # s at each end
_SWING_PERIODS = (6.0, 16.0)  # s: wide swings show weight and friction
_SHAKE_PERIODS = (1.1, 1.8)  # s: small quick ones show inertia
_SHAKE_SHARE = 0.04
_BASE_SHARE = 0.45  # of the travel for the first three joints, which move the tool furthest
_SPEED_SHARE = 0.8  # of the limits
_TORQUE_SHARE = 0.85
_ATTEMPTS = 120
_SHRINK = 0.8
_LEAST_SHARE = 0.2  # of the travel
_SLOWEST = 15.0  # times the duration


@dataclass(frozen=True, eq=False)
class Excitation:
    """The arguments of `Controller.follow_trajectory`, and the space that the arm needs."""

    times: Array
    positions: Array
    velocities: Array
    box: tuple[Array, Array]  # two corners in the base frame
    rough: bool  # some links' shapes are guesses


def plan_excitation(
    settings: Settings,
    start: ArrayLike,
    *,
    duration: float = DURATION,
    travel: float = TRAVEL,
    seed: int = 0,
) -> Excitation:
    """Plan a motion from `start` within the joint, speed and torque limits.

    It keeps clear of the arm itself and of the plane that it is mounted on, but knows of nothing
    else in the cell. It lasts longer than `duration` if the speed limits demand that.
    """
    arm = settings.arm
    start = as_vector("the start pose", start, len(arm.joint_names))
    if not (10.0 <= duration <= 120.0 and 0.1 <= travel <= 2.0):
        raise ContactControlError("the duration must be 10 to 120 s, and the travel 0.1 to 2 rad")
    margin = 2.0 * settings["limits.joint_margin"]
    reach = travel * np.where(arm.prismatic, 0.2 * arm.reach, 1.0)
    reach[: min(3, len(reach) // 2)] *= _BASE_SHARE
    below = np.clip(start - arm.lower - margin, 0.0, reach)
    above = np.clip(arm.upper - margin - start, 0.0, reach)
    clearance = Clearance(arm, start)
    times = np.linspace(0.0, duration, _POINTS)
    fade = np.clip(np.minimum(times, duration - times) / _FADE, 0.0, 1.0)[:, None]
    fade = fade**3 * (10.0 - 15.0 * fade + 6.0 * fade**2)
    gentle = settings.updated(
        {
            name: np.maximum(_SPEED_SHARE * np.array(settings[name]), settings.schema[name].lower)
            for name in ("limits.speed", "limits.angular_speed", "limits.joint_speed")
        },
        active=False,
    )
    waves = _waves(np.random.default_rng(seed), times, len(start))
    for _ in range(_ATTEMPTS):
        if np.max((above + below) / reach) < _LEAST_SHARE:
            break
        positions = start + 0.5 * fade * (above - below + (above + below) * waves)
        if (worst := _worst_pose(clearance, positions)) is not None:
            # Take travel from the joint that it helps most to bring back.
            joint = np.argmax(clearance.spare(worst + (1.0 - _SHRINK) * np.diag(start - worst)))
            (above if worst[joint] > start[joint] else below)[joint] *= _SHRINK
            continue
        path = CubicSpline(times, positions, bc_type="clamped")
        spline = prepare(gentle, start, times, positions, path(times, 1))
        if spline.slowdown > _SLOWEST:
            raise ContactControlError("the speed limits are too low for a motion of any use")
        if _within_torque(
            settings, positions, spline.velocities, path(times, 2) / spline.slowdown**2
        ):
            box = clearance.swept_box(positions)
            return Excitation(spline.times, positions, spline.velocities, box, clearance.guessed)
        above, below = _SHRINK * above, _SHRINK * below
    raise ContactControlError(
        "found no motion from this pose that stays clear of the floor and the arm itself, and "
        "within limits.torque; move to an open pose first"
    )


def _worst_pose(clearance: Clearance, positions: Array) -> Array | None:
    """Return a pose that is not clear, if there is one. A few are tried first, to save time."""
    for poses in (positions[::12], positions):
        if (spare := clearance.spare(poses)).min() < 0.0:
            return poses[np.argmin(spare)]
    return None


def _waves(random: np.random.Generator, times: Array, joints: int) -> Array:
    """Return a swing and a shake for each joint, each with a period of its own, within ±1."""
    waves = np.zeros((len(times), joints))
    for periods, share in ((_SWING_PERIODS, 1.0 - _SHAKE_SHARE), (_SHAKE_PERIODS, _SHAKE_SHARE)):
        period = random.permutation(np.geomspace(*periods, joints))
        waves += share * np.sin(2.0 * np.pi * (times[:, None] / period + random.random(joints)))
    return waves


def _within_torque(settings: Settings, *states: Array) -> bool:
    model, data = settings.arm.model, settings.arm.model.createData()
    _, v, acceleration = states
    rigid = np.array([pin.rnea(model, data, *state).copy() for state in zip(*states, strict=True)])
    torque = (
        rigid + acceleration * settings["robot.armature"] + v * settings["robot.friction.viscous"]
    )
    needed = np.abs(torque) + settings["robot.friction.coulomb"]
    return bool((needed <= _TORQUE_SHARE * np.array(settings["limits.torque"])).all())
