"""The supervisor's parameters."""

from robot_contact_control.parameters.parameter import Parameter as P

# fmt: off
RECOVERY = (
    P("recovery.enabled", True,
      "Recover from an unexpected contact. If false, the arm holds until a reset."),
    P("recovery.distance", 0.01, "How far the touched point backs off.", "m", 0.002, 0.1),
    P("recovery.speed", 0.05, "How quickly it backs off.", "m/s", 0.005, 0.25),
    P("recovery.max_retries", 3, "New plans for one goal, before the arm holds.", "", 0, 20),
    P("recovery.plan_timeout", 2.0, "How long to wait for a plan.", "s", 0.1, 60),
    P("recovery.goal_tolerance", 0.005, "How near to the goal a plan must end.", "m", 1e-4, 0.1),
)
# fmt: on
