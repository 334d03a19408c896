"""The earliest sign of a hit on an arm with joint torque sensors: a jump in their reading.

An elastic joint winds up several milliseconds before its motor slows down, and its sensor is far
less noisy than the speeds are. So this test uses no model. It holds the high-passed torque against
its own recent peaks, and against what the controller's commands could have set off.
"""

from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.detection.observer import measured_torque
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.fields import MAX_JOINTS
from robot_contact_control.kernels.layout.state import HighPass
from robot_contact_control.kernels.maths.linalg import clip, smoothing

_CORNER = 40.0  # rad/s
_TORQUE_RATE, _COMMAND_RATE = 1000.0, 300.0  # rad/s, against noise
_PEAK_DELAY = 0.006  # s for which a rising torque does not yet raise its own threshold
_PEAK_RATE, _KICK_RATE, _RINGING_RATE = 10.0, 15.0, 8.0  # 1/s, at which each is forgotten
_SETTLING = 0.3  # s
_FLOOR = 0.25  # of `detector.threshold`
_PEAKS = 2.0  # times the torque's recent peak
_KICKS = 3.0  # times that of the joint's own command
_COUPLING = 1.8  # times what the other joints' commands pass on
_RATTLE = 1.2  # times its command, in a joint that no weight holds against one side of its play
_CROSSING = 0.75  # of `detector.threshold`, in such a joint while it turns
_TURNING_SPEED = 0.05  # rad/s
_STICKING = 0.5  # of a joint's inertial torque, which ends at once if friction catches its motor


@kernel
def _high_pass(stage: HighPass, joint: int, value: float, quick: float, slow: float) -> float:
    """Return the size of what is neither noise nor a steady change."""
    stage.smooth[joint] += quick * (value - stage.smooth[joint])
    change = stage.smooth[joint] - stage.level[joint]
    bend = change - stage.change[joint]
    stage.level[joint] += slow * change
    stage.change[joint] += slow * bend
    return abs(bend)


@kernel
def _threshold(block: Block, joint: int) -> float:
    state = block.state
    jump, mass = state.detector.jump, state.terms.mass
    floor, ringing = state.detector_gains.detector_threshold[joint], jump.ringing[joint]
    passed = 0.0
    for k in range(block.chain.joints):
        passed += abs(mass[joint, k]) / mass[k, k] * jump.ringing[k] if k != joint else 0.0
    load = min(abs(state.terms.bias[joint]), abs(jump.torque.level[joint]))
    loose = clip(1.5 - 0.5 * load / (floor + ringing), 0.0, 1.0)
    slow = state.detector.slow
    turning = min(1.0, abs(slow.velocity[joint]) / _TURNING_SPEED)
    rattle = loose * (_RATTLE * ringing + _CROSSING * floor * turning)
    rattle += _STICKING * slow.sticking[joint] * abs(mass[joint, joint] * slow.acceleration[joint])
    commanded = _KICKS * jump.kick[joint] + _COUPLING * passed
    return _FLOOR * floor + _PEAKS * jump.peak[joint] + commanded + rattle


@kernel
def jump_level(block: Block, commanding: bool) -> float:
    """Return the largest ratio of a jump to its threshold, or 0 unless the commands are known."""
    state, n = block.state, block.chain.joints
    jump, dt = state.detector.jump, state.clock.dt
    if not commanding:
        jump.age = 0.0
        return 0.0
    first = 1.0 if jump.age == 0.0 else 0.0
    slow, level = max(first, smoothing(_CORNER, dt)), 0.0
    on_torque = max(first, smoothing(_TORQUE_RATE, dt))
    on_command = max(first, smoothing(_COMMAND_RATE, dt))
    kick, ringing = 1.0 - smoothing(_KICK_RATE, dt), 1.0 - smoothing(_RINGING_RATE, dt)
    for j in range(n):
        size = _high_pass(jump.command, j, state.applied[j], on_command, slow) * (1.0 - first)
        jump.kick[j] = max(size, kick * jump.kick[j])
        jump.ringing[j] = max(size, ringing * jump.ringing[j])
    torque = scratch(MAX_JOINTS)
    measured_torque(block, torque)
    for j in range(n):
        size = _high_pass(jump.torque, j, torque[j], on_torque, slow) * (1.0 - first)
        if first:
            jump.torque.change[j] = jump.command.change[j] = 0.0
        jump.newest[j] = max(jump.newest[j], size)
        level = max(level, size / _threshold(block, j))
    jump.age, jump.waited = jump.age + dt, jump.waited + dt
    if jump.waited >= _PEAK_DELAY - 0.25 * dt:
        kept = 1.0 - smoothing(_PEAK_RATE, jump.waited)
        for j in range(n):
            jump.peak[j] = max(jump.newer[j], kept * jump.peak[j])
            jump.newer[j], jump.newest[j] = jump.newest[j], 0.0
        jump.waited = 0.0
    return level if jump.age > _SETTLING else 0.0
