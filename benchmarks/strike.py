"""Strikes and touches on drawn scenes, arms and plants, scored on the truth.

    python benchmarks/strike.py {strike,touch} [--runs 100] [--first-seed 80000] [--verbose]

The tool points up to 0.4 rad from the vertical, and the surface is said to be 15 cm ahead.

A strike gets three arguments. Its pad has 3 to 10 N/mm, and is up to 10 mm off. It is run again on
the same plant with the references changed by the clock. A touch's surface has 5 to 1000 N/mm, and
is up to 3 mm off. On odd seeds approach.stiffness is set to 1.3 times that.
"""

import argparse
from collections import defaultdict
from functools import partial

import numpy as np
from public_arms import ARMS as PUBLIC_ARMS
from skill_rig import ARMS, KINDS, Rig, quaternion

from robot_contact_control import ContactControlError
from robot_contact_control.kernels.layout.strike import Stage
from robot_contact_control.kernels.motion.strike import change_reference
from robot_contact_control.plants.scene import Body, Scene

Z = np.eye(3)[2]
SPEED, FORCE, FAR = 0.3, 10.0, 0.15
BANDS = {"sensor": 1.0, "position": 1.0, "sensorless": 4.0}  # N about the force that are steady


class Trial:
    """A surface `gap` along the tool's axis, and the truth and the feedback of every cycle."""

    def __init__(self, rig, gap, **surface):
        self.rig, self.way, self.rows = rig, -rig.axes[:, 2], []
        place = rig.point(-(gap + 0.05) * Z), quaternion(rig.axes)
        self.robot = rig.start(Scene([Body("pad", "box", (0.1, 0.1, 0.1), *place, **surface)]))
        self.state = self.robot.link.cycle.block.state
        self.robot.link.each_cycle.append(self._look)
        self.began = self.robot.state.time

    def run(self, skill, then=0.0, **arguments):
        result, self.error = None, ""
        try:
            result = self.robot.run(skill, direction=self.way, **arguments)
            self.robot.sleep(then)
        except ContactControlError as error:
            self.error = str(error)
        if self.rows:
            self.time, self.force, self.speed, torques = map(np.array, zip(*self.rows, strict=True))
            self.hit = int(np.argmax(self.force > 0))
            usual = torques[max(self.hit - 120, 0) :][:40].mean(axis=0)  # the model's own error
            self.feedback, self.sent = np.abs(torques - usual).max(axis=2).T
        return result

    def steady_after(self, until=np.inf):
        wrong = (np.abs(self.force - FORCE) > BANDS[self.rig.kind]) & (self.time < until)
        return self.time[np.flatnonzero(wrong)[-1]] - self.began

    def _look(self):
        """The torque error is what goes beyond the feed-forward: as asked, and as rate-limited."""
        state, truth, n = self.state, self.rig.plant.truth(), len(self.rig.q)
        rows = state.terms.jacobian[:3, :n]
        pressing = FORCE * (state.approach.strike.stage > Stage.INTERIM) * self.way @ rows
        forward = state.terms.bias[:n] + state.intent.drive[:n] + pressing
        error = state.machine.asked[:n] - forward, state.applied[:n] - forward
        force, speed = -truth.contact_force @ self.way, truth.tool_velocity @ self.way
        self.rows.append((state.clock.stamp, force, speed, error))


def by_the_clock(trial):
    """Change the references when the plan has the impact, with the feedback on throughout."""
    block, state = trial.robot.link.cycle.block, trial.state
    strike, point = state.approach.strike, state.approach.point

    def look():
        if strike.stage == Stage.ANTE:
            strike.opens, strike.closes, state.machine.announced = 1.0, 1.0, True
            if (state.reference.position - trial.lead - point) @ trial.way >= 0:
                change_reference(block)
                strike.stage, strike.withheld = Stage.POST, 0.0

    trial.lead = state.reference.position - state.terms.position
    trial.robot.link.each_cycle.append(look)


def strike_trial(arm, kind, seed, plant="realistic", clock=False, stiffness=None, offset=None):
    rig = Rig(arm, kind, seed, plant)
    drawn = rig.random.uniform([-0.01, np.log(3e3), 0.1], [0.01, np.log(1e4), 0.5])
    offset, stiffness = drawn[0] if offset is None else offset, stiffness or np.exp(drawn[1])
    trial = Trial(rig, FAR + offset, stiffness=stiffness, friction=drawn[2])
    if clock:
        by_the_clock(trial)
    trial.run("strike", 0.0 if clock else 0.2, position=rig.point(-FAR * Z), speed=SPEED)
    return trial


