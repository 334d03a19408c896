"""Each effect of a gearbox, measured on one joint as on a test bench."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.plants.imperfections import IDEAL, Gearbox
from robot_contact_control.plants.mujoco_plant import MujocoPlant

ENTRY = BUNDLED_ARMS["arm6"]
ARM, HOME = load_arm(ENTRY.path, ENTRY.tool_frame), np.array(ENTRY.home)
BASE = np.eye(6)[0]  # gravity does not load it
COULOMB, RATING = ARM.coulomb[0], ARM.effort_limit[0]


def bench(interface="position", coulomb=1.0, link_sensors=False, **gearbox):
    flaws = replace(IDEAL, coulomb_scale=coulomb, viscous_scale=0.0, gearbox=Gearbox(**gearbox))
    options = {"command_interface": interface, "link_sensors": link_sensors}
    return MujocoPlant(ARM, HOME, armature=ENTRY.armature, imperfections=flaws, **options)


def turned(plant, speed, cycles=300):
    """Turn the base steadily; return its angles and torques once the servo has settled."""
    rows = []
    for cycle in range(cycles):
        plant.write(None, HOME + BASE * speed * cycle / 1000)
        now = plant.read()
        rows.append((now.q[0] - HOME[0], now.torque[0]))
    return np.array(rows[150:]).T


def twist(plant, moment):
    plant.push([0, 0, 0, 0, 0, moment])


def test_friction_grows_with_the_load():
    plant = bench(load_friction=1.0)
    twist(plant, -20.0)
    torque = turned(plant, 0.1)[1][-1]
    assert torque - 20.0 == pytest.approx(COULOMB * (1 + torque / RATING), rel=0.01)


def test_friction_dips_as_the_joint_gets_going():
    slow, fast = (turned(bench(stribeck=0.3), speed)[1][-1] for speed in (0.001, 0.1))
    assert (slow, fast) == pytest.approx((1.29 * COULOMB, COULOMB), rel=0.02)


def test_friction_falls_by_the_stated_share_as_the_joint_warms_up():
    cold = turned(bench(warm_fall=0.3), 0.3)[1][-1]
    warm = turned(bench(warm_fall=0.3, warm_up_time=1.0), 0.3, 2600)[1][-1]
    assert warm / cold == pytest.approx(0.7, abs=0.01)


def test_a_torque_under_the_friction_moves_a_joint_by_its_presliding_and_no_further():
    plant = bench("effort", presliding=3e-4)
    holding, angles = plant.read().torque, []
    for cycle in range(900):
        plant.write(holding + BASE * 0.8 * COULOMB * min(cycle / 600, 1), HOME)
        angles.append(plant.read().q[0] - HOME[0])
    assert angles[-1] == pytest.approx(3e-4 * np.log(3), rel=0.25)  # two thirds of its elastic part
    assert angles[-1] == pytest.approx(angles[-100], abs=1e-6)


def test_the_ripple_comes_twice_for_each_turn_of_the_motor():
    angle, torque = turned(bench(coulomb=0.0, ripple=0.002, ratio=120.0), 0.1, 150 + 524)
    size = 2 * abs(np.mean(torque * np.exp(240j * angle)))
    assert size == pytest.approx(0.002 * RATING, rel=0.1)


def test_a_cable_pulls_by_the_angle():
    torque = turned(bench(coulomb=0.0, cable=0.003), 0.5, 1200)[1]
    assert 0.5 < np.ptp(torque) / (0.003 * RATING) < 1.5


def test_a_link_gives_by_the_play_and_the_spring():
    plant, angles = bench(stiffness=300.0, backlash=1e-4), []
    for moment in (10.0, -10.0):
        twist(plant, moment)
        for _ in range(900):
            plant.write(None, plant.read().q * (1 - BASE) + HOME * BASE)
        angles.append(plant.truth().q[0] - plant.read().q[0])
    give = 1e-4 + 10.0 / (300.0 * RATING)
    assert angles == pytest.approx([give, -give], rel=0.1)


def test_a_links_sensor_feels_neither_the_rotor_nor_its_friction():
    plant, data = bench("effort", link_sensors=True), ARM.model.createData()
    plant.push(push := [3, -2, -5, 0.1, 0.2, -0.3])
    before = plant.read()
    holding = before.torque
    for cycle in range(100):
        plant.write(holding + 6 * np.sin(cycle / 30), HOME)
        now = plant.read()
        q, v, a = (now.q + before.q) / 2, (now.v + before.v) / 2, (now.v - before.v) / 0.001
        needed = pin.rnea(ARM.model, data, q, v, a) - Kinematics(ARM).tool_jacobian(q).T @ push
        np.testing.assert_allclose(now.torque, needed, atol=0.03)
        before = now


@pytest.mark.parametrize("field", [{"ripple": -1}, {"backlash": [0, 1]}, {"warm_fall": 1}])
def test_a_bad_size_is_named(field):
    with pytest.raises(ContactControlError, match=next(iter(field))):
        bench(**field)
