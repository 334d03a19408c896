"""The reading side of the block's ring of records."""

from typing import Any

import numpy as np

from robot_contact_control.kernels.block import RING_SIZE, Block, Record
from robot_contact_control.kernels.structs import address_of
from robot_contact_control.realtime.library import library


class RingReader:
    """Reads records in order. It never holds up the loop; it counts what it was too slow for."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._next = int(block.written)
        self.lost = 0

    def read(self) -> Any:
        """Return the records since the last call, as a structured array of `Record`."""
        written = int(self._block.written)
        records = self._copy(max(self._next, written - RING_SIZE + 1), written)
        self.lost += written - self._next - len(records)
        self._next = written
        return records

    def newest(self) -> Record | None:
        """Return the latest record, if there is one. This does not affect `read`."""
        written = int(self._block.written)
        records = self._copy(max(written - 1, 0), written)
        return Record.over(records) if len(records) else None

    def _copy(self, first: int, end: int) -> Any:
        records = np.empty(end - first, Record.dtype)
        address = address_of(self._block)
        return records[library().read_ring(address, first, len(records), records.ctypes.data) :]
