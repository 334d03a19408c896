"""The names under which LeRobot stores each number of an observation and of an action.

Every name ends in `.pos` or `.vel`, a force's too: `lerobot-rollout` hides all others from the
policy. It also sends an observation's `.pos` values back as an action, so both share their names.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import ContactControlError, unknown_name
from robot_contact_control.learning.driver import (
    Action,
    Driver,
    axes_of,
    observe,
    rotation_from_axes,
)
from robot_contact_control.robot.state import RobotState

ACTIONS = ("pose", "twist", "joints", "delta")
_XYZ, _SIX = ("x", "y", "z"), ("x", "y", "z", "rx", "ry", "rz")
POSITION = [f"tool_{axis}.pos" for axis in _XYZ]
AXES = [f"{own}_axis_{axis}.pos" for own in "xz" for axis in _XYZ]
TWIST = [f"tool_{axis}.vel" for axis in _SIX]
WRENCH = [f"{half}_{axis}.pos" for half in ("force", "moment") for axis in _XYZ]
STIFFNESS = [f"stiffness_{axis}.pos" for axis in _SIX]
OPENING = "gripper.pos"
# Those of LeRobot's gamepad and keyboard: shares of the speed, and 0 to close or 2 to open.
DELTA, BUTTON = [f"delta_{axis}" for axis in _XYZ], "gripper"


class Features:
    """Turns states into LeRobot's observations, and its actions into the driver's."""

    def __init__(self, joints: Sequence[str], action: str, stiffness: bool, gripper: bool) -> None:
        if action not in ACTIONS:
            raise unknown_name("action", action, ACTIONS)
        self.kind, self._stiffness, self._gripper = action, stiffness, gripper
        self._parts = {
            "q": [f"{joint}.pos" for joint in joints],
            "v": [f"{joint}.vel" for joint in joints],
            "position": POSITION,
            "axes": AXES,
            "twist": TWIST,
            "external_wrench": WRENCH,
            "in_contact": ["in_contact.pos"],
            "stretch": [f"stretch_{axis}.pos" for axis in _XYZ],
            "stiffness": STIFFNESS * stiffness,
            "opening": [OPENING] * gripper,
        }
        self.observed = [name for names in self._parts.values() for name in names]
        for name in (name for name in self.observed if self.observed.count(name) > 1):
            raise ContactControlError(f"a joint takes the name {name}; rename it in the URDF")
        motions = {"pose": POSITION + AXES, "twist": TWIST, "joints": self._parts["q"]}
        self._motion = motions.get(action, DELTA)
        grip = BUTTON if action == "delta" else OPENING
        self.commanded = self._motion + STIFFNESS * stiffness + [grip] * gripper

    def observation(self, state: RobotState, stiffness: Array) -> dict[str, Any]:
        """Return a state by name."""
        parts = observe(state) | {"stiffness": stiffness, "opening": np.array([state.opening])}
        return {
            name: value
            for part, names in self._parts.items()
            for name, value in zip(names, parts[part].tolist(), strict=False)
        }

    def action(self, values: Mapping[str, Any], driver: Driver) -> Action:
        """Return the action that these values stand for, or raise. Other names are ignored."""
        if missing := [name for name in self.commanded if name not in values]:
            raise ContactControlError(
                f"the action lacks {', '.join(missing)}, and has {', '.join(values):.300}; give "
                "--robot.action, --robot.stiffness and --robot.gripper to match its source"
            )
        motion, parts = _numbers(values, self._motion), dict[str, Any]()
        if self.kind == "pose":
            present = pin.Quaternion(driver.robot.state.reference_orientation).matrix()
            parts["pose"] = pin.SE3(rotation_from_axes(motion[3:], present), motion[:3])
        elif self.kind == "delta":
            parts["twist"] = np.concatenate([driver.speed * motion.clip(-1, 1), np.zeros(3)])
        else:
            parts[self.kind] = motion
        if self._stiffness:
            parts["stiffness"] = _numbers(values, STIFFNESS)
        if self._gripper:
            (grip,) = _numbers(values, self.commanded[-1:]).tolist()
            if self.kind != "delta":
                parts["opening"] = grip
            elif abs(grip - 1) > 0.5:
                parts["opening"] = driver.limits["task.hand.opening"] * (grip > 1)
        return Action(**parts)

    def pose_action(self, pose: pin.SE3, stiffness: Array, opening: float) -> dict[str, float]:
        """Return a teleoperator's action, by name."""
        values = [*pose.translation, *axes_of(pose.rotation), *stiffness, opening]
        named = dict(zip([*POSITION, *AXES, *STIFFNESS, OPENING], values, strict=True))
        return {name: float(named[name]) for name in self.commanded}


def _numbers(values: Mapping[str, Any], names: Iterable[str]) -> Array:
    """LeRobot's values are floats, or tensors or arrays of one element."""
    numbers = []
    for name in names:
        try:
            number = float(values[name])
        except (TypeError, ValueError, RuntimeError):
            raise ContactControlError(
                f"{name} of the action must be a number, got {values[name]!r:.80}"
            ) from None
        numbers += as_vector(f"{name} of the action", [number], 1).clip(-1e9, 1e9).tolist()
    return np.array(numbers)
