"""Runs `ros2 launch` as a user would, and watches the arm through the block."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from robot_contact_control.realtime.ring import RingReader
from robot_contact_control.realtime.shared import SharedBlock, block_path

PATIENCE = 120.0  # s


def ros2(*words):
    """Run a ros2 command that talks to a node, and return what it printed."""
    command = ["ros2", *words[:2], "--no-daemon", "--spin-time", "3", *words[2:]]
    for _ in range(3):  # discovery can be slow on a busy machine
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        if "Node not found" not in result.stderr:
            break
    return result.stdout + result.stderr


def ros2_call(service):
    """Call a Trigger service, and return what `ros2` printed."""
    command = ["ros2", "service", "call", service, "std_srvs/srv/Trigger"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout


class Launch:
    def __init__(self, file, *, program=("ros2",), **arguments):
        self.namespace = arguments.get("namespace", "")
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        target = [str(file)] if isinstance(file, Path) else ["robot_contact_control", file]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, "launch", *target, *(f"{k}:={v}" for k, v in arguments.items())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._folder.name,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.shared = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.interrupt()
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        print(self.log)
        if self.shared is not None:
            self.shared.close()
        self._folder.cleanup()

    @property
    def log(self):
        return self._log.read_text()

    def says(self, text):
        self.wait(lambda: text in self.log, text)

    @property
    def errors(self):
        return re.findall(r".*(?:\[ERROR\]|Traceback).*", self.log)

    @property
    def output(self):
        return self.shared.block.output

    def interrupt(self):
        """Ask the launch to end, which passes the signal on, and wait for it."""
        self.process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(30)

    def pid(self, name):
        return int(re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)\]", self.log)[-1])

    def wait(self, condition, what=""):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert self.process.poll() is None, f"the launch ended before: {what}"
            assert time.monotonic() < deadline, f"timed out before: {what}"
            time.sleep(0.02)
        return result

    def attach(self):
        self.shared = self.wait(lambda: SharedBlock.attach(block_path(self.namespace)), "a block")
        self.ring = RingReader(self.shared.block)

    def wait_until_held(self):
        self.wait(lambda: self.output.enabled and not self.output.stop, "control")
        self.run(0.3)

    def run(self, seconds):
        """Return the records of the next `seconds` on the plant's clock."""
        self.ring.read()
        chunks, end = [], self.output.time + seconds
        self.wait(lambda: chunks.append(self.ring.read()) or self.output.time >= end, "cycles")
        return np.concatenate([*chunks, self.ring.read()])

    def lifecycle(self, transition):
        node = f"/{self.namespace}/contact_controller".replace("//", "/")
        assert "successful" in ros2("lifecycle", "set", node, transition)
