"""mujoco.launch.py: the nodes with their own loop process, which simulates the arm."""

import sys

import yaml
from launch.action import Action
from launch.actions import ExecuteProcess

from robot_contact_control.bringup import processes
from robot_contact_control.bringup.arguments import Arguments
from robot_contact_control.bringup.descriptions import simulated_urdf
from robot_contact_control.realtime.shared import block_path


def mujoco(arguments: Arguments) -> list[Action]:
    """Start the nodes, and publish the arm's frames."""
    overrides = {"host": "mujoco", "autostart": arguments.flag("autostart")}
    return [
        *processes.rviz(arguments),
        processes.state_publisher(arguments, simulated_urdf(arguments.arm)),
        *processes.our_nodes(arguments, overrides),
        *(_viewer(arguments) if arguments.flag("gui") else []),
    ]


def _viewer(arguments: Arguments) -> list[Action]:
    text = yaml.safe_dump({"/**": {"ros__parameters": arguments.parameters}})
    path, tidy = processes.temporary_file(text, ".yaml")
    module, block = "robot_contact_control.nodes.viewer_process", block_path(arguments.namespace)
    command = [sys.executable, "-m", module, str(block), path]
    return [tidy, ExecuteProcess(cmd=command, name="viewer", output="screen")]
