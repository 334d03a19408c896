"""The gripper and the item against theory. `pytest -s` prints figures of docs/simulation.md."""

from dataclasses import replace
from functools import partial

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from model.arm_descriptions import bundled
from plants.grasping import FLOOR, PEDESTAL, G, cube, in_hand, turned
from plants.grasping import Rig as AnyRig

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.imperfections import Imperfections, draw
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.scene import Body, Scene

Rig = partial(AnyRig, MujocoPlant)
EXTREMES = [(0.1, 1e5), (0.08, 1e6), (0.5, 0.5e5), (0.5, 1e6), (0.08, 1.1e5), (0.08, 1.5e5)]


def check(label, measured, theory, tolerance):
    print(f"\n{label}: {100 * (measured / theory - 1):+.2f}%")
    assert measured == pytest.approx(theory, rel=tolerance)


def test_the_fingers_start_open_and_close_at_their_speed_after_their_lag():
    rig = Rig(start=(0, 0.2))
    rig.run(0.05)
    assert rig.plant.read_gripper().opening == pytest.approx(0.08, abs=1e-6)
    rig.plant.grip(0.02, 5)
    forces = []
    for _ in range(110):
        rig.step()
        forces.append(rig.plant.read_gripper().force)
    assert rig.plant.read_gripper().opening == pytest.approx(0.06, abs=3e-4)
    assert max(forces) < 2.5
    for _ in range(300):
        rig.plant.stop()
    assert rig.plant.read_gripper().opening == pytest.approx(0.02, abs=1e-5)


@pytest.mark.long(keep=4)
@pytest.mark.parametrize(("mass", "stiffness"), EXTREMES)
@pytest.mark.parametrize("angle", [0, 45])
def test_a_grasp_by_faces_or_edges_carries_the_cube_without_creep(mass, stiffness, angle):
    rig = Rig(cube(mass=mass, stiffness=stiffness, orientation=turned(angle)))
    force = 50 * mass
    before = in_hand(rig.grasp(force))
    rig.move((0.05, 0.05), 0.35)
    carried = rig.run(0.1)[-1]
    end = rig.run(0.5)[-1]
    creep = np.linalg.norm(in_hand(end) - in_hand(carried)) / 0.5
    print(f"\ncreep: {1e6 * creep:.1f} µm/s")
    assert creep < 1e-5
    assert in_hand(end) == pytest.approx(before, abs=1e-4)
    assert end.grip_force == pytest.approx(force, rel=1e-3)
    assert end.peak_force == 0
    assert rig.plant.read_gripper().force == pytest.approx(force, rel=1e-3)
    assert rig.plant.read().wrench[:3] == pytest.approx([0, 0, -mass * G], abs=0.01)


@settings(max_examples=12, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    mass=st.floats(0.08, 0.5),
    stiffness=st.floats(0.5e5, 1e6),
    friction=st.floats(0.3, 0.7),
    angle=st.floats(-15, 15),
    offset=st.tuples(st.floats(-0.004, 0.004), st.floats(-0.004, 0.004), st.just(0)),
)
def test_a_misplaced_cube_is_lifted(mass, stiffness, friction, angle, offset):
    surface = {"mass": mass, "stiffness": stiffness, "friction": friction}
    rig = Rig(cube(position=offset, orientation=turned(angle), **surface))
    # Friction can wedge a turned cube between the pads' edges. It then swings down as it leaves.
    wedged = rig.grasp(80 * mass).opening > 0.0502
    rig.move((0, 0.03), 0.3)
    end = rig.run(0.05)[-1]
    assert end.item_position[2] == pytest.approx(0.03, abs=5e-3 if wedged else 1e-3)
    assert end.grip_force == pytest.approx(80 * mass, rel=0.01)


def test_a_cube_that_is_carried_along_an_arc_hardly_drifts():
    arm, home, armature = bundled("arm6")
    scene = Scene([replace(PEDESTAL, position=(0.5, 0, 0.235))], item=cube(position=(0.5, 0, 0.31)))
    plant = MujocoPlant(arm, home, armature=armature, scene=scene, command_interface="position")
    plant.grip(0, 5)
    for _ in range(250):
        plant.write(None, home)
    plant.remove("pedestal")
    before = in_hand(plant.truth())
    for phase in np.linspace(0, np.pi, 2000):
        plant.write(None, home + np.eye(6)[0] * (1 - np.cos(phase)) / 2)
    drift = in_hand(plant.truth()) - before
    print(f"\ndrift over 0.5 m: {1e6 * np.linalg.norm(drift):.0f} µm")
    assert np.linalg.norm(drift) < 3e-5
    assert plant.read_gripper().pad == pytest.approx(drift, abs=1e-5)


