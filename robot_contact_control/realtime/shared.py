"""The block in shared memory, and how its processes know of each other.

The block is the whole of `/dev/shm/robot_contact_control.UID.DOMAIN[.NAMESPACE]`, with dots for the
namespace's slashes. The file has mode 0600, and appears only once it is initialised.

Each writer holds an open-file-description write lock on one byte of it: byte i for `Watcher` i, and
byte 64 for the host. The operating system drops a lock however its process ends. A watcher counts
up `heartbeats[i]` from 50 ms after it locks; the host polls the locks every 10 ms and writes
`measured.departed`. Whoever leaves last removes the file.
"""

import fcntl
import mmap
import os
import re
import struct
import tempfile
import time
from pathlib import Path

from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.kernels.layout.block import LAYOUT_HASH, LAYOUT_VERSION, Block
from robot_contact_control.kernels.layout.codes import Watcher
from robot_contact_control.model.arm import Arm
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.commander import Commander, publish_detector_gains
from robot_contact_control.realtime.memory import forget_if_unused
from robot_contact_control.realtime.packing import initialise_block
from robot_contact_control.realtime.private_paths import open_private
from robot_contact_control.realtime.solids import write_cover

FOLDER = Path("/dev/shm")
HOST = 64  # the host's slot
RECORDER = 63  # the recorder's, which the host does not watch
POLICY = 62  # the policy node's, likewise
SETTLE_TIME = 0.05  # s from lock to first heartbeat, in which the host clears `departed`
_LOCK = struct.Struct("hhqqi4x")  # struct flock: type, whence, start, length, pid
_NAMESPACE = re.compile(r"/?|/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*/?", re.ASCII)
_LONGEST_NAMESPACE = 200
_LAST_DOMAIN = 232


def block_path(namespace: str = "", domain: int | None = None) -> Path:
    """Return where an arm's block lives. The domain defaults to `ROS_DOMAIN_ID`."""
    text = (os.environ.get("ROS_DOMAIN_ID", "").strip() or "0") if domain is None else str(domain)
    if not text.isdecimal() or int(text) > _LAST_DOMAIN:
        raise ContactControlError(f"ROS_DOMAIN_ID must be 0 to {_LAST_DOMAIN}, got {text!r:.40}")
    if len(namespace) > _LONGEST_NAMESPACE or not _NAMESPACE.fullmatch(namespace):
        raise ContactControlError(
            f"namespace {namespace!r:.80} must look like 'left' or '/cell_1/left', "
            f"in at most {_LONGEST_NAMESPACE} characters"
        )
    parts = [str(os.getuid()), str(int(text)), *filter(None, namespace.split("/"))]
    return FOLDER / ".".join(["robot_contact_control", *parts])


def _try_lock(descriptor: int, start: int, length: int = 1, kind: int = fcntl.F_WRLCK) -> bool:
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _LOCK.pack(kind, os.SEEK_SET, start, length, 0))
    except (BlockingIOError, PermissionError):
        return False
    return True


def _is_locked(descriptor: int, slot: int) -> bool:
    """A longer lock does not count: it is that of a process which is removing the file."""
    query = _LOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, slot, 1, 0)
    kind, _, _, length, _ = _LOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, query))
    return bool(kind != fcntl.F_UNLCK and length == 1)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False


def _occupied(slot: int, path: Path) -> RunError:
    roles = {HOST: "control loop", RECORDER: "recorder", POLICY: "policy node"}
    role = roles.get(slot) or Watcher(slot).name.lower()
    return RunError(
        f"a {role} already runs in this ROS domain and namespace ({path}); "
        "stop it, or use another namespace"
    )


def is_held(path: Path, slot: int) -> bool:
    """Return whether a process holds this slot of the block at `path`."""
    if (descriptor := open_private(path)) is None:
        return False
    try:
        return _is_locked(descriptor, slot)
    finally:
        os.close(descriptor)


def remove_if_unused(path: Path) -> None:
    """Remove the file unless a host or a watcher holds it, and likewise the nodes' memory."""
    if (descriptor := open_private(path)) is not None:
        try:
            if _try_lock(descriptor, 0, HOST + 1) and _is_at(descriptor, path):
                path.unlink(missing_ok=True)
        finally:
            os.close(descriptor)
    if not is_held(path, HOST):
        forget_if_unused(path)


