"""Real-time scheduling for one thread, and a pacer that cannot starve the computer."""

import ctypes
import gc
import os
import resource
import time
import zlib

PRIORITY = 80
REST_SHARE = 0.25  # of a cycle's work, slept after it even when the next cycle is overdue
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4
_TIMER_ABSTIME = 1
_LIBC = ctypes.CDLL(None, use_errno=True)


def enter_realtime(name: str, priority: int = PRIORITY) -> list[str]:
    """Ask for all that helps this thread keep deadlines, and return what was not allowed.

    Loops of different `name` spread over the cores, leaving the first to everything else.
    """
    gc.collect()
    gc.freeze()
    gc.disable()
    refused = []
    # Under a finite limit, locking future pages would turn an allocation into a crash.
    unlimited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    if _LIBC.mlockall(_MCL_CURRENT | _MCL_ONFAULT | (_MCL_FUTURE if unlimited else 0)):
        refused.append("locked memory (raise `ulimit -l`)")
    try:
        policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
        os.sched_setscheduler(0, policy, os.sched_param(priority))
    except OSError:
        # Without priority, being tied to one busy core would only hurt.
        return [*refused, f"real-time priority (raise `ulimit -r` to {priority})"]
    if cores := sorted(os.sched_getaffinity(0))[1:]:
        try:
            os.sched_setaffinity(0, {cores[zlib.crc32(name.encode()) % len(cores)]})
        except OSError:
            refused.append("a core of its own")
    return refused


def is_realtime() -> bool:
    """Return whether this thread has real-time priority."""
    return os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK == os.SCHED_FIFO


class Pacer:
    """Wakes once a period, at absolute times. Missed periods are dropped, never caught up."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._due = self._woke = time.monotonic()
        self._timespec = (ctypes.c_long * 2)()

    def wait(self) -> float:
        """Sleep until the next cycle, and return when it was due, on the monotonic clock."""
        now, due = time.monotonic(), self._due + self._period
        rest = REST_SHARE * min(now - self._woke, 100 * self._period)
        seconds, fraction = divmod(max(due, now + rest), 1.0)
        self._timespec[0], self._timespec[1] = int(seconds), int(fraction * 1e9)
        _LIBC.clock_nanosleep(time.CLOCK_MONOTONIC, _TIMER_ABSTIME, self._timespec, None)
        self._woke = time.monotonic()
        # Keep the phase. Stalls begin and end on a scheduler's tick, so a loop that restarted its
        # periods at the end of one would meet every later stall at the worst moment.
        self._due = due + self._period * max(0.0, (self._woke - due) // self._period)
        return due


class BlockingPacer:
    """For a loop that waits in its plant's `read`. It sleeps only if that has stopped blocking."""

    _WINDOW = 10  # periods
    _BUSY = 0.9

    def __init__(self, period: float) -> None:
        self._period = period
        self._since, self._used = time.monotonic(), time.thread_time()

    def wait(self) -> None:
        """Rest for one period if the thread has barely slept over the last few."""
        elapsed = time.monotonic() - self._since
        if elapsed > self._WINDOW * self._period:
            if time.thread_time() - self._used > self._BUSY * elapsed:
                time.sleep(self._period)
            self._since, self._used = time.monotonic(), time.thread_time()
