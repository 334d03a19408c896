"""A copy of all that changes while a MuJoCo plant runs."""

from collections.abc import Sequence
from copy import copy, deepcopy
from typing import ClassVar, Protocol

import mujoco

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError

_MODEL_STATE = (
    *("dof_frictionloss", "actuator_biasprm", "actuator_forcerange", "pair_friction"),
    *("geom_pos", "geom_sameframe", "dof_damping", "qpos_spring"),
)


class Stateful(Protocol):
    """An object that names its changing attributes. None of them is a view of a buffer."""

    STATE: ClassVar[tuple[str, ...]]


class Snapshot:
    """The state of a simulation, of `buffers` that others have views of, and of its `parts`."""

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        buffers: Sequence[Array],
        parts: Sequence[Stateful],
    ) -> None:
        self._model, self._data = model, copy(data)
        arrays = [*buffers, *(getattr(model, name) for name in _MODEL_STATE)]
        self._arrays = [(array, array.copy()) for array in arrays]
        self._attributes = [
            (part, name, deepcopy(getattr(part, name))) for part in parts for name in part.STATE
        ]

    def put_back(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Restore the simulation that this was taken from."""
        if model is not self._model:
            raise ContactControlError("a plant can restore only a snapshot of its own")
        mujoco.mj_copyData(data, model, self._data)
        for array, saved in self._arrays:
            array[:] = saved
        for part, name, saved in self._attributes:
            setattr(part, name, deepcopy(saved))
