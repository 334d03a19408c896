"""What has happened to the arm, in words: the cause with its figures, and then the remedy."""

from collections.abc import Sequence
from typing import Any

from robot_contact_control.kernels.laws.table import mode_name
from robot_contact_control.kernels.layout.codes import Fault, GivenUp, Handover, Phase, Watcher
from robot_contact_control.kernels.layout.streams import BACK_ANGLE, BACK_DISTANCE, BACK_JOINT
from robot_contact_control.realtime.constraint_text import explain_blocking

# Each text may use the record's `value`, `limit` and `joint`. Its remedy follows the semicolon.
_FAULTS = {
    Fault.INVALID_STATE: "a time, position or velocity was not finite, or absurd; check the driver",
    Fault.INVALID_TORQUE: "a measured torque was not finite, or absurd; check the driver, or set "
    "robot.effort_source to command",
    Fault.INVALID_WRENCH: "the force sensor's reading was not finite, or absurd; check the sensor, "
    "or set sensor.use to false",
    Fault.STALE_STATE: "the joint states' clock stood still, or the loop lost the joints; check "
    "the driver",
    Fault.STALE_SENSOR: "no new force reading for {value:.3f} s, and sensor.timeout is {limit:g} s"
    "; check the sensor and its cable",
    Fault.SENSOR_BIAS: "the force sensor reads {value:.1f} N with nothing touching it, and "
    "sensor.max_bias is {limit:g} N; zero it at its driver, or set sensor.tool_mass",
    Fault.FORCE_LIMIT: "a force of {value:.1f} N, and limits.force is {limit:g} N; clear the "
    "contact, or move the target out of the surface",
    Fault.SPEED_LIMIT: "the tool moved at {value:.2f} m/s, and limits.speed allows {limit:.2f} m/s "
    "at most; check the payload, robot.adds_gravity and what pushed the arm",
    Fault.NODE_LOST: "the {joint} node ended or froze, {value:.2f} s after its last sign of life; "
    "start it again",
    Fault.STOP_REQUESTED: "a stop was requested; make sure that the cell is clear",
    Fault.STALE_TARGET: "no target wrench for {value:.2f} s; publish again",
    Fault.NUMERICAL: "the model gave no finite torque; check the description's masses and "
    "robot.armature",
    Fault.NO_SURFACE: "no surface up to {value:.4f} m beyond the given point, and "
    "the uncertainty is {limit:g} m; correct the point, or raise approach.uncertainty",
    Fault.LAW_NOT_FINITE: "the law {law} gave {joint} a torque that is not finite; correct it or "
    "its gains, or choose another mode",
    Fault.LAW_TORQUE: "the law {law} asked {value:.3g} Nm of {joint}, and over {limit:g} Nm is "
    "absurd; correct it or its gains, or choose another mode",
    Fault.LAW_ERROR: "the law {law} used an index out of range, or raised an error; correct it, "
    "or choose another mode",
    Fault.LAW_OVERRUN: "the loops of the law {law} took over {limit:g} turns in one cycle; shorten "
    "them, or choose another mode",
    Fault.LAW_RUNAWAY: "under the law {law} the arm left its reference by {limit:g} m on its own; "
    "correct the law or its gains, or call expect_contact if that is meant",
    Fault.LAW_MISSING: "the control loop lacks the law {law}, or has another version of it; start "
    "all nodes again with the same plugins, or choose another mode",
    Fault.FROZEN_STATE: "the joint state did not change for {value:.3f} s, although the arm moved "
    "or was told to; check the driver",
    Fault.STATE_MISMATCH: "{joint} is {value:.3f} rad from where its velocity or its command puts "
    "it, and {limit:.3f} rad is allowed; check the encoder and that the arm obeys",
    Fault.SATURATED_SENSOR: "an axis of the force sensor stayed at its extreme for {limit:g} s; "
    "keep forces within its range",
    Fault.SENSOR_MISMATCH: "the force sensor is {value:.1f} N off what the arm itself shows, and "
    "{limit:.1f} N is allowed; check sensor.inverted, sensor.frame and its gain",
    Fault.LATE_STATE: "the torque of {joint} swung {value:.1f} Nm about its command, and "
    "{limit:.1f} Nm is allowed; the states come late, so check the driver and robot.delay",
    Fault.NO_FORCE_FEEDBACK: "the arm was to move or press, but neither a force sensor nor its "
    "joint torques show any life; bring the sensor back, or set sensor.use to false to move in "
    "mode position without any force limit",
    Fault.UNKNOWN_LOAD: "the limp arm sank or rose by {value:.3f} m on its own; declare what it "
    "carries with set_load or robot.payload.mass, and let go of it for the first half second",
    Fault.HOLD_FAILED: "the safe hold could not tell that it was safe, at {value:.1f} N; "
    "free the arm, and declare any load",
    Fault.NOT_OBEYING: "the arm and its position command parted by {value:.4f} m, and {limit:g} m "
    "is allowed; it is paused, blocked or being moved, so resume it at its own controls",
    Fault.CLIENT_LOST: "the script that was moving the arm ended, hung or lost its connection, and "
    "limits.lease is {limit:g} s; have it wait with robot.sleep",
    Fault.STALE_GRIPPER: "the gripper's or the pad's readings did not change for {value:.2f} s "
    "under a held item; check their driver",
}
_CLOCK_GAP = (
    "no joint state for {value:.3f} s, and limits.state_timeout is {limit:g} s; check the driver "
    "and the computer's load"
)
_CLOCK_BACK = (
    "the joint states' clock ran back by {back:.3f} s; check the driver, or activate again after "
    "a simulator's reset"
)
_FROZEN_TORQUE = (
    "a measured torque did not change for {value:.3f} s, although it should have; check the "
    "driver, or set robot.effort_source to command"
)
_HANDOVERS = {
    Handover.STATE_IN_DOUBT: "the joint state cannot be believed",
    Handover.RUNAWAY: "the arm outran the safe hold",
    Handover.TRAVEL: "the arm sank, or was pushed, further than the safe hold may give way",
    Handover.NO_FORCE_FEEDBACK: "nothing measures what the arm may be pressing on",
    Handover.STILL_PRESSING: "the force stayed above limits.force",
}
_SINGULAR = "singularity"
_IGNORING = (
    "a stream ran into a hold, and is ignored; bring its target within "
    f"{1e3 * BACK_DISTANCE:.0f} mm and {BACK_ANGLE} rad of the tool or {BACK_JOINT} rad of each "
    "joint, and its wrench or velocity to zero"
)


