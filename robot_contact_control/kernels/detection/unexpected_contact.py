"""Whether a contact is one that nobody announced, and whether a force is over the limit."""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.detection.detector import SENSOR_LEVER
from robot_contact_control.kernels.detection.thresholds import centred
from robot_contact_control.kernels.laws.table import Trait
from robot_contact_control.kernels.laws.traits import law_has
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.layout.state import Signals, State
from robot_contact_control.kernels.maths.geometry import (
    linear,
    norm,
    set_column,
    unrotate,
    unrotate_six,
)
from robot_contact_control.kernels.maths.linalg import add_transposed, dot, scale
from robot_contact_control.kernels.maths.terms import RELIABLE_DEFICIENCY, wrench_from_torque
from robot_contact_control.kernels.motion.reference import is_moving
from robot_contact_control.kernels.motion.task_frame import expects_force, task_rotation
from robot_contact_control.kernels.safety.body import link_force

GRIP_LEVER = 0.3  # m: an expected force may act this far from the tool point
_WRIST_JOINTS = 3
_SPARED = 0.4  # of the model's likely error: `reaction.friction` leaves room for the rest


@kernel
def _unexplained(state: State, wrench: Array, thresholds: Array) -> float:
    """Return the largest ratio to its threshold of what the expected forces do not explain."""
    pressing = 0.0
    for axis in range(6):
        if expects_force(state, axis):
            pressing += (wrench[axis] if axis < 3 else wrench[axis] / GRIP_LEVER) ** 2
    pressing = math.sqrt(pressing)
    level = 0.0
    for axis in range(6):
        if not expects_force(state, axis):
            allowed = pressing * (state.gains.options.reaction_friction if axis < 3 else GRIP_LEVER)
            level = max(level, (abs(wrench[axis]) - allowed) / thresholds[axis])
    return level


@kernel
def _observed_level(block: Block, signals: Signals, noise_margin: float, rotation: Array) -> float:
    state, n = block.state, block.chain.joints
    torque, inverse = scratch(MAX_JOINTS), scratch(6, MAX_JOINTS)
    wrench, thresholds = scratch(6), scratch(6)
    source = state.terms.inverse
    for j in range(n):
        torque[j] = centred(block, signals, j)
        force = unrotate(rotation, (source[0, j], source[1, j], source[2, j]))
        moment = unrotate(rotation, (source[3, j], source[4, j], source[5, j]))
        set_column(force, moment, inverse, j)
    wrench_from_torque(state.terms, torque, wrench, n)
    unrotate_six(rotation, wrench, wrench)
    for axis in range(6):
        variance = 1e-6
        for j in range(n):
            noise = noise_margin * state.detector.noise[j]
            bound = state.detector.threshold[j] - _SPARED * state.detector.steady_error[j]
            variance += inverse[axis, j] ** 2 * (bound**2 + noise**2)
        thresholds[axis] = math.sqrt(variance)
    return _unexplained(state, wrench, thresholds)


@kernel
def _level_off_the_tool(block: Block) -> float:
    """Return the ratio to its threshold of the residual that no wrench at the tool could cause.

    A force on a link before the wrist counts in full.
    """
    state, n = block.state, block.chain.joints
    torque, wrench = scratch(MAX_JOINTS), scratch(6)
    if 0 <= state.touched_link < n - _WRIST_JOINTS:
        return state.detector.level
    if n <= 6 or state.terms.deficiency >= RELIABLE_DEFICIENCY:
        return 0.0
    for j in range(n):
        torque[j] = centred(block, state.detector.slow, j)
    for _ in range(2):  # each pass removes what the damping let through
        wrench_from_torque(state.terms, torque, wrench, n)
        scale(-1.0, wrench, 6)
        add_transposed(state.terms.jacobian, wrench, torque, 6, n)
    allowed = 1e-9
    for j in range(n):
        allowed += abs(torque[j]) * state.detector.threshold[j]
    return dot(torque, torque, n) / allowed


@kernel
def _level_across_expected_axes(block: Block) -> float:
    state = block.state
    rotation, wrench, thresholds = scratch(3, 3), scratch(6), scratch(6)
    task_rotation(state, rotation)
    unrotate_six(rotation, state.sensor.wrench, wrench)
    for axis in range(6):
        lever = 1.0 if axis < 3 else SENSOR_LEVER
        thresholds[axis] = lever * state.detector_gains.detector_sensor_threshold
    level = _unexplained(state, wrench, thresholds)
    if state.observer.valid:
        margin = state.detector_gains.detector_noise_margin
        level = max(level, _observed_level(block, state.detector.slow, 0.0, rotation))
        level = max(level, _observed_level(block, state.detector.quick, margin, rotation))
        if is_moving(state, block.chain.joints):
            level = max(level, _level_off_the_tool(block))
    return level


@kernel
def law_expects_contact(state: State) -> bool:
    """Tell whether the law has any axis along which force is expected."""
    expects = False
    for axis in range(6):
        expects |= expects_force(state, axis)
    return expects


@kernel
def is_unexpected_contact(block: Block, latched: bool) -> bool:
    """Tell whether there is a contact that calls for the reflex.

    A contact that is already there when a reflex is reset, or when it stops being expected, is
    accepted until it ends or grows by one threshold. Otherwise the arm could never back out of it.
    """
    state = block.state
    machine, detector = state.machine, state.detector
    if not detector.in_contact:
        machine.accepted, machine.expected = -1.0, False
        return False
    along_axes = law_expects_contact(state)
    level = _level_across_expected_axes(block) if along_axes else detector.level
    announced = machine.announced or law_has(state, Trait.LIMP)
    if latched:
        machine.accepted = detector.level
        return False
    if announced or (along_axes and level <= 1.0):
        machine.accepted, machine.expected = detector.level, True
        return False
    if along_axes:
        unexpected = machine.expected or detector.level > machine.accepted + 1.0
    else:
        unexpected = machine.accepted < 0.0 or level > machine.accepted + 1.0
    unexpected = unexpected or machine.accepted < 0.0
    machine.accepted = min(machine.accepted, max(detector.level, 1.0))
    machine.expected = machine.expected and not unexpected
    return unexpected


@kernel
def contact_force(block: Block) -> float:
    """Return the force that `limits.force` is held against: the sensor's, the tool's or a link's.

    Near a singularity the estimated wrench magnifies errors, so the least force that could
    cause each joint's residual stands in for it.
    """
    state = block.state
    observed, jacobian = 0.0, state.terms.jacobian
    if state.detector.in_contact and state.terms.deficiency < RELIABLE_DEFICIENCY:
        observed = norm(linear(state.observer.wrench))
    elif state.detector.in_contact:
        for j in range(block.chain.joints):
            lever = norm((jacobian[0, j], jacobian[1, j], jacobian[2, j]))
            lever = max(lever, 0.1 * block.chain.lever[j])
            observed = max(observed, abs(state.observer.residual[j]) / lever)
    state.touched_link = -1
    if state.detector.in_contact and state.observer.valid:
        on_link, state.touched_link = link_force(block)
        observed = max(observed, on_link)
    return max(observed, norm(linear(state.sensor.wrench)))
