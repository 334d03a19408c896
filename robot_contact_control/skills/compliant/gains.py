"""The law and the gains with which each kind of arm becomes a damper: v = v_wanted + F / D."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.robot.robot import Robot
from robot_contact_control.skills.compliant.vectors import between

RAMP_TIME = 0.05  # s
HELD_STIFFNESS = 2e5  # N/m; what fingers hold, or a hand can lead a tool over, is no stiffer
_DAMPING = 500.0  # Ns/m
_MASS_TIME = 0.03  # s: an admittance's mass over its damping, on an arm that takes torques
_SERVO_MASS_TIME = 0.001  # s, likewise on one that takes positions, against a rigid surface
_GEARED, _RIGID = 8e4, 3e5  # N/m at the tool: about what gears leave, and more than they can
_RINGING_DAMPING, _RINGING_MASS = 1.1, 2.0  # times √(k m), and times m
_SCRIPT_RATE = 6.0  # 1/s, at which a loop through a script is stable
_SPRING_RATE = 6.0  # 1/s
_STIFFEST_SPRING = 3000.0  # N/m
_GLIDING_SPRINGS = 5000.0, 200.0  # N/m and Nm/rad, under hybrid control
_GLIDING_RATIO, _HELD_RATIO = 0.7, 1.8  # of damping; a high one softens a drop into a hole
_FORCE_RATE, _FORCE_DAMPING = 36.0, (80.0, 120.0)  # 1/s
_SOFT = 2.5e4  # N/m
_PERIOD = 0.001  # s
_SENSED_RATE = 50.0  # 1/s
_FEEDBACK = 0.4  # the gain of a script's loop at high frequencies
_LIMIT_SHARE = 0.64  # of `approach.force_limit`; the force that follows adds to the impact
_IMPACT_SHARE = 1.25  # of the force, at which a touch may peak
_DEADBAND_SHARE = 0.3  # of the user's, which is meant for an arm that is left alone for long


@dataclass(frozen=True)
class Gains:
    """`mode` is the cycle's law. Only `admittance` gives way by itself."""

    mode: str
    servo: bool  # the arm takes positions
    damping: float  # Ns/m
    mass: float  # kg, of an admittance
    turning: float  # Nm s/rad
    lever: float  # m at which contacts act, which ties a servo's turning to its damping
    deadband: float  # N
    filter_rate: float = _SENSED_RATE  # 1/s, of the filter on what is felt

    @classmethod
    def of(cls, robot: Robot, stiffness: float, turning: float, lever: float, law: str) -> "Gains":
        """Return a servo's gains for surfaces of up to `stiffness`, or else those for `law`."""
        values, sensor = robot.parameters, robot.state.has_sensor
        deadband = _DEADBAND_SHARE * values["admittance.deadband"]
        if values["robot.command_interface"] != "position":
            mode = "impedance" if law == "admittance" and not sensor else law
            # The cycle feeds the spring's end forward, so a heavy arm must feel more slowly.
            heaviest = np.linalg.eigvalsh(_inertia(robot)[:3, :3])[-1]
            rate = between(5.0, _FEEDBACK * _DAMPING / heaviest, 25.0)
            rate = _SENSED_RATE if sensor and mode != "impedance" else rate
            return cls(mode, False, _DAMPING, _MASS_TIME * _DAMPING, turning, 0.0, deadband, rate)
        if not sensor:
            raise ContactControlError(
                "an arm that takes positions needs a wrist sensor for a contact skill; check that "
                "it sends readings, and that sensor.use is true"
            )
        return cls("admittance", True, 0.0, 0.0, turning, lever, deadband).fitted(robot, stiffness)

    def fitted(self, robot: Robot, stiffness: float) -> "Gains":
        """Return a servo's gains for a surface of this stiffness.

        The delay asks for damping. And the links ring on their gears, out of the motors' sight:
        only a mass above their own keeps the admittance from feeding that.
        """
        stiffness = min(stiffness, robot.parameters["approach.stiffness"])
        own = 1 / np.linalg.eigvalsh(np.linalg.inv(_inertia(robot))[:3, :3])[0]
        own = float(min(own, 2 * robot.arm.moving_mass))
        for_gears = _RINGING_DAMPING * (min(stiffness, _GEARED) * own) ** 0.5
        damping = max(servo_damping(robot, stiffness), for_gears)
        mass = _RINGING_MASS * own if stiffness < _RIGID else _SERVO_MASS_TIME * damping
        return replace(self, damping=damping, mass=between(0.5, mass, 1000.0))

    @property
    def dampers(self) -> tuple[float, float]:
        """The damping of the tool's motion, and of its turning."""
        return self.damping, max(self.turning, self.damping * self.lever**2)

    @property
    def springs(self) -> tuple[float, float]:
        """The stiffness that keeps the tool on its way, and that which keeps it turned."""
        rate = _SPRING_RATE if self.mode == "admittance" else _SCRIPT_RATE
        return min(rate * self.damping, _STIFFEST_SPRING), rate * self.dampers[1]

    @property
    def parameters(self) -> dict[str, Any]:
        """The cycle's parameters. Hybrid control also needs its frame and its speed."""
        values: dict[str, Any] = {"mode": self.mode, "ramp_time": RAMP_TIME if self.servo else 0.2}
        if self.mode != "admittance":
            linear, angular = _GLIDING_SPRINGS if self.mode == "hybrid" else self.springs
            ratios = (_GLIDING_RATIO,) * 2 if self.mode == "hybrid" else (_HELD_RATIO, 1.0)
            return values | {
                "impedance.stiffness": _six(linear, min(angular, 500.0)),
                "impedance.damping_ratio": _six(*ratios),
                "impedance.mass": _six(0.0, 0.0),
            }
        linear, angular = self.dampers
        inertia = self.mass * self.lever**2 if self.servo else _MASS_TIME * angular
        return values | {
            "admittance.selected_axes": _six(True, True),
            "admittance.stiffness": _six(0.0, 0.0),
            "admittance.damping": _six(linear, angular),
            "admittance.mass": _six(self.mass, between(0.01, inertia, 100.0)),
            "admittance.deadband": self.deadband,
        }


