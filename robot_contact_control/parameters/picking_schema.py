"""The supervisor's parameters for pick-and-place."""

from enum import IntEnum

from robot_contact_control.parameters.parameter import Parameter as P


class GraspKind(IntEnum):
    """How the pads meet a box."""

    AUTO = 0
    FACES = 1
    EDGES = 2


# fmt: off
TASK = (
    P("task.file", "", "The task file's path, or its text. It is read at each start."),
    P("task.grasp", "auto", "By two faces or by two edges; auto prefers faces.", choices=GraspKind),
    P("task.grip", 5.0, "Each finger's usual force.", "N", 0.1, 1000),
    P("task.speed", 0.2, "The tool's highest speed.", "m/s", 0.005, 2),
    P("task.acceleration", 2.0, "The tool's top acceleration. The contact budget may lower it.",
      "m/s²", 0.1, 20),
    P("task.lift", 0.08, "Height above the grasp at which the approach and the lift end.",
      "m", 0.02, 1),
    P("task.release_height", 0.01, "Height of the item above the bin's floor when it is released.",
      "m", 0, 0.5),
    P("task.tolerance", 0.001, "How near to its goal the tool must be to grasp or release.",
      "m", 1e-4, 0.02),
    P("task.force_limit", 20.0, "A larger force while grasping or releasing stops the task.",
      "N", 1, 2000),
    P("task.max_retries", 2, "Further grasps after a drop or a miss.", "", 0, 20),
    P("task.hand.opening", 0.08, "Distance between the open pads.", "m", 0.005, 1),
    P("task.hand.pad", 0.02, "Side of each square pad. The pads end at the tool point.",
      "m", 0.002, 0.2),
    P("task.hand.finger_length", 0.07, "Distance from the palm to the tool point.", "m", 0.01, 1),
)
CAMERA = (
    P("camera.frame", "camera",
      "The camera's frame. If the URDF has it, the URDF gives the camera's pose.", fixed=True),
    P("camera.position", (0.06, 0.0, -0.1), "The camera's position, in the tool frame.",
      "m", -2, 2, 3, fixed=True),
    P("camera.orientation", (0.0, 0.0, 0.0, 1.0),
      "The camera's orientation in the tool frame, as x y z w.", "", -1, 1, 4, fixed=True),
    P("camera.slip_threshold", 0.0023, "Travel of the item in the hand that counts as slip.",
      "m", 1e-4, 0.1),
    P("camera.tolerance", 0.015,
      "How far camera_pose may differ from the pose that the joints give.", "m", 1e-4, 1),
    P("camera.timeout", 3.0, "How long the task goes on without seeing the item.", "s", 0.1, 600),
)
# fmt: on
