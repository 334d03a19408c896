"""What the nodes of one arm keep for a successor, should one of them be killed.

It is a private folder beside the block, with a JSON file for each node and subject. Every node
holds a shared lock on it. Its files count only while a node or the arm's loop has lived on: the
first node of a fresh start empties it, and whoever leaves last removes it.
"""

import fcntl
import json
import os
import shutil
from pathlib import Path
from typing import Any

from robot_contact_control.errors import RunError
from robot_contact_control.realtime.private_paths import open_private


def _folder(block: Path) -> Path:
    return block.with_name(f"{block.name}+memory")


def forget_if_unused(block: Path) -> None:
    """Remove the folder unless a node holds it. The caller knows that no loop runs."""
    if (descriptor := open_private(folder := _folder(block), "folder")) is None:
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(descriptor).st_nlink:
            shutil.rmtree(folder, ignore_errors=True)
    except BlockingIOError:
        pass
    finally:
        os.close(descriptor)


def peek(block: Path, node: str, subject: str) -> Any:
    """Return what a node has kept, or None, without joining the nodes."""
    if (descriptor := open_private(_folder(block), "folder")) is None:
        return None
    os.close(descriptor)
    return _read(_folder(block) / _name(node, subject))


def _name(node: str, subject: str) -> str:
    return f"{node}.{subject}.json"


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except FileNotFoundError:
        return None


class Memory:
    """One node's part. Call `shared.remove_if_unused` before making it, and after closing it."""

    def __init__(self, block: Path, node: str) -> None:
        self._folder, self._node = _folder(block), node
        while True:
            try:
                self._folder.mkdir(0o700, exist_ok=True)
            except OSError as error:
                raise RunError(f"cannot make {self._folder}: {error.strerror}") from None
            if (descriptor := open_private(self._folder, "folder")) is not None:
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                if os.fstat(descriptor).st_nlink:  # or another process has just removed it
                    break
                os.close(descriptor)
        self._descriptor = descriptor

    def recall(self, subject: str) -> Any:
        """Return what this node's predecessor kept last, or None."""
        return _read(self._file(subject))

    def keep(self, subject: str, value: Any) -> None:
        """Store a value whole, or raise."""
        draft = self._file(f"{subject}.draft")
        try:
            self._folder.mkdir(0o700, exist_ok=True)  # should somebody have swept /dev/shm
            draft.write_text(json.dumps(value))
            draft.replace(self._file(subject))
        except OSError as error:
            raise RunError(f"cannot write to {self._folder}: {error.strerror}") from None

    def close(self) -> None:
        """Let go of the folder."""
        os.close(self._descriptor)

    def _file(self, subject: str) -> Path:
        return self._folder / _name(self._node, subject)
