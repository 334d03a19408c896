"""The parameters of the supervisor and the planner."""

from robot_contact_control.parameters.parameter import Parameter as P
from robot_contact_control.parameters.picking_schema import CAMERA, TASK

# fmt: off
RECOVERY = (
    P("recovery.enabled", True,
      "Back off from an unexpected contact, and go on slowly. If false, hold until a reset."),
    P("recovery.distance", 0.01, "How far the touched point backs off.", "m", 0.002, 0.1),
    P("recovery.speed", 0.05, "The speed of backing off.", "m/s", 0.005, 0.25),
    P("recovery.max_retries", 3, "Hits at different places that are recovered from, for one goal.",
      "", 0, 20),
    P("recovery.plan_timeout", 2.0, "How long to wait for a plan.", "s", 0.1, 60),
    P("recovery.plan_attempts", 2, "How many times to ask for a plan that does not come.",
      "", 1, 10),
    P("recovery.goal_tolerance", 0.005, "How near to the goal a plan must end.", "m", 1e-4, 0.1),
)
PLANNER = (
    P("planner.clearance", 0.025, "The distance kept from obstacles.", "m", 0.002, 0.5),
    P("planner.speed", 0.2, "The tool's highest speed.", "m/s", 0.005, 2),
    P("planner.acceleration", 1.0, "The tool's highest acceleration.", "m/s²", 0.05, 20),
    P("planner.angular_speed", 1.0, "The tool's highest turning speed.", "rad/s", 0.02, 6),
    P("planner.max_checks", 9000, "Collision checks after which the search gives up.",
      "", 0, 1_000_000),
    P("planner.seed", 0, "The seed of the search.", "", 0, 2**31 - 2),
)
# fmt: on

SUPERVISOR = (*RECOVERY, *TASK, *CAMERA)
