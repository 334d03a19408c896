"""Replaces a user's file so that neither a crash nor a full disk can lose any of it."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile

from robot_contact_control.errors import ContactControlError, RunError


def require_replaceable(path: Path) -> None:
    """Raise unless `path` is an ordinary file that its owner and this user may write."""
    target = path.resolve()
    if not target.is_file():
        raise ContactControlError(f"{path} is not an ordinary file")
    writable = os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)
    if not (writable and target.stat().st_mode & stat.S_IWUSR):
        raise ContactControlError(f"{path} or its folder is read-only; name another file")


def replace_keeping(path: Path, old: bytes, new: bytes) -> Path:
    """Replace the file if it still holds `old`, and return the copy that keeps that.

    A symbolic link stays, and so do the file's permissions. At any moment the file is whole.
    """
    target = path.resolve()
    try:
        with _locked(target.parent) as folder, _draft(target, old) as copy:
            with _draft(target, new) as draft:
                if target.read_bytes() != old:
                    raise RunError(f"{path} has just been changed by somebody else; try again")
                names = (target.with_name(f"{target.name}.{number}.bak") for number in count(1))
                backup = next(name for name in names if not os.path.lexists(name))
                copy.rename(backup)
                draft.replace(target)
            with suppress(OSError):  # not every file system can
                os.fsync(folder)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}. It is unchanged") from None
    return backup


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _draft(target: Path, content: bytes) -> Iterator[Path]:
    """Yield a file beside `target` and like it, which is on the disk. Remove it unless renamed."""
    status = target.stat()
    file = NamedTemporaryFile(dir=target.parent, prefix=".draft-", delete=False)  # noqa: SIM115
    try:
        with file:
            file.write(content)
            file.flush()
            with suppress(PermissionError):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode))
            os.fsync(file.fileno())
        yield Path(file.name)
    finally:
        Path(file.name).unlink(missing_ok=True)
