"""Records that are kept at almost no cost until something asks for them.

What is kept does not depend on how the records were cut into batches.
"""

from collections import deque
from typing import Any

import numpy as np

from robot_contact_control.kernels.layout.block import Record

RUN = 16  # records in a row, which are enough to average
_BYTES = np.dtype((np.void, Record.dtype.itemsize))  # NumPy copies these far faster than fields


class History:
    """Holds the last `length` of every `step`th record."""

    def __init__(self, length: int, step: int = 1) -> None:
        self._length, self._step = length, step
        self._chunks: deque[Any] = deque([np.zeros(0, _BYTES)])
        self._count = self._seen = 0

    def extend(self, records: Any) -> None:
        """Append a copy of these records."""
        chunk = records.view(_BYTES)[-self._seen % self._step :: self._step][-self._length :]
        self._seen += len(records)
        if len(chunk):
            self._chunks.append(chunk.copy())
            self._count += len(chunk)
            while self._count - len(self._chunks[0]) >= self._length:
                self._count -= len(self._chunks.popleft())

    def records(self, older_than: int = 0) -> Any:
        """Return them, oldest first, without those among the `older_than` newest that it saw."""
        recent = (self._seen - 1) // self._step - (self._seen - 1 - older_than) // self._step
        kept = np.concatenate(self._chunks)[-self._length :]
        return kept[: max(0, len(kept) - recent)].view(Record.dtype)


class Digest:
    """Holds up to `runs` runs of `RUN` records, the first among them, evenly from all it takes."""

    def __init__(self, runs: int) -> None:
        self._runs, self._step, self._seen = runs, 1, 0
        self._chunks = [np.zeros(0, _BYTES)]

    def extend(self, records: Any) -> None:
        """Take the next records."""
        runs = np.arange(self._seen, self._seen + len(records)) // RUN
        self._seen += len(records)
        while self._seen > RUN * self._runs * self._step:
            kept, self._step = np.concatenate(self._chunks), 2 * self._step
            self._chunks = [kept[np.arange(len(kept)) // RUN % 2 == 0]]
        if len(chunk := records.view(_BYTES)[runs % self._step == 0]):
            self._chunks.append(chunk)

    def records(self) -> Any:
        """Return them, oldest first."""
        return np.concatenate(self._chunks).view(Record.dtype)
