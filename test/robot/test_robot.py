"""`Robot` in lockstep: its calls, its errors, and how it leaves the arm."""

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control import ContactControlError, Controller, Robot, SkillError, skill
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.simulation.simulators import make_plant

URDF = "package://robot_contact_control/urdf/arm6.urdf.xacro"
SERVO = {"robot.command_interface": "position", "mode": "admittance"}
DOWN = [0, 0, -10, 0, 0, 0]


def truth(robot):
    return robot.link.plant.truth()


def press(robot):
    robot.set_parameters({"mode": "auto"})
    robot.set_target(wrench=DOWN)
    robot.wait_until(lambda state: state.external_wrench[2] > 9, 10)
    robot.sleep(0.3)


def kept_open(**options):
    robot = Robot.simulate(**options)
    robot.link.on_close = lambda: None
    return robot


@pytest.mark.parametrize(("arm", "parameters"), [("arm6", {}), ("arm7", {}), ("arm6", SERVO)])
def test_moves_return_on_arrival(arm, parameters):
    with Robot.simulate(arm, seed=3, parameters=parameters) as robot:
        start = robot.state
        goal, turned = start.position + [0.05, -0.08, 0.06], pin.exp3(np.array([0, 0.2, 0.3]))
        rotation = turned @ start.rotation
        robot.move_to(goal, pin.Quaternion(rotation).coeffs(), speed=0.2)
        assert truth(robot).tool_position == pytest.approx(goal, abs=0.002)
        assert np.linalg.norm(pin.log3(rotation.T @ truth(robot).tool_rotation)) < 0.02
        robot.move_joints(start.q)
        assert truth(robot).tool_position == pytest.approx(start.position, abs=0.015)
        assert (robot.state.phase, robot.state.fault) == ("free", None)


def test_sleep_follows_the_plants_clock():
    with Robot.simulate() as robot:
        ticks, start = [], robot.state.time
        robot.on_tick.append(ticks.append)
        for seconds in (0.001, 0.001, 0.033, 0.0, 0.25):
            robot.sleep(seconds)
        assert robot.state.time - start == pytest.approx(0.285, abs=1e-6)
        assert ticks[-1] is robot.state


def test_a_collision_raises_and_nothing_moves_until_a_reset():
    with Robot.simulate(scene="press") as robot:
        start = robot.state.position
        with pytest.raises(SkillError, match=r"reflex.*unexpected contact.*reset"):
            robot.move_to(start - [0, 0, 0.05], speed=0.03)
        robot.sleep(0.5)
        with pytest.raises(SkillError, match="safe hold"):
            robot.set_target(start)
        robot.reset()
        robot.move_to(start)
        assert truth(robot).tool_position == pytest.approx(start, abs=0.002)


def test_a_hold_that_someone_else_has_ended_is_not_missed():
    with Robot.simulate() as robot:
        commander, goal = robot.link.cycle.commander, robot.state.position + [0, 0.2, 0]
        commander.stop()
        commander.reset()
        with pytest.raises(SkillError, match="stopped and set free"):
            robot.sleep(0.1)
        with pytest.raises(SkillError, match="call reset"):
            robot.set_target(goal)
        robot.reset()
        robot.set_target(goal)


def test_its_own_stop_is_no_error():
    with Robot.simulate() as robot:
        robot.stop()
        robot.sleep(0.1)
        assert robot.state.fault == "stop_requested"
        with pytest.raises(SkillError, match="timeout"):
            robot.wait_until(lambda state: state.fault is None, 0.05)


def test_a_mode_that_does_not_follow_is_named():
    with Robot.simulate(parameters={"mode": "float"}) as robot:
        with pytest.raises(SkillError, match="mode float"):
            robot.move_to(robot.state.position + [0, 0.1, 0], speed=0.3)
        with pytest.raises(SkillError, match="no straight way"):
            robot.move_to([5, 0, 0])


@pytest.mark.parametrize("parameters", [{}, SERVO], ids=["torque", "position"])
@pytest.mark.parametrize("error", [None, ValueError, KeyboardInterrupt])
def test_leaving_unloads_the_arm(parameters, error):
    robot = kept_open(scene="press", parameters=parameters)
    try:
        with robot:
            press(robot)
            pressed = truth(robot)
            if error:
                raise error
    except (ValueError, KeyboardInterrupt):
        pass
    assert pressed.contact_force[2] > 8 and np.linalg.norm(truth(robot).contact_force) < 2
    assert truth(robot).tool_position == pytest.approx(pressed.tool_position, abs=0.01)
    assert robot.state.fault == ("stop_requested" if error is KeyboardInterrupt else None)
    with pytest.raises(ContactControlError, match="closed"):
        robot.sleep(0.1)


