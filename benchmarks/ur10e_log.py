"""Calibrates a physical UR10e from its motor currents, with and without the log's ends.

    python benchmarks/ur10e_log.py ur-20_02_12-50sec_12harm.csv ur10e.urdf [OTHER.csv ...]

The logs and the URDF are from shamilmamedov/dynamic_calibration. Pushes are added to the shoulder's
torque. Other logs, of the same arm without a load, are replayed for false alarms.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from robot_contact_control.calibration.identify import calibrate
from robot_contact_control.calibration.motion import usable
from robot_contact_control.calibration.thresholds import with_changes
from robot_contact_control.model.arm import load_arm
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.read.samples import Samples
from robot_contact_control.recording.replay import observe

SCALE = (14.87, 13.26, 11.13, 10.62, 11.03, 11.47)  # Nm/A
PUSH, PUSH_TIME, RISE_TIME = 70.0, 1.0, 0.3  # Nm, s, s
SHOULDER = 1
ENDS = 4.6  # s: rest, a short move and an abrupt stop


def read(path):
    table = np.loadtxt(path, delimiter=",", usecols=range(19))
    return usable(Samples(table[:, 0] - table[0, 0], *np.hsplit(table[:, 1:], 3), None))


def records_of(settings, log):
    return np.concatenate(list(observe([log], settings)))


def alarms(records):
    return records["time"][np.diff(records["contacts"], prepend=0) > 0]


def is_felt(settings, log, start, sign):
    log = log[log.time < start + PUSH_TIME]
    torque = log.torque.copy()
    push = sign * PUSH * np.clip((log.time - start) / RISE_TIME, 0, 1)
    torque[:, SHOULDER] += push / SCALE[SHOULDER]
    return (alarms(records_of(settings, replace(log, torque=torque))) > start).any()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path)
    parser.add_argument("urdf", type=Path)
    parser.add_argument("others", type=Path, nargs="*")
    options = parser.parse_args()
    np.set_printoptions(precision=1, suppress=True)
    described = Settings(load_arm(options.urdf, "tool0"), {"robot.effort_scale": SCALE})
    whole = read(options.log)
    cut = whole[(whole.time > ENDS) & (whole.time < whole.time[-1] - ENDS)]
    for name, log in (("whole", whole), ("cut", cut)):
        found = calibrate(described, log)
        settings = with_changes(described, found.changes)
        records = records_of(settings, whole)
        starts = np.arange(1.0, whole.time[-1] - PUSH_TIME, 4.0)
        felt = [is_felt(settings, whole, start, sign) for start in starts for sign in (1, -1)]
        print(f"{name}: detector.threshold {np.array(settings['detector.threshold'])} Nm")
        print(f"  median in force {np.median(records['threshold'][:, :6], axis=0)} Nm")
        print(f"  error {found.error_before} -> {found.error_after} Nm RMS, held out")
        print(f"  pushes felt: {sum(felt)} of {len(felt)}; alarms at {alarms(records)} s")
        for warning in found.warnings:
            print(f"  warning: {warning}")
        for other in map(read, options.others):
            print(f"  {other.time[-1]:.0f} s more: alarms at {alarms(records_of(settings, other))}")


if __name__ == "__main__":
    main()
