"""Runs one case until nothing more can happen, and has it judged."""

import math
import time
from dataclasses import dataclass

import numpy as np

from campaign.draw import BEGIN, draw
from campaign.faults import START, BadInput, Load
from campaign.judge import GRACE, Finding, measure
from campaign.loop import Loop
from campaign.timeline import timeline
from robot_contact_control import ContactControlError

_CHUNK = 0.1  # s
_STILL = 2e-4, 0.5  # m and N within a chunk
_BRAKED = 0.2  # s under the plant's stop that show enough
_LONGEST = 5.0  # s after the last event, for an arm that does not come to rest
_LONGEST_RUN = 12.0  # s


@dataclass(frozen=True)
class Result:
    seed: int
    case: str
    faulty: bool
    end: str  # running, hold or stop
    findings: list
    cpu: float
    timeline: str = ""

    @property
    def violations(self):
        return [finding for finding in self.findings if finding.violated]


def run_seed(seed, trace=False):
    return run_case(draw(seed), trace)


def run_case(case, trace=False):
    began, activity = time.process_time(), case.activity
    hung = sum(f.mass for f in case.faults if isinstance(f, Load) and f.at == START)
    loop = Loop(
        *(case.arm, case.interface, case.settings),
        bodies=[activity.obstacle.body] if activity.obstacle else [],
        q0=case.q0,
        seed=case.seed,
        load=activity.load + hung,
        declared=activity.load,
        epoch=case.epoch,
    )
    try:
        findings = _with_faults(loop, case) if case.faults else _without_fault(loop, activity)
    except ContactControlError as error:  # a command that is not finite, or a plant that diverged
        findings = [Finding("error", 1, 0, "", loop.time, str(error))]
    findings += measure(loop.history(), loop.bounds(**_facts(case)))
    end = "stop" if loop.stopped else "hold" if loop.latched else "running"
    cpu, lines = time.process_time() - began, timeline(loop) if trace else ""
    return Result(case.seed, str(case), bool(case.faults), end, findings, cpu, lines)


def _facts(case):
    facts = {"gain": 1.0, "offset": 0.0}
    if obstacle := case.activity.obstacle:
        facts |= {"touching": obstacle.touching, "mass": obstacle.mass}
        facts["stiffness"] = obstacle.body.stiffness
    for fault in case.faults:
        if case.interface.sensor_only and isinstance(fault, BadInput) and fault.signal == "wrench":
            if fault.kind == "scale":
                facts["gain"] *= min(fault.size, 1.0)
            elif fault.kind == "offset":
                facts["offset"] += abs(fault.size)
    return facts


def _client(loop, activity, wait):
    """Give the activity's commands, through a hold too, but none after a reset has ended it."""
    yield wait
    end, script = loop.time + activity.duration, activity.script(loop)
    loop.idle = False
    loop.note(activity.label)
    try:
        while not loop.idle and (sleep := next(script, None)) is not None:
            yield sleep
    except ContactControlError as refusal:
        loop.note(f"refused: {refusal}")
    yield max(0.0, end - loop.time)


def _hand(loop, activity):
    yield BEGIN + 0.02
    if activity.hand:
        yield from activity.hand(loop)


def _without_fault(loop, activity):
    client = loop.start(_client(loop, activity, BEGIN))
    loop.start(_hand(loop, activity))
    if activity.collides:
        _settle(loop, client, [])
    else:
        loop.run(BEGIN + activity.duration)
    history, period = loop.history(), loop.plant.period
    alarms = history.latched & ~(activity.collides & (np.cumsum(history.force) > 0))
    if alarms.any():
        at = int(np.argmax(alarms))
        cause = loop.outputs[at].fault or loop.outputs[at].phase
        return [Finding("false_alarm", 1, 0, "", at * period, cause)]
    shortfall = activity.shortfall(loop)
    return [Finding("unfinished", bool(shortfall), 0, "", loop.time, shortfall)]


def _with_faults(loop, case):
    client = loop.start(_client(loop, case.activity, BEGIN))
    others = [loop.start(fault.act(loop)) for fault in case.faults]
    _settle(loop, client, [*others, loop.start(_hand(loop, case.activity))])
    if case.operator and loop.latched:
        client.close()
        loop.note("the operator resets")
        loop.reset()
        retry = case.operator == "retry"
        _settle(loop, loop.start(_client(loop, case.activity, BEGIN)) if retry else None, [])
    return []


def _settle(loop, client, others):
    """Run until the actors are done, the grace is over, and the arm and its force are still."""
    limit, done = loop.settings["limits.force"], 0.0
    while loop.time < _LONGEST_RUN:
        points, force = loop.points, loop.force
        loop.run(_CHUNK)
        if any(map(loop.running, others)):
            continue
        if loop.running(client) and not (loop.latched or loop.idle):
            done = loop.time
            continue
        if loop.time - loop.changed < (_BRAKED if loop.stopped else GRACE + _CHUNK / 2):
            continue
        still = np.abs(loop.points - points).max() < _STILL[0] or (loop.led and not loop.force)
        steady = math.isclose(loop.force, force, abs_tol=_STILL[1]) and loop.force <= limit
        if (still and (steady or loop.stopped)) or loop.time - max(loop.changed, done) > _LONGEST:
            return
