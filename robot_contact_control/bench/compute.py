"""Times `Controller.step` beside its floor and the NumPy version, on one recorded motion."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter_ns
from typing import Any

import numpy as np
import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.bench.numpy_cycle import NumpyCycle
from robot_contact_control.controller import Controller
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.interface import Measurement
from robot_contact_control.plants.mujoco_plant import MujocoPlant

_LEG = 500  # cycles towards each target, and in each turn of the contenders
_STROKE = np.array([-0.05, 0.15, 0.05])  # m


@dataclass(frozen=True)
class Timing:
    """Microseconds per cycle."""

    median: float
    p99_9: float
    worst: float

    @classmethod
    def of(cls, nanoseconds: list[int]) -> "Timing":
        """Summarise the samples."""
        return cls(*(np.percentile(nanoseconds, [50, 99.9, 100]) / 1e3).tolist())


def _record(settings: Settings, q: Array, targets: list[Array]) -> list[list[Measurement]]:
    """Run the closed loop on the realistic plant, and return each leg's measurements."""
    flaws = draw("realistic", 0, len(q))
    plant = MujocoPlant(settings.arm, q, armature=settings["robot.armature"], imperfections=flaws)
    controller, legs = Controller(settings), []
    controller.activate(q)
    for target in targets:
        controller.set_target(position=target)
        legs.append(leg := list[Measurement]())
        for _ in range(_LEG):
            leg.append(m := plant.read())
            out = controller.step(m.time, m.q, m.v, m.torque, m.wrench)
            plant.write(out.torque, out.position)
    return legs


def time_cycle(
    settings: Settings, q: Array, cycles: int, variants: Mapping[str, Mapping[str, Any]]
) -> dict[str, Timing]:
    """Time the floor, the NumPy cycle, and a controller for each named change of parameters.

    They take turns, so that a change in the machine's load hits them alike.
    """
    start, rotation = Kinematics(settings.arm).tool_pose(q)
    targets = [start + (leg % 2) * _STROKE for leg in range(max(2, cycles // _LEG))]
    legs = _record(settings, q, targets)
    in_numpy = NumpyCycle(settings, q)
    controllers = {n: Controller(settings.updated(c, active=False)) for n, c in variants.items()}
    for controller in controllers.values():
        controller.activate(q)
    model, frame, axes = settings.arm.model, settings.arm.tool_frame_id, pin.LOCAL_WORLD_ALIGNED
    data = model.createData()

    def floor(t: float, q: Array, v: Array, torque: Array, wrench: Array) -> None:
        pin.computeAllTerms(model, data, q, v)
        pin.computeCoriolisMatrix(model, data, q, v)
        pin.updateFramePlacement(model, data, frame)
        pin.getFrameJacobian(model, data, frame, axes)
        pin.getFrameJacobianTimeVariation(model, data, frame, axes)

    contenders: dict[str, Callable[..., object]] = {
        "floor": floor,
        **{name: controller.step for name, controller in controllers.items()},
        "numpy": lambda t, *measured: in_numpy.step(*measured),
    }
    samples: dict[str, list[int]] = {name: [] for name in contenders}
    for target, leg in zip(targets, legs, strict=True):
        for controller in controllers.values():
            controller.set_target(position=target)
        in_numpy.reference.goal = target, rotation
        for name, run in contenders.items():
            for m in leg:
                arguments = m.time, m.q, m.v, m.torque, m.wrench
                before = perf_counter_ns()
                run(*arguments)
                samples[name].append(perf_counter_ns() - before)
    return {name: Timing.of(times) for name, times in samples.items()}
