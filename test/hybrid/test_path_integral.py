import numpy as np
import pytest
from hybrid.systems import GRAVITY, ball_plan, fall, noisy_costs

from robot_contact_control.hybrid import HybridSystem, PathIntegral, Transition


def rebound(speed, restitution=0.7):
    return -restitution * speed


@pytest.fixture(scope="module")
def plan():
    """The ball with a mode for rising, so that there is a closure and a helper to compile."""
    top = 100.0
    ways = [
        Transition("air", "up", lambda t, x: x[0], lambda t, x: (x[0], rebound(x[1]))),
        Transition("up", "air", lambda t, x, u: top - u[0], reads_input=True),
    ]
    system = HybridSystem({"air": fall, "up": lambda t, x, u: [x[1], u[0] - GRAVITY]}, ways)
    return ball_plan(25, system=system)


@pytest.fixture(scope="module")
def policy(plan):
    return PathIntegral(plan, 0.5, 600, progress=False)


def test_without_contact_the_weights_are_equal_and_nothing_is_corrected():
    plan = ball_plan(20, system=HybridSystem({"air": fall}), starts=1)
    policy = PathIntegral(plan, 0.5, 40, compiled=False)
    state = 3, plan.states[3] + [0.2, -0.3], "air", 0
    assert policy(*state) == pytest.approx(plan.feedback(*state), abs=1e-3)
    assert policy.effective_samples == pytest.approx(40)


@pytest.mark.long
def test_compiled_rollouts_on_several_threads_cost_what_those_in_python_do(
    plan, policy, monkeypatch
):
    monkeypatch.setattr(
        "robot_contact_control.hybrid.sampling.path_integral._STEPS_FOR_A_THREAD", 1
    )
    monkeypatch.setattr(policy, "_workers", 3)
    arguments = 5, plan.states[5], "air", 0, np.random.default_rng(0).normal(0, 40, (60, 20, 1))
    assert policy.compiled
    assert np.allclose(policy._run_compiled(*arguments), policy._run_in_python(*arguments))


@pytest.mark.long
def test_with_contact_it_costs_less_on_the_same_noise(plan, policy):
    plain, sampled = (noisy_costs(plan, each, 0.5, 0, 30) for each in (plan.feedback, policy))
    saving = plain - sampled
    assert saving.mean() > 2 * saving.std() / np.sqrt(len(saving))
    assert np.sort(sampled)[-6:].mean() < 1.01 * np.sort(plain)[-6:].mean()


def test_functions_that_cannot_be_compiled_run_in_python(caplog):
    world = {"gravity": GRAVITY}
    system = HybridSystem({"air": lambda t, x, u: [x[1], u[0] - world["gravity"]]})
    plan = ball_plan(5, system=system, starts=1)
    policy = PathIntegral(plan, 0.1, 10)
    assert not policy.compiled and "run in Python" in caplog.text
    assert policy(0, [4, 0], "air", 0) == pytest.approx(plan.inputs[0], abs=1e-3)
