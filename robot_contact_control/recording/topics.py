"""The topics of our recordings, and the description of the cycle's fields that each one carries."""

from dataclasses import dataclass

FORMAT_VERSION = 1

JOINT_STATES = "/joint_states"
EXTERNAL_WRENCH = "/external_wrench"
SENSOR_WRENCH = "/ft_sensor_wrench"
EVENTS = "/contact_events"
DESCRIPTION = "/robot_description"
TRANSFORMS = "/tf"
STATIC_TRANSFORMS = "/tf_static"
OWN = "/contact_control/"
FORMAT = f"{OWN}format"
CYCLE = f"{OWN}cycle"
PARAMETERS = f"{OWN}parameters"
NOTES = f"{OWN}notes"
MARKS = f"{OWN}marks"
INCIDENTS = f"{OWN}incidents"
LOST = f"{OWN}lost"
SIGNALS = f"{OWN}signals/"
LATCHED = (DESCRIPTION, STATIC_TRANSFORMS, FORMAT, PARAMETERS)

# Signals that the report knows.
TRUE_FORCE = "true_force"
OBJECT_POSE = "object_pose"
TRACKED_POSE = "tracked_pose"  # where the object is believed to be
LOOP_TIMING = "loop_timing"  # late cycles so far, then the mean and the worst compute time in s


@dataclass(frozen=True)
class Format:
    """The first message of a recording, as JSON. It makes the recording independent of the code."""

    format_version: int
    joint_names: list[str]
    fields: dict[str, list[int]]  # each field's first index in a cycle's array, and its length
    codes: dict[str, dict[str, str]]  # for fields such as `mode`: the name of each value
