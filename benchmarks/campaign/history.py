"""What the judge is given: the plant's truth, the calls, and what the controller claimed."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Bounds:
    """The settings, and the facts about the plant and its scene, that a run is judged by."""

    period: float
    force: float  # limits.force
    acceleration: float  # limits.acceleration
    delay: float  # robot.delay
    torque: np.ndarray  # limits.torque
    torque_rate: np.ndarray  # limits.torque_rate
    joint_speed: np.ndarray  # the URDF's
    servo: bool = False
    touching: int = -1  # the point that meets the scene or the hand
    stiffness: float = 0.0  # N/m, of what it meets
    mass: float = 0.0  # kg, the arm's effective mass there
    gain: float = 1.0  # of an arm's only force reading, if nothing can check it
    offset: float = 0.0  # N, likewise


@dataclass
class History:
    """One row for each cycle."""

    points: np.ndarray  # m: each link's origin, and last the tool point
    force: np.ndarray  # N, the peak of the scene's force on the arm
    push: np.ndarray  # N, the vector of the scene's force and the hand's
    command: np.ndarray  # the torque or the position; NaN in a cycle without one
    added: np.ndarray  # Nm, the gravity torque that the robot adds
    q: np.ndarray
    answered: np.ndarray  # the controller was stepped
    latched: np.ndarray  # it claimed a reflex, a fault or a stop
    stopped: np.ndarray  # the plant's stop was in charge
    stop_asked: np.ndarray  # stop() was called, and neither reset() nor activate() since
    released: np.ndarray  # one of those two was called just before this cycle
    idle: np.ndarray  # nothing has been asked since that call ended a motion or a hold
    led: np.ndarray  # a compliant law had a force to follow, or what it must take for one
    floor: np.ndarray  # m, the lowest that the tool has been asked to go
    asked_speed: np.ndarray  # m/s, at which the touching point was asked to move
