"""What a subcommand hands back, and where it may talk while it runs."""

from dataclasses import dataclass, field
from typing import Any

from rich.console import Console

# Progress goes to standard error. Markup is off, so that users' text stays text.
progress = Console(stderr=True, markup=False, highlight=False, emoji=False)


@dataclass(frozen=True)
class Outcome:
    """`text` is printed for people. With `--json`, `success` and `data` are printed instead."""

    success: bool
    text: str
    data: dict[str, Any] = field(default_factory=dict)
