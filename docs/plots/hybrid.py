"""Runs the examples of docs/hybrid.md, and draws their plots. It needs both of that page's extras.

PYTHONPATH=test python docs/plots/hybrid.py
"""

from typing import Any

import numpy as np
from manual import DOCS, run_page
from style import figure, save


def curves(names: dict[str, Any]) -> dict[str, tuple[str, str, dict[str, tuple[Any, Any]]]]:
    """Return each plot's axis labels and its lines. A label that ends in a dot is drawn as dots."""
    hybrid, ball, plan = names["hybrid"], names["ball"], names["plan"]
    times, truth, exact = plan.times, names["truth"], names["exact"]
    clocked = hybrid.Mpc(plan, 10, [10, 1], 1e-3, extend=False)
    clocked = hybrid.simulate(ball, [4.4, 0], "air", 50, 0.02, clocked)
    paddles = np.linspace(-12, 2, 141)
    orbits = [hybrid.simulate(names["juggler"]([a]), *names["orbit"]) for a in paddles]
    speeds, doubts = np.linspace(-6, -2, 9), np.linspace(-1, 1, 41)
    policy, weights = names["policy"], (0, 0.01, 0.02, 0.04, 0.1, 1)
    steadier = [hybrid.convergent_ilqr(names["gentle"], weight) for weight in weights]
    states = [(31, plan.states[31] + [0.5 * doubt, 0], "air", 0) for doubt in doubts]
    estimate = names["estimate"]
    reset = names["learnt"].transitions[0].reset

    def misses(states: Any) -> tuple[Any, Any]:
        return truth.times, 1e3 * (states[:, 0] - truth.states[:, 0])

    return {
        "ilqr": ("s", "height, m", {"plan": (times, plan.states[:, 0])}),
        "mpc": ("s", "thrust, N", {
            "extended": (times[:-1], names["tracked"].inputs),
            "by the clock": (times[:-1], clocked.inputs),
        }),
        "convergent": ("cost", "error growth χ", {
            "plans.": ([each.cost for each in steadier], list(map(hybrid.error_growth, steadier))),
        }),
        "shaping": ("the paddle's acceleration, m/s²", "spectral radius", {
            "juggling": (paddles, list(map(hybrid.spectral_radius, orbits))),
        }),
        "path_integral": ("error of height 80 ms before the bounce, m", "added thrust, N", {
            "correction.": (0.5 * doubts, [policy(*s) - plan.feedback(*s) for s in states]),
        }),
        "smoother": ("s", "error of height, mm", {
            "smoother": misses(estimate.states), "filter": misses(estimate.filtered),
        }),
        "collocation": ("s", "height, m", {
            "iLQR": (times, plan.states[:, 0]), "edges.": (exact.times, exact.states[:, 0]),
        }),
        "identification": ("speed before, m/s", "speed after, m/s", {
            "true": (speeds, -0.7 * speeds),
            "learnt.": (speeds, [reset(0, np.array([0, v]))[1] for v in speeds]),
        }),
    }  # fmt: skip


def main() -> None:
    """Draw every plot."""
    names = run_page(DOCS / "hybrid.md", extras=["collocate", "identify"])
    for name, (across, up, lines) in curves(names).items():
        drawing, axes = figure(height=1.9, subplot_kw={"xlabel": across, "ylabel": up})
        for label, (x, y) in lines.items():
            axes.plot(x, y, "." if label.endswith(".") else "-", label=label.rstrip("."))
        if len(lines) > 1:
            axes.legend()
        save(drawing, f"hybrid_{name}")


if __name__ == "__main__":
    main()
