"""The bundled scenarios in closed loop, on the bundled arms and on others."""

from dataclasses import replace

import numpy as np
import pytest
from scenarios.odd_arms import write_config

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.scenarios.lockstep import run_trial
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial


def run(name, overrides=None, **options):
    scenario = load_scenario(name).overridden(overrides or {})
    return run_trial(Trial.prepare(scenario, **{"seed": 21, **options}))


@pytest.mark.long(keep=4)
@pytest.mark.parametrize(
    ("name", "arm", "plant"),
    [
        ("press", "arm6", "ideal"),
        ("press", "arm7", "flexible"),
        ("wipe", "arm6", "realistic"),
        ("collide", "arm6", "flexible"),
        ("collide", "arm7", "ideal"),
        ("hand-guide", "arm6", "realistic"),
        ("hand-guide", "arm7", "realistic"),
        ("demo", "arm7", "realistic"),
    ],
)
def test_a_bundled_scenario_succeeds(name, arm, plant):
    assert run(name, arm=arm, plant=plant).failures == []


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    ("name", "arm"),
    [
        ("press", "planar2"),
        ("collide", "planar3"),
        ("press", "scara"),
        ("collide", "gantry"),
        ("collide", "ceiling"),
        ("press", "wall"),
        ("press", "light"),
        ("press", "heavy"),
    ],
)
def test_a_bundled_scenario_fits_another_arm(name, arm, tmp_path):
    assert run(name, config=write_config(tmp_path, arm)).failures == []


def test_an_arm_that_lacks_a_direction_is_refused(tmp_path):
    with pytest.raises(ContactControlError, match=r"2D only.*step 1 \(wipe\).*shorten the step"):
        run("wipe", config=write_config(tmp_path, "planar2"))


def test_a_seed_gives_one_run_and_the_surface_is_as_set():
    soft, again, hard = (run("press", {"scenario.stiffness": k}) for k in (1e4, 1e4, 1e6))
    assert soft.metrics == again.metrics
    depth = hard.truth.tool_position[-1, 2] - soft.truth.tool_position[-1, 2]
    assert depth == pytest.approx(10 / 1e4 - 10 / 1e6, rel=0.1)


def test_a_drivers_conventions_do_not_drop_the_simulated_arm():
    driver = {"robot.adds_gravity": True, "robot.effort_scale": -2.0, "sensor.frame": "ft_sensor"}
    assert run("press", driver).failures == []


def test_a_missing_surface_and_a_missed_criterion_fail():
    press = load_scenario("press").overridden({"hybrid.approach_speed": 0.005})
    assert "no surface" in run_trial(Trial.prepare(replace(press, scene=Scene()))).failures[0]
    unseen = run("collide", {"detector.type": "textbook", "detector.textbook.threshold": 500.0})
    assert any("unexpected_contacts is 0" in failure for failure in unseen.failures)


def test_the_judge_knows_a_false_alarm():
    nervous = {"detector.type": "textbook", "detector.textbook.threshold": 0.5}
    metrics = run("collide", nervous).metrics
    assert metrics["false_alarms"] >= 1 and metrics["peak_force"] == 0


def test_a_start_inside_a_body_is_refused():
    inside = Scene([Body("block", "box", (0.1, 0.1, 0.1), (0, 0, -0.04))])
    with pytest.raises(ContactControlError, match="starts inside block"):
        run_trial(Trial.prepare(replace(load_scenario("press"), scene=inside)))


def test_a_hand_that_is_described_as_inside_the_wall_is_refused(tmp_path):
    config, urdf = write_config(tmp_path, "gantry"), tmp_path / "gantry.urdf"
    hand = '<collision><geometry><sphere radius="0.1"/></geometry></collision>'
    urdf.write_text(urdf.read_text().replace('name="tool"/>', f'name="tool">{hand}</link>', 1))
    with pytest.raises(ContactControlError, match=r"link 'tool' starts inside wall.*copy"):
        run("collide", config=config)


def test_the_bundled_arms_use_the_base_axes():
    for arm in ("arm6", "arm7"):
        assert np.array_equal(
            Trial.prepare(load_scenario("press"), arm=arm).placement.axes, np.eye(3)
        )
