"""The options that several subcommands share."""

import argparse

from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.parameters.configuration import (
    Configuration,
    load_configuration,
    parse_overrides,
)
from robot_contact_control.plants.imperfections import KINDS
from robot_contact_control.plants.interface import SIMULATORS
from robot_contact_control.resources import parameter_file


def add_arm(parser: argparse.ArgumentParser) -> None:
    """Add `--arm`."""
    parser.add_argument("--arm", choices=BUNDLED_ARMS, help="a bundled arm (default: arm6)")


def add_set(parser: argparse.ArgumentParser) -> None:
    """Add `--set`, whose words go to `parse_overrides`."""
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="set a parameter, as in limits.speed=0.2; may be repeated",
    )


def add_configuration(parser: argparse.ArgumentParser) -> None:
    """Add `--config`, `--arm` and `--set`."""
    parser.add_argument(
        "--config",
        type=parameter_file,
        metavar="FILE",
        help="a ROS parameter file, as `init` writes, or a profile's name, such as fr3",
    )
    add_arm(parser)
    add_set(parser)


def configuration_from(arguments: argparse.Namespace) -> Configuration:
    """Load what the options of `add_configuration` name."""
    return load_configuration(arguments.config, arguments.arm, parse_overrides(arguments.set))


def add_plant(parser: argparse.ArgumentParser) -> None:
    """Add `--plant`."""
    parser.add_argument(
        "--plant",
        choices=KINDS,
        default="realistic",
        help="how the simulated arm differs from the model (default: realistic)",
    )


def add_simulation(parser: argparse.ArgumentParser) -> None:
    """Add `--simulator`, `--seed`, `--viewer` and `--out`."""
    parser.add_argument("--simulator", choices=SIMULATORS, default="mujoco", help="default: mujoco")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="draws the plant's errors and noise"
    )
    parser.add_argument("--viewer", action="store_true", help="show the arm in a window")
    parser.add_argument(
        "--out",
        default="runs",
        metavar="DIR",
        help="the folder for the recording, the report and the plot (default: runs)",
    )
