"""The guarded approach and the insertion, in closed loop."""

from dataclasses import replace

import numpy as np
import pytest

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.scene import Scene
from robot_contact_control.scenarios.lockstep import run_trial
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.steps import Move
from robot_contact_control.scenarios.trial import Trial

PEG, TOUCH = load_scenario("peg-in-hole"), load_scenario("touch")


@pytest.mark.long
def test_touch_stays_under_its_limit_and_fails_without_a_surface():
    assert run_trial(Trial.prepare(TOUCH, arm="arm7", seed=21)).failures == []
    (failure,) = run_trial(Trial.prepare(replace(TOUCH, scene=Scene()), seed=21)).failures
    assert "no surface" in failure


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("misplacement", [0.002, 0.0])
def test_the_peg_goes_in(misplacement):
    scenario = PEG.overridden({"scenario.misplacement": misplacement})
    assert run_trial(Trial.prepare(scenario, seed=21)).failures == []


@pytest.mark.long
def test_a_hole_beyond_the_search_is_not_found():
    narrow = replace(PEG, steps=(replace(PEG.steps[0], radius=5e-4),), misplacement=0.012)
    result = run_trial(Trial.prepare(narrow, seed=21))
    assert "no hole" in result.failures[0]
    assert result.metrics["placement_error"] > 0.014


def test_each_seed_misplaces_the_hole_in_its_own_direction():
    trials = [Trial.prepare(PEG, seed=seed) for seed in (1, 2)]
    told = trials[0].placement.point(PEG.scene.bodies[0].position)
    errors = [trial.scene.bodies[0].position - told for trial in trials]
    assert np.linalg.norm(errors, axis=1) == pytest.approx(0.002)
    assert not np.allclose(*errors, atol=1e-4)


def test_an_approach_above_its_limit_is_refused_first():
    with pytest.raises(ContactControlError, match="force_limit"):
        Trial.prepare(TOUCH.overridden({"approach.force": 25}))


def test_auto_picks_the_laws_for_a_touch_a_move_and_a_press():
    steps = (replace(TOUCH.steps[0], to=(0, 0, -0.01), duration=0.2), Move((0, 0, -0.005), 0.1))
    press = load_scenario("press").overridden({"mode": "auto"})
    scenario = replace(press, steps=(*steps, *press.steps))
    assert run_trial(Trial.prepare(scenario, seed=21)).failures == []


@pytest.mark.long
def test_the_reflex_impulse_is_that_of_the_one_hit():
    result = run_trial(Trial.prepare(load_scenario("collide"), seed=21))
    whole = np.linalg.norm(result.truth.force, axis=1).sum() * result.truth.period
    assert result.metrics["reflex_impulse"] == pytest.approx(whole, rel=0.01)
    assert whole > 0.3
