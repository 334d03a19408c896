import json
import pickle
from contextlib import closing

import numpy as np
import pytest
import torch

from robot_contact_control.cli.main import main
from robot_contact_control.learning import training
from robot_contact_control.learning.envs import ResidualEnv
from robot_contact_control.learning.policy import load_policy


@pytest.fixture(autouse=True)
def learn_at_once(monkeypatch):
    monkeypatch.setitem(training._ALGORITHM, "learning_starts", 10)


@pytest.fixture
def train(capfd):
    def run(folder, *words):
        code = main(["train", "peg-in-hole", "--out", *map(str, (folder, *words)), "--json"])
        return code, json.loads(capfd.readouterr().out)

    return run


def test_training_is_seeded_and_resumes_but_replaces_nothing(tmp_path, train):
    first, second = tmp_path / "a", tmp_path / "b"
    for folder in (first, second):
        assert train(folder, "--steps", 20, "--seed", 4)[0] == 0
    policy = (first / "policy.json").read_text()
    assert policy == (second / "policy.json").read_text()

    for words, cause in (((), "add --resume"), (("--resume",), "seed: 4")):
        code, result = train(first, "--steps", 30, *words)
        assert code == 2 and cause in result["error"]
    assert (first / "policy.json").read_text() == policy

    code, result = train(first, "--steps", 30, "--seed", 4, "--resume")
    assert code == 0 and result["steps"] == 30
    assert load_policy(result["files"]["policy"]).training["steps"] == 30
    before, after = (torch.load(f / "checkpoint.pt")["buffer"]["actions"] for f in (second, first))
    assert len(after) >= 29 and (after[: len(before)] == before).all()


def test_a_pickle_is_no_checkpoint(tmp_path, train):
    (tmp_path / "checkpoint.pt").write_bytes(pickle.dumps(tmp_path, protocol=2))
    code, result = train(tmp_path, "--resume")
    assert code == 2 and "did not write it" in result["error"]


@pytest.mark.long
def test_an_interrupted_training_keeps_its_curve_and_a_policy_that_acts_like_torchs(tmp_path):
    with closing(ResidualEnv(repeats=2)) as env:
        run = training.Training(env, tmp_path, 0, {})

        def interrupt():
            if run.rows:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            run.run(1000, interrupt)
        resumed = training.Training(env, tmp_path, 1, {})
    assert resumed.steps == run.steps and resumed.rows == run.rows
    table = np.genfromtxt(tmp_path / "curve.csv", delimiter=",", names=True)
    assert table["step"] == run.steps and table["reward"] < 0
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    policy = load_policy(tmp_path / "policy.json")
    for observation in np.random.default_rng(0).normal(size=(5, *env.observation_space.shape)):
        expected, _ = resumed._model.predict(observation, deterministic=True)
        assert policy.outputs(observation) == pytest.approx(expected, abs=1e-5)
