"""One job and what came of it, wherever it runs."""

import json
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from robot_contact_control.errors import ContactControlError, RunError

Work: TypeAlias = Callable[[Any], Mapping[str, Any]]
_LONGEST_ERROR = 1000


@dataclass(frozen=True)
class Done:
    """What a job returned, in JSON's own types, or else why it crashed."""

    key: str
    value: dict[str, Any] | None
    error: str | None = None
    cpu_time: float = 0.0  # s


def plain(value: Any) -> Any:
    """Return `value` as it would come back from a file. A number that is not finite is None."""
    text = json.dumps(value, default=_listed)
    return json.loads(text, parse_constant=lambda _: None)


def attempt(work: Work, key: str, job: Any) -> Done:
    """Run a job. Bad input is raised, since it is not the job's outcome; a crash is returned."""
    start = time.process_time()
    try:
        return Done(key, plain(dict(work(job))), None, time.process_time() - start)
    except Exception as error:
        if isinstance(error, ContactControlError) and not isinstance(error, RunError):
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}"
        return Done(key, None, text[:_LONGEST_ERROR], time.process_time() - start)


def died(key: str) -> Done:
    """Return the outcome of a job that takes its process with it."""
    return Done(key, None, "its process died twice, by a signal or for lack of memory")


def _listed(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be saved")
