"""The campaign's arms, and random poses for them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from robot_contact_control.model.arm import Arm, load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics

ARMS = ("arm6", "arm7", "arm9", "light", "heavy")
_SCALED = {"light": ("arm7", 0.4), "heavy": ("arm6", 2.0)}
_GROWS_WITH_MASS = {
    "mass": ("value",),
    "inertia": ("ixx", "iyy", "izz"),
    "limit": ("effort",),
    "dynamics": ("friction", "damping"),
}


@dataclass(frozen=True, eq=False)
class Robot:
    arm: Arm
    home: np.ndarray  # the tool points down
    armature: np.ndarray
    kinematics: Kinematics


@cache
def robot(name):
    if name in _SCALED:
        original, factor = robot(_SCALED[name][0]), _SCALED[name][1]
        arm = load_arm(_scaled(original.arm.urdf, factor), "tool0")
        home, armature = original.home, factor * original.armature
    elif name == "arm9":
        arm = load_arm(Path(__file__).parents[1] / "arm9.urdf.xacro", "tool0")
        home, armature = (0, 0.3, 0, 0.8, 0, 0.9, 0, 1.14, 0), [1.0] * 6 + [0.2] * 3
    else:
        entry = BUNDLED_ARMS[name]
        arm, home, armature = load_arm(entry.path, entry.tool_frame), entry.home, entry.armature
    return Robot(arm, np.array(home), np.array(armature), Kinematics(arm))


def _scaled(urdf, factor):
    root = ElementTree.fromstring(urdf)
    for tag, names in _GROWS_WITH_MASS.items():
        for element in root.iter(tag):
            for name in names:
                element.set(name, str(factor * float(element.get(name))))
    return ElementTree.tostring(root, encoding="unicode")


def random_pose(name, random):
    """Return joints that put the tool 0.4 to 0.55 m out, within about 10° of pointing down."""
    it = robot(name)
    bearing, radius = random.uniform(-1, 1), random.uniform(0.4, 0.55)
    position = [radius * np.cos(bearing), radius * np.sin(bearing), random.uniform(0.22, 0.4)]
    turn = pin.exp3(np.array([0, 0, bearing])) @ pin.exp3(random.uniform(-0.12, 0.12, 3))
    seed = it.home + random.uniform(-0.25, 0.25, it.home.size)
    seed[0] += bearing
    return it.kinematics.inverse(position, turn @ it.kinematics.tool_pose(it.home)[1], seed)
