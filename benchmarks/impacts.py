"""Guarded approach, wiping from very soft to very hard, and the calming of chatter."""

from dataclasses import dataclass, replace

import numpy as np
from force_control import touch_down, wipe_forces
from rig import ARMS, HOME, Rig, parse_seeds, table
from scipy.ndimage import uniform_filter1d

STABLE = {
    "hybrid": {"mode": "hybrid"},
    "admittance": {
        "mode": "admittance",
        "robot.command_interface": "position",
        "admittance.selected_axes": [0, 0, 1, 0, 0, 0],
        "admittance.damping": [3000, 3000, 3000, 10, 10, 10],
    },
}
UNSTABLE = {
    "hybrid": {"robot.delay": 0.0, "hybrid.damping_rate": 200},
    "admittance": {"admittance.damping": [300, 300, 300, 10, 10, 10]},
}
DROPS = (0.0003, 0.001, 0.003)
SECOND_TOUCHES = (
    {"speed": 0},
    {"speed": 0.01},
    {"speed": 0.05},
    {"speed": 0, "sensor": False},
    {"speed": 0, "force": 40},
)


@dataclass
class Approach:
    settled: float  # s from the command until the force stays within 1 N of 10 N
    peak: float  # N
    lost: int  # times that the contact was lost
    fault: str | None


def guarded_approach(arm, seed, stiffness, misplaced=None, sensor=True):
    """Approach a table that is said to be 15 cm below, and is up to 3 mm off."""
    if misplaced is None:
        misplaced = np.random.default_rng([seed, 2]).uniform(-0.003, 0.003)
    rig = Rig(arm, seed=seed, bodies=[table(0.15 + misplaced, stiffness=stiffness)], sensor=sensor)
    rig.run(0.15)
    rig.controller.approach(HOME - [0, 0, 0.15], [0, 0, -1])
    seen = rig.run(3.2, lambda rig: (rig.force[2], rig.plant.truth().peak_force))
    force = seen[:, 0]
    settled = (np.flatnonzero(np.abs(force - 10) > 1)[-1] + 1) * 1e-3
    lost = int(np.sum(np.diff((force > 0).astype(int)) < 0))
    return Approach(settled, seen[:, 1].max(), lost, rig.out.fault)


def second_touch(arm, seed, drop, speed, force=10, sensor=True):
    """Take a table of 1e6 N/m from under a guarded press that slides at `speed`.

    Return the force and its peak in each cycle since. There is another table, `drop` lower.
    """
    upper, lower = table(0.005, stiffness=1e6), table(0.005 + drop, stiffness=1e6)
    values = {"approach.force": force, "approach.force_limit": 2 * force, "limits.force": 1000}
    bodies = [upper, replace(lower, name="lower")]
    rig = Rig(arm, seed=seed, parameters=values, bodies=bodies, sensor=sensor)
    rig.run(0.15)
    rig.controller.approach(HOME - [0, 0, 0.005], [0, 0, -1])
    rig.run(2.0)
    if speed:
        rig.controller.set_parameters({"limits.speed": speed})
        rig.controller.set_target(position=HOME + [0, 0.28, 0])
        rig.run(1.2)
    rig.plant.remove("table")
    return rig.run(1.0 + drop / 0.003, lambda rig: (rig.force[2], rig.plant.truth().peak_force)).T


def wide_wipe_error(arm, seed, stiffness):
    """N RMS with a sensor, from 2 s after the sliding starts."""
    return float(np.sqrt(np.mean((wipe_forces(arm, seed, stiffness, True)[500:] - 10) ** 2)))


def chatter(arm, seed, law, reaction="calm", kind="realistic"):
    """Wipe a table, switch to unstable gains, and return the rig and each cycle's force since."""
    parameters = {**STABLE[law], "chatter.reaction": reaction, "limits.force": 1000}
    interface = parameters.get("robot.command_interface", "effort")
    surface, flaws = table(0.006, damping_ratio=0.02), {"delay": 0.008}
    rig = Rig(
        arm,
        kind,
        seed=seed,
        parameters=parameters,
        bodies=[surface],
        sensor=True,
        flaws=flaws,
        command_interface=interface,
    )
    touch_down(rig)
    rig.controller.set_parameters({"limits.speed": 0.04})
    rig.controller.set_target(position=HOME + [0, 0.2, 0])
    rig.run(0.7)
    rig.controller.set_parameters(UNSTABLE[law])
    return rig, rig.run(2.5, lambda rig: rig.force[2])


def chatter_duration(force):
    """Seconds from the first swing of over 4 N about the mean of 100 ms, until the last."""
    wild = np.flatnonzero(np.abs(force - uniform_filter1d(force, 100)) > 4)
    return (wild[-1] - wild[0]) * 1e-3 if len(wild) else 0.0


def main():
    seeds = parse_seeds(__doc__, "plants", 10)
    for arm in ARMS:
        print(f"{arm}, worst of {len(seeds)} plants")
        for stiffness in (1e4, 1e5, 1e6):
            offsets = np.linspace(-0.003, 0.003, len(seeds))
            runs = [
                guarded_approach(arm, s, stiffness, x) for s, x in zip(seeds, offsets, strict=True)
            ]
            settled, peak = max(r.settled for r in runs), max(r.peak for r in runs)
            lost = sum(r.lost > 0 or r.fault is not None for r in runs)
            print(
                f"  approach to {stiffness:.0e} N/m: holds after {settled:.2f} s, "
                f"peak {peak:.1f} N, contact lost in {lost} runs",
                flush=True,
            )
        for case in SECOND_TOUCHES:
            peaks = [max(second_touch(arm, s, d, **case)[1].max() for s in seeds) for d in DROPS]
            print(f"  second touch, {case}: {np.round(peaks, 1)} N after {DROPS} m", flush=True)
        for stiffness in (1e3, 1e7):
            worst = max(wide_wipe_error(arm, seed, stiffness) for seed in seeds)
            print(f"  wiping on {stiffness:.0e} N/m: {worst:.2f} N RMS", flush=True)
        for law in UNSTABLE:
            runs = [chatter(arm, seed, law) for seed in seeds]
            worst = max(chatter_duration(force) for _, force in runs)
            reported = sum(rig.out.chatter is not None for rig, _ in runs)
            print(f"  unstable {law}: calm after {worst * 1e3:.0f} ms, reported in {reported} runs")


if __name__ == "__main__":
    main()
