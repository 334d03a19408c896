"""With a URDF and a tool frame alone, the defaults hold and move arms of any shape and size."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from model.arm_descriptions import joint, link, random_arms, robot
from rig import Rig

from robot_contact_control.model.arm import load_arm

pytestmark = pytest.mark.sweep
AXES = [
    (0, 0, 1),
    (0, 1, 0),
    (0, 1, 0),
    (0, 0, 1),
    (0, 1, 0),
    (0, 0, 1),
    (1, 0, 0),
    (0, 1, 0),
    (0, 0, 1),
]
MOUNTS = {"floor": (0, 0, 0), "wall": (np.pi / 2, 0, 0), "ceiling": (np.pi, 0, 0)}


def tapered_arm(n, mass, mount="floor"):
    """Links shrink towards a very light wrist, and there is no armature."""
    length = 0.45 * mass ** (1 / 3) * 0.7 ** np.arange(n) / np.sum(0.7 ** np.arange(n))
    masses = mass * 0.55 ** np.arange(n) / np.sum(0.55 ** np.arange(n))
    parts, parent = ['<link name="base"/><link name="tool"/>'], "base"
    for j in range(n):
        moment = masses[j] * length[j] ** 2 / 10
        effort = max(3.0, 30 * masses[j:].sum() * length[j:].sum())
        limit = f'<limit lower="-3" upper="3" effort="{effort}" velocity="2"/>'
        place = {"xyz": (0, 0, length[j - 1])} if j else {"xyz": (0, 0, 0), "rpy": MOUNTS[mount]}
        parts.append(link(f"l{j}", masses[j], (moment, moment, moment / 4), (0, 0, length[j] / 2)))
        parts.append(joint(parent, f"l{j}", axis=AXES[j], more=limit, **place))
        parent = f"l{j}"
    parts.append(joint(parent, "tool", "fixed", (0.02, 0, length[-1]), more=""))
    return load_arm(robot(*parts), "tool")


def bent(n):
    return np.array([0.2, 0.6, 1.3, 0.4, 0.9, 0.3, 0.5, 0.4, 0.2])[:n]


@pytest.mark.parametrize("n", [2, 3, 4, 5, 6, 7, 9])
@pytest.mark.parametrize(("mass", "mount"), [(3, "wall"), (15, "floor"), (50, "ceiling")])
@pytest.mark.parametrize("mode", ["impedance", "joint_impedance", "admittance", "position"])
def test_the_defaults_hold_and_reach_a_position(n, mass, mount, mode):
    flaws = {"delay": 0.002, "mass_scale": 1.03}
    rig = Rig(tapered_arm(n, mass, mount), "ideal", 0, {"mode": mode}, q0=bent(n), flaws=flaws)
    start = rig.position
    rig.run(0.5)
    assert np.linalg.norm(rig.position - start) < 0.01
    goal, _ = rig.kinematics.tool_pose(bent(n) + 0.1)
    rig.controller.set_target(position=goal)
    rig.run(2.0)
    assert rig.out.phase == "free"
    assert np.linalg.norm(rig.position - goal) < 0.01
    assert np.linalg.norm(rig.plant.truth().tool_velocity) < 1e-3


@pytest.mark.parametrize("n", [6, 7])
@pytest.mark.parametrize("mass", [25, 50])
def test_a_light_wrist_does_not_soften_the_translation(n, mass):
    rig = Rig(tapered_arm(n, mass), "ideal", 0, {"reaction.on_contact": "none"}, q0=bent(n))
    rig.run(0.2)
    start = rig.position
    rig.plant.push([0, 0, 3, 0, 0, 0])
    rig.run(1.5)
    assert (rig.position - start)[2] == pytest.approx(0.003, rel=0.02)


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(random_arms())
def test_any_chain_holds_still_and_follows_a_joint_goal(drawn):
    arm, q = load_arm(drawn[0], "tool"), np.array(drawn[1])
    q = np.clip(q, arm.lower + 0.15, arm.upper - 0.15)
    rig = Rig(arm, "ideal", q0=q)
    assume((np.abs(rig.kinematics.gravity_torque(q)) < 0.7 * arm.effort_limit).all())
    rig.run(0.2)
    assert rig.measured.q == pytest.approx(q, abs=1e-6)
    rig.controller.set_parameters({"mode": "position"})
    rig.controller.set_target(joints=q + 0.05)
    rig.run(1.5)
    assert rig.measured.q == pytest.approx(q + 0.05, abs=1e-3)
