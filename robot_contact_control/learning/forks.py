"""Plays an episode in a copy of this process, so that the original can be played again.

A paused run is a simulator, a block, the task and a script in mid-step. Only a fork copies them
all.
"""

import multiprocessing
import os
import signal
from multiprocessing.connection import Connection
from typing import Any

from robot_contact_control.arrays import Array
from robot_contact_control.errors import RunError
from robot_contact_control.learning.episodes import Episode, Transition


class ForkedEpisode:
    """Steps like `episode`, which itself stays where it is."""

    def __init__(self, episode: Episode) -> None:
        self._link, far_end = multiprocessing.Pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                self._link.close()
                _serve(episode, far_end)
            finally:
                os._exit(0)  # the copy must run none of the original's clean-up
        far_end.close()

    def step(self, action: Array) -> Transition:
        """Act, and run to the next decision or the end."""
        try:
            self._link.send(action)
            answer: Transition | Exception = self._link.recv()
        except (EOFError, OSError):
            raise RunError("the process that simulates the episode has ended") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """End the copy."""
        self._link.close()
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)


def _serve(episode: Episode, link: "Connection[Any, Any]") -> None:
    """Answer until the original closes the link, or ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        action = link.recv()
        try:
            link.send(episode.step(action))
        except Exception as error:
            link.send(error)
