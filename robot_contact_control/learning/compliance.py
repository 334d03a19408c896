"""The parameters with which an arm follows targets that may lie anywhere, inside a table too.

They only ever tighten the user's limits.
"""

from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.contact.impact import touch_speed
from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.laws.table import Trait, has_trait
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.stiffness import stiffness_of
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.gains import servo_damping
from robot_contact_control.skills.compliant.vectors import between

_SPRING_SHARE = 0.4  # of `limits.force` along each axis, which makes 0.7 along all three at once
_IMPACT_SHARE = 0.7  # of `limits.force`
_TOTAL_SHARE = 0.9  # of it, for a hit and the spring together
_OVERSHOOT = 1.3  # by which elastic joints may outrun their commands, when those jump
_LEAST_IMPACT = 0.25  # of the usual, so that a loaded arm can still move
_SAG_SHARE = 0.75  # of the spring's bound that the model's errors may use up
_SERVO_MARGIN = 2.5  # on the least damping with which a servo is stable on a surface
_LEVER = 0.15  # m from an axis of turning to what may hit first
_JOINT_FACTOR = 2.0  # by which a joint may turn faster than the tool
_HEAVIEST = 3.0  # times the arm's mass, in a direction in which it can hardly move
_SINGULAR = 100.0  # likewise, in one in which it cannot move at all
_BOX = "limits.workspace.min", "limits.workspace.max"
_BOX_MARGIN = 0.0015  # m
_SLOWEST, _SLOWEST_TURN = 0.005, 0.02  # m/s and rad/s, the least that the limits accept


def takes_positions(robot: Robot) -> bool:
    """Tell whether the arm takes positions, so that only an admittance makes it give way."""
    return bool(robot.parameters["robot.command_interface"] == "position")


def spring_force(robot: Robot) -> float:
    """Return the most that the spring may press with along one axis.

    That is `hold.force` where `limits.force` leaves room, since it carries what the model lacks.
    """
    values = robot.parameters
    return float(min(values["hold.force"], _SPRING_SHARE * values["limits.force"]))


def bounded_spring(robot: Robot, contact: bool) -> dict[str, Any]:
    """Return the law and its bounds. Without `contact`, it is one under which a touch is a reflex.

    A servo's spring has no bound of its own: keep its targets near the tool.
    """
    values = robot.parameters
    if takes_positions(robot) and not contact:
        return {"mode": "position"}
    if takes_positions(robot):
        least = servo_damping(robot, values["approach.stiffness"])
        damping = between(least, spring_force(robot) / _SLOWEST, _SERVO_MARGIN * least)
        return {
            "mode": "admittance",
            "admittance.selected_axes": [True] * 3 + [False] * 3,
            "admittance.stiffness": [*np.diag(stiffness_of(values))[:3], 0.0, 0.0, 0.0],
            "admittance.damping": [damping] * 3 + list(values["admittance.damping"][3:]),
            "chatter.reaction": "report",  # calming adds damping, and so force at the same speed
            "limits.speed": _lowered(values["limits.speed"], spring_force(robot) / damping),
        }
    most = np.repeat([spring_force(robot), values["hold.moment"]], 3)
    _require_carried(robot, most[0])
    bound = np.minimum(most, values["impedance.max_wrench"])
    return {"mode": "impedance", "impedance.max_wrench": bound.tolist()}


def gentle_speeds(robot: Robot, most: float) -> dict[str, Any]:
    """Return limits, up to `most`, at which a hit on the stiffest surface is no fault.

    A `limits.impact_force` that the user has set says how hard it may be.
    """
    values = robot.parameters
    impact = values["limits.impact_force"] or _IMPACT_SHARE * values["limits.force"]
    if takes_positions(robot):  # which presses on for as long as it takes to react
        damping = servo_damping(robot, values["approach.stiffness"])
        speed = impact * _SPRING_SHARE / _IMPACT_SHARE / damping
    else:
        speed = touch_speed(impact, values["approach.stiffness"], tool_masses(robot)[0])
    speed = _lowered(values["limits.speed"], min(speed, most))
    turning = min(values["limits.angular_speed"], max(speed / _LEVER, _SLOWEST_TURN))
    joints = np.where(robot.arm.prismatic, _JOINT_FACTOR * speed, _JOINT_FACTOR * turning)
    return {
        "limits.impact_force": impact,
        "limits.speed": speed,
        "limits.angular_speed": turning,
        "limits.joint_speed": np.minimum(values["limits.joint_speed"], joints).tolist(),
    }


