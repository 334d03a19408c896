"""Simulated arms behind drivers with drawn conventions, and an operator, for commissioning.

Commissioning gets the URDF, the readings, and the names of the interfaces. The rest is `Hidden`.
"""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import pinocchio as pin

from robot_contact_control.commissioning.link_speed import LinkSpeed
from robot_contact_control.commissioning.lockstep import LockstepRig
from robot_contact_control.commissioning.notebook import Notebook
from robot_contact_control.commissioning.procedure import Commissioning
from robot_contact_control.commissioning.rig import Offer
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.interface import Measurement
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.simulated.mounted_sensor import MountedSensor, Mounting

# Links that a sensor might be on, with their turn from the tool. Each has axes of its own.
PLATES = {
    "plate_a": "0 0 1.5708",
    "plate_b": "0 0 3.14159",
    "plate_c": "3.14159 0 0",
    "plate_d": "0 1.5708 0",
    "plate_e": "0 0 -0.7854",
}
EFFORTS = ("motor", "link", "current", "none")
FILE = "/**:\n  ros__parameters:\n    robot.description: arm.urdf\n    robot.tool_frame: tool0\n"


@dataclass(frozen=True)
class Hidden:
    seed: int
    arm: str
    interface: str
    period: float
    delay: float
    adds_gravity: bool
    effort: str
    effort_sign: float
    effort_has_gravity: bool
    frame: str | None  # of the sensor
    inverted: bool
    payload: float
    kind: str = "realistic"
    lag: float = 0.0


