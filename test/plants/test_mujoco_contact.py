"""Contact against theory. `pytest -s` prints the figures of docs/simulation.md."""

import numpy as np
import pinocchio as pin
import pytest
from model.arm_descriptions import bundled, joint, link, robot

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.scene import Body, Scene

STIFFNESSES = [1e4, 1e5, 1e6]


def gantry(mass=5.0, shape="box", **surface):
    """A mass on slides along x and z, without gravity, whose tip just touches a surface."""
    slide = {
        "kind": "prismatic",
        "xyz": (0, 0, 0),
        "more": '<limit lower="-1" upper="1" effort="1e4" velocity="9"/>',
    }
    urdf = robot(
        '<link name="base"/><link name="carriage"/><link name="tool"/>',
        link("ram", mass),
        joint("base", "carriage", axis=(1, 0, 0), **slide),
        joint("carriage", "ram", axis=(0, 0, 1), **slide),
        joint("ram", "tool", "fixed", xyz=(0, 0, -0.2)),
    )
    size = {"box": (1, 1, 0.2), "sphere": (0.1,), "cylinder": (0.3, 0.2)}[shape]
    scene = Scene([Body("table", shape, size, (0, 0, -0.3), **surface)])
    return MujocoPlant(
        load_arm(urdf, "tool", gravity=(0, 0, 0)), [0, 0], armature=[0, 0], scene=scene
    )


def run(plant, force, cycles):
    truths = []
    for _ in range(cycles):
        plant.write(np.array(force, dtype=float), None)
        truths.append(plant.truth())
    return truths


def check(label, measured, theory, tolerance):
    print(f"\n{label}: {100 * (measured / theory - 1):+.3f}%")
    assert measured == pytest.approx(theory, rel=tolerance)


@pytest.mark.parametrize("stiffness", [1e3, *STIFFNESSES])
@pytest.mark.parametrize(("mass", "shape"), [(0.2, "sphere"), (5, "box"), (20, "cylinder")])
def test_static_stiffness_does_not_depend_on_mass_or_shape(stiffness, mass, shape):
    end = run(gantry(mass, shape, stiffness=stiffness, damping_ratio=1), [0, -10], 1500)[-1]
    check("stiffness", end.contact_force[2] / -end.q[1], stiffness, 0.002)


@pytest.mark.parametrize("stiffness", STIFFNESSES)
@pytest.mark.parametrize("ratio", [0, 0.1])
def test_impact_peak_and_rebound(stiffness, ratio):
    plant = gantry(stiffness=stiffness, damping_ratio=ratio)
    plant.reset([0, 1e-3])
    run(plant, [0, -500], 1)  # to 0.1 m/s
    truths = run(plant, [0, 0], 100)
    # A spring and damper that cannot pull: the force peaks, and ends, at these phases.
    root, lag = np.sqrt(1 - ratio**2), np.arcsin(ratio)
    peak = 0.1 * np.sqrt(stiffness * 5) * np.exp(-ratio / root * (np.pi / 2 - 3 * lag))
    rebound = 0.1 * np.exp(-ratio / root * (np.pi - 2 * lag))
    check(f"peak {ratio}", max(truth.peak_force for truth in truths), peak, 0.02)
    check(f"rebound {ratio}", truths[-1].tool_velocity[2], rebound, 0.02)


@pytest.mark.parametrize("stiffness", STIFFNESSES)
@pytest.mark.parametrize("friction", [0.08, 0.3, 1.0])
def test_slip_starts_at_the_friction_cone(stiffness, friction):
    plant = gantry(stiffness=stiffness, friction=friction, damping_ratio=1)
    run(plant, [0, -10], 400)
    creep = run(plant, [0.99 * friction * 10, -10], 200)[-1].tool_velocity[0]
    print(f"\ncreep: {creep:.2g} m/s")
    assert abs(creep) < 1e-5
    speed = run(plant, [1.01 * friction * 10, -10], 200)[-1].tool_velocity[0]
    check("slip force", 1.01 * friction * 10 - 5 * speed / 0.2, friction * 10, 0.002)


def test_a_surface_without_friction_does_not_drag():
    plant = gantry(friction=0)
    assert run(plant, [1, -10], 200)[-1].tool_velocity[0] == pytest.approx(0.04)


@pytest.mark.parametrize("stiffness", STIFFNESSES)
@pytest.mark.parametrize("speed", [0.05, 0.5])
def test_sliding_neither_hops_nor_lifts(stiffness, speed):
    plant = gantry(stiffness=stiffness, damping_ratio=1)
    run(plant, [0, -10], 400)
    run(plant, [3 + 5 * speed / 0.01, -10], 10)
    truths = run(plant, [3, -10], 400)
    forces = np.array([truth.contact_force for truth in truths])
    ripple = np.abs(forces[:, 2] - 10).max()
    print(f"\nripple at {speed}: {ripple:.2g} N")
    assert ripple < 0.5 * speed
    assert truths[-1].tool_velocity[0] == pytest.approx(speed, rel=0.01)
    check("sliding friction", -forces[-1, 0], 3, 0.001)
    check(f"sliding depth at {speed}", -truths[-1].q[1], 10 / stiffness, 0.05 * speed)


@pytest.mark.parametrize("stiffness", STIFFNESSES)
@pytest.mark.parametrize("name", ["arm6", "arm7"])
def test_an_arm_wipes_a_circle_with_a_smooth_force(name, stiffness):
    arm, home, armature = bundled(name)
    table = Body("table", "box", (0.4, 0.4, 0.1), (0.5, 0, 0.25), stiffness=stiffness)
    plant = MujocoPlant(arm, home, armature=armature, scene=Scene([table]))
    kinematics = Kinematics(arm)
    down = kinematics.tool_pose(home)[1]
    forces = []
    for _ in range(1300):
        now = plant.read()
        jacobian, (position, rotation) = (
            kinematics.tool_jacobian(now.q),
            kinematics.tool_pose(now.q),
        )
        target = [0.45 + 0.05 * np.cos(now.time), 0.05 * np.sin(now.time)]
        wrench = np.r_[3000 * (target - position[:2]), -10, 50 * pin.log3(down @ rotation.T)]
        wrench -= [200, 200, 100, 3, 3, 3] * (jacobian @ now.v)
        plant.write(
            kinematics.gravity_torque(now.q) + arm.viscous * now.v + jacobian.T @ wrench, None
        )
        forces.append(plant.truth().contact_force)
    forces = np.array(forces[800:])
    jump = np.abs(np.diff(forces[:, 2])).max()
    print(f"\nwiping, largest change in a period: {jump:.2g} N")
    assert jump < 0.005
    np.testing.assert_allclose(forces[:, 2], 10, atol=0.5)  # the arm's inertia takes a share
    np.testing.assert_allclose(np.hypot(*forces.T[:2]), 0.3 * forces[:, 2], rtol=1e-3)
    np.testing.assert_allclose(plant.read().wrench[:3], forces[-1], atol=1e-3)


def test_contact_too_fast_to_resolve_is_refused():
    with pytest.raises(ContactControlError, match="'table' is too stiff"):
        gantry(mass=1e-4, stiffness=1e8)


def test_a_removed_body_lets_the_tool_through():
    plant = gantry()
    assert list(run(plant, [0, -10], 100)[-1].body_forces) == ["table"]
    plant.remove("table")
    end = run(plant, [0, -10], 100)[-1]
    assert (end.body_forces, end.peak_force) == ({}, 0)
    assert end.q[1] < -0.009
