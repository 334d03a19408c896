"""What a policy sees, and when it acts: the same in training, in `sim` and under the nodes.

All of it comes from a cycle's record and from the task, so a real arm has it too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import unknown_name
from robot_contact_control.kernels.codes import Mode, Phase

PICK_AND_PLACE, PEG_IN_HOLE = TASKS = ("pick-and-place", "peg-in-hole")
PLACING = ("lower", "release")  # the states of pick-and-place in which a policy acts
BOUND = 10.0  # on each entry of an observation


@dataclass(frozen=True, eq=False)
class TaskView:
    """What pick-and-place knows: its state, and where the item should go and is tracked to be."""

    state: str
    goal: Array
    item: Array


def layout(task: str, joints: int) -> dict[str, list[float]]:
    """Return each part's name, with a scale for each of its entries.

    An entry is asinh(value / scale): fine near zero, and still in bounds far from it.
    """
    if task not in TASKS:
        raise unknown_name("task", task, TASKS)
    parts = {
        "joint_position": [10.0] * joints,  # rad
        "joint_velocity": [0.05] * joints,  # rad/s
        "residual": [5.0] * joints,  # Nm, the observer's
        "wrench": [5.0] * 3 + [0.5] * 3,  # N and Nm, sensed or else estimated
        "tracking_error": [0.002] * 3,  # m, the set point without the action, less the tool
        "action": [0.01] * 3 + [1.0, 10.0],  # as it acts in the cycle
    }
    if task == PICK_AND_PLACE:
        parts["goal_error"] = [0.001, 0.001, 0.01]  # m, the goal less the tracked item
        parts["releasing"] = [1.0]
    return parts


class Observer:
    """Makes the observations of one task on one arm."""

    def __init__(self, task: str, joints: int) -> None:
        self._task, self._joints = task, joints
        self._layout = layout(task, joints)
        self._scales = np.concatenate(list(self._layout.values()))
        self.size = len(self._scales)

    def is_acting(self, record: Any, view: TaskView | None) -> bool:
        """Tell whether this is a moment for the policy: placing the item, or pressing the peg."""
        if not record["enabled"] or record["phase"] in (Phase.REFLEX, Phase.FAULT):
            return False
        if self._task == PICK_AND_PLACE:
            return view is not None and view.state in PLACING
        return bool(record["mode"] == Mode.HYBRID and record["phase"] != Phase.APPROACH)

    def observe(self, record: Any, view: TaskView | None) -> Array:
        """Return the observation. A measurement that is not a number stays so."""
        n = self._joints
        parts = {
            "joint_position": record["q"][:n],
            "joint_velocity": record["v"][:n],
            "residual": record["residual"][:n],
            "wrench": record["external_wrench"],
            "tracking_error": record["reference_position"] - record["tool_position"],
            "action": record["action"],
            "goal_error": view.goal - view.item if view else np.zeros(3),
            "releasing": [view is not None and view.state == PLACING[-1]],
        }
        values = np.concatenate([parts[name] for name in self._layout])
        return np.clip(np.arcsinh(values / self._scales), -BOUND, BOUND)
