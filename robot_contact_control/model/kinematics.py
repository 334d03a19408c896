"""Poses, Jacobians, rigid-body terms and inverse kinematics, for use outside the control cycle."""

from typing import Literal

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import ContactControlError, unknown_name
from robot_contact_control.model.arm import Arm

_POSE_JOINTS = 6  # fewer cannot set both position and orientation
_CONVERGED = 1e-10  # m and rad
_REACHED = 1e-6  # m and rad
_ITERATIONS = 100
_RESTARTS = 30
_LARGEST_STEP = 0.4  # rad or m
_LENGTH_PER_RADIAN = 0.3  # m; weighs orientation error against position error


class Kinematics:
    """Evaluates an arm's model in its base frame. Results are new arrays. Use one per thread."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self._model = arm.model
        self._data = arm.model.createData()
        self._frames = {
            frame.name: index
            for index, frame in enumerate(arm.model.frames)
            if frame.type == pin.FrameType.BODY
        }

    def tool_pose(self, q: ArrayLike) -> tuple[Array, Array]:
        """Return the tool's position and rotation matrix."""
        return self.frame_pose(self.arm.tool_frame, q)

    def frame_pose(self, name: str, q: ArrayLike) -> tuple[Array, Array]:
        """Return the position and rotation matrix of any link of the URDF."""
        frame = self._frame_id(name)
        pin.forwardKinematics(self._model, self._data, self._per_joint("q", q))
        pose = pin.updateFramePlacement(self._model, self._data, frame)
        return pose.translation.copy(), np.array(pose.rotation, order="C")

    def tool_jacobian(self, q: ArrayLike) -> Array:
        """Return the 6 × n Jacobian at the tool point, on base axes, linear rows first."""
        jacobian = pin.computeFrameJacobian(
            self._model,
            self._data,
            self._per_joint("q", q),
            self.arm.tool_frame_id,
            pin.LOCAL_WORLD_ALIGNED,
        )
        return np.array(jacobian, order="C")

    def attachment(self, name: str) -> Literal["base", "tool", "moving"]:
        """Say whether a link is fixed to the base, fixed to the tool, or between the two."""
        joint = self._model.frames[self._frame_id(name)].parentJoint
        if joint == 0:
            return "base"
        return "tool" if joint == self._model.nv else "moving"

    def gravity_torque(self, q: ArrayLike) -> Array:
        """Return the joint torque that holds the arm still."""
        q = self._per_joint("q", q)
        return pin.computeGeneralizedGravity(self._model, self._data, q).copy()

    def mass_matrix(self, q: ArrayLike, armature: ArrayLike | None = None) -> Array:
        """Return the joint-space mass matrix, with the rotors' inertia on its diagonal."""
        upper = np.triu(pin.crba(self._model, self._data, self._per_joint("q", q)))
        mass = upper + np.triu(upper, 1).T
        return mass if armature is None else mass + np.diag(self._per_joint("armature", armature))

    def inverse(self, position: ArrayLike, rotation: ArrayLike | None, seed: ArrayLike) -> Array:
        """Return joint positions within the limits that put the tool at a pose, or raise.

        The search starts at `seed`, and tries ever further from it only if that fails. An arm of
        under six joints reaches the position, and turns as near to `rotation` as that allows.
        """
        position = as_vector("position", position, 3)
        rotation = None if rotation is None else _as_rotation(rotation)
        lower, upper = self.arm.lower, self.arm.upper
        seed = np.clip(self._per_joint("seed", seed), lower, upper)
        required = rotation if self._model.nv >= _POSE_JOINTS else None
        random = np.random.default_rng(0)
        misses = []
        for spread in np.minimum(np.linspace(0, 3 * np.pi, _RESTARTS), np.pi):
            q = random.uniform(np.maximum(lower, seed - spread), np.minimum(upper, seed + spread))
            q = self._descend(q, position, rotation)
            if required is not rotation:
                q = self._descend(q, position, None)
            error = self._error(q, position, required)
            miss = np.linalg.norm(error[:3]), np.linalg.norm(error[3:]) / _LENGTH_PER_RADIAN
            if max(miss) < _REACHED:
                return q
            misses.append((np.linalg.norm(error), *miss))
        _, distance, angle = min(misses)
        raise ContactControlError(
            f"the tool cannot reach {np.round(position, 4).tolist()} within the joint limits: "
            f"the nearest pose found is {distance * 1e3:.3g} mm"
            + ("" if required is None else f" and {np.degrees(angle):.3g}°")
            + " away"
        )

    def _descend(self, q: Array, position: Array, rotation: Array | None) -> Array:
        """Run Levenberg-Marquardt, holding the joints that press against a limit."""
        lower, upper = self.arm.lower, self.arm.upper
        error = self._error(q, position, rotation)
        damping = 1e-3
        for _ in range(_ITERATIONS):
            if np.linalg.norm(error) < _CONVERGED or damping > 1e3:
                break
            jacobian = self.tool_jacobian(q)[: error.size]
            jacobian[3:] *= _LENGTH_PER_RADIAN
            downhill = jacobian.T @ error
            jacobian[:, ((q <= lower) & (downhill < 0)) | ((q >= upper) & (downhill > 0))] = 0
            normal = jacobian.T @ jacobian + damping * np.eye(q.size)
            step = np.linalg.solve(normal, jacobian.T @ error)
            step /= max(1.0, np.abs(step).max() / _LARGEST_STEP)
            trial = np.clip(q + step, lower, upper)
            trial_error = self._error(trial, position, rotation)
            if trial_error @ trial_error < error @ error:
                q, error, damping = trial, trial_error, max(damping / 4, 1e-12)
            else:
                damping *= 8
        return q

    def _error(self, q: Array, position: Array, rotation: Array | None) -> Array:
        now_position, now_rotation = self.tool_pose(q)
        if rotation is None:
            return position - now_position
        turn = pin.log3(rotation @ now_rotation.T)
        return np.concatenate([position - now_position, _LENGTH_PER_RADIAN * turn])

    def _frame_id(self, name: str) -> int:
        if not isinstance(name, str) or name not in self._frames:
            raise unknown_name("frame", name, self._frames)
        return self._frames[name]

    def _per_joint(self, name: str, value: ArrayLike) -> Array:
        return as_vector(name, value, self._model.nv)


def _as_rotation(value: ArrayLike) -> Array:
    """Return the exact rotation for a matrix that may have been rounded to three decimals."""
    try:
        matrix = np.array(value, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape == (3, 3) and np.isfinite(matrix).all() and np.linalg.det(matrix) > 0:
        left, stretch, right = np.linalg.svd(matrix)
        if np.allclose(stretch, 1, atol=2e-3):
            return left @ right
    raise ContactControlError(f"rotation must be a 3 × 3 rotation matrix, got {value!r:.80}")
