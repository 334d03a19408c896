import tracemalloc
from dataclasses import replace

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given, settings
from model.arm_descriptions import bundled, chain, random_arms

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.plants.imperfections import IDEAL, KINDS, draw
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.plants.simulated.hull import TIP_RADIUS, link_capsules, tip_centre

QUICK = settings(derandomize=True, deadline=None, max_examples=25, database=None)
ARM, HOME, ARMATURE = bundled("arm6")
KINEMATICS = Kinematics(ARM)
GRAVITY = KINEMATICS.gravity_torque(HOME)
TABLE = Scene([Body("table", "box", (0.4, 0.4, 0.1), (0.5, 0, 0.25))])


def make(imperfections=IDEAL, **options):
    return MujocoPlant(ARM, HOME, armature=ARMATURE, imperfections=imperfections, **options)


def quiet(kind):
    return replace(draw(kind, 3, 6), torque_noise=0, velocity_noise=0, encoder_resolution=0)


def hold(plant, torque, cycles, position=HOME):
    for _ in range(cycles):
        plant.write(torque, position)
    return plant.read()


@QUICK
@given(random_arms())
def test_ideal_plant_agrees_with_pinocchio(case):
    urdf, q = case
    arm, armature = load_arm(urdf, "tool", base_frame="l0"), np.linspace(0, 0.5, q.size)
    plant, kinematics = MujocoPlant(arm, q, armature=armature), Kinematics(arm)
    mass = np.empty((q.size, q.size))
    for row, unit in zip(mass, np.eye(q.size), strict=True):
        mujoco.mj_mulM(plant.model, plant.data, row, unit)
    np.testing.assert_allclose(mass, kinematics.mass_matrix(q, armature), rtol=0, atol=1e-9)
    np.testing.assert_allclose(plant.read().torque, kinematics.gravity_torque(q), rtol=0, atol=1e-9)
    hold(plant, np.zeros(q.size), 10)
    truth, v = plant.truth(), plant.read().v
    position, rotation = kinematics.tool_pose(truth.q)
    np.testing.assert_allclose(truth.tool_position, position, atol=1e-12)
    np.testing.assert_allclose(truth.tool_rotation, rotation, atol=1e-12)
    np.testing.assert_allclose(
        truth.tool_velocity, kinematics.tool_jacobian(truth.q)[:3] @ v, atol=1e-12
    )


