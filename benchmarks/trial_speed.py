"""Simulated seconds per second of processor time in pick-and-place trials, planning included."""

import time
from contextlib import closing

from robot_contact_control.scenarios.lockstep import Lockstep, plant_for
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

scenario = load_scenario("pick-and-place")
for seed in range(1000, 1005):
    trial = Trial.prepare(scenario, seed=seed)
    with closing(plant_for(trial)) as plant:
        run, start = Lockstep(trial, plant), time.process_time()
        simulated = run.run().metrics["duration"]
        print(f"seed {seed}: {simulated / (time.process_time() - start):.2f} times real time")
