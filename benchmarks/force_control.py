"""Force control: wiping error on the realistic plant, and the admittance's settling time."""

import numpy as np
from rig import ARMS, HOME, Rig, parse_seeds, table

PRESS = [0, 0, -10, 0, 0, 0]
RADIUS, SPEED = 0.05, 0.05  # m, m/s


def touch_down(rig, wrench=PRESS, timeout=4.0):
    """Command a force, and run until the controller feels the surface and has settled on it."""
    rig.run(0.2)
    rig.controller.set_target(wrench=wrench)
    for _ in rig.cycles(timeout):
        if rig.out.in_contact:
            break
    rig.run(0.3)


def wipe_forces(arm, seed, stiffness, sensor, kind="realistic", parameters=None, **options):
    """The true normal force during one lap of a circle, from 1.5 s after the sliding starts."""
    surface = table(0.012, stiffness=stiffness)
    parameters = {"mode": "hybrid", **(parameters or {})}
    rig = Rig(arm, kind, seed, parameters, [surface], sensor, **options)
    touch_down(rig)
    forces = []
    for t in rig.cycles(1.5 + 2 * np.pi * RADIUS / SPEED):
        angle = SPEED / RADIUS * t
        if round(t * 1000) % 5 == 0:
            circle = RADIUS * np.array([np.cos(angle) - 1, np.sin(angle), 0])
            rig.controller.set_target(position=HOME + circle)
        if t > 1.5:
            forces.append(rig.force[2])
    return np.array(forces)


def wipe_error(*arguments, **options):
    return float(np.sqrt(np.mean((wipe_forces(*arguments, **options) - 10) ** 2)))


def admittance_settling(arm, stiffness, interface="effort"):
    """Seconds from the touch until the force stays within 5% of 10 N, on the ideal plant."""
    parameters = {
        "mode": "admittance",
        "admittance.mass": [10, 10, 10, 1, 1, 1],
        "admittance.damping": [2000, 2000, 2000, 20, 20, 20],
        "robot.command_interface": interface,
    }
    surface = table(0.002, stiffness=stiffness)
    rig = Rig(arm, "ideal", 0, parameters, [surface], True, command_interface=interface)
    rig.run(0.1)
    rig.controller.set_target(wrench=PRESS)
    force = rig.run(2.0, lambda rig: rig.force[2])
    unsettled = np.flatnonzero(np.abs(force - 10) > 0.5)[-1] + 1
    return (unsettled - np.flatnonzero(force)[0]) * 1e-3 if unsettled < len(force) else np.inf


def main():
    seeds = parse_seeds(__doc__, "plants", 10)
    for arm in ARMS:
        print(f"{arm}: N RMS while wiping at 10 N, median/worst of {len(seeds)} plants")
        for stiffness in (1e4, 1e5, 1e6):
            cells = []
            for label, sensor in (("sensor", True), ("sensorless", False)):
                errors = [wipe_error(arm, seed, stiffness, sensor) for seed in seeds]
                cells.append(f"{label} {np.median(errors):.2f}/{np.max(errors):.2f}")
            print(f"  {stiffness:.0e} N/m: {', '.join(cells)}", flush=True)
        for stiffness in (1e5, 1e6):
            for interface in ("effort", "position"):
                ms = 1e3 * admittance_settling(arm, stiffness, interface)
                print(f"  admittance by {interface} on {stiffness:.0e} N/m settles in {ms:.0f} ms")


if __name__ == "__main__":
    main()
