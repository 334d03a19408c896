"""Measures the figures of docs/hybrid.md, and a strike's planning time. It needs no extra.

PYTHONPATH=test python benchmarks/hybrid_methods.py [ball] [hopper] [sampling] [smoother] [strikes]
"""

import sys
import time

import numpy as np
from hybrid import systems

from robot_contact_control import hybrid
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.configuration import load_configuration, start_pose

SEED = 60_000


def ball():
    began = time.process_time()
    plan = systems.ball_plan()
    print(f"ball: {plan.cost:.4f} in {time.process_time() - began:.2f} s of CPU")
    print(f"  without the saltation matrix: {systems.ball_plan(saltation=False).cost:.4f}")
    shorter = {**systems.ball_problem(), "steps": 250, "dt": 0.004, "inputs": np.zeros(250)}
    print(f"  in 250 steps: {hybrid.ilqr(**shorter).cost:.4f}")


def hopper():
    plain = systems.hopper_plan([1, 1], 1)
    for plan in (plain, hybrid.convergent_ilqr(plain, 2.0)):
        growth, error = hybrid.error_growth(plan), systems.tracking_error(plan, SEED, 100)
        print(f"hopper: cost {plan.cost:.2f}, growth {growth:.2f}, mean error ratio {error:.3f}")


def sampling():
    plan = systems.ball_plan(25)
    policies = plan.feedback, hybrid.PathIntegral(plan, 0.5, 600, seed=SEED, progress=False)
    costs = np.array([systems.noisy_costs(plan, each, 0.5, SEED, 100) for each in policies])
    saving, tails = costs[0] - costs[1], np.sort(costs)[:, -10:].mean(axis=1)
    print(f"feedback and path integral: means {costs.mean(axis=1)}, worst tenths {tails}")
    print(f"  saving {saving.mean():.3f} ± {saving.std() / 10:.3f}")


def smoother():
    estimates, errors = zip(*map(systems.errors_near_impacts, range(SEED, SEED + 40)), strict=True)
    errors = np.hstack(errors)
    print(f"smoother and filter: medians {np.median(errors, axis=1)}, means {errors.mean(axis=1)}")
    print(f"  {sum(estimate.converged for estimate in estimates)} of 40 converged")


def strikes():
    settings, random, spent = (
        load_configuration(arm="arm7").settings,
        np.random.default_rng(SEED),
        [],
    )
    q, refused = start_pose(settings.arm), 0
    origin = Kinematics(settings.arm).tool_pose(q)[0]
    for _ in range(40):
        way = np.array([0, 0, -1]) + random.uniform(-0.7, 0.7, 3)
        target = origin + 0.15 * way / np.linalg.norm(way) + random.uniform(-0.05, 0.05, 3)
        began = time.process_time()
        try:
            hybrid.plan_strike(settings, q, target, way, 0.3, uncertainty=0.01, stiffness=5e3)
        except hybrid.StrikeRefused as refusal:
            refused += 1
            print(f"  {refusal}")
        spent.append(time.process_time() - began)
    print(f"strikes: {refused} refused; median {np.median(spent):.3f} s, most {max(spent):.3f} s")


if __name__ == "__main__":
    for case in (ball, hopper, sampling, smoother, strikes):
        if case.__name__ in sys.argv or len(sys.argv) == 1:
            case()
