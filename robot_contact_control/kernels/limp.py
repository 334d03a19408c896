"""An arm that no spring holds up must first show that it is balanced.

Zeroing hides a load that nobody declared, so nothing would be felt while the arm falls.
"""

from robot_contact_control.kernels.block import Block
from robot_contact_control.kernels.codes import Fault, Mode
from robot_contact_control.kernels.geometry import (
    Triple,
    cross,
    inner,
    linear,
    norm,
    times,
    unrotate,
)
from robot_contact_control.kernels.intrinsics import clear, kernel, scratch
from robot_contact_control.kernels.linalg import all_within
from robot_contact_control.kernels.phases import is_latched, report_fault
from robot_contact_control.kernels.slack import find_slack_axes, is_slack_joint
from robot_contact_control.kernels.task import task_rotation

DRIFT = 0.015  # m up or down
BALANCED_TIME = 0.5  # s at rest
_STILL = 0.005  # m/s
_LAUNCHED = 0.02  # m/s
_SHOWING_TIME = 0.15  # s within which a load that was there all along is felt
_LIGHT_HAND = 1.5  # N
_STEEP = 0.5  # sine of the slope at which a weight would take the tool
_SLANT = 0.5  # sine of the angle from the vertical, beyond which a force is no weight


@kernel
def _is_limp(block: Block, up: Triple) -> bool:
    state, slack, rotation = block.state, scratch(6), scratch(3, 3)
    limp = state.gains.structure.mode == Mode.FLOAT
    if find_slack_axes(state, slack):
        task_rotation(state, rotation)
        x, y, z = unrotate(rotation, up)
        limp = slack[0] * x**2 + slack[1] * y**2 + slack[2] * z**2 > 0.01
    for j in range(block.chain.joints):
        limp |= is_slack_joint(state, j)
    return limp and all_within(state.goal.wrench, 0.0, 6) and not is_latched(state)


@kernel
def _is_led(block: Block, up: Triple) -> bool:
    """Tell whether a contact is a hand's: it is new, or it does not pull as a weight would."""
    state = block.state
    force = linear(state.external_wrench)
    velocity = linear(state.terms.twist)
    if not state.detector.in_contact:  # a sensor also shows a hand that is too light for a contact
        drives = inner(linear(state.sensor.wrench), velocity) > _LIGHT_HAND * norm(velocity)
        return drives and norm(velocity) > _LAUNCHED
    new = state.detector.contacts > state.limp.contacts
    slanted = norm(cross(force, up)) > _SLANT * norm(force)
    lifts = inner(force, up) > 0.0 and state.grip.mass == 0.0
    return (new or slanted or lifts) and norm(
        force
    ) > state.detector_gains.detector_sensor_threshold


@kernel
def watch_limp(block: Block) -> None:
    """Report a fault if an arm that has just gone limp sinks or rises on its own."""
    state, gravity = block.state, linear(block.chain.gravity)
    limp, up = state.limp, times(-1.0 / (norm(gravity) + 1e-9), gravity)
    if not _is_limp(block, up):
        clear(limp)
        return
    height, velocity = inner(linear(state.terms.position), up), linear(state.terms.twist)
    if not limp.active:
        limp.active, limp.braking, limp.speed = True, True, abs(inner(velocity, up))
    limp.age += state.clock.dt
    limp.braking &= norm(velocity) > _LAUNCHED and not state.detector.in_contact
    if limp.age <= max(_SHOWING_TIME, state.clock.dt):
        limp.contacts = state.detector.contacts
    if limp.age == state.clock.dt or (
        limp.speed > _LAUNCHED and abs(inner(velocity, up)) < limp.speed
    ):
        limp.height, limp.speed = height, abs(inner(velocity, up))  # it is still slowing down
    limp.still_for = limp.still_for + state.clock.dt if norm(velocity) < _STILL else 0.0
    limp.balanced |= limp.still_for > BALANCED_TIME or _is_led(block, up)
    drift = abs(height - limp.height)
    steep = abs(inner(velocity, up)) > _STEEP * norm(velocity)
    if not limp.balanced and drift > (DRIFT if steep else 3.0 * DRIFT):
        report_fault(state, Fault.UNKNOWN_LOAD.value, drift, DRIFT)
