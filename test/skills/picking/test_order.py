"""The task file."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.scene import Body
from robot_contact_control.skills.picking.order import Order, load_order

PAGE = Path(__file__).parents[3] / "docs" / "pick_and_place.md"
EXAMPLE = re.search(r"```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]


def test_the_manuals_example_reads_the_same_as_windows_saves_it(tmp_path):
    path = tmp_path / "my task.yaml"
    path.write_bytes(EXAMPLE.replace("0.1}", "1e-1}").replace("\n", "\r\n").encode("utf-8-sig"))
    order = load_order(str(path))
    assert order == load_order(EXAMPLE)
    assert (order.size, order.mass, len(order.obstacles)) == ((0.05,) * 3, 0.1, 1 + 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "task.file is not set"),
        ("no-such-file.yaml", "no-such-file.yaml"),
        ("{item: {size: 0.05, mass: 0.1}}", "lacks place"),
        ("{item: {size: 50, mass: 0.1}, place: [0, 0, 0]}", r"item.size\[0\] is 50"),
        ("{item: cube, place: [0, 0, 0]}", "item must look like"),
        ("{item: {size: 0.05, mass: 0.1}, place: [0, 0, 0], obstacle: []}", "obstacles"),
        ("{item: {size: 0.05, mass: 0.1}, place: [0, 0, 0], obstacles: [{name: a}]}", "shape"),
        ("{format_version: 2}", "format_version"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(ContactControlError, match=cause):
        load_order(text)


LENGTHS = st.tuples(*[st.floats(0.002, 1)] * 3)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(LENGTHS, st.floats(1e-3, 100), LENGTHS, st.text(min_size=1, max_size=20))
def test_an_order_survives_its_text(size, mass, place, name):
    order = Order(size, mass, place, size, (Body(name, "box", size, place),))
    assert load_order(order.to_text()) == order
