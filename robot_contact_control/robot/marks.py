"""Marks: the stretches of a run that belong to one episode, or to one call of a skill."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from robot_contact_control.errors import ContactControlError

EPISODE, SKILL = "episode", "skill"
LONGEST_TEXT = 1000  # characters


@dataclass(frozen=True)
class Mark:
    """Told twice: at its start, and whole at its end. Its cycles have start < time ≤ end."""

    kind: str
    name: str
    start: float  # s, on the plant's clock
    end: float | None = None  # None while it is under way
    outcome: str = ""

    def ended(self, time: float, outcome: str) -> "Mark":
        """Return it with its end, which no jump of the clock puts before its start."""
        return replace(self, end=max(self.start, time), outcome=outcome[:LONGEST_TEXT])

    def to_json(self) -> str:
        """Return its fields as a JSON object."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Mark":
        """Read what `to_json` wrote, or raise."""
        try:
            content = json.loads(text)
            kind, name, outcome = (
                str(content[key])[:LONGEST_TEXT] for key in ("kind", "name", "outcome")
            )
            start, end = float(content["start"]), content["end"]
            if not math.isfinite(start + float(end or 0.0)):
                raise ValueError
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise ContactControlError(f"{text!r:.80} is not a mark") from None
        return cls(kind, name, start, None if end is None else float(end), outcome)


def enter(marks: list[Mark], mark: Mark, keep_ended: bool = True) -> None:
    """Add a start to a list. An end takes the place of its start, or only removes that."""
    if mark.end is not None:
        start = Mark(mark.kind, mark.name, mark.start)
        for place in reversed(range(len(marks))):
            if marks[place] == start:
                marks[place : place + 1] = [mark] * keep_ended
                return
    if mark.end is None or keep_ended:
        marks.append(mark)


def checked_text(name: str, text: Any) -> str:
    """Return a user's name or outcome, or raise."""
    if not isinstance(text, str) or len(text) > LONGEST_TEXT:
        raise ContactControlError(
            f"{name} must be a text of at most {LONGEST_TEXT} characters, got {text!r:.80}"
        )
    return text


class Marker:
    """Tells each of `on_mark` of every start and end. `now` gives the plant's time."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.on_mark: list[Callable[[Mark], object]] = []
        self.under_way: list[Mark] = []
        self._now = now

    def start(self, kind: str, name: str) -> Mark:
        """Start a mark, and return it."""
        self._tell(mark := Mark(kind, name[:LONGEST_TEXT], self._now()))
        return mark

    def end(self, mark: Mark, outcome: str) -> None:
        """End a mark, if it is under way."""
        if mark in self.under_way:
            self._tell(mark.ended(self._now(), outcome))

    def end_all(self, kind: str, outcome: str) -> None:
        """End every mark of a kind."""
        for mark in self.under_way[::-1]:
            if mark.kind == kind:
                self.end(mark, outcome)

    @contextmanager
    def marking(self, kind: str, name: str) -> Iterator[None]:
        """Mark a `with`. Its outcome is `done`, `interrupted`, or `failed` with the reason."""
        mark, outcome = self.start(kind, name), "interrupted"
        try:
            yield
            outcome = "done"
        except Exception as error:
            outcome = f"failed: {str(error) or repr(error)}"
            raise
        finally:
            self.end(mark, outcome)

    def _tell(self, mark: Mark) -> None:
        enter(self.under_way, mark, keep_ended=False)
        for listen in self.on_mark:
            listen(mark)