def test_the_fingers_centre_the_cube_and_more_than_40_newtons_is_40():
    rig = Rig(cube(position=(0, 0.005, 0)))
    end = rig.grasp(1000)
    assert in_hand(end)[1] == pytest.approx(0, abs=2e-5)
    assert end.grip_force == pytest.approx(40, rel=1e-3)
    check("stiffness", 80 / (0.05 - rig.plant.read_gripper().opening), 1e5, 0.01)


@pytest.mark.parametrize(("share", "slips"), [(1.01, False), (0.99, True)])
def test_slip_starts_at_the_friction_limit(share, slips):
    rig = Rig()
    before = in_hand(rig.hold())
    rig.plant.set_item_friction(share * 0.1 * G / 10)
    slip = (in_hand(rig.run(0.1)[-1]) - before)[2]
    assert slip > 3e-4 if slips else abs(slip) < 5e-6


def test_a_slipping_cube_accelerates_as_it_should_and_the_pad_sees_it_until_a_regrip():
    rig = Rig()
    before, pad = in_hand(rig.hold()), rig.plant.read_gripper().pad
    rig.plant.set_item_friction(0.08)
    heights = [truth.item_position[2] for truth in rig.run(0.1)]
    check("slip acceleration", -2e6 * np.polyfit(range(100), heights, 2)[0], G - 8, 0.03)
    rig.plant.grip(0, 20)
    slip = in_hand(rig.run(0.1)[-1]) - before
    assert 0.009 < slip[2] < 0.013
    assert rig.plant.read_gripper().pad - pad == pytest.approx(slip, abs=5e-5)


@pytest.mark.parametrize(("share", "turns"), [(0.97, False), (1.03, True)])
def test_the_friction_moment_is_that_of_two_square_pads(share, turns):
    rig = Rig()
    before = rig.hold().item_rotation
    rig.plant.data.body("item").xfrc_applied[:] = [0, 0, 0.1 * G, 0, share * 0.03826, 0]
    angle = np.linalg.norm(pin.log3(before.T @ rig.run(0.1)[-1].item_rotation))
    assert angle > 0.05 if turns else angle < 1e-3


@pytest.mark.parametrize(("mass", "stiffness"), EXTREMES)
def test_a_dropped_cube_rebounds_and_comes_to_rest_unnoticed(mass, stiffness):
    rig = Rig(
        cube(mass=mass, stiffness=stiffness), [replace(FLOOR, stiffness=stiffness)], start=(0.3, 0)
    )
    fall = rig.run(0.6)
    heights = np.array([truth.item_position[2] for truth in fall]) + 0.2
    restitution = np.sqrt(heights[220:].max() / 0.2)
    print(f"\nrestitution: {restitution:.3f}")
    assert restitution == pytest.approx(0.3, abs=0.1)
    assert heights[-1] == pytest.approx(-mass * G / stiffness, rel=0.02)
    assert not any(truth.peak_force or truth.body_forces or truth.grip_force for truth in fall)
    assert not rig.plant.read_gripper().pad.any()


@pytest.mark.parametrize(("mass", "stiffness"), EXTREMES[:3])
def test_a_cube_that_lands_on_a_corner_ends_on_a_face(mass, stiffness):
    item = cube(mass=mass, stiffness=stiffness, orientation=(0.3, 0.2, 0.1, 0.9))
    end = Rig(item, [replace(FLOOR, stiffness=stiffness)], start=(0.5, 0)).run(1.0)[-1]
    assert end.item_position[2] == pytest.approx(-0.2, abs=2e-4)
    assert np.linalg.norm(end.item_position[:2]) < 0.3


def test_a_pushed_cube_slides_as_far_as_friction_lets_it():
    rig = Rig(cube(position=(0, 0, -0.2)), [FLOOR], start=(0.3, 0))
    rig.run(0.02)
    rig.plant.data.joint("item").qvel[0] = 0.5
    check("sliding distance", rig.run(0.2)[-1].item_position[0], 0.5**2 / G, 0.03)


def test_the_scene_s_force_on_a_held_cube_is_contact():
    rig = Rig()
    rig.grasp(20)
    rig.move((0, -5e-4), 0.1)
    end = rig.run(0.2)[-1]
    assert 5 < end.peak_force == rig.plant.contact_peak()
    assert end.body_forces["pedestal"] == pytest.approx(end.contact_force)
    assert rig.plant.read().wrench[2] == pytest.approx(end.contact_force[2] - 0.1 * G, abs=0.02)


@pytest.mark.parametrize(("top", "face"), [(0.03, 0.01), (0.2, 0.025)], ids=["fingers", "palm"])
def test_the_sensor_feels_a_hit_on_the_hand(top, face):
    wall = Body("wall", "box", (0.1, 0.4, 0.4), (0.25 + face, 0, top - 0.2))
    rig = Rig(bodies=[PEDESTAL, wall], start=(0.199, 0))
    rig.move((0.002, 0), 0.1)
    end = rig.run(0.2)[-1]
    assert end.contact_force[0] < -15
    assert rig.plant.read().wrench[:3] == pytest.approx(end.contact_force, abs=1e-3)


