"""From whatever names a robot description to its URDF text."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.parsers import expat

from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.packages import resolve_url
from robot_contact_control.model.xml_text import checked_xml, read_xml

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\{|\$\((?:arg|eval|env|optenv) ")


def load_urdf(description: str | Path, xacro_arguments: Mapping[str, str] | None = None) -> str:
    """Return the URDF for a path, a `package://` URL or XML text, expanding any xacro in it."""
    if not isinstance(description, str | Path) or not str(description).strip():
        raise ContactControlError(
            f"the robot description must be a path, a URL or XML text, got {description!r:.80}"
        )
    path = None
    source = "the robot description"
    if isinstance(description, str) and description.lstrip("\ufeff \t\r\n").startswith("<"):
        text = checked_xml(description, source)
    else:
        # A Path folds the two slashes of a URL into one.
        path = resolve_url(re.sub(r"\Apackage:/+", "package://", str(description)))
        source = f"robot description {path}"
        text = read_xml(path, "robot description")
    if not _is_xacro(text, path):
        return text

    from robot_contact_control.model.expansion import expand_xacro

    arguments = {name: str(value) for name, value in (xacro_arguments or {}).items()}
    return expand_xacro(text, path, arguments, source)


def plain_urdf(text: str, source: str) -> str:
    """Return `text` if it is plain URDF, or raise an error about `source`.

    This is for text from a topic or a recording, which must neither name a file to read nor hold
    expressions to evaluate. `load_urdf` returns the result as it is.
    """
    remedy = "send the output of `xacro FILE`, or name the file in robot.description"
    if not isinstance(text, str) or not text.lstrip("\ufeff \t\r\n").startswith("<"):
        raise ContactControlError(f"{source} must be a URDF's XML, got {text!r:.80}; {remedy}")
    text = checked_xml(text, source)
    tags, texts = _contents(text)
    if tags[0] != "robot":
        raise ContactControlError(f"{source} is not a URDF: it starts with <{tags[0]:.80}>")
    unexpanded = any(tag.startswith("xacro:") for tag in tags) or (
        "xmlns:xacro" in texts and any(map(_SUBSTITUTION.search, texts))
    )
    if unexpanded or _is_xacro(text, None):
        raise ContactControlError(
            f"{source} holds xacro, whose expressions run as code, and only plain URDF is taken "
            f"from there; {remedy}"
        )
    return text


def _contents(text: str) -> tuple[list[str], list[str]]:
    """Return the tags, and the attributes' names and values, as a parser sees them."""
    tags: list[str] = []
    texts: list[str] = []

    def enter(tag: str, attributes: dict[str, str]) -> None:
        tags.append(tag)
        texts.extend((*attributes, *attributes.values()))

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.Parse(text, True)
    return tags, texts


def _is_xacro(text: str, path: Path | None) -> bool:
    text = _COMMENT.sub("", text)
    declared = "xmlns:xacro" in text or (path is not None and path.suffix == ".xacro")
    return "<xacro:" in text or (declared and _SUBSTITUTION.search(text) is not None)
