"""The parameters that exist only under ROS. Importing this does not load rclpy."""

from enum import IntEnum

from robot_contact_control.parameters.parameter import Parameter as P
from robot_contact_control.parameters.schema import CONTROLLER, DETECTOR, ROBOT, SENSOR
from robot_contact_control.parameters.supervisor_schema import PLANNER, SUPERVISOR


class HostKind(IntEnum):
    """What runs the cycle."""

    MUJOCO = 0
    GAZEBO = 1
    FRANKA = 2
    EXTERNAL = 3


class GripperKind(IntEnum):
    """How a gripper's action grasps."""

    STANDARD = 0
    FRANKA_HAND = 1


# fmt: off
HOSTING = (
    P("host", "mujoco",
      "What runs the cycle: our loop process on this plant, or the ros2_control plugin "
      "(external).", choices=HostKind, fixed=True),
    P("host_address", "", "The arm's network address, for host franka.", fixed=True),
    P("autostart", False, "Activate at the start. True by default for host mujoco and gazebo.",
      fixed=True),
    P("simulation", "", "The simulated plant as a YAML mapping, as in '{kind: ideal, seed: 3}'.",
      fixed=True),
    P("gripper_action", "", "The gripper's GripperCommand or ParallelGripperCommand action.",
      fixed=True),
    P("gripper_scale", 1.0, "Change of that action's position per metre of width.",
      "", -1000, 1000, fixed=True),
    P("gripper_offset", 0.0, "That action's position for closed fingers.", "", -1000, 1000,
      fixed=True),
    P("gripper_stroke", 1.0, "The widest opening that target_grip commands.",
      "m", 0.001, 1, fixed=True),
    P("gripper_kind", "standard", "How that action grasps.", choices=GripperKind, fixed=True),
    P("gripper_joint", "",
      "The joint that reports the gripper's position. It replaces gripper_state.", fixed=True),
    P("gripper_topic", "joint_states", "The JointState topic of gripper_joint.", fixed=True),
)
HARDWARE = (
    P("hardware.manager", "controller_manager",
      "The controller_manager's node, relative to the namespace.", fixed=True),
    P("hardware.sensor", "",
      "A ros2_control sensor with force.x to torque.z. It is claimed at each activation."),
    P("hardware.position_with_effort", False,
      "At each activation, claim the positions too, and write the measured ones. KUKA's driver "
      "always gets them."),
)
PUBLISHING = (
    P("publish_rate", 50.0, "Rate of the state topics. Events wait up to one such period.",
      "Hz", 20, 500, fixed=True),
)
RECORDING = (
    P("record.enabled", False, "Record every cycle, to a new file each time this is turned on."),
    P("record.directory", "",
      "The folder for recordings and saved faults; empty for contact_control in ROS_HOME."),
)
LEARNING = (
    P("policy.file", "", "The policy that the policy node runs: a file, or bundled.", fixed=True),
)
# fmt: on

EVERY_PARAMETER = (
    *CONTROLLER,
    *DETECTOR,
    *SUPERVISOR,
    *PLANNER,
    *HOSTING,
    *HARDWARE,
    *PUBLISHING,
    *RECORDING,
    *LEARNING,
)
# A driver's conventions may change while the controller is inactive. No other fixed one may.
START_ONLY = frozenset(p.name for p in EVERY_PARAMETER if p.fixed and p not in (*ROBOT, *SENSOR))
