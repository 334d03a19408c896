"""What the launch files do. This needs a full ROS 2 installation."""
