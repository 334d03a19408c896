"""The gearboxes of a MuJoCo arm. Their forces are in `gear_forces`, and are set once a period."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.compile.identity import build_key
from robot_contact_control.kernels.layout.structs import Struct
from robot_contact_control.machine_code import cached, compile_with, load
from robot_contact_control.plants.mujoco.model import motor_name
from robot_contact_control.plants.simulated.mechanics import BRAKE_STRENGTH, Mechanics

_PHASE_PER_PERIOD = 0.3  # rad; the most at which presliding rings, which is integrated explicitly


class Gear(Struct):
    """A joint's `Gearbox` in its own units, and its state."""

    motor: int  # MuJoCo's joint; the spring's follows it, if `elastic`
    elastic: bool
    coulomb: float
    viscous: float
    brake: float
    per_load: float
    stribeck: float
    stribeck_speed: float
    presliding: float
    ripple: float
    ripple_rate: float
    cable: float
    backlash: float
    phase: float
    warm_fall: float
    warming: float  # in a period of motion from cold
    warmth: float
    q: float
    bristle: float  # the elastic friction, from −1 to 1
    unseen: float  # what acts on the link beyond its torque sensor


class Gears:
    """`load` is a buffer that holds the motors' torques over the last period."""

    STATE: ClassVar[tuple[str, ...]] = ("braking",)

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        mechanics: Mechanics,
        effort_limit: Array,
        period: float,
        load: Array,
    ) -> None:
        box, rating = mechanics.gearbox, mechanics.rating
        n = effort_limit.size
        self.joints = np.array([model.joint(motor_name(j)).id for j in range(n)])
        self.state = gears = np.zeros(n, Gear.dtype)
        gears["motor"], gears["elastic"] = self.joints, mechanics.joint_stiffness > 0
        gears["coulomb"], gears["viscous"] = mechanics.coulomb, mechanics.viscous
        gears["brake"] = BRAKE_STRENGTH * effort_limit
        gears["per_load"] = box.load_friction / rating
        gears["ripple"], gears["cable"] = box.ripple * rating, box.cable * rating
        gears["ripple_rate"] = 2 * np.asarray(box.ratio)
        for name in ("stribeck", "stribeck_speed", "presliding", "backlash", "phase", "warm_fall"):
            gears[name] = getattr(box, name)
        inertia = np.where(gears["elastic"], mechanics.armature, mechanics.free_inertia)
        stable = 2 * mechanics.coulomb / inertia * (period / _PHASE_PER_PERIOD) ** 2
        gears["presliding"] = np.maximum(gears["presliding"], stable) * (gears["presliding"] > 0)
        gears["warming"] = period / box.warm_up_time
        self._warmth, self._applied = box.warmth, data.qfrc_applied
        arrays = (gears, load, data.qpos, data.qvel, data.qfrc_applied)
        self._arrays = (*arrays, model.dof_frictionloss, model.dof_damping, model.qpos_spring)
        self._arguments = [ctypes.c_int64(x) for x in (n, *(a.ctypes.data for a in self._arrays))]
        self._update = ctypes.PYFUNCTYPE(None, *[ctypes.c_int64] * 10)(
            _machine_code().get_function_address("update")
        )
        self.braking = False

    @property
    def torque(self) -> Array:
        """What they add to the motors' torques: ripple, cables and the elastic friction."""
        return self._applied[self.joints]

    @property
    def unseen(self) -> Array:
        """The part of `torque` that a link's torque sensor takes for an external one."""
        return self.state["unseen"]

    def restart(self, q: Array) -> None:
        """Start again with the motors at `q`, free of tension, and as warm as at first."""
        self.state["q"], self.state["bristle"], self.state["warmth"] = q, 0.0, self._warmth
        self.update()

    def update(self) -> None:
        """Set the forces of the next period."""
        self._update(self.braking, *self._arguments)


@cache
def _machine_code() -> Any:
    files = Path(__file__), Path(__file__).with_name("gear_forces.py")
    name = f"gears-{build_key({file.name: file.read_bytes() for file in files})}"
    return load(cached(name, lambda: compile_with("plants.mujoco.gear_forces", {})))
