import os
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from robot_contact_control.errors import ContactControlError
from robot_contact_control.learning.envs import TRAINING_SEEDS, ResidualEnv


def play(env, action, steps=1000, **reset):
    observation, info = env.reset(**reset)
    observations, rewards = [observation], []
    for _ in range(steps):
        observation, reward, ended, _, last = env.step(action)
        observations.append(observation)
        rewards.append(reward)
        if ended:
            break
    return np.array(observations), rewards, {**info, **last}


@pytest.mark.long(keep=1)
@pytest.mark.filterwarnings("error:.*WARN")
@pytest.mark.parametrize("name", ["PickAndPlace", "PegInHole"])
def test_gymnasiums_checker_passes(name):
    with closing(gymnasium.make(f"ContactControl/{name}-v0").unwrapped) as env:
        check_env(env)


def test_a_repeated_start_is_the_same_trial_and_leaves_no_process():
    with closing(ResidualEnv(actions=["x"], plant="rigid", repeats=3)) as env:
        forked, rewards, info = play(env, [0.0], seed=1)
        _, worse, pushed = play(env, [1.0])
        original, same, _ = play(env, [0.0])
    assert (forked == original).all() and rewards == same
    assert info["trial"] == pushed["trial"] < TRAINING_SEEDS and not info["failure"]
    assert sum(worse) < sum(rewards)
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_with_no_action_the_peg_is_seated_as_in_the_scenario():
    with closing(ResidualEnv("peg-in-hole")) as env:
        _, rewards, info = play(env, np.zeros(2), options={"trial": 3})
        assert info["trial"] == 3 and not info["failure"] and info["placement_error"] < 0.001
        assert 5 < info["peak_force"] < 30 and rewards[-2] > rewards[1]
        with pytest.raises(ContactControlError, match="call reset"):
            env.step(np.zeros(2))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scenario": "wipe"}, "nothing to learn"),
        ({"actions": ["x", "torque"]}, "unknown action"),
        ({"actions": []}, "name each action once"),
        ({"repeats": 0}, "at least 1"),
        ({"ranges": "missing.yaml"}, "does not exist"),
        ({"overrides": {"policy.timeout": 0.01}}, "policy.timeout"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ContactControlError, match=cause):
        ResidualEnv(**options)
