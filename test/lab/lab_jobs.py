"""Jobs for the runner's tests. Workers import this as `lab.lab_jobs`."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from robot_contact_control import ContactControlError


def draw(job):
    if job == "raise":
        raise ZeroDivisionError("[bold]oops")
    if job == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if job == "refuse":
        raise ContactControlError("the file is missing")
    return {"draws": np.random.default_rng(job).normal(size=2), "none": float("nan")}


def gated(job):
    """From seed 3 on, wait until the gate's file exists."""
    seed, folder = job
    with Path(folder, "starts").open("a") as starts:
        print(seed, os.getpid(), file=starts)
    while seed >= 3 and not Path(folder, "gate").exists():
        time.sleep(0.02)
    return draw(seed)
