"""A script's own moves, with recovery on the robot's clock."""

import numpy as np
import pytest

from robot_contact_control import ContactControlError, Robot, SkillError
from robot_contact_control.recovery.local import LocalRecovery
from robot_contact_control.recovery.status import State

PAST_THE_WALL = np.array([0, 0.18, 0])


@pytest.mark.long
def test_a_move_gets_past_a_wall_only_with_recovery():
    with Robot.simulate(scene="collide", seed=11) as robot:
        start = robot.state.position
        with LocalRecovery(robot) as recovery:
            with pytest.raises(ContactControlError, match="has a recovery"):
                LocalRecovery(robot)
            robot.move_to(start + PAST_THE_WALL)
        assert recovery.report.retries == 1 and robot.on_tick == []
        assert robot.link.plant.truth().tool_position == pytest.approx(
            start + PAST_THE_WALL, abs=0.003
        )
        with pytest.raises(SkillError, match="reflex"):
            robot.move_to(start)


def test_giving_up_raises_and_nothing_moves_until_the_scripts_own_reset():
    with (
        Robot.simulate(scene="collide", parameters={"recovery.max_retries": 0}) as robot,
        LocalRecovery(robot),
    ):
        start = robot.state.position
        for call in (lambda: robot.move_to(start + PAST_THE_WALL), lambda: robot.sleep(0.1)):
            with pytest.raises(SkillError, match="still blocked"):
                call()
        robot.link.cycle.commander.reset()
        robot.let_pass(0.3)
        with pytest.raises(SkillError, match="reset"):
            robot.move_to(start)
        robot.reset()
        robot.move_to(start)


def test_an_interrupted_move_leaves_no_goal_to_go_on_to():
    def interrupt(_):
        if recovery.report.state is State.BACKING_OFF:
            raise ZeroDivisionError

    with Robot.simulate(scene="collide") as robot, LocalRecovery(robot) as recovery:
        start = robot.state.position
        robot.on_tick.append(interrupt)
        with pytest.raises(ZeroDivisionError):
            robot.move_to(start + PAST_THE_WALL)
        robot.unhook(interrupt)
        robot.let_pass(1.2)
        assert recovery.report.state in (State.IDLE, State.HOLDING) and not robot.state.moving
        assert robot.state.position[1] < start[1] + 0.09
