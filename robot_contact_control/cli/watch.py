"""`contact-control watch`: the live arm in a terminal, or it or a recording in Rerun."""

import argparse
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.live import Live

from robot_contact_control.cli.outcome import Outcome, progress
from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.realtime.shared import block_path
from robot_contact_control.recording.recorded import Recording
from robot_contact_control.watching.live import LiveArm
from robot_contact_control.watching.panel import panel
from robot_contact_control.watching.sink import Sink
from robot_contact_control.watching.status import Status
from robot_contact_control.watching.viewer import require_rerun

_PERIOD = 0.2  # s
_GLANCE = 0.6  # s, after which a loop that has stalled shows as such
_NICENESS = 10  # so that drawing never takes a node's turn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add = parser.add_argument
    add("recording", nargs="?", type=Path, help="an .mcap file for --rerun; none is the live arm")
    add("--namespace", default="", help="the nodes' ROS namespace")
    add("--rerun", action="store_true", help="draw the arm, its contacts and plots in Rerun")
    add("--out", type=Path, metavar="FILE", help="with --rerun: a new .rrd file, and no window")
    add("--duration", type=float, metavar="S", help="end after this long")


def run(arguments: argparse.Namespace) -> Outcome:
    """Watch until Ctrl-C. Without a terminal or Rerun, report the state once."""
    if not arguments.rerun and (arguments.recording or arguments.out):
        raise ContactControlError("a recording and --out need --rerun; or use `report RECORDING`")
    if arguments.duration is not None and not arguments.duration >= 0:
        raise ContactControlError(f"--duration must be 0 s or more, got {arguments.duration}")
    if arguments.rerun:
        require_rerun()
    shown = sys.stdout.isatty() and not arguments.json
    duration = math.inf if arguments.rerun or shown else _GLANCE
    duration = duration if arguments.duration is None else arguments.duration
    with _ended_by_signals(), Sink(arguments.out) as sink:
        if arguments.recording:
            return _show_recording(arguments.recording, sink, duration)
        path = block_path(arguments.namespace)
        os.nice(_NICENESS * arguments.rerun)
        status = _follow(path, sink if arguments.rerun else None, duration, shown)
    if status is None:
        raise RunError("the control loop has run no cycle")
    with (console := Console()).capture() as screen:
        console.print(panel(status))
    return Outcome(True, screen.get().rstrip(), asdict(status))


@contextmanager
def _ended_by_signals() -> Iterator[None]:
    """So that the terminal is restored, and the viewer ended."""
    numbers = signal.SIGTERM, signal.SIGHUP
    before = [signal.signal(number, signal.default_int_handler) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _show_recording(path: Path, sink: Sink, duration: float) -> Outcome:
    from robot_contact_control.watching.feeds import draw_recording

    data = {"cycles": draw_recording(Recording(path), sink), "file": sink.out}
    if sink.out:
        return Outcome(True, f"Wrote {sink.out}", data)
    progress.print("Close the window, or press Ctrl-C, to end.")
    with suppress(KeyboardInterrupt):
        sink.is_closed(min(duration, 1e9))
    return Outcome(True, "", data)


def _follow(path: Path, sink: Sink | None, duration: float, shown: bool) -> Status | None:
    """Return the last status. The terminal alone also takes up nodes that start again."""
    live, status = LiveArm(path), None
    draw, end = _drawer(live, sink), time.monotonic() + duration
    screen = Live(screen=True, auto_refresh=False)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.callback(lambda: live.close())
        if shown:
            stack.enter_context(screen)
        while True:
            if live.has_ended and sink is None:
                with suppress(RunError):
                    ended, live = live, LiveArm(path)
                    ended.close()
            draw(*live.read())
            status = live.status()
            if shown:
                screen.update(panel(status) if status else "Waiting for a cycle.", refresh=True)
            if (left := end - time.monotonic()) <= 0 or (sink and sink.is_closed()):
                break
            time.sleep(min(left, _PERIOD))
    return status


def _drawer(live: LiveArm, sink: Sink | None) -> Callable[..., None]:
    if sink is None:
        return lambda *_: None
    from robot_contact_control.watching.feeds import LiveDrawing

    return LiveDrawing(live, sink).take
