"""Streams the messages of a rosbag2, in the order in which they were stored.

It needs no index and no metadata file, so it also reads a bag whose recorder was killed. The
`rosbags` and `mcap` readers do not, and take longer per message than a replayed cycle does.
"""

import logging
import re
import sqlite3
import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import lz4.frame
import zstandard
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from robot_contact_control.errors import ContactControlError

LARGEST_CHUNK = 1 << 30  # bytes
_BATCH_MESSAGES = 4096
_BATCH_BYTES = 1 << 23
_SQLITE_MAGIC = b"SQLite format 3\0"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<BQH4xQ8x")
_CHUNK = struct.Struct("<16xQI")
_logger = logging.getLogger(__name__)


class Topic(NamedTuple):
    """A topic's name and message type."""

    name: str
    kind: str


@dataclass
class Messages:
    """Serialised messages, with the time in nanoseconds at which each was logged."""

    times: list[int] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)


Batch = dict[Topic, Messages]
Filter = Callable[[Topic], bool]


def _magic(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(len(_SQLITE_MAGIC))
    except OSError as error:
        raise ContactControlError(f"cannot read {path}: {error.strerror}") from None


def bag_files(path: Path) -> list[Path]:
    """Return the files of the bag at `path` in order, or none if it is some other file."""
    if not path.exists():
        raise ContactControlError(f"{path} does not exist")
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        if not path.is_file():
            raise ContactControlError(f"{path} must be a file or a folder, not a pipe or a device")
        magic = _magic(path)
        if magic.startswith(b"#ROSBAG"):
            raise ContactControlError(f"{path} is a ROS 1 bag; convert it with `rosbags-convert`")
        if magic.startswith(_ZSTD_MAGIC):
            raise ContactControlError(f"{path} is compressed whole; unpack it with `zstd -d`")
        known = path.suffix in (".mcap", ".db3") or magic.startswith((MCAP0_MAGIC, _SQLITE_MAGIC))
        return [path] if known else []
    files = [*folder.glob("[!.]*.mcap"), *folder.glob("[!.]*.db3")]
    if not files:
        packed = "; unpack its files with `zstd -d`" if any(folder.glob("*.zstd")) else ""
        raise ContactControlError(f"{folder} holds no .mcap or .db3 file{packed}")
    if len({re.sub(r"_\d+$", "", file.stem) for file in files}) > 1:
        names = ", ".join(sorted(file.name for file in files)[:6])
        raise ContactControlError(f"{folder} holds several recordings; name one of {names}")
    return sorted(files, key=lambda file: (len(file.name), file.name))


def read_batches(path: Path, wanted: Filter) -> Iterator[Batch]:
    """Yield the messages of the wanted topics, a few thousand at a time."""
    for file in bag_files(path):
        magic = _magic(file)
        if not magic.startswith((MCAP0_MAGIC, _SQLITE_MAGIC)):
            raise ContactControlError(f"{file} is {'not MCAP or SQLite' if magic else 'empty'}")
        read = _read_sqlite if magic == _SQLITE_MAGIC else _read_mcap
        try:
            for batch in read(file, wanted):
                for messages in batch.values():
                    if messages.payloads[0].startswith(_ZSTD_MAGIC):
                        messages.payloads = [_unzstd(data) for data in messages.payloads]
                yield batch
        except (
            ValueError,
            RuntimeError,
            struct.error,
            sqlite3.Error,
            zstandard.ZstdError,
        ) as error:
            raise ContactControlError(f"{file} is damaged, or not a rosbag2: {error}") from None


def _unzstd(data: bytes) -> bytes:
    pieces, size = [], 0
    for piece in zstandard.ZstdDecompressor().read_to_iter(data, write_size=1 << 20):
        pieces.append(piece)
        if (size := size + len(piece)) > LARGEST_CHUNK:
            raise ValueError(f"a chunk is larger than {LARGEST_CHUNK:,} bytes")
    return b"".join(pieces)


def _read_sqlite(path: Path, wanted: Filter) -> Iterator[Batch]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        listed = database.execute("SELECT id, name, type FROM topics").fetchall()
        topics = {
            int(key or 0): topic for key, *rest in listed if wanted(topic := Topic(*map(str, rest)))
        }
        rows = database.execute(
            "SELECT topic_id, CAST(IFNULL(timestamp, 0) AS INTEGER), CAST(IFNULL(data, '') AS BLOB)"
            " FROM messages "
            f"WHERE +topic_id IN ({','.join(map(str, topics))}) ORDER BY id"
        )
        while some := rows.fetchmany(_BATCH_MESSAGES):
            batch: Batch = defaultdict(Messages)
            for key, time, data in some:
                messages = batch[topics[key]]
                messages.times.append(time)
                messages.payloads.append(data)
            yield dict(batch)


def _text(data: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    return data[at + 4 : end].decode(), end


def _unpack_chunk(body: bytes) -> bytes:
    size, checksum = _CHUNK.unpack_from(body)
    compression, at = _text(body, _CHUNK.size)
    data = body[at + 8 : at + 8 + struct.unpack_from("<Q", body, at)[0]]
    if compression == "zstd":
        data = _unzstd(data)
    elif compression == "lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, LARGEST_CHUNK)
    elif compression:
        raise ValueError(f"unknown compression {compression!r:.40}")
    if len(data) != size or (checksum and zlib.crc32(data) != checksum):
        raise ValueError("a chunk fails its checksum")
    return data


def _data_records(path: Path) -> Iterator[bytes]:
    """Yield runs of whole records, with chunks unpacked."""
    with path.open("rb") as stream:
        stream.seek(len(MCAP0_MAGIC))
        while len(head := stream.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return
            if not opcode or length > LARGEST_CHUNK or len(body := stream.read(length)) < length:
                break
            yield _unpack_chunk(body) if opcode == Opcode.CHUNK else head + body
    _logger.warning("%s is cut short; it was read up to its last whole chunk", path)


def _read_mcap(path: Path, wanted: Filter) -> Iterator[Batch]:
    kinds: dict[int, str] = {}
    topics: dict[int, Topic] = {}
    batch: Batch = defaultdict(Messages)
    size = 0
    message, unpack, head = int(Opcode.MESSAGE), _MESSAGE.unpack_from, _MESSAGE.size
    for data in _data_records(path):
        at, end = 0, len(data)
        while at < end:
            start = at
            if data[at] == message:
                _, length, channel, time = unpack(data, at)
                at += 9 + length
                if channel in topics:
                    messages = batch[topics[channel]]
                    messages.times.append(time)
                    messages.payloads.append(data[start + head : at])
                    size += max(length, _BATCH_BYTES // _BATCH_MESSAGES)
                continue
            opcode, length = _RECORD.unpack_from(data, at)
            at += 9 + length
            if opcode == Opcode.SCHEMA:
                kinds[struct.unpack_from("<H", data, start + 9)[0]] = _text(data, start + 11)[0]
            elif opcode == Opcode.CHANNEL:
                channel, schema = struct.unpack_from("<HH", data, start + 9)
                if wanted(topic := Topic(_text(data, start + 13)[0], kinds.get(schema, ""))):
                    topics[channel] = topic
        if size >= _BATCH_BYTES:
            yield dict(batch)
            batch, size = defaultdict(Messages), 0
    if batch:
        yield dict(batch)