class ImpactBound:
    """Bounds a hit by any link, where `limits.impact_force` bounds only the tool's.

    Whatever the point and the direction, it peaks below √(k q̇ᵀ M q̇) on a surface of stiffness k.
    """

    def __init__(self, robot: Robot) -> None:
        values, self._kinematics = robot.parameters, Kinematics(robot.arm)
        self._impact, self._root = (
            values["limits.impact_force"],
            values["approach.stiffness"] ** 0.5,
        )
        self._total = self._impact * _TOTAL_SHARE / _IMPACT_SHARE
        self.allow_for(0.0)
        self._armature = np.add(values["robot.armature"], 1e-6)
        self._least_mobility = np.eye(6) / (_SINGULAR * robot.arm.moving_mass)

    def allow_for(self, load: float) -> None:
        """Leave room for the force of the spring, which adds to that of a hit."""
        peak = between(_LEAST_IMPACT * self._impact, self._total - load, self._impact)
        self._most = peak / (_OVERSHOOT * self._root)

    def share(self, q: Array, velocities: Array) -> float:
        """Return how much of these joint velocities is allowed, up to 1."""
        mass = self._kinematics.mass_matrix(q, self._armature)
        return self._within(float(velocities @ mass @ velocities))

    def share_of_twist(self, q: Array, twist: Array) -> float:
        """Return how much of this twist of the tool is allowed, up to 1."""
        jacobian = self._kinematics.tool_jacobian(q)
        mass = self._kinematics.mass_matrix(q, self._armature)
        mobility = jacobian @ np.linalg.solve(mass, jacobian.T) + self._least_mobility
        return self._within(float(twist @ np.linalg.solve(mobility, twist)))

    def _within(self, twice_the_energy: float) -> float:
        return float(min(1.0, self._most / (abs(twice_the_energy) ** 0.5 + 1e-30)))


def inner_box(robot: Robot) -> dict[str, Any]:
    """Return the workspace, less what the true tool may overshoot or sag beyond its encoders."""
    lower, upper = (np.array(robot.parameters[name]) for name in _BOX)
    margin = np.minimum(_BOX_MARGIN, (upper - lower) / 2 - _BOX_MARGIN).clip(0)
    start = robot.state.reference_position.clip(lower, upper)  # to which it must be able to return
    lower, upper = np.minimum(lower + margin, start), np.maximum(upper - margin, start)
    if upper[2] - robot.parameters["limits.floor"] < 2 * _BOX_MARGIN:
        return {}
    return dict(zip(_BOX, (lower.tolist(), upper.tolist()), strict=True))


def tool_masses(robot: Robot) -> tuple[float, float]:
    """Return the least and the most mass that the tool now seems to have, over all directions."""
    kinematics, q = Kinematics(robot.arm), robot.state.q
    jacobian = kinematics.tool_jacobian(q)[:3]
    mass = kinematics.mass_matrix(q, np.add(robot.parameters["robot.armature"], 1e-6))
    mobilities = np.linalg.eigvalsh(jacobian @ np.linalg.solve(mass, jacobian.T))
    least, most = 1 / mobilities.clip(1 / (_HEAVIEST * robot.arm.moving_mass))[[-1, 0]]
    return float(least), float(most)


def linear_stiffness(robot: Robot) -> Array:
    """Return the spring's stiffness along its three axes."""
    return np.diag(stiffness_of(robot.parameters))[:3].clip(1.0)


def _lowered(limit: float, speed: float) -> float:
    return float(min(limit, max(speed, _SLOWEST)))


def _require_carried(robot: Robot, most: float) -> None:
    """A spring that cannot carry what the model lacks would let the arm sink."""
    state = robot.state
    if state.in_contact or state.moving or not has_trait(state.mode, Trait.TOOL_SPRING):
        return
    carried = np.abs(linear_stiffness(robot) * (state.reference_position - state.position)).max()
    if carried > _SAG_SHARE * most:
        raise ContactControlError(
            f"the spring needs {carried:.0f} N to hold this arm still, and would be bounded at "
            f"{most:.0f} N, so the arm could sink; calibrate it, or raise hold.force and "
            f"limits.force, of which the bound takes {_SPRING_SHARE:.0%}"
        )
