"""What a vendor's launch file leaves running: a manager, and a controller that has the joints."""

from pathlib import Path

from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchDescription


def nodes(context):
    given = context.launch_configurations
    description = {"robot_description": Path(given["urdf"]).read_text()}
    spawn = [*given["controllers"].split(), "--controller-manager-timeout", "120"]
    spawn += ["-p", given["parameters"]]
    return [
        Node(
            package=package, executable=name, namespace=given["namespace"], output="screen", **more
        )
        for package, name, more in (
            ("robot_state_publisher", "robot_state_publisher", {"parameters": [description]}),
            ("controller_manager", "ros2_control_node", {"parameters": [given["parameters"]]}),
            ("controller_manager", "spawner", {"arguments": spawn}),
        )
    ]


def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=nodes)])
