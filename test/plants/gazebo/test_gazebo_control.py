import numpy as np
import pytest
from model.arm_descriptions import bundled

from robot_contact_control import Controller
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.scenarios.lockstep import run_trial
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial


@pytest.mark.parametrize("name", ["press", "wipe", "collide"])
def test_scenario_passes_with_the_gains_that_mujoco_gets(name):
    ours, theirs = (
        Trial.prepare(load_scenario(name), simulator=simulator, seed=4)
        for simulator in ("gazebo", "mujoco")
    )
    settings = theirs.configuration.settings
    changed = {key for key, value in ours.configuration.settings.items() if value != settings[key]}
    assert changed == {"robot.armature"}
    for trial in (ours, theirs):
        result = run_trial(trial)
        print(name, trial.simulator, {key: round(x, 4) for key, x in result.metrics.items()})
        assert result.failures == []


@pytest.mark.long
def test_pick_and_place_succeeds():
    # At the soft end of the scenario's range a period is one physics step, which halves the cost.
    scenario = load_scenario("pick-and-place").overridden({"scenario.stiffness": 0.5e5})
    result = run_trial(Trial.prepare(scenario, simulator="gazebo", seed=4))
    print({key: round(x, 4) for key, x in result.metrics.items()})
    assert result.failures == []
    assert result.metrics["placement_error"] < 0.005
    assert result.metrics["slips"] == result.metrics["drops"] == 0


@pytest.mark.parametrize("name", BUNDLED_ARMS)
def test_observer_agrees_with_gazebos_sensor_without_joint_friction(gazebo, name):
    arm, home, _ = bundled(name)
    none = np.zeros(len(home))
    table = Body("table", "box", (0.4, 0.4, 0.1), (0.5, 0, 0.248))
    plant = gazebo(arm, home, scene=Scene([table]), coulomb=none, viscous=none)
    parameters = {"mode": "hybrid", "robot.friction": {"coulomb": none, "viscous": none}}
    controller = Controller.from_urdf(BUNDLED_ARMS[name].path, "tool0", parameters)
    controller.activate(home)
    errors = []
    for cycle in range(1100):
        if cycle == 200:
            controller.set_target(wrench=[0, 0, -10, 0, 0, 0])
        now = plant.read()
        out = controller.step(now.time, now.q, now.v, now.torque)  # it never sees the sensor
        plant.write(out.torque, out.position)
        errors.append(np.linalg.norm(out.external_wrench[:3] - now.wrench[:3]))
    print(f"{name}: the observer is within {max(errors[-300:]):.2g} N")
    assert now.wrench[2] == pytest.approx(10, abs=0.5)
    assert max(errors[-300:]) < 0.5
