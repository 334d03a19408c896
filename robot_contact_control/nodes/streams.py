"""Tells a stream of targets from a single one, and when a stream has paused."""

import time

PAUSE = 0.5  # s
_STREAM_LENGTH = 3  # messages, each within a pause of the last


class Stream:
    """A pause must pass on the cycle's clock and the wall's, so a slow simulation causes none."""

    def __init__(self) -> None:
        self._count = 0
        self._heard = self._heard_on_wall = 0.0
        self._ignored = False

    def hear(self, now: float) -> bool:
        """Note a message, at the cycle's time `now`. Return whether to act on it."""
        if self._has_paused(now):
            self._count, self._ignored = 0, False
        self._count += 1
        self._heard, self._heard_on_wall = now, time.monotonic()
        return not self._ignored

    def interrupt(self) -> None:
        """Ignore the messages that are coming now, if more than one has, until they pause."""
        self._ignored |= self._count > 1

    def has_stopped(self, now: float) -> bool:
        """Return whether the last message was part of a stream, which has since paused."""
        return self._count >= _STREAM_LENGTH and self._has_paused(now)

    def _has_paused(self, now: float) -> bool:
        return min(now - self._heard, time.monotonic() - self._heard_on_wall) >= PAUSE
