"""What the plugin's teleoperators share: they give poses to the connected robot."""

from typing import Any

from lerobot.teleoperators import Teleoperator

from lerobot_robot_contact_control.features import AXES, POSITION
from lerobot_robot_contact_control.robot import ContactControl
from robot_contact_control.errors import ContactControlError


class PoseTeleoperator(Teleoperator):
    """It reads the follower itself, since LeRobot's commands never call `send_feedback`."""

    @property
    def follower(self) -> ContactControl:
        """The one connected robot of type `contact_control`."""
        robots = list(ContactControl.connected)
        if len(robots) != 1 or robots[0].config.action != "pose":
            raise ContactControlError(
                f"{self.name} needs exactly one connected robot of type contact_control, with "
                "--robot.action=pose"
            )
        return robots[0]

    @property
    def action_features(self) -> dict[str, type]:
        """The pose's names. The follower's stiffness and gripper follow, if it has them."""
        return dict.fromkeys(POSITION + AXES, float)

    @property
    def feedback_features(self) -> dict[str, type]:
        """None."""
        return {}

    @property
    def is_calibrated(self) -> bool:
        """True."""
        return True

    def calibrate(self) -> None:
        """Do nothing."""

    def configure(self) -> None:
        """Do nothing."""

    def send_feedback(self, feedback: dict[str, Any]) -> None:
        """Do nothing."""
