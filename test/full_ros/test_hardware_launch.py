"""hardware.launch.py on ros2_control's mock hardware, whose states mirror its commands."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import yaml
from full_ros.launched import Launch, ros2
from model.arm_descriptions import bundled

from robot_contact_control.kernels.codes import Fault

pytest.importorskip("controller_manager_msgs")
from controller_manager_msgs.srv import ListControllers, SwitchController
from std_srvs.srv import Trigger

from robot_contact_control.nodes.client import Client
from robot_contact_control.nodes.messages import pose_message

pytestmark = [pytest.mark.full_ros, pytest.mark.live, pytest.mark.usefixtures("sourced")]

ARM, HOME, _ = bundled("arm7")


def state(name, value=0.0):
    initial = f'<param name="initial_value">{value}</param>'
    return f'<state_interface name="{name}">{initial}</state_interface>'


def mock_urdf(commands):
    shared = "".join(f'<command_interface name="{kind}"/>' for kind in commands)
    shared += state("velocity") + state("effort")
    joints = "".join(
        f'<joint name="{name}">{shared}{state("position", q)}</joint>'
        for name, q in reversed(list(zip(ARM.joint_names, HOME, strict=True)))
    )
    wrench = "".join(state(f"{half}.{axis}") for half in ("force", "torque") for axis in "xyz")
    control = (
        '<ros2_control name="mock" type="system">'
        "<hardware><plugin>mock_components/GenericSystem</plugin></hardware>"
        f'{joints}<sensor name="wrist">{wrench}</sensor></ros2_control>'
    )
    return ARM.urdf.replace("</robot>", f"{control}</robot>")


def written(path, text):
    path.write_text(text if isinstance(text, str) else yaml.safe_dump(text))
    return path


def position_profile(folder, **more):
    values = {"robot.tool_frame": "tool0", "robot.command_interface": "position"}
    values |= {
        "mode": "admittance",
        "admittance.stiffness": [500.0] * 6,
        "hardware.sensor": "wrist",
    }
    return written(folder / "arm.yaml", {"/**": {"ros__parameters": values | more}})


@contextmanager
def vendor(folder, urdf, namespace):
    manager = {"update_rate": 500, "holder": {"type": "robot_contact_control/Holder"}}
    claims = {"interfaces": [f"{joint}/position" for joint in ARM.joint_names]}
    sections = {"/**/controller_manager": manager, "/**/holder": claims}
    parameters = {node: {"ros__parameters": values} for node, values in sections.items()}
    with (
        Launch(
            Path(__file__).with_name("vendor.launch.py"),
            urdf=written(folder / "vendor.urdf", urdf),
            parameters=written(folder / "vendor.yaml", parameters),
            namespace=namespace,
        ) as launch,
        Client(namespace) as client,
    ):
        launch.wait(lambda: "Configured and activated" in launch.log, "the vendor's controller")
        yield client


def claims(client):
    reply = client.call("controller_manager/list_controllers", ListControllers)
    return {c.name: set(c.claimed_interfaces) for c in reply.controller if c.claimed_interfaces}


def test_it_joins_a_vendors_manager_and_gives_the_arm_back(tmp_path):
    urdf = mock_urdf(["position", "effort"]).replace('"base_link"', '"lbr_link_0"')
    urdf = urdf.replace('"tool0"', '"lbr_link_ee"').replace('effort="150"', 'effort="200"')
    with (
        vendor(tmp_path, urdf.replace('effort="28"', 'effort="200"'), "lbr") as client,
        Launch("hardware.launch.py", params_file="iiwa", namespace="lbr") as launch,
    ):
        launch.attach()
        client.sleep(3)
        assert set(claims(client)) == {"holder"} and launch.shared.block.written == 0
        for leave in (lambda: launch.lifecycle("deactivate"), launch.interrupt):
            launch.lifecycle("activate")
            launch.wait_until_held()
            both = {f"{j}/{kind}" for j in ARM.joint_names for kind in ("position", "effort")}
            assert claims(client) == {"contact_host": both}
            assert launch.shared.block.timing.period == pytest.approx(0.002)
            assert abs(launch.output.torque).max() < 0.1  # this arm adds gravity itself
            leave()
            assert client.wait(lambda: set(claims(client)) == {"holder"}, 60)
        assert not launch.shared.path.exists()


def test_a_missing_interface_is_named_and_the_vendor_keeps_the_arm(tmp_path):
    profile = position_profile(tmp_path, **{"hardware.sensor": "wirst"})
    with (
        vendor(tmp_path, mock_urdf(["position"]), "ur") as client,
        Launch("hardware.launch.py", params_file=profile, namespace="ur") as launch,
    ):
        launch.attach()
        launch.lifecycle("activate")
        launch.wait(lambda: "did you mean 'wrist/force.x'" in launch.log, "the refusal")
        assert "inactive" in ros2("lifecycle", "get", "/ur/contact_controller")
        assert set(claims(client)) == {"holder"}


def test_it_starts_a_manager_and_moves_an_arm_that_takes_positions(tmp_path):
    arguments = {
        "params_file": position_profile(tmp_path),
        "description": written(tmp_path / "arm.urdf", mock_urdf(["position"])),
    }
    with Launch("hardware.launch.py", start_manager="true", **arguments) as launch, Client() as c:
        launch.attach()
        launch.lifecycle("activate")
        launch.wait_until_held()
        assert launch.output.has_sensor
        goal = [0.53, 0.02, 0.3]
        c.publish("target_pose", pose_message(goal, launch.output.tool_orientation, "", 0.0))
        launch.wait(lambda: np.allclose(launch.output.tool_position, goal, atol=1e-3), "the goal")
        launch.wait(lambda: "effort feedback is all zero" in launch.log, "the diagnosis")

        # As when a UR's program stops and starts again.
        for field in ("deactivate_controllers", "activate_controllers"):
            fields = {field: ["contact_host"], "strictness": SwitchController.Request.STRICT}
            assert c.call("controller_manager/switch_controller", SwitchController, **fields).ok
        launch.wait_until_held()
        assert launch.output.fault == Fault.STALE_STATE
        np.testing.assert_allclose(launch.output.tool_position, goal, atol=1e-3)
        assert c.call("contact_controller/reset", Trigger).success


def test_with_nobody_to_take_the_arm_back_it_stays_held_until_the_next_launch(tmp_path):
    arguments = {"params_file": position_profile(tmp_path), "namespace": "fr3"}
    with vendor(tmp_path, mock_urdf(["position"]), "fr3") as client:
        idle = {"deactivate_controllers": ["holder"], "strictness": SwitchController.Request.STRICT}
        assert client.call("controller_manager/switch_controller", SwitchController, **idle).ok
        with Launch("hardware.launch.py", **arguments) as launch:
            launch.attach()
            launch.lifecycle("activate")
            launch.wait_until_held()
        assert set(claims(client)) == {"contact_host"}
        with Launch("hardware.launch.py", **arguments) as launch:
            launch.attach()
            launch.wait(lambda: "fault node_lost" in launch.log, "the diagnosis")
            assert client.call("contact_controller/reset", Trigger).success
            np.testing.assert_allclose(launch.run(0.5)["q"][-1, :7], HOME, atol=1e-4)
