from contextlib import closing

import gymnasium
import numpy as np
import pytest
import random_policy
from gymnasium.utils.env_checker import check_env
from manual import DOCS, run_page

from robot_contact_control import ContactControlError, Robot, SkillError

ARM = "ContactControl/Arm-v0"
DOWN = [0, 0, -1, 0, 0, 0]


@pytest.mark.filterwarnings("error:.*WARN")
@pytest.mark.parametrize(
    "options", [{}, {"action": "pose", "stiffness": True, "gripper": True}, {"action": "joints"}]
)
def test_gymnasiums_checker_passes(options):
    with Robot.simulate() as robot:
        before = robot.parameters
        with closing(gymnasium.make(ARM, robot=robot, rate=20, **options)) as env:
            check_env(env.unwrapped)
            assert env.spec.kwargs["robot"] is robot
        assert robot.parameters == before


def test_a_reflex_ends_the_episode_and_only_a_reset_moves_the_arm_again():
    with Robot.simulate(scene="press") as robot:
        env = gymnasium.make(ARM, robot=robot, rate=20, reward=lambda state: -state.position[2])
        start, _ = env.reset()
        for _ in range(40):
            observation, reward, ended, _, info = env.step(DOWN)
        assert ended and info["outcome"] == "reflex" and reward == -robot.state.position[2]
        assert abs(observation["external_wrench"][2]) < 2
        again, info = env.reset()
        assert again["position"] == pytest.approx(start["position"], abs=0.003)
        assert not info["outcome"] and not env.step(DOWN)[2]
        robot.stop()
        assert env.step(DOWN)[4]["outcome"] == "stop_requested"
        with pytest.raises(SkillError, match="stop_requested"):
            env.reset()
    env.close()


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("action", ["twist", "pose"])
def test_random_actions_keep_to_the_box_and_to_the_force_limit(action):
    figures = random_policy.run(5, 1, surface=1e5, action=action, contact=True, stiffness=True)
    assert figures["touching"] > 0.05 and not figures["outcomes"]
    assert figures["peak_force"] < figures["force_limit"] and figures["outside"] < 0


def test_bad_input_is_refused():
    with Robot.simulate() as robot:
        for options, cause in [
            ({"rate": 0}, "rate"),
            ({"action": "torque"}, "unknown action"),
            ({"reward": 1.0}, "function"),
            ({"robot": "arm6"}, "must be a Robot"),
        ]:
            with pytest.raises(ContactControlError, match=cause):
                gymnasium.make(ARM, **{"robot": robot, **options})
        env = gymnasium.make(ARM, robot=robot).unwrapped
        with pytest.raises(ContactControlError, match="call reset"):
            env.step(DOWN)
        env.reset()
        for action in ([np.nan] * 6, [0.0] * 5):
            with pytest.raises(ContactControlError, match="the action must be"):
                env.step(action)


def test_the_manuals_example_runs():
    assert run_page(DOCS / "learning.md", extras=["learn"])["info"]["is_success"]
