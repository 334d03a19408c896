"""A simulated hand leads one arm, until the other presses on a table. Then it holds, and lets go.

Both forces are the simulators' truth: the hand's on the leader, and the table's on the follower.
"""

import argparse
from contextlib import ExitStack, contextmanager

import numpy as np

from robot_contact_control import Robot
from robot_contact_control.learning.leader import Pair
from robot_contact_control.parameters.configuration import parse_overrides
from robot_contact_control.plants.scene import Body
from robot_contact_control.robot.link import TICK

FORCE = 10.0  # N
HANDS = {"loose": (200.0, 10.0), "firm": (2000.0, 40.0)}  # N/m and Ns/m
_BELOW = 0.01  # m from the follower's tool to the table
_EFFORT_RATE = 2.5  # 1/s, at which the person corrects the force that they see the follower exert


class Hand:
    """A spring and a damper between the leader's tool and a point that the person moves."""

    def __init__(self, robot, grip):
        self.plant, self.force = robot.link.plant, np.zeros(3)
        self.stiffness, self.damping = HANDS[grip]
        self.aim = self.plant.truth().tool_position
        robot.on_tick.append(self._pull)

    def _pull(self, _):
        truth = self.plant.truth()
        self.force = self.stiffness * (self.aim - truth.tool_position)
        self.force -= self.damping * truth.tool_velocity
        self.plant.push([*self.force, 0, 0, 0])

    def press_harder(self, newtons):
        self.aim[2] -= newtons * (1 / self.stiffness + 1 / 1000)

    def let_go(self):
        self.stiffness = self.damping = 0.0


@contextmanager
def coupled(seed, delay, arms=("arm6", "arm6"), plant="realistic", table=1e5, values=({}, {})):
    with Robot.simulate(arms[1], plant="ideal") as robot:
        top = robot.state.position - [0, 0, _BELOW + 0.02]
    scene = [Body("table", "box", (0.4, 0.4, 0.04), top, stiffness=table)]
    with ExitStack() as stack:
        leader = stack.enter_context(Robot.simulate(arms[0], None, None, plant, seed, values[0]))
        follower = Robot.simulate(arms[1], None, scene, plant, seed + 1, values[1])
        yield stack.enter_context(Pair(leader, stack.enter_context(follower), delay, delay))


def press(pair, grip, times=(4.0, 1.5, 2.0)):
    """Return the forces while the hand holds still, and what is left once it has let go."""
    hand, table, rows = Hand(pair.leader, grip), pair.follower.link.plant, []
    holding, letting_go, end = (round(time / TICK) for time in np.cumsum(times))

    def act():
        truth = table.truth()
        rows.append([truth.contact_force[2], -hand.force[2], np.linalg.norm(truth.tool_velocity)])
        if len(rows) < holding:
            hand.press_harder(_EFFORT_RATE * TICK * min(FORCE - rows[-1][0], 4.0))
        elif len(rows) == letting_go:
            hand.let_go()

    pair.run(end * TICK, act)
    rows = np.array(rows)
    pressed, felt, _ = rows[(holding + letting_go) // 2 : letting_go].T
    return {
        "pressed": pressed.mean(),
        "felt": felt.mean(),
        "ripple": max(np.ptp(pressed), np.ptp(felt)),
        "peak": rows[:, 0].max(),
        "left_force": rows[-20:, 0].max(),
        "left_speed": rows[-20:, 2].max(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[80000, 80002])
    parser.add_argument("--delay", type=float, default=0.05, help="each way, s")
    parser.add_argument("--arms", nargs=2, default=["arm6", "arm6"])
    parser.add_argument("--plant", default="realistic")
    parser.add_argument("--table", type=float, default=1e5, help="its stiffness, N/m")
    parser.add_argument("--hands", nargs="+", default=list(HANDS), choices=HANDS)
    parser.add_argument("--leader", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--follower", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    values = parse_overrides(given.leader), parse_overrides(given.follower)
    for seed in given.seeds:
        for grip in given.hands:
            with coupled(seed, given.delay, given.arms, given.plant, given.table, values) as pair:
                figures = press(pair, grip)
            print(seed, grip, *(f"{name} {value:.3f}" for name, value in figures.items()))


if __name__ == "__main__":
    main()