@pytest.mark.parametrize(("adhesion", "clings"), [(0, False), (1.0, False), (8.0, True)])
def test_a_sticky_pad_keeps_the_cube_at_release(adhesion, clings):
    rig = Rig(cube(adhesion=adhesion))
    rig.hold()
    rig.plant.grip(0.08, 20)
    assert (rig.run(0.3)[-1].item_position[2] > -0.001) == clings


@pytest.mark.parametrize(("share", "clings"), [(0.9, True), (1.1, False)])
def test_the_pad_lets_go_at_its_adhesion(share, clings):
    rig = Rig(cube(adhesion=2.0))
    rig.hold()
    rig.plant.data.body("item").xfrc_applied[2] = 0.1 * G
    rig.plant.grip(0.08, 20)
    before = rig.run(0.25)[-1].item_position[1]
    assert abs(before) == pytest.approx(0.015, abs=1e-4)
    for pull in np.linspace(0, 2 * share, 50):
        rig.plant.data.body("item").xfrc_applied[1] = -np.sign(before) * pull
        rig.step()
    assert (abs(rig.run(0.1)[-1].item_position[1] - before) < 1e-3) == clings


@pytest.mark.parametrize("name", ["arm6", "arm7"])
def test_the_gripper_adds_no_inertia(name):
    arm, home, armature = bundled(name)
    n, inertias = len(home), []
    for scene in (Scene(), Scene(item=cube())):
        plant = MujocoPlant(arm, home, armature=armature, scene=scene)
        columns = np.zeros((n, plant.model.nv))
        for column, unit in zip(columns, np.eye(plant.model.nv), strict=False):
            mujoco.mj_mulM(plant.model, plant.data, column, unit)
        inertias.append(np.vstack([columns[:, :n], plant.read().torque]))
    assert inertias[1] == pytest.approx(inertias[0], abs=1e-9)


@pytest.mark.parametrize("interface", ["effort", "position"])
def test_a_restored_plant_runs_the_same_again(interface):
    arm, home, armature = bundled("arm6")
    stand = replace(PEDESTAL, position=(0.5, 0, 0.225))
    plant = MujocoPlant(
        arm,
        home,
        armature=armature,
        scene=Scene([stand], item=cube(position=(0.5, 0, 0.3))),
        imperfections=draw("flexible", 0, 6),
        command_interface=interface,
    )
    holding = plant.read().torque

    def run(cycles):
        rows = []
        for cycle in range(cycles):
            plant.write(holding + np.sin(cycle), home + 1e-5 * np.sin(cycle))
            now, hand, truth = plant.read(), plant.read_gripper(), plant.truth()
            rows.append([now.time, *now.v, *now.wrench, *hand.pad, hand.force, truth.peak_force])
        return rows

    plant.grip(0, 5)
    run(170)
    snapshot = plant.snapshot()
    first = run(100)
    for _ in range(2):
        plant.grip(0.08, 30)
        plant.set_item_friction(0.01)
        plant.bias_sensor([1] * 6)
        plant.push([3] * 6)
        plant.remove("pedestal")
        run(20)
        plant.stop()
        plant.restore(snapshot)
        assert run(100) == first
    with pytest.raises(ContactControlError, match="its own"):
        Rig().plant.restore(snapshot)
    plant.reset(home)
    assert plant.read_gripper().opening == 0.08
    assert plant.truth().item_position == pytest.approx([0.5, 0, 0.3])


def test_the_sensor_takes_a_bias_and_saturates():
    plant = Rig(start=(0, 0.2), imperfections=Imperfections(force_range=3.0)).plant
    plant.bias_sensor([2, -5, 0, 0, 0, 4])
    assert plant.read().wrench == pytest.approx([2, -3, 0, 0, 0, 4], abs=1e-6)
    plant.bias_sensor([0] * 6)
    assert plant.read().wrench == pytest.approx([0] * 6, abs=1e-6)


def test_the_pad_sensor_has_its_noise():
    plant = Rig(imperfections=draw("realistic", 0, 2)).plant
    assert np.std([plant.read_gripper().pad for _ in range(500)]) == pytest.approx(5e-5, rel=0.1)


def test_bad_commands_are_refused_and_the_last_one_stays():
    rig = Rig()
    rig.hold()
    for width, force in [(np.nan, 5), (0.08, -1), (-0.01, 5), (0.08, None)]:
        with pytest.raises(ContactControlError, match="the gripper's"):
            rig.plant.grip(width, force)
    with pytest.raises(ContactControlError, match="friction"):
        rig.plant.set_item_friction(-1)
    assert rig.run(0.05)[-1].grip_force == pytest.approx(5, rel=1e-3)
    arm, home, armature = bundled("arm6")
    with pytest.raises(ContactControlError, match="no gripper"):
        MujocoPlant(arm, home, armature=armature).grip(0, 5)
