"""Contact detection: a fast test for impacts and a slow one for pushes, or the textbook test."""

from robot_contact_control.kernels.compile.intrinsics import kernel
from robot_contact_control.kernels.detection.impact import impact_level
from robot_contact_control.kernels.detection.jump import jump_level
from robot_contact_control.kernels.detection.observer import (
    commands_torque,
    is_link_side,
    is_zeroing,
)
from robot_contact_control.kernels.detection.rest import rest_level, restart_rest
from robot_contact_control.kernels.detection.thresholds import (
    centred,
    follow_hysteresis,
    update_signals,
    update_slow_threshold,
)
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import DetectorType, Trigger
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.geometry import excess
from robot_contact_control.kernels.maths.linalg import smoothing

RELEASE_LEVEL = 0.8  # a contact lasts while a test stays above this share of its threshold
RELEASE_TIME = 0.03  # s
SENSOR_LEVER = 0.2  # m: the moment threshold is this times the force threshold
_TEXTBOOK_CYCLES = 3
_RISING_LEVEL = 0.5


@kernel
def _slow_level(block: Block) -> float:
    state, n = block.state, block.chain.joints
    detector = state.detector
    level = 0.0
    for j in range(n):
        update_slow_threshold(block, j)
        level = max(level, abs(centred(block, detector.slow, j)) / detector.threshold[j])
    return level


@kernel
def _textbook_level(block: Block) -> float:
    state = block.state
    gains, observer, detector = state.detector_gains, state.observer, state.detector
    share = smoothing(gains.detector_textbook_gain, state.clock.dt)
    level = 0.0
    for j in range(block.chain.joints):
        balance = observer.raw[j] + observer.described[j] * observer.slip[j]
        detector.textbook[j] += share * (balance - detector.textbook[j])
        detector.threshold[j] = gains.detector_textbook_threshold
        level = max(level, abs(detector.textbook[j]) / gains.detector_textbook_threshold)
    return level


@kernel
def sensor_level(state: State) -> float:
    """Return the ratio of the sensor's wrench to its threshold."""
    threshold = state.detector_gains.detector_sensor_threshold
    return excess(state.sensor.wrench, threshold, SENSOR_LEVER * threshold)


@kernel
def _decide(state: State, level: float, trigger: Trigger, rising: bool, lingering: bool) -> None:
    """Debounce the start and the end of a contact. The wait also runs while a jump is `rising`."""
    detector, dt = state.detector, state.clock.dt
    if level > 1.0 or rising:
        detector.above_for += dt if detector.above_cycles else 0.0
        detector.above_cycles += 1
    else:
        detector.above_for, detector.above_cycles = 0.0, 0
    confirmed = detector.above_for >= state.detector_gains.detector_debounce - 0.25 * dt
    if trigger == Trigger.TEXTBOOK:
        confirmed = detector.above_cycles >= _TEXTBOOK_CYCLES

    detector.quiet_for += dt
    if detector.in_contact:
        detector.contact_time += dt
        if level > RELEASE_LEVEL or lingering:
            detector.quiet_for = 0.0
        detector.in_contact = detector.quiet_for < RELEASE_TIME
    elif level > 1.0 and confirmed:
        detector.in_contact, detector.trigger = True, trigger
        detector.contact_time = detector.quiet_for = 0.0
        detector.contacts += 1


@kernel
def update_detector(block: Block, still: bool) -> None:
    """Run the tests. `still`: the controller is known to command no change."""
    state = block.state
    detector = state.detector
    level, trigger, rising, lingering = 0.0, Trigger.NONE, False, False
    if state.observer.valid:
        update_signals(block)
        follow_hysteresis(block)
    if state.observer.valid and state.detector_gains.detector_type == DetectorType.TEXTBOOK:
        level, trigger = _textbook_level(block), Trigger.TEXTBOOK
    elif state.observer.valid:
        level, trigger = max(_slow_level(block), state.intent.pressing), Trigger.SLOW
    detector.level = max(level, sensor_level(state))

    if trigger == Trigger.SLOW:
        still = still and not is_zeroing(state)
        jump = jump_level(block, commands_torque(state) and is_link_side(block))
        jump = 0.0 if detector.in_contact else jump
        fast, at_rest = max(impact_level(block), jump), rest_level(block, still)
        rising = jump > _RISING_LEVEL
        if fast > level:
            level, trigger = fast, Trigger.FAST
        if at_rest > level:
            level, trigger = at_rest, Trigger.REST
        # A push too weak for the slow test counts for as long as it keeps the arm unsettled.
        lingering = still and detector.trigger == Trigger.REST and not detector.rest.armed
    if sensor_level(state) > level:
        level, trigger = sensor_level(state), Trigger.SENSOR

    was_in_contact = detector.in_contact
    _decide(state, level, trigger, rising, lingering)
    if detector.in_contact != was_in_contact or (detector.in_contact and level > 1.0):
        restart_rest(detector, block.chain.joints)
