"""The newest picture of an image topic."""

import io
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from sensor_msgs.msg import CompressedImage, Image

from robot_contact_control.errors import ContactControlError, RunError, unknown_name
from robot_contact_control.nodes.base.subscriptions import subscribe_to_stream
from robot_contact_control.nodes.clients.client import Client

Picture = NDArray[np.uint8]
# For each encoding, its bytes per pixel and where red, green and blue are among them.
_ENCODINGS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}


class ImageTopic:
    """A topic whose name ends in `/compressed` has `CompressedImage`s, and any other `Image`s."""

    def __init__(self, topic: str) -> None:
        self._client, self._topic = Client(), topic
        self._message: Any = None
        self._heard = -np.inf
        kind = CompressedImage if topic.endswith("/compressed") else Image
        try:
            subscribe_to_stream(self._client.node, kind, topic, self._take)
        except Exception as error:
            self.close()
            raise ContactControlError(f"{topic!r:.80} is no topic's name: {error}") from None

    def newest(self, oldest: float, timeout: float) -> Picture:
        """Return the newest picture as RGB. Wait if it came more than `oldest` seconds ago."""
        self._client.take()
        if not self._client.wait(lambda: time.monotonic() - self._heard <= oldest, timeout):
            raise RunError(
                f"no picture has come on {self._topic} for {timeout:g} s; is the camera's driver "
                "running, with the same ROS_DOMAIN_ID?"
            )
        return picture_of(self._message)

    def close(self) -> None:
        """Leave ROS."""
        self._client.close()

    def _take(self, message: Any) -> None:
        self._message, self._heard = message, time.monotonic()


def picture_of(message: Any) -> Picture:
    """Return an image message as rows of RGB pixels."""
    if isinstance(message, CompressedImage):
        try:
            with Pillow.open(io.BytesIO(message.data), formats=("JPEG", "PNG")) as image:
                return np.array(image.convert("RGB"))
        except (OSError, ValueError, Pillow.DecompressionBombError) as error:
            raise ContactControlError(f"the picture is no whole JPEG or PNG: {error}") from None
    if message.encoding not in _ENCODINGS:
        raise unknown_name("image encoding", message.encoding, _ENCODINGS)
    depth, order = _ENCODINGS[message.encoding]
    data, row = np.frombuffer(message.data, np.uint8), depth * message.width
    if not data.size or data.size != message.height * message.step or message.step < row:
        raise ContactControlError("the picture's data does not fit its height, width and step")
    pixels = data.reshape(message.height, -1)[:, :row].reshape(message.height, -1, depth)
    return np.ascontiguousarray(pixels[..., order])