class SharedBlock:
    """One process's hold on the block. Get one from `attach` or `create`."""

    def __init__(
        self, path: Path, descriptor: int, slot: int | None, read_only: bool = False
    ) -> None:
        self.path, self.slot, self._descriptor = path, slot, descriptor
        self._first_beat = time.monotonic() + SETTLE_TIME
        flags = mmap.MAP_SHARED | mmap.MAP_POPULATE  # so that no cycle waits for a page
        access = mmap.PROT_READ if read_only else mmap.PROT_READ | mmap.PROT_WRITE
        self.block = Block.over(mmap.mmap(descriptor, Block.dtype.itemsize, flags, access))
        self._heartbeats, self._departed = self.block.heartbeats, self.block.measured.departed

    @classmethod
    def attach(
        cls, path: Path, slot: int | None = None, read_only: bool = False
    ) -> "SharedBlock | None":
        """Attach as a `Watcher`, as `HOST`, or with no slot to read. None if there is no block.

        A file that neither a controller nor a host holds is stale, and counts as none.
        """
        if (descriptor := open_private(path)) is None:
            return None
        try:
            if not (_is_locked(descriptor, Watcher.CONTROLLER) or _is_locked(descriptor, HOST)):
                os.close(descriptor)
                return None
            _check_header(descriptor, path)
            if slot is not None and not _try_lock(descriptor, slot):
                raise _occupied(slot, path)
        except RunError:
            os.close(descriptor)
            raise
        return cls(path, descriptor, slot, read_only)

    @classmethod
    def create(cls, path: Path, settings: Settings) -> "SharedBlock":
        """Take the controller's slot, on a running host's block or else on a new one."""
        if (running := cls.attach(path, Watcher.CONTROLLER)) is not None:
            if running.describes(settings.arm):
                return running
            running.close()
            raise RunError(
                f"a control loop for another arm or tool frame still runs on {path}; stop it first"
            )
        if (stale := open_private(path)) is not None:
            if _try_lock(stale, Watcher.CONTROLLER) and _is_at(stale, path):
                path.unlink(missing_ok=True)
            os.close(stale)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}-") as draft:
            try:
                os.posix_fallocate(draft.fileno(), 0, Block.dtype.itemsize)
            except OSError as error:
                raise RunError(f"no room for the block in {path.parent}: {error}") from None
            shared = cls(path, os.dup(draft.fileno()), Watcher.CONTROLLER)
            _try_lock(shared._descriptor, Watcher.CONTROLLER)
            initialise_block(shared.block, settings.arm)
            write_cover(settings.arm, shared.block.cover)
            Commander(shared.block, settings)
            publish_detector_gains(shared.block, settings)  # until a detector attaches
            try:
                os.link(draft.name, path)
            except FileExistsError:
                shared.close()
                raise _occupied(Watcher.CONTROLLER, path) from None
        return shared

    def describes(self, arm: Arm) -> bool:
        """Return whether the block was made for this chain."""
        other = Block.zeros()
        initialise_block(other, arm)
        return bool(other.chain == self.block.chain)

    def is_current(self) -> bool:
        """Return false once the file has been removed or replaced: then attach again."""
        return _is_at(self._descriptor, self.path)

    def is_held(self, slot: int) -> bool:
        """Return whether another process holds this slot."""
        return _is_locked(self._descriptor, slot)

    def beat(self) -> None:
        """Show that this watcher is alive. Call it at 10 Hz or more, from the working thread."""
        if time.monotonic() >= self._first_beat:
            self._heartbeats[self.slot] += 1

    def poll_watchers(self) -> None:
        """Tell the cycle which watchers are gone. The host calls this every 10 ms."""
        for slot in range(len(Watcher)):
            self._departed[slot] = not _is_locked(self._descriptor, slot)

    def close(self) -> None:
        """Give up the slot, and remove the file if nobody else holds it. Write no more after."""
        if self._descriptor >= 0:
            _try_lock(self._descriptor, 0, HOST + 1, fcntl.F_UNLCK)  # the mapping would keep it
            os.close(self._descriptor)
            self._descriptor = -1
            if self.slot is not None:
                remove_if_unused(self.path)


def _check_header(descriptor: int, path: Path) -> None:
    size = Block.dtype.itemsize
    expected = struct.pack("qqq", LAYOUT_VERSION, LAYOUT_HASH, size)
    if os.fstat(descriptor).st_size != size or os.pread(descriptor, len(expected), 0) != expected:
        raise RunError(
            f"{path} is in use by another version of robot_contact_control; stop that one first"
        )
