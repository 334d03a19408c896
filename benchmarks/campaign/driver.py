"""A plant behind an interface's conventions, as an arm's driver presents it."""

import pinocchio as pin

WATCHDOG = 0.02  # s for which an arm repeats its last command before it stops itself


class Driver:
    def __init__(self, plant, interface, epoch):
        self._plant, self._interface, self._epoch = plant, interface, epoch
        self._model = plant.mechanics.model  # the robot knows its own links, but no load
        self._data = self._model.createData()
        self._last_v = self._v
        self._rotors = plant.mechanics.armature / plant.period
        self._command, self._missed = None, 0
        self.added = 0.0 * self._v  # the gravity torque that the robot last added

    @property
    def _v(self):
        return self._plant.data.qvel[self._plant.joints]

    def read(self):
        """Return the arguments of `Controller.step`."""
        now, source = self._plant.read(), self._interface.source
        torque = None if source == "command" else now.torque
        if source == "link":
            torque = torque - self._rotors * (self._v - self._last_v)
            self._last_v = self._v
        time = self._epoch + now.time
        return {"t": time, "q": now.q, "v": now.v, "torque": torque, "wrench": now.wrench}

    def write(self, command):
        """Spend a period under a torque or a position, or with None under the plant's stop."""
        self._command, self._missed = command, 0
        self._apply(command)

    def miss(self):
        """Spend a period without a command, and return whether the plant's stop is in charge."""
        self._missed += 1
        if self._missed * self._plant.period > WATCHDOG:
            self._command = None
        self._apply(self._command)
        return self._command is None

    def _apply(self, command):
        if command is None:
            self._plant.stop()
            return
        if self._interface.adds_gravity:
            q = self._plant.data.qpos[self._plant.joints]
            self.added = pin.computeGeneralizedGravity(self._model, self._data, q).copy()
            command = command + self.added
        self._plant.write(command, command)
