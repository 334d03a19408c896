"""Where the cube is when the fingers open, and where it lands, with the bundled policy and without.

A policy acts only until the release, so the difference between the two is beyond its reach.
"""

import argparse
from contextlib import closing

import numpy as np
import pinocchio as pin

from robot_contact_control.learning.attach import attach_policy
from robot_contact_control.learning.policy import load_policy
from robot_contact_control.parameters.configuration import parse_overrides
from robot_contact_control.robot.task import Task
from robot_contact_control.scenarios.lockstep import Lockstep, plant_for
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.skills.picking.states import TaskState


def place(trial, policy):
    """Return the errors at the release and after the landing, the way between, and the tilt."""
    with closing(plant_for(trial)) as plant:
        run = Lockstep(trial, plant)
        if policy:
            attach_policy(run, policy)
        steps, truths = Task(run.robot, lambda: trial.perform(run.stage)), []
        for state in (TaskState.RELEASE, TaskState.RETREAT):
            while run.task.report.state is not state:
                if steps.proceed():
                    raise SystemExit(f"seed {trial.seed} failed: {steps.result}")
                run.robot.tick()
            truths.append(plant.truth())
        goal = run.stage.intentions.order.place
        steps.cancel()
    held, landed = ((truth.item_position - goal)[:2] for truth in truths)
    tilt = pin.log3(truths[0].item_rotation @ truths[1].item_rotation.T)[:2]
    return 1e3 * np.linalg.norm([held, landed, landed - held, tilt], axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulator", default="mujoco")
    parser.add_argument("--plant", default="realistic")
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=80000)
    parser.add_argument("--set", action="append", default=["scenario.hand_eye_error=0.002,0,0"])
    given = parser.parse_args()
    scenario = load_scenario("pick-and-place").overridden(parse_overrides(given.set))
    policies, rows = {"without": None, "with": load_policy("bundled")}, []
    print("mm at the release, mm after the landing, mm between, mrad of tilt")
    for seed in range(given.first_seed, given.first_seed + given.trials):
        trial = Trial.prepare(scenario, seed=seed, simulator=given.simulator, plant=given.plant)
        rows.append([place(trial, policy) for policy in policies.values()])
        print(seed, *np.round(rows[-1], 2), flush=True)
    for name, means in zip(policies, np.mean(rows, axis=0), strict=True):
        print(f"mean {name} the policy:", means.round(2))


if __name__ == "__main__":
    main()
