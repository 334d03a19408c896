"""Control an arm that Gazebo simulates."""

from launch import LaunchDescription
from robot_contact_control.bringup.launching import SIMULATED, describe_launch


def generate_launch_description() -> LaunchDescription:
    """Start the simulator and the nodes."""
    return describe_launch("gazebo", use_sim_time="true", **SIMULATED)
