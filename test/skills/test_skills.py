"""The bundled skills in closed loop, on the benchmark's drawn scenes and on chosen ones."""

from dataclasses import replace

import numpy as np
import pytest
from skill_cases import CASES, Z, table
from skill_rig import Rig, quaternion

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.plants.scene import Body, Mechanism, Peg, Scene
from robot_contact_control.skills.compliant.demonstration import Demonstration
from robot_contact_control.skills.compliant.paths import read_path

DOWN = [0, 0, -1]
TABLE = Body("table", "box", (0.3, 0.1, 0.02), (0.5, 0, 0.287))


@pytest.mark.parametrize(
    ("case", "arm", "kind"),
    [
        ("touch", "arm7", "sensorless"),
        ("follow_surface", "arm6", "sensorless"),
        ("follow_surface", "arm7", "position"),
        ("press_along", "arm6", "position"),
        ("square_peg", "arm6", "position"),
        ("round_peg", "arm7", "sensorless"),
        ("open_mechanism", "arm7", "sensorless"),
        ("locked", "arm6", "position"),
        ("screw", "arm6", "sensor"),
        ("wrist_runs_out", "arm7", "position"),
        ("repeat", "arm7", "sensor"),
    ],
)
def test_a_drawn_scene(case, arm, kind):
    failure, figures = CASES[case](Rig(arm, kind, seed=1))
    assert failure == "", figures


def test_a_touch_returns_the_surface_and_leaves_the_arm_as_it_was():
    with Robot.simulate(scene=[TABLE], plant="rigid") as robot:  # gears would add their give
        before = robot.parameters
        found = robot.run("touch", direction=DOWN, distance=0.01)
        assert np.asarray(found) == pytest.approx([0.5, 0, 0.297], abs=3e-4)
        assert found.stiffness == pytest.approx(1e5, rel=0.25)
        with pytest.raises(SkillError, match="no surface within 2 mm"):
            robot.run("touch", direction=[0, 0, 1], distance=0.002)
        robot.sleep(0.1)
        assert robot.parameters == before
        assert not (robot.state.in_contact or robot.state.expecting or robot.state.leased)


def test_a_joint_trajectory_keeps_its_time_and_an_edge_ends_it():
    rig = Rig("arm7", "sensor", seed=2)
    body = replace(table(rig, 0.012), size=(0.07, 0.3, 0.02))
    times, joints = np.linspace(0, 2, 9), [rig.q]
    for time in times:
        point = rig.point([0.04 * time, 0, -0.01])
        joints.append(rig.kinematics.inverse(point, rig.rotation, joints[-1]))
    _, error = rig.run(rig.start(Scene([body])), "press_along", path=(times, joints[1:]), force=15)
    way = (rig.column("tool_position") - rig.origin) @ rig.axes[:, 0]
    middle = (way > 0.01) & (way < 0.03)
    assert "surface has ended" in error
    assert np.ptp(np.array(rig.times)[middle]) == pytest.approx(0.5, abs=0.06)
    assert (rig.column("contact_force") @ rig.axes[:, 2])[middle] == pytest.approx(15, abs=1)


def test_a_wrist_on_the_socket_is_named():
    rig = Rig("arm6", "sensor", seed=3)
    hole = Body("hole", "socket", (0.0052, 0.04, 0.02), rig.point(-0.005 * Z), quaternion(rig.axes))
    robot = rig.start(Scene([hole], Peg(0.005, 0.03)))
    _, error = rig.run(robot, "insert", direction=-rig.axes[:, 2], depth=0.04)
    assert "cannot go in: the wrist" in error and rig.peak < 40


def test_a_drawer_may_be_opened_to_its_end():
    drawer = Mechanism("drawer", "slide", (1, 0, 0), range=(0, 0.03), friction=5)
    with Robot.simulate(scene=Scene(mechanism=drawer)) as robot:
        found = robot.run("open_mechanism", direction=[1, 0.3, 0], distance=0.1, until_stop=True)
    assert (found.kind, found.at_end) == ("slide", True)
    assert found.distance == pytest.approx(0.03, abs=0.002) and found.axis[0] > 0.999


def test_a_hand_on_the_tool_teaches_only_the_motion_and_the_file_is_a_recording(tmp_path):
    with Robot.simulate() as robot:
        start = robot.state.position
        robot.link.plant.push([0, 7, 0, 0, 0, 0])
        shown = robot.run("teach", duration=0.6, file=tmp_path / "shown.mcap")
        end = robot.state.position
    with Robot.simulate() as robot:
        assert Demonstration.read(robot, tmp_path / "shown.mcap").q == pytest.approx(shown.q)
        result = robot.run("repeat", demonstration=tmp_path / "shown.mcap")
        assert end[1] - start[1] > 0.02
        assert robot.state.position == pytest.approx(end, abs=0.008)
        assert "hold the arm behind it" in result.remark


