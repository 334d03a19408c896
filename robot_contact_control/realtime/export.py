"""The kernels as a shared library, for a host that has no Python. `c_header` declares them."""

import hashlib
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from robot_contact_control.errors import RunError
from robot_contact_control.realtime.library import cache_directory, object_code

# Every symbol is resolved at load time, so that none is looked up during a cycle.
_LINK_OPTIONS = ("-shared", "-Wl,-z,now,-z,defs,-z,noexecstack")


def shared_library() -> Path:
    """Link the kernels, for this processor, into the private cache folder and return the file.

    Linking takes a moment, so it is done every time. A host that has the file loaded is unharmed.
    """
    code, folder = object_code(), cache_directory()
    path = folder / f"kernels-{hashlib.sha256(code).hexdigest()[:24]}.so"
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            source, linked = Path(scratch, "kernels.o"), Path(scratch, "kernels.so")
            source.write_bytes(code)
            command = [*compiler, *_LINK_OPTIONS, "-o", str(linked), str(source), "-lm"]
            subprocess.run(command, capture_output=True, text=True, check=True)
            linked.chmod(0o700)
            linked.replace(path)
    except subprocess.CalledProcessError as error:
        raise RunError(f"linking the kernels failed:\n{error.stderr[-3000:]}") from None
    except OSError as error:
        raise RunError(
            f"cannot link the kernels with the C compiler {compiler[0]}: {error}"
        ) from None
    return path
