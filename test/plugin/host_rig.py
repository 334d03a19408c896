"""A C++ host on a shared block, closing the loop on MuJoCo."""

import time

import numpy as np
from plugin_driver import Driver

from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.realtime.commander import Commander
from robot_contact_control.realtime.shared import SharedBlock


def wait_for(condition, seconds=30.0):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


class Rig:
    def __init__(self, program, path, settings, q, plant_options=None, **driver_options):
        self.settings, self.n = settings, len(q)
        self.shared = SharedBlock.create(path, settings)
        self.block = self.shared.block
        self.commander = Commander(self.block, settings)
        self.plant = MujocoPlant(
            settings.arm,
            q,
            armature=settings["robot.armature"],
            command_interface=settings["robot.command_interface"],
            **(plant_options or {}),
        )
        self.driver = Driver(program, path, self.n, **driver_options)

    def start(self):
        self.commander.activate()
        assert self.driver.engage(self.plant.read()).ok
        self.run(0.2)

    def run(self, seconds, distort=lambda seen: seen):
        """Return the last reply. No update may fail or allocate."""
        for _ in range(round(seconds * 1000)):
            reply = self.driver.update(distort(self.plant.read()))
            assert reply.ok and reply.allocations == 0
            self.plant.write(reply.effort[: self.n], reply.position[: self.n])
        return reply

    @property
    def tool(self):
        return self.plant.truth().tool_position.copy()

    @property
    def force(self):
        return np.linalg.norm(self.plant.truth().contact_force)

    def close(self):
        self.shared.close()
        return self.driver.close()