@QUICK
@given(random_arms())
def test_any_flexible_arm_without_armature_holds_still_under_its_servo(case):
    urdf, q = case
    plant = MujocoPlant(
        load_arm(urdf, "tool"),
        q,
        armature=np.zeros(q.size),
        imperfections=draw("flexible", 0, q.size),
        command_interface="position",
    )
    hold(plant, None, 200, plant.read().q)
    np.testing.assert_allclose(plant.truth().q, q, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_starts_and_resets_in_equilibrium(kind):
    plant = make(replace(quiet(kind), coulomb_scale=0, payload=0.5))
    for q in (HOME, HOME + 0.3):
        plant.reset(q)
        first = plant.read()
        assert first.time == 0
        assert hold(plant, first.torque, 100).time == pytest.approx(0.1)
        np.testing.assert_allclose(plant.truth().q, q, atol=1e-9)
        plant.push([9, 0, 0, 0, 0, 0])
        hold(plant, np.zeros(6), 10)


def test_masses_and_payload_change_the_holding_torque():
    torque = make(replace(IDEAL, mass_scale=1.1, payload=2)).read().torque
    np.testing.assert_allclose(
        torque, 1.1 * GRAVITY + KINEMATICS.tool_jacobian(HOME)[2] * 2 * 9.81, atol=1e-9
    )


def test_flexible_encoders_are_on_the_motor_side():
    plant = make(quiet("flexible"))
    first = plant.read()
    np.testing.assert_allclose(first.q - plant.truth().q, first.torque / 1e4, atol=1e-12)


def test_commands_are_delayed_and_clamped():
    plant = make(replace(IDEAL, delay=0.002))
    acted = [hold(plant, np.full(6, 999.0), 1).torque for _ in range(3)]
    np.testing.assert_allclose(acted, [GRAVITY, GRAVITY, ARM.effort_limit], atol=1e-9)


@pytest.mark.parametrize("interface", ["effort", "position"])
def test_reported_torque_and_wrench_explain_the_motion(interface):
    plant = make(command_interface=interface, scene=TABLE)
    plant.push([3, -2, -5, 0.1, 0.2, -0.3])
    data = ARM.model.createData()
    before = plant.read()
    for cycle in range(100):
        wave = np.sin(cycle / 20) ** 2
        now = hold(plant, GRAVITY + 3 * wave, 1, HOME + 1e-3 * wave)
        q, v, a = (now.q + before.q) / 2, (now.v + before.v) / 2, (now.v - before.v) / 0.001
        needed = pin.rnea(ARM.model, data, q, v, a) + ARMATURE * a + ARM.viscous * v
        external = KINEMATICS.tool_jacobian(q).T @ now.wrench
        np.testing.assert_allclose(now.torque + external, needed, atol=0.02)
        before = now


def test_push_is_read_back_unless_there_is_no_sensor():
    plant = make()
    for wrench in np.eye(6):
        plant.push(wrench)
        np.testing.assert_allclose(hold(plant, GRAVITY, 1).wrench, wrench, atol=1e-4)
    assert make(sensor=False).read().wrench is None


def test_link_contact_is_true_but_unseen_by_the_sensor():
    elbow, wrist = (KINEMATICS.frame_pose(name, HOME)[0] for name in ("forearm", "wrist1"))
    post = Body("post", "sphere", [0.03], (elbow + wrist) / 2 - [0, 0, 0.08])
    plant = make(scene=Scene([post]))
    assert plant.truth().body_forces == {}
    now = hold(plant, GRAVITY + np.array([0, 5, 5, 0, 0, 0]), 1000)
    assert plant.truth().body_forces["post"][2] > 5
    np.testing.assert_allclose(now.wrench, 0, atol=1e-9)


def test_joint_friction_sticks_and_then_slides():
    plant = make(replace(IDEAL, coulomb_scale=1))
    assert np.abs(hold(plant, GRAVITY + 0.98 * ARM.coulomb, 1000).q - HOME).max() < 1e-6
    plant.reset(HOME)
    spin = hold(plant, GRAVITY + np.eye(6)[5], 1500).v[5]
    assert spin == pytest.approx((1 - ARM.coulomb[5]) / ARM.viscous[5], rel=0.002)


@pytest.mark.parametrize("interface", ["effort", "position"])
@pytest.mark.parametrize("kind", KINDS)
def test_brake_stops_a_moving_arm_and_lets_go_without_old_commands(kind, interface):
    plant = make(quiet(kind), command_interface=interface)
    for cycle in range(100):
        moving = hold(plant, GRAVITY - 15, 1, HOME - 0.001 * cycle)
    assert np.abs(moving.v).max() > 0.9
    for _ in range(600):
        plant.stop()
    held = plant.read()
    assert np.abs(held.q - moving.q).max() < 0.1
    plant.push([0, 0, -50, 0, 0, 0])
    for _ in range(300):
        plant.stop()
    assert np.abs(plant.read().q - held.q).max() < 1e-5
    plant.push(np.zeros(6))
    for _ in range(600):
        plant.stop()
    np.testing.assert_allclose(hold(plant, held.torque, 1, held.q).torque, held.torque, atol=5)
    still_ringing = 2e-3 if plant.mechanics.joint_stiffness.any() else 0
    assert np.abs(hold(plant, held.torque, 50, held.q).q - held.q).max() < 1e-5 + still_ringing


def test_position_servo_tracks_and_is_stiff():
    plant = make(command_interface="position")
    for cycle in range(1, 300):
        target = HOME + 0.1 * (1 - np.cos(cycle / 200))
        now = hold(plant, None, 1, target)
    assert np.abs(now.q - target).max() < 3e-4
    plant.reset(HOME)
    plant.push([0, 0, 10, 0, 0, 0])
    hold(plant, None, 200)
    assert 10 / (plant.truth().tool_position[2] - 0.3) > 3e5


def test_end_stops_hold():
    arm = load_arm(chain(), "tool", gravity=(0, 0, 0))
    plant = MujocoPlant(arm, [1.9, 1.9], armature=[0.1, 0.1])
    np.testing.assert_allclose(hold(plant, np.array([5.0, 5.0]), 500).q, arm.upper, atol=1e-3)


def test_a_seed_gives_one_run():
    def run(seed):
        return hold(make(draw("realistic", 0, 6), seed=seed, scene=TABLE), GRAVITY + 3, 50).v

    assert (run(1) == run(1)).all()
    assert (run(1) != run(2)).all()


def test_asking_for_the_truth_changes_no_reading():
    watched, alone = make(scene=TABLE), make(scene=TABLE)
    for _ in range(50):
        for plant in (watched, alone):
            plant.write(GRAVITY + 3, HOME)
        watched.truth()
        assert (watched.read().wrench == alone.read().wrench).all()
    assert watched.truth().peak_force > 1


def test_memory_stays_flat():
    plant = make(draw("flexible", 0, 6), scene=TABLE)
    tracemalloc.start()
    sizes = []
    for _ in range(2):
        for _ in range(640):
            plant.write(plant.read().torque, HOME)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 2000


@pytest.mark.parametrize("name", ["arm6", "arm7"])
def test_the_tip_leads_the_hull(name):
    arm, home, _ = bundled(name)
    data = arm.model.createData()
    pin.forwardKinematics(arm.model, data, home)
    last = link_capsules(arm)[-1]
    assert data.oMi[last.joint + 1].act(last.end)[2] - last.radius > 0.32
    assert tip_centre(arm) == pytest.approx([0, 0, -TIP_RADIUS])


def test_bad_use_is_named(caplog):
    with pytest.raises(ContactControlError, match="'joint3' cannot start at 3"):
        make().reset(np.full(6, 3.0))
    with pytest.raises(ContactControlError, match="must be finite"):
        make().write(np.full(6, np.nan), HOME)
    with pytest.raises(ContactControlError, match="did you mean 'table'"):
        make(scene=TABLE).remove("tabel")
    with pytest.raises(ContactControlError, match="command interface"):
        make(command_interface="velocity")
    with pytest.raises(ContactControlError, match="coulomb must not be negative"):
        make(coulomb=-np.ones(6))
    make(scene=Scene([Body("wall", "box", (0.2, 0.2, 0.2), (0.5, 0, 0.3))]))
    assert "starts inside body 'wall'" in caplog.text


def test_carried_mass_loads_the_motors_and_the_sensor_until_it_is_replaced():
    plant = make(command_interface="position")
    for mass in (2.0, 0.0):
        plant.carry(mass)
        now, weight = hold(plant, GRAVITY, 200), [0, 0, -9.81 * mass, 0, 0, 0]
        np.testing.assert_allclose(now.wrench, weight, atol=1e-3)
        expected = GRAVITY - KINEMATICS.tool_jacobian(HOME).T @ weight
        np.testing.assert_allclose(now.torque, expected, atol=1e-2)
