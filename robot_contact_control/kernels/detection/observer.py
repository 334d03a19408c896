"""The momentum observer: external joint torque from the joint state and the motor torque.

With p = M v, the balance u = Δp/dt - Cᵀ v + g + friction - τ equals the external torque. Because
Ṁ = C + Cᵀ, the same u is M Δv/dt + C v + g + friction - τ, which needs no Coriolis matrix. The
residual is u through a first-order filter, less the offset found by zeroing, and corrected by what
has been learnt of the model's error.
"""

import math

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.intrinsics import kernel, scratch
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.codes import CommandInterface, EffortSource
from robot_contact_control.kernels.layout.fields import MAX_DELAY_CYCLES, MAX_JOINTS
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.linalg import (
    approach,
    clip,
    copy,
    fill,
    multiply,
    smoothing,
)
from robot_contact_control.kernels.maths.terms import wrench_from_torque

ZERO_TIME = 0.1  # s
BANDWIDTH_PER_RATE = 0.3  # rad/s for each sample per second
SLIP_DISTANCE = 1e-4  # rad or m that a joint travels while its friction builds up
EARLY_DISTANCE, LATE_DISTANCE = 1e-3, 4e-3  # likewise, for the parts of it that take longer
_LOAD_RATE = 25.0  # 1/s


@kernel
def is_zeroing(state: State) -> bool:
    """Tell whether the offset is still being averaged."""
    return state.observer.zero_time < ZERO_TIME


@kernel
def bandwidth(state: State) -> float:
    """Return `detector.gain`, lowered to what the sampling rate and the measured noise allow."""
    sampled = min(state.detector_gains.detector_gain, BANDWIDTH_PER_RATE / state.clock.period)
    return sampled * math.exp(-state.observer.narrowing)


@kernel
def offset_bound(block: Block, joint: int) -> float:
    """Return the largest offset that zeroing removes: a force at the tool, plus the mass error."""
    gains = block.state.detector_gains
    weight = gains.detector_mass_error * abs(block.state.terms.gravity[joint])
    return gains.detector_max_offset * block.chain.lever[joint] + weight


@kernel
def uses_measured_torque(block: Block) -> bool:
    """Tell whether the observer goes by the arm's own torque measurement."""
    source = block.state.gains.options.robot_effort_source
    return block.measured.has_torque and source != EffortSource.COMMAND


@kernel
def commands_torque(state: State) -> bool:
    """Tell whether the motors' torques are this cycle's own."""
    interface = state.gains.options.robot_command_interface
    return state.machine.enabled and interface == CommandInterface.EFFORT


@kernel
def is_link_side(block: Block) -> bool:
    """Tell whether the observer's torque leaves out the rotors' inertia and friction."""
    source = block.state.gains.options.robot_effort_source
    return source == EffortSource.LINK and uses_measured_torque(block)


@kernel
def described_coulomb(block: Block, joint: int, load: float) -> float:
    """Return the Coulomb friction that the parameters give the observer's torque under a load."""
    tuning = block.state.gains.tuning
    if is_link_side(block):
        return tuning.robot_friction_link[joint]
    return tuning.robot_friction_coulomb[joint] + tuning.robot_friction_load[joint] * load


@kernel
def dry_friction(state: State, joint: int) -> float:
    """Return the Coulomb friction, as far as the joint's last travel has built it up."""
    observer, correction = state.observer, state.observer.correction
    slip = observer.slip[joint]
    return (
        observer.coulomb[joint] * slip
        + correction.early[joint] * (observer.early_slip[joint] - slip)
        + correction.late[joint] * (observer.late_slip[joint] - slip)
    )


@kernel
def _follow_friction(block: Block) -> None:
    state = block.state
    observer, share = state.observer, smoothing(_LOAD_RATE, state.clock.dt)
    for j in range(block.chain.joints):
        travel = block.measured.q[j] - observer.q[j]
        observer.slip[j] = clip(observer.slip[j] + travel / SLIP_DISTANCE, -1.0, 1.0)
        observer.early_slip[j] = clip(observer.early_slip[j] + travel / EARLY_DISTANCE, -1.0, 1.0)
        observer.late_slip[j] = clip(observer.late_slip[j] + travel / LATE_DISTANCE, -1.0, 1.0)
        observer.travel = max(observer.travel, abs(block.measured.q[j] - observer.zero_q[j]))
        if not is_zeroing(state):
            observer.external[j] += share * (observer.residual[j] - observer.external[j])
        observer.load[j] = abs(state.terms.bias[j] - observer.external[j])
        observer.described[j] = described_coulomb(block, j, observer.load[j])
        observer.coulomb[j] = max(0.0, observer.described[j] + observer.correction.coulomb[j])


