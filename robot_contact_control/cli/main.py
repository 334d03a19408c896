"""Parses the command line and maps outcomes to exit codes: 0 success, 1 failed run, 2 bad input.

A subcommand is the module of its name, with `add_arguments(parser)` and `run(arguments)`. Only
the chosen one is imported.
"""

import argparse
import importlib
import json
import logging
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from robot_contact_control.cli.outcome import Outcome
from robot_contact_control.errors import ContactControlError, RunError

SUBCOMMANDS = {
    "demo": "wipe, collide and recover, on the live nodes and a simulated arm",
    "up": "start the live nodes",
    "tune": "get, set or save the live nodes' parameters",
    "watch": "show the live arm in a terminal, or it or a recording in Rerun",
    "run": "run a skill on the live arm, or in a simulator",
    "jog": "move the arm with the keyboard or a joystick",
    "lead": "guide one live arm by hand, and have another follow it",
    "crisp": "let crisp_py's programs drive the live arm",
    "init": "write a parameter file for an arm",
    "commission": "lead from a running driver to a checked parameter file",
    "check": "verify a parameter file, or a live arm",
    "sim": "run a scenario in a simulator, without ROS",
    "replay": "run the detector over a recording",
    "excite": "move the arm through a routine that `calibrate` can use",
    "calibrate": "identify an arm from a contact-free recording",
    "report": "write a page of plots for a recording",
    "train": "learn a residual policy in simulation",
    "lab": "compare controllers over seeded trials",
    "bench": "time the control cycle",
}
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ContactControlError(f"{message} (see `{self.prog} --help`)")


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="contact-control", description="Contact control for robot arms.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    chosen = next((word for word in words if not word.startswith("-")), None)
    for name, summary in SUBCOMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        if name == chosen:
            module = importlib.import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args([word for word in words if word != "--json"])


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Keep everything off standard output, what C libraries and child processes print too."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _plain(value: Any) -> Any:
    """Return `value` in JSON's own types, in which a number that is not finite is null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _run(words: Sequence[str], as_json: bool) -> tuple[int, Outcome]:
    try:
        arguments = _parse(words)
        arguments.json = as_json
        if as_json:
            with _stdout_to_stderr():
                outcome = arguments.run(arguments)
        else:
            outcome = arguments.run(arguments)
        return (0 if outcome.success else FAILED), outcome
    except (ContactControlError, OSError) as error:
        code, message = FAILED if isinstance(error, RunError | OSError) else BAD_INPUT, str(error)
    except KeyboardInterrupt:
        code, message = INTERRUPTED, "interrupted"
    print(f"contact-control: {message}", file=sys.stderr)
    return code, Outcome(False, "", {"error": message})


def main(words: Sequence[str] | None = None) -> int:
    """Run the command and return its exit code."""
    words = sys.argv[1:] if words is None else words
    logging.basicConfig(format="%(levelname)s: %(message)s")
    as_json = "--json" in words
    code, outcome = _run(words, as_json)
    if as_json:
        print(json.dumps(_plain({"success": outcome.success, **outcome.data})))
    elif outcome.text:
        print(outcome.text)
    return code
