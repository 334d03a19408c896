"""An arm and its scene, simulated by MuJoCo."""

import logging
import math
from dataclasses import replace
from typing import ClassVar, Literal

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector, cross
from robot_contact_control.checks import checked_index, checked_pose, within
from robot_contact_control.errors import ContactControlError, RunError, unknown_name
from robot_contact_control.model.arm import Arm
from robot_contact_control.plants.imperfections import IDEAL, Imperfections
from robot_contact_control.plants.interface import GripperReading, Measurement, Truth
from robot_contact_control.plants.mujoco.contact import physics_steps
from robot_contact_control.plants.mujoco.curved import Patch
from robot_contact_control.plants.mujoco.gears import Gears
from robot_contact_control.plants.mujoco.gripper import MujocoGripper
from robot_contact_control.plants.mujoco.mechanism import MujocoMechanism
from robot_contact_control.plants.mujoco.model import TOOL, build_model, scene_body_name
from robot_contact_control.plants.mujoco.motors import Motors
from robot_contact_control.plants.mujoco.sensors import (
    WRENCH,
    grasp_columns,
    link_columns,
    scene_columns,
)
from robot_contact_control.plants.mujoco.snapshot import Snapshot, Stateful
from robot_contact_control.plants.scene import EMPTY_SCENE, Scene
from robot_contact_control.plants.simulated.curved import CURVED
from robot_contact_control.plants.simulated.gripper import PadSensor, no_gripper
from robot_contact_control.plants.simulated.mechanics import true_mechanics
from robot_contact_control.plants.simulated.mounted_sensor import MountedSensor, Mounting
from robot_contact_control.plants.simulated.signals import Sensors

COMMAND_INTERFACES = ("effort", "position")
_FAR_AWAY = 1e6  # m, where removed bodies go
_OVERLAP_FORCE = 100.0  # N at the start, above which the scene is probably misplaced

_log = logging.getLogger(__name__)


