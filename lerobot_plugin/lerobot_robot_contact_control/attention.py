"""What the plugin must notice by itself, because LeRobot does not tell a robot of it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from robot_contact_control.errors import ContactControlError

_PAUSE = 0.5  # s; a live arm takes 1 s of silence for a script that hangs
_LOOK = 0.05  # s


class Announcements(logging.Filter):
    """Hears the beginning and the end of an episode, which LeRobot's commands only log."""

    def __init__(self, begin: Callable[[str], None], end: Callable[[], None]) -> None:
        super().__init__()
        self._begin, self._end = begin, end
        logging.getLogger().addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        """Let every record through."""
        if isinstance(record.msg, str) and record.msg.startswith("Recording episode "):
            self._begin(record.msg.removeprefix("Recording "))
        elif record.msg == "Reset the environment":
            self._end()
        return True

    def close(self) -> None:
        """Stop listening."""
        logging.getLogger().removeFilter(self)


class Minder:
    """Calls `pause` from a thread once actions stop, as they do while LeRobot encodes a video.

    Hold `lock` around every use of the arm.
    """

    def __init__(self, pause: Callable[[], None]) -> None:
        self.lock, self._pause = threading.RLock(), pause
        self._acted: float | None = None
        self._ending = threading.Event()

    def start(self) -> None:
        """Start the thread."""
        self._ending = threading.Event()
        threading.Thread(target=self._watch, args=[self._ending], daemon=True).start()

    def note_action(self) -> None:
        """Call this after each action."""
        self._acted = time.monotonic()

    def close(self) -> None:
        """End the thread."""
        with self.lock:
            self._acted = None
            self._ending.set()

    def _watch(self, ending: threading.Event) -> None:
        while not ending.wait(_LOOK):
            with self.lock, suppress(ContactControlError):  # the next action meets it again
                if self._acted is not None and time.monotonic() - self._acted > _PAUSE:
                    self._acted = None
                    self._pause()
