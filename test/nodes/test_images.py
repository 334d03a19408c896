import io

import numpy as np
import pytest
from PIL import Image as Pillow
from sensor_msgs.msg import CompressedImage, Image

from robot_contact_control import ContactControlError
from robot_contact_control.nodes.clients.images import picture_of

RGB = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)


def raw(pixels, encoding, padding=0):
    rows = np.pad(pixels.reshape(2, -1), ((0, 0), (0, padding)))
    return Image(height=2, width=3, step=rows.shape[1], encoding=encoding, data=rows.tobytes())


def png():
    Pillow.fromarray(RGB).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_every_encoding_gives_rgb():
    for message in (
        raw(RGB, "rgb8", padding=3),
        raw(RGB[..., ::-1], "bgr8"),
        raw(RGB[..., [0, 1, 2, 0]], "rgba8"),
        raw(RGB[..., [2, 1, 0, 0]], "bgra8"),
        CompressedImage(data=png()),
    ):
        assert np.array_equal(picture_of(message), RGB)
    assert np.array_equal(picture_of(raw(RGB[..., 0], "mono8")), RGB[..., [0, 0, 0]])


def test_a_picture_that_cannot_be_read_is_refused():
    for message, cause in (
        (raw(RGB, "16UC1"), "rgb8"),
        (raw(RGB, "rgba8"), "does not fit"),
        (Image(encoding="rgb8"), "does not fit"),
        (CompressedImage(data=png()[:45]), "no whole"),
    ):
        with pytest.raises(ContactControlError, match=cause):
            picture_of(message)
