"""Rigid-body terms for the NumPy cycle, straight from Pinocchio's frame functions."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm

_AT_TOOL = pin.LOCAL_WORLD_ALIGNED


@dataclass(frozen=True)
class Tool:
    """The tool's pose and Jacobian at some joint positions."""

    position: Array
    rotation: Array
    jacobian: Array

    def error_to(self, position: Array, rotation: Array) -> Array:
        """Return the displacement and the rotation vector that lead to a pose."""
        return np.concatenate([position - self.position, pin.log3(rotation @ self.rotation.T)])


class Model:
    """Evaluates an arm, and holds the scales of its damped inverse."""

    def __init__(self, arm: Arm, armature: Array) -> None:
        self.arm, self._armature = arm, np.diag(armature)
        self._data = arm.model.createData()
        self.rotation_length = arm.reach * (0.2 if arm.model.nv >= 6 else 0.01)
        self.damping = (0.02 * arm.reach) ** 2
        self._weights = np.diag(np.repeat([1.0, self.rotation_length**-2], 3))

    def tool(self, q: Array) -> Tool:
        """Return the tool at `q`."""
        model, frame = self.arm.model, self.arm.tool_frame_id
        jacobian = pin.computeFrameJacobian(model, self._data, q, frame, _AT_TOOL)
        pose = self._data.oMf[frame]
        return Tool(pose.translation.copy(), pose.rotation.copy(), jacobian)

    def dynamics(self, q: Array, v: Array) -> tuple[Array, Array, Array]:
        """Return M, C v + g, and g."""
        data = self._data
        pin.computeAllTerms(self.arm.model, data, q, v)
        return data.M + self._armature, data.nle.copy(), data.g.copy()

    def inverse(self, jacobian: Array, extra_damping: float = 0.0) -> Array:
        """Return the damped pseudo-inverse of a Jacobian."""
        damped = jacobian @ jacobian.T + (self.damping + extra_damping) * self._weights
        return np.asarray(np.linalg.solve(damped, jacobian).T, dtype=float)

    def deficiency(self, jacobian: Array, inverse: Array) -> float:
        """Return roughly how many directions a singularity has taken."""
        lost = 1.0 - np.diag(jacobian @ inverse)
        return float(lost[: 6 if self.arm.model.nv >= 6 else 3].sum())


def null_motion(jacobian: Array, inverse: Array, wanted: Array) -> Array:
    """Return the part of a joint motion that leaves the tool still."""
    for _ in range(3):
        wanted = wanted - inverse @ (jacobian @ wanted)
    return wanted
