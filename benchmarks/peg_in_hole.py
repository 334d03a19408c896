"""Runs the `peg-in-hole` scenario on many realistic plants, on the two bundled arms in turn."""

import argparse
import statistics

from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.scenarios.lockstep import run_trial
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

COLUMNS = {"peak_force": (1, "N"), "placement_error": (1e3, "mm"), "duration": (1, "s")}


def main() -> None:
    """Print each trial, then how many succeeded and the median and range of each metric."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument(
        "--first-seed", type=int, default=1000, help="those below 100 were tuned on"
    )
    arguments = parser.parse_args()
    scenario, arms = load_scenario("peg-in-hole"), list(BUNDLED_ARMS)
    metrics, successes = [], 0
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.trials):
        arm = arms[seed % len(arms)]
        result = run_trial(Trial.prepare(scenario, arm=arm, seed=seed))
        metrics.append(result.metrics)
        successes += result.success
        shown = [f"{k * result.metrics[name]:5.2f} {unit}" for name, (k, unit) in COLUMNS.items()]
        print(seed, arm, *shown, *result.failures, sep="  ", flush=True)
    print(f"{successes} of {arguments.trials} succeed")
    for name, (factor, unit) in COLUMNS.items():
        values = [factor * trial[name] for trial in metrics]
        middle = statistics.median(values)
        print(f"  {name:<16} {middle:.3g} ({min(values):.3g} to {max(values):.3g}) {unit}")


if __name__ == "__main__":
    main()
