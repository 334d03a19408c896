"""Control an arm that Gazebo simulates."""

from launch import LaunchDescription
from robot_contact_control.bringup.arguments import SIMULATED, describe_launch
from robot_contact_control.bringup.gazebo import gazebo


def generate_launch_description() -> LaunchDescription:
    """Start the simulator and the nodes."""
    return describe_launch(gazebo, use_sim_time="true", **SIMULATED)
