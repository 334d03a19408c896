import numpy as np
import pytest
from hybrid.systems import ball, ball_plan, ball_problem, fall
from scipy.optimize import lsq_linear

from robot_contact_control import ContactControlError
from robot_contact_control.hybrid import HybridSystem, MotionError, Mpc, Transition, ilqr, simulate
from robot_contact_control.hybrid.core import progress


@pytest.fixture(scope="module")
def coarse():
    return ball_plan(50)


def test_the_ball_reaches_the_known_optimum_and_needs_the_saltation_matrix():
    plan = ball_plan()
    assert plan.converged and plan.cost == pytest.approx(2.1422, abs=1e-4)
    assert [event.time for event in plan.events] == pytest.approx([0.7], abs=1e-4)
    assert plan.gains.shape == (251, 1, 2)
    assert np.allclose(simulate(ball(), [4, 0], "air", 251, 0.004, plan.inputs).states, plan.states)
    assert ball_plan(saltation=False).cost > 2.25


def least_cost(steps, bounce):
    """The ball's exact optimum for one time of the bounce, which is linear and quadratic."""
    edges = 0.004 * np.arange(steps + 1)

    def effects(begin, end):
        times = np.clip(edges, begin, end)
        return np.diff(times) * (end - (times[:-1] + times[1:]) / 2), np.diff(times)

    (sunk, gained), (risen, later) = effects(0, bounce), effects(bounce, edges[-1])
    ends = np.array([risen - 0.7 * gained * (edges[-1] - bounce), later - 0.7 * gained])
    goal, hessian = [1, 0] + 9.8 * ends.sum(axis=1), 1.25e-4 * np.eye(steps) + 100 * ends.T @ ends
    free, held = np.linalg.solve(hessian, np.column_stack([100 * goal @ ends, sunk])).T
    u = free + held * (9.8 * sunk.sum() - 4 - sunk @ free) / (sunk @ held)
    return 1.25e-4 * u @ u + 100 * np.sum((ends @ u - goal) ** 2)


def test_with_one_step_less_the_ball_costs_what_the_exact_optimum_does():
    plan = ilqr(**{**ball_problem(), "steps": 250, "dt": 0.004}, inputs=np.zeros(250), starts=1)
    exact = min(least_cost(250, bounce) for bounce in np.arange(0.68, 0.72, 0.002))
    assert plan.cost == pytest.approx(exact, abs=1e-4) and exact == pytest.approx(2.1969, abs=1e-4)


def test_further_starts_find_the_bounce_that_a_hovering_guess_misses(coarse):
    alone = ball_plan(50, guess=9.8, starts=1)
    assert alone.events == [] and alone.cost == pytest.approx(6.33, abs=0.01)
    assert ball_plan(50, guess=9.8).cost == pytest.approx(coarse.cost, rel=1e-4)
    guesses = [np.full((50, 1), 9.8), np.zeros((50, 1))]
    assert ilqr(**ball_problem(50), inputs=guesses, starts=1).cost < 2.16


@pytest.mark.parametrize("seed", range(3))
def test_with_limits_a_linear_system_gets_the_bounded_least_squares_answer(seed):
    random = np.random.default_rng(seed)
    a, b, x0 = random.normal(size=(3, 3)), random.normal(size=(3, 2)), random.normal(size=3)
    system, limits = HybridSystem({"on": lambda t, x, u: a @ x + b @ u}), ([-0.3, -np.inf], 0.4)
    ends = [
        simulate(system, x0, "on", 8, 0.1, u.reshape(8, 2)).states[-1] for u in np.eye(17, 16, -1)
    ]
    rows = np.vstack([np.transpose(ends[1:] - ends[0]), 0.1 * np.eye(16)])
    bounds = np.tile(limits[0], 8), limits[1]
    best = lsq_linear(rows, np.append(-ends[0], np.zeros(16)), bounds, "bvls")
    costs = lambda x, u: 0.01 * u @ u, lambda x: x @ x
    plan = ilqr(system, x0, "on", 8, 0.1, *costs, np.zeros((8, 2)), limits=limits, starts=1)
    assert best.active_mask.any() and plan.cost == pytest.approx(2 * best.cost, rel=1e-4)
    assert np.allclose(plan.inputs.ravel(), best.x, atol=0.01)
    assert (held := np.abs(plan.inputs - np.where(plan.inputs < 0, -0.3, 0.4)) < 1e-4).any()
    assert np.allclose(plan.gains[held], 0, atol=1e-5)


