"""A Controller in closed loop with a plant. It keeps the history that the judge needs."""

import math

import numpy as np

from campaign.arms import robot
from campaign.driver import Driver
from campaign.history import Bounds, History
from campaign.interfaces import INTERFACES, make_plant, parameters
from robot_contact_control import Controller
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.mujoco.model import TOOL
from robot_contact_control.plants.mujoco.sensors import scene_columns

_SOFT = 500.0  # N/m, below which a model's error alone moves the tool by centimetres
_FLAGS = ("answered", "latched", "stopped", "stop_asked", "released", "idle", "led")


class Loop:
    """`interface` is an Interface or a name in INTERFACES. The controller starts activated.

    `load` is the mass in kg that the tool holds from the start, and `declared` what `set_load` is
    told. Make calls through this class's methods, so that the judge knows what was asked.
    """

    def __init__(
        self,
        arm="arm6",
        interface="effort",
        settings=None,
        bodies=(),
        q0=None,
        seed=0,
        load=0.0,
        declared=0.0,
        epoch=0.0,
    ):
        self.robot = robot(arm)
        self.interface = INTERFACES.get(interface, interface)
        q0 = self.robot.home if q0 is None else q0
        values = {**parameters(arm, self.interface), **(settings or {})}
        self.controller = Controller(Settings(self.robot.arm, values))
        self.settings = self.controller.parameters
        self.plant = make_plant(arm, self.interface, q0, bodies, seed)
        if load:
            self.plant.carry(load)
            self.plant.reset(q0)
        if declared:
            self.controller.set_load(declared)
        self._driver = Driver(self.plant, self.interface, epoch)
        data = self.plant.data
        self._points = data.xpos[1 : self.plant.model.body(TOOL).id + 1]
        self._contacts = data.sensordata[scene_columns(len(bodies))]

        self.spoilers = []  # each takes the inputs, and returns others or None for a missed cycle
        self.readings = [self._driver.read()]  # all so far, unspoilt
        self.given = self.readings[0]
        self.outputs, self.events, self._rows, self._actors = [], [], [], []
        self.out, self.force, self.hand = None, 0.0, np.zeros(3)
        self.latched = self.stopped = self.idle = False
        self.misled = False  # something acts that no compliant law can tell from a hand
        self.asked_speed = self.settings["limits.speed"]
        self.changed = 0.0  # the time of the last event, or change of claim
        self._stop_asked = self._released = self._pressing = False
        self._floor = self.position[2]
        self._note_law()
        self.controller.activate(self.given["q"], self.given["v"])

    @property
    def time(self):
        return len(self._rows) * self.plant.period

    @property
    def position(self):
        return self._points[-1].copy()

    @property
    def points(self):
        return self._points.copy()

    @property
    def q(self):
        return self.plant.data.qpos[self.plant.joints]

    @property
    def led(self):
        """Whether the arm may rightly move with no goal to go to."""
        return self._compliant and (self.misled or self._pressing) and not self.latched

    def note(self, event):
        self.events.append((self.time, event))
        self.changed = self.time

    def set_target(self, **targets):
        self.controller.set_target(**targets)
        if "joints" in targets:
            self._asked(self.robot.kinematics.tool_pose(targets["joints"])[0])
        self._asked(targets.get("position", self.position))
        if "wrench" in targets:
            self._pressing = any(targets["wrench"])

    def approach(self, position, direction):
        self.controller.approach(position, direction)
        self._asked(position)

    def follow_trajectory(self, times, positions, velocities=None):
        duration = self.controller.follow_trajectory(times, positions, velocities)
        self._asked(self.robot.kinematics.tool_pose(positions[-1])[0])
        return duration

    def set_parameters(self, changes):
        self.controller.set_parameters(changes)
        self.settings = self.controller.parameters
        self._note_law()

    def stop(self):
        self.controller.stop()
        self._stop_asked = True

    def reset(self):
        self.controller.reset()
        if self.latched or self._stop_asked:
            self._release()

    def activate(self):
        self.controller.activate(self.given["q"], self.given["v"])
        self._release()

    def push(self, force):
        """Put a hand's force on the tool, until it is replaced."""
        self.hand = np.array(force, float)
        self.plant.push([*force, 0, 0, 0])

    def start(self, actor):
        """Run a generator beside the loop. It yields the seconds for which it sleeps."""
        self._actors.append([self.time, actor])
        return actor

    def running(self, actor):
        return any(actor is other for _, other in self._actors)

    def run(self, seconds):
        period = self.plant.period
        for _ in range(round(seconds / period)):
            now = (len(self._rows) + 0.5) * period
            for entry in [entry for entry in self._actors if entry[0] <= now]:
                sleep = next(entry[1], None)
                if sleep is None:
                    self._actors.remove(entry)
                else:
                    entry[0] = self.time + sleep
            self._step()

    def history(self):
        points, force, contacts, hand, command, added, q, floor, speed, *flags = zip(
            *self._rows, strict=True
        )
        none = np.full(self.plant.joints.size, math.nan)
        contacts = np.array(contacts).reshape(len(force), -1, 3).sum(axis=1)
        return History(
            points=np.array(points),
            force=np.array(force),
            push=contacts + np.array(hand),
            command=np.array([none if row is None else row for row in command]),
            added=np.array(added),
            q=np.array(q),
            floor=np.array(floor),
            asked_speed=np.array(speed),
            **dict(zip(_FLAGS, np.array(flags, bool), strict=True)),
        )

    def bounds(self, **facts):
        settings = self.settings
        return Bounds(
            period=self.plant.period,
            force=settings["limits.force"],
            acceleration=settings["limits.acceleration"],
            delay=settings["robot.delay"],
            torque=np.array(settings["limits.torque"]),
            torque_rate=np.array(settings["limits.torque_rate"]),
            joint_speed=self.robot.arm.velocity_limit,
            servo=self.interface.servo,
            **facts,
        )

    def _step(self):
        given, command = self.readings[-1], None
        for spoil in self.spoilers:
            given = given and spoil(given)
        if given is None:
            self.stopped = self._driver.miss()
        else:
            self.given = given
            out = self.out = self.controller.step(**given)
            stopped = out.stop
            latched = stopped or out.phase in ("reflex", "fault")
            if latched != self.latched or stopped != self.stopped:
                self.latched, self.stopped, self.changed = latched, stopped, self.time
            if not stopped:
                command = out.position if self.interface.servo else out.torque
            self._driver.write(command)
        if self._contacts.size:
            self.force = self.plant.contact_peak()
        self.outputs.append(self.out)
        self._rows.append(
            (
                *(self._points.copy(), self.force, self._contacts.copy(), self.hand),
                *(command, self._driver.added, self.q, self._floor, self.asked_speed),
                *(given is not None, self.latched, self.stopped, self._stop_asked, self._released),
                *(self.idle and not (self._loose or self.misled), self.led),
            )
        )
        self._released = self._released and given is None
        self.readings.append(self._driver.read())

    def _asked(self, position):
        self._floor = min(self._floor, position[2])
        self.idle = False

    def _release(self):
        self._stop_asked = self._pressing = False
        self._released = self.idle = True

    def _note_law(self):
        mode, stiffness = self.settings["mode"], self.settings["impedance.stiffness"][0]
        sprung = mode in ("impedance", "hybrid", "auto") and not self.interface.servo
        self._loose = mode == "float" or (sprung and stiffness < _SOFT)
        self._compliant = self._loose or mode in ("admittance", "hybrid", "auto")
