"""MuJoCo's soft constraints, set up to give contact in N/m and friction that sticks.

MuJoCo solves `(A + R) f = a_ref − a`, where `A` is the true inverse inertia, `R = w (1 − d) / d`
for an impedance `d` and a nominal inverse weight `w`, and `a_ref = −(b / d) v − (k / d) r` for
`solref = (−k, −b)`. With a tiny `d`, `R` dwarfs `A`, and `f = −(k r + b v) / ((1 − d) w)`: a spring
and damper that do not depend on the mass. `IMPEDANCE_RATIO` then makes friction stiff again.

A sliding contact adds `μ |a_ref| / R` to its normal force. That, too, shrinks with `d`.
"""

import math

import mujoco

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.mechanics import Mechanics
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.plants.solids import solids

IMPEDANCE_RATIO = 1e6
_CONTACT_IMPEDANCE = 1e-4  # the least that MuJoCo accepts
_STICKING_IMPEDANCE = 0.9999  # the most that it accepts
_LONGEST_STEP = 0.25e-3  # s
_SHORTEST_STEP = 1e-6  # s
_PHASE_PER_STEP = 0.25  # rad of the fastest contact oscillation
_SLIP_REMOVED_PER_STEP = 0.5  # share of the slip speed that sticking friction aims to remove


def physics_steps(period: float, scene: Scene, mechanics: Mechanics) -> int:
    """Return how many physics steps a period needs to resolve the stiffest contact."""
    step = _LONGEST_STEP
    for body in scene.bodies:
        points = len(solids(body))  # a peg's flat end may rest on all of them
        spring_rate = math.sqrt(points * body.stiffness / mechanics.least_mass)
        damper_rate = points * mechanics.contact_damping(body) / mechanics.least_mass
        step = min(step, _PHASE_PER_STEP / max(spring_rate, damper_rate))
        if step < _SHORTEST_STEP:
            raise ContactControlError(
                f"body {body.name!r} is too stiff or too damped to simulate against a tool whose "
                f"effective mass is {mechanics.least_mass:.2g} kg; soften it, or set the armature"
            )
    return math.ceil(round(period / step, 6))


def inverse_weight(mechanics: Mechanics) -> float:
    """Return the `w` that every link gets in place of MuJoCo's own estimate, in 1/kg."""
    return 1 / mechanics.least_mass


def set_surface(pair: mujoco.MjsPair, body: Body, mechanics: Mechanics, step: float) -> None:
    """Give each contact point of a pair the body's stiffness, damping and friction."""
    d = _CONTACT_IMPEDANCE
    scale = (1 - d) * inverse_weight(mechanics)
    pair.condim = 3 if body.friction > 0 else 1
    pair.friction = [body.friction, body.friction, 0, 0, 0]
    pair.solimp = [d, d, 1e-3, 0.5, 2]
    pair.solref = [-body.stiffness * scale, -mechanics.contact_damping(body) * scale]
    pair.solreffriction = [0, -_SLIP_REMOVED_PER_STEP * d / step]


def set_sticking(joint: mujoco.MjsJoint, step: float) -> None:
    """Make a joint's dry friction hold without creeping, and its end stops hard."""
    d = _STICKING_IMPEDANCE
    joint.solimp_friction = [d, d, 1e-3, 0.5, 2]
    joint.solref_friction = [0, -_SLIP_REMOVED_PER_STEP * d / step]
    joint.solref_limit = [8 * _LONGEST_STEP, 1]
