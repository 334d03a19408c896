"""Plans a strike for reference spreading: one reference before the impact, and one after it.

Both cover every time at which the tool may meet the surface, so a controller can change from one
to the other when it feels the impact. They differ by the impact map, so the jump in joint speed is
no error to either.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.checks import checked_pose, within
from robot_contact_control.errors import ContactControlError
from robot_contact_control.hybrid.arms.references import (
    RAMP_PEAK,
    JointReference,
    RunUp,
    follow,
    settle,
)
from robot_contact_control.hybrid.arms.surface import ArmOnSurface, unit_vector
from robot_contact_control.hybrid.core.arguments import as_floats
from robot_contact_control.parameters.settings import Settings

NOTICING_TIME = 0.02  # s for which the speed is kept after the latest impact
_OVERRUN = 0.005  # m for which it is kept beyond that, since a soft arm lags its reference
_USUAL_ROTOR, _HEAVIEST_ROTOR = 1 / 150, 1.5  # kg m² for each Nm of a joint's effort; kg m²
_SHARES = (0.95, 0.65, 0.4, 0.2)  # of the limits on the tool's motion, tried in turn
_SETTLING_TIMES = (0.15, 0.2, 0.3, 0.4, 0.6, 1.2)  # s
_SIDESTEP_STRETCHES = (1.0, 1.25, 1.6)  # tried during the run-up, before one ahead of it
_ON_LINE, _SHARING = 0.01, 1.5  # m; and times the ramp's length, for a longer sidestep
_SHORTEST_RAMP = 0.05  # s
_JUMP_SHARE = 0.5  # of each joint's speed limit
_FARTHEST = 100.0  # m
_MOST_MISS = 2e-4  # m
_MOST_TURN = 0.02  # rad
_QUINTIC_SPEED, _QUINTIC_ACCELERATION = 1.875, 5.774  # peaks, for a unit distance and time


class StrikeRefused(ContactControlError):
    """A strike that would break a limit. `fastest` is a speed that would keep it, or else zero."""

    def __init__(self, reason: str, fastest: float = 0.0) -> None:
        super().__init__(reason, math.floor(999 * fastest) / 1000)
        self.fastest: float = self.args[1]

    def __str__(self) -> str:
        remedy = f"; strike at {self.fastest:g} m/s or less" if self.fastest else ""
        return f"the strike is refused: {self.args[0]}{remedy}"


@dataclass(frozen=True, eq=False)
class StrikePlan:
    """`ante` runs from rest at time zero, and stops if it meets nothing. `post` ends at rest.

    The impact comes within `window`, and at `impact_time` if the surface is where it was said to
    be. For each metre that it is further away, `post.q` is to be moved by `shift`. `impulse`,
    `jump` and `peak_force` are the largest within the window.
    """

    ante: JointReference
    post: JointReference
    impact_time: float
    window: tuple[float, float]
    shift: Array
    position: Array
    direction: Array
    speed: float
    force: float
    uncertainty: float
    impulse: float
    jump: Array
    peak_force: float

    def as_command(self) -> dict[str, Any]:
        """Return what the cycle needs. It starts `post` at the hit, whenever that comes."""
        ante, post, rows = self.ante, self.post, self.post.times >= self.impact_time
        names = "position", "direction", "speed", "force", "uncertainty"
        return {
            "ante": (ante.times, ante.q, ante.v),
            "post": (post.times[rows] - self.impact_time, post.q[rows], post.v[rows]),
            **{name: getattr(self, name) for name in names},
        }


def plan_strike(
    settings: Settings,
    q: ArrayLike,
    position: ArrayLike,
    direction: ArrayLike,
    speed: float,
    *,
    force: float | None = None,
    uncertainty: float | None = None,
    stiffness: float | None = None,
    max_impulse: float = math.inf,
    max_jump: ArrayLike | None = None,
    load: float = 0.0,
    slides: bool = False,
) -> StrikePlan:
    """Plan from rest at q to meet a surface at `position` head-on, then press it with `force`.

    The tool keeps its orientation. `force`, `uncertainty` and `stiffness` (of the tool and the
    surface together) are by default the `approach.*` parameters. `max_jump` bounds each joint's
    change of speed, by default to half its speed limit. `load` is a mass that the tool holds.
    `post` is for a pad that grips, unless it `slides`. The limits are kept either way.
    Raises `StrikeRefused` with the reason.
    """
    if not isinstance(settings, Settings):
        raise ContactControlError(f"settings must be a configuration's, got {settings!r:.80}")
    start, way = checked_pose(settings.arm, q), unit_vector("direction", direction)
    point, speed = as_vector("position", position, 3), within("speed", speed, 1e-3, 100)
    force, uncertainty, stiffness = (
        within(name, settings[f"approach.{name}"] if value is None else value, *bounds)
        for name, value, bounds in (
            ("force", force, (0, 1e4)),
            ("uncertainty", uncertainty, (0, 0.5)),
            ("stiffness", stiffness, (100, 1e9)),
        )
    )
    max_impulse = within("max_impulse", max_impulse, 1e-6, math.inf)
    jumps = _JUMP_SHARE * np.array(settings["limits.joint_speed"])
    given = jumps if max_jump is None else as_floats("max_jump", max_jump)
    if given.shape not in ((), jumps.shape) or (given <= 0).any():
        raise ContactControlError(f"max_jump must be one positive number, or {len(jumps)}")
    if settings["robot.command_interface"] == "position":
        raise StrikeRefused("an arm that takes positions cannot give way to an impact")
    if speed > settings["limits.speed"]:
        raise StrikeRefused(f"{speed:g} m/s is over limits.speed", settings["limits.speed"])
    armature, viscous = likely_armature(settings), settings["robot.friction.viscous"]
    surface = ArmOnSurface(settings.arm, point, -way, armature=armature, viscous=viscous)

    ante, (first, impact, last) = _run_up(settings, surface, start, speed, uncertainty)
    hits = np.abs(ante.times - impact) <= (last - first) / 2 + 2e-6
    try:
        outcomes = [
            _impact(surface, there, speeds, slid)
            for there, speeds in zip(ante.q[hits], ante.v[hits], strict=True)
            for slid in (False, True)
        ]
    except ContactControlError as error:
        raise StrikeRefused(str(error)) from None
    changes, impulses = zip(*outcomes, strict=True)
    impulse = max(impulses) + speed * within("load", load, 0, 1000)
    jump = np.abs(changes).max(axis=0)
    knock = math.sqrt(stiffness * impulse * speed)  # speed √(k m)
    _check_impact(settings, speed, force, stiffness, knock, impulse / max_impulse, jump / given)

    row = int(np.abs(ante.times - impact).argmin())
    leaving = ante.v[row] + _impact(surface, ante.q[row], ante.v[row], slides)[0]
    for duration in _SETTLING_TIMES:
        span = first, impact, max(impact + duration, last + NOTICING_TIME)
        post = settle(surface, ante.q[row], leaving, span, force, slides)
        if not (excess := _out_of_range(settings, post, start) or _excess(settings, post)):
            shift, peak = ante.v[row] / speed, math.hypot(force, knock)
            asked = point, way, speed, force, uncertainty
            return StrikePlan(ante, post, impact, (first, last), shift, *asked, impulse, jump, peak)
    raise StrikeRefused(f"after the impact {excess}")


def likely_armature(settings: Settings) -> Array:
    """Return `robot.armature` or, if it is all zeros, what geared joints of these efforts have.

    Without any, a wrist seems to give way so freely that a hit is planned far too light.
    """
    arm, given = settings.arm, np.array(settings["robot.armature"])
    usual = np.minimum(_USUAL_ROTOR * arm.effort_limit, _HEAVIEST_ROTOR)
    return given if given.any() else np.asarray(usual * ~arm.prismatic)


def _impact(surface: ArmOnSurface, q: Array, v: Array, slides: bool) -> tuple[Array, float]:
    """Return the jump in the joints' speeds, and the impulse along the normal."""
    if slides:
        after, impulse = surface.impact(q, v)
        return after - v, impulse
    (response, mass), velocity = surface.sticking(q), surface.kinematics.tool_jacobian(q)[:3] @ v
    return -response @ velocity, -float(surface.normal @ mass @ velocity)


