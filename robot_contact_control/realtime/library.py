"""The kernels' machine code: compiled once, cached on disk, and loaded without numba."""

import ctypes
import logging
from functools import cache
from typing import Any

import numpy as np

from robot_contact_control.errors import RunError
from robot_contact_control.kernels.compile.identity import (
    build_key,
    read_sources,
)
from robot_contact_control.kernels.layout.block import LAYOUT_HASH, LAYOUT_VERSION
from robot_contact_control.machine_code import cached, compile_with, load

_LOG = logging.getLogger(__name__)
_WORD = ctypes.c_int64
# The users' laws of this process: each mode's object file and what keeps it loaded; and for the
# cycle, each mode followed by its function's address.
LOADED_LAWS: dict[int, tuple[bytes, Any]] = {}
LAW_TABLE = np.zeros(4096, np.int64)


@cache
def object_code(law: bytes = b"") -> bytes:
    """Return the kernels, or a user's law, as an object file."""
    sources = read_sources()

    def build() -> bytes:
        if not law:
            _LOG.warning("compiling the control kernels; this happens once, for a minute or two")
        return compile_with(f"kernels.compile.{'users_law' if law else 'entries'}", sources, law)

    key = build_key({**sources, "": law} if law else sources)
    return cached(f"{'law' if law else 'kernels'}-{key}", build)


class Library:
    """The kernels' entry points. Arguments are addresses and counts."""

    def __init__(self) -> None:
        self._engine = load(object_code())
        address = self._engine.get_function_address
        layout = [
            ctypes.PYFUNCTYPE(_WORD)(address(f"rcc_layout_{x}"))() for x in ("version", "hash")
        ]
        if layout != [LAYOUT_VERSION, LAYOUT_HASH]:
            raise RunError(
                "the compiled kernels lay out the block differently from this process: their "
                "source has changed since it started. Start it again"
            )
        # PYFUNCTYPE keeps the interpreter lock: winning it back could take longer than a cycle.
        self.cycle = ctypes.PYFUNCTYPE(None, _WORD, _WORD)(address("rcc_cycle"))
        self.publish = ctypes.PYFUNCTYPE(None, *[_WORD] * 3)(address("rcc_publish"))
        self.read_ring = ctypes.PYFUNCTYPE(_WORD, *[_WORD] * 4)(address("rcc_read_ring"))


@cache
def library() -> Library:
    """Return the loaded kernels."""
    return Library()
