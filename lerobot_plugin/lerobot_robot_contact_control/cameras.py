"""Two cameras beside LeRobot's own: a ROS image topic, and a view of the simulation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from lerobot.cameras import Camera, CameraConfig
from lerobot.utils.decorators import check_if_already_connected, check_if_not_connected
from numpy.typing import NDArray
from PIL import Image

from robot_contact_control.arrays import as_vector
from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes.launcher import require_ros
from robot_contact_control.robot.robot import Robot

Picture = NDArray[np.uint8]
_FIRST_PICTURE_TIME = 10.0  # s, discovery included
_OLDEST = 3  # frames


@CameraConfig.register_subclass("contact_control_topic")
@dataclass(kw_only=True)
class TopicCameraConfig(CameraConfig):
    """Pictures are scaled to the width and the height."""

    # Of sensor_msgs/Image, or of CompressedImage if its name ends in /compressed.
    topic: str = "image_raw"


class TopicCamera(Camera):
    """A camera that has fallen silent raises, so that no policy acts on an old picture."""

    def __init__(self, config: TopicCameraConfig) -> None:
        super().__init__(config)
        self.config = config
        self._topic: Any = None

    @property
    def is_connected(self) -> bool:
        """Whether it is subscribed."""
        return self._topic is not None

    @staticmethod
    def find_cameras() -> list[dict[str, Any]]:
        """Return none: `ros2 topic list` shows them."""
        return []

    @check_if_already_connected
    def connect(self, warmup: bool = True) -> None:
        """Subscribe, and with `warmup` wait for a picture."""
        require_ros()
        from robot_contact_control.nodes.clients.images import ImageTopic

        self._topic = ImageTopic(self.config.topic)
        try:
            if warmup:
                self.async_read(1e3 * _FIRST_PICTURE_TIME)
        except BaseException:
            self.disconnect()
            raise

    def read(self) -> Picture:
        """Return the newest picture."""
        return self.async_read()

    @check_if_not_connected
    def async_read(self, timeout_ms: float = 200) -> Picture:
        """Return the newest picture. If that is three frames old, wait so long for another."""
        picture = self._topic.newest(_OLDEST / (self.fps or 30), timeout_ms / 1e3)
        size = self.width or picture.shape[1], self.height or picture.shape[0]
        return np.array(Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR))

    @check_if_not_connected
    def disconnect(self) -> None:
        """Unsubscribe."""
        topic, self._topic = self._topic, None
        topic.close()


@CameraConfig.register_subclass("contact_control_sim")
@dataclass(kw_only=True)
class SimulatedCameraConfig(CameraConfig):
    """Both points are relative to where the tool starts, in metres on base axes."""

    position: list[float] = field(default_factory=lambda: [0.25, 0.0, 0.1])
    target: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])


class SimulatedCamera(Camera):
    """It stands still in the scene of the robot that it belongs to, and needs no display."""

    def __init__(self, config: SimulatedCameraConfig) -> None:
        super().__init__(config)
        self._points = [as_vector(n, getattr(config, n), 3) for n in ("position", "target")]
        self._connected = False
        self._plant: Any = None

    @property
    def is_connected(self) -> bool:
        """Whether it gives pictures."""
        return self._connected

    @staticmethod
    def find_cameras() -> list[dict[str, Any]]:
        """Return none."""
        return []

    @check_if_already_connected
    def connect(self, warmup: bool = True) -> None:
        """Begin."""
        self._connected = True

    def watch(self, robot: Robot) -> None:
        """Look at this simulated robot from now on."""
        from robot_contact_control.plants.mujoco.pictures import PictureTaker

        self._plant = plant = vars(robot.link)["plant"]
        position, target = robot.state.reference_position + self._points
        size = self.height, self.width
        self._taker = PictureTaker(plant.arm, plant.scene, position, target, size)

    @check_if_not_connected
    def read(self) -> Picture:
        """Return a picture of the present moment."""
        if self._plant is None:
            raise ContactControlError("this camera works only in a robot of type contact_control")
        return self._taker.take(self._plant.truth())

    def async_read(self, timeout_ms: float = 200) -> Picture:
        """Return a picture of the present moment."""
        return self.read()

    @check_if_not_connected
    def disconnect(self) -> None:
        """End."""
        self._connected, self._plant = False, None