def force_gains(stiffness: float) -> dict[str, float]:
    """Return hybrid control's gains with a sensor, which are high against the gears' ripple.

    On a soft surface the loop rings without more damping. On a stiff one that only adds noise.
    """
    least, most = _FORCE_DAMPING
    rate = between(least, most * (_SOFT / stiffness) ** 0.5, most)
    return {"hybrid.integral_gain": _FORCE_RATE, "hybrid.damping_rate": rate}


def servo_damping(robot: Robot, stiffness: float) -> float:
    """Return the damping with which a servo's delay leaves it stable on a surface."""
    values = robot.parameters
    needed = 2 * min(stiffness, values["approach.stiffness"]) * (values["robot.delay"] + _PERIOD)
    return float(between(_DAMPING, needed, 50_000.0))


def gentle_speed(robot: Robot, direction: Array, force: float) -> float:
    """Return the speed v whose impact on the stiffest surface, v √(k m), is about `force`."""
    values = robot.parameters
    mass = 1 / (direction @ np.linalg.inv(_inertia(robot))[:3, :3] @ direction)
    limit = values["approach.force_limit"]
    impact = min(_IMPACT_SHARE * force, _LIMIT_SHARE * limit if limit > force else np.inf)
    speed = impact / (values["approach.stiffness"] * mass) ** 0.5
    return float(between(0.001, speed, min(0.05, values["limits.speed"] / 2)))


def _inertia(robot: Robot) -> Array:
    """Return the arm's inertia at the tool. Where it cannot move, that is a few times its mass."""
    kinematics, q = Kinematics(robot.arm), robot.state.q
    jacobian = kinematics.tool_jacobian(q)
    mass = kinematics.mass_matrix(q, np.add(robot.parameters["robot.armature"], 1e-6))
    least = np.eye(6) / (10 * robot.arm.moving_mass)
    return np.asarray(np.linalg.inv(jacobian @ np.linalg.solve(mass, jacobian.T) + least), float)


def _six(linear: Any, angular: Any) -> list[Any]:
    return [linear] * 3 + [angular] * 3
