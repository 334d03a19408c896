"""Reading the text files that users hand in, however their editor saved them."""

import codecs
import stat
from pathlib import Path

from robot_contact_control.errors import ContactControlError

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DOS_END_OF_FILE = "\x1a"


def read_text(path: str | Path, *, what: str, max_bytes: int) -> str:
    """Return a file's text, with Unix line ends and no byte order mark.

    UTF-8, UTF-16, UTF-32 and Windows-1252 are recognised. Other code pages garble only their own
    letters, which are mostly in comments. `what` names the file in errors, as in "parameter file".
    Pipes are read too, so that a shell's `<(command)` works.
    """
    try:
        file = Path(path).expanduser()
        if stat.S_ISDIR(file.stat().st_mode):
            raise ContactControlError(f"{what} {path} is a folder, not a file")
        with file.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except FileNotFoundError:
        raise ContactControlError(f"{what} {path} does not exist") from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ContactControlError(f"cannot read {what} {str(path)!r:.200}: {reason}") from None
    if len(content) > max_bytes:
        raise ContactControlError(f"{what} {path} is too large: the limit is {max_bytes:,} bytes")
    text = _decode(content)
    if text is None or "\0" in text:
        raise ContactControlError(f"{what} {path} is not a text file; save it as UTF-8")
    text = text.lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(content: bytes) -> str | None:
    for encoding in likely_encodings(content):
        try:
            return content.decode(encoding, "replace" if encoding == "cp1252" else "strict")
        except UnicodeDecodeError:
            continue
    return None


def likely_encodings(content: bytes) -> tuple[str, ...]:
    """Return the encodings to try, in order, for a file that starts with `content`."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows by the zero byte of its first, ASCII, character.
    if content[1:2] == b"\0":
        return ("utf-16-le",)
    if content[:1] == b"\0":
        return ("utf-16-be",)
    return ("utf-8", "cp1252")
