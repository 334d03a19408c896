"""Runs the bundled skills on drawn scenes, arms and plants, and scores them on the truth.

    python benchmarks/skills.py [CASE ...] [--runs 100] [--first-seed 81000] [--verbose]

A seed's arm is arm6, arm7 or a UR10 with its flange for a tool. Its kind is torque with a sensor,
torque without, or position with one. Nine seeds in a row cover every pair.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
from skill_cases import CASES
from skill_rig import ARMS, KINDS, Rig


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument(
        "--first-seed", type=int, default=81000, help="those below 1000 were tuned on"
    )
    parser.add_argument("--arm", choices=[*ARMS, "xarm7", "panda"], help="in place of the seed's")
    parser.add_argument("--kind", choices=KINDS, help="in place of the seed's")
    parser.add_argument("--plant", default="realistic")
    parser.add_argument("--verbose", action="store_true", help="show each run, not only failures")
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        results, start = defaultdict(list), time.process_time()
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
            arm, kind = arguments.arm or ARMS[seed % 3], arguments.kind or KINDS[seed // 3 % 3]
            failure, figures = CASES[name](Rig(arm, kind, seed, arguments.plant))
            results[kind].append((failure, figures))
            if failure or arguments.verbose:
                shown = [f"{key} {value:.3g}" for key, value in figures.items()]
                print(name, seed, arm, kind, *shown, failure, sep="  ", flush=True)
        print(f"{name}: median/worst ({time.process_time() - start:.0f} s of CPU)")
        for kind, runs in results.items():
            columns = defaultdict(list)
            for key, value in (entry for _, figures in runs for entry in figures.items()):
                columns[key].append(value)
            shown = [f"{key} {np.median(x):.3g}/{max(x):.3g}" for key, x in columns.items()]
            passed = sum(not failure for failure, _ in runs)
            print(f"  {kind:<10} {passed} of {len(runs)}", *shown, sep="  ", flush=True)


if __name__ == "__main__":
    main()
