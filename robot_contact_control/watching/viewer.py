"""Rerun's viewer, as a child process that is fed through a pipe and kept off the network.

Left to itself it listens on every interface (in older releases), reports how it is used, and may
ask for updates.
"""

import importlib.util
import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from robot_contact_control.errors import ContactControlError, RunError

_LOOPBACK = "127.0.0.1"
_MEMORY = "2GB"  # beyond which it drops the oldest data
_THREADS = 3  # reading the pipe takes one for good, and on two cores it would start only one
_END_TIME = 3.0  # s


def require_rerun() -> None:
    """Raise, with what to do, if the SDK is missing. Call this before importing it."""
    os.environ.setdefault("RUST_LOG", "off")  # or its remarks would cross the screen
    if importlib.util.find_spec("rerun_bindings") is None:
        raise ContactControlError("--rerun needs the `rerun` extra: pip install rerun-sdk")


def _program() -> Path:
    """Return the SDK's own viewer. Its script on the PATH would leave it running when ended."""
    package = importlib.util.find_spec("rerun_cli")
    if package is None or not (path := Path(package.origin or "").with_name("rerun")).is_file():
        raise RunError("this rerun-sdk has no viewer; write a file with --out FILE.rrd")
    return path


@contextmanager
def viewer() -> Iterator["subprocess.Popen[bytes]"]:
    """Yield a viewer that shows what is written to its `stdin`, and end it afterwards."""
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise RunError("there is no display for Rerun's window; write a file with --out FILE.rrd")
    with TemporaryDirectory(prefix="contact-control-") as folder, socket.socket() as closed:
        closed.bind((_LOOPBACK, 0))  # and never listens, so that each web request is refused
        proxy = f"http://{_LOOPBACK}:{closed.getsockname()[1]}"
        environment = {
            **{name: value for name, value in os.environ.items() if "proxy" not in name.lower()},
            **{f"{kind}_PROXY": proxy for kind in ("ALL", "HTTP", "HTTPS")},
            **dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), folder),  # not the user's own
            "RUST_LOG": "error",
        }
        program = str(_program())
        quiet = subprocess.run(
            [program, "analytics", "disable"], env=environment, capture_output=True
        )
        if quiet.returncode:
            raise RunError(f"Rerun's usage reports cannot be turned off: {quiet.stderr!r:.200}")
        command = [program, "-", "--bind", _LOOPBACK, "--port", "0", "--memory-limit", _MEMORY]
        command += ["--hide-welcome-screen", "--threads", str(_THREADS)]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=environment)
        try:
            yield child
        finally:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(_END_TIME)
            child.kill()
            with suppress(BrokenPipeError), child:  # which closes the pipe, and waits
                pass
