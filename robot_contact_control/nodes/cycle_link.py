"""The controller node's hold on the cycle: the block, its commander, and the state of its host."""

import math
import time
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.kernels.block import Record
from robot_contact_control.kernels.codes import Fault, Phase
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.commander import Commander
from robot_contact_control.realtime.packing import pack_gains
from robot_contact_control.realtime.ring import RingReader
from robot_contact_control.realtime.shared import HOST, SETTLE_TIME, SharedBlock, block_path

_STALL_TIME = 0.5  # s without a cycle
_CONFIRM_TIME = 0.2  # s


class CycleLink:
    """Creates the block, or takes over that of a host that still runs."""

    def __init__(self, namespace: str, settings: Settings) -> None:
        self.shared = SharedBlock.create(block_path(namespace), settings)
        self.block = self.shared.block
        try:
            self._check_takeover(settings)
        except RunError:
            self.shared.close()
            raise
        self.commander = Commander(self.block, settings)
        self._ring = RingReader(self.block)
        self.record: Record | None = self._ring.newest()
        self.now = 0.0  # s of the cycle's time, which never runs backwards here
        self._written, self._advanced_at = int(self.block.written), -math.inf
        time.sleep(SETTLE_TIME)  # so that no command is sent before the first heartbeat
        self.shared.beat()

    def refresh(self) -> bool:
        """Take the newest record. Return whether there was a new one."""
        written = int(self.block.written)
        if written == self._written or (record := self._ring.newest()) is None:
            return False
        if self.record is not None and (step := record.time - self.record.time) > 0.0:
            self.now += step
        self.record, self._written, self._advanced_at = record, written, time.monotonic()
        return True

    @property
    def has_host(self) -> bool:
        """Whether a host's process holds the block."""
        return self.shared.is_held(HOST)

    @property
    def is_cycling(self) -> bool:
        """Whether cycles have run lately."""
        return time.monotonic() - self._advanced_at < _STALL_TIME

    @property
    def is_latched(self) -> bool:
        """Whether the arm is in a reflex or a fault."""
        return self.record is not None and self.record.phase in (Phase.REFLEX, Phase.FAULT)

    @property
    def q(self) -> Array:
        """The newest joint positions. Raises if there are none."""
        if self.record is None:
            raise ContactControlError("the control loop has not measured the arm yet")
        return np.array(self.record.q[: self.block.chain.joints])

    @property
    def motion_serial(self) -> int:
        """The number of the newest command that replaced the arm's goal."""
        return self.commander.motion_serial

    def require_active(self) -> None:
        """Raise unless the controller is active and has a host."""
        if not self.commander.enabled:
            raise ContactControlError("the controller is not active")
        if not self.has_host:
            raise ContactControlError("no control loop is running")

    def require_free(self) -> None:
        """Raise unless the cycle would act on a target."""
        self.require_active()
        if self.is_latched and self.record is not None:
            cause = Fault(self.record.fault).name.lower() if self.record.fault else "reflex"
            raise ContactControlError(f"the arm is in the safe hold ({cause}) until a reset")

    def confirm(self) -> bool:
        """Wait briefly for the newest command to take effect, and return whether it has."""
        deadline = time.monotonic() + _CONFIRM_TIME
        while time.monotonic() < deadline:
            self.refresh()
            if self.record is not None and self.record.command_serial >= self.commander.serial:
                return True
            self.shared.beat()
            time.sleep(0.001)
        return False

    def _check_takeover(self, settings: Settings) -> None:
        """Refuse to change, by a restart, what cannot change while the arm is under control."""
        if not self.block.output.enabled:
            return
        old: Any = self.block.gains.content.options
        new: Any = pack_gains(settings).options
        for name, parameter in settings.schema.items():
            field = name.replace(".", "_")
            fixed = parameter.fixed and field in new.dtype.names
            if fixed and not np.array_equal(old[field], new[field]):
                raise RunError(f"the arm is still under control with another {name}")
