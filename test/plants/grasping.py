"""A gripper on slides over a cube on a pedestal, for any simulator."""

import math

import numpy as np
from model.arm_descriptions import joint, link, robot

from robot_contact_control.model.arm import load_arm
from robot_contact_control.plants.scene import Body, Item, Scene

G = 9.81
MASSES = np.array([3.0, 2.0])  # what each slide moves
PEDESTAL = Body("pedestal", "box", (0.06, 0.06, 0.1), (0, 0, -0.075), friction=0.5)
FLOOR = Body("floor", "box", (2, 2, 0.1), (0, 0, -0.275), friction=0.5)


def turned(degrees):
    half = math.radians(degrees) / 2
    return (0, 0, math.sin(half), math.cos(half))


def cube(**changes):
    return Item(**{"name": "cube", "size": (0.05,) * 3, "position": (0, 0, 0), **changes})


class Rig:
    """Slides along x and z under a stiff position loop. At zero the pads are at the origin."""

    def __init__(self, plant_class, item=None, bodies=(PEDESTAL,), start=(0, 0), **options):
        slide = {
            "kind": "prismatic",
            "xyz": (0, 0, 0),
            "more": '<limit lower="-1" upper="1" effort="1e4" velocity="9"/>',
        }
        urdf = robot(
            '<link name="base"/><link name="tool"/>',
            link("carriage", 1.0),
            link("ram", 2.0),
            joint("base", "carriage", axis=(1, 0, 0), **{**slide, "xyz": (0, 0, 0.3)}),
            joint("carriage", "ram", axis=(0, 0, 1), **slide),
            joint("ram", "tool", "fixed", xyz=(0, 0, -0.31), rpy=(math.pi, 0, 0)),
        )
        scene = Scene(bodies, item=item or cube())
        arm = load_arm(urdf, "tool")
        self.plant = plant_class(arm, start, armature=[0, 0], scene=scene, **options)
        self.target = np.array(start, dtype=float)

    def step(self, velocity=(0, 0), acceleration=(0, 0)):
        now = self.plant.read()
        self.target += self.plant.period * np.array(velocity)
        wanted = acceleration + 1e4 * (self.target - now.q) + 200 * (velocity - now.v)
        self.plant.write(MASSES * (wanted + np.array([0, G])), None)
        return self.plant.truth()

    def run(self, seconds, velocity=(0, 0)):
        return [self.step(velocity) for _ in range(round(seconds / self.plant.period))]

    def move(self, shift, seconds):
        """Move by `shift` along half a cosine."""
        rate, half = math.pi / seconds, np.array(shift) / 2
        phases = rate * np.arange(0, seconds, self.plant.period)
        return [self.step(half * rate * math.sin(x), half * rate**2 * math.cos(x)) for x in phases]

    def grasp(self, force=5.0):
        self.plant.grip(0, force)
        return self.run(0.25)[-1]

    def hold(self, force=5.0):
        """Grasp the cube, and take the pedestal from under it."""
        self.grasp(force)
        self.plant.remove("pedestal")
        return self.run(0.1)[-1]


def in_hand(truth):
    """Return the item's centre in the tool frame."""
    return truth.tool_rotation.T @ (truth.item_position - truth.tool_position)
