"""What the estimators, the chatter detector and the tank add to a cycle of wiping."""

import numpy as np
from estimators import HYBRID
from force_control import PRESS
from rig import ARMS, HOME, Rig, table

from robot_contact_control.bench.compute import Leg, take_turns, timed
from robot_contact_control.errors import RunError

ON = {"hybrid.follow_surface": True, "tank.capacity": 100.0}
OFF = {"detector.estimators": False, "chatter.reaction": "none"}
LEG = 100  # cycles
SETTLING, SLIDING = 10, 30  # legs
STRIDE = np.array([0, 0.005, 0])  # m per leg


def pressing(arm, values):
    rig = Rig(arm, parameters=HYBRID | values, bodies=[table(0.001)], sensor=True)
    rig.controller.set_target(wrench=PRESS)
    return rig


def medians(arm):
    """Return the µs of `Controller.step`, off and on. Both take turns on one wipe's readings."""
    wiping, legs = pressing(arm, ON), []
    for strides in [0] * SETTLING + list(range(1, SLIDING + 1)):
        legs.append(leg := Leg(HOME + strides * STRIDE, []))
        wiping.controller.set_target(position=leg.target)
        for _ in range(LEG):
            leg.measurements.append(wiping.measured)
            wiping.step()
    controllers = {"off": pressing(arm, OFF).controller, "on": pressing(arm, ON).controller}
    contenders = {name: timed(c.step, c.set_target) for name, c in controllers.items()}
    take_turns(legs[:SETTLING], contenders)
    timings = take_turns(legs[SETTLING:], contenders)
    m = wiping.measured
    ends = [c.step(m.time, m.q, m.v, m.torque, m.wrench) for c in controllers.values()]
    if any(out.phase != "contact" for out in (wiping.out, *ends)):
        raise RunError("the wipe did not end in contact")
    return timings["off"].median, timings["on"].median


if __name__ == "__main__":
    for name in ARMS:
        off, on = medians(name)
        print(f"{name}: off {off:.1f} µs, on {on:.1f} µs, {on / off - 1:+.0%}")
