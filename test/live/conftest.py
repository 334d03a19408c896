import os
from unittest import mock

import pytest

from robot_contact_control.nodes.launcher import isolate


@pytest.fixture(autouse=True, scope="module")
def private_domain():
    with mock.patch.dict(os.environ):
        isolate()
        yield
