import numpy as np
import pytest
from leader_follower import Hand, coupled, press

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.learning.leader import Pair


def test_the_hand_feels_ten_newtons_through_fifty_milliseconds_each_way():
    with coupled(seed=3, delay=0.05) as pair:
        figures = press(pair, "loose", times=(3.0, 0.8, 1.2))
    assert figures["pressed"] == pytest.approx(10, abs=1.5)
    assert figures["felt"] == pytest.approx(figures["pressed"], rel=0.15)
    assert figures["ripple"] < 1.5 and figures["left_speed"] < 0.003 and figures["left_force"] < 3


@pytest.mark.parametrize("line", ["to_follower", "to_leader"])
def test_both_hold_when_the_link_is_lost_one_way(line):
    with coupled(seed=3, delay=0.05) as pair:
        hand, start, began = Hand(pair.leader, "firm"), pair.follower.state.position, []

        def lead():
            hand.aim[1] += 0.0005
            if not began and pair.follower.state.position[1] > start[1] + 0.002:
                began.append(pair.leader.state.time)
                getattr(pair, line).put = lambda *_: None

        with pytest.raises(SkillError, match=r"both arms hold.*silent"):
            pair.run(3.0, lead)
        assert pair.leader.state.time - began[0] < 0.25
        hand.let_go()
        for robot in (pair.leader, pair.follower):
            robot.let_pass(0.3)
            assert robot.state.latched and np.linalg.norm(robot.state.twist[:3]) < 0.01


def test_a_follower_that_its_box_stops_holds_the_leader_back_and_its_hold_stops_both():
    with Robot.simulate() as leader, Robot.simulate("arm7") as follower:
        start, led = follower.state.position, leader.state.position
        values = {
            "limits.workspace.max": start + 0.005,
            "impedance.stiffness": [3000] * 3 + [30] * 3,
        }
        follower.set_parameters(values)
        leader.link.plant.push([0, 30, 0, 0, 0, 0])
        with Pair(leader, follower, delay=0.0) as pair:
            pair.run(1.5)
            assert 0.02 < leader.state.position[1] - led[1] < 0.045
            with pytest.raises(SkillError, match="because of the follower"):
                pair.run(1.0, follower.stop)
        assert leader.state.latched and leader.parameters["mode"] == "impedance"
        with pytest.raises(ContactControlError, match="two different"):
            Pair(leader, leader)
