"""Puts new values into a parameter file's text, and keeps all the rest of it, byte for byte."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.configuration import owner_of
from robot_contact_control.parameters.files import MAX_BYTES, NODES, parse_yaml
from robot_contact_control.parameters.plugins import plugins_beside
from robot_contact_control.parameters.yaml_edits import Edit, adding, comments, entries, replacing
from robot_contact_control.text_files import SourceText, read_bytes

_PARAMETERS = "ros__parameters"
_WILDCARDS = ("*", "**")
_ARM = "robot.tool_frame"
Keys = tuple[str, ...]  # that lead from the file's root to an entry


class ConfigFile:
    """A parameter file of one arm. Each change is read back, and refused if it does any more."""

    def __init__(self, path: str | Path) -> None:
        self._path, self._source = Path(path).expanduser(), f"parameter file {path}"
        self.original = read_bytes(path, what="parameter file", max_bytes=MAX_BYTES)
        self._text = SourceText.of(self.original, self._source)
        self._values = _leaves(parse_yaml(self._text.text, self._source))
        self._root: Any = yaml.compose(self._text.text, yaml.SafeLoader)
        if not (sections := self._sections()):
            raise ContactControlError(
                f"{self._source} has no 'ros__parameters' under the name of one of our nodes; "
                "`contact-control init` writes an example"
            )
        if len({_pattern(keys).rpartition("/")[0] for keys in sections} - {"/*", "/**"}) > 1:
            raise ContactControlError(
                f"{self._source} describes more than one arm; give each a file of its own"
            )

    @property
    def content(self) -> bytes:
        """The file with the changes so far, in its own encoding and with its own line ends."""
        return self._text.content

    def text(self, changes: Mapping[str, Any], folder: Path) -> str:
        """Apply the changes, and return the text for a file in `folder`, with Unix line ends."""
        self._move_paths(folder)
        self.update(changes)
        return re.sub("\r\n?", "\n", self._text.text)

    def update(self, changes: Mapping[str, Any]) -> None:
        """Set each parameter wherever it stands, and add it for a node that would lack it."""
        for name, value in changes.items():
            # Every node loads the arm, so `robot.*` goes wherever the arm is named.
            sections = self._holding(_ARM) if name.startswith("robot.") else []
            sections += [section for section in self._holding(name) if section not in sections]
            if not any(_serves(section, owner_of(name)) for section in sections):
                sections.append(self._section_of(owner_of(name)))
            for section in sections:
                self._set(section, name, value)

    def setdefault(self, node: str, name: str, value: Any) -> Any:
        """Give any node a parameter, unless it has that one. Return the value that it then has."""
        for section in reversed(self._holding(name, (node,))):
            return self._values[self._place(section, name)]
        own = [keys for keys in self._sections((node,)) if _pattern(keys) == f"/**/{node}"]
        self._set(own[0] if own else (f"/**/{node}", _PARAMETERS), name, value)
        return value

    def _sections(self, nodes: tuple[str, ...] = NODES) -> list[Keys]:
        return [keys for keys in _sections(self._root) if any(_serves(keys, n) for n in nodes)]

    def _holding(self, name: str, nodes: tuple[str, ...] = NODES) -> list[Keys]:
        return [keys for keys in self._sections(nodes) if self._has(self._place(keys, name))]

    def _has(self, keys: Keys) -> bool:
        return not self._find(keys)[1]

    def _section_of(self, node: str) -> Keys:
        """Return the last section that a node reads, or a new one in the arm's namespace."""
        for section in reversed(self._sections((node,))):
            return section
        beside = (self._holding(_ARM) or self._sections())[-1]
        return f"{_pattern(beside).rpartition('/')[0]}/{node}", _PARAMETERS

    def _find(self, keys: Keys) -> tuple[yaml.Node, Keys]:
        """Follow keys as far as they exist. Return the node there, and the keys that are left."""
        node = self._root
        while keys and keys[0] in (inner := entries(node)):
            node, keys = inner[keys[0]][1], keys[1:]
        return node, keys

    def _place(self, keys: Keys, name: str) -> Keys:
        """Return where a parameter stands below `keys`, or else the nearest place for it."""
        node, missing = self._find(keys)
        nested = [
            self._place((*keys, key), name.removeprefix(f"{key}."))
            for key, (_, value) in ({} if missing else entries(node)).items()
            if isinstance(value, yaml.MappingNode) and name.startswith(f"{key}.")
        ]
        places = [*nested, (*keys, name)]
        return next(filter(self._has, places), places[0])

    def _set(self, section: Keys, name: str, value: Any) -> None:
        place, text = self._place(section, name), self._text.text
        wanted = json.loads(json.dumps(value))  # lists for tuples, and Python's own numbers
        node, missing = self._find(place)
        found = place[: len(place) - len(missing)]

        def edits(literal: bool) -> list[Edit]:
            if missing and isinstance(node, yaml.MappingNode):
                return adding(text, node, missing, wanted, literal)
            new = {missing[0]: wanted} if missing else wanted  # for an empty section
            return replacing(text, self._find(found[:-1])[0], found[-1], new, literal)

        def is_meant(keys: Keys) -> bool:
            """An alias may bring the change to another of our nodes too."""
            depth = len(keys[: keys.index(_PARAMETERS) + 1]) if _PARAMETERS in keys else 0
            ours = depth and any(_serves(keys[:depth], node) for node in NODES)
            return keys == place or bool(ours and ".".join(keys[depth:]) == name)

        if not any(self._try(edits(literal), place, wanted, is_meant) for literal in (True, False)):
            raise ContactControlError(
                f"{name} cannot be written into {self._source} without changing something else "
                "in it; if that value has an anchor (&), write out its aliases (*)"
            )

    def _try(
        self, edits: list[Edit], place: Keys, wanted: Any, is_meant: Callable[[Keys], bool]
    ) -> bool:
        """Make the edits if they give that value, and leave every other value and comment."""
        text = self._text
        for edit in reversed(edits):
            text = text.replaced(edit.start, edit.end, edit.text)
        with suppress(ContactControlError):
            old, new = self._values, _leaves(parse_yaml(text.text, self._source))
            changed = [keys for keys in {*old, *new} if repr(old.get(keys)) != repr(new.get(keys))]
            lost = Counter(comments(self._text.text)) - Counter(comments(text.text))
            if new.get(place) == wanted and all(map(is_meant, changed)) and not lost:
                self._text, self._values = text, new
                self._root = yaml.compose(text.text, yaml.SafeLoader)
                return True
        return False

    def _move_paths(self, folder: Path) -> None:
        """Keep relative paths to the URDF and to plugins valid from another folder."""
        here, there = self._path.absolute().parent.resolve(), folder.resolve()
        moved = []
        for section in self._sections() if here != there else ():
            old = self._values.get(self._place(section, "robot.description"))
            if old and isinstance(old, str) and not re.search("<|://|^[~/]", old):
                moved.append((section, "robot.description", os.path.relpath(here / old, there)))
            if old := self._values.get((*section, "plugins")):
                moved.append((section, "plugins", plugins_beside(old, self._path)))
        for change in moved:
            self._set(*change)


def _pattern(section: Keys) -> str:
    return "".join(f"/{key.strip('/')}" for key in section[:-1])


def _serves(section: Keys, node: str) -> bool:
    return _pattern(section).rpartition("/")[2] in (node, *_WILDCARDS)


def _sections(mapping: yaml.Node, keys: Keys = ()) -> Iterator[Keys]:
    """Yield the keys of each node's parameters. Namespaces may be nested keys."""
    for key, (_, value) in entries(mapping).items():
        yield from [(*keys, key)] if key == _PARAMETERS else _sections(value, (*keys, key))


def _leaves(content: Any, keys: Keys = ()) -> dict[Keys, Any]:
    if not isinstance(content, dict):
        return {keys: content}
    inner = (_leaves(value, (*keys, str(key))) for key, value in content.items())
    return {keys: value for leaves in inner for keys, value in leaves.items()}
