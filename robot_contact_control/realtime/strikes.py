"""Checks a strike's two references, and joins them into the one spline that the cycle holds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.layout.fields import MAX_WAYPOINTS
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.trajectories import Spline, checked_table, prepare

Tables = Sequence[ArrayLike]  # times from zero, joint positions and velocities


def join(
    settings: Settings, q: Array, reference: Array, ante: Tables, post: Tables
) -> tuple[Spline, int]:
    """Return the points of both, and how many are `ante`'s. `post`'s count from its first."""
    if not all(isinstance(tables, Sequence) and len(tables) == 3 for tables in (ante, post)):
        raise ContactControlError("a strike's references each need times, positions and velocities")
    before = prepare(settings, q, ante[0], ante[1], ante[2], reference)
    hit = checked_table("positions", post[1], (-1, len(q)))[:1].reshape(-1)
    after = prepare(settings, hit if hit.size else q, post[0], post[1], post[2])
    split = len(before.times)
    if split < 2 or split + len(after.times) > MAX_WAYPOINTS:
        raise ContactControlError(f"a strike's references need 3 to {MAX_WAYPOINTS} points in all")
    return Spline(
        np.append(before.times, after.times),
        np.vstack([before.positions, after.positions - after.positions[0]]),
        np.vstack([before.velocities, after.velocities]),
        before.slowdown,
    ), split
