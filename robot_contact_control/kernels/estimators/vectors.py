"""Projections of three-vectors."""

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.maths.geometry import Triple, norm, times


@kernel
def along(a: Triple, factor: float, b: Triple) -> Triple:
    """Return a + factor b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def unit(a: Triple) -> Triple:
    """Return a / |a|, or zero for zero."""
    return times(1.0 / max(norm(a), 1e-30), a)
