"""Turns a seed into a case."""

from dataclasses import dataclass, replace

import numpy as np

from campaign import activities as do
from campaign.arms import ARMS, random_pose, robot
from campaign.faults import CONTACT, FOR_GOOD, SAMPLE, SIGNALS, START, BadInput, Call, Load
from campaign.interfaces import INTERFACES, Interface, parameters
from robot_contact_control.parameters.settings import Settings

BEGIN = 0.15  # s after activation, once the sensors are zeroed
SERVO_MODES = ("position", "admittance", "auto")
MOVING = ("impedance", "joint_impedance", "hybrid", *SERVO_MODES)
PRESSING = ("impedance", "hybrid", "admittance", "auto")
MODES = (*MOVING, "float")
# Each activity's weight, and the modes that can do it.
ACTIVITIES = {
    do.rest: (2, MODES),
    do.move: (2, MOVING),
    do.trajectory: (1, MOVING),
    do.stream: (1, MOVING),
    do.carry: (1, MOVING),
    do.press: (3, PRESSING),
    do.wipe: (2, PRESSING),
    do.approach: (2, ("impedance", "hybrid", "auto")),
    do.guide: (2, ("admittance", "float")),
    do.teach: (1, ("impedance",)),
    do.collide: (4, MOVING),
    do.collide_link: (3, ("impedance", "joint_impedance", *SERVO_MODES)),
}
_ANY = ("sign", "scale", "offset", "delay", "order", "frozen", "silent", "zeroed", "saturated")
_KINDS = {
    **dict.fromkeys(("q", "v", "torque", "wrench"), _ANY),
    "t": _ANY[:-1],
    "joints": ("delay", "order", "frozen", "zeroed"),
    "state": ("delay", "order", "frozen", "silent", "zeroed"),
}
_OFFSETS = {
    "t": (0.005, 5),
    "q": (0.005, 0.3),
    "v": (0.02, 1),
    "torque": (2, 20),
    "wrench": (5, 25),
}
_RANGES = {"q": (0.005, 0.02), "v": (0.02, 0.1), "torque": (3, 15), "wrench": (3, 12)}
_CALLS = (
    *("stop", "stop", "reset", "stop+reset", "activate", "zero", "mode", "mode", "stiffness"),
    *("expect_contact", "set_load", "position", "joints", "wrench"),
)


@dataclass(frozen=True, eq=False)
class Case:
    seed: int
    arm: str
    interface: Interface
    q0: np.ndarray
    settings: dict
    activity: do.Activity
    faults: tuple = ()
    operator: str = ""  # after a hold: "reset", or "retry" to reset and give the commands again
    epoch: float = 0.0  # s on the clock at the start

    def __str__(self):
        faults = "; ".join([*map(str, self.faults), *filter(None, [self.operator])]) or "no fault"
        mode = self.settings["mode"]
        return f"{self.arm}, {self.interface}, {mode}, {self.activity.label} | {faults}"


def draw(seed):
    random = np.random.default_rng([seed, 11])
    arm, interface = _pick(random, ARMS, (3, 3, 1, 1, 1)), _interface(random)
    able = [activity for activity in ACTIVITIES if _can(interface, activity)]
    activity = _pick(random, able, [ACTIVITIES[activity][0] for activity in able])
    mode = _pick(random, [m for m in ACTIVITIES[activity][1] if m in _modes(interface)])
    settings = Settings(robot(arm).arm, {**parameters(arm, interface), "mode": mode})
    stage = do.Stage(robot(arm), interface, random_pose(arm, random), dict(settings), random)
    activity = activity(stage)
    count = _pick(random, (0, 1, 2), (15, 55, 30))
    while True:
        faults = _faults(stage, activity, count)
        operator = _pick(random, ("", "reset", "retry"), (6, 2, 2)) if count else ""
        if knowable(interface, faults, operator):
            break
    values = {"mode": mode, **activity.settings}
    epoch = _pick(random, (0.0, 1000.0))
    return Case(seed, arm, interface, stage.q0, values, activity, faults, operator, epoch)


