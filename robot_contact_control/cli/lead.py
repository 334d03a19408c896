"""`contact-control lead`: one live arm, guided by hand, leads another and feels what it touches."""

import argparse
import math
import signal
from contextlib import ExitStack

from robot_contact_control.checks import within
from robot_contact_control.cli.outcome import Outcome, progress
from robot_contact_control.errors import ContactControlError
from robot_contact_control.learning.leader import DELAY, LONGEST_DELAY, Pair
from robot_contact_control.robot.robot import Robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    parser.add_argument("leader", help="the ROS namespace of the arm that a hand guides")
    parser.add_argument("follower", help="that of the arm which follows")
    parser.add_argument(
        "--delay",
        type=float,
        default=DELAY,
        metavar="S",
        help=f"the longest that a message may take one way (default: {DELAY:g})",
    )
    parser.add_argument(
        "--duration", type=float, default=math.inf, metavar="S", help="default: until Ctrl-C"
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Couple the arms until the time is up, one of them holds, or the user quits."""
    within("--delay", arguments.delay, 0.0, LONGEST_DELAY)
    within("--duration", arguments.duration, 0.0, math.inf)
    if arguments.leader.strip("/") == arguments.follower.strip("/"):
        raise ContactControlError("the leader and the follower need a namespace each")
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        leader = stack.enter_context(Robot.connect(arguments.leader))
        follower = stack.enter_context(Robot.connect(arguments.follower))
        pair = stack.enter_context(Pair(leader, follower, arguments.delay))
        progress.print("ready: guide the leader by its tool. Ctrl-C stops both arms.")
        pair.run(arguments.duration)
    return Outcome(True, "both arms are at rest", {})
