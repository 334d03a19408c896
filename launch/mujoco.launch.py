"""Control an arm that MuJoCo simulates."""

from launch import LaunchDescription
from robot_contact_control.bringup.launching import SIMULATED, describe_launch


def generate_launch_description() -> LaunchDescription:
    """Start the simulator and the nodes."""
    return describe_launch("mujoco", use_sim_time="false", **SIMULATED)
