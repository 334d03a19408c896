"""Short texts that change whenever results would."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_NOT_IN_TRIALS = ("bench", "bringup", "calibration", "cli", "lab", "nodes", "preflight")
_LIBRARIES = ("mujoco", "numpy", "ompl", "pin", "ruckig", "scipy")


def digest(content: str | bytes) -> str:
    """Return a hash short enough to show."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:12]


@cache
def software() -> str:
    """Name the source that a trial runs, and the versions of the libraries under it."""
    names = sorted(path.relative_to(_PACKAGE) for path in _PACKAGE.rglob("*.py"))
    source = [
        (_PACKAGE / name).read_bytes() for name in names if name.parts[0] not in _NOT_IN_TRIALS
    ]
    return ", ".join([f"source {digest(b''.join(source))}", *map(_versioned, _LIBRARIES)])


def _versioned(library: str) -> str:
    try:
        return f"{library} {metadata.version(library)}"
    except metadata.PackageNotFoundError:  # as when ROS provides it
        return library
