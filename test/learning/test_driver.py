from contextlib import closing, contextmanager

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.learning.driver import Action, Driver, axes_of, rotation_from_axes

DOWN = np.array([0, 0, -9.0, 0, 0, 0])
SERVO = {"robot.command_interface": "position", "mode": "position"}
TABLE = {"approach.stiffness": 1e5}  # as that of the scene is


@contextmanager
def driving(values=None, **options):
    robot = Robot.simulate(scene="press", parameters=TABLE | (values or {}))
    with robot, closing(Driver(robot, 20, **options)) as driver:
        driver.start()
        driver.peaks = []
        robot.link.each_cycle.append(lambda: driver.peaks.append(robot.link.plant.contact_peak()))
        yield driver


def act(driver, action, seconds):
    for _ in range(round(seconds / driver.period)):
        driver.send(action)
        driver.wait()


def far_down(driver, kind):
    home = driver.home
    if kind == "pose":
        return Action(pose=pin.SE3(home.rotation, home.position + DOWN[:3]))
    if kind == "twist":
        return Action(twist=DOWN)
    deep = driver._kinematics.inverse(home.position + DOWN[:3] / 60, home.rotation, home.q)
    return Action(joints=deep)


@pytest.mark.parametrize(
    ("kind", "values"), [("pose", {}), ("twist", {}), ("joints", {}), ("twist", SERVO)]
)
def test_an_action_deep_into_a_table_presses_within_the_limit_and_winds_nothing_up(kind, values):
    with driving({"limits.force": 60, **values}, contact=True) as driver:
        act(driver, far_down(driver, kind), 1.5)
        state = driver.robot.state
        assert state.phase == "contact" and 5 < driver.peaks[-1] < 35 and max(driver.peaks) < 60
        assert state.position[2] - state.reference_position[2] < 0.035


def test_without_contact_a_touch_is_a_reflex_after_which_the_arm_goes_home():
    with driving() as driver:
        robot = driver.robot
        with pytest.raises(SkillError, match="reflex"):
            act(driver, Action(twist=DOWN), 2)
        driver.go_home()
        assert max(driver.peaks) < 100 and not (robot.trouble or robot.state.leased)
        assert robot.state.reference == pytest.approx(driver.home.reference, abs=1e-3)
        act(driver, Action(twist=-DOWN), 0.3)
        assert robot.state.position[2] > driver.home.position[2] + 0.01
        robot.stop()
        with pytest.raises(SkillError, match="stop_requested"):
            driver.go_home()


@pytest.mark.parametrize("kind", ["twist", "pose", "chunk"])
def test_no_link_is_quick_enough_to_hit_steel_beyond_the_force_limit(kind):
    with Robot.simulate() as robot, closing(Driver(robot, 20)) as driver:
        driver.start()
        home, twist = driver.home, np.array([0, 1.0, 1, 1, 1, 0])
        steps = np.outer(np.linspace(0.01, 0.2, 20), twist)
        path = [pin.SE3(pin.exp3(s[3:]) @ home.rotation, home.position + s[:3]) for s in steps]
        if kind == "chunk":
            driver.send_chunk([Action(pose=pose) for pose in path])
        peaks = []
        for _ in range(20):
            if kind != "chunk":
                driver.send(Action(pose=path[-1]) if kind == "pose" else Action(twist=twist))
            before = robot.state.q
            driver.wait()
            v = (robot.state.q - before) / driver.period
            mass = driver._kinematics.mass_matrix(before, robot.parameters["robot.armature"])
            peaks.append(np.sqrt(1e6 * v @ mass @ v))
        assert 30 < max(peaks) < 100


def test_an_arm_that_starts_at_the_wall_of_its_box_returns_there():
    with Robot.simulate() as robot, closing(Driver(robot, 20)) as driver:
        robot.set_parameters({"limits.workspace.max": robot.state.reference_position})
        driver.start()
        act(driver, Action(twist=DOWN), 0.2)
        driver.go_home()
        assert robot.state.position == pytest.approx(driver.home.position, abs=0.003)


def test_limits_are_only_tightened_and_come_back():
    values = {"limits.speed": 0.01, "impedance.max_wrench": [15.0, 99, 99, 3, 3, 99]}
    with Robot.simulate(parameters=values) as robot:
        before = robot.parameters
        with closing(Driver(robot, 20, contact=True, stiffness=True)) as driver:
            assert robot.parameters == before
            driver.start()
            act(driver, Action(twist=DOWN, stiffness=np.array([0, 500, 1e9, 0, 20, 1e9])), 1.5)
            values = robot.parameters
        assert values["limits.speed"] == 0.01
        assert values["impedance.max_wrench"] == (15, 40, 40, 3, 3, 10)
        assert values["impedance.stiffness"] == (250, 500, 4000, 7.5, 20, 120)
        assert robot.parameters == before and not robot.state.expecting


def test_an_arm_that_the_bounded_spring_could_not_carry_is_refused():
    with Robot.simulate(parameters={"limits.force": 30, "sensor.use": False}) as robot:
        robot.set_parameters({"reaction.on_contact": "none"})
        robot.link.plant.carry(1.8)
        robot.let_pass(0.6)
        robot.release(ease=False)
        robot.let_pass(0.6)
        robot.zero()
        with pytest.raises(ContactControlError, match="could sink"):
            Driver(robot, 20).start()
        assert robot.parameters["impedance.max_wrench"][2] == 2000


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9), min_size=6, max_size=6))
def test_any_six_numbers_give_a_rotation_which_its_own_axes_give_again(numbers):
    rotation = rotation_from_axes(np.array(numbers), np.eye(3))
    assert rotation.T @ rotation == pytest.approx(np.eye(3), abs=1e-6)
    assert np.linalg.det(rotation) == pytest.approx(1)
    assert rotation_from_axes(axes_of(rotation), -np.eye(3)) == pytest.approx(rotation, abs=1e-6)


def test_a_stretched_spring_that_stiffens_does_not_throw_the_tool():
    with Robot.simulate() as robot, closing(Driver(robot, 20, stiffness=True)) as driver:
        robot.set_parameters({"reaction.on_contact": "none"})
        driver.start()
        robot.link.plant.carry(0.4)
        act(driver, Action(twist=np.zeros(6), stiffness=np.zeros(6)), 2.0)
        assert np.linalg.norm(robot.state.reference_position - robot.state.position) > 0.005
        speeds = []
        robot.on_tick.append(lambda state: speeds.append(np.linalg.norm(state.twist[:3])))
        act(driver, Action(twist=np.zeros(6), stiffness=np.full(6, 1e9)), 3.0)
        assert max(speeds) < driver.speed and driver.stiffness[2] > 3000
