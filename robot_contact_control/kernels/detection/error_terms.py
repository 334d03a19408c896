"""The terms that a joint's error is made of, and how large each is likely to be.

None of them can stand for a force that comes and goes: each is a function of the posture, or
changes its sign with the joint's motion.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.detection.observer import described_coulomb, is_link_side
from robot_contact_control.kernels.estimators.vectors import unit
from robot_contact_control.kernels.layout.adaptation import (
    COSINE,
    COULOMB,
    CREEPING,
    EARLY,
    LATE,
    LOADED,
    MOMENTS,
    OFFSET,
    OUTSIDE,
    SATURATING,
    SINE,
    TERMS,
    VISCOUS,
    WEIGHT,
)
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.maths.geometry import (
    axis_rotation,
    cross,
    inner,
    linear,
    norm,
    rotate,
    set_linear,
)
from robot_contact_control.kernels.maths.linalg import fill, matrix_product, set_identity

CREEPING_SPEED = 0.03  # rad/s below which friction may rise again
SATURATING_SPEED = 0.3  # rad/s above which viscous friction may level off
_BEARING = 0.4  # of the motor's friction, for a link's sensor whose own is not described
# Standard deviations before any motion:
_COULOMB = 0.75  # of `detector.friction_error` times the friction; the next four likewise
_LOADED = 0.8  # at the joint's peak load
_CREEPING = 0.4
_VISCOUS = 0.5
_SATURATING = 0.4
_PRESLIDING = 0.25  # of the friction
_UNDESCRIBED = 0.06  # of `detector.threshold`; the next three likewise
_CABLE = 0.2
_ZERO = 0.03
_OUTSIDE = 0.8
_ZERO_FRICTION = 0.05  # of the friction
_WEIGHT = 0.33  # of `detector.mass_error`
_MOMENT = 0.17  # of that, times the link's first moment


@kernel
def term_count(joints: int, joint: int) -> int:
    """Return how many terms a joint has."""
    return MOMENTS + 2 * (joints - joint)


@kernel
def place_links(block: Block) -> None:
    """Find each joint's axis, and two directions across it that turn with its link."""
    chain, correction = block.chain, block.state.observer.correction
    rotation, placed, turn = scratch(3, 3), scratch(3, 3), scratch(3, 3)
    set_identity(rotation, 3)
    for j in range(chain.joints):
        axis = linear(chain.axis[j])
        matrix_product(rotation, chain.orientation[j], placed, 3)
        axis_rotation(axis, 0.0 if chain.prismatic[j] else block.measured.q[j], turn)
        matrix_product(placed, turn, rotation, 3)
        across = unit(cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.8 else (0.0, 1.0, 0.0)))
        set_linear(rotate(rotation, axis), correction.axes[j])
        set_linear(rotate(rotation, across), correction.across[2 * j])
        set_linear(rotate(rotation, cross(axis, across)), correction.across[2 * j + 1])


@kernel
def find_features(block: Block, joint: int, out: Array) -> None:
    """Write the torque that one unit of each term causes now, as the slow filter shows it."""
    state, chain = block.state, block.chain
    slow, correction = state.detector.slow, state.observer.correction
    direction, speed = slow.slip[joint], slow.velocity[joint]
    out[OFFSET] = 1.0
    out[COULOMB] = direction
    out[LOADED] = direction * state.observer.load[joint]
    out[CREEPING] = direction / (1.0 + abs(speed) / CREEPING_SPEED)
    out[VISCOUS] = speed
    out[SATURATING] = speed / (abs(speed) + SATURATING_SPEED)
    out[EARLY] = slow.early_slip[joint] - direction
    out[LATE] = slow.late_slip[joint] - direction
    out[WEIGHT] = state.terms.gravity[joint]
    out[SINE], out[COSINE] = math.sin(block.measured.q[joint]), math.cos(block.measured.q[joint])
    if not chain.prismatic[joint]:
        lever = cross(linear(correction.axes[joint]), linear(chain.gravity))
        for k in range(2 * (chain.joints - joint)):
            out[MOMENTS + k] = inner(lever, linear(correction.across[2 * joint + k]))


@kernel
def likely_friction(block: Block, joint: int) -> tuple[float, float]:
    """Return the Coulomb and the viscous friction by which the errors of each are measured."""
    tuning = block.state.gains.tuning
    coulomb = described_coulomb(block, joint, 0.5 * block.chain.peak_gravity[joint])
    if not is_link_side(block):
        return coulomb, tuning.robot_friction_viscous[joint]
    return (coulomb if coulomb > 0.0 else _BEARING * tuning.robot_friction_coulomb[joint]), 0.0


@kernel
def find_prior(block: Block, joint: int, out: Array) -> None:
    """Write each term's standard deviation."""
    chain, gains = block.chain, block.state.detector_gains
    coulomb, viscous = likely_friction(block, joint)
    floor, share = gains.detector_threshold[joint], gains.detector_friction_error
    fill(0.0, out, TERMS)
    out[OUTSIDE] = _OUTSIDE * floor
    out[OFFSET] = _ZERO * floor + _ZERO_FRICTION * coulomb
    out[COULOMB] = _COULOMB * share * coulomb + _UNDESCRIBED * floor
    out[LOADED] = _LOADED * share * coulomb / (chain.peak_gravity[joint] + 10.0 * floor)
    out[CREEPING] = _CREEPING * share * coulomb
    out[VISCOUS] = _VISCOUS * share * viscous + _UNDESCRIBED * floor
    out[SATURATING] = _SATURATING * share * (coulomb + SATURATING_SPEED * viscous)
    out[EARLY] = out[LATE] = _PRESLIDING * coulomb
    out[WEIGHT] = _WEIGHT * gains.detector_mass_error
    out[SINE] = out[COSINE] = _CABLE * floor
    beyond, span = 0.0, 0.0
    for k in range(chain.joints - 1, joint - 1, -1):
        moment = chain.link_mass[k] * norm(linear(chain.link_center[k])) + beyond * span
        first = MOMENTS + 2 * (k - joint)
        out[first] = out[first + 1] = _MOMENT * gains.detector_mass_error * moment
        beyond, span = beyond + chain.link_mass[k], norm(linear(chain.origin[k]))
