"""LeRobot's own commands on a simulated arm. They find the plugin by themselves."""

import numpy as np
import pytest
from lerobot_wipe import ROBOT, lerobot, load, record, replay_error, train, watching

from robot_contact_control import SkillError

WIPER = {"type": "contact_control_wiper", "distance": 0.02}
QUICK = 40  # frames a second of LeRobot's clock, so that the simulation runs ahead of it
SPRINGY = ROBOT | {"stiffness": True}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("lerobot") / "data"
    record(root, 2, 15, SPRINGY, fps=QUICK, teleop=WIPER)
    return root


def test_the_dataset_has_forces_stiffness_and_pictures_of_episodes_that_start_alike(root):
    dataset = load(root)
    assert dataset.num_episodes == 2 and dataset.meta.robot_type == "contact_control"
    names = dataset.features["observation.state"]["names"]
    second = dataset.meta.episodes["dataset_from_index"][1]
    first, last, again = dataset[0], dataset[second - 1], dataset[second]
    pressing = dict(zip(names, last["observation.state"].tolist(), strict=True))
    assert 4 < pressing["force_z.pos"] < 15 and pressing["in_contact.pos"] == 1
    assert dataset.features["action"]["names"][9] == "stiffness_x.pos" and last["action"][9] == 1000
    assert (first["observation.state"] == again["observation.state"]).all()
    before, after = first["observation.images.front"], last["observation.images.front"]
    assert before.shape == (3, 64, 64) and (before - after).abs().max() > 0.2
    # lerobot-rollout shows a policy no other names, and sends observations back as actions.
    assert all(name.endswith((".pos", ".vel")) for name in names)
    assert {*dataset.features["action"]["names"]} < {*names}


def test_an_episode_replays_within_two_millimetres(root):
    assert replay_error(root, 1, SPRINGY) < 0.002


def test_a_policy_trains_on_it_and_drives_the_arm(root, tmp_path):
    train(root, tmp_path / "act", steps=2, batch=2)
    policy = {"path": tmp_path / "act/checkpoints/last/pretrained_model"}
    with watching() as episodes:
        record(tmp_path / "run", 1, 6, SPRINGY, "eval_wipe", QUICK, policy=policy)
    rows = np.array(episodes[1])
    assert np.ptp(rows[:, 3:6], axis=0).max() > 0.001 and rows[:, 6].max() < 100


def test_a_touch_that_was_not_allowed_ends_teleoperation_and_says_how_to_allow_it():
    with pytest.raises(SkillError, match=r"reflex.*--robot\.contact=true"):
        robot = ROBOT | {"contact": False}
        lerobot("teleoperate", robot=robot, teleop=WIPER, fps=QUICK, teleop_time_s=30)
