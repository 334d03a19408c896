"""Where the bundled arms, parameter files and scenarios are."""

import os
from functools import cache
from pathlib import Path

from robot_contact_control.errors import RunError

PACKAGE = "robot_contact_control"


@cache
def share_directory() -> Path:
    """Return the folder that holds `urdf`, `config` and `launch`: installed, or in a checkout."""
    for parent in Path(__file__).resolve().parents[1:]:
        for candidate in (parent, parent / "share" / PACKAGE):
            if (candidate / "package.xml").is_file() and (candidate / "urdf").is_dir():
                return candidate
    raise RunError(f"the data files of {PACKAGE} are missing; reinstall the package")


def parameter_file(name: str) -> str:
    """Return `name` if it is a file; else the bundled file of that name, such as fr3, if any."""
    bundled = share_directory() / "config" / f"{name}.yaml"
    is_profile = name.isidentifier() and not os.path.isfile(name) and os.path.isfile(bundled)
    return str(bundled) if is_profile else name
