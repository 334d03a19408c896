"""Sensorless touch through a warm-up, beside a plain momentum observer on the same signals.

    python benchmarks/adaptation.py [--minutes 60] [--plants 6] [--arms NAME ...]

Each plant starts cold and uncalibrated, and moves at random. Every other one has joint torque
sensors. Then it hits a table, is pushed, and wipes. The plain observer gets, for each joint, the
lowest fixed threshold that raises no alarm in that very motion, and the gain that suits each test.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pinocchio as pin
from fences.truth import subject
from rig import Rig
from scipy.signal import lfilter

from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.scene import Body

ARMS = ("arm6", "arm7", "ur10_robot")
HIT_SPEEDS = (0.1, 0.02)  # m/s
PUSH_RATE, HELD_FORCE, HELD_TIME = 1.0, 10.0, 60.0  # N/s, N, s
PLAIN_GAINS = (25.0, 100.0, 400.0)  # rad/s
_FRICTION = {"ur10_robot": ((6, 6, 3, 1, 1, 1), (10, 10, 5, 1.5, 1.5, 1.5))}  # its URDF has none
_TABLE = 0.24  # m below the tool's home
_STRONGEST_PUSH = 20.0  # N
_PERIOD = 0.001


class Trial:
    """One plant, whose friction falls by 30% with the time constant `warm_up`."""

    def __init__(self, arm, seed, link, kind="realistic", warm_up=600.0, parameters=None):
        it = subject(arm)
        n = self.joints = len(it.home)
        coulomb, viscous = _FRICTION.get(arm, (it.arm.coulomb, it.arm.viscous))
        self.home, self.rotation = it.kinematics.tool_pose(it.home)
        values = {
            "reaction.on_contact": "none",
            "limits.force": 2000,
            "robot.effort_source": "link" if link else "motor",
            "robot.friction.coulomb": coulomb,
            "robot.friction.viscous": viscous,
            **(parameters or {}),
        }
        gearbox = replace(draw(kind, seed, n).gearbox, warmth=0.0, warm_up_time=warm_up)
        self.rig = Rig(
            it.arm,
            kind,
            seed,
            values,
            [Body("table", "box", (0.2, 0.2, 0.1), self.home - [0, 0, _TABLE + 0.05])],
            q0=it.home,
            armature=it.armature,
            flaws={"gearbox": gearbox},
            coulomb=coulomb,
            viscous=viscous,
            link_sensors=link,
        )
        self.random = np.random.default_rng([seed, 18])
        block = self.rig.controller.cycle.block
        observer, self._record = block.state.observer, block.output
        self._raw, self._slip = observer.raw[:n], observer.slip[:n]
        self._coulomb = np.zeros(n) if link else np.array(coulomb)
        self.balances = []  # what a plain observer filters
        self.run(0.3)

    def step(self):
        out = self.rig.step()
        self.balances.append((self._raw + self._coulomb * self._slip).tobytes())
        return out

    def run(self, duration):
        for _ in range(round(duration / _PERIOD)):
            out = self.step()
        if out.fault:
            raise RuntimeError(f"{out.fault} at {self.rig.time:.3f} s")
        return out

    def aim(self, offset, speed, turn=(0.0, 0.0, 0.0)):
        rotation = pin.exp3(np.array(turn)) @ self.rotation
        self.rig.controller.set_parameters({"limits.speed": speed / 0.95})
        self.rig.controller.set_target(self.home + offset, pin.Quaternion(rotation).coeffs())

    def aim_anywhere(self, speed):
        offset = self.random.uniform([-0.15, -0.3, -0.12], [0.12, 0.3, 0.2])
        self.aim(offset, speed, self.random.uniform(-0.5, 0.5, 3))

    def wander(self, duration):
        """Move between random poses, with pauses and changes of mind. Return the false alarms."""
        before, end = self._record.contacts, self.rig.time + duration
        while self.rig.time < end:
            if self.random.random() < 0.1:
                self.run(1.0)
                mode = self.random.choice(["impedance", "position", "joint_impedance"])
                self.rig.controller.set_parameters({"mode": str(mode)})
            self.slow_down(self.random.choice([0.02, 0.1, 0.25, 0.5, 0.5, 0.5]))
            self.run(self.random.uniform(0.3, 2.5))
        return int(self._record.contacts - before)

    def slow_down(self, speed):
        """Aim anywhere at a speed. A limit far below the present speed would be a fault."""
        while np.linalg.norm(self._record.tool_twist[:3]) > 1.5 * speed + 0.05:
            self.run(0.1)
        self.aim_anywhere(speed)

    def arrive(self):
        self.run(0.05)
        for _ in range(200):
            self.run(0.05)
            if not self._record.moving:
                break

    def hit(self, speed):
        """Return the cycle in which the tool touched the table, and the ms until that was felt."""
        place = np.append(self.random.uniform(-0.05, 0.05, 2), -_TABLE)
        self.aim(place + [0, 0, 0.008 + 0.5 * speed], 0.3)
        self.arrive()
        self.rig.controller.set_parameters({"limits.speed": speed / 0.95})
        self.run(0.25)
        self.aim(place - [0, 0, 0.05], speed)
        while not self.rig.plant.contact_peak() > 0:
            early = self.step().in_contact
        touched = len(self.balances) - 1
        felt = [self.step().in_contact for _ in range(60)]
        self.aim(place + [0, 0, 0.03], 0.3)
        self.run(0.6)
        return touched, np.nan if early else 1 + np.argmax(felt) if any(felt) else np.inf

    def push(self, moving, force=_STRONGEST_PUSH, hold=0.0):
        """Push ever harder, in motion or right after it.

        Return the first cycle, the force that was felt, and the error of the last second's reading.
        """
        direction = self.random.normal(size=3)
        direction = np.append(direction / np.linalg.norm(direction), np.zeros(3))
        self.aim_anywhere(0.3)
        self.arrive()
        first, felt, readings = len(self.balances), np.inf, []
        for tick in range(round((force / PUSH_RATE + hold) * 100)):
            if moving and tick % 150 == 0:
                self.aim_anywhere(0.15)
            now = min(PUSH_RATE * tick / 100, force)
            self.rig.plant.push(now * direction)
            out = self.run(0.01)
            felt = min(felt, now) if out.in_contact else felt
            readings.append(out.external_wrench[:3])
        self.rig.plant.push(np.zeros(6))
        self.run(1.0)
        return first, felt, np.linalg.norm(np.mean(readings[-100:], axis=0) - force * direction[:3])

    def wipe(self):
        """Return the RMS error of the true force, around a circle at 10 N and 5 cm/s."""
        controller, start, forces = self.rig.controller, np.array([0.05, 0, 0.012 - _TABLE]), []
        for place in (np.zeros(3), start):
            self.aim(place, 0.3)
            self.arrive()
        controller.set_parameters({"mode": "hybrid"})
        self.run(0.3)
        controller.set_target(wrench=[0, 0, -10, 0, 0, 0])
        self.run(2.5)
        for angle in np.arange(0, 1.5 + 2 * np.pi, 0.005):
            place = [0.05 * np.cos(angle), 0.05 * np.sin(angle), start[2]]
            controller.set_target(position=self.home + place)
            self.run(0.005)
            forces.append(self.rig.force[2])
        return np.sqrt(np.mean((np.array(forces[300:]) - 10) ** 2))


class PlainObserver:
    """A first-order filter of the balance, zeroed at the start, with fixed thresholds."""

    def __init__(self, trial, free_cycles):
        balances = np.frombuffer(b"".join(trial.balances)).reshape(-1, trial.joints)
        balances = balances - balances[100:300].mean(axis=0)
        self._above = []
        for kept in np.exp(-_PERIOD * np.array(PLAIN_GAINS)):
            size = np.abs(lfilter([1 - kept], [1, -kept], balances[100:], axis=0))
            above = (size > size[: free_cycles - 100].max(axis=0)).any(axis=1)
            self._above.append(np.append(np.zeros(100, bool), above))

    def cycles_until_felt(self, first, most):
        parts = (above[first : first + most] for above in self._above)
        return min(np.argmax(part) if part.any() else np.inf for part in parts)


def measure(trial, seconds, repeats, rows):
    """Append this detector's figure and the plain observer's to each of `rows`."""
    rows["false alarms"].append((trial.wander(seconds), 0))
    free = len(trial.balances)
    trial.rig.controller.set_parameters({"mode": "impedance"})
    hits = [(speed, *trial.hit(speed)) for speed in HIT_SPEEDS * 2 * repeats]
    pushes = [(moving, *trial.push(moving)) for moving in (False, True) * repeats]
    held = trial.push(False, HELD_FORCE, HELD_TIME)[2]
    plain = PlainObserver(trial, free)
    for speed, cycle, ms in hits:
        rows[f"hit at {speed} m/s, ms"].append((ms, plain.cycles_until_felt(cycle, 60)))
    for moving, cycle, felt, _ in pushes:
        cycles = plain.cycles_until_felt(cycle, round(_STRONGEST_PUSH / PUSH_RATE / _PERIOD))
        label = f"push {'in motion' if moving else 'after a move'}, N"
        rows[label].append((felt, PUSH_RATE * _PERIOD * cycles))
    rows["error of a push held for a minute, N"].append((held, np.nan))
    rows["wiping, N RMS"].append((trial.wipe(), np.nan))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first-seed", type=int, default=80000)
    parser.add_argument("--plants", type=int, default=6, help="of each arm")
    parser.add_argument("--minutes", type=float, default=60, help="of free motion, on each arm")
    parser.add_argument("--repeats", type=int, default=2, help="of each push, on each plant")
    parser.add_argument("--arms", nargs="+", default=ARMS, choices=ARMS)
    parser.add_argument("--plant", default="realistic")
    options = parser.parse_args()
    seconds = 60 * options.minutes / options.plants
    for arm in options.arms:
        first = options.first_seed + 100 * ARMS.index(arm)
        results = {True: defaultdict(list), False: defaultdict(list)}
        for seed in range(first, first + options.plants):
            trial = Trial(arm, seed, seed % 2 == 0, options.plant, warm_up=seconds / 4)
            measure(trial, seconds, options.repeats, results[seed % 2 == 0])
        for link, rows in results.items():
            print(f"{arm}, {'joint torque sensors' if link else 'motor torque'}: median/worst")
            print(f"  false alarms: {[alarms for alarms, _ in rows.pop('false alarms', [])]}")
            for label, values in rows.items():
                ours, plain = (f"{np.median(x):.3g}/{np.max(x):.3g}" for x in np.array(values).T)
                print(f"  {label} ({len(values)}): {ours}; plain observer {plain}", flush=True)


if __name__ == "__main__":
    main()