def _run_up(
    settings: Settings, surface: ArmOnSurface, q: Array, speed: float, uncertainty: float
) -> tuple[JointReference, tuple[float, float, float]]:
    """Return the briskest reference that keeps the limits, and the impact's three times."""
    (origin, rotation), way = surface.kinematics.tool_pose(q), -surface.normal
    if not np.abs(surface.point - origin).max() < _FARTHEST:
        raise StrikeRefused("the position is out of reach")
    distance, most = surface.gap(q), settings["limits.acceleration"]
    room, sidestep = distance - uncertainty, surface.point - origin - distance * way
    across, excess = float(np.linalg.norm(sidestep)), ""
    for share in _SHARES:
        ramp = max(RAMP_PEAK * speed / (share * most), _SHORTEST_RAMP / share)
        if speed * ramp / 2 > room and excess:
            break
        if speed * ramp / 2 > room:
            room = max(room, 0.0)
            raise StrikeRefused(
                f"the tool starts {distance * 1e3:.1f} mm before the surface, and needs "
                f"{(speed * ramp / 2 + uncertainty) * 1e3:.1f} mm to reach its speed in time",
                min(
                    math.sqrt(2 * room * share * most / RAMP_PEAK),
                    2 * room * share / _SHORTEST_RAMP,
                ),
            )
        if across > _ON_LINE:  # leave some of the acceleration to the sidestep
            ramp = min(_SHARING * ramp, 2 * room / speed)
        run = room / speed + ramp / 2
        turn = max(
            math.sqrt(_QUINTIC_ACCELERATION * across / (share * most)),
            _QUINTIC_SPEED * across / (share * settings["limits.speed"]),
            _SHORTEST_RAMP / share,
        )
        blended = [max(turn * stretch, run) for stretch in _SIDESTEP_STRETCHES]
        for wait, sidestep_time in (*((time - run, time) for time in blended), (turn, turn)):
            first, impact, last = (wait + run + i * uncertainty / speed for i in range(3))
            brake = last + NOTICING_TIME + _OVERRUN / speed
            path = RunUp(origin, way, speed, wait, ramp, brake, sidestep, sidestep_time)
            if _keeps_pace(settings, path, times := path.times(first, impact, last)):
                break
        ante, misses = follow(surface, q, path, times)
        turned = np.linalg.norm(pin.log3(surface.kinematics.tool_pose(ante.q[-1])[1] @ rotation.T))
        if not misses.max() < _MOST_MISS or (len(q) >= 6 and turned > _MOST_TURN):
            excess = "the tool leaves the arm's reach, or passes a singular pose"
        elif not (excess := _out_of_range(settings, ante, q) or _excess(settings, ante)):
            return ante, (first, impact, last)
    raise StrikeRefused(f"on its way {excess}; start or strike elsewhere, or more slowly")


