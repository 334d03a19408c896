"""The constraints in closed loop, judged by the plant's truth."""

import numpy as np
import pytest
from fences import hits, hostile
from fences.truth import Truth, subject
from rig import HOME, Rig, table

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.recovery.local import LocalRecovery

BOX = {"limits.workspace.min": HOME - 0.3, "limits.workspace.max": HOME + [0.04, 0.3, 0.3]}
SERVO = {"robot.command_interface": "position", "mode": "position"}
POST = {"name": "post", "shape": "cylinder", "size": [0.02, 0.2], "position": [0.5, 0.15, 0.25]}


def started(parameters, name="arm6", **options):
    it, interface = subject(name), parameters.get("robot.command_interface", "effort")
    options = {"q0": it.home, "armature": it.armature, "command_interface": interface, **options}
    rig = Rig(it.arm, parameters=parameters, **options)
    rig.run(0.15)
    return rig


def path(rig, duration):
    return rig.run(duration, lambda rig: rig.position)


@pytest.mark.parametrize(
    "parameters", [{}, SERVO, {"mode": "admittance"}, {**SERVO, "mode": "admittance"}], ids=str
)
def test_the_tool_slides_along_a_fence_and_winds_nothing_up(parameters):
    rig = started({**BOX, **parameters})
    rig.controller.set_target(HOME + [0.2, 0.1, 0])
    assert path(rig, 1.4)[:, 0].max() < HOME[0] + 0.041
    np.testing.assert_allclose(rig.position, HOME + [0.04, 0.1, 0], atol=0.008)
    assert (rig.out.constraint, rig.out.blocked, rig.out.phase) == ("workspace", True, "free")
    assert "limits.workspace.max along x" in rig.out.message
    assert rig.controller.cycle.block.output.reference_position[0] < HOME[0] + 0.05
    rig.controller.set_target(HOME)
    rig.run(0.7)
    assert (rig.out.constraint, rig.out.blocked, rig.out.message) == (None, False, "")


def test_far_from_every_constraint_nothing_changes():
    cell = {**BOX, "limits.floor": 0.0, "limits.obstacles": [POST], "limits.singularity": 0.02}
    torques = []
    for parameters in (cell, {"limits.self_collision": False, "limits.body_region": "none"}):
        rig = started(parameters)
        rig.controller.set_target(HOME + [-0.05, -0.1, 0.05])
        torques.append(rig.run(0.5, lambda rig: rig.out.torque))
    np.testing.assert_array_equal(*torques)


def test_an_arm_that_is_sent_into_its_base_stops_before_it():
    rig, truth = started({"limits.speed": 1.0}), Truth(subject("arm6"))
    rig.controller.set_target([0.02, 0.0, 0.1])
    postures = rig.run(2.0, lambda rig: rig.measured.q.copy())
    assert not any(map(truth.touching, postures[::10]))
    assert rig.out.phase == "free" and "limits.self_collision" in rig.out.message


@pytest.mark.long(keep=4)
@pytest.mark.parametrize("seed", [1, 8, 12, 17, 20, 25, 40, 64])
def test_hostile_runs_touch_nothing(seed):
    result = hostile.run(seed)
    assert not result.failed and result.acted


@pytest.mark.parametrize("mode", ["hybrid", "impedance"])
def test_a_table_is_pressed_with_the_floor_just_under_it(mode):
    rig = started(
        {"mode": mode, "limits.floor": HOME[2] - 0.007}, bodies=[table(0.005)], sensor=True
    )
    rig.controller.expect_contact()
    if mode == "hybrid":
        rig.controller.set_target(wrench=[0, 0, -20, 0, 0, 0])
    else:
        rig.controller.set_target(HOME - [0, 0, 0.025])
    force = rig.run(2.2, lambda rig: rig.force[2])[-200:].mean()
    assert force == pytest.approx(20, abs=1 if mode == "hybrid" else 6) and not rig.out.blocked


def test_a_force_with_no_table_ends_at_the_floor():
    rig = started({"mode": "hybrid", "limits.floor": HOME[2] - 0.005}, sensor=True)
    rig.controller.set_target(wrench=[0, 0, -20, 0, 0, 0])
    assert path(rig, 1.5)[:, 2].min() > HOME[2] - 0.006
    assert rig.out.phase == "approach" and "limits.floor" in rig.out.message


@pytest.mark.parametrize("parameters", [{}, SERVO], ids=str)
def test_an_arm_that_starts_outside_stays_goes_no_deeper_and_may_come_back(parameters):
    rig = started({**parameters, "limits.workspace.max": HOME + [-0.05, 1, 1]})
    assert np.abs(path(rig, 0.2) - HOME).max() < 0.005
    start = rig.position[0]
    rig.controller.set_target(HOME + [0.1, 0, 0])
    assert path(rig, 0.3)[:, 0].max() < start + 0.004
    rig.controller.set_target(HOME - [0.1, 0, 0])
    rig.run(0.7)
    rig.controller.set_target(HOME)
    assert HOME[0] - 0.055 < path(rig, 0.8)[:, 0].max() < HOME[0] - 0.048


