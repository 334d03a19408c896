"""Control a physical arm through ros2_control. The controller starts inactive."""

from launch import LaunchDescription
from robot_contact_control.bringup.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    """Join a running controller_manager, or start one."""
    return describe_launch(
        "hardware",
        use_sim_time="false",
        planner="false",
        start_manager="false",
        manager_params_file="",
    )
