"""Policies against controller (iii), paired on held-out seeds, through the lab's runner.

A policy does nothing before the lowering, so a trial runs up to it once, and forks there for each
policy. The figures are those of `contact-control lab`, for less time.
"""

import argparse
import json
import os
from contextlib import closing
from dataclasses import replace

from robot_contact_control.cli.outcome import progress
from robot_contact_control.lab import statistics
from robot_contact_control.lab.runner import run_jobs
from robot_contact_control.lab.store import Store
from robot_contact_control.learning.attach import attach_policy
from robot_contact_control.learning.policy import load_policy
from robot_contact_control.scenarios.lockstep import Lockstep, plant_for
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.skills.picking.states import TaskState

BASELINE = "iii"
CASES = {"nominal": {}, "hand-eye": {"hand_eye_error": 0.002}, "low-friction": {"friction": 0.35}}


def summary(result):
    return {"success": result.success, "failures": result.failures, **result.metrics}


def forked_trial(job):
    """Return the summary of the baseline and of each policy."""
    case, plant, seed, policies = job
    scenario = load_scenario("pick-and-place")
    ranges = replace(scenario.ranges, **CASES[case])
    trial = Trial.prepare(scenario, plant=plant, seed=seed, ranges=ranges)
    outcomes, answer = {}, None

    def fork(_):
        nonlocal answer
        if run.task.report.state is not TaskState.LOWER or outcomes or answer:
            return
        for name, policy in policies.items():
            reading, writing = os.pipe()
            if not (child := os.fork()):
                answer = writing
                attach_policy(run, policy)
                return
            os.close(writing)
            with open(reading) as pipe:
                outcomes[name] = json.load(pipe)
            os.waitpid(child, 0)

    with closing(plant_for(trial)) as plant:
        run = Lockstep(trial, plant)
        run.robot.on_tick.append(fork)
        try:
            own = summary(run.run())
            if answer:
                os.write(answer, json.dumps(own).encode())
        finally:
            if answer:
                os._exit(0)
    return {name: outcomes.get(name, own) for name in (BASELINE, *policies)}


def report(trials):
    before = [trial[BASELINE]["placement_error"] for trial in trials]
    print("| | Successes | Error, mm | Worst | Reduction | Peak force, N | Duration, s |")
    for name in trials[0]:
        rows = [trial[name] for trial in trials]
        errors = [row["placement_error"] for row in rows]
        cells = (
            name,
            f"{sum(row['success'] for row in rows)} of {len(rows)}",
            statistics.mean(errors).text(1e3, 2),
            f"{1e3 * max(errors):.2f}",
            statistics.reduction(before, errors).text(100, 0, "%"),
            f"{max(row['peak_force'] for row in rows):.1f}",
            f"{statistics.mean([row['duration'] for row in rows]).value:.1f}",
        )
        print(f"| {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--policies", nargs="+", default=["bundled"], metavar="FILE")
    parser.add_argument("--plant", default="realistic")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", default="runs/policy", help="it resumes from here")
    arguments = parser.parse_args()
    policies = {name: load_policy(name) for name in arguments.policies}
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.trials)
    jobs = {str(seed): (arguments.case, arguments.plant, seed, policies) for seed in seeds}
    settings = {"policies": {name: policy.to_text() for name, policy in policies.items()}}
    settings["plant"] = arguments.plant
    with Store(f"{arguments.out}/{arguments.case}", settings) as store:
        done = run_jobs(forked_trial, jobs, store, workers=arguments.workers, console=progress)
    if errors := [f"seed {key}: {job.error}" for key, job in done.items() if job.error]:
        raise SystemExit("\n".join(errors))
    report([job.value for job in done.values()])


if __name__ == "__main__":
    main()
