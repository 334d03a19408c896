"""Each law produces the closed loop that it states."""

import numpy as np
import pytest
from force_control import admittance_settling
from rig import ARMS, HOME, Rig

from robot_contact_control import ContactControlError
from robot_contact_control.model.bundled import BUNDLED_ARMS

pytestmark = pytest.mark.sweep
QUIET = {"reaction.on_contact": "none"}
both_arms = pytest.mark.parametrize("arm", ARMS)


def deflection(rig, wrench, duration=1.5):
    rig.run(0.2)
    before = rig.plant.truth()
    rig.plant.push(wrench)
    rig.run(duration)
    after = rig.plant.truth()
    return after.tool_position - before.tool_position, after.q - before.q


@both_arms
@pytest.mark.parametrize(
    "stiffness", [(300, 300, 300), (1000, 2000, 500), (10_000, 10_000, 10_000)]
)
def test_impedance_renders_its_stiffness_within_two_percent(arm, stiffness):
    rig = Rig(arm, "ideal", parameters={**QUIET, "impedance.stiffness": [*stiffness, 30, 30, 30]})
    force = np.array([6.0, -8.0, 10.0])
    moved, _ = deflection(rig, [*force, 0, 0, 0], 5.0 if min(stiffness) < 500 else 3.0)
    assert force / moved == pytest.approx(stiffness, rel=0.02)


@both_arms
def test_impedance_renders_its_rotational_stiffness(arm):
    rig = Rig(arm, "ideal", parameters=QUIET)
    before = rig.plant.truth().tool_rotation
    moved, _ = deflection(rig, [0, 0, 0, 0, 1.5, 0], 4.0)
    turn = rig.plant.truth().tool_rotation @ before.T
    assert 1.5 / np.arcsin(turn[0, 2]) == pytest.approx(30, rel=0.02)
    assert np.linalg.norm(moved) < 2e-4


@both_arms
@pytest.mark.parametrize("stiffness", [(100, 5), (1000, 30), (10_000, 30), (10_000, 500)])
@pytest.mark.parametrize("pose", range(3))
def test_no_allowed_stiffness_overshoots_by_five_percent(arm, stiffness, pose):
    random = np.random.default_rng(pose)
    home = np.array(BUNDLED_ARMS[arm].home)
    parameters = {**QUIET, "impedance.stiffness": np.repeat(stiffness, 3)}
    q0 = home + random.uniform(-0.5, 0.5, len(home))
    rig = Rig(arm, "ideal", parameters=parameters, q0=q0, flaws={"delay": 0.002})
    rig.run(0.15)
    start, direction = rig.position, np.eye(3)[pose]
    rig.plant.push([*(0.004 * stiffness[0] * direction), 0, 0, 0])
    travel = rig.run(
        3.5 if stiffness[0] < 1000 else 1.0, lambda r: (r.position - start) @ direction
    )
    assert travel[-1] > 0.0035
    assert travel.max() < 1.05 * 0.004


def test_a_stiffness_outside_the_range_is_refused_with_the_reason():
    with pytest.raises(ContactControlError, match=r"impedance.stiffness\[0\].*0 to 10000"):
        Rig(parameters={"impedance.stiffness": [50_000, 1000, 1000, 30, 30, 30]})


@pytest.mark.parametrize("mass", [4.0, 20.0])
def test_a_sensor_lets_impedance_render_a_mass(mass):
    parameters = {**QUIET, "impedance.mass": [mass] * 3 + [0] * 3}
    rig = Rig("arm6", "ideal", parameters=parameters, sensor=True, viscous=np.zeros(6))
    rig.run(0.2)
    rig.plant.push([0, 0, 10, 0, 0, 0])
    rise = rig.run(0.6, lambda rig: rig.position[2] - HOME[2])
    phase = np.sqrt(1000 / mass) * np.arange(1, 601) * 1e-3
    assert rise == pytest.approx(0.01 * (1 - (1 + phase) * np.exp(-phase)), abs=3e-4)


@both_arms
def test_joint_impedance_renders_each_joints_stiffness(arm):
    rig = Rig(arm, "ideal", parameters={**QUIET, "mode": "joint_impedance"})
    wrench = np.array([4, 6, -5, 0.3, 0.2, 0.5])
    _, turned = deflection(rig, wrench)
    torque = rig.kinematics.tool_jacobian(rig.measured.q).T @ wrench
    stiffness = rig.controller.parameters["joint_impedance.stiffness"]
    assert turned * stiffness == pytest.approx(torque, abs=0.01)


@both_arms
def test_computed_torque_leaves_the_steady_error_that_theory_gives(arm):
    gains = {"mode": "position", "position.kp": 100, "position.kd": 20}
    rig = Rig(arm, "ideal", parameters={**QUIET, **gains})
    wrench = np.array([0, 0, 5, 0, 0, 0])
    _, turned = deflection(rig, wrench, 2.5)
    q = rig.measured.q
    mass = rig.kinematics.mass_matrix(q, BUNDLED_ARMS[arm].armature)
    expected = np.linalg.solve(mass, rig.kinematics.tool_jacobian(q).T @ wrench) / 100
    assert turned == pytest.approx(expected, abs=1e-4)


