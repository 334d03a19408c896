"""ROS 2 messages as bytes. `rosbags` serialises single ones; those of every cycle go in bulk.

Messages of one layout differ only in their numbers, so many of them are one array of bytes, with a
message in each row.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rosbags.typesys import Stores, get_typestore

from robot_contact_control.arrays import Array

Payloads: TypeAlias = NDArray[np.uint8]

JOINT_STATE = "sensor_msgs/msg/JointState"
WRENCH = "geometry_msgs/msg/WrenchStamped"
NUMBERS = "std_msgs/msg/Float64MultiArray"
TEXT = "std_msgs/msg/String"
COUNT = "std_msgs/msg/UInt64"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
TRANSFORMS = "tf2_msgs/msg/TFMessage"

_PREAMBLE = 4  # bytes that give the byte order; alignment counts from their end
_LATEST_STAMP = 2.0**31 - 1  # s


@cache
def _store() -> Any:
    return get_typestore(Stores.ROS2_JAZZY)


def definition(kind: str) -> bytes:
    """Return a message type's definition, as a bag stores it."""
    return _store().generate_msgdef(kind, ros_version=2)[0].encode()


def message(kind: str, *fields: Any) -> Any:
    """Build a message from its fields, in their order."""
    return _store().types[kind](*fields)


def header(frame: str = "", stamp: int = 0) -> Any:
    """Build a header with a stamp in nanoseconds."""
    time = message("builtin_interfaces/msg/Time", *divmod(stamp, 10**9))
    return message("std_msgs/msg/Header", time, frame)


def encode(item: Any, count: int = 1) -> Payloads:
    """Return `count` copies of a serialised message."""
    data = _store().serialize_cdr(item, item.__msgtype__, little_endian=True)
    return np.tile(np.frombuffer(data, np.uint8), (count, 1))


def decode(payload: bytes, kind: str) -> Any:
    """Return the message in a payload."""
    return _store().deserialize_cdr(payload, kind)


def nanoseconds(times: Array) -> NDArray[np.int64]:
    """Return times in seconds as stamps, clipped to what a header can hold."""
    fraction, whole = np.modf(np.clip(np.nan_to_num(times), 0.0, _LATEST_STAMP))
    return whole.astype(np.int64) * 10**9 + np.rint(fraction * 1e9).astype(np.int64)


def stack(payloads: Sequence[bytes]) -> Payloads:
    """Return payloads of one length as an array."""
    return np.frombuffer(b"".join(payloads), np.uint8).reshape(len(payloads), -1)


class _Cursor:
    """Walks through one payload, and notes which bytes define its layout."""

    def __init__(self, payload: bytes) -> None:
        self._payload, self._at = payload, _PREAMBLE
        self.order = "<" if payload[1] & 1 else ">"
        self._widest = 8 if payload[1] < 2 else 4  # the second version of CDR aligns to 4 at most
        self.fixed = [1]

    def skip(self, size: int, alignment: int) -> slice:
        start = self._at + (-(self._at - _PREAMBLE) % min(alignment, self._widest) if size else 0)
        self._at = start + size
        if self._at > len(self._payload):
            raise ValueError("a message is shorter than its type requires")
        return slice(start, self._at)

    def _fixed(self, size: int, alignment: int) -> bytes:
        span = self.skip(size, alignment)
        self.fixed += range(span.start, span.stop)
        return self._payload[span]

    def count(self) -> int:
        return struct.unpack(f"{self.order}I", self._fixed(4, 4))[0]

    def text(self) -> str:
        return self._fixed(self.count(), 1).rstrip(b"\0").decode(errors="replace")


