"""The look of the manual's plots. Each script here draws some: `python docs/plots/NAME.py`."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

IMAGES = Path(__file__).parents[1] / "images"
matplotlib.rcParams.update(
    {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.color": "0.92",
        "font.size": 9,
        "legend.frameon": False,
    }
)


def figure(rows: int = 1, columns: int = 1, height: float = 2.4, **options: Any) -> Any:
    """Return a figure as wide as a page, and its axes. `options` go to `subplots`."""
    drawing = Figure(figsize=(7, height), layout="constrained")
    return drawing, drawing.subplots(rows, columns, **options)


def save(drawing: Figure, name: str) -> None:
    """Write docs/images/NAME.png."""
    drawing.savefig(IMAGES / f"{name}.png", dpi=110, metadata={"Software": None})
