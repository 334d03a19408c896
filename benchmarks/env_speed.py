"""Control cycles per second of processor time in each environment, resets included."""

import time
from contextlib import closing

import numpy as np

from robot_contact_control.learning.envs import ResidualEnv
from robot_contact_control.learning.observations import TASKS

EPISODES = 3

for task in TASKS:
    with closing(ResidualEnv(task)) as env:
        random, cycles, start = np.random.default_rng(0), 0, time.process_time()
        for episode in range(EPISODES):
            cycles += env.reset(seed=episode)[1]["cycles"]
            ended = False
            while not ended:
                *_, ended, _, info = env.step(random.normal(0, 0.03, env.action_space.shape))
                cycles += info["cycles"]
        print(f"{task}: {cycles / (time.process_time() - start):,.0f} cycles a second")