@both_arms
@pytest.mark.parametrize("interface", ["effort", "position"])
def test_admittance_renders_its_spring_on_the_selected_axes_only(arm, interface):
    parameters = {
        **QUIET,
        "mode": "admittance",
        "robot.command_interface": interface,
        "admittance.stiffness": [500, 500, 500, 20, 20, 20],
        "admittance.selected_axes": [False, False, True, False, False, False],
    }
    rig = Rig(arm, "ideal", parameters=parameters, sensor=True, command_interface=interface)
    moved, _ = deflection(rig, [5, 0, 10, 0, 0, 0], 2.5)
    assert moved[2] == pytest.approx(10 / 500, rel=0.02)
    assert abs(moved[0]) < 1e-3


@both_arms
@pytest.mark.parametrize("stiffness", [1e5, 1e6])
@pytest.mark.parametrize("interface", ["effort", "position"])
def test_admittance_settles_on_a_stiff_surface_within_300_ms(arm, stiffness, interface):
    assert admittance_settling(arm, stiffness, interface) <= 0.3


@both_arms
@pytest.mark.parametrize("seed", range(100, 103))
def test_admittance_follows_a_hand_without_a_sensor_and_then_stays(arm, seed):
    rig = Rig(arm, seed=seed, parameters={"mode": "admittance"})
    moved, _ = deflection(rig, [0, 12, 12, 0, 0, 0], 1.5)
    assert moved[1:].min() > 0.05
    rig.plant.push(np.zeros(6))
    rig.run(1.0)
    released = rig.position
    rig.run(2.0)
    assert np.linalg.norm(rig.position - released) < 1e-3
    assert rig.out.phase not in ("reflex", "fault")


@both_arms
def test_a_floating_arm_follows_a_push_and_coasts_to_a_stop(arm):
    rig = Rig(arm, "ideal", parameters={"mode": "float"})
    moved, _ = deflection(rig, [0, 5, 0, 0, 0, 0], 0.3)
    assert moved[1] > 0.01
    assert rig.out.in_contact
    rig.plant.push(np.zeros(6))
    rig.run(3.0)
    assert np.linalg.norm(rig.plant.truth().tool_velocity) < 2e-3
    assert rig.out.phase == "free"


def test_the_posture_moves_the_elbow_and_not_the_tool():
    rig = Rig("arm7", "ideal")
    posture = np.array(BUNDLED_ARMS["arm7"].home) + [0.6, 0, -0.6, 0, 0.3, 0, 0]
    rig.controller.set_target(joints=posture)
    drift = rig.run(3.0, lambda rig: np.linalg.norm(rig.position - HOME))
    assert drift.max() < 1e-3
    assert rig.measured.q[2] < -0.4


@both_arms
@pytest.mark.parametrize("mode", ["impedance", "joint_impedance", "admittance", "position"])
@pytest.mark.parametrize("sensor", [False, True])
def test_the_defaults_are_stable_on_the_flexible_plant(arm, mode, sensor):
    rig = Rig(arm, "flexible", 100, {"mode": mode}, sensor=sensor, flaws={"coulomb_scale": 0.8})
    rig.run(0.3)
    goal = HOME + [-0.1, 0.15, 0.1]
    rig.controller.set_target(position=goal)
    rig.run(2.0)
    speed = rig.run(0.5, lambda rig: np.linalg.norm(rig.plant.truth().tool_velocity))
    assert rig.out.phase == "free"
    assert speed.max() < 5e-3
    assert np.linalg.norm(rig.position - goal) < 0.015


@both_arms
def test_friction_compensation_cuts_the_final_error_without_hunting(arm):
    errors = {}
    for compensation in (0.0, 1.0):
        parameters = {**QUIET, "robot.friction.compensation": compensation}
        rig = Rig(arm, seed=100, parameters=parameters, flaws={"mass_scale": 1.0})
        rig.controller.set_parameters({"limits.speed": 0.05})
        goal = HOME + [0.03, 0.04, 0.03]
        rig.controller.set_target(position=goal)
        rig.run(2.5)
        resting = rig.run(2.0, lambda rig: rig.position)
        assert np.ptp(resting, axis=0).max() < 1e-4
        errors[compensation] = np.linalg.norm(resting[-1] - goal)
    assert errors[1.0] < 0.5 * errors[0.0]


def test_admittance_gives_way_while_its_reference_moves_at_the_speed_limit():
    parameters = {"mode": "admittance", "limits.speed": 0.05, "admittance.damping": [1000] * 6}
    rig = Rig("arm6", "ideal", parameters=parameters, sensor=True)
    rig.controller.set_target(position=HOME + [0, 0.2, 0])
    moved, _ = deflection(rig, [0, 0, 10, 0, 0, 0], 1.0)
    assert moved[2] == pytest.approx(0.01, abs=0.0015)