def strike(arm, kind, seed, plant="realistic", baseline=True, **scene):
    trial = strike_trial(arm, kind, seed, plant, **scene)
    if trial.error:
        return trial.error, {}
    around = slice(trial.hit - 40, trial.hit + 300)
    figures = {
        "speed_error_%": 100 * abs(trial.speed[trial.hit - 1] / SPEED - 1),
        "peak_N": trial.force.max(),
        "steady_s": trial.steady_after(),
        "force_error_N": abs(trial.force[-100:].mean() - FORCE),
        "torque_error_Nm": trial.feedback[around].max(),
    }
    if baseline:
        clocked = strike_trial(arm, kind, seed, plant, clock=True, **scene)
        figures["by_the_clock_Nm"] = clocked.feedback[around].max()
        figures["ratio"] = figures["torque_error_Nm"] / figures["by_the_clock_Nm"]
        figures["ratio_as_sent"] = trial.sent[around].max() / clocked.sent[around].max()
    failures = {
        "bounced": not trial.force[trial.hit :].all(),
        "wrong speed": figures["speed_error_%"] > 10,
        "late": figures["steady_s"] > 0.9,
    }
    return ", ".join(name for name, failed in failures.items() if failed), figures


def touch(arm, kind, seed, plant="realistic"):
    rig = Rig(arm, kind, seed, plant)
    offset, power, friction = rig.random.uniform([-0.003, 3.7, 0.1], [0.003, 6, 0.5])
    trial = Trial(rig, FAR + offset, stiffness=10**power, friction=friction)
    if stated := seed % 2:
        trial.robot.set_parameters({"approach.stiffness": 1.3 * 10**power})
    said = (rig.point(-FAR * Z) - trial.robot.state.position) @ trial.way
    found = trial.run("touch", distance=said + 0.01, expected=said, duration=0.3)
    if trial.error:
        return trial.error, {}
    figures = {
        "peak_N": rig.peak,
        "miss_mm": 1e3 * abs(found.distance - said - offset),
        "force_error_N": abs(np.interp(found.time + 0.28, trial.time, trial.force) - FORCE),
        "stated_s" if stated else "unstated_s": found.time - trial.began,
    }
    failures = {"over 20 N": figures["peak_N"] > 20, "misplaced": figures["miss_mm"] > 3}
    return ", ".join(name for name, failed in failures.items() if failed), figures


def summary(name, runs):
    columns = defaultdict(list)
    for key, value in (entry for _, figures in runs for entry in figures.items()):
        columns[key].append(value)
    shown = [f"{key} {np.median(x):.3g}/{max(x):.3g}" for key, x in columns.items()]
    print(
        f"  {name:<22} {sum(not failure for failure, _ in runs)} of {len(runs)}", *shown, sep="  "
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["strike", "touch"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=80000, help="tuned on: below 1000")
    parser.add_argument("--arms", nargs="+", help=f"of {', '.join([*ARMS, *PUBLIC_ARMS])}")
    parser.add_argument("--kinds", nargs="+", choices=KINDS)
    parser.add_argument("--plant", default="realistic")
    parser.add_argument("--no-baseline", action="store_true", help="leave the clock out")
    parser.add_argument("--verbose", action="store_true", help="show each run, not only failures")
    given, results = parser.parse_args(), defaultdict(list)
    striking = given.case == "strike"
    case = partial(strike, baseline=not given.no_baseline) if striking else touch
    arms = given.arms or (ARMS[:2] if striking else ARMS)
    kinds = given.kinds or (KINDS[:1] if striking else KINDS)
    for seed in range(given.first_seed, given.first_seed + given.runs):
        arm, kind = arms[seed % len(arms)], kinds[seed // len(arms) % len(kinds)]
        failure, figures = case(arm, kind, seed, given.plant)
        for name in (kind, f"{kind} {arm}"):
            results[name].append((failure, figures))
        if failure or given.verbose:
            shown = [f"{key} {value:.3g}" for key, value in figures.items()]
            print(seed, arm, kind, *shown, failure, sep="  ", flush=True)
    print("median/worst")
    for name, runs in sorted(results.items()):
        summary(name, runs)


if __name__ == "__main__":
    main()
