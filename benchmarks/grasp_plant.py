"""The CPU time of one period of the MuJoCo plant in a full pick-and-place scene."""

import time
from collections.abc import Callable

import numpy as np

from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.scene import Body, Item, Scene

CYCLES, BATCHES = 200, 20
BODIES = [
    Body("floor", "box", (2, 2, 0.1), (0, 0, -0.1)),
    Body("pedestal", "box", (0.1, 0.1, 0.275), (0.5, 0, 0.1375)),
    Body("divider", "box", (0.01, 0.1, 0.35), (0.35, -0.1, 0.175)),
    Body("bin", "box", (0.2, 0.2, 0.01), (0.4, -0.3, 0.145)),
    *(Body(f"x{x}", "box", (0.01, 0.2, 0.05), (x, -0.3, 0.175)) for x in (0.3, 0.5)),
    *(Body(f"y{y}", "box", (0.2, 0.01, 0.05), (0.4, y, 0.175)) for y in (-0.4, -0.2)),
]


def main() -> None:
    """Print the cost with the cube lying, grasped where it lies, and held: the best batch's."""
    entry = BUNDLED_ARMS["arm6"]
    plant = MujocoPlant(
        load_arm(entry.path, entry.tool_frame),
        entry.home,
        armature=entry.armature,
        scene=Scene(BODIES, item=Item("cube", (0.05,) * 3, (0.5, 0, 0.3))),
        imperfections=draw("realistic", 0, 6),
    )
    home, holding = np.array(entry.home), plant.read().torque
    gains = np.array([2000, 2000, 2000, 400, 400, 400])

    def cost(width: float, look: Callable[[], object]) -> float:
        start = time.process_time()
        for _ in range(CYCLES):
            now = plant.read()
            plant.grip(width, 5)
            plant.read_gripper()
            plant.write(holding + gains * (home - now.q - 0.05 * now.v), home)
            look()
        return 1e6 * (time.process_time() - start) / CYCLES

    for phase, width in (("lying", 0.08), ("grasped", 0), ("held", 0)):
        if phase == "held":
            plant.remove("pedestal")
        costs = [
            (cost(width, plant.truth), cost(width, plant.contact_peak)) for _ in range(BATCHES)
        ]
        full, cheap = np.min(costs[2:], axis=0)  # the fingers close during the first two
        print(f"{phase}: {full:.0f} µs with truth(), {cheap:.0f} µs with contact_peak()")


if __name__ == "__main__":
    main()