class MujocoPlant:
    """A `SimulatedPlant` for any arm, which starts at rest at `q0`.

    If the scene has an item, it is a `GrippingPlant`, whose fingers start fully open.

    `armature`, `coulomb` and `viscous` are the nominal values, to which `imperfections` apply;
    friction defaults to the URDF's. `seed` seeds the noise, so equal plants give equal runs.
    A `Mounting` as `sensor` gives raw readings in the sensor's own frame.
    With `link_sensors` the measured torque is the link's, after the gearbox, and not the motor's.
    `mechanics` holds the true values. `model` and `data` are MuJoCo's own, for inspection, and
    `joints` says where the motors are in `data.qpos`.
    """

    STATE: ClassVar[tuple[str, ...]] = ("_sensors", "_mounted", "_wrench", "_link_push", "_cycles")

    def __init__(
        self,
        arm: Arm,
        q0: ArrayLike,
        *,
        armature: ArrayLike,
        scene: Scene = EMPTY_SCENE,
        imperfections: Imperfections = IDEAL,
        seed: int = 0,
        period: float = 0.001,
        sensor: bool | Mounting = True,
        command_interface: Literal["effort", "position"] = "effort",
        coulomb: ArrayLike | None = None,
        viscous: ArrayLike | None = None,
        link_sensors: bool = False,
    ) -> None:
        if command_interface not in COMMAND_INTERFACES:
            raise unknown_name("command interface", command_interface, COMMAND_INTERFACES)
        self.arm = arm
        self.scene = scene
        self.period = within("the period", period, 1e-5, 0.1)
        n = len(arm.joint_names)
        q0 = checked_pose(arm, q0)
        self.mechanics = true_mechanics(arm, q0, imperfections, armature, coulomb, viscous)
        if link_sensors and command_interface == "position":
            raise ContactControlError("link sensors are simulated only for effort commands")
        steps = physics_steps(period, scene, self.mechanics)
        self.model = build_model(arm, self.mechanics, scene, period / steps, link_sensors)
        self.data = mujoco.MjData(self.model)

        self._has_sensor = bool(sensor)
        self._mounted = None
        if isinstance(sensor, Mounting):
            self._mounted = MountedSensor(arm, sensor, imperfections, period)
        self._sensors = Sensors(imperfections, n, seed)
        servo = command_interface == "position"
        self._mean = np.zeros(self.model.nsensordata)  # over the last period's physics steps
        self._torque, limit = self._mean[-n:], arm.effort_limit
        self._gears = Gears(self.model, self.data, self.mechanics, limit, period, self._torque)
        self._motors = Motors(
            self.model, self.data, self._gears, self.mechanics, imperfections, limit, period, servo
        )
        self.joints = self._gears.joints
        self._flexible = self.mechanics.joint_stiffness > 0
        self._springs = self.joints[self._flexible] + 1
        self._tool_body = self.model.body(TOOL).id
        self._tool_site = self.model.site(TOOL).id

        # Views into MuJoCo's memory, taken once because each look-up costs a microsecond.
        self._qpos, self._qvel = self.data.qpos, self.data.qvel
        self._arm_qpos = self._qpos[: n + len(self._springs)]
        self._bias, self._sensordata = self.data.qfrc_bias, self.data.sensordata
        self._tool_rotation = self.data.site_xmat[self._tool_site].reshape(3, 3)
        # One row of `sensordata` for each physics step of the last period.
        self._samples = np.zeros((steps, self.model.nsensordata))
        self._sample_rows = list(self._samples)
        self._weights = np.full(steps, 1 / steps)
        self._wrist_wrench = self._mean[WRENCH].reshape(2, 3)
        self._wrench = np.zeros(6)
        self._link_torque = self._mean[link_columns(n)] if link_sensors else None
        bodies = len(scene.bodies)
        self._on_arm = self._samples[:, scene_columns(bodies)]
        self._on_item = self._samples[:, scene_columns(bodies, of_item=True)]
        self._summing = np.tile(np.eye(3), (bodies, 1))
        self._gripper = None
        if scene.item:
            pad = PadSensor(imperfections.pad_noise, seed)
            sensed = self._mean[grasp_columns(bodies)]
            self._gripper = MujocoGripper(self.model, self.data, sensed, period, pad)
        self._mechanism = scene.mechanism and MujocoMechanism(
            self.model, self.data, scene.mechanism
        )
        self._patches = [
            Patch(self.model, self.data, body, scene_body_name(index), TOOL)
            for index, body in enumerate(scene.bodies)
            if body.shape in CURVED
        ]
        self.reset(q0)

    def reset(self, q: ArrayLike) -> None:
        """Put the arm at rest at `q` and the clock at zero, and end any push.

        The gripper opens, and the item returns to where it started.
        """
        q = checked_pose(self.arm, q)
        mujoco.mj_resetData(self.model, self.data)
        self._qpos[self.joints] = q
        if self._gripper:
            self._gripper.restart()
        mujoco.mj_forward(self.model, self.data)
        self._update_scene()
        # The links are at `q`, and the motors lead them by what the springs need to carry them.
        deflection = -self._bias[self._springs] / self.mechanics.joint_stiffness[self._flexible]
        play = np.asarray(self.mechanics.gearbox.backlash)[self._flexible]
        deflection += np.sign(deflection) * play
        self._qpos[self._springs] = deflection
        self._qpos[self._springs - 1] -= deflection
        self._gears.braking = False
        self._torque[:] = 0.0
        self._gears.restart(self._qpos[self.joints])
        holding = self._motors.holding_torque()
        self._motors.restart(holding)
        mujoco.mj_forward(self.model, self.data)
        self._samples[:] = self._mean[:] = self._sensordata
        self._link_push: tuple[int, Array, Array] | None = None
        if self._mounted:
            self._mounted.restart()
        self._sense()
        self._torque[:] = holding
        self._cycles = 0
        self._warn_of_overlap()

    def read(self) -> Measurement:
        """Return the sensors' readings, with new noise. Encoders are on the motor side.

        The torque and the wrench are means over the last period. The wrench is what acts on the
        tool from outside: its contacts and the push, but neither link contacts nor, unless the
        sensor has a `Mounting`, the tool's weight. A held item's weight and inertia are contacts.
        """
        return self._sensors.measure(
            self._cycles * self.period,
            self._qpos[self.joints],
            self._qvel[self.joints],
            self._torque if self._link_torque is None else self._link_torque - self._gears.unseen,
            self._wrench if self._has_sensor else None,
        )

    def write(self, torque: Array, position: Array) -> None:
        """Simulate one period under `torque`, or with the servo following `position`."""
        self._motors.command(position if self._motors.servo else torque)
        if not self._motors.servo:
            self._advance()
            return
        before = self._qvel[self.joints]
        self._advance()
        self._motors.correct(self._torque, self._qvel[self.joints] - before, len(self._samples))

    def stop(self) -> None:
        """Simulate one period with the brakes on, while the motors carry the arm's weight."""
        self._motors.brake()
        self._advance()

    def close(self) -> None:
        """Do nothing: the simulation holds only memory."""

    def truth(self) -> Truth:
        """Return the true state. `q` is on the link side of any spring."""
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        jacobian = np.empty((3, self._qvel.size))
        mujoco.mj_jacSite(self.model, self.data, jacobian, None, self._tool_site)
        forces = self._scene_forces()
        totals = forces.dot(self._summing)
        means = self._weights.dot(forces).reshape(-1, 3)
        position, rotation, grip_force = (
            self._gripper.truth(self._tool_rotation) if self._gripper else (None, None, 0.0)
        )
        truth = Truth(
            q=np.add.reduceat(self._arm_qpos, self.joints),
            tool_position=self.data.site_xpos[self._tool_site].copy(),
            tool_rotation=self._tool_rotation.copy(),
            tool_velocity=jacobian.dot(self._qvel),
            contact_force=self._weights.dot(totals),
            peak_force=_largest(totals),
            body_forces={
                self.scene.bodies[index].name: means[index]
                for index, force in enumerate(means.tolist())
                if any(force)
            },
            item_position=position,
            item_rotation=rotation,
            grip_force=grip_force,
            opening=self._gripper.opening() if self._gripper else 0.0,
        )
        if not self._mechanism:
            return truth
        held = self._mechanism.truth(truth.tool_position)
        return replace(
            truth,
            contact_force=truth.contact_force + held.force,
            peak_force=_largest(totals + held.force),
            mechanism=held,
        )

    def contact_peak(self) -> float:
        """Return `truth().peak_force`, at less cost."""
        if self._mechanism:
            return self.truth().peak_force
        return _largest(self._scene_forces().dot(self._summing))

    def grip(self, width: float, force: float) -> None:
        """Go to an opening with at most `force` per finger, until replaced, also under `stop`."""
        self._hand().drive.command(width, force)

    def read_gripper(self) -> GripperReading:
        """Return the gripper's reading, with new noise. The force is a mean over the period."""
        return self._hand().read()

    def set_item_friction(self, mu: float) -> None:
        """Change the friction between the item and the gripper, for good."""
        self._hand().set_friction(mu)

    def bias_sensor(self, wrench: ArrayLike) -> None:
        """Add an offset to the force-torque reading, until it is replaced."""
        self._sensors.offset_wrench(wrench)

    def snapshot(self) -> Snapshot:
        """Return the whole state, with the commands on their way and the noise still to come."""
        buffers = [self._samples, self._mean, self._gears.state]
        parts: list[Stateful] = [self, self._motors, self._gears, *filter(None, [self._gripper])]
        return Snapshot(self.model, self.data, buffers, parts)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to one of this plant's snapshots, from which equal commands give an equal run."""
        snapshot.put_back(self.model, self.data)

    def push(self, wrench: ArrayLike) -> None:
        """Apply an external wrench at the tool point, on base axes, until it is replaced."""
        self.data.xfrc_applied[self._tool_body] = as_vector("the push", wrench, 6)

    def push_link(self, link_index: int, point: ArrayLike, force: ArrayLike) -> None:
        """Apply a force on base axes, at a point in a link's frame, until it is replaced."""
        motor = self.joints[checked_index("the link", link_index, self.joints.size)]
        body = int(self.model.jnt_bodyid[motor])
        lever = as_vector("the point", point, 3) - self.model.body_ipos[body]
        force = as_vector("the force", force, 3)
        if self._link_push:
            self.data.xfrc_applied[self._link_push[0]] = 0.0
        self._link_push = (body, lever, force) if force.any() else None

    def carry(self, mass: float) -> None:
        """Hang a point mass on the tool point, until it is replaced. The sensor feels it."""
        added = within("the carried mass", mass, 0, 1000) - self.model.body_mass[self._tool_body]
        self.model.body_mass[self._tool_body] += added
        self.model.body_subtreemass[: self._tool_body + 1] += added

    def remove(self, body: str) -> None:
        """Take a body out of the scene, for good."""
        geoms = (
            self.model.geom_bodyid == self.model.body(scene_body_name(self.scene.index(body))).id
        )
        self.model.geom_pos[geoms, 2] = self.data.geom_xpos[geoms, 2] = -_FAR_AWAY
        self.model.geom_sameframe[geoms] = mujoco.mjtSameFrame.mjSAMEFRAME_NONE

    def _hand(self) -> MujocoGripper:
        if self._gripper is None:
            raise no_gripper()
        return self._gripper

    def _scene_forces(self) -> Array:
        """Return a row for each physics step, with each body's force on the arm and its load."""
        if self._gripper and self._gripper.touching:
            return self._on_arm + self._on_item
        return self._on_arm

    def _update_scene(self) -> None:
        for patch in self._patches:
            patch.follow()
        if self._mechanism:
            self._mechanism.tighten()

    def _advance(self) -> None:
        model, data, sensordata = self.model, self.data, self._sensordata
        if self._link_push:
            body, lever, force = self._link_push
            moment = cross(data.xmat[body].reshape(3, 3) @ lever, force)
            data.xfrc_applied[body] = np.concatenate([force, moment])
        if self._gripper:
            self._gripper.actuate()
        self._update_scene()
        self._gears.update()
        for row in self._sample_rows:
            mujoco.mj_step(model, data)
            row[:] = sensordata
        self._weights.dot(self._samples, out=self._mean)
        self._sense()
        self._cycles += 1
        # MuJoCo answers a state that is not finite by starting again from time zero.
        if data.time < (self._cycles - 0.5 / len(self._samples)) * self.period * (1 - 1e-6):
            raise RunError(f"the simulation diverged at {self._cycles * self.period:.3f} s")

    def _sense(self) -> None:
        """Fix the wrench for this period, so that `truth` cannot change a reading."""
        if self._gripper:
            self._gripper.sense()
        if self._mounted:
            position = self.data.site_xpos[self._tool_site]
            external = -self._wrist_wrench.ravel()
            self._wrench = self._mounted.reading(external, position, self._tool_rotation)
        else:
            self._wrench = -self._wrist_wrench.dot(self._tool_rotation.T).ravel()

    def _warn_of_overlap(self) -> None:
        for name, force in self.truth().body_forces.items():
            if (size := np.linalg.norm(force)) > _OVERLAP_FORCE:
                _log.warning("the arm starts inside body %r, which pushes with %.0f N", name, size)


def _largest(forces: Array) -> float:
    return max([math.hypot(*force) for force in forces.tolist()])
