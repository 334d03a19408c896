"""The host's tests again, through the built plugin's own `update()` and real interfaces."""

import pytest
from plugin.test_host import *  # noqa: F403

pytestmark = pytest.mark.full_ros
