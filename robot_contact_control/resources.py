"""Where the bundled arms, parameter files and scenarios are."""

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
