"""A folder of results that survives any interruption, and never mixes two sets of settings.

`results.jsonl` only grows. Its first line names the format, and each further one holds either
settings or one job's outcome.
"""

import fcntl
import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from io import FileIO
from pathlib import Path
from typing import Any

from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.lab.jobs import Done, plain
from robot_contact_control.parameters.files import check_format_version

FORMAT_VERSION = 1
FILE_NAME = "results.jsonl"
MAX_BYTES = 500_000_000
_HEADER = {"format": "contact-control results", "format_version": FORMAT_VERSION}
_ELSEWHERE = "choose another folder"


class Store:
    """Locks the folder until it is closed. `done` holds every outcome in it, by key.

    A setting that the folder already has must be the same. A new one is added to `settings`.
    """

    def __init__(self, folder: str | Path, settings: Mapping[str, Any]) -> None:
        self.folder = Path(folder).expanduser()
        self.path = self.folder / FILE_NAME
        self.settings: dict[str, Any] = {}
        self.done: dict[str, Done] = {}
        self._file = self._open()
        try:
            self._load(plain(dict(settings)))
        except BaseException:
            self.close()
            raise

    def add(self, done: Done) -> None:
        """Save an outcome. It is on the disk when this returns."""
        self._append(_line(asdict(done)))
        self.done[done.key] = done

    def close(self) -> None:
        """Release the folder."""
        self._file.close()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> FileIO:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            names = [path.name for path in self.folder.iterdir() if not path.name.startswith(".")]
            if names and FILE_NAME not in names:
                raise ContactControlError(f"{self.folder} holds other files; {_ELSEWHERE}")
            return FileIO(self.path, "a+")
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise ContactControlError(f"cannot keep results in {self.folder}: {reason}") from None

    def _load(self, settings: dict[str, Any]) -> None:
        """Check everything before changing anything."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ContactControlError(f"another run is using {self.folder}") from None
        if os.fstat(self._file.fileno()).st_size > MAX_BYTES:
            raise ContactControlError(f"{self.path} is too large: the limit is {MAX_BYTES:,} bytes")
        self._file.seek(0)
        content = self._file.readall()
        whole = b"" if _line(_HEADER)[:-1].startswith(content) else _without_torn_line(content)
        if whole:
            self._read(whole)
        for name, value in settings.items():
            if self.settings.get(name, value) != value:
                raise ContactControlError(
                    f"{self.folder} was made with other settings: {name} was "
                    f"{self.settings[name]!r:.300}, and is now {value!r:.300}; {_ELSEWHERE}"
                )
        self._file.truncate(len(whole))
        if not whole.endswith(b"\n"):
            self._append(b"\n" if whole else _line(_HEADER))
        if new := {name: value for name, value in settings.items() if name not in self.settings}:
            self._append(_line({"settings": new}))
            self.settings.update(new)

    def _read(self, content: bytes) -> None:
        first, *lines = content.splitlines()
        header = _parsed(first)
        if header.get("format") != _HEADER["format"]:
            raise ContactControlError(f"{self.path} is not a file of results; {_ELSEWHERE}")
        check_format_version(header.get("format_version"), FORMAT_VERSION, str(self.path))
        for number, line in enumerate(lines, 2):
            entry = _parsed(line)
            if isinstance(entry.get("settings"), dict):
                self.settings.update(entry["settings"])
            elif _is_outcome(entry):
                self.done[entry["key"]] = Done(**entry)
            elif line.strip():
                raise ContactControlError(
                    f"line {number} of {self.path} is damaged; delete it to run that job again"
                )

    def _append(self, content: bytes) -> None:
        try:
            while content:
                content = content[self._file.write(content) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise RunError(f"cannot write {self.path}: {error.strerror}") from None


def _line(entry: Mapping[str, Any]) -> bytes:
    return json.dumps(entry).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) else {}


def _is_outcome(entry: dict[str, Any]) -> bool:
    kinds = {"key": str, "value": dict | None, "error": str | None, "cpu_time": float | int}
    return entry.keys() == kinds.keys() and all(
        isinstance(entry[name], kind) for name, kind in kinds.items()
    )


def _without_torn_line(content: bytes) -> bytes:
    start = content.rfind(b"\n") + 1
    return content[:start] if start and not _parsed(content[start:]) else content
