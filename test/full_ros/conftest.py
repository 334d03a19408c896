"""These tests need a sourced ROS 2 Jazzy with ros2_control and colcon; some, Gazebo too."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from plugin_driver import PLUGIN, REPOSITORY

from robot_contact_control.nodes.launcher import isolate
from robot_contact_control.realtime.library import object_code


def pytest_runtest_setup(item):
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    has_plugin = any(Path(prefix, "share", "gz_ros2_control").is_dir() for prefix in prefixes)
    if item.get_closest_marker("gazebo") and not (has_plugin and shutil.which("gz")):
        pytest.skip("needs Gazebo's `gz` and gz_ros2_control")


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """Build both packages, and return the installation. A kept folder makes that quicker."""
    if not (find_spec("colcon") and find_spec("launch_ros") and find_spec("controller_manager")):
        pytest.skip("needs a full ROS 2 installation")
    folder = Path(os.environ.get("CONTACT_CONTROL_WORKSPACE") or tmp_path_factory.mktemp("ws"))
    command = [sys.executable, "-m", "colcon", "build", "--paths", REPOSITORY, PLUGIN]
    subprocess.run([*command, "--cmake-args", "-DBUILD_TEST_TOOLS=ON"], cwd=folder, check=True)
    object_code()
    return folder / "install"


@pytest.fixture(scope="module")
def sourced(workspace, tmp_path_factory):
    """Source the workspace, in a ROS domain and a Gazebo partition of their own, on loopback."""
    script = ["bash", "-c", '. "$0" && env -0', workspace / "local_setup.bash"]
    listing = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    before = dict(os.environ)
    os.environ.update(entry.split("=", 1) for entry in listing.split("\0") if entry)
    isolate()
    os.environ["GZ_PARTITION"] = f"contact_control_test_{os.getpid()}"
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros_home"))
    yield workspace
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def program(sourced):
    name = "robot_contact_control_plugin"
    return sourced / name / "lib" / name / "driver"
