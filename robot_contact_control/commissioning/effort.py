"""What a driver's effort is: the motors' torque, the links', or a current."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.findings import rounded
from robot_contact_control.commissioning.drives import rotor_inertia
from robot_contact_control.commissioning.response import Response, Sway
from robot_contact_control.commissioning.trace import Trace
from robot_contact_control.commissioning.weight import Weight
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings

_FOLLOWS = 0.9  # correlation with the command, from which an effort is the motor's
_SAME_UNIT = 1.25  # against the command
_WEIGHTLESS = 0.2  # of the model's weight
_NEWTON_METRES = 0.8, 6.0  # against the links' inertia, to which payload and elasticity add
_SIGNIFICANT = 4.0  # deviations
_GEAR_FRICTION = 0.008  # of the torque limit; a link's own bearings have less
_ROTOR = 1e-3  # kg m² for each Nm of the limit


@dataclass(frozen=True)
class Effort:
    """`kind` is motor, link, current or none. `doubt` says why it cannot be used, if so."""

    kind: str
    changes: dict[str, Any] = field(default_factory=lambda: {"robot.effort_source": "command"})
    doubt: str = ""


def identify_effort(settings: Settings, trace: Trace) -> Effort:
    """Judge the effort in a sway about a pose that gravity loads."""
    if not (np.isfinite(trace.effort).all() and np.ptp(trace.effort, axis=0).all()):
        return Effort("none", doubt="the driver reports no effort that changes for every joint")
    by_position = settings["robot.command_interface"] == "position"
    sway, q = Sway(trace, by_position), trace.q.mean(axis=0)
    lag = settings["robot.delay"] / trace.period
    weight = Weight(settings)
    if not by_position and (scale := _against_command(sway, trace, lag)) is not None:
        in_torque = np.abs(np.log(np.abs(scale))).max() < np.log(_SAME_UNIT)
        kind, scale = ("motor", np.sign(scale)) if in_torque else ("current", scale)
        share = weight.share_in(sway, trace.effort * scale, -1)
    else:
        # The maker's constants, if the file has them, may turn a current into torque.
        given = np.abs(settings["robot.effort_scale"])
        signs, unit = _against_inertia(settings, q, sway.response(trace.effort * given, -1))
        if np.isnan(unit):
            return Effort("none", doubt="the effort does not go with the arm's motion")
        share = weight.share_in(sway, trace.effort * (scale := signs * given), -1)
        weightless = abs(share.share) < _WEIGHTLESS and _NEWTON_METRES[0] < unit < _NEWTON_METRES[1]
        if not (share.whole or weightless):
            return Effort(
                "current",
                doubt="the effort is a current, or in another unit: it holds "
                f"{share.share:.2g} of the model's weight. Only the maker's constants, in "
                "robot.effort_scale, make it usable",
            )
        kind = _side(settings, q, sway.response(trace.effort * scale, -1))
    if share.whole is None:
        doubt = f"the effort holds {share.share:.2f} ± {share.deviation:.2f} of the model's weight"
        return Effort(kind, doubt=f"{doubt}, where all or none was expected")
    changes = {
        "robot.effort_source": "link" if kind == "link" else "motor",
        "robot.effort_scale": rounded(scale if np.ptp(scale) else scale[0]),
        "robot.effort_includes_gravity": share.whole,
    }
    return Effort(kind, changes)


def _against_command(sway: Sway, trace: Trace, lag: float) -> Array | None:
    """Return the factor from effort to torque, if in every joint the effort is the command."""
    cycles, factors = np.arange(len(trace.q)), []
    effort, command = sway.smoothed(trace.effort), sway.smoothed(trace.command)
    slow = np.column_stack([np.ones(len(cycles)), sway.q - sway.q.mean(axis=0)])
    for j in range(len(sway.slid)):
        pair = np.column_stack([np.interp(cycles - 1 - lag, cycles, command[:, j]), effort[:, j]])
        table = slow[:, [0, j + 1]]  # gravity, which either may lack
        sent, seen = (pair - table @ np.linalg.lstsq(table, pair, rcond=None)[0]).T
        if abs(np.corrcoef(sent, seen)[0, 1]) < _FOLLOWS:
            return None
        factors.append(sent @ sent / (sent @ seen))
    return np.array(factors)


def _against_inertia(settings: Settings, q: Array, effort: Response) -> tuple[Array, float]:
    """Return each joint's sign, and the effort for each Nm; NaN if inertia does not show.

    The unit is from the coupling between joints where there is any, since rotors add none.
    """
    mass = Kinematics(settings.arm).mass_matrix(q)
    clear = np.abs(effort.inertia) > _SIGNIFICANT * effort.inertia_deviation
    signs, sure = np.sign(np.diag(effort.inertia)), np.diag(clear)
    if not sure.any():
        return signs, np.nan
    signs = np.where(sure, signs, np.copysign(1.0, signs[sure].sum()))
    across = clear & ~np.eye(len(q), dtype=bool) & (np.abs(mass) > 0.02 * mass.max())
    used = across if across.any() else np.diag(np.diag(mass) == np.diag(mass)[sure].max())
    seen = (signs[:, None] * effort.inertia)[used]
    unit = float(seen @ mass[used] / (mass[used] @ mass[used]))
    return signs, unit if unit > 0 else np.nan


def _side(settings: Settings, q: Array, torque: Response) -> str:
    """A torque from before the gears has their friction, or the rotors' inertia."""
    limit = settings.arm.effort_limit
    friction = np.nanmedian(torque.friction / limit)
    rotors = np.nanmedian(rotor_inertia(settings, q, torque) / limit)
    return "motor" if friction > _GEAR_FRICTION or rotors > _ROTOR else "link"
