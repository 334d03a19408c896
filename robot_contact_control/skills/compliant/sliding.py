"""Keeping up a force on a surface while the tool slides over it."""

from robot_contact_control.arrays import Array
from robot_contact_control.skills.compliant.tool import Tool
from robot_contact_control.skills.compliant.vectors import across, along, between, length

_SLOPE_RATE = 6.0  # 1/s
_SLOWEST = 0.01  # m/s, below which the slope is learnt more slowly
_LOST_SHARE = 0.25  # of the force
_LOST_DEPTH = 0.01  # m that the tool goes after a surface that it has lost
_RETURN_SPEED = 0.02  # m/s
_SETTLING = 0.5  # s, in which the force's error is not counted
_REPORTS = 4


class Press:
    """A press along a way of this `distance`.

    A damper presses too lightly where the surface falls away from the tool's way. So one that
    `learns` adds the slope that the force's error shows.
    """

    def __init__(self, tool: Tool, distance: float, learns: bool = True) -> None:
        self._tool, self._distance = tool, distance
        self._learns = learns and tool.gains.mode != "hybrid"
        self._slope = self._sunk = self._squares = self._time = 0.0
        self._reported = 0

    @property
    def force_error(self) -> float:
        """The RMS of the felt force's error so far."""
        return float((self._squares / max(self._time - _SETTLING, 1e-9)) ** 0.5)

    def slide(self, velocity: Array, spin: Array, normal: Array, force: float, done: float) -> None:
        """Drive the tool for one tick. `normal` points out, and `done` is the distance so far."""
        tool, speed = self._tool, length(across(velocity, normal))
        pressed, tool.away = tool.pressed(-normal), normal
        self._time += tool.dt
        self._squares += tool.dt * (force - pressed) ** 2 * (self._time > _SETTLING)
        self._sunk = (self._sunk - float(tool.moved @ normal)) * (pressed < _LOST_SHARE * force)
        if self._sunk > _LOST_DEPTH:
            raise tool.error(f"the surface has ended, or fallen away, after {1e3 * done:.0f} mm")
        if _REPORTS * done >= (self._reported + 1) * self._distance > 0:
            self._reported += 1
            tool.robot.note(f"{1e3 * done:.0f} of {1e3 * self._distance:.0f} mm")
        if tool.gains.mode == "hybrid":  # which presses along the tool, not along the normal
            axis = tool.rotation[:, 2]
            extra = between(-force / 2, tool.pressed(axis) - pressed, force / 2)
            tool.drive(velocity, spin, (force + extra) * axis, free=along(axis))
            return
        if self._learns:
            missing = (force - pressed) / tool.gains.damping * speed / max(speed, _SLOWEST) ** 2
            self._slope = between(-0.7, self._slope + _SLOPE_RATE * tool.dt * missing, 0.7)
        push = tool.push(-normal, force, _RETURN_SPEED)
        tool.drive(velocity - self._slope * speed * normal, spin, push, free=along(normal))
