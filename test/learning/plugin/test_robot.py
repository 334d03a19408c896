import logging

import numpy as np
import pytest
from lerobot.robots import make_robot_from_config

from lerobot_robot_contact_control import ContactControlConfig, SimulatedCameraConfig
from robot_contact_control import ContactControlError

TABLE = "approach.stiffness=1e5"  # as that of the scenes is


def simulated(**options):
    return make_robot_from_config(ContactControlConfig(**{"sim": "touch", "fps": 20, **options}))


@pytest.mark.parametrize(
    ("action", "change", "observed", "expected"),
    [
        ("pose", {"tool_y.pos": 0.015}, "tool_y.pos", 0.015),
        ("twist", {"tool_y.vel": 0.02}, "tool_y.pos", 0.02),
        ("joints", {"joint1.pos": 0.03}, "joint1.pos", 0.03),
    ],
)
def test_each_kind_of_action_moves_the_arm(action, change, observed, expected):
    with simulated(action=action) as robot:
        start = robot.get_observation()
        assert start.keys() == robot.observation_features.keys()
        still = {name: start[name] * name.endswith(".pos") for name in robot.action_features}
        for _ in range(20):
            robot.send_action({name: value + change.get(name, 0) for name, value in still.items()})
        assert robot.get_observation()[observed] - start[observed] == pytest.approx(expected, 0.25)
    assert not robot.is_connected


def test_a_gamepads_action_moves_the_tool_and_the_gripper():
    with simulated(sim="pick-and-place", action="delta", gripper=True, set=TABLE) as robot:
        start = robot.get_observation()
        for button in [0] * 3 + [1] * 7:
            robot.send_action({"delta_x": 0, "delta_y": 0, "delta_z": 1, "gripper": button})
        end = robot.get_observation()
    assert end["tool_z.pos"] > start["tool_z.pos"] + 0.005
    assert end["gripper.pos"] < 0.01 < start["gripper.pos"]


def test_a_chunk_runs_for_as_many_steps_as_asked():
    with simulated(set=TABLE) as robot:
        start, began = robot.get_observation(), robot.arm.state.time
        chunk = [start | {"tool_z.pos": start["tool_z.pos"] + 0.001 * k} for k in range(1, 21)]
        robot.send_chunk(chunk, 10)
        assert robot.arm.state.time - began == pytest.approx(0.5, abs=0.002)
        assert robot.arm.state.reference_position[2] == pytest.approx(
            chunk[9]["tool_z.pos"], abs=1e-3
        )


def test_episodes_are_marked_and_may_each_have_another_arm():
    with simulated(vary=True) as robot:
        heights = []
        for number in range(2):
            logging.warning(f"Recording episode {number}")
            heights.append(robot.get_observation()["tool_z.pos"])
        assert robot.episodes == 2 and heights[0] != heights[1]
    logging.warning("Recording episode 2")
    assert robot.episodes == 2


def test_a_bad_action_is_refused_and_a_wild_one_is_bounded():
    with simulated(stiffness=True, set="limits.speed=0.01 limits.force=60") as robot:
        start = robot.get_observation()
        for change, cause in [
            ({"tool_x.pos": np.nan}, r"tool_x\.pos.*finite"),
            ({"stiffness_z.pos": "soft"}, "must be a number"),
        ]:
            with pytest.raises(ContactControlError, match=cause):
                robot.send_action(start | change)
        with pytest.raises(ContactControlError, match=r"lacks tool_x\.pos.*--robot\.action"):
            robot.send_action({"delta_x": 0.0})
        for _ in range(10):
            robot.send_action(dict.fromkeys(robot.action_features, 1e300))
        state = robot.arm.state
        assert not state.latched and 0.005 < np.linalg.norm(state.twist[:3]) < 0.015
        assert robot.arm.parameters["impedance.stiffness"][0] == 4000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"action": "torque"}, "unknown action"),
        ({"fps": 1}, "fps"),
        ({"sim": None, "arm": "arm7"}, "robot.sim"),
        ({"sim": None, "cameras": {"a": SimulatedCameraConfig(fps=9, width=9, height=9)}}, "sim"),
        ({"set": "limits.sped=1"}, "limits.speed"),
        ({"cameras": {"a": SimulatedCameraConfig(fps=9, width=9000, height=9)}}, "size"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ContactControlError, match=cause):
        simulated(**options).connect()
