"""Ties a process's life to that of the command that started it, however that command ends."""

import os
import signal
from pathlib import Path
from types import FrameType

VARIABLE = "CONTACT_CONTROL_OWNER"
_START_TIME = 19  # among `status_fields`


def status_fields(pid: int) -> list[str]:
    """Return the fields of /proc/PID/stat from the state on; none if there is no such process."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return []


def identity(pid: int) -> str | None:
    """Return a text that no other process will ever have, or None if this one has ended."""
    fields = status_fields(pid)
    return f"{pid}:{fields[_START_TIME]}" if fields and fields[0] not in "ZX" else None


class Lifetime:
    """Says when to end: after SIGINT, SIGTERM or SIGHUP, or once the owner is gone.

    The owner is the process whose `identity` is in the environment, if there is one.
    """

    def __init__(self) -> None:
        self.owner = os.environ.get(VARIABLE, "")
        self.signalled = False
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._on_signal)

    def is_over(self) -> bool:
        """Check both causes. This reads a file: call it a few times a second."""
        orphaned = bool(self.owner) and identity(int(self.owner.partition(":")[0])) != self.owner
        return self.signalled or orphaned

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.signalled = True
