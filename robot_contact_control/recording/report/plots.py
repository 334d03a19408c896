"""The report's figures. All share one time axis, with the contacts shaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from robot_contact_control.kernels.estimators.layout import ContactMode
from robot_contact_control.recording.report.envelope import Envelope
from robot_contact_control.recording.report.overview import Overview
from robot_contact_control.recording.topics import (
    LOOP_TIMING,
    OBJECT_POSE,
    TRACKED_POSE,
    TRUE_FORCE,
)
from robot_contact_control.robot.marks import EPISODE
from robot_contact_control.text_files import printable

STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # users' names stay text
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.0,
    "legend.frameon": False,
}
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#c8322b", "#555555"
_COMMANDED: Any = {"color": "#e0a8c8", "linewidth": 3.0, "zorder": 1, "label": "commanded"}
_MOST_EPISODES = 200  # whose starts are drawn across every plot
_MOST_MARKED = 12  # rows of skills
_PHASE_COLOURS = {"contact": GREEN, "impact": ORANGE, "reflex": RED, "fault": RED}
_KNOWN_SIGNALS = (TRUE_FORCE, OBJECT_POSE, TRACKED_POSE, LOOP_TIMING)
_OBJECTS = {OBJECT_POSE: ("object", ORANGE), TRACKED_POSE: ("object as tracked", GREEN)}
_GRIP = {
    "grip_force": ("grip (N)", 1.0),
    "gripper_opening": ("opening (mm)", 1e3),
    "load_mass": ("load (kg)", 1.0),
}
_ACTIONS = {"x (mm)": 1e3, "y (mm)": 1e3, "z (mm)": 1e3, "stiffness (log2)": 1.0, "grip (N)": 1.0}
_LARGEST_DRAWN = 1e12
_WIDTH = 11.0  # inches
_TOP, _BOTTOM, _GAP = 0.3, 0.5, 0.2


@dataclass(frozen=True)
class Plot:
    """A figure with its heading and what a reader needs to know about it."""

    title: str
    caption: str
    figure: Figure


class Plotter:
    """Draws an overview. Use it, and save its figures, inside `matplotlib.rc_context(STYLE)`."""

    def __init__(self, overview: Overview) -> None:
        self._run = overview

    def all(self) -> list[Plot]:
        """Return the report's figures."""
        plots = [self._marks()] if self._run.marks else []
        plots += [self._forces(), self._moments(), self._residuals(), self._states()]
        if "contact_probability" in self._run.curves:
            plots.append(self._contact_modes())
        plots += [self._positions(), self._orientations()]
        stiffness = self._run.curves.get("commanded_stiffness")
        if stiffness and np.any(stiffness.floor()[1] != stiffness.peak()):
            plots.append(self._stiffness())
        if self._run.shows("grip_force"):
            plots.append(self._grip())
        if self._run.shows("action_raw"):
            plots.append(self._actions())
        plots.append(self._timing())
        for name, envelope in self._run.signals.items():
            if not self._has(name):
                figure, (axes,) = self._figure([name], 1.5)
                axes.plot(*self._line(envelope))
                plots.append(Plot(name, "A signal that was recorded with the run.", figure))
        return plots

    def summary(self) -> Figure:
        """Return one figure of the force, the residual and the contacts."""
        figure, (force, level) = self._figure(["force (N)", "residual / threshold"], 2.0)
        self._draw_force(force, 3)
        force.fill_between([], [], color=GREEN, alpha=0.2, linewidth=0, label="expected contact")
        force.fill_between([], [], color=RED, alpha=0.2, linewidth=0, label="unexpected contact")
        _legend(force)
        level.plot(*self._line(self._run.curves["level"]), color=BLUE)
        level.axhline(1.0, color=GREY, linestyle="--")
        return figure

    def _has(self, name: str) -> bool:
        """Tell whether `name` is a recorded signal that has a place among the standard plots."""
        signal = self._run.signals.get(name)
        return name in _KNOWN_SIGNALS and signal is not None and len(signal.peak()) >= 3

    def _figure(self, labels: Sequence[str], height: float) -> tuple[Figure, list[Axes]]:
        run, total = self._run, len(labels) * (height + _GAP) - _GAP + _TOP + _BOTTOM
        figure = Figure(figsize=(_WIDTH, total))
        figure.subplots_adjust(0.1, _BOTTOM / total, 0.99, 1 - _TOP / total, hspace=_GAP / height)
        panels = list(figure.subplots(len(labels), sharex=True, squeeze=False)[:, 0])
        for axes, label in zip(panels, labels, strict=True):
            axes.set_ylabel(label)
            axes.locator_params(axis="y", nbins=4)
            for expected, colour in (("true", GREEN), ("false", RED)):
                spans = [
                    (contact.start - run.origin, contact.end - contact.start)
                    for contact in run.contacts
                    if contact.details.get("expected") == expected
                ]
                shading = axes.broken_barh(spans, (0, 1), color=colour, alpha=0.15, linewidth=0.5)
                shading.set_transform(axes.get_xaxis_transform())
                axes.ignore_existing_data_limits = True
            if starts := [m.start - run.origin for m in run.marks if m.kind == EPISODE]:
                across = axes.get_xaxis_transform()
                lines = [[(start, 0), (start, 1)] for start in starts[:_MOST_EPISODES]]
                style: Any = {"color": GREY, "linestyle": ":", "linewidth": 0.7}
                axes.add_collection(LineCollection(lines, transform=across, **style), False)
        panels[-1].set_xlim(run.start - run.origin, max(run.end, run.start + 1e-3) - run.origin)
        panels[-1].set_xlabel(f"time (s) after {run.origin:.3f}" if run.origin else "time (s)")
        return figure, panels

    def _line(self, envelope: Envelope, column: int | slice = slice(None)) -> tuple[Any, Any]:
        times, values = envelope.line()
        return times - self._run.origin, values[:, column]

    def _draw_force(self, axes: Axes, column: int) -> None:
        run = self._run
        if self._has(TRUE_FORCE):
            axes.plot(
                *self._line(run.signals[TRUE_FORCE], column), color=ORANGE, label="true", zorder=3
            )
        self._draw_wrench(axes, column, "force", "target")

    def _draw_wrench(self, axes: Axes, column: int, half: str, target: str) -> None:
        curves, source = self._run.curves, "sensed" if self._run.has_sensor else "estimated"
        axes.plot(*self._line(curves[half], column), color=BLUE, label=source)
        if curves[target].peak()[3] > 0.0:
            axes.plot(*self._line(curves[target], column), "--", color="black", label="target")
            self._draw_commanded(axes, half, column)

    def _draw_commanded(self, axes: Axes, name: str, column: int) -> None:
        if curve := self._run.curves.get(f"commanded_{name}"):
            axes.plot(*self._line(curve, column), **_COMMANDED)

    def _marks(self) -> Plot:
        run = self._run
        rows: dict[str, list[tuple[float, float, str]]] = {}
        for mark in sorted(run.marks, key=lambda mark: mark.kind != EPISODE):
            name = "episodes" if mark.kind == EPISODE else printable(mark.name)[:16]
            name = name if name in rows or len(rows) < _MOST_MARKED else "others"
            start, end = max(mark.start, run.start), run.end if mark.end is None else mark.end
            colour = RED if mark.outcome.startswith(("fail", "interrupted")) else BLUE
            colour = GREY if mark.end is None else colour
            rows.setdefault(name, []).append((start - run.origin, end - start, colour))
        figure, (axes,) = self._figure([""], 0.25 * len(rows) + 0.1)
        for row, spans in enumerate(rows.values()):
            bars, colours = [span[:2] for span in spans], [span[2] for span in spans]
            axes.broken_barh(bars, (row - 0.3, 0.6), facecolor=colours, edgecolor="black", lw=0.3)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set_ylim(len(rows) - 0.4, -0.6)
        caption = (
            "Red has failed or was interrupted, and grey had not ended. A dotted line in any plot "
            "is the start of an episode."
        )
        return Plot("Episodes and skills", caption, figure)

    def _forces(self) -> Plot:
        figure, panels = self._figure(["magnitude (N)", "x (N)", "y (N)", "z (N)"], 1.1)
        for axes, column in zip(panels, (3, 0, 1, 2), strict=True):
            self._draw_force(axes, column)
        _legend(panels[0])
        caption = (
            "The external force on the robot, on base axes. The target is drawn as the reaction "
            "that it calls for."
        )
        return Plot("Force against target", caption, figure)

    def _moments(self) -> Plot:
        figure, panels = self._figure(["x (Nm)", "y (Nm)", "z (Nm)"], 0.9)
        for column, axes in enumerate(panels):
            self._draw_wrench(axes, column, "moment", "target_moment")
        _legend(panels[0])
        caption = "The external moment on the robot, about the tool point, on base axes."
        return Plot("Moment against target", caption, figure)

    def _residuals(self) -> Plot:
        names = self._run.recording.format.joint_names
        figure, panels = self._figure(["Nm"] * len(names), 0.85)
        times, thresholds = self._run.curves["threshold"].floor()
        for joint, (axes, name) in enumerate(zip(panels, names, strict=True)):
            for sign, label in ((1, "threshold"), (-1, None)):
                bound = sign * thresholds[:, joint]
                axes.plot(times - self._run.origin, bound, "--", color=GREY, label=label)
            line = self._line(self._run.curves["residual"], joint)
            axes.plot(*line, color=BLUE, label="residual")
            axes.text(0.005, 1.0, name[:80], transform=axes.transAxes, va="bottom", weight="bold")
        _legend(panels[0])
        caption = (
            "The external torque that the observer finds at each joint (a force in N at a "
            "prismatic one), and the slow test's threshold. The fast test and a force sensor can "
            "flag a contact below it."
        )
        return Plot("Residuals against thresholds", caption, figure)

    def _states(self) -> Plot:
        run = self._run
        rows: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for state in ("mode", "phase"):
            changes = run.changes[state]
            ends = [time for time, _ in changes[1:]] + [run.end]
            for (start, label), end in zip(changes, ends, strict=True):
                colour = BLUE if state == "mode" else _PHASE_COLOURS.get(label, GREY)
                rows.setdefault((label, colour), []).append((start - run.origin, end - start))
        figure, (axes,) = self._figure([""], 0.25 * len(rows) + 0.1)
        for row, ((_, colour), spans) in enumerate(rows.items()):
            axes.broken_barh(spans, (row - 0.3, 0.6), color=colour, linewidth=0.8)
        axes.set_yticks(range(len(rows)), [label for label, _ in rows])
        axes.set_ylim(len(rows) - 0.4, -0.6)
        return Plot("Modes and phases", "The control law in blue, then the contact phase.", figure)

    def _contact_modes(self) -> Plot:
        figure, panels = self._figure([mode.name.lower() for mode in ContactMode], 0.5)
        for mode, axes in zip(ContactMode, panels, strict=True):
            axes.plot(*self._line(self._run.curves["contact_probability"], mode), color=BLUE)
            axes.set_ylim(-0.05, 1.05)
            axes.set_yticks([0, 1])
        return Plot("Contact mode", "The estimated probability of each.", figure)

    def _positions(self) -> Plot:
        run = self._run
        objects = {name: style for name, style in _OBJECTS.items() if self._has(name)}
        figure, panels = self._figure(["x (m)", "y (m)", "z (m)"], 0.9)
        for column, axes in enumerate(panels):
            axes.plot(*self._line(run.curves["tool_position"], column), color=BLUE, label="tool")
            line = self._line(run.curves["reference_position"], column)
            axes.plot(*line, "--", color="black", label="reference")
            self._draw_commanded(axes, "position", column)
            for name, (label, colour) in objects.items():
                axes.plot(*self._line(run.signals[name], column), color=colour, label=label)
        _legend(panels[0])
        title = "Object against gripper" if objects else "Tool against reference"
        caption = "Positions in the base frame. The reference follows the command, within limits."
        return Plot(title, caption, figure)

    def _orientations(self) -> Plot:
        curves = self._run.curves
        figure, panels = self._figure(["x (deg)", "y (deg)", "z (deg)", "error (deg)"], 0.9)
        for column, axes in enumerate(panels[:3]):
            axes.plot(*self._line(curves["tool_turn"], column), color=BLUE, label="tool")
            line = self._line(curves["reference_turn"], column)
            axes.plot(*line, "--", color="black", label="reference")
            self._draw_commanded(axes, "turn", column)
        panels[3].plot(*self._line(curves["turn_error"]), color=BLUE)
        _legend(panels[0])
        caption = (
            "The turn from the tool's first orientation, as a rotation vector on base axes, which "
            "changes sign at 180°. The error is the angle between the tool and the reference."
        )
        return Plot("Orientation against reference", caption, figure)

    def _stiffness(self) -> Plot:
        figure, panels = self._figure(["N/m", "Nm/rad"], 0.9)
        for column, (name, colour) in enumerate(2 * [("x", BLUE), ("y", ORANGE), ("z", GREEN)]):
            line = self._line(self._run.curves["commanded_stiffness"], column)
            panels[column // 3].plot(*line, color=colour, label=name, linewidth=3 - column % 3)
        _legend(panels[0])
        return Plot("Commanded stiffness", "Of the impedance law, on the spring's axes.", figure)

    def _grip(self) -> Plot:
        figure, panels = self._figure([label for label, _ in _GRIP.values()], 0.9)
        for axes, (name, (_, factor)) in zip(panels, _GRIP.items(), strict=True):
            times, values = self._line(self._run.curves[name], 0)
            axes.plot(times, factor * values, color=BLUE)
        caption = (
            "The force that each finger is told to press with, the measured opening, and the mass "
            "that the model carries."
        )
        return Plot("Grip", caption, figure)

    def _actions(self) -> Plot:
        figure, panels = self._figure(list(_ACTIONS), 0.9)
        for column, (axes, factor) in enumerate(zip(panels, _ACTIONS.values(), strict=True)):
            for name, label, colour in (("action_raw", "raw", ORANGE), ("action", "clipped", BLUE)):
                times, values = self._line(self._run.curves[name], column)
                values = np.clip(values, -_LARGEST_DRAWN, _LARGEST_DRAWN)
                axes.plot(times, factor * values, color=colour, label=label)
        _legend(panels[0])
        caption = (
            "The newest action that a policy sent, and what the cycle made of it: bounded in "
            "force, smoothed, and faded once stale. A gap is an action that was not finite."
        )
        return Plot("Policy actions", caption, figure)

    def _timing(self) -> Plot:
        live = ["late cycles so far", "compute (µs)"] if self._has(LOOP_TIMING) else []
        figure, (axes, *others) = self._figure(["step (ms)", *live], 1.2)
        if live:
            times, values = self._line(self._run.signals[LOOP_TIMING])
            others[0].plot(times, values[:, 0], color=BLUE)
            others[1].plot(times, 1e6 * values[:, 1], color=BLUE, label="mean")
            others[1].plot(times, 1e6 * values[:, 2], color=ORANGE, label="worst so far")
            _legend(others[1])
        axes.plot(*self._line(self._run.curves["step"]), color=BLUE)
        axes.set_ylim(0.0, 1.2 * np.fmax(self._run.curves["step"].peak()[0], 0.01))
        caption = "The time from each recorded cycle to the next, on the plant's clock."
        return Plot("Timing", caption, figure)


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6, borderaxespad=0)
