"""Sensorless detection on the realistic plant: latency of hits, slow pushes and false alarms."""

import argparse

import numpy as np
from rig import ARMS, HOME, Rig, table

SPEEDS = (0.02, 0.1, 0.25, 0.5)
PUSH_RATE = 2.0  # N/s
_WATCHING = {"reaction.on_contact": "none", "limits.speed": 0.5 / 0.95}


def hit_latency(arm, seed, speed, detector="dual", kind="realistic"):
    """Seconds from the first true touch of a 1e5 N/m table until the cycle that flags it."""
    gap = 0.02 + 0.2 * speed
    parameters = {"limits.speed": speed / 0.95, "detector.type": detector, "limits.force": 2000}
    rig = Rig(arm, kind, seed, parameters, [table(gap)])
    rig.run(0.3)
    rig.controller.set_target(position=HOME - [0, 0, gap + 0.2])
    touched = None
    for _ in range(5000):
        now = rig.time
        if rig.step().in_contact:
            return np.nan if touched is None else now - touched
        if touched is None and rig.plant.truth().peak_force > 0:
            touched = now  # the start of the period in which it happened
    return np.inf


def slow_push(arm, seed, direction=None, detector="dual"):
    """The force at which a push that grows by 2 N/s on the resting tool is flagged."""
    if direction is None:
        direction = np.random.default_rng(seed).normal(size=3)
    direction = np.append(direction / np.linalg.norm(direction), np.zeros(3))
    rig = Rig(arm, seed=seed, parameters={"detector.type": detector})
    if rig.run(1.0, lambda rig: rig.out.in_contact).any():
        return np.nan
    for t in rig.cycles(15):
        if rig.out.in_contact:
            return PUSH_RATE * t
        rig.plant.push(PUSH_RATE * t * direction)
    return np.inf


def false_alarms(arm, seed, duration, detector="dual", kind="realistic", parameters=None):
    """Contacts flagged in random point-to-point motion, with pauses and changes of mind."""
    random = np.random.default_rng([seed, 1])
    rig = Rig(arm, kind, seed, {**_WATCHING, "detector.type": detector, **(parameters or {})})
    alarms, before = 0, False
    while rig.time < duration:
        turn = random.uniform(-0.25, 0.25, 3)
        orientation = np.array([1.0, turn[0], turn[1], turn[2]])
        rig.controller.set_target(
            position=HOME + random.uniform([-0.15, -0.3, -0.15], [0.12, 0.3, 0.2]),
            orientation=orientation / np.linalg.norm(orientation),
        )
        speed = random.choice([0.02, 0.1, 0.25, 0.5, 0.5, 0.5])
        for _ in rig.cycles(random.uniform(0.3, 2.5)):
            alarms += rig.out.in_contact and not before
            before = rig.out.in_contact
        if speed != rig.controller.parameters["limits.speed"] and not rig.out.fault:
            rig.controller.set_parameters({"limits.speed": speed / 0.95})
        if rig.out.fault:
            raise RuntimeError(f"{rig.out.fault} in free motion at {rig.time:.3f} s")
    return alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--plants", type=int, default=20)
    parser.add_argument("--free-time", type=float, default=600, help="seconds, over all plants")
    parser.add_argument("--detector", default="dual")
    parser.add_argument("--arms", nargs="+", default=ARMS)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.plants)
    for arm in options.arms:
        print(f"{arm}, {options.detector} detector, median/worst of {len(seeds)} plants")
        for speed in SPEEDS:
            ms = 1e3 * np.array([hit_latency(arm, s, speed, options.detector) for s in seeds])
            early = f" ({np.isnan(ms).sum()} flagged before the touch)" * int(np.isnan(ms).any())
            print(f"  hit at {speed} m/s: {np.nanmedian(ms):.0f}/{np.nanmax(ms):.0f} ms{early}")
        for name, direction in (("any way", None), ("up", [0, 0, 1]), ("down", [0, 0, -1])):
            newtons = [slow_push(arm, seed, direction, options.detector) for seed in seeds]
            print(f"  slow push, {name}: {np.median(newtons):.1f}/{np.max(newtons):.1f} N")
        each = options.free_time / len(seeds)
        alarms = sum(false_alarms(arm, seed, each, options.detector) for seed in seeds)
        flexible = sum(false_alarms(arm, s, each / 5, options.detector, "flexible") for s in seeds)
        print(f"  false alarms in {options.free_time / 5:.0f} s on the flexible plant: {flexible}")
        print(f"  false alarms in {options.free_time:.0f} s: {alarms}", flush=True)


if __name__ == "__main__":
    main()