def _keeps_pace(settings: Settings, path: RunUp, times: Array) -> bool:
    velocities = path.at(times)[1]
    accelerations = np.linalg.norm(np.diff(velocities, axis=0), axis=1) / np.diff(times)
    fast = np.linalg.norm(velocities, axis=1).max() > (1 + 1e-9) * settings["limits.speed"]
    return bool(not fast and accelerations.max() <= settings["limits.acceleration"])


def _out_of_range(settings: Settings, reference: JointReference, start: Array) -> str:
    arm = settings.arm.narrowed(settings["limits.joint_margin"])
    lower, upper = np.minimum(arm.lower, start) - 1e-9, np.maximum(arm.upper, start) + 1e-9
    for _, joint in np.argwhere(~((lower <= reference.q) & (reference.q <= upper)))[:1]:
        return f"{arm.joint_names[joint]} leaves its range, less limits.joint_margin"
    return ""


def _excess(settings: Settings, reference: JointReference) -> str:
    """Name the first limit that a reference breaks, if any."""
    for name, values in (
        ("limits.joint_speed", reference.v),
        ("limits.joint_acceleration", reference.a),
        ("limits.torque", reference.torque),
        ("limits.torque_rate", np.gradient(reference.torque, reference.times, axis=0)),
    ):
        peaks = np.abs(values).max(axis=0)
        for joint in np.flatnonzero(~(peaks <= settings[name]))[:1]:
            return (
                f"{settings.arm.joint_names[joint]} needs {peaks[joint]:.3g}, and {name} is "
                f"{settings[name][joint]:g}"
            )
    return ""


def _check_impact(
    settings: Settings,
    speed: float,
    force: float,
    stiffness: float,
    knock: float,
    impulse_share: float,
    jump_shares: Array,
) -> None:
    """Refuse by the limit that allows the least speed. Each share grows in step with the speed.

    The press F begins only once the tool has stopped, so the peak is under √(F² + knock²).
    """
    name = "limits.force"
    if 0 < settings["limits.impact_force"] < settings[name]:
        name = "limits.impact_force"
    limit, joint = settings[name], int(jump_shares.argmax())
    if force >= limit:
        raise StrikeRefused(f"a press of {force:g} N is not under {name}")
    share, reason = max(
        (impulse_share, f"its impulse is {impulse_share:.2f} times max_impulse"),
        (
            jump_shares[joint],
            f"the speed of {settings.arm.joint_names[joint]} jumps by {jump_shares[joint]:.2f} "
            "times max_jump",
        ),
        (
            knock / math.sqrt(limit**2 - force**2),
            f"on a stiffness of {stiffness:g} N/m the force peaks at "
            f"{math.hypot(force, knock):.0f} N, and {name} is {limit:g}. Pad the tool and "
            "give its stiffness",
        ),
    )
    if share > 1:
        raise StrikeRefused(reason, speed / share)
