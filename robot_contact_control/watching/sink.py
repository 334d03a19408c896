"""Where a drawing goes: to Rerun's window, or to a file. Rerun's SDK opens no socket for either."""

import inspect
import signal
import subprocess
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from robot_contact_control.errors import RunError
from robot_contact_control.recording.new_files import create_file
from robot_contact_control.watching.viewer import viewer


class Sink(ExitStack):
    """The new file `out`, or else the window. Neither is made until there is something to show."""

    def __init__(self, out: Path | None) -> None:
        super().__init__()
        self.out = out and out.expanduser()
        self._window: subprocess.Popen[bytes] | None = None

    def open(self) -> Any:
        """Return a `rerun.RecordingStream`. Call this once."""
        import rerun

        stream = rerun.RecordingStream("contact-control", recording_id=uuid.uuid4())
        if self.out:
            create_file(self.out).close()
            stream.save(self.out)
            self.callback(_complete, stream, self.out)
            return stream
        self.callback(stream.disconnect)  # after the viewer's end, which it may be waiting for
        self._window = self.enter_context(viewer())
        pipe: Any = self._window.stdin
        indexes = "write_footer" in inspect.signature(stream.save).parameters  # which would grow
        stream.save(
            f"/proc/self/fd/{pipe.fileno()}", **({"write_footer": False} if indexes else {})
        )
        return stream

    def is_closed(self, wait: float = 0.0) -> bool:
        """Tell whether the user has closed the window. Raise if it has failed."""
        with suppress(subprocess.TimeoutExpired):
            if self._window and (code := self._window.wait(wait)) not in (0, -signal.SIGINT):
                raise RunError(f"Rerun's viewer ended with code {code}; try --out FILE.rrd")
            return self._window is not None
        return False


def _complete(stream: Any, path: Path) -> None:
    try:
        stream.flush()
    except RuntimeError as error:
        raise RunError(f"cannot write {path}; is the disk full? {error}") from None
    finally:
        stream.disconnect()
