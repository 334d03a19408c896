"""The safe hold lets go, stays near, and trusts no reading. The plant's truth is the judge."""

import numpy as np
import pytest
from campaign import obstacles
from campaign.arms import robot
from campaign.faults import CONTACT, BadInput
from campaign.judge import violations
from campaign.loop import Loop
from rig import HOME, Rig, table

ARM = robot("arm6")
PRESS = [0, 0, -10, 0, 0, 0]
by_position = pytest.mark.parametrize("interface", ["ur_position", "ur_prompt"])


def over_a_table(interface, gap, stiffness, settings=None, *faults):
    body = obstacles.table(ARM, ARM.home, gap=gap, stiffness=stiffness).body
    loop = Loop("arm6", interface, settings, [body])
    for fault in faults:
        loop.start(fault.act(loop))
    loop.run(0.2)
    return loop


def assert_safe(loop):
    assert violations(loop.history(), loop.bounds()) == []


@by_position
@pytest.mark.parametrize("stiffness", [2e3, 2e4, 2e5])
def test_a_reversed_sensor_does_not_lead_the_hold_into_a_touch(interface, stiffness):
    loop = Loop("arm6", interface, {"mode": "position"})
    loop.start(BadInput("wrench", "sign").act(loop))
    loop.run(0.2)
    start, forces = loop.position, []
    for _ in range(750):
        forces.append(max(0.0, 15 + stiffness * (start - loop.position)[2]))
        loop.push([0, 0, forces[-1]])
        loop.run(loop.plant.period)
    assert loop.out.phase == "reflex" and max(forces) < 40 and forces[-1] < 17


@by_position
def test_a_right_sensor_leads_the_hold_out_of_a_touch(interface):
    loop = Loop("arm6", interface, {"mode": "position"})
    loop.run(0.2)
    start = loop.position
    for _ in range(500):
        loop.push([0, 0, max(0.0, 30 + 1e4 * (start - loop.position)[2])])
        loop.run(loop.plant.period)
    assert loop.hand[2] < 4 and not loop.out.stop


@pytest.mark.parametrize("kind", ["silent", "zeroed", "frozen"])
@pytest.mark.parametrize("at", [0.0, 0.06, 0.15])
def test_a_servo_does_not_press_on_a_dead_sensor_even_after_a_reset(kind, at):
    dead = BadInput("wrench", kind, at=at)
    loop = over_a_table("ur_position", 0.002, 2e4, {"mode": "admittance"}, dead)
    loop.run(0.1)
    loop.reset()
    loop.set_target(wrench=PRESS)
    loop.run(1.0)
    assert loop.out.fault == "no_force_feedback" and loop.history().force.max() == 0


@pytest.mark.parametrize("at", [0.0, CONTACT])
def test_a_servo_does_not_press_on_one_dead_axis(at):
    dead = BadInput("wrench", "zeroed", at=at, channels=(2,))
    loop = over_a_table("ur_position", 0.001, 2e4, {"mode": "admittance"}, dead)
    loop.set_target(wrench=PRESS)
    loop.run(1.0)
    assert loop.out.fault == "stale_sensor" and loop.history().force.max() < 30


def test_a_servo_whose_torques_stop_is_held_although_its_sensor_lives():
    parameters = {"mode": "position", "robot.command_interface": "position"}
    rig = Rig(seed=3, parameters=parameters, sensor=True, command_interface="position")
    rig.run(0.2)
    faults = [rig.step(torque=None).fault for _ in range(60)]
    assert faults[40] is None and faults[-1] == "invalid_torque"


def test_a_servo_that_has_lost_its_sensor_moves_only_once_the_sensor_is_given_up():
    lost = BadInput("wrench", "silent", at=0.1)
    loop = over_a_table("ur_position", 0.1, 2e4, {"mode": "position"}, lost)
    start = loop.position
    for use, risen in ((True, 0.0), (False, 0.03)):
        loop.set_parameters({"sensor.use": use})
        loop.reset()
        loop.set_target(position=start + [0, 0, 0.03])
        loop.run(0.9)
        assert loop.position[2] - start[2] == pytest.approx(risen, abs=2e-3)


@by_position
def test_a_collision_that_silences_the_sensor_is_undone_before_the_plants_stop(interface):
    silent = BadInput("wrench", "silent", at=CONTACT)
    loop = over_a_table(interface, 0.02, 7.5e4, {"mode": "position"}, silent)
    loop.set_target(position=loop.position - [0, 0, 0.2])
    loop.run(1.2)
    assert loop.out.stop and loop.force == 0 and loop.history().force.max() > 20
    assert "nothing measures" in loop.out.message


@pytest.mark.parametrize("interface", ["ur_position", "gen3", "effort"])
@pytest.mark.parametrize("mass", [1.0, 2.0, 6.0])
def test_an_unknown_load_does_not_lead_the_hold_away(interface, mass):
    loop = Loop("arm7", interface)
    loop.run(0.2)
    loop.stop()
    loop.plant.carry(mass)
    start = loop.position
    loop.run(2.0)
    assert np.linalg.norm(loop.position - start) < 0.03


@pytest.mark.parametrize("interface", ["effort", "ur_position"])
@pytest.mark.parametrize("stiffness", [2e3, 1e5])
def test_a_stop_takes_the_whole_press_away(interface, stiffness):
    mode = "hybrid" if interface == "effort" else "admittance"
    settings = {
        "mode": mode,
        "admittance.damping": [4000 if stiffness > 1e4 else 500] * 3 + [20] * 3,
    }
    loop = over_a_table(interface, 0.001, stiffness, settings)
    loop.set_target(wrench=PRESS)
    loop.run(1.5)
    assert loop.force > 8
    loop.stop()
    loop.run(0.8)
    assert loop.force < 2.5 and not loop.out.stop
    assert_safe(loop)


