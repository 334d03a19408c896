"""Zeroing on request. It must never hide a force that the controller itself causes.

The old zero stays in force while the new one is averaged, and a contact meanwhile calls it off.
"""

from robot_contact_control.kernels.compile.intrinsics import clear, kernel
from robot_contact_control.kernels.detection.observer import ZERO_TIME, take_offset
from robot_contact_control.kernels.detection.rest import restart_rest
from robot_contact_control.kernels.layout.block import Block
from robot_contact_control.kernels.layout.state import State
from robot_contact_control.kernels.maths.linalg import add_scaled, all_within, approach, fill

RELEASING_TIME = 0.5  # s after its last target, in which the arm may still be letting go


@kernel
def time_targets(state: State) -> None:
    """Count the time since the arm last had a target."""
    driven = state.goal.given or not all_within(state.goal.wrench, 0.0, 6)
    state.machine.undriven_for = 0.0 if driven else state.machine.undriven_for + state.clock.dt


@kernel
def is_pressing(state: State) -> bool:
    """Tell whether there is a contact that the controller's own targets may be causing."""
    driven = state.machine.enabled and state.machine.undriven_for < RELEASING_TIME
    return driven and state.detector.in_contact


@kernel
def begin_zeroing(state: State) -> None:
    """Start averaging a new zero."""
    clear(state.zeroing)
    state.zeroing.left, state.zeroing.contacts = ZERO_TIME, state.detector.contacts


@kernel
def update_zeroing(block: Block) -> None:
    """Average, and put the new zero in force at the end."""
    state, n = block.state, block.chain.joints
    zeroing, observer, sensor = state.zeroing, state.observer, state.sensor
    if is_pressing(state) or state.detector.contacts != zeroing.contacts:
        zeroing.left = 0.0
    if zeroing.left <= 0.0:
        return
    zeroing.left -= state.clock.dt
    if sensor.present:
        zeroing.readings += 1
        approach(sensor.unbiased, 1.0 / zeroing.readings, zeroing.wrench, 6)
    if observer.valid:
        zeroing.cycles += 1
        for j in range(n):
            error = observer.filtered[j] + observer.friction[j] - zeroing.residual[j]
            zeroing.residual[j] += error / zeroing.cycles
    if zeroing.left <= 0.0:
        add_scaled(1.0, zeroing.wrench, sensor.bias, 6)
        fill(0.0, sensor.turned_bias, 6)
        if state.detector.in_contact:  # what was learnt may be of another tool
            fill(0.0, observer.correction.basis, n)
        if zeroing.cycles:
            take_offset(block, zeroing.residual)
        restart_rest(state.detector, n)
