"""The checks that XML passes before any tree is built from it."""

import re
from pathlib import Path
from xml.parsers import expat

from robot_contact_control.errors import ContactControlError
from robot_contact_control.text_files import read_text

MAX_BYTES = 8_000_000
MAX_DEPTH = 100
MAX_ELEMENTS = 50_000  # a humanoid has a few thousand

_DECLARATION = re.compile(r"\A[\s\ufeff]*<\?xml\s[^>]*\?>")


def read_xml(path: Path, what: str) -> str:
    """Read a file and return its text as `checked_xml` does."""
    return checked_xml(read_text(path, what=what, max_bytes=MAX_BYTES), f"{what} {path}")


def checked_xml(text: str, source: str) -> str:
    """Return well-formed XML of bounded size and depth, or raise an error about `source`.

    The XML declaration is dropped, keeping the line numbers: the text is decoded already, and a
    parser would refuse a blank line before it.
    """
    if len(text) > MAX_BYTES:
        raise ContactControlError(f"{source} is too large: the limit is {MAX_BYTES:,} bytes")
    text = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text).lstrip("\ufeff")
    if not text.strip():
        raise ContactControlError(f"{source} is empty")
    parser = expat.ParserCreate()
    depth = elements = 0

    def enter(*_: object) -> None:
        nonlocal depth, elements
        depth, elements = depth + 1, elements + 1
        if elements > MAX_ELEMENTS:
            raise ContactControlError(f"{source} is too large: over {MAX_ELEMENTS:,} elements")
        if depth > MAX_DEPTH:
            raise ContactControlError(
                f"{source} is nested over {MAX_DEPTH} levels deep "
                f"at line {parser.CurrentLineNumber}"
            )

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse_entity(name: str, *_: object) -> None:
        raise ContactControlError(
            f"{source} declares the DOCTYPE entity {name!r} at line {parser.CurrentLineNumber}; "
            "entities are not supported, use a xacro property"
        )

    parser.StartElementHandler = enter
    parser.EndElementHandler = leave
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ContactControlError(f"{source} is not well-formed XML: {error}") from None
    except UnicodeError:
        raise ContactControlError(f"{source} holds characters that are not Unicode") from None
    return text