def test_a_hand_behind_the_sensor_may_lead_at_once():
    with Robot.simulate() as robot:
        start = robot.state.position
        robot.link.plant.push_link(5, [0, 0, 0], [0, 0, 9])
        robot.run("teach", duration=1.0)
        assert robot.state.position[2] > start[2] + 0.02


def test_an_arm_whose_model_is_wrong_stays_where_the_teacher_leaves_it():
    with Robot.simulate() as robot:
        robot.expect_contact()
        robot.link.plant.carry(0.9)
        robot.sleep(0.5)
        robot.zero()
        start, plant, heights = robot.state, robot.link.plant, []

        def lead(state):
            plant.push_link(5, [0, 0, 0], [0, 9 * (0.5 < state.time - start.time < 1), 0])
            heights.append(state.position[2])

        robot.on_tick.append(lead)
        robot.run("teach", duration=2.0)
        assert robot.state.position[1] > start.position[1] + 0.02
        assert np.ptp(heights[-50:]) < 5e-4


def test_a_part_that_goes_over_an_edge_is_not_taken_for_inserted():
    rig = Rig("arm6", "sensor", seed=3)
    ledge = replace(
        table(rig, 0.002), size=(0.03, 0.1, 0.02), position=rig.point([-0.0185, 0, -0.012])
    )
    robot = rig.start(Scene([ledge], Peg(0.004, 0.03)))
    _, error = rig.run(robot, "insert", direction=-rig.axes[:, 2], depth=0.006)
    assert "no hole" in error


def test_an_error_from_a_hook_ends_the_press_and_latches_nothing():
    def cancel(state):
        if state.external_wrench[2] > 8:
            robot.on_tick.clear()
            raise SkillError("cancelled")

    with Robot.simulate(scene=[TABLE]) as robot:
        robot.on_tick.append(cancel)
        with pytest.raises(SkillError, match="cancelled"):
            robot.run("follow_surface", direction=[1, 0, 0], distance=0.1)
        robot.sleep(0.2)
        assert robot.state.mode == "impedance" and not robot.link.plant.truth().body_forces


@pytest.fixture(scope="module")
def idle():
    with Robot.simulate() as robot:
        yield robot


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("touch", {"direction": [0, 0, 0], "distance": 0.1}, "unit vector"),
        ("touch", {"direction": DOWN, "distance": float("nan")}, "distance"),
        ("touch", {"direction": DOWN, "distance": 0.1, "force": 90}, "limits.force"),
        ("follow_surface", {"direction": DOWN, "distance": 0.1}, "across"),
        ("press_along", {"path": "table", "force": 10}, "path must be"),
        ("press_along", {"path": [[0, 0], [0, 1]], "force": 10}, "path must be"),
        ("press_along", {"path": [[0.5, 0, 0.3], [5, 0, 0.3]], "force": 10}, "reach"),
        ("press_along", {"path": ([0, 0], np.zeros((2, 6))), "force": 10}, "rise"),
        ("open_mechanism", {"direction": "out", "distance": 0.1}, "direction"),
        ("insert", {"direction": DOWN, "depth": -0.01}, "depth"),
        ("screw", {"turns": 0, "max_torque": 1}, "turns"),
        ("screw", {"turns": 1, "max_torque": 100}, "limits.moment"),
        ("teach", {"duration": 1, "file": "shown.txt"}, "mcap"),
        ("repeat", {"demonstration": 3}, "teach's result"),
        ("repeat", {"demonstration": "missing.mcap"}, "missing.mcap"),
        (
            "repeat",
            {"demonstration": Demonstration(np.arange(3), np.zeros((3, 7)), None)},
            "another",
        ),
    ],
)
def test_a_bad_argument_is_refused_before_any_command(idle, name, arguments, cause):
    with pytest.raises(ContactControlError, match=cause):
        idle.run(name, **arguments)
    assert idle.serial == 0


def test_poses_may_be_rows_pairs_or_matrices(idle):
    points, turn = np.array([[0.5, 0, 0.3], [0.5, 0.1, 0.3]]), idle.state.orientation
    matrices = [np.block([[idle.state.rotation, p[:, None]], [np.eye(4)[3]]]) for p in points]
    for path in (points, [[*p, *turn] for p in points], [(p, turn) for p in points], matrices):
        way, timed = read_path(idle, path)
        assert not timed and way.positions[[0, -1]] == pytest.approx(points)
        assert way.rotations[-1] == pytest.approx(idle.state.rotation)
