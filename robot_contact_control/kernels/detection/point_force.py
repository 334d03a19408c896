"""The observer's estimate of a force at the tool point, for force control without a sensor.

Such a force has fewer unknowns than the arm has joints. So joints can be weighted by how well
their friction is known at this moment, and one that is stuck or reversing barely counts.
"""

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.fields import MAX_JOINTS, Axes
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.linalg import cholesky, gram, multiply, smoothing, solve

_RELAXING_RATE = 1.0  # 1/s
_GRIPPING_RATE = 50.0  # 1/s
_SLIDING_ERROR = 0.1  # of the Coulomb friction
_STUCK_ERROR = 0.7  # likewise
_TURNING_ERROR = 0.1  # likewise, while it builds up
_UNLEARNT = 0.3  # of the learnt error's deviation
_HIDDEN_ERROR = 0.5  # likewise, in an offset that no motion has confirmed
_OTHER_ERROR = 0.06  # of `detector.threshold`
_LIKELY_FORCE = 100.0  # of the mean threshold, per metre of reach
_LIKELY_MOMENT = 0.2  # of the mean threshold


@kernel
def _relax_friction(state: State, joint: int) -> None:
    """Let the observer slowly stop crediting a joint that stands still with friction.

    Friction that creeps has really let go by then. Friction that sticks takes up the difference
    without moving, so the force on the surface is right in both cases.
    """
    standing, stopped = state.observer.standing, state.detector.quick.stopped[joint] > 0.5
    share = smoothing(_RELAXING_RATE if stopped else _GRIPPING_RATE, state.clock.dt)
    standing[joint] += share * (stopped - standing[joint])


@kernel
def estimate_point_force(block: Block, jacobian: Array, moment_axes: Axes, out: Array) -> None:
    """Write the likeliest wrench on the axes of `jacobian`.

    Moments are taken to be small, except about the axes that are flagged in `moment_axes`.
    """
    state, n = block.state, block.chain.joints
    observer, floor = state.observer, state.detector_gains.detector_threshold
    weighted, residual = scratch(6, MAX_JOINTS), scratch(MAX_JOINTS)
    information, factor = scratch(6, 6), scratch(6, 6)
    unit = 0.0
    for j in range(n):
        friction = _SLIDING_ERROR + _HIDDEN_ERROR * observer.offset_doubt[j]
        friction += _STUCK_ERROR * state.detector.quick.stopped[j]
        friction += _TURNING_ERROR * state.detector.quick.sticking[j]
        unlearnt = _UNLEARNT * observer.correction.deviation[j]
        weight = 1.0 / (_OTHER_ERROR * floor[j] + friction * observer.coulomb[j] + unlearnt)
        residual[j] = weight * observer.residual[j]
        _relax_friction(state, j)
        for i in range(6):
            weighted[i, j] = weight * jacobian[i, j]
        unit += floor[j] / n
    gram(weighted, information, 6, n)
    for i in range(6):
        likely = _LIKELY_FORCE / block.chain.reach if i < 3 or moment_axes[i] else _LIKELY_MOMENT
        information[i, i] += 1.0 / (likely * unit) ** 2
    cholesky(information, factor, 6)
    multiply(weighted, residual, out, 6, n)
    solve(factor, out, 6)