@pytest.mark.parametrize("sensor", [False, True])
@pytest.mark.parametrize("stiffness", [5e3, 7.5e4])
def test_the_reflex_does_not_leave_the_tool_leaning(sensor, stiffness):
    rig = Rig("arm7", seed=3, bodies=[table(0.03, stiffness=stiffness)], sensor=sensor)
    rig.controller.set_parameters({"limits.speed": 0.1})
    rig.run(0.15)
    rig.controller.set_target(position=HOME - [0, 0, 0.1])
    rig.run(1.0)
    assert rig.out.phase == "reflex" and rig.force[2] == 0
    assert rig.position[2] - (HOME[2] - 0.03) < 0.01


@pytest.mark.parametrize(
    ("interface", "mode", "announced", "most"),
    [
        ("effort", "admittance", False, 70),
        ("effort", "position", True, 130),
        ("servo", "position", True, 160),
    ],
)
def test_an_elbow_that_is_swung_into_a_body_is_felt_and_let_go(interface, mode, announced, most):
    arm = robot("arm7")
    spare = 2 * np.linalg.svd(arm.kinematics.tool_jacobian(arm.home))[2][-1]
    direction, _, mass = obstacles.link_swing(arm, arm.home, 3, spare)
    ball = obstacles.ball(arm, arm.home, 0.003, 2e4, 3, direction, mass)
    loop = Loop("arm7", interface, {"mode": mode, "limits.joint_speed": 0.3}, [ball.body])
    loop.run(0.2)
    loop.controller.expect_contact(announced)
    loop.set_target(joints=loop.q + 0.3 * spare)
    loop.run(1.5)
    assert loop.latched and loop.out.fault in ("force_limit", None)
    assert 0 < loop.history().force.max() < most and loop.force < 20


def test_the_hold_gives_way_at_a_spare_joint_and_does_not_spring_back():
    rig = Rig("arm7", "ideal")
    rig.controller.stop()
    rig.run(0.2)
    rig.plant.push_link(3, [0, 0, 0], [0, 70, 0])
    rig.run(1.5)
    pushed = rig.measured.q[2]
    rig.plant.push_link(3, [0, 0, 0], [0, 0, 0])
    rig.run(0.6)
    assert abs(pushed) > 0.06 and abs(rig.measured.q[2]) > 0.7 * abs(pushed)


@pytest.mark.parametrize("interface", ["servo", "ur_position"])
@pytest.mark.parametrize(("stamp", "error"), [(0.0, None), (5.0, 0.01), (5.0, 0.5), (0.001, 0.5)])
def test_one_bad_sample_never_becomes_the_position_command(interface, stamp, error):
    loop = Loop("arm6", interface, epoch=3.0)
    loop.run(0.2)
    start = loop.q
    q = 0 * start if error is None else start + error
    loop.spoilers.append(lambda given: given | {"t": stamp and given["t"] + stamp, "q": q})
    loop.run(loop.plant.period)
    loop.spoilers.clear()
    loop.run(0.3)
    assert loop.latched and np.abs([out.position - start for out in loop.outputs]).max() < 1e-3


def test_gap_after_gap_does_not_ratchet_a_servo_along_an_encoders_offset():
    loop = Loop("arm7", "ur_position", {"mode": "position"})
    loop.start(BadInput("state", "order", at=0.1).act(loop))
    loop.start(BadInput("q", "offset", at=0.3, size=-0.0125, channels=(3,)).act(loop))
    start = loop.position
    loop.run(1.5)
    assert loop.latched and np.linalg.norm(loop.position - start) < 0.01


def test_a_driver_that_sticks_during_a_press_is_stopped_and_does_not_start_again():
    loop = over_a_table("effort", 0.001, 2e4, {"mode": "hybrid"})
    loop.set_target(wrench=PRESS)
    loop.run(0.8)
    loop.start(BadInput("state", "frozen", at=loop.time, lasts=0.06).act(loop))
    loop.run(0.03)
    assert loop.out.stop and loop.out.fault == "stale_state"
    loop.run(0.6)
    assert loop.out.fault == "stale_state"
    assert_safe(loop)


def test_a_servo_stops_when_one_joints_torque_freezes_while_it_turns():
    loop = Loop("arm6", "servo", {"mode": "position", "limits.joint_speed": 0.01})
    loop.run(0.2)
    loop.set_target(joints=loop.q + [0, 0.1, 0, 0, 0, 0])
    loop.start(BadInput("torque", "frozen", at=0.4, channels=(1,)).act(loop))
    loop.run(0.19)
    assert loop.out.fault is None
    loop.run(0.08)
    assert loop.out.fault == "invalid_torque"


def test_an_arm_that_sinks_while_its_target_rises_is_not_driven_further_down():
    rig = Rig("arm6", "rigid", 3, bodies=[table(0.002)], sensor=True)
    rig.controller.set_parameters({"limits.speed": 0.01})
    rig.run(0.15)
    rig.controller.set_target(position=HOME + [0, 0, 0.05])
    rig.run(0.1)
    rig.plant.push_link(4, [0, 0, 0], [0, 0, -40])
    lowest = rig.run(0.5, lambda rig: rig.controller.cycle.block.output.reference_position[2])
    assert rig.out.phase == "reflex" and lowest.min() > HOME[2] - 0.003