@pytest.mark.parametrize("parameters", [{}, SERVO], ids=["torque", "position"])
@pytest.mark.parametrize("doing", ["press", "move", "announce", "nothing"])
def test_the_cycle_ends_what_is_no_longer_renewed(parameters, doing):
    with Robot.simulate(scene="press", parameters=parameters) as robot:
        robot.move_to(robot.state.position + [0, 0, 0.001])
        if doing == "press":
            press(robot)
        elif doing == "move":
            robot.set_parameters({"limits.speed": 0.1})
            robot.set_target(robot.state.position + [0, 0.3, 0.1])
        elif doing == "announce":
            robot.expect_contact()
        robot.link.cycle.commander.renew = lambda: None
        robot.let_pass(0.18)
        assert robot.state.fault is None
        robot.let_pass(0.11)
        assert robot.state.fault == (None if doing == "nothing" else "client_lost")
        assert np.linalg.norm(truth(robot).contact_force) < 2


def test_using_puts_the_values_back_after_ending_the_motion():
    with Robot.simulate() as robot:
        before, start = robot.parameters, robot.state.position
        with pytest.raises(ZeroDivisionError), robot.using({"limits": {"speed": 0.05}}):
            robot.set_target(start + [0, 0.3, 0])
            robot.sleep(0.3)
            raise ZeroDivisionError
        robot.sleep(0.5)
        assert robot.parameters == before and robot.state.position[1] < start[1] + 0.04
        for bad in ({"limits.sped": 1}, {"limits.speed": 0.1, "limits.force": -1}):
            with pytest.raises(ContactControlError, match=r"limits\."), robot.using(bad):
                pass
        assert robot.parameters == before


def test_skills_run_by_name_and_their_arguments_are_checked():
    @skill
    def rise(robot, height=0.01):
        robot.move_to(robot.state.position + [0, 0, height])
        return height

    with Robot.simulate() as robot:
        start = robot.state.position
        assert robot.run("rise", height=0.02) == 0.02
        assert robot.state.position[2] == pytest.approx(start[2] + 0.02, abs=0.002)
        with pytest.raises(ContactControlError, match="did you mean 'rise'"):
            robot.run("rice")
        with pytest.raises(ContactControlError, match="It takes height"):
            robot.run(rise, hight=1)


def test_grip_returns_once_it_holds():
    with Robot.simulate(scene="pick-and-place") as robot:
        item = truth(robot).item_position
        robot.grip(0.08, 20)
        robot.move_to(item + [0, 0, 0.1], speed=0.4)
        robot.expect_contact()
        robot.move_to(item, speed=0.2)
        robot.grip(0.0, 20)
        assert robot.state.holding and truth(robot).grip_force > 10
    with Robot.simulate() as robot, pytest.raises(SkillError, match="is a gripper"):
        robot.grip(0.05, 10)


class OwnPlant:
    """No more than the documented interface."""

    def __init__(self, settings):
        self.inner = make_plant(settings, np.array(BUNDLED_ARMS["arm6"].home), seed=1)
        self.period, self.read = self.inner.period, self.inner.read
        self.write, self.stop = self.inner.write, self.inner.stop


def test_drive_runs_a_plant_of_ones_own():
    settings = load_configuration().settings
    plant = OwnPlant(settings)
    with Robot.drive(Controller(settings), plant) as robot:
        goal = robot.state.position + [0, 0.05, 0]
        robot.move_to(goal)
    assert plant.inner.truth().tool_position == pytest.approx(goal, abs=0.002)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"period": 0}, "period"),
        ({"paces_itself": True}, "Robot.connect"),
        ({"read": dict}, "time"),
    ],
)
def test_drive_refuses_a_plant_that_cannot_run_in_lockstep(change, named):
    plant = OwnPlant(load_configuration().settings)
    vars(plant).update(change)
    with pytest.raises(ContactControlError, match=named):
        Robot.drive(Controller.from_urdf(URDF), plant)


@pytest.fixture(scope="module")
def resting():
    with Robot.simulate() as robot:
        yield robot


BAD = st.sampled_from([None, "1", float("nan"), [1, 2], [[0.0] * 3], {}, [float("inf")] * 3, -1.0])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(["move_to", "move_joints", "sleep", "run", "set_load", "expect_contact"]), BAD
)
def test_a_bad_argument_is_refused_before_any_command(resting, call, value):
    before = resting.link.cycle.commander.serial, resting.state.time
    with pytest.raises(ContactControlError) as refusal:
        getattr(resting, call)(value)
    assert not isinstance(refusal.value, SkillError)
    assert (resting.link.cycle.commander.serial, resting.state.time) == before


def test_a_hold_after_its_own_reset_counts_even_if_nobody_has_looked_between():
    with Robot.simulate(plant="ideal") as robot:
        robot.stop()
        robot.on_tick.append(lambda _: (robot.on_tick.clear(), robot.reset()))
        robot.let_pass(0.03)
        for someone_elses in (robot.link.cycle.commander.stop, robot.link.cycle.commander.reset):
            someone_elses()
            robot.tick()
        assert "set free meanwhile" in robot.trouble
