"""From whatever names a robot description to its URDF text."""

import re
from collections.abc import Mapping
from pathlib import Path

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


def _is_xacro(text: str, path: Path | None) -> bool:
    text = _COMMENT.sub("", text)
    declared = "xmlns:xacro" in text or (path is not None and path.suffix == ".xacro")
    return "<xacro:" in text or (declared and _SUBSTITUTION.search(text) is not None)