@dataclass(frozen=True)
class Layout:
    """Where the numbers lie in a JointState, a WrenchStamped or a Float64MultiArray."""

    order: str
    names: tuple[str, ...]
    arrays: tuple[slice, ...]  # for a JointState: position, velocity and effort
    fixed: NDArray[np.int64]  # the bytes that all messages of this layout share

    @classmethod
    def of(cls, payload: bytes, kind: str) -> "Layout":
        """Find the layout of one message. Raises ValueError if it is not of this kind."""
        cursor = _Cursor(payload.ljust(2))
        names: tuple[str, ...] = ()
        if kind == NUMBERS:
            for _ in range(cursor.count()):
                cursor.text()
                cursor.skip(8, 4)
            cursor.skip(4, 4)
        else:
            cursor.skip(8, 4)
            cursor.text()
        if kind == JOINT_STATE:
            names = tuple(cursor.text() for _ in range(cursor.count()))
        sizes = (48 if kind == WRENCH else 8 * cursor.count() for _ in range(_ARRAYS[kind]))
        arrays = tuple(cursor.skip(size, 8) for size in sizes)
        return cls(cursor.order, names, arrays, np.array(cursor.fixed))

    def numbers(self, payloads: Payloads, index: int = 0) -> Array:
        """Return one of the arrays of each message."""
        data = payloads[:, self.arrays[index]].copy()
        return data.view(f"{self.order}f8").astype(np.float64, copy=False)

    def stamps(self, payloads: Payloads) -> Array:
        """Return each header's stamp in seconds."""
        parts = payloads[:, _PREAMBLE : _PREAMBLE + 8].copy().view(f"{self.order}i4")
        return parts[:, 0] + parts[:, 1] / 1e9


_ARRAYS = {JOINT_STATE: 3, WRENCH: 1, NUMBERS: 1}


def _as_bytes(values: Any, kind: str) -> Payloads:
    return np.ascontiguousarray(values, kind).view(np.uint8)


def _stamp_bytes(stamps: NDArray[np.int64]) -> Payloads:
    return _as_bytes(np.column_stack(np.divmod(stamps, 10**9)), "<i4")


def _fill(example: Any, stamps: NDArray[np.int64] | None, *arrays: Array) -> Payloads:
    payloads = encode(example, len(arrays[0]))
    layout = Layout.of(payloads[0].tobytes(), example.__msgtype__)
    for span, values in zip(layout.arrays, arrays, strict=True):
        payloads[:, span] = _as_bytes(values, "<f8")
    if stamps is not None:
        payloads[:, _PREAMBLE : _PREAMBLE + 8] = _stamp_bytes(stamps)
    return payloads


def joint_states(
    stamps: NDArray[np.int64], names: Sequence[str], q: Array, v: Array, effort: Array
) -> Payloads:
    """Serialise a JointState for each row."""
    zeros = [np.zeros(len(names))] * 3
    return _fill(message(JOINT_STATE, header(), list(names), *zeros), stamps, q, v, effort)


def wrenches(stamps: NDArray[np.int64], frame: str, values: Array) -> Payloads:
    """Serialise a WrenchStamped for each row."""
    zero = message("geometry_msgs/msg/Vector3", 0.0, 0.0, 0.0)
    wrench = message("geometry_msgs/msg/Wrench", zero, zero)
    return _fill(message(WRENCH, header(frame), wrench), stamps, values)


def transforms(example: Any, stamps: NDArray[np.int64], placements: Sequence[Array]) -> Payloads:
    """Serialise a TFMessage for each stamp. Each of the example's transforms has a table."""
    payloads, cursor = encode(example, len(stamps)), _Cursor(encode(example).tobytes())
    cursor.count()
    for rows in placements:
        payloads[:, cursor.skip(8, 4)] = _stamp_bytes(stamps)
        cursor.text()
        cursor.text()
        payloads[:, cursor.skip(56, 8)] = _as_bytes(rows, "<f8")
    return payloads


def numbers(values: Array) -> Payloads:
    """Serialise a Float64MultiArray for each row."""
    layout = message("std_msgs/msg/MultiArrayLayout", [], 0)
    return _fill(message(NUMBERS, layout, np.zeros(values.shape[1])), None, values)
