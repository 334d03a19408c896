"""Arms that are unlike the bundled ones, as parameter files."""

import re

import numpy as np
import yaml
from model.arm_descriptions import bundled, chain, joint, link, robot

SLIDE = '<limit lower="-0.4" upper="0.4" effort="300" velocity="1"/>'
HINGE = '<limit lower="-2.6" upper="2.6" effort="80" velocity="3"/>'
ENDS = '<link name="base"/><link name="tool"/>'


def scara():
    return robot(
        ENDS,
        *(link(f"l{i}", 2.0, xyz=(0.1, 0, 0)) for i in (1, 2, 3)),
        joint("base", "l1", xyz=(0, 0, 0.5), axis=(0, 0, 1), more=HINGE),
        joint("l1", "l2", xyz=(0.35, 0, 0), axis=(0, 0, 1), more=HINGE),
        joint("l2", "l3", "prismatic", xyz=(0.35, 0, 0), axis=(0, 0, 1), more=SLIDE),
        joint("l3", "tool", "fixed", xyz=(0, 0, -0.2)),
    )


def gantry():
    names, offsets = ["base", "l1", "l2", "l3"], [(0, 0, 1), (0.1, 0, 0), (0.1, 0, -0.1)]
    return robot(
        ENDS,
        *(link(name, 3.0) for name in names[1:]),
        *(
            joint(names[i], names[i + 1], "prismatic", offsets[i], axis=np.eye(3)[i], more=SLIDE)
            for i in range(3)
        ),
        joint("l3", "tool", "fixed", xyz=(0, 0, -0.2)),
    )


def mounted(name, rpy):
    mount = '<link name="world"/>' + joint("world", "base_link", "fixed", (0.3, 0, 1), rpy)
    return bundled(name)[0].urdf.replace("</robot>", f"{mount}</robot>")


def scaled(name, mass):
    """A bundled arm whose masses, inertias, efforts and friction are all times `mass`."""
    numbers = r'(mass value|i[xyz][xyz]|effort|friction|damping)="([^"]+)"'
    return re.sub(numbers, lambda m: f'{m[1]}="{float(m[2]) * mass}"', bundled(name)[0].urdf)


ARMS = {
    "planar2": lambda: (chain(2), "tool", 0.1),
    "planar3": lambda: (chain(3), "tool", 0.1),
    "scara": lambda: (scara(), "tool", 0.2),
    "gantry": lambda: (gantry(), "tool", 0.0),
    "ceiling": lambda: (mounted("arm6", (np.pi, 0, 0)), "tool0", 0.5),
    "wall": lambda: (mounted("arm7", (0, np.pi / 2, 0.4)), "tool0", 0.5),
    "light": lambda: (scaled("arm6", 0.2), "tool0", 0.05),
    "heavy": lambda: (scaled("arm7", 3.0), "tool0", 1.0),
}


def write_config(folder, name):
    urdf, tool, armature = ARMS[name]()
    (folder / f"{name}.urdf").write_text(urdf)
    values = {"description": f"{name}.urdf", "tool_frame": tool, "armature": armature}
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"robot": values}}}))
    return path
