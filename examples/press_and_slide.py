"""Find a table, press on it with 10 N and slide along it, from a loop of your own. Needs no ROS."""

from robot_contact_control import Controller
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.scene import Body, Scene

# A simulated arm stands in for your driver. Its tool starts 5 cm above the table.
ARM = BUNDLED_ARMS["arm6"]
arm = MujocoPlant(
    load_arm(ARM.path, ARM.tool_frame),
    ARM.home,
    armature=ARM.armature,
    scene=Scene([Body("table", "box", size=(0.4, 0.4, 0.1), position=(0.5, 0, 0.2))]),
    imperfections=draw("realistic", seed=0, n=6),
)
controller = Controller.from_urdf(ARM.path, "tool0", {"robot.armature": ARM.armature})


def run(seconds: float) -> None:
    """Close the loop for a while, then say how things stand."""
    for _ in range(round(seconds * 1000)):
        now = arm.read()
        out = controller.step(now.time, now.q, now.v, now.torque, now.wrench)
        if out.stop:
            arm.stop()
        else:
            arm.write(out.torque, out.position)
    print(f"{now.time:.1f} s: {out.phase}, {out.external_wrench[2]:.1f} N up, fault {out.fault}")


controller.activate(arm.read().q)
run(0.2)  # the sensor is zeroed meanwhile
controller.set_parameters({"approach.force": 10.0, "limits.speed": 0.1})
controller.approach(position=[0.5, 0.0, 0.25], direction=[0, 0, -1])
run(3.0)
controller.set_target(position=[0.5, 0.05, 0.25])
run(2.0)
controller.set_target(position=[0.5, 0.05, 0.3], wrench=[0] * 6)
run(1.5)
