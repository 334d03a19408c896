"""Builds the simulated plant for a configuration."""

from dataclasses import replace
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import unknown_name
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.interface import SIMULATORS, SimulatedPlant
from robot_contact_control.plants.scene import EMPTY_SCENE, Scene
from robot_contact_control.simulation.ranges import Drawn


def make_plant(
    settings: Settings,
    q: Array,
    *,
    simulator: str = "mujoco",
    kind: str = "realistic",
    seed: int = 0,
    scene: Scene = EMPTY_SCENE,
    sensor: bool = True,
    drawn: Drawn | None = None,
    sensor_range: float = 0.0,
    **options: Any,
) -> SimulatedPlant:
    """Return a plant at rest at `q`, for settings from `Configuration.for_plant`.

    The ideal plant is the controller's model. The others are drawn around the URDF and the payload,
    so that a file which was calibrated on one of them does not change it. Errors of the arm in
    `drawn` are around the controller's model instead.
    """
    if simulator not in SIMULATORS:
        raise unknown_name("simulator", simulator, SIMULATORS)
    arm, imperfections = settings.arm, draw(kind, seed, len(q))
    coulomb, viscous = settings["robot.friction.coulomb"], settings["robot.friction.viscous"]
    if sensor_range:
        imperfections = replace(imperfections, force_range=sensor_range)
    if kind != "ideal" and drawn and drawn.arm:
        imperfections = drawn.applied_to(imperfections)
    elif kind != "ideal":
        arm = arm.described
        coulomb = np.where(arm.coulomb > 0, arm.coulomb, coulomb)
        viscous = np.where(arm.viscous > 0, arm.viscous, viscous)
        mass, center = settings["robot.payload.mass"], settings["robot.payload.center"]
        imperfections = replace(imperfections, payload=mass, payload_center=center)
    by_torque = simulator == "mujoco" and settings["robot.command_interface"] == "effort"
    if settings["robot.effort_source"] == "link" and by_torque:
        options["link_sensors"] = True
    return _plant_class(simulator)(
        arm,
        q,
        armature=settings["robot.armature"],
        scene=scene,
        imperfections=imperfections,
        seed=seed,
        sensor=sensor,
        command_interface=settings["robot.command_interface"],
        coulomb=coulomb,
        viscous=viscous,
        **options,
    )


def _plant_class(simulator: str) -> Any:
    if simulator == "gazebo":
        from robot_contact_control.plants.gazebo_plant import GazeboPlant

        return GazeboPlant
    from robot_contact_control.plants.mujoco_plant import MujocoPlant

    return MujocoPlant
