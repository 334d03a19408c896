"""Random, full-range actions through `ContactControl/Arm-v0`, over a table and inside a box.

Each action is kept for up to two seconds, since white noise would only tremble in place. Half of
them are corners of the action space. The true force is judged in every cycle.
"""

import argparse
import json
from collections import Counter
from contextlib import closing

import gymnasium
import numpy as np

from robot_contact_control import Robot
from robot_contact_control.parameters.configuration import parse_overrides
from robot_contact_control.plants.scene import Body

BELOW, AROUND = 0.015, 0.06  # m from the start: the table, and each side of the box
_LONGEST_RUN = 2.0  # s


def cell(arm, stiffness):
    """Return the table and the box. The box reaches into the table, so it does not guard that."""
    with Robot.simulate(arm, plant="ideal") as robot:
        start = robot.state.position
    table = Body(
        "table", "box", (0.4, 0.4, 0.04), start - [0, 0, BELOW + 0.02], stiffness=stiffness
    )
    return table, start - AROUND, start + AROUND


def run(seconds, seed, arm="arm6", plant="realistic", surface=1e6, parameters=None, **options):
    table, lower, upper = cell(arm, surface)
    values = {
        "limits.workspace.min": lower,
        "limits.workspace.max": upper,
        "approach.stiffness": surface,
        **(parameters or {}),
    }
    random, outcomes = np.random.default_rng(seed), Counter()
    worst = {"force": 0.0, "outside": -np.inf}
    steps = touching = at_box = 0
    robot = Robot.simulate(arm, None, [table], plant, seed, values)
    with robot, closing(gymnasium.make("ContactControl/Arm-v0", robot=robot, **options)) as env:
        simulator = robot.link.plant

        def feel():
            worst["force"] = max(worst["force"], simulator.contact_peak())

        def look(_):
            tool = simulator.truth().tool_position
            worst["outside"] = max(worst["outside"], *(lower - tool), *(tool - upper))

        robot.link.each_cycle.append(feel)
        robot.on_tick.append(look)
        env.reset(seed=seed)
        period, until = env.unwrapped.driver.period, 0
        while steps < seconds / period:
            if steps >= until:
                action = random.uniform(-1, 1, env.action_space.shape)
                action = np.sign(action) if random.random() < 0.5 else action
                until = steps + random.uniform(0, _LONGEST_RUN) ** 2 / _LONGEST_RUN / period
            observation, _, ended, _, info = env.step(action)
            steps += 1
            touching += bool(observation["in_contact"][0])
            at_box += info["constraint"] == "workspace"
            if ended:
                outcomes[info["outcome"]] += 1
                if robot.state.fault:
                    print(f"{robot.state.time:.2f} s: {info['message']}")
                    robot.let_pass(0.5)
                    robot.reset()
                env.reset()
        return {
            "speed": env.unwrapped.driver.speed,
            "peak_force": worst["force"],
            "force_limit": robot.parameters["limits.force"],
            "outside": float(worst["outside"]),
            "touching": touching / steps,
            "at_box": at_box / steps,
            "outcomes": dict(outcomes),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=82000)
    parser.add_argument("--arm", default="arm6")
    parser.add_argument("--plant", default="realistic")
    parser.add_argument("--table", type=float, default=1e6, help="its stiffness, N/m")
    parser.add_argument("--action", default="twist")
    parser.add_argument("--contact", action="store_true")
    parser.add_argument("--stiffness", action="store_true", help="it is part of the action")
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    where = given.arm, given.plant, given.table, parse_overrides(given.set)
    options = {"action": given.action, "contact": given.contact, "stiffness": given.stiffness}
    print(json.dumps(run(given.seconds, given.seed, *where, **options)))


if __name__ == "__main__":
    main()
