"""Reading the text files that users hand in, however their editor saved them."""

import codecs
import io
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from robot_contact_control.errors import ContactControlError

_DOS_END_OF_FILE = "\x1a"
_STRAY_BYTES = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(128, 256)}


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def as_text(stream: IO[bytes]) -> IO[str]:
    """Decode a stream that can seek, with Unix line ends.

    JSON's rule tells UTF-8, UTF-16 and UTF-32 from the first four bytes, for any text that starts
    with a byte order mark or an ASCII character. Bytes that are not Unicode are Windows-1252, so
    other code pages garble only their own letters, which are mostly in comments.
    """
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, "windows-1252")


def printable(text: str) -> str:
    """Return a file's text for one line of a screen, with nothing that could steer that."""
    return "".join(c if c.isprintable() else " " for c in text)


def read_bytes(path: str | Path, *, what: str, max_bytes: int) -> bytes:
    """Return a file's content. `what` names the file in errors, as in "parameter file".

    Pipes are read too, so that a shell's `<(command)` works.
    """
    try:
        with Path(path).expanduser().open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except FileNotFoundError:
        raise ContactControlError(f"{what} {path} does not exist") from None
    except IsADirectoryError:
        raise ContactControlError(f"{what} {path} is a folder, not a file") from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ContactControlError(f"cannot read {what} {str(path)!r:.200}: {reason}") from None
    if len(content) > max_bytes:
        raise ContactControlError(f"{what} {path} is too large: the limit is {max_bytes:,} bytes")
    return content


def read_text(path: str | Path, *, what: str, max_bytes: int) -> str:
    """Return the text of a file that `read_bytes` reads."""
    content = read_bytes(path, what=what, max_bytes=max_bytes)
    if "\0" in (text := as_text(io.BytesIO(content)).read()):
        raise ContactControlError(f"{what} {path} is not a text file; save it as UTF-8")
    return text.lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)


@dataclass(frozen=True)
class SourceText:
    """A file's text to be edited, which encodes to the same bytes wherever it has not been."""

    _raw: str  # with a surrogate for each byte that is not Unicode
    _encoding: str
    _mark: str  # of the byte order
    _ending: str

    @classmethod
    def of(cls, content: bytes, source: str) -> "SourceText":
        """Decode as `as_text` does, but keep the line ends. `source` names it in errors."""
        encoding = json.detect_encoding(content[:4]).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if content.startswith(codecs.BOM_LE) else "-be"
        try:
            whole = content.decode(encoding, "surrogateescape")
            whole.encode(encoding, "surrogateescape")
        except UnicodeError:
            raise ContactControlError(f"{source} is not a text file; save it as UTF-8") from None
        body = whole.lstrip("\ufeff")
        raw = body.rstrip(_DOS_END_OF_FILE)
        return cls(raw, encoding, whole[: len(whole) - len(body)], body[len(raw) :])

    @property
    def text(self) -> str:
        """The characters, with the file's own line ends."""
        return self._raw.translate(_STRAY_BYTES)

    @property
    def content(self) -> bytes:
        """The bytes."""
        return (self._mark + self._raw + self._ending).encode(self._encoding, "surrogateescape")

    def replaced(self, start: int, end: int, new: str) -> "SourceText":
        """Return it with a stretch of `text` replaced. New lines end as its first one does."""
        line_end = re.search("\r?\n|\r", self._raw)
        new = new.replace("\n", line_end[0] if line_end else "\n")
        return replace(self, _raw=self._raw[:start] + new + self._raw[end:])
