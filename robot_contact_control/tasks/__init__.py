"""What an arm does above the control cycle: recovery and planning. No ROS."""