def given_up(record: Any) -> str:
    """Return the parts of the target that the joints cannot reach, in words; else nothing."""
    bits = int(record["given_up"])
    return " and ".join(part.name.lower() for part in GivenUp if bits & part) if bits else ""


def limited_by(record: Any, joint_names: Sequence[str]) -> str:
    """Return the joint that is to blame for that, or else `singularity`; or nothing."""
    if not record["given_up"]:
        return ""
    return joint_names[record["limiting_joint"]] if record["limiting_joint"] >= 0 else _SINGULAR


def explain(record: Any, joint_names: Sequence[str]) -> str:
    """Return what there is to say about a `Record`'s fault, reflex or target; else nothing."""
    if record["fault"]:
        return _explain_fault(record, joint_names)
    if record["phase"] == Phase.REFLEX:
        force = f" of up to {record['cause_value']:.1f} N" if record["cause_value"] else ""
        return (
            f"an unexpected contact{force}; clear it, or announce it with expect_contact if it is "
            "meant, then call reset"
        )
    if blocking := explain_blocking(record, joint_names):
        return blocking
    distance, angle = record["shortfall"], record["shortfall_angle"]
    short = [f"{1e3 * distance:.0f} mm"] * bool(distance) + [f"{angle:.2f} rad"] * bool(angle)
    if record["ignoring"]:
        return _IGNORING
    parts, cause = given_up(record), limited_by(record, joint_names)
    if short or parts:
        reasons = [f"the target is out of reach by {' and '.join(short)}"] * bool(short)
        if parts:
            at_end = f"{cause} is at the end of its range"
            why = "the arm is stretched out or singular" if cause == _SINGULAR else at_end
            reasons.append(f"{why}, which gives up the target's {parts}")
        return f"{', as '.join(reasons)}; send one within the workspace and the joints' ranges"
    if record["led_away"]:
        return (
            f"the tool has been led {1e3 * record['led_away']:.0f} mm from its target, and no "
            "spring brings it back; raise admittance.stiffness, or change the mode"
        )
    return ""


def _explain_fault(record: Any, joint_names: Sequence[str]) -> str:
    fault, value, place = Fault(record["fault"]), record["cause_value"], record["cause_joint"]
    text = _FAULTS[fault]
    if fault == Fault.STALE_STATE and value:
        text = _CLOCK_GAP if value > 0 else _CLOCK_BACK
    elif fault == Fault.INVALID_TORQUE and value:
        text = _FROZEN_TORQUE
    names = [w.name.lower() for w in Watcher] if fault == Fault.NODE_LOST else joint_names
    joint = names[place] if 0 <= place < len(names) else "a joint"
    limit, law = record["cause_limit"], mode_name(record)
    text = text.format(value=value, back=-value, limit=limit, joint=joint, law=law)
    text += ", then call reset"
    if why := _HANDOVERS.get(Handover(record["cause_detail"])):
        text += f". The arm's own stop has taken over, because {why}"
    return text
