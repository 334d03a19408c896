"""URDF text for tests: plain chains, and random arms."""

from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS

LIMIT = '<limit lower="-2" upper="2" effort="50" velocity="3"/>'


def bundled(name):
    entry = BUNDLED_ARMS[name]
    return load_arm(entry.path, entry.tool_frame), np.array(entry.home), np.array(entry.armature)


def words(values):
    return " ".join(str(float(value)) for value in values)


def link(name, mass=1.0, moments=(0.01, 0.01, 0.01), xyz=(0, 0, 0.1), rpy=(0, 0, 0)):
    xx, yy, zz = moments
    return (
        f'<link name="{name}"><inertial><origin xyz="{words(xyz)}" rpy="{words(rpy)}"/>'
        f'<mass value="{mass}"/><inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/>'
        "</inertial></link>\n"
    )


def joint(
    parent, child, kind="revolute", xyz=(0, 0, 0.3), rpy=(0, 0, 0), axis=(0, 1, 0), more=LIMIT
):
    return (
        f'<joint name="to_{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/><axis xyz="{words(axis)}"/>'
        f"{more}</joint>\n"
    )


def robot(*parts):
    return f'<robot name="test">\n{"".join(parts)}</robot>\n'


def chain(n=2, *extra):
    """A planar arm: base, l1 ... ln, tool."""
    names = ["base", *(f"l{i + 1}" for i in range(n))]
    return robot(
        '<link name="base"/><link name="tool"/>',
        *(link(name) for name in names[1:]),
        *(joint(parent, child) for parent, child in pairwise(names)),
        joint(names[-1], "tool", "fixed"),
        *extra,
    )


@st.composite
def random_arms(draw, kinds=("revolute", "continuous", "prismatic")):
    """Return the URDF of an arm with skew axes, a tilted mount and a branch, and a pose of it."""
    chosen = draw(st.lists(st.sampled_from(kinds), min_size=2, max_size=9))
    random = np.random.default_rng(draw(st.integers(0, 10_000)))

    def place():
        return {"xyz": random.uniform(-0.2, 0.2, 3), "rpy": random.uniform(-3, 3, 3)}

    def body(name):
        return link(name, random.uniform(0.5, 3), random.uniform(0.01, 0.02, 3), **place())

    limit = '<limit lower="-2" upper="2" effort="2000" velocity="3"/>'
    parts = ['<link name="world"/>', body("l0"), joint("world", "l0", "fixed", **place())]
    for i, kind in enumerate(chosen):
        axis = random.normal(size=3) if random.random() < 0.6 else np.eye(3)[random.integers(3)]
        axis /= np.linalg.norm(axis)
        parts += [
            body(f"l{i + 1}"),
            joint(f"l{i}", f"l{i + 1}", kind, axis=axis, more=limit, **place()),
        ]
    parts += [body("tool"), joint(f"l{len(chosen)}", "tool", "fixed", **place())]
    parts += [body("branch"), joint("l1", "branch", **place())]
    return robot(*parts), random.uniform(-1, 1, len(chosen))