@pytest.mark.parametrize("parameters", [{}, SERVO], ids=str)
def test_the_elbow_dodges_a_moving_obstacle_and_the_tool_stays(parameters):
    rig, it = started(parameters, "arm7"), subject("arm7")
    elbow = it.kinematics.frame_pose("forearm1", it.home)[0]
    for step in range(45):
        ball = {"shape": "sphere", "size": [0.04], "position": elbow + [0, 0.14 - 0.003 * step, 0]}
        rig.controller.set_parameters({"limits.obstacles": [ball]})
        assert np.abs(path(rig, 0.03) - HOME).max() < 0.012
        assert not Truth(it, [ball]).touching(rig.measured.q)
    assert it.kinematics.frame_pose("forearm1", rig.measured.q)[0][1] < -0.09
    assert (rig.out.constraint, rig.out.phase) == ("obstacle", "free")


def test_a_dodge_does_not_lead_through_another_constraint():
    rig = started(
        {**SERVO, "limits.workspace.min": HOME - 0.01, "limits.workspace.max": HOME + 0.01}
    )
    for step in range(30):
        wall = {"shape": "box", "size": [0.1, 2, 2], "position": [0.64 - 0.005 * step, 0, 0]}
        rig.controller.set_parameters({"limits.obstacles": [wall]})
        assert np.abs(path(rig, 0.03) - HOME).max() < 0.011


def test_what_the_tool_carries_stays_above_the_floor():
    item = {
        "name": "cup",
        "shape": "sphere",
        "size": 0.03,
        "position": [0, 0, 0.05],
        "on_tool": True,
    }
    rig = started({"limits.floor": 0.18, "limits.obstacles": [item]})
    rig.controller.set_target(HOME - [0, 0, 0.1])
    assert path(rig, 1.0)[:, 2].min() == pytest.approx(0.26, abs=0.002)
    assert "cup is at limits.floor" in rig.out.message


def test_a_singularity_is_kept_at_a_distance():
    rig = started({**SERVO, "limits.singularity": 0.08})
    rig.controller.set_target([1.5, 0, 0.3])
    rig.run(2.0)
    jacobian = rig.kinematics.tool_jacobian(rig.measured.q)
    jacobian[3:] *= 0.2 * rig.arm.reach
    assert np.linalg.svd(jacobian)[1][-1] == pytest.approx(0.08, abs=0.002)
    assert rig.out.constraint == "singularity"


def test_the_safe_hold_gives_way_through_a_fence():
    rig = started({"limits.workspace.max": HOME + 0.005})
    rig.plant.push([70, 0, 0, 0, 0, 0])
    rig.run(0.6)
    assert rig.out.phase == "reflex" and rig.position[0] > HOME[0] + 0.02


def test_a_clamped_hand_is_hit_under_its_limit_and_not_far_under():
    peaks = [hits.hit(*case)[1] for case in ((0, False), (1, False), (5, False), (4, True))]
    assert 90 < max(peaks) < 140


@pytest.mark.parametrize("recovering", [False, True])
def test_a_move_that_an_obstacle_stops_names_it(recovering):
    with Robot.simulate("arm6", parameters={"limits.obstacles": [POST]}) as robot:
        if recovering:
            LocalRecovery(robot)
        with pytest.raises(SkillError, match="obstacle 'post'"):
            robot.move_to(HOME + [0, 0.3, 0], speed=0.3)
        assert robot.state.time < 2
        robot.move_to(HOME, speed=0.3)
        assert not robot.state.blocked


@pytest.mark.parametrize(
    ("parameters", "text"),
    [
        ({"limits.workspace.min": [0, 0, 1], "limits.workspace.max": [1, 1, 0]}, "empty: along z"),
        ({"limits.floor": 2.0, "limits.workspace.max": [1, 1, 1]}, "lower the floor"),
        ({"limits.obstacles": [{**POST, "shape": "cone"}]}, "shape of 'post'.*cylinder"),
        ({"limits.obstacles": [{**POST, "size": [1, 2, 3]}]}, r"size \(radius, length\)"),
        ({"limits.obstacles": [{**POST, "size": [0, 1]}]}, "must be positive"),
        ({"limits.obstacles": "[{shape: box}]"}, "lacks size and position"),
        ({"limits.obstacles": "table"}, "must be a list"),
        ({"limits.obstacles": [POST] * 201}, "may be 200"),
        ({"limits.body_region": "hands"}, "hand"),
    ],
)
def test_a_wrong_shape_or_an_empty_box_is_refused(parameters, text):
    controller = Rig().controller
    with pytest.raises(ContactControlError, match=text):
        controller.set_parameters(parameters)
    assert controller.parameters["limits.obstacles"] == ""
