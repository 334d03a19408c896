"""An arm whose tool point meets a rigid, frictionless plane, as a `HybridSystem`.

With x = [q, v], the joint torques u, the gap g(q) and its gradient J:

    free:     M v̇ + b(q, v) = u
    contact:  M v̇ + b(q, v) = u + Jᵀ λ,  with g̈ = 0, until λ falls through zero
    impact:   M (v⁺ − v) = Jᵀ Λ,  with J v⁺ = −e J v
"""

import math

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.checks import non_negative, within
from robot_contact_control.errors import ContactControlError
from robot_contact_control.hybrid.core.system import HybridSystem, Transition
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics

_NUDGE = 1e-6  # s
_LEAST_MOBILITY = 1e-6  # 1/kg


def unit_vector(name: str, value: ArrayLike) -> Array:
    """Return a direction with the length 1."""
    vector = as_vector(name, value, 3)
    if not (length := math.hypot(*vector)) > 1e-9:
        raise ContactControlError(f"{name} must not be zero")
    return vector / length


class ArmOnSurface(HybridSystem):
    """The modes "free" and "contact". `normal` points out of the plane through `point`.

    With a `restitution` the tool bounces and stays free. `viscous` is by default the URDF's. Dry
    friction in the joints is left out. Use one for each thread.
    """

    def __init__(
        self,
        arm: Arm,
        point: ArrayLike,
        normal: ArrayLike,
        *,
        restitution: float = 0.0,
        armature: ArrayLike | None = None,
        viscous: ArrayLike | None = None,
        max_step: float = 0.005,
    ) -> None:
        if not isinstance(arm, Arm):
            raise ContactControlError(f"the arm must come from load_arm, got {arm!r:.80}")
        n = self._n = len(arm.joint_names)
        self.arm, self._data, self.kinematics = arm, arm.model.createData(), Kinematics(arm)
        self.point, self.normal = as_vector("point", point, 3), unit_vector("normal", normal)
        self.restitution = within("the restitution", restitution, 0, 1)
        self._armature = non_negative("armature", np.zeros(n) if armature is None else armature, n)
        self._viscous = non_negative("viscous", arm.viscous if viscous is None else viscous, n)
        self._crossing = np.cross(self.normal, np.eye(3))  # a · this · b = normal · (a × b)
        self._upper = np.triu(np.ones((n, n), bool))
        landing = Transition(
            "free",
            "free" if restitution else "contact",
            guard=lambda t, x: self.gap(x[:n]),
            reset=lambda t, x: np.append(x[:n], self.impact(x[:n], x[n:])[0]),
            guard_gradient=lambda t, x: np.append(self.gap_slopes(x[:n])[0], np.zeros(n)),
            reset_jacobian=lambda t, x: self._impact_jacobian(x[:n], x[n:]),
        )
        leaving = Transition("contact", "free", lambda t, x, u: self.force(x, u), reads_input=True)
        super().__init__(
            {
                "free": lambda t, x, u: np.append(x[n:], self._accelerate(x, u, False)[0]),
                "contact": lambda t, x, u: np.append(x[n:], self._accelerate(x, u, True)[0]),
            },
            [landing, leaving],
            {
                "free": lambda t, x, u: self._jacobians(x, u, False),
                "contact": lambda t, x, u: self._jacobians(x, u, True),
            },
            max_step,
        )

    def gap(self, q: Array) -> float:
        """Return the tool point's height over the plane."""
        pin.forwardKinematics(self.arm.model, self._data, q)
        pose = pin.updateFramePlacement(self.arm.model, self._data, self.arm.tool_frame_id)
        return float(self.normal @ (pose.translation - self.point))

    def gap_slopes(self, q: Array) -> tuple[Array, Array]:
        """Return the gap's gradient J, and its Hessian."""
        model, frame = self.arm.model, self.arm.tool_frame_id
        jacobian = pin.computeFrameJacobian(model, self._data, q, frame, pin.LOCAL_WORLD_ALIGNED)
        linear, angular = jacobian.reshape(2, 3, self._n)
        turns = angular.T @ self._crossing @ linear  # a joint turns the columns after its own
        return self.normal @ linear, np.where(self._upper, turns, turns.T)

    def mass(self, q: Array) -> Array:
        """Return M, with the armature."""
        upper = np.reshape(pin.crba(self.arm.model, self._data, q), self._upper.shape)
        return np.where(self._upper, upper, upper.T) + np.diag(self._armature)

    def torque(self, q: Array, v: Array, a: Array) -> Array:
        """Return the torques that give the free arm an acceleration."""
        rigid = pin.rnea(self.arm.model, self._data, q, v, a)
        return np.asarray(rigid + self._armature * a + self._viscous * v)

    def response(self, q: Array) -> tuple[Array, float]:
        """Return the change of v that opens the gap by 1 m/s, and the effective mass."""
        row = self.gap_slopes(q)[0]
        moved = self._solve(self.mass(q), row)
        if not (mobility := float(row @ moved)) > _LEAST_MOBILITY:
            raise ContactControlError("in this pose the tool cannot move along the normal")
        return moved / mobility, 1 / mobility

    def impact(self, q: Array, v: Array) -> tuple[Array, float]:
        """Return the joint speeds after an impact, and its impulse."""
        response, mass = self.response(q)
        change = -(1 + self.restitution) * float(self.gap_slopes(q)[0] @ v)
        return v + change * response, change * mass

    def sticking(self, q: Array) -> tuple[Array, Array]:
        """Return the change of v for each m/s of the tool point's velocity, and its 3 × 3 mass.

        This is the impact of a tool that does not slide, as a pad with friction does not.
        """
        rows = self.kinematics.tool_jacobian(q)[:3]
        moved = self._solve(self.mass(q), rows.T)
        mass = np.asarray(np.linalg.pinv(rows @ moved, 1e-6, hermitian=True), float)
        return moved @ mass, mass

    def force(self, x: Array, u: Array) -> float:
        """Return the force λ of lasting contact."""
        return self._accelerate(x, u, True)[1]

    def _solve(self, matrix: Array, right: Array) -> Array:
        try:
            return np.asarray(np.linalg.solve(matrix, right), float)
        except np.linalg.LinAlgError:
            raise ContactControlError(
                "a joint moves no mass, or the tool cannot move along the normal; give an armature"
            ) from None

    def _held(self, q: Array, row: Array, right: Array) -> Array:
        """Solve M a − Jᵀ λ = right[:n] and J a = right[n] for [a, λ]."""
        matrix = np.zeros((self._n + 1, self._n + 1))
        matrix[:-1, :-1], matrix[:-1, -1], matrix[-1, :-1] = self.mass(q), -row, row
        return self._solve(matrix, right)

    def _accelerate(self, x: Array, u: Array, held: bool) -> tuple[Array, float]:
        if len(x) != 2 * self._n or len(u) != self._n:
            raise ContactControlError(f"this arm has {2 * self._n} states and {self._n} inputs")
        q, v = x[: self._n], x[self._n :]
        spare = u - self.torque(q, v, np.zeros(self._n))
        if not held:
            return self._solve(self.mass(q), spare), 0.0
        row, bend = self.gap_slopes(q)
        both = self._held(q, row, np.append(spare, -v @ bend @ v))
        return both[:-1], float(both[-1])

    def _torque_slopes(self, q: Array, v: Array, a: Array) -> tuple[Array, Array]:
        slopes = pin.computeRNEADerivatives(self.arm.model, self._data, q, v, a)
        by_q, by_v = (np.array(slope).reshape(self._upper.shape) for slope in slopes[:2])
        return by_q, by_v + np.diag(self._viscous)

    def _jacobians(self, x: Array, u: Array, held: bool) -> tuple[Array, Array]:
        n, (q, v), (a, force) = self._n, np.split(x, 2), self._accelerate(x, u, held)
        by_q, by_v = self._torque_slopes(q, v, a)
        right = np.hstack([-by_q, -by_v, np.eye(n)])
        if held:
            row, bend = self.gap_slopes(q)
            twist = self.gap_slopes(q + _NUDGE * v)[1] - self.gap_slopes(q - _NUDGE * v)[1]
            right[:, :n] += force * bend
            gap = np.concatenate([twist @ v / (2 * _NUDGE) + bend @ a, 2 * bend @ v, np.zeros(n)])
            lower = self._held(q, row, np.vstack([right, -gap]))[:n]
        else:
            lower = self._solve(self.mass(q), right)
        both = np.vstack([np.eye(n, 3 * n, n), lower])
        return both[:, : 2 * n], both[:, 2 * n :]

    def _impact_jacobian(self, q: Array, v: Array) -> Array:
        n, e, still = self._n, self.restitution, np.zeros(self._n)
        (after, impulse), (row, bend) = self.impact(q, v), self.gap_slopes(q)
        inertial = (
            self._torque_slopes(q, still, after - v)[0] - self._torque_slopes(q, still, still)[0]
        )
        momentum = np.hstack([impulse * bend - inertial, self.mass(q)])
        law = -np.append(bend @ (after + e * v), e * row)
        return np.vstack([np.eye(n, 2 * n), self._held(q, row, np.vstack([momentum, law]))[:n]])
