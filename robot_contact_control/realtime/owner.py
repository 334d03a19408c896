"""Ties a process's life to that of the command that started it, however that command ends."""

import faulthandler
import os
import signal
import threading
from types import FrameType

VARIABLE = "CONTACT_CONTROL_OWNER"
EXIT_TIME = 10.0  # s
_START_TIME = 19  # among `status_fields`


def status_fields(pid: int) -> list[str]:
    """Return the fields of /proc/PID/stat from the state on; none if there is no such process."""
    try:
        # The loop calls this. pathlib interns each name, and so now and then makes Python rebuild
        # its table of interned strings, which takes longer than a cycle.
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read().rpartition(b")")[2].decode().split()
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


class ExitDeadline:
    """Ends the process `seconds` after a signal or `start`, even if its threads hang.

    It then prints where each one stands, and exits with 1. Create it in the main thread.
    """

    def __init__(self, seconds: float = EXIT_TIME) -> None:
        self._seconds, self._started = seconds, False
        # Python's own handlers wait for the main thread, which may be the one that hangs.
        self._signals, sender = os.pipe()
        os.set_blocking(sender, False)
        signal.set_wakeup_fd(sender, warn_on_full_buffer=False)
        threading.Thread(target=self._await_signal, name="exit deadline", daemon=True).start()

    def start(self) -> None:
        """Start the time, unless it already runs."""
        if not self._started:
            self._started = True
            faulthandler.dump_traceback_later(self._seconds, exit=True)

    def _await_signal(self) -> None:
        while os.read(self._signals, 1)[0] not in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            pass
        self.start()
