"""Reads a launch's arguments from standard input, and prints its processes. Both are JSON."""

import json
import sys
from dataclasses import asdict

from robot_contact_control.bringup.arguments import Arguments
from robot_contact_control.bringup.gazebo import gazebo
from robot_contact_control.bringup.hardware import hardware
from robot_contact_control.bringup.mujoco import mujoco
from robot_contact_control.errors import ContactControlError
from robot_contact_control.executables import BAD_INPUT

KINDS = {"gazebo": gazebo, "hardware": hardware, "mujoco": mujoco}


def main() -> int:
    """Plan the kind of launch that the first argument names."""
    try:
        plan = KINDS[sys.argv[1]](Arguments(json.load(sys.stdin)))
    except ContactControlError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    print("\n" + json.dumps([asdict(process) for process in plan]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
