"""Force control against surfaces that the controller knows nothing about."""

import numpy as np
import pytest
from force_control import PRESS, touch_down, wipe_error
from rig import ARMS, HOME, Rig, table

from robot_contact_control.plants.scene import Body

pytestmark = pytest.mark.sweep
HYBRID = {"mode": "hybrid"}
both_arms = pytest.mark.parametrize("arm", ARMS)


@pytest.mark.long(keep=2)
@both_arms
@pytest.mark.parametrize(("stiffness", "bound"), [(1e4, 0.3), (1e5, 0.35), (1e6, 0.6)])
def test_wiping_holds_ten_newtons_with_one_gain_set(arm, stiffness, bound):
    assert wipe_error(arm, 100, stiffness, sensor=True, kind="rigid") <= bound
    assert wipe_error(arm, 100, stiffness, sensor=False) <= 2.0


@pytest.mark.long(keep=1)
@both_arms
@pytest.mark.parametrize("stiffness", [1e4, 1e6])
@pytest.mark.parametrize("sensor", [True, False])
def test_wiping_is_stable_on_the_flexible_plant(arm, stiffness, sensor):
    assert wipe_error(arm, 100, stiffness, sensor, "flexible") <= 2.0


@both_arms
@pytest.mark.parametrize("stiffness", [1e3, 1e4, 1e5, 1e6])
@pytest.mark.parametrize("delay", [0.0, 0.004])
def test_a_press_settles_with_at_most_one_bounce(arm, stiffness, delay):
    surface = table(0.012, stiffness=stiffness)
    rig = Rig(
        arm, seed=100, parameters=HYBRID, bodies=[surface], sensor=True, flaws={"delay": delay}
    )
    rig.run(0.2)
    rig.controller.set_target(wrench=PRESS)
    force = rig.run(6.0 if stiffness < 1e4 else 3.0, lambda rig: rig.force[2])
    assert np.sum(np.diff((force > 0).astype(int)) < 0) <= 1
    assert force[-300:] == pytest.approx(10, abs=0.7)
    assert rig.out.phase == "contact"


@pytest.mark.long(keep=1)
@both_arms
def test_a_pure_force_does_not_drift_on_a_slippery_slope_nor_run_away_without_it(arm):
    half = np.radians(10) / 2
    tilt = (np.sin(half), 0, 0, np.cos(half))
    slope = Body("slope", "box", (0.4, 0.6, 0.1), HOME - [0, 0, 0.063], tilt, friction=0.02)
    rig = Rig(arm, seed=100, parameters=HYBRID, bodies=[slope], sensor=True)
    touch_down(rig)
    rig.run(2.0)
    settled = rig.position
    rig.run(12.0)
    assert np.linalg.norm(rig.position - settled) < 2e-4
    assert rig.force[2] == pytest.approx(10, abs=0.5)

    rig.plant.remove("slope")
    speed = rig.run(2.0, lambda rig: np.linalg.norm(rig.plant.truth().tool_velocity))
    assert speed.max() < 0.07
    assert speed[-500:].mean() == pytest.approx(0.01, abs=0.003)


@both_arms
@pytest.mark.parametrize("misplaced", [-0.005, 0.005])
def test_the_force_holds_along_a_curved_and_misplaced_surface(arm, misplaced):
    radius = 0.3
    dome = Body("dome", "sphere", radius, HOME + [0, 0.06, misplaced - 0.01 - radius])
    rig = Rig(arm, seed=100, parameters=HYBRID, bodies=[dome], sensor=True)
    touch_down(rig)
    forces = []
    for t in rig.cycles(2.4):
        rig.controller.set_target(position=HOME + [0, 0.05 * t, -0.01])
        forces.append(rig.force[2])
    assert rig.position[1] > 0.1
    assert min(forces) > 0
    assert np.sqrt(np.mean((np.array(forces) - 10) ** 2)) < 1.0


@both_arms
@pytest.mark.parametrize("sensor", [True, False])
def test_an_obstacle_in_the_wiping_path_causes_the_reflex_and_releases_the_surface(arm, sensor):
    wall = Body("wall", "box", (0.2, 0.02, 0.03), HOME + [0, 0.06, -0.01])
    rig = Rig(arm, seed=100, parameters=HYBRID, bodies=[table(0.012), wall], sensor=sensor)
    touch_down(rig)
    touched = None
    for t in rig.cycles(2.5):
        rig.controller.set_target(position=HOME + [0, 0.05 * t, 0])
        touched = touched or ("wall" in rig.plant.truth().body_forces and t)
        if rig.out.phase == "reflex":
            break
    assert touched
    assert t - touched < 0.03
    rig.run(0.5)
    assert rig.force[2] < 8


def test_the_task_frame_may_ride_on_the_tool():
    wall = Body("wall", "box", (0.02, 0.2, 0.03), HOME + [0.03, 0, 0])
    parameters = {**HYBRID, "hybrid.frame": "tool0", "hybrid.force_axes": [0, 1, 0, 0, 0, 0]}
    rig = Rig("arm7", "ideal", parameters=parameters, bodies=[wall], sensor=True)
    half = np.sqrt(0.5)
    rig.controller.set_target(orientation=[half, half, 0, 0])  # the tool's y along the base's x
    rig.run(2.0)
    touch_down(rig, [10, 0, 0, 0, 0, 0])
    rig.run(0.5)
    assert rig.force[0] == pytest.approx(-10, abs=0.2)


@both_arms
@pytest.mark.parametrize("creeping", [False, True])
def test_a_sensorless_press_is_right_whether_friction_sticks_or_creeps(arm, creeping):
    rig = Rig(arm, seed=100, parameters=HYBRID, bodies=[table(0.012)])
    if creeping:  # as MuJoCo's own defaults do
        rig.plant.model.dof_solimp[:, :2], rig.plant.model.dof_solref[:] = (0.9, 0.95), (0.02, 1)
    touch_down(rig)
    rig.run(4.0)
    assert rig.run(0.5, lambda rig: rig.force[2]).mean() == pytest.approx(10, abs=4.5)
    reported = rig.run(0.5, lambda rig: rig.out.external_wrench[2]).mean()
    assert reported == pytest.approx(10, abs=2.5)