def draw_hidden(seed):
    """Even seeds take torques, odd ones positions. Any eight in a row have every effort."""
    random, by_position = np.random.default_rng([seed, 12]), seed % 2
    period, effort = float(random.choice([0.001, 0.002])), EFFORTS[seed // 2 % 4]
    return Hidden(
        seed,
        arm=str(random.choice(list(BUNDLED_ARMS))),
        interface="position" if by_position else "effort",
        period=period,
        delay=period * int(random.integers(1, round((0.025 if by_position else 0.008) / period))),
        adds_gravity=bool(random.random() < 0.5) and not by_position,
        effort=effort,
        effort_sign=float(random.choice([-1, 1])),
        effort_has_gravity=bool(effort != "link" or random.random() < 0.6),
        frame=str(random.choice(["ft_sensor", *PLATES])),
        inverted=bool(random.random() < 0.5),
        payload=float(random.uniform(0.3, 1.5)),
    )


def description(name):
    plates = "".join(
        f'<link name="{plate}"/><joint name="to_{plate}" type="fixed"><parent link="tool0"/>'
        f'<child link="{plate}"/><origin xyz="0 0 -0.1" rpy="{turn}"/></joint>'
        for plate, turn in PLATES.items()
    )
    return load_arm(BUNDLED_ARMS[name].path, "tool0").urdf.replace("</robot>", f"{plates}</robot>")


class SlowSensor(MountedSensor):
    """Has a new value only every 8 ms."""

    def __init__(self, arm, mounting, imperfections, period):
        super().__init__(arm, mounting, imperfections, 0.008)
        self._due = cycle([True] + [False] * (round(0.008 / period) - 1))

    def reading(self, *state):
        if next(self._due):
            self._value = super().reading(*state)
        return self._value


class Driver:
    """A plant with a driver's conventions. `fastest` is the top speed that any link has had."""

    def __init__(self, hidden):
        self.hidden, self.period = hidden, hidden.period
        bundled, random = BUNDLED_ARMS[hidden.arm], np.random.default_rng([hidden.seed, 13])
        self.arm = arm = load_arm(description(hidden.arm), "tool0")
        n = len(arm.joint_names)
        imperfections = replace(
            draw(hidden.kind, hidden.seed, n),
            delay=hidden.delay,
            torque_lag=hidden.lag,
            payload=hidden.payload,
            payload_center=random.uniform(-0.03, 0.03, 3),
            sensor_bias=random.uniform(-1, 1, 6) * np.repeat([8.0, 0.5], 3),
        )
        sensor = hidden.frame and Mounting(hidden.frame, 0.4, (0, 0, -0.06), hidden.inverted)
        self.plant = MujocoPlant(
            arm,
            bundled.home + random.uniform(-0.15, 0.15, n),
            armature=bundled.armature * random.uniform(0.6, 1.5, n),
            coulomb=arm.coulomb * random.uniform(0.7, 2.0),
            imperfections=imperfections,
            seed=hidden.seed,
            period=hidden.period,
            sensor=sensor or False,
            command_interface=hidden.interface,
        )
        if sensor:
            self.plant._mounted = SlowSensor(arm, sensor, imperfections, hidden.period)
        amperes = random.uniform(7.0, 14.0, n) if hidden.effort == "current" else 1.0
        self.torque_per_effort = hidden.effort_sign * amperes * np.ones(n)
        self._true = self.plant.mechanics.model.copy()
        for joint, inertia in enumerate(self.plant.mechanics.inertias, start=1):
            self._true.inertias[joint] = inertia
        self._data, self._own_data = self._true.createData(), arm.model.createData()
        self._random, self._noise = random, imperfections.torque_noise
        self._speed, self._joints = LinkSpeed(arm), self.plant.joints
        self._v = self._before = np.zeros(n)
        self._cycles, self.fastest = 0, 0.0

    def read(self):
        now = self.plant.read()
        self._q, torque = now.q, now.torque
        if self.hidden.effort == "link":
            acceleration = (self._v - self._before) / self.period
            torque = pin.rnea(self._true, self._data, now.q, self._v, acceleration)
            torque = torque + self._random.normal(0.0, self._noise, len(torque))
        if not self.hidden.effort_has_gravity:
            torque = torque - self._own_gravity()
        effort = None if self.hidden.effort == "none" else torque / self.torque_per_effort
        return Measurement(now.time, now.q, now.v, effort, now.wrench)

    def write(self, torque, position):
        self.plant.write(torque + self._own_gravity() * self.hidden.adds_gravity, position)
        self._look()

    def stop(self):
        self.plant.stop()
        self._look()

    def _own_gravity(self):
        """The robot's own model, which is the URDF's: it knows of no payload."""
        return pin.computeGeneralizedGravity(self.arm.model, self._own_data, self._q)

    def _look(self):
        self._before, self._v = self._v, self.plant.data.qvel[self._joints]
        self._cycles += 1
        if self._cycles % 5 == 0:
            q = self.plant.data.qpos[self._joints]
            self.fastest = max(self.fastest, self._speed(q, self._v))


class Obliging:
    """Says yes to everything, and places the arm to within a degree."""

    def __init__(self, driver):
        self.driver, self.heard = driver, []
        self._random = np.random.default_rng([driver.hidden.seed, 14])

    def tell(self, text):
        self.heard.append(text)

    confirm = tell

    def place(self, text, pose):
        self.heard.append(text)
        self.driver.plant.reset(pose + np.radians(self._random.uniform(-1, 1, len(pose))))


def commissioning(driver, folder, operator=None):
    """Start on `folder`/arm.yaml, or go on with it. Return the procedure and its notebook."""
    file = folder / "arm.yaml"
    (folder / "arm.urdf").write_text(driver.arm.urdf)
    book = Notebook(file) if file.exists() else Notebook.create(file, FILE)
    rig = LockstepRig(driver, driver.arm.joint_names, Offer((driver.hidden.interface,)))
    return Commissioning(book, rig, operator or Obliging(driver)), book


def mistakes(driver, book):
    """Return what the file has wrong of that which commissioning promises."""
    hidden, settings = driver.hidden, book.settings
    by_position = hidden.interface == "position"
    usable = hidden.effort in ("motor", "link") or (hidden.effort == "current" and not by_position)
    right = {
        "delay": abs(settings["robot.delay"] - hidden.delay - hidden.lag) <= hidden.period,
        "gravity": settings["robot.adds_gravity"] == hidden.adds_gravity,
        "sensor": not hidden.frame
        or (settings["sensor.frame"], settings["sensor.inverted"])
        == (hidden.frame, hidden.inverted),
        "effort": book.facts["effort"] == hidden.effort
        and (settings["robot.effort_source"] != "command") == usable,
        "effort's scale": not usable
        or np.allclose(settings["robot.effort_scale"], driver.torque_per_effort, rtol=0.05),
        "effort's gravity": not usable
        or settings["robot.effort_includes_gravity"] == hidden.effort_has_gravity,
        "speed": driver.fastest <= 0.1,
    }
    return [name for name, holds in right.items() if not holds]
