"""The kernels' machine code: compiled once, cached on disk, and loaded without numba."""

import ctypes
import fcntl
import hashlib
import logging
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

from robot_contact_control.errors import RunError
from robot_contact_control.kernels.identity import build_key, target_machine

_LOG = logging.getLogger(__name__)
_DIGEST_BYTES = 32
_WORD = ctypes.c_int64


def cache_directory() -> Path:
    """Return this user's private folder for compiled code."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    name = "robot_contact_control"
    for folder in (Path(home, name), Path(tempfile.gettempdir(), f"{name}-{os.getuid()}")):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = folder.stat()
        except OSError:
            continue
        private = status.st_uid == os.getuid() and not status.st_mode & 0o022
        if private and os.access(folder, os.W_OK):
            return folder
    raise RunError("no private folder to cache the compiled kernels in; set XDG_CACHE_HOME")


def _compile(folder: Path) -> bytes:
    """Compile in a process of its own, which keeps numba and its memory out of this one."""
    _LOG.warning("compiling the control kernels; this happens once and takes about a minute")
    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    environment["NUMBA_OPT"] = "0"  # the linked module is optimised once, as a whole
    root = str(Path(__file__).resolve().parents[2])
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".o") as output:
        command = [sys.executable, "-m", "robot_contact_control.kernels.entries", output.name]
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, cwd=folder
        )
        if result.returncode:
            raise RunError(f"compiling the kernels failed:\n{result.stderr[-3000:]}")
        return output.read()


def _read_cached(path: Path) -> bytes | None:
    stored = path.read_bytes() if path.exists() else b""
    digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return code if hashlib.sha256(code).digest() == digest else None


@cache
def object_code() -> bytes:
    """Return the kernels as an object file, compiling them unless an intact copy is cached."""
    folder = cache_directory()
    path = folder / f"kernels-{build_key()}.bin"
    if (code := _read_cached(path)) is not None:
        return code
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # nodes that start together compile only once
        if (code := _read_cached(path)) is None:
            code = _compile(folder)
            try:
                path.write_bytes(hashlib.sha256(code).digest() + code)
            except OSError as error:
                _LOG.warning("cannot cache the compiled kernels: %s", error)
    return code


class Library:
    """The kernels' entry points. Arguments are addresses and counts."""

    def __init__(self) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_code()))
        self._engine.finalize_object()
        address = self._engine.get_function_address
        # PYFUNCTYPE keeps the interpreter lock: winning it back could take longer than a cycle.
        self.cycle = ctypes.PYFUNCTYPE(None, _WORD, _WORD)(address("rcc_cycle"))
        self.publish = ctypes.PYFUNCTYPE(None, *[_WORD] * 3)(address("rcc_publish"))
        self.read_ring = ctypes.PYFUNCTYPE(_WORD, *[_WORD] * 4)(address("rcc_read_ring"))


@cache
def library() -> Library:
    """Return the loaded kernels."""
    return Library()
