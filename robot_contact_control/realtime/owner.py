"""Ties a process's life to that of the command that started it, however that command ends."""

import os
import signal
from pathlib import Path
from types import FrameType

VARIABLE = "CONTACT_CONTROL_OWNER"
_START_TIME = 19  # its place among the fields after the command's name in /proc/PID/stat


def identity(pid: int) -> str | None:
    """Return a text that no other process will ever have, or None if this one has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return None
    return None if fields[0] in (b"Z", b"X") else f"{pid}:{int(fields[_START_TIME])}"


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
