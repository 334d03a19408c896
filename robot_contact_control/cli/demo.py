"""`contact-control demo`: the `demo` scenario through the live nodes, on a simulated arm."""

import argparse
import signal
from dataclasses import replace

from robot_contact_control.cli import options
from robot_contact_control.cli.outcome import Outcome, progress
from robot_contact_control.cli.runs import conclude, open_recorder
from robot_contact_control.nodes.launcher import require_ros
from robot_contact_control.scenarios.journal import Journal
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    options.add_arm(parser)
    options.add_simulation(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    """Run the demo, and tell what happened."""
    require_ros()
    if arguments.simulator == "gazebo":
        from robot_contact_control.plants.gazebo_server import require_gazebo

        require_gazebo()
    from robot_contact_control.nodes.live_run import run_live

    scenario = load_scenario("demo")
    trial = Trial.prepare(
        scenario, arm=arguments.arm, simulator=arguments.simulator, seed=arguments.seed
    )
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    progress.print("Starting the nodes and a simulated arm that has no force sensor...")
    with open_recorder(arguments.out, trial) as recorder:
        result = run_live(trial, Journal(recorder, progress.print), arguments.viewer)
    outcome = conclude(trial, result, recorder.path)
    if not result.success:
        return outcome
    return replace(outcome, text=f"\n{_account(result.metrics)}\n\n{outcome.text}")


def _account(metrics: dict[str, float]) -> str:
    return (
        f"The arm wiped the table at {metrics['force_mean']:.1f} N, "
        f"{metrics['force_rms_error']:.1f} N RMS from its target.\n"
        f"It then hit a wall that it had not been told of, with {metrics['peak_force']:.0f} N, "
        f"and felt that within {1e3 * metrics['detection_latency']:.0f} ms.\n"
        f"It backed off {1e3 * metrics['back_off']:.0f} mm, took the planner's detour, "
        f"and ended {1e3 * metrics['goal_error']:.0f} mm from its goal."
    )
