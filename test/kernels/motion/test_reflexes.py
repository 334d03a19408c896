"""The four reflexes, and the energy tank."""

import numpy as np
import pytest
from rig import ARMS, HOME, Rig, table

from robot_contact_control.plants.scene import Body

pytestmark = pytest.mark.sweep
both_arms = pytest.mark.parametrize("arm", ARMS)


def hit(arm, reflex):
    parameters = {"reaction.reflex": reflex, "limits.speed": 0.1}
    rig = Rig(arm, seed=100, parameters=parameters, bodies=[table(0.03)])
    rig.controller.set_target(position=HOME - [0, 0, 0.1])
    rig.run(1.5)
    assert rig.out.phase == "reflex"
    return rig


@both_arms
def test_retreat_leaves_the_obstacle_by_its_distance(arm):
    clearance = hit(arm, "retreat").position - (HOME - [0, 0, 0.03])
    assert clearance[2] == pytest.approx(0.02, abs=0.006)
    assert np.linalg.norm(clearance[:2]) < 0.015


@both_arms
def test_yield_gives_way_to_a_hand_that_stop_resists_and_then_holds(arm):
    moved = {}
    for reflex in ("stop", "yield"):
        rig = Rig(arm, seed=100, parameters={"reaction.reflex": reflex})
        rig.run(0.3)
        rig.plant.push([0, 20, 0, 0, 0, 0])
        rig.run(0.7)
        rig.plant.push(np.zeros(6))
        rig.run(1.0)
        moved[reflex] = rig.position[1]
        assert np.abs(rig.run(0.5, lambda rig: rig.plant.truth().tool_velocity)).max() < 2e-3
    assert moved["stop"] < 0.005
    assert moved["yield"] > 0.05


@both_arms
@pytest.mark.parametrize("sensor", [False, True])
@pytest.mark.parametrize(("height", "phase"), [(0.015, "free"), (0.25, "reflex")])
def test_slide_gets_over_a_low_snag_and_gives_up_at_a_wall(arm, sensor, height, phase):
    snag = Body("snag", "box", (0.3, 0.01, 0.4), HOME + [0, 0.12, height - 0.2])
    parameters = {"reaction.reflex": "slide", "limits.speed": 0.1, "limits.force": 150}
    rig = Rig(arm, seed=100, parameters=parameters, bodies=[snag], sensor=sensor)
    goal = HOME + [0, 0.3, 0]
    rig.controller.set_target(position=goal)
    rig.run(9.0)
    assert rig.out.phase == phase
    assert (np.linalg.norm(rig.position - goal) < 0.012) == (phase == "free")


def test_the_tank_bounds_the_work_of_force_control():
    work = {}
    for capacity in (0.0, 0.2):
        parameters = {"mode": "hybrid", "tank.capacity": capacity}
        rig = Rig("arm6", "ideal", parameters=parameters, sensor=True)
        rig.run(0.1)
        rig.controller.set_target(wrench=[0, 0, -10, 0, 0, 0])
        work[capacity] = 0.0
        for _ in rig.cycles(3.0):  # a surface that gives way for ever, like a damper
            speed = -rig.plant.truth().tool_velocity[2]
            rig.plant.push([0, 0, 300 * speed, 0, 0, 0])
            work[capacity] += 300 * speed**2 * 1e-3
    assert work[0.0] > 0.7
    assert 0.1 < work[0.2] <= 0.2


def test_the_tank_keeps_a_stiffness_schedule_from_pumping_energy():
    """Stiffening under load and softening at rest would do work on the load for ever."""
    rise = {}
    for capacity in (0.0, 0.05):
        soft = {"impedance.stiffness": [200, 200, 200, 30, 30, 30], "reaction.on_contact": "none"}
        rig = Rig("arm6", "ideal", parameters={**soft, "tank.capacity": capacity})
        rig.run(0.15)
        rig.plant.push([0, 0, -10, 0, 0, 0])
        rig.run(3.0)
        low = rig.position[2]
        rig.controller.set_parameters({"impedance.stiffness": [5000, 5000, 5000, 30, 30, 30]})
        rig.run(2.0)
        rise[capacity] = rig.position[2] - low
    assert 10 * rise[0.0] > 0.45
    assert 0.005 < rise[0.05] < 0.5 * rise[0.0]