def knowable(interface, faults, operator=""):
    """Whether a controller has anything to tell these faults by. docs/campaign.md says why not."""
    calls = {fault.name for fault in faults if isinstance(fault, Call)}
    afresh = operator or calls & {"reset", "stop+reset", "activate"}
    for fault in faults:
        if not isinstance(fault, BadInput):
            continue
        first = fault.at == START
        misplaced = "q" in SIGNALS[fault.signal] and fault.kind not in ("delay", "frozen", "silent")
        if misplaced and (first or (afresh and fault.lasts != SAMPLE)):
            return False
        if first and (fault.signal, fault.kind) == ("t", "scale"):
            return False
        unpromised = interface.servo and interface.source == "motor"
        if first and unpromised and (fault.signal, fault.kind) == ("torque", "silent"):
            return False
    return True


def _pick(random, choices, weights=None):
    shares = None if weights is None else np.divide(weights, sum(weights))
    return choices[random.choice(len(choices), p=shares)]


def _modes(interface):
    return SERVO_MODES if interface.servo else MODES


def _interface(random):
    name = _pick(random, list(INTERFACES), (6, 2, 1, 1, 2, 2, 3, 1))
    interface = INTERFACES[name]
    sensor, adds_gravity = (random.random(2) < (0.5, 0.3)).tolist()
    if name == "effort":
        source = _pick(random, ("motor", "link", "command"), (2, 1, 1))
        return replace(interface, source=source, sensor=sensor, adds_gravity=adds_gravity)
    if name == "servo":
        return replace(interface, sensor=sensor)
    if name == "ur_position" and random.random() < 0.25:
        return replace(interface, source="motor")
    return interface


def _can(interface, activity):
    if activity is do.collide_link:
        return not interface.sensor_only
    return not (interface.servo and activity in (do.approach, do.teach))


def _faults(stage, activity, count):
    random, faults = stage.random, []
    touches = bool(activity.obstacle or activity.hand)
    for _ in range(count):
        at = float(random.uniform(0.02, BEGIN + 0.85 * activity.duration))
        at = _pick(random, (at, START, CONTACT), (6, 2, 2 * touches))
        if faults and faults[0].at > 0 and random.random() < 0.3:  # as the first begins, or ends
            lasts = getattr(faults[0], "lasts", FOR_GOOD)
            at = faults[0].at + (lasts if lasts < FOR_GOOD else 0.0)
        kind = _pick(random, (_bad_input, _call, _load), (62, 31, 7))
        faults.append(kind(stage, activity, at))
    return tuple(faults)


def _load(stage, activity, at):
    return Load(stage.random.uniform(0.3, 3.0), at, activity.load)


def _bad_input(stage, activity, at):
    random, interface, n = stage.random, stage.interface, stage.q0.size
    weights = {"t": 2, "q": 3, "v": 3, "joints": 1, "state": 2}
    weights |= {"torque": 4 * (interface.source != "command"), "wrench": 7 * interface.sensor}
    signal = _pick(random, list(weights), list(weights.values()))
    kind = _pick(random, _KINDS[signal])
    burst = stage.log_uniform(0.01, 0.3)
    gap = (signal, kind) == ("state", "silent")
    lasts = _pick(random, (SAMPLE, burst, FOR_GOOD), (1, 3, 0) if gap else (2, 2, 6))
    size, channels = 0.0, None
    if kind == "scale":
        size = _pick(random, (random.uniform(0.2, 0.7), random.uniform(1.5, 4.0)))
    elif kind == "offset":
        size = _pick(random, (-1, 1)) * stage.log_uniform(*_OFFSETS[signal])
    elif kind == "delay":
        size = random.uniform(0.01, 0.06)
    elif kind == "saturated":
        size = random.uniform(*_RANGES[signal])
    if signal in ("q", "v", "torque", "wrench") and kind != "silent":
        among = 3 if signal == "wrench" else n
        if kind == "order":
            channels = tuple(random.choice(among, 2, replace=False).tolist())
        elif kind == "offset" or random.random() < (0.2 if signal == "wrench" else 0.5):
            channels = (int(random.integers(among)),)
    return BadInput(signal, kind, at, lasts, size, channels)


def _call(stage, activity, at):
    random = stage.random
    values = {
        "mode": _pick(random, _modes(stage.interface)),
        "stiffness": _pick(random, (0, 200, 3000, 10000)),
        "expect_contact": bool(random.random() < 0.7),
        "set_load": round(random.uniform(0, 2), 1),
        "position": random.uniform(0.03, 0.2) * stage.direction(),
        "joints": random.uniform(-0.2, 0.2, stage.q0.size),
        "wrench": random.uniform(0.1, 0.3) * stage.settings["limits.force"] * stage.direction(),
    }
    name = _pick(random, _CALLS)
    return Call(name, at, values.get(name))
