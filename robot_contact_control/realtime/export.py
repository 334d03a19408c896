"""The kernels as a shared library, for a host that has no Python. `c_header` declares them."""

import hashlib
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from robot_contact_control.errors import RunError
from robot_contact_control.machine_code import cache_directory
from robot_contact_control.realtime.library import LOADED_LAWS, object_code

# Every symbol is resolved at load time, so that none is looked up during a cycle.
_LINK_OPTIONS = ("-shared", "-fPIC", "-Wl,-z,now,-z,defs,-z,noexecstack")


def shared_library() -> Path:
    """Link the kernels and this process's laws into the private cache folder; return the file.

    Linking takes a moment, so it is done every time. A host that has the file loaded is unharmed.
    """
    laws = {mode: f"rcc_law_{mode}" for mode in sorted(LOADED_LAWS)}
    hidden = '__attribute__((visibility("hidden")))'
    table = "".join(f"{hidden} long {name}(void *);\n" for name in laws.values())
    rows = "".join(f"(void *){mode}, (void *){name}, " for mode, name in laws.items())
    table += f"void *const rcc_users_laws[] = {{{rows}0}};\n"
    files = {"kernels.o": object_code(), "laws.c": table.encode()}
    files |= {f"{name}.o": LOADED_LAWS[mode][0] for mode, name in laws.items()}
    code, folder = b"".join(files.values()), cache_directory()
    path = folder / f"kernels-{hashlib.sha256(code).hexdigest()[:24]}.so"
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            linked, sources = Path(scratch, "kernels.so"), [f"{scratch}/{name}" for name in files]
            for name, content in files.items():
                Path(scratch, name).write_bytes(content)
            command = [*compiler, *_LINK_OPTIONS, "-o", str(linked), *sources, "-lm"]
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