@kernel
def measured_torque(block: Block, out: Array) -> None:
    """Write the torque that the arm measured over the last interval, with gravity."""
    state = block.state
    options = state.gains.options
    for j in range(block.chain.joints):
        out[j] = options.robot_effort_scale[j] * block.measured.torque[j]
        out[j] -= state.gains.tuning.robot_effort_offset[j]
        if not options.robot_effort_includes_gravity:
            out[j] += state.terms.own_gravity[j]


@kernel
def commanded_torque(block: Block, out: Array) -> None:
    """Write the command that `robot.delay` says has acted over the last interval."""
    state = block.state
    delay = int(state.gains.tuning.robot_delay / state.clock.period + 0.25)
    slot = (state.clock.ticks - 1 - min(delay, MAX_DELAY_CYCLES - 1)) % MAX_DELAY_CYCLES
    copy(state.history[slot], out, block.chain.joints)


@kernel
def _balance(block: Block) -> None:
    """Update `raw`: the momentum balance over the last interval, without Coulomb friction."""
    state, measured, n = block.state, block.measured, block.chain.joints
    observer, tuning = state.observer, state.gains.tuning
    torque = scratch(MAX_JOINTS)
    if uses_measured_torque(block):
        measured_torque(block, torque)
    else:
        commanded_torque(block, torque)
    link_side = is_link_side(block)
    for j in range(n):
        observer.acceleration[j] = (measured.v[j] - observer.v[j]) / state.clock.dt
    multiply(state.terms.mass, observer.acceleration, observer.raw, n, n)
    for j in range(n):
        observer.raw[j] += 0.5 * (state.terms.bias[j] + observer.bias_torque[j]) - torque[j]
        if link_side:
            observer.raw[j] -= tuning.robot_armature[j] * observer.acceleration[j]
        else:
            speed = 0.5 * (measured.v[j] + observer.v[j])
            observer.raw[j] += tuning.robot_friction_viscous[j] * speed


@kernel
def _zero(block: Block) -> None:
    """Average the residual into the offset, with more weight on the later, settled samples."""
    state, n = block.state, block.chain.joints
    observer = state.observer
    observer.zero_time += state.clock.dt
    weight = observer.zero_time**2
    observer.zero_weight += weight
    mean = scratch(MAX_JOINTS)
    for j in range(n):
        error = observer.filtered[j] + observer.friction[j] - observer.offset[j]
        mean[j] = observer.offset[j] + error * weight / observer.zero_weight
    take_offset(block, mean)


@kernel
def take_offset(block: Block, residual: Array) -> None:
    """Take a residual for no contact in this pose, as far as `offset_bound` allows."""
    state, n = block.state, block.chain.joints
    observer = state.observer
    for j in range(n):
        observer.offset[j] = clip(residual[j], -offset_bound(block, j), offset_bound(block, j))
        observer.correction.shift[j] = -observer.correction.friction[j]
        observer.correction.zeroed[j] = 0
    fill(1.0, observer.offset_doubt, n)
    copy(block.measured.q, observer.zero_q, n)
    observer.travel = 0.0


@kernel
def update_observer(block: Block, commanding: bool) -> None:
    """Update the residual and the wrench that explains it.

    `commanding` tells whether the cycle's own torques reach the arm.
    """
    state, measured, n = block.state, block.measured, block.chain.joints
    observer, correction = state.observer, state.observer.correction
    takes_torque = state.gains.options.robot_command_interface == CommandInterface.EFFORT
    measures = uses_measured_torque(block) and (takes_torque or not state.state_watch.torque_frozen)
    observer.valid = observer.primed and (measures or (commanding and takes_torque))
    if observer.valid:
        _balance(block)
        _follow_friction(block)
        share = smoothing(bandwidth(state), state.clock.dt)
        approach(observer.raw, share, observer.filtered, n)
        for j in range(n):
            friction = observer.described[j] * observer.slip[j]
            observer.friction[j] += share * (friction - observer.friction[j])
            learnt = dry_friction(state, j) - friction + correction.drag[j] * measured.v[j]
            correction.friction[j] += share * (learnt - correction.friction[j])
        if is_zeroing(state):
            _zero(block)
    for j in range(n):
        credited = 1.0 if state.sensor.present else 1.0 - state.observer.standing[j]
        residual = observer.filtered[j] + credited * (observer.friction[j] + correction.friction[j])
        residual += correction.shift[j] - observer.offset[j]
        observer.residual[j] = residual if observer.valid else 0.0
    wrench_from_torque(state.terms, observer.residual, observer.wrench, n)
    copy(measured.q, observer.q, n)
    copy(measured.v, observer.v, n)
    copy(state.terms.bias, observer.bias_torque, n)
    observer.primed = observer.blind_cycles == 0
    observer.blind_cycles = max(0, observer.blind_cycles - 1)
