"""`commission` from nothing but a running driver: ros2_control's mock hardware."""

import json
import subprocess
import sys

import pytest
import yaml
from full_ros.launched import Launch
from full_ros.test_hardware_launch import ARM, claims, mock_urdf, vendor
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from robot_contact_control.parameters.files import read_parameter_file

pytestmark = [pytest.mark.full_ros, pytest.mark.live, pytest.mark.usefixtures("sourced")]


def test_it_finds_what_mock_hardware_has_and_says_what_it_lacks(tmp_path):
    file, kind = tmp_path / "arm.yaml", "joint_state_broadcaster/JointStateBroadcaster"
    command = [sys.executable, "-m", "robot_contact_control.cli", "commission", "--json"]
    command += ["--out", file, "--namespace", "cell", "--set", "limits.node_timeout=10"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    urdf = mock_urdf(["position", "effort"])
    with vendor(tmp_path, urdf, ARM.joint_names, "cell", broadcasts=False) as client:
        silent = subprocess.run(command, capture_output=True, text=True)
        assert silent.returncode == 1 and "joint_state_broadcaster" in silent.stderr

        typed = [Parameter("states.type", value=kind).to_parameter_msg()]
        client.call("controller_manager/set_parameters", SetParameters, parameters=typed)
        spawner = ["ros2", "run", "controller_manager", "spawner", "states"]
        subprocess.run([*spawner, "-c", "/cell/controller_manager"], check=True, timeout=120)
        with subprocess.Popen(command, text=True, **pipes) as process:
            assert any("hardware.launch.py" in line for line in process.stderr)
            with Launch("hardware.launch.py", params_file=file, namespace="cell"):
                result, said = process.communicate("yes\n" * 2, timeout=400)
                assert process.returncode == 0, said
                assert set(claims(client)) == {"holder"}

    codes = {finding["code"] for finding in json.loads(result)["findings"]}
    assert {"delay", "effort_unusable", "sensor_weightless"} <= codes
    values = read_parameter_file(file)["contact_controller"]
    assert values["robot.command_interface"] == "position" and values["robot.delay"] <= 0.002
    link = yaml.safe_load(file.read_text())["/**/manager_link"]["ros__parameters"]
    assert link == {"hardware.sensor": "wrist"}
