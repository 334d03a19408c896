"""An arm in a drawn pose, for a scene that is laid out in its tool's frame."""

from functools import cache

import mujoco
import numpy as np
import pinocchio as pin
from public_arms import ARMS as PUBLIC_ARMS
from public_arms import description

from robot_contact_control import ContactControlError, Robot
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.configuration import configure, load_configuration, start_pose
from robot_contact_control.realtime.local import LocalCycle
from robot_contact_control.robot.lockstep import LockstepLink
from robot_contact_control.simulation.simulators import make_plant

ARMS = ("arm6", "arm7", "ur10_robot")
KINDS = ("sensor", "sensorless", "position")
DRIVES = {  # assumed, as twice those of arm6, since the URDF has neither rotors nor friction
    "ur10_robot": {
        "robot.armature": [2, 2, 2, 0.4, 0.4, 0.4],
        "robot.friction.coulomb": [4, 4, 3, 1, 1, 1],
        "robot.friction.viscous": [8, 8, 6, 2, 2, 2],
    }
}


@cache
def _arm(name, servo):
    values = {"robot.command_interface": "position", "mode": "position"} if servo else {}
    if name in PUBLIC_ARMS:
        own = {
            "robot.description": str(description(name)),
            "robot.tool_frame": PUBLIC_ARMS[name][0],
        }
        configuration = configure({**own, **DRIVES.get(name, {}), **values})
    else:
        configuration = load_configuration(arm=name, overrides=values)
    return configuration, start_pose(configuration.arm)


def turn(vector):
    return pin.exp3(np.array(vector, dtype=float))


def quaternion(rotation):
    return pin.Quaternion(rotation).coeffs().tolist()


class Rig:
    """`axes` are the scene's. Their z is against the tool, up to 0.4 rad from the vertical."""

    def __init__(self, arm, kind, seed, plant="realistic"):
        self.configuration, home = _arm(arm, kind == "position")
        self.kind, self.seed, self.plant_kind = kind, seed, plant
        self.random = np.random.default_rng([seed, 16])
        self.kinematics = Kinematics(self.configuration.arm)
        position, rotation = self.kinematics.tool_pose(home)
        self.origin = position + self.random.uniform(-0.04, 0.04, 3)
        self.rotation = turn(self.random.uniform(-0.28, 0.28, 3)) @ rotation
        self.q = self.kinematics.inverse(self.origin, self.rotation, home)
        self.axes = self.rotation @ np.diag([1.0, -1.0, -1.0])
        self.truths, self.times, self.notes = [], [], []
        self.peak = 0.0

    def point(self, offset):
        return self.origin + self.axes @ offset

    def bearing(self):
        """Return a drawn unit vector across the tool, on the scene's axes."""
        angle = self.random.uniform(0, 2 * np.pi)
        return np.array([np.cos(angle), np.sin(angle), 0.0])

    def reaches(self, poses, scene=None):
        """Tell whether the arm can go through poses, clear of limits, singularities and a scene."""
        arm, q = self.kinematics.arm, self.q
        for position, rotation in poses:
            try:
                before, q = q, self.kinematics.inverse(position, rotation, q)
            except ContactControlError:
                return False
            room = np.minimum(arm.upper - q, q - arm.lower).min()
            agility = np.linalg.svd(self.kinematics.tool_jacobian(q), compute_uv=False)[5]
            if room < 0.25 or agility < 0.06 or np.abs(q - before).max() > 0.5:
                return False
        if scene is None:
            return True
        plant = make_plant(self.configuration.settings, self.q, scene=scene)
        short = position - 0.001 * rotation[:, 2]
        plant.data.qpos[plant.joints] = self.kinematics.inverse(short, rotation, q)
        plant.model.geom_margin[:] = plant.model.pair_margin[:] = 0.015
        mujoco.mj_forward(plant.model, plant.data)
        touching = {plant.model.geom(geom).name for geom in plant.data.contact.geom.ravel()}
        return not any(name.startswith("link") and name != f"link{len(q) - 1}" for name in touching)

    def start(self, scene):
        """Return a robot in the scene, whose truth is kept at each tick."""
        settings, sensor = self.configuration.settings, self.kind != "sensorless"
        self.plant = plant = make_plant(
            settings, self.q, kind=self.plant_kind, seed=self.seed, scene=scene, sensor=sensor
        )
        link = LockstepLink(LocalCycle(self.configuration.everything), plant)
        link.cycle.commander.activate()
        link.cycle.commander.expect_contact(bool(scene.mechanism))
        for _ in range(50):
            link.advance(1.0)
        robot = Robot(link)
        self.truths, self.times, self.peak = [], [], 0.0
        if not scene.mechanism:
            link.each_cycle.append(self._watch_peak)
        robot.on_tick.append(self._look)
        self._look(robot.state)
        robot.on_note.append(lambda text: self.notes.append((robot.state.time, text)))
        return robot

    def run(self, robot, skill, **arguments):
        """Return the skill's result and its error, of which one is nothing. It must end at rest."""
        try:
            result = robot.run(skill, **arguments)
            self.ended = robot.state.time
            robot.sleep(0.4)
        except ContactControlError as error:
            return None, str(error)
        return result, ""

    def column(self, name):
        return np.array([getattr(truth, name) for truth in self.truths])

    def _watch_peak(self):
        self.peak = max(self.peak, self.plant.contact_peak())

    def _look(self, state):
        self.times.append(state.time)
        self.truths.append(self.plant.truth())
