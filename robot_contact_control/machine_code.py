"""Object files that numba compiles in a process of its own: cached on disk, loaded without it."""

import fcntl
import hashlib
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.kernels.compile.identity import REFUSED, target_machine

_LOG = logging.getLogger(__name__)
_PACKAGE = Path(__file__).resolve().parent
_DIGEST_BYTES = 32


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


def compile_with(module: str, sources: Mapping[str, bytes], law: bytes = b"") -> bytes:
    """Run a module of this package that writes an object file, and return that.

    Its kernels are a copy of `sources`, so an edit made meanwhile cannot get into the code.
    """
    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    environment["NUMBA_OPT"] = "0"  # the linked module is optimised once, as a whole
    environment["NUMBA_BOUNDSCHECK"] = "1" if law else "0"
    with tempfile.TemporaryDirectory(dir=cache_directory()) as root:
        package, output = Path(root, "robot_contact_control"), Path(root, "kernels.o")
        package.mkdir()
        for name, content in sources.items():
            (package / "kernels" / name).parent.mkdir(parents=True, exist_ok=True)
            (package / "kernels" / name).write_bytes(content)
        (package / "__init__.py").write_text(f"__path__.append({str(_PACKAGE)!a})")  # the rest
        paths = filter(None, [root, os.environ.get("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(paths)
        command = [sys.executable, "-m", f"robot_contact_control.{module}", str(output)]
        result = subprocess.run(command, input=law, env=environment, capture_output=True, cwd=root)
        if result.returncode == REFUSED:
            raise ContactControlError(result.stdout.decode(errors="replace").strip())
        if result.returncode:
            errors = result.stderr.decode(errors="replace").replace(root, str(_PACKAGE.parent))
            raise RunError(f"compiling the kernels failed:\n{errors[-3000:]}")
        return output.read_bytes()


def _read_cached(path: Path) -> bytes | None:
    stored = path.read_bytes() if path.exists() else b""
    digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return code if hashlib.sha256(code).digest() == digest else None


def cached(name: str, build: Callable[[], bytes]) -> bytes:
    """Return the intact object file of this name, after building it if there is none."""
    path = cache_directory() / f"{name}.bin"
    if (code := _read_cached(path)) is not None:
        return code
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # nodes that start together compile only once
        if (code := _read_cached(path)) is None:
            try:
                code = build()
            except OSError as error:
                raise RunError(f"cannot compile the kernels in {path.parent}: {error}") from None
            try:
                path.write_bytes(hashlib.sha256(code).digest() + code)
            except OSError as error:
                _LOG.warning("cannot cache the compiled kernels: %s", error)
    return code


def load(code: bytes) -> Any:
    """Load an object file, for as long as the result lives."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine
