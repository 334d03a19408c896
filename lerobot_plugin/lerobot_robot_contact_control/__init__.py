"""The LeRobot plugin. Importing it registers its robot, teleoperators and cameras.

LeRobot looks here for the class that is named as its configuration is, less `Config`.
"""

from lerobot_robot_contact_control.cameras import (
    SimulatedCamera,
    SimulatedCameraConfig,
    TopicCamera,
    TopicCameraConfig,
)
from lerobot_robot_contact_control.demonstrator import Wiper, WiperConfig
from lerobot_robot_contact_control.leader import LeaderArm, LeaderArmConfig
from lerobot_robot_contact_control.robot import ContactControl, ContactControlConfig

__all__ = [
    "ContactControl",
    "ContactControlConfig",
    "LeaderArm",
    "LeaderArmConfig",
    "SimulatedCamera",
    "SimulatedCameraConfig",
    "TopicCamera",
    "TopicCameraConfig",
    "Wiper",
    "WiperConfig",
]
