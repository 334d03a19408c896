"""The cycle in plain NumPy: terms, observer, contact tests, reference, law and torque limits.

It shares no code with the kernels, not even constants, so that it can serve as their oracle. It
covers motion within the limits, with a zeroed sensor and the base as task frame, and leaves out
the mode machine. So its time is a lower bound for a whole cycle in NumPy.
"""

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.bench.numpy_observer import Observer
from robot_contact_control.bench.numpy_reference import Reference
from robot_contact_control.bench.numpy_terms import Model, null_motion
from robot_contact_control.parameters.settings import Settings


def _modes(factor: Array, mobility: Array, ceiling: float) -> tuple[Array, Array]:
    squares, basis = np.linalg.eigh(factor.T @ mobility @ factor)
    natural = np.sqrt(np.maximum(squares, 1e-6))
    frequency = np.minimum(natural, ceiling)
    return factor @ basis * (frequency / natural), frequency


class NumpyCycle:
    """Starts at rest at `q`, and takes a fixed period."""

    def __init__(self, settings: Settings, q: Array, period: float = 1e-3) -> None:
        self._gains = {n: np.array(x) if isinstance(x, tuple) else x for n, x in settings.items()}
        self._dt = period
        self._ceiling = 0.3 / (settings["robot.delay"] + period / 2)
        self._model = Model(settings.arm, self._gains["robot.armature"])
        self._law = getattr(self, f"_{settings['mode']}")
        self._mass, self._bias, self._gravity = self._model.dynamics(q, np.zeros_like(q))
        self.observer = Observer(settings, q, np.zeros_like(q), self._bias)
        self.reference = Reference(settings, self._model, q)
        self._compliant = Reference(settings, self._model, q)
        self._give, self._integral, self._surface = np.zeros((3, 6))
        self.torque, self.touching = self._gravity, False

    def step(self, q: Array, v: Array, torque: Array, wrench: Array) -> Array:
        """Return the torque for one cycle's measurements."""
        model, dt = self._model, self._dt
        self._q, self._v, self._wrench = q, v, wrench
        self._mass, self._bias, self._gravity = model.dynamics(q, v)
        self._tool = model.tool(q)
        self._inverse = model.inverse(self._tool.jacobian)
        self.touching = self.observer.update(dt, q, v, torque, self._mass, self._bias)
        self.external_wrench = self._inverse.T @ self.observer.residual
        rest = self.observer.residual - self._tool.jacobian.T @ self.external_wrench
        self.external_wrench += self._inverse.T @ rest
        self.reference.advance(dt, model.deficiency(self._tool.jacobian, self._inverse))
        limit, change = self._gains["limits.torque"], self._gains["limits.torque_rate"] * dt
        wanted = np.clip(self._law(), -limit, limit)
        self.torque = np.clip(wanted, self.torque - change, self.torque + change)
        return self.torque

    def _feedforward(self, v: Array, a: Array) -> Array:
        friction = self._gains["robot.friction.coulomb"] * np.clip(v / 0.003, -1, 1)
        friction += self._gains["robot.friction.viscous"] * v
        return self._mass @ a + self._bias + self._gains["robot.friction.compensation"] * friction

    def _spring_damper(
        self, modes: tuple[Array, Array], ratio: Array, error: Array, error_rate: Array
    ) -> Array:
        shape, frequency = modes
        weighted = np.sqrt(ratio)[:, None] * shape
        return shape @ (shape.T @ error) + weighted @ (2 / frequency * (weighted.T @ error_rate))

    def _mobility(self) -> Array:
        arm, jacobian = self._model.arm, self._tool.jacobian
        least = np.repeat([1.0, (0.2 * arm.reach) ** -2], 3) / (100 * arm.moving_mass)
        return jacobian @ np.linalg.solve(self._mass, jacobian.T) + np.diag(least)

    def _tool_spring(self, to: Reference, stiffness: Array, ratio: Array, mobility: Array) -> Array:
        ceiling, factor = self._ceiling / max(1.0, ratio.max()), np.diag(np.sqrt(stiffness))
        factor[3:, 3:] = _modes(factor[3:, 3:], mobility[3:, 3:], 0.8 * ceiling)[0]
        error = self._tool.error_to(to.tool.position, to.tool.rotation)
        error_rate = to.twist - self._tool.jacobian @ self._v
        return self._spring_damper(_modes(factor, mobility, ceiling), ratio, error, error_rate)

    def _apply(self, wrench: Array, posture: Reference, mobility: Array) -> Array:
        jacobian, rate = self._tool.jacobian, self._gains["impedance.nullspace_frequency"]
        wanted = rate**2 * (posture.q - self._q) + 2 * rate * (posture.v - self._v)
        wanted = null_motion(jacobian, self._inverse, wanted)
        reaction = np.linalg.solve(mobility, jacobian @ wanted)
        return self._mass @ wanted + jacobian.T @ (wrench - reaction)

    def _impedance(self) -> Array:
        reference, mobility = self.reference, self._mobility()
        gains = self._gains["impedance.stiffness"], self._gains["impedance.damping_ratio"]
        wrench = self._tool_spring(reference, *gains, mobility)
        return self._feedforward(reference.v, reference.a) + self._apply(
            wrench, reference, mobility
        )

    def _joint_impedance(self) -> Array:
        reference, ratio = self.reference, self._gains["joint_impedance.damping_ratio"]
        factor = np.diag(np.sqrt(self._gains["joint_impedance.stiffness"]))
        mobility = np.asarray(np.linalg.inv(self._mass), dtype=float)
        modes = _modes(factor, mobility, self._ceiling / max(1.0, ratio.max()))
        feedback = self._spring_damper(modes, ratio, reference.q - self._q, reference.v - self._v)
        return self._feedforward(reference.v, reference.a) + feedback

    def _position(self) -> Array:
        reference = self.reference
        feedback = self._gains["position.kp"] * (reference.q - self._q)
        feedback += self._gains["position.kd"] * (reference.v - self._v)
        return self._feedforward(reference.v, reference.a + feedback)

    def _float(self) -> Array:
        return self._gravity - self._gains["float.damping_rate"] * self._mass @ self._v

    def _hybrid(self) -> Array:
        """With a target wrench of zero, and sensed forces inside the deadband."""
        gains, reference, mobility = self._gains, self.reference, self._mobility()
        forced, jacobian = gains["hybrid.force_axes"], self._tool.jacobian
        stiffness, twist = np.where(forced, 0, gains["impedance.stiffness"]), jacobian @ self._v
        wrench = self._tool_spring(reference, stiffness, gains["impedance.damping_ratio"], mobility)
        braking = -gains["hybrid.damping_rate"] / np.diag(mobility) * twist
        self._integral += gains["hybrid.integral_gain"] * braking * self._dt
        wrench = np.where(forced, self._integral + braking, wrench)
        velocity = np.where(forced, 0, reference.twist)
        self._surface -= np.expm1(-10 * self._dt) * (twist - self._surface)
        velocity += forced * min(1.0, float(np.linalg.norm(velocity[:3])) / 0.01) * self._surface
        acceleration = np.where(forced, 0, reference.tool.jacobian @ reference.a)
        v = reference.v + self._inverse @ (velocity - jacobian @ reference.v)
        a = reference.a + self._inverse @ (acceleration - jacobian @ reference.a)
        return self._feedforward(v, a) + self._apply(wrench, reference, mobility)

    def _admittance(self) -> Array:
        """With no stiffness, no target wrench and no deadband."""
        gains, plain, compliant, dt = self._gains, self.reference, self._compliant, self._dt
        mass, damping = gains["admittance.mass"], gains["admittance.damping"]
        offset = plain.tool.error_to(compliant.tool.position, compliant.tool.rotation)
        yielding = (mass * self._give + dt * self._wrench) / (mass + dt * damping)
        self._give = np.where(gains["admittance.selected_axes"], yielding, -20 * offset)
        jacobian, v = compliant.tool.jacobian, plain.v
        inverse = self._model.inverse(jacobian)
        for _ in range(2):
            v = v + inverse @ (plain.twist + self._give - jacobian @ v)
        if len(v) > 6:
            v = v + null_motion(jacobian, inverse, 2 * (plain.q - compliant.q))
        compliant.move(dt, v)
        mobility, stiffness = self._mobility(), gains["admittance.inner_stiffness"]
        wrench = self._tool_spring(compliant, stiffness, np.full(6, 0.7), mobility)
        return self._feedforward(v, plain.a) + self._apply(wrench, compliant, mobility)
