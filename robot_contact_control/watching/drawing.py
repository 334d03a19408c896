"""Draws an arm, its contacts and its plots with Rerun, live or from a recording."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pinocchio as pin
import rerun as rr
import rerun.blueprint as layout

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.layout.constraints import FAR
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.cover.pieces import Piece, directions
from robot_contact_control.model.cover.surfaces import hull_triangles
from robot_contact_control.realtime.cover import cover_of
from robot_contact_control.text_files import printable
from robot_contact_control.watching.live import describe_contact

_TIME = "time"
_STEP = 0.01  # s, of which the cycle with the greatest force is drawn
_LONGEST_LEAD = 1e5  # s; a clock that starts later is a date, and is drawn from its start
_PER_NEWTON = 0.01  # m of arrow
_WINDOW = 20.0  # s that a live plot shows
_WHITE, _GREY, _PURPLE = (240, 240, 240), (150, 155, 165), (204, 121, 167)
_RED, _GREEN, _BLUE, _ORANGE = (230, 70, 60), (0, 190, 130), (86, 160, 233), (230, 159, 0)
_AXES = dict(zip("xyz", (_RED, _GREEN, _BLUE), strict=True))
_PLOTS = {
    "force": ("force on the tool (N)", {**_AXES, "length": _WHITE, "target": _PURPLE}),
    "moment": ("moment on the tool (Nm)", _AXES),
    "lag": ("distance from the tool (mm)", {"reference": _WHITE, "commanded": _PURPLE}),
    "detector": ("residual / threshold", {"worst joint": _ORANGE}),
}


class Drawing:
    """Draws into a stream, which a `Sink` gives."""

    def __init__(self, arm: Arm, stream: Any, live: bool) -> None:
        self._arm, self._data, self._stream = arm, arm.model.createData(), stream
        self._stream.send_blueprint(_layout(live))
        self._origin: float | None = None
        self._stream.log("world", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        pieces = cover_of(arm).pieces
        for joint in {piece.joint for piece in pieces}:
            mesh = _mesh([piece for piece in pieces if piece.joint == joint], _GREY)
            self._stream.log(f"{_body(joint)}/shape", mesh, static=True)
        styles = {
            "world/force": rr.Arrows3D.from_fields(colors=_ORANGE, radii=0.005),
            "world/reference": rr.Points3D.from_fields(colors=_WHITE, radii=0.008),
            "world/commanded": rr.Points3D.from_fields(colors=_PURPLE, radii=0.012),
        }
        for plot, (_, lines) in _PLOTS.items():
            styles[f"plots/{plot}"] = rr.SeriesLines(names=[*lines], colors=[*lines.values()])
        for entity, style in styles.items():
            self._stream.log(entity, style, static=True)

    def add_cycles(self, cycles: Mapping[str, Array]) -> None:
        """Draw fields by name, each with a row for each cycle. Older recordings lack some."""
        force = np.linalg.norm(cycles["external_wrench"][:, :3], axis=1)
        q = cycles["q"][:, : len(self._arm.joint_names)]
        times = cycles["time"][:, 0]
        order = np.lexsort((-force, slots := np.floor(times / _STEP)))
        order = order[np.isfinite(times + q.sum(axis=1))[order]]
        if not len(chosen := order[np.diff(slots[order], prepend=-np.inf) != 0]):
            return
        rows = {name: values[chosen] for name, values in cycles.items()}
        clock = [rr.TimeColumn(_TIME, duration=self._since(times[chosen]))]

        def send(entity: str, columns: Any) -> None:
            self._stream.send_columns(entity, clock, columns)

        poses = np.array([self._poses(each) for each in q[chosen]])
        for joint in range(q.shape[1]):
            shifts, turns = poses[:, joint, :3], poses[:, joint, 3:]
            send(_body(joint), rr.Transform3D.columns(translation=shifts, quaternion=turns))
        tool, wrench = rows["tool_position"], rows["external_wrench"]
        send("world/force", rr.Arrows3D.columns(origins=tool, vectors=_PER_NEWTON * wrench[:, :3]))
        lags = []
        for name in ("reference", "commanded"):
            if (points := rows.get(f"{name}_position")) is not None and points.any():
                send(f"world/{name}", rr.Points3D.columns(positions=points))
                lags.append(1e3 * np.linalg.norm(points - tool, axis=1))
        thresholds = np.where(rows["threshold"] > 0.0, rows["threshold"], np.inf)
        plots = {
            "force": [wrench[:, :3], force[chosen], np.hypot.reduce(rows["target_wrench"].T[:3])],
            "moment": [wrench[:, 3:]],
            "lag": lags,
            "detector": [(np.abs(rows["residual"]) / thresholds).max(axis=1)],
        }
        for plot, lines in plots.items():
            send(f"plots/{plot}", rr.Scalars.columns(scalars=np.column_stack(lines)))

    def add_surroundings(
        self, time: float, limits: Mapping[str, Any], pieces: Sequence[Piece]
    ) -> None:
        """Draw the obstacles, what the tool carries, the box and the floor, from a time on."""
        self._at(time)
        last, reach = len(self._arm.joint_names) - 1, self._arm.reach
        for entity, joint in (("world/obstacles", -1), (f"{_body(last)}/carried", last)):
            own = [piece for piece in pieces if piece.joint == joint]
            self._log_if(own, entity, lambda own=own: _mesh(own, _BLUE))
        box = np.array([limits.get(f"limits.workspace.{end}", [FAR] * 3) for end in ("min", "max")])
        is_set = np.abs(box) < FAR
        low, high = np.where(is_set, box, [[-1.2 * reach], [1.2 * reach]])
        self._log_if(is_set.any(), "world/workspace", lambda: _box(low, high))
        height = limits.get("limits.floor", -FAR)
        corners = np.array([[-reach, -reach, height], [reach, reach, height]])
        self._log_if(height > -FAR, "world/floor", lambda: _box(*corners))

    def add_event(self, time: float, event: dict[str, str]) -> None:
        """Show a contact from its start to its end, where it was found to be."""
        expected = event.get("expected") == "true"
        self.add_line(time, f"contact {describe_contact(event)}", "INFO" if expected else "WARN")
        point = [float(word) for word in event.get("point", "").split()]
        style = {"colors": _GREEN if expected else _RED, "radii": 0.025, "show_labels": True}
        label = printable(f"{event.get('link')}, {event.get('force')} N")
        shown = event.get("kind") == "start" and len(point) == 3
        self._log_if(shown, "world/contact", lambda: rr.Points3D([point], labels=label, **style))

    def add_line(self, time: float, text: str, level: str = "INFO") -> None:
        """Add a line to the log."""
        self._at(time)
        self._stream.log("log", rr.TextLog(printable(text), level=level))

    def _since(self, times: Any) -> Any:
        if self._origin is None:
            self._origin = float(first) if (first := np.min(times)) > _LONGEST_LEAD else 0.0
        return times - self._origin

    def _at(self, time: float) -> None:
        self._stream.set_time(_TIME, duration=self._since(time))

    def _log_if(self, shown: object, entity: str, make: Callable[..., Any]) -> None:
        self._stream.log(entity, make() if shown else rr.Clear(recursive=False))

    def _poses(self, q: Array) -> list[Array]:
        pin.forwardKinematics(self._arm.model, self._data, q)
        return [pin.SE3ToXYZQUAT(self._data.oMi[joint + 1]) for joint in range(len(q))]


def _body(joint: int) -> str:
    return f"world/arm/body{joint + 1}"


def _box(low: Array, high: Array) -> Any:
    return rr.Boxes3D(mins=[low], sizes=[high - low], colors=_GREEN, fill_mode="MajorWireframe")


def _mesh(pieces: Sequence[Piece], colour: tuple[int, int, int]) -> Any:
    corners, normals = [], []
    for piece in pieces:
        triangles = hull_triangles(piece.farthest(directions(300)))
        across = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        across *= np.sign(np.sum(across * (triangles[:, 0] - triangles.mean((0, 1))), 1))[:, None]
        across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-30
        corners.append(triangles.reshape(-1, 3))
        normals.append(np.repeat(across, 3, axis=0))
    positions, outward = np.vstack(corners), np.vstack(normals)
    return rr.Mesh3D(vertex_positions=positions, vertex_normals=outward, albedo_factor=colour)


def _layout(live: bool) -> Any:
    cursor = rr.TimeRangeBoundary.cursor_relative
    recent = rr.VisibleTimeRange(_TIME, start=cursor(seconds=-_WINDOW), end=cursor())
    plots = [
        layout.TimeSeriesView(
            origin=f"plots/{plot}", name=name, time_ranges=recent if live else None
        )
        for plot, (name, _) in _PLOTS.items()
    ]
    left = layout.Spatial3DView(origin="world", name="arm"), layout.TextLogView(origin="log")
    views = layout.Horizontal(layout.Vertical(*left, row_shares=[3, 1]), layout.Vertical(*plots))
    return layout.Blueprint(
        views, layout.TimePanel(state="collapsed", timeline=_TIME), collapse_panels=True
    )
