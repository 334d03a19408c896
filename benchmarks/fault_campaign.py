"""Draws arms, activities and faults, and judges each run by the plant's truth.

Exits with 1 on any violation. docs/campaign.md gives the method.
"""

import argparse
import sys

from campaign.report import describe, table
from campaign.run import run_seed
from joblib import Parallel, delayed

from robot_contact_control.realtime.library import library


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seeds", type=int, nargs="+", help="run these, and describe each")
    parser.add_argument("--list", action="store_true", help="describe each run that fails")
    parser.add_argument("--trace", action="store_true", help="the same, with its timeline")
    options = parser.parse_args(arguments)
    seeds = options.seeds or range(options.first_seed, options.first_seed + options.runs)
    if not seeds or min(seeds) < 0 or options.jobs < 1:
        parser.error("--runs and --jobs must be at least 1, and no seed may be negative")
    library()  # compiled once, before the workers start
    parallel, results = Parallel(options.jobs, return_as="generator"), []
    for result in parallel(delayed(run_seed)(seed, options.trace) for seed in seeds):
        results.append(result)
        if options.seeds or (result.violations and (options.list or options.trace)):
            print(describe(result), flush=True)
    print(table(results))
    return int(any(result.violations for result in results))


if __name__ == "__main__":
    sys.exit(main())
