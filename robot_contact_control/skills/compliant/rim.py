"""Feeling for a hole with the edge of a tilted peg. It goes by heights, so it needs no sensor."""

import math

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.skills.compliant.tool import Tool
from robot_contact_control.skills.compliant.vectors import (
    across,
    along,
    capped,
    cross,
    length,
    unit,
)

TILT = 0.17  # rad
_SPEED, _TURNING_SPEED = 0.012, 0.3  # m/s and rad/s
_SINKING_SPEED = 0.01  # m/s
_SIDEWAYS = 1.1, 1.5  # times the force, the most with which it slides: with a sensor, and without
_PROBE, _FURTHER = 0.002, 0.002  # m
_ROW_SPACING, _MARGIN = 0.003, 0.0015  # m
_DIP = 2e-4  # m below the surface around it
_FALLEN = 0.002  # m below the rim
_STILL, _STILL_TIME = 1.5e-4, 0.3  # m and s
_LEAST_TIP = 0.01  # m; a shorter one does not matter


class Rim:
    """The surface that the tool presses on along `axis`, and the pose in which it has landed."""

    def __init__(self, tool: Tool, axis: Array, force: float) -> None:
        self._tool, self._axis, self._force = tool, axis, force
        self._sideways = _SIDEWAYS[not tool.state.has_sensor] * force
        self._centre, self.upright = tool.position, tool.aimed_rotation

    @property
    def level(self) -> float:
        """Its place along the axis."""
        return float(self._centre @ self._axis)

    def probe(self, way: Array, tip: float | None) -> bool:
        """Tell whether no walls enclose the peg. Friction's moment shows where its tip is."""
        tool, wrenches, stops = self._tool, [], 0
        for sign in (1, -1):
            far = _PROBE + stops * _FURTHER  # one wall may be the hole's edge, under a slanted peg
            rows = self._slide(self._centre + sign * far * way, self.upright)
            stops += float((tool.position - self._centre) @ way) * sign < far - _PROBE / 3
            wrenches.append(rows[len(rows) // 2 :, 3:].mean(axis=0))
            if sign < 0 and stops == 1 and far == _PROBE:
                self._slide(self._centre + (_PROBE + _FURTHER) * way, self.upright)
                stops += float((tool.position - self._centre) @ way) < _FURTHER + _PROBE / 2
        force, moment = np.split(wrenches[0] - wrenches[1], 2)
        if tip is None and tool.state.has_sensor and length(across(force, self._axis)) > 1:
            tip = moment @ cross(self._axis, force) / length(across(force, self._axis)) ** 2
            tip = tip if abs(tip) > _LEAST_TIP else None
        if tip:
            tool.set_tip(tip * self._axis @ tool.rotation)
            self._centre = self._centre + tip * self._axis
        return stops < 2 or self._has_fallen()

    def catch(self, ahead: Array, radius: float) -> bool:
        """Put the peg's low edge against the hole's wall. Tell whether there is a hole."""
        tool, side, reach = self._tool, cross(self._axis, ahead), radius + _MARGIN
        tilted = pin.exp3(-TILT * side) @ self.upright
        for row, back in enumerate(
            np.arange(radius + 0.001, -radius - _ROW_SPACING, -_ROW_SPACING)
        ):
            middle, half = self._centre - back * ahead, (-1) ** row * reach * side
            self._slide(middle - half, tilted)
            way = self._slide(middle + half, tilted)[:, :3]
            blocked = length(across(middle + half - tool.position, self._axis)) > 2 * _MARGIN
            deepest = _dip(way, side, self._axis)
            if self._has_fallen() or blocked or deepest is not None:
                if deepest is not None and not self._has_fallen():
                    self._slide(deepest, tilted)
                if self._run_ahead(ahead, back + radius + 2 * _MARGIN):
                    return True
        return False

    def _has_fallen(self) -> bool:
        return self._tool.along(self._axis) > self.level + _FALLEN

    def _slide(self, goal: Array, rotation: Array) -> Array:
        """Slide to a pose, as far as a limited force gets. Return rows of position and wrench."""
        tool, axis, rows = self._tool, self._axis, []
        mark, since = tool.position, 0.0
        for _ in tool.ticks(20):
            rows.append([*tool.position, *tool.force, *tool.moment])
            left, turn = (
                across(goal - tool.position, axis),
                pin.log3(rotation @ tool.aimed_rotation.T),
            )
            if math.dist(tool.position, mark) > _STILL or length(turn) > 0.003:
                mark, since = tool.position, tool.elapsed
            there = length(left) < 3e-4 and length(turn) < 0.003
            if there or tool.elapsed - since > 2 * _STILL_TIME or self._has_fallen():
                break
            heading, pace = (
                unit(left),
                min(_SPEED, 8 * length(left) + 0.002 * (length(left) > 2e-4)),
            )
            push = tool.push(axis, self._force, _SINKING_SPEED)
            push = push + tool.push(heading, self._sideways, pace)
            spin = capped(8 * turn, _TURNING_SPEED)
            tool.drive(spin=spin, force=push, free=along(axis, heading))
        return np.array(rows)

    def _run_ahead(self, ahead: Array, farthest: float) -> bool:
        """Slide ahead, free to either side. Tell whether a wall has stopped the peg."""
        tool, axis = self._tool, self._axis
        start, best, since = tool.position, 0.0, 0.0
        for _ in tool.ticks(20):
            gone = float((tool.position - start) @ ahead)
            if gone > best + _STILL or tool.pressed(ahead) < 0.75 * self._sideways:
                best, since = max(best, gone), tool.elapsed
            if tool.elapsed - since > _STILL_TIME or self._has_fallen():
                return True
            if math.dist(tool.position, start) > farthest:
                break
            push = tool.push(axis, self._force, _SINKING_SPEED)
            tool.drive(force=push + tool.push(ahead, self._sideways, _SPEED / 2), free=np.eye(3))
        return False


def _dip(way: Array, side: Array, axis: Array) -> Array | None:
    """Return the point of a row that lies deepest below the chord of any two others around it."""
    place, depth = way @ side, way @ axis
    order = np.argsort(place)
    place, depth = place[order], depth[order]
    hull: list[int] = []
    for i in range(len(place)):
        while len(hull) > 1 and (depth[hull[-1]] - depth[hull[-2]]) * (
            place[i] - place[hull[-2]]
        ) >= (depth[i] - depth[hull[-2]]) * (place[hull[-1]] - place[hull[-2]]):
            hull.pop()
        hull.append(i)
    below = depth - np.interp(place, place[hull], depth[hull])
    if below.max() < _DIP:
        return None
    return np.asarray(way[order][below > 0.8 * below.max()].mean(axis=0))
