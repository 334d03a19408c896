"""A Controller in closed loop with a MuJoCo plant, for the benchmarks and the tests."""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np

from robot_contact_control import Controller
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.arm_setup import with_corrections
from robot_contact_control.parameters.settings import Settings, flatten
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.scene import Body, Scene

ARMS = tuple(BUNDLED_ARMS)
HOME = np.array([0.5, 0.0, 0.3])  # of the tool, on both bundled arms


@cache
def bundled_arm(name):
    return load_arm(BUNDLED_ARMS[name].path, BUNDLED_ARMS[name].tool_frame)


def table(gap, **surface):
    """A level surface, `gap` below the tool's home."""
    return Body("table", "box", (0.4, 0.6, 0.1), HOME - [0, 0, gap + 0.05], **surface)


class Rig:
    """`arm` is a bundled arm's name, or any Arm with `q0`. The controller starts activated.

    `flaws` replace fields of the drawn imperfections; `plant_options` go to the plant.
    """

    def __init__(
        self,
        arm="arm6",
        kind="realistic",
        seed=0,
        parameters=None,
        bodies=(),
        sensor=False,
        q0=None,
        armature=0.0,
        flaws=None,
        **plant_options,
    ):
        if isinstance(arm, str):
            q0 = BUNDLED_ARMS[arm].home if q0 is None else q0
            arm, armature = bundled_arm(arm), BUNDLED_ARMS[arm].armature
        self.arm, self.kinematics = arm, Kinematics(arm)
        n = len(arm.joint_names)
        values = {"robot.armature": armature}
        if kind == "ideal":
            values["robot.friction.coulomb"] = 0.0
        values.update(flatten(parameters or {}))
        self.controller = Controller(Settings(with_corrections(arm, values), values))
        self.plant = MujocoPlant(
            arm,
            q0,
            armature=np.broadcast_to(armature, n),
            scene=Scene(bodies),
            imperfections=replace(draw(kind, seed, n), **(flaws or {})),
            seed=seed,
            sensor=sensor,
            **plant_options,
        )
        self.measured = self.plant.read()
        self.controller.activate(self.measured.q, self.measured.v)
        self.out = None

    @property
    def time(self):
        return self.measured.time

    @property
    def position(self):
        return self.plant.truth().tool_position

    @property
    def force(self):
        """The scene's true force on the arm."""
        return self.plant.truth().contact_force

    def step(self, **replaced):
        """Run one cycle. Keywords replace what the controller is given."""
        m = self.measured
        given = {"t": m.time, "q": m.q, "v": m.v, "torque": m.torque, "wrench": m.wrench}
        self.out = self.controller.step(**{**given, **replaced})
        if self.out.stop:
            self.plant.stop()
        else:
            self.plant.write(self.out.torque, self.out.position)
        self.measured = self.plant.read()
        return self.out

    def cycles(self, duration):
        """Step for `duration`, yielding the time since the start after each cycle."""
        for cycle in range(round(duration / self.plant.period)):
            self.step()
            yield (cycle + 1) * self.plant.period

    def run(self, duration, probe=lambda rig: 0):
        """Step for `duration`, and return what `probe` saw after each cycle."""
        return np.array([probe(self) for _ in self.cycles(duration)])


def parse_seeds(description, counted, count):
    """Return the seeds that the command line asks for, with `--first-seed` and `--<counted>`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument(f"--{counted}", type=int, default=count, dest="count")
    options = parser.parse_args()
    return range(options.first_seed, options.first_seed + options.count)
