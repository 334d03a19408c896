"""The gripper and the item in Gazebo. `pytest -s` prints figures of docs/simulation.md."""

from contextlib import ExitStack, closing

import numpy as np
import pinocchio as pin
import pytest
from model.arm_descriptions import bundled
from plants.grasping import FLOOR, PEDESTAL, G, Rig, cube, in_hand, turned

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.gazebo_plant import GazeboPlant
from robot_contact_control.plants.scene import Body, Scene


@pytest.fixture
def rigs():
    with ExitStack() as plants:

        def make(item=None, bodies=(PEDESTAL,), **options):
            rig = Rig(GazeboPlant, item, bodies, **options)
            plants.enter_context(closing(rig.plant))
            return rig

        yield make


def read_wrenches(rig, steps):
    wrenches = []
    for _ in range(steps):
        rig.step()
        wrenches.append(np.array(rig.plant.read().wrench))
    return np.array(wrenches)


@pytest.mark.parametrize(("mass", "angle"), [(0.1, 0), (0.1, 45), (0.5, 0)])
def test_a_grasp_by_faces_or_edges_carries_the_cube(rigs, mass, angle):
    rig = rigs(cube(mass=mass, orientation=turned(angle), position=(0, 0.002, 0)))
    force = 50 * mass
    before = in_hand(rig.grasp(force))
    assert before[1] == pytest.approx(0, abs=2e-4)
    rig.move((0.05, 0.05), 0.35)
    carried, held = rig.run(0.1)[-1], rig.run(0.5)
    creep = np.linalg.norm(in_hand(held[-1]) - in_hand(carried)) / 0.5
    print(f"\ncreep: {1e6 * creep:.1f} µm/s")
    assert creep < 2e-4
    assert in_hand(held[-1]) == pytest.approx(before, abs=1e-3)
    assert [truth.grip_force for truth in held] == pytest.approx([force] * 500, rel=0.02)
    assert not any(truth.peak_force for truth in held)
    assert rig.plant.read_gripper().force == pytest.approx(force, rel=1e-3)
    wrenches = read_wrenches(rig, 100)
    ripple = np.std(wrenches, axis=0).max()
    print(f"ripple of the wrench: {ripple:.3f} N RMS")
    assert np.mean(wrenches, axis=0) == pytest.approx([0, 0, -mass * G, 0, 0, 0], abs=0.02)
    assert ripple < 0.03 * mass * G


def test_a_grasp_carries_an_upright_cylinder(rigs):
    rig = rigs(cube(shape="cylinder", size=(0.025, 0.05)))
    before = in_hand(rig.grasp(5))
    rig.move((0.05, 0.05), 0.35)
    held = rig.run(0.2)[-1]
    assert in_hand(held) == pytest.approx(before, abs=1e-3)
    assert held.grip_force == pytest.approx(5, rel=0.05) and not held.peak_force


@pytest.mark.parametrize("offset", [-0.002, 0.002])
def test_a_cube_grasped_off_centre_neither_swings_nor_rattles(rigs, offset):
    rig = rigs(cube(position=(offset, 0.002, 0)))
    rig.grasp(5)
    rig.move((0.05, 0.05), 0.35)
    before = in_hand(rig.run(0.1)[-1])
    forces = read_wrenches(rig, 800)[:, :3]
    assert in_hand(rig.plant.truth()) == pytest.approx(before, abs=1e-4)
    assert np.ptp(forces, axis=0).max() < 0.1


def test_a_weak_grip_slips_as_it_should_and_the_pad_sees_it(rigs):
    rig = rigs(cube(friction=0.08))
    before, pad = in_hand(rig.hold(10)), rig.plant.read_gripper().pad
    rig.plant.grip(0, 5)
    heights = [truth.item_position[2] for truth in rig.run(0.11)[60:]]
    acceleration = -2e6 * np.polyfit(range(50), heights, 2)[0]
    print(f"\nslip acceleration: {100 * (acceleration / (G - 8) - 1):+.2f}%")
    assert acceleration == pytest.approx(G - 8, rel=0.05)
    rig.plant.grip(0, 20)
    slip = in_hand(rig.run(0.1)[-1]) - before
    assert 0.004 < slip[2] < 0.013
    assert (rig.plant.read_gripper().pad - pad)[2] == pytest.approx(slip[2], abs=5e-4)


def test_a_released_cube_lands_unnoticed_and_a_reset_brings_it_back(rigs):
    rig = rigs(cube(position=(0, 0, -1e-6)), [PEDESTAL, FLOOR])
    assert not any(truth.peak_force for truth in [rig.plant.truth(), *rig.run(0.05)])
    rig.hold()
    rig.plant.grip(0.08, 5)
    fall = rig.run(0.6)
    assert fall[-1].item_position[2] == pytest.approx(-0.2, abs=2e-3)
    assert not any(truth.peak_force or truth.grip_force for truth in fall[50:])
    assert rig.plant.read_gripper().opening == pytest.approx(0.08, abs=1e-4)
    assert rig.plant.read().wrench == pytest.approx([0] * 6, abs=1e-3)
    rig.plant.reset([0, 0])
    assert rig.plant.truth().item_position == pytest.approx([0, 0, 0], abs=1e-4)


def test_the_scene_s_force_on_a_held_cube_is_contact(rigs):
    rig = rigs()
    rig.grasp(20)
    rig.move((0, -5e-4), 0.1)
    end = rig.run(0.2)[-1]
    assert 5 < end.peak_force == rig.plant.contact_peak()
    assert rig.plant.read().wrench[2] == pytest.approx(end.contact_force[2] - 0.1 * G, abs=0.05)


def test_a_hit_on_the_fingers_is_told_from_the_lying_cube(rigs):
    wall = Body("wall", "box", (0.1, 0.4, 0.4), (0.26, 0, -0.17))
    rig = rigs(bodies=[PEDESTAL, wall], start=(0.199, 0))
    rig.move((0.002, 0), 0.1)
    end = rig.run(0.2)[-1]
    assert list(end.body_forces) == ["wall"]
    assert end.contact_force[0] < -15
    rig.plant.bias_sensor([0, 2, 0, 0, 0, 0])
    assert rig.plant.read().wrench[:3] - end.contact_force == pytest.approx([0, 2, 0], abs=0.05)
    with pytest.raises(ContactControlError, match="use MuJoCo"):
        rig.plant.set_item_friction(0.08)


@pytest.mark.parametrize("name", ["arm6", "arm7"])
def test_the_gripper_changes_neither_the_arm_s_motion_nor_the_sensor_s_reading(gazebo, name):
    arm, home, _ = bundled(name)
    holding = pin.computeGeneralizedGravity(arm.model, arm.model.createData(), home)
    ends = []
    for scene in (Scene(), Scene(item=cube(position=(2, 0, 0)))):
        plant = gazebo(arm, home, scene=scene)
        if scene.item:
            plant.grip(0.05, 5)
        for _ in range(150):
            plant.write(holding + np.linspace(5, 0.1, len(home)), None)
            assert plant.read().wrench == pytest.approx([0] * 6, abs=0.02)
        ends.append(plant.truth().q)
    assert np.abs(ends[0] - home).max() > 0.01
    assert ends[1] == pytest.approx(ends[0], abs=2e-4)
