"""Compiles the kernels into one self-contained object file: `python -m ...entries FILE`.

Its C functions are declared in the header that `realtime.c_header` writes.
"""

import gc
import sys
from pathlib import Path
from typing import Any

import numba
from numba import types

from robot_contact_control.kernels.compile.linking import object_file
from robot_contact_control.kernels.cycle import cycle
from robot_contact_control.kernels.exchange.mailboxes import publish, read_ring
from robot_contact_control.kernels.layout.block import LAYOUT_HASH, LAYOUT_VERSION, Block
from robot_contact_control.kernels.layout.inputs import TermSources


def _layout_version() -> int:
    return LAYOUT_VERSION


def _layout_hash() -> int:
    return LAYOUT_HASH


def _entries() -> dict[str, tuple[Any, Any]]:
    block, word = numba.from_dtype(Block.dtype), types.int64
    return {
        "rcc_layout_version": (_layout_version, word()),
        "rcc_layout_hash": (_layout_hash, word()),
        "rcc_cycle": (cycle, types.void(block, numba.from_dtype(TermSources.dtype))),
        "rcc_publish": (publish, types.void(word, word, word)),
        "rcc_read_ring": (read_ring, word(block, word, word, word)),
    }


if __name__ == "__main__":
    gc.disable()  # nearly all that numba makes lives to the end
    Path(sys.argv[1]).write_bytes(object_file(_entries()))
