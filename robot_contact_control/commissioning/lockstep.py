"""A rig on a plant that is stepped from here, for rehearsing without ROS."""

from collections.abc import Callable
from typing import Any

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.calibration.excitation import Excitation
from robot_contact_control.commissioning.rig import Offer, require_free
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.interface import Plant
from robot_contact_control.preflight.observation import JointReport, Observation, WrenchReport
from robot_contact_control.realtime.local import LocalCycle
from robot_contact_control.realtime.ring import RingReader

_TICK = 0.05  # s between looks at the records, as on a live arm
_SETTLING_TICKS = 6


class LockstepRig:
    """Sees only what the plant's `read` gives. The plant's `stop` stands for the driver's hold."""

    def __init__(self, plant: Plant, joint_names: tuple[str, ...], offer: Offer) -> None:
        self._plant, self._names, self._offer = plant, joint_names, offer

    def listen(self, duration: float) -> Observation:
        """Read the stopped plant."""
        joints, wrenches = [], []
        for _ in range(round(duration / self._plant.period)):
            now = self._plant.read()
            effort = [] if now.torque is None else now.torque.tolist()
            joints.append(JointReport(now.time, self._names, list(now.q), list(now.v), effort))
            if now.wrench is not None:
                wrenches.append(WrenchReport(now.time, now.wrench.tolist()))
            self._plant.stop()
        return Observation(joints, wrenches)

    def offer(self, settings: Settings) -> Offer:
        """Return the one that was given."""
        return self._offer

    def prepare(self, settings: Settings) -> None:
        """Do nothing: `hold` makes the cycle."""

    def hold(self, settings: Settings) -> Array:
        """Start a new cycle."""
        self._cycle = LocalCycle(settings)
        self._ring = RingReader(self._cycle.block)
        self._cycle.commander.activate()
        for _ in range(_SETTLING_TICKS):
            record = self._tick()[-1]
        require_free(record, self._names)
        return np.array(record["q"][: len(self._names)])

    def move(self, motion: Excitation, take: Callable[[Any], None]) -> None:
        """Step the plant until the reference has come to rest."""
        commander, output = self._cycle.commander, self._cycle.block.output
        path = motion.times, motion.positions, motion.velocities
        spline = commander.follow_trajectory(output.q[: len(self._names)], *path)
        end = output.time + spline.times[-1]
        try:
            while output.time < end or output.moving:
                take(records := self._tick())
                require_free(records[-1], self._names)
        except BaseException:
            commander.stop()
            self._tick()
            raise

    def release(self, settings: Settings) -> None:
        """Stop the plant."""
        self._plant.stop()

    def _tick(self) -> Any:
        plant, step, output = self._plant, self._cycle.host.step, self._cycle.block.output
        torque, position = output.torque[: len(self._names)], output.position[: len(self._names)]
        for _ in range(round(_TICK / plant.period)):
            now = plant.read()
            step(now.time, now.q, now.v, now.torque, now.wrench)
            if output.stop:
                plant.stop()
            else:
                plant.write(torque, position)
        return self._ring.read()
