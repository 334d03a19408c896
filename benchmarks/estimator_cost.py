"""What the estimators, the chatter detector and the tank add to a cycle of wiping."""

from time import perf_counter_ns

import numpy as np
from estimators import HYBRID
from force_control import PRESS
from rig import ARMS, HOME, Rig, table

from robot_contact_control.errors import RunError

ON = {"hybrid.follow_surface": True, "tank.capacity": 100.0}
OFF = {"detector.estimators": False, "chatter.reaction": "none"}
CYCLES, SETTLED, TURN = 4000, 1000, 100
STRIDE = np.array([0, 5e-5, 0])  # m per cycle


def medians(arm):
    """Return the µs of `Controller.step`, off and on. Both take turns on one wipe's readings."""
    wiping, *timed = (
        Rig(arm, parameters=HYBRID | values, bodies=[table(0.001)], sensor=True)
        for values in (ON, OFF, ON)
    )
    targets = HOME + np.maximum(np.arange(CYCLES) - SETTLED, 0)[:, None] * STRIDE
    for rig in (wiping, *timed):
        rig.controller.set_target(wrench=PRESS)
    readings = []
    for target in targets:
        wiping.controller.set_target(position=target)
        readings.append(wiping.measured)
        wiping.step()
    took = np.zeros((CYCLES, len(timed)))
    for turn in np.arange(CYCLES).reshape(-1, TURN):  # cycle by cycle, the second has warm caches
        for column, rig in enumerate(timed):
            for cycle in turn:
                m = readings[cycle]
                rig.controller.set_target(position=targets[cycle])
                before = perf_counter_ns()
                rig.out = rig.controller.step(m.time, m.q, m.v, m.torque, m.wrench)
                took[cycle, column] = perf_counter_ns() - before
    if any(rig.out.phase != "contact" for rig in (wiping, *timed)):
        raise RunError("the wipe did not end in contact")
    return np.median(took[SETTLED:], axis=0) / 1e3


if __name__ == "__main__":
    for name in ARMS:
        off, on = medians(name)
        print(f"{name}: off {off:.1f} µs, on {on:.1f} µs, {on / off - 1:+.0%}")
