"""Record a motion that a hand leads, with its forces."""

from contextlib import ExitStack
from pathlib import Path

from robot_contact_control.checks import within
from robot_contact_control.robot.robot import Robot
from robot_contact_control.robot.state import RobotState
from robot_contact_control.skills.compliant.demonstration import (
    LONGEST,
    Demonstration,
    recorder_for,
    records_of,
)
from robot_contact_control.skills.compliant.guiding import (
    WEIGHING_TIME,
    DraggedSprings,
    LedAdmittance,
)
from robot_contact_control.skills.compliant.handover import Handover
from robot_contact_control.skills.registry import skill


@skill
def teach(robot: Robot, duration: float, file: str | Path | None = None) -> Demonstration:
    """Let a hand lead the arm for so long, and return the motion with its forces.

    To teach forces, hold the arm behind its wrist sensor. `file` is a new .mcap file to save it in.
    """
    duration = within("duration", duration, 0.1, LONGEST)
    robot.require_free()
    servo = robot.parameters["robot.command_interface"] == "position"
    guide = LedAdmittance(robot) if servo else DraggedSprings(robot)
    states: list[RobotState] = []
    with ExitStack() as stack:
        if file is not None:
            recorder = stack.enter_context(recorder_for(robot, file))
            stack.callback(lambda: recorder.add_records(records_of(states)) if states else None)
        handover = Handover(robot)
        with robot.using(guide.parameters):
            robot.expect_contact()
            states.append(robot.state)
            while (left := states[0].time + duration - states[-1].time) > 1e-4:
                robot.sleep(min(left, 0.01))
                if (dt := (state := robot.state).time - states[-1].time) == 0:
                    continue
                if dt < 0:
                    break
                if states[-1].time < states[0].time + WEIGHING_TIME <= state.time:
                    robot.note("lead the arm now" + ", behind its sensor" * state.has_sensor)
                states.append(state)
                guide.follow(state, dt)
            robot.release(ease=False)
        handover.give_back(touching=False)
    return Demonstration.of(states)
