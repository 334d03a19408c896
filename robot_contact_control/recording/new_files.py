"""Creating an output file without touching one that exists."""

from io import BufferedWriter, FileIO
from itertools import chain, count
from pathlib import Path

from robot_contact_control.errors import ContactControlError, RunError


def create_file(path: Path) -> FileIO:
    """Create `path` and its folders, and return it open for unbuffered writing."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileIO(path, "x")
    except OSError as error:
        if path.exists():
            raise ContactControlError(f"{path} exists; remove it or choose another name") from None
        raise ContactControlError(f"cannot create {path}: {error.strerror}") from None


def write_file(path: Path, content: bytes) -> None:
    """Create `path` with all of `content`, or leave nothing behind."""
    file = BufferedWriter(create_file(path))
    try:
        with file:
            file.write(content)
    except OSError as error:
        path.unlink()
        raise RunError(f"cannot write {path}: {error.strerror}") from None


def replace_file(path: Path, content: bytes) -> None:
    """Write a file of our own anew. If that fails or is cut short, the old one stays whole."""
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    write_file(draft, content)
    draft.replace(path)


def unused_name(path: Path) -> Path:
    """Return `path`, with a number before its suffix if that name is taken."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in chain([path], numbered) if not name.exists())
