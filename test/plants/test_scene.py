import json
from dataclasses import asdict

import pytest

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.scene import Body, Item, Peg, Scene

TABLE = {"name": "table", "shape": "box", "size": [1, 1, 0.1], "position": [0, 0, 0]}
CUBE = {"name": "cube", "size": [0.05] * 3, "position": [0, 0, 0]}


def test_values_are_normalised():
    ball = Body("ball", "sphere", 0.1, [1, 2, 3], orientation=[0, 0, 0, 2])
    assert (ball.size, ball.position, ball.orientation) == ((0.1,), (1, 2, 3), (0, 0, 0, 1))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": ""}, "needs a name"),
        ({"shape": "cilinder"}, "did you mean 'cylinder'"),
        ({"shape": "cylinder"}, "radius, length"),
        ({"size": [1, 1, 0]}, "size of body 'table'"),
        ({"position": [0, 0, float("nan")]}, "position"),
        ({"orientation": [0, 0, 0, 0]}, "non-zero quaternion"),
        ({"stiffness": "1e5"}, "stiffness"),
        ({"friction": -0.1}, "friction"),
        ({"damping_ratio": True}, "damping ratio"),
    ],
)
def test_bad_body_is_named(change, cause):
    with pytest.raises(ContactControlError, match=cause):
        Body(**TABLE | change)


def test_bad_scene_is_named():
    with pytest.raises(ContactControlError, match="two bodies named 'table'"):
        Scene([Body(**TABLE)] * 2)
    with pytest.raises(ContactControlError, match="list of bodies"):
        Scene([TABLE])
    with pytest.raises(ContactControlError, match="must be an Item"):
        Scene(item=CUBE)
    with pytest.raises(ContactControlError, match="a peg or an item"):
        Scene(peg=Peg(0.005, 0.02), item=Item(**CUBE))


@pytest.mark.parametrize(
    "change",
    [
        {"name": None},
        {"size": 0.05},
        {"position": [0, 0]},
        {"orientation": [0] * 4},
        {"mass": 0},
        {"friction": "0.5"},
        {"stiffness": float("inf")},
        {"adhesion": -1},
    ],
)
def test_bad_item_is_named(change):
    with pytest.raises(ContactControlError, match=next(iter(change))):
        Item(**CUBE | change)


def test_item_survives_json():
    assert Item(**json.loads(json.dumps(asdict(Item(**CUBE))))) == Item(**CUBE)
