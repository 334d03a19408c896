"""The URDF that goes with a simulated arm."""

from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import pinocchio as pin

from robot_contact_control.arrays import Array
from robot_contact_control.model.arm import Arm


def simulated_urdf(arm: Arm, control: Element | None = None) -> str:
    """Return the URDF with `control` in place of any driver, and only the chain's joints moving.

    Nobody publishes the state of the others, so RViz could not draw them.
    """
    robot = fromstring(arm.urdf)
    for driver in robot.findall("ros2_control"):
        robot.remove(driver)
    for joint in robot.findall("joint"):
        if joint.get("name") not in arm.joint_names and joint.get("type") != "fixed":
            _lock(joint, arm)
    if control is not None:
        robot.append(control)
    return tostring(robot, encoding="unicode")


def gazebo_control(arm: Arm, start: Array, command_interface: str, sensor: str) -> Element:
    """Return the `<ros2_control>` tag for gz_ros2_control. `sensor` is the world's, or empty."""
    control = Element("ros2_control", name="gazebo", type="system")
    SubElement(SubElement(control, "hardware"), "plugin").text = "gz_ros2_control/GazeboSimSystem"
    for name, position in zip(arm.joint_names, start, strict=True):
        joint = SubElement(control, "joint", name=name)
        SubElement(joint, "command_interface", name=command_interface)
        state = SubElement(joint, "state_interface", name="position")
        SubElement(state, "param", name="initial_value").text = repr(float(position))
        SubElement(joint, "state_interface", name="velocity")
    if sensor:
        wrist = SubElement(control, "sensor", name=sensor)
        for name in (f"{half}.{axis}" for half in ("force", "torque") for axis in "xyz"):
            SubElement(wrist, "state_interface", name=name)
    return control


def _lock(joint: Element, arm: Arm) -> None:
    """Fix a joint where the arm's model has it."""
    parent, child = (
        arm.model.frames[arm.model.getFrameId(end.attrib["link"], pin.FrameType.BODY)].placement
        for end in (*joint.findall("parent"), *joint.findall("child"))
    )
    for part in [part for part in joint if part.tag not in ("parent", "child")]:
        joint.remove(part)
    placement = parent.actInv(child)
    xyz, rpy = placement.translation, pin.rpy.matrixToRpy(placement.rotation)
    joint.set("type", "fixed")
    SubElement(joint, "origin", xyz=_words(xyz), rpy=_words(rpy))


def _words(values: Array) -> str:
    return " ".join(map(repr, values.tolist()))
