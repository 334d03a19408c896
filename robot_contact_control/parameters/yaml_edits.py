"""Changes one entry of a YAML text, and leaves every other character as it is.

PyYAML says where each node stands. A library that loads and dumps would also indent the text anew,
and drop the comments within a value that it replaces.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

_PROPERTIES = re.compile(r"(?:[&!]\S*[ \t]*)*")  # an anchor and a tag
_ALIAS = re.compile(r"\s*:\s*(?:#.*\s*)*(\*[\w-]+)")
_COMMENT = re.compile(r"#[^\r\n]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_BLOCK_STYLES = ("|", ">")


@dataclass(frozen=True)
class Edit:
    """Puts `text`, whose lines end as Unix's do, in place of the characters from start to end."""

    start: int
    end: int
    text: str


def entries(mapping: yaml.Node) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """Return the key's and the value's node of each entry; none unless it is a mapping."""
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else ()
    return {key.value: (key, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def comments(text: str, start: int = 0, end: float = math.inf) -> list[str]:
    """Return the comments that begin within a stretch of the text."""
    gaps = []
    for token, following in pairwise(yaml.scan(text, yaml.SafeLoader)):
        if getattr(token, "style", None) in _BLOCK_STYLES:
            gaps.append((token.start_mark.index, _line_end(text, token.start_mark.index)))
        gaps.append((token.end_mark.index, following.start_mark.index))
    found = (match for gap in gaps for match in _COMMENT.finditer(text, *gap))
    return [match[0].rstrip() for match in found if start <= match.start() < end]


def replacing(text: str, mapping: yaml.Node, name: str, value: Any, literal: bool) -> list[Edit]:
    """Return the edits that give an entry another value. Comments within it move above it.

    `literal` writes a text of several lines as a block.
    """
    key, old = entries(mapping)[name]
    row = old.value if isinstance(old, yaml.SequenceNode) and not _is_alias(key, old) else ()
    own = all(isinstance(x, yaml.ScalarNode) and _start(x) > _start(old) for x in row)
    if row and own and isinstance(value, list | tuple) and len(row) == len(value):
        return [
            Edit(_bare_start(text, entry), _end(text, entry), _inline(new))
            for entry, new in zip(row, value, strict=True)
        ]
    indent, end = " " * key.start_mark.column, _entry_end(text, key, old)
    head, body = _rendered(value, indent, literal and not _is_flow(mapping))
    if _is_alias(key, old):
        start, head = key.end_mark.index, f": {head}"
    else:
        start = _bare_start(text, old)
        if re.search(r"[\r\n]", text[key.end_mark.index : start + 1]) or start >= end:
            kept = text[_start(old) : start].strip()
            start, head = key.end_mark.index, f": {kept} {head}" if kept else f": {head}"
    above = _start(key) - key.start_mark.column
    moved = "".join(f"{indent}{comment}\n" for comment in comments(text, start, end))
    below = _line_end(text, end)
    return [Edit(above, above, moved), Edit(start, end, head), Edit(below, below, body)]


def adding(
    text: str, mapping: yaml.Node, keys: Sequence[str], value: Any, literal: bool
) -> list[Edit]:
    """Return the edits that add an entry at a mapping's end. Further keys nest within the first."""
    last = mapping.value[-1] if mapping.value else None
    if _is_flow(mapping) or last is None:
        for key in reversed(keys[1:]):
            value = {key: value}
        entry = f"{_inline(keys[0])}: {_inline(value)}"
        place = _entry_end(text, *last) if last else mapping.end_mark.index - 1
        return [Edit(place, place, f", {entry}" if last else entry)]
    indents = [" " * (last[0].start_mark.column + 2 * depth) for depth in range(len(keys))]
    lines = "".join(f"\n{indent}{key}:" for indent, key in zip(indents, keys, strict=True))
    head, body = _rendered(value, indents[-1], literal)
    place = _line_end(text, _entry_end(text, *last))
    unfinished = place == len(text)  # a block's last line needs its end
    return [Edit(place, place, f"{lines} {head}{body}" + "\n" * unfinished)]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    style = '"' if isinstance(value, str) else None  # so that ROS takes no text for a number
    return yaml.safe_dump(value, default_style=style, width=math.inf).partition("\n")[0]


def _rendered(value: Any, indent: str, literal: bool) -> tuple[str, str]:
    """Return what stands beside the key, and the lines below it."""
    if not (literal and isinstance(value, str) and "\n" in value and value.isascii()):
        return _inline(value), ""
    lines = value.removesuffix("\n").split("\n")
    return "|" if value.endswith("\n") else "|-", "".join(f"\n{indent}  {x}" for x in lines)


def _is_flow(node: yaml.Node) -> bool:
    return bool(getattr(node, "flow_style", False))


def _is_alias(key: yaml.Node, value: yaml.Node) -> bool:
    """An alias is its anchor's node, which stands earlier."""
    return _start(value) < _start(key)


def _start(node: yaml.Node) -> int:
    return int(node.start_mark.index)


def _bare_start(text: str, node: yaml.Node) -> int:
    properties: Any = _PROPERTIES.match(text, _start(node))
    return int(properties.end())


def _line_end(text: str, index: int) -> int:
    rest: Any = _REST_OF_LINE.match(text, index)
    return int(rest.end())


def _entry_end(text: str, key: yaml.Node, value: yaml.Node) -> int:
    alias = _ALIAS.match(text, key.end_mark.index) if _is_alias(key, value) else None
    return alias.end() if alias else _end(text, value)


def _end(text: str, node: yaml.Node) -> int:
    """Return where a node's last character is. A block's own mark lies beyond what follows it."""
    if isinstance(node, yaml.ScalarNode) or _is_flow(node):
        return _start(node) + len(text[_start(node) : node.end_mark.index].rstrip())
    last = node.value[-1]
    return _entry_end(text, *last) if isinstance(node, yaml.MappingNode) else _end(text, last)
