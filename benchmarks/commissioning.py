"""Commissions drawn plants that it is told nothing about, and compares the files with the truth.

python benchmarks/commissioning.py [--first 1000] [--plants 20] [--flexible]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from drawn_drivers import Driver, commissioning, draw_hidden, mistakes

from robot_contact_control.errors import ContactControlError


def trial(hidden):
    """Return whether all is right, and a line of the table."""
    driver = Driver(hidden)
    line = f"{hidden.seed:5} {hidden.arm} {hidden.interface:8} {1 / hidden.period:4.0f} Hz "
    line += f"{hidden.effort:7} {'adds' if hidden.adds_gravity else '    '}"
    with tempfile.TemporaryDirectory() as folder:
        procedure, book = commissioning(driver, Path(folder))
        try:
            findings = procedure.run()
        except ContactControlError as error:
            return False, f"{line} {driver.fastest:.3f} m/s, STOPPED: {error}"
    settings, wrong = book.settings, mistakes(driver, book)
    line += f" delay {1e3 * settings['robot.delay']:4.1f} of "
    line += f"{1e3 * (hidden.delay + hidden.lag):2.0f} ms"
    line += f", {driver.fastest:.3f} m/s, payload {settings['robot.payload.mass']:.2f} of "
    line += f"{hidden.payload:.2f} kg"
    if hidden.interface == "effort" or settings["robot.effort_source"] == "motor":
        share = settings["robot.friction.coulomb"] / driver.plant.mechanics.coulomb
        line += f", friction off by {np.abs(share - 1).max():.0%}"
    doubts = [finding.code for finding in findings if finding.severity != "note"]
    return not wrong, f"{line} {' '.join(doubts)}" + f" WRONG: {', '.join(wrong)}" * bool(wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--plants", type=int, default=20)
    parser.add_argument("--flexible", action="store_true", help="elastic joints and 3 ms of lag")
    arguments = parser.parse_args()
    changes = {"kind": "flexible", "lag": 0.003} if arguments.flexible else {}
    right = 0
    for seed in range(arguments.first, arguments.first + arguments.plants):
        good, line = trial(replace(draw_hidden(seed), **changes))
        right += good
        print(line, flush=True)
    print(f"{right} of {arguments.plants} right")
    return int(right < arguments.plants)


if __name__ == "__main__":
    raise SystemExit(main())