def test_limits_hold_through_the_bounce(coarse):
    plan = ball_plan(50, limits=(-11, 11), starts=1)
    assert plan.converged and len(plan.events) == 1 and coarse.cost < plan.cost < 3
    assert np.abs(plan.inputs).max() == pytest.approx(11, abs=1e-3)
    assert (
        np.abs(simulate(ball(), [5, 0], "air", 50, plan.start.dt, plan.feedback).inputs).max() <= 11
    )


def test_given_derivatives_give_the_same_plan(coarse):
    bounce = Transition(
        "air",
        "air",
        lambda t, x: x[0],
        lambda t, x: [x[0], -0.7 * x[1]],
        guard_gradient=lambda t, x: [1, 0],
        reset_jacobian=lambda t, x: np.diag([1, -0.7]),
    )
    system = HybridSystem(
        {"air": fall}, [bounce], {"air": lambda t, x, u: (np.eye(2, k=1), [0, 1])}
    )
    final = lambda x: (200 * (x - [1, 0]), 200 * np.eye(2))  # noqa: E731
    plan = ball_plan(50, system=system, final_derivatives=final)
    assert plan.cost == pytest.approx(coarse.cost, rel=1e-5)


@pytest.mark.parametrize("height", [3.0, 5.0])
def test_feedback_does_not_fight_an_impact_that_is_early_or_late(coarse, height):
    motion = simulate(ball(), [height, 0], "air", 50, coarse.start.dt, coarse.feedback)
    assert abs(motion.events[0].time - coarse.events[0].time) > coarse.start.dt
    assert np.abs(motion.inputs).max() < 30 and np.allclose(motion.states[-1], [1, 0], atol=0.1)


def test_the_mpc_tracks_from_other_heights_and_spikes_without_the_extension(coarse):
    def tracked(height, **options):
        mpc = Mpc(coarse, 10, [10, 1], 1e-3, **options)
        return simulate(ball(), [height, 0], "air", 50, coarse.start.dt, mpc)

    for height in (3.4, 4.4):
        motion = tracked(height)
        assert len(motion.events) == 1 and np.allclose(motion.states[-1], [1, 0], atol=0.15)
        assert np.abs(motion.inputs).max() < 30
    assert np.abs(tracked(4.4, extend=False).inputs).max() > 150
    assert np.abs(tracked(4.1, limits=(-14, 14)).inputs).max() <= 14


def test_a_plan_that_is_cut_short_says_so_and_is_still_a_true_motion(caplog):
    plan = ball_plan(50, iterations=2, starts=1)
    assert not plan.converged and "iterations" in plan.failure and plan.failure in caplog.text
    motion = simulate(ball(), [4, 0], "air", 50, plan.start.dt, plan.inputs)
    assert np.allclose(motion.states, plan.states)


def test_a_guess_that_comes_to_rest_is_an_error_unless_another_start_does_not():
    problem = {**ball_problem(20, ball(0.2)), "x0": [0.5, 0], "inputs": np.zeros(20)}
    with pytest.raises(MotionError, match="Zeno"):
        ilqr(**problem, starts=1)
    assert ilqr(**problem, starts=5).states[-1] == pytest.approx([1, 0], abs=0.05)


def test_a_long_solve_shows_progress_unless_told_not_to(monkeypatch, capsys):
    monkeypatch.setattr(progress, "INTERVAL", 0.0)
    ball_plan(10, progress=False)
    assert capsys.readouterr().err == ""
    ball_plan(10)
    assert "start 2 of 3, iteration 1, cost" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": np.zeros(9)}, "10 rows"),
        ({"inputs": None}, "must be numbers"),
        ({"limits": (1, -1)}, "under its upper"),
        ({"running_cost": lambda x: 0}, "running_cost failed"),
        ({"final_cost": lambda x: x}, "one number"),
        ({"final_cost": lambda x: np.nan}, "not finite"),
        ({"starts": 0}, "starts must be"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ContactControlError, match=message):
        ilqr(**{**ball_problem(10), "inputs": np.zeros(10), **change})
