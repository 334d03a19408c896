"""Keeps a test's traffic away from any real network, and bounds its time."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys

_NEW_NETWORK = 0x40000000
_SET_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
_WATCHDOG = """
import os, select, sys
if not select.select([sys.stdin], [], [], float(sys.argv[2]))[0]:
    print("the test took too long", file=sys.stderr, flush=True)
    os.kill(int(sys.argv[1]), 9)
"""


@contextlib.contextmanager
def private_network():
    """Give this thread and its children a network with only loopback, where that is allowed."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as shared:
        if libc.unshare(_NEW_NETWORK):
            yield
            return
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sh22x", b"lo", _UP_AND_RUNNING))
            yield
        finally:
            libc.setns(shared.fileno(), _NEW_NETWORK)


@contextlib.contextmanager
def killed_after(seconds):
    """Send this process SIGKILL, which also ends a library that spins with the interpreter lock."""
    command = [sys.executable, "-S", "-c", _WATCHDOG, str(os.getpid()), str(seconds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        yield
