"""An arm and its scene, simulated by Gazebo Harmonic in lockstep."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.checks import checked_index, checked_pose, non_negative, within
from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.plants.gazebo import world as world
from robot_contact_control.plants.gazebo.gripper import GazeboGripper
from robot_contact_control.plants.gazebo.server import Server, has_display
from robot_contact_control.plants.imperfections import IDEAL, Imperfections
from robot_contact_control.plants.interface import GripperReading, Measurement, Truth
from robot_contact_control.plants.scene import EMPTY_SCENE, Scene
from robot_contact_control.plants.simulated.gripper import PadSensor, no_gripper
from robot_contact_control.plants.simulated.mechanics import BRAKE_STRENGTH, true_mechanics
from robot_contact_control.plants.simulated.mounted_sensor import MountedSensor, Mounting
from robot_contact_control.plants.simulated.signals import DelayLine, Lag, Sensors

_BRAKE_RATE = 0.4  # per physics step: the bandwidth of the servo that stands for the brakes
_FAR_AWAY = 1e4  # m, where removed bodies go
_NO_FORCE = 1e-4  # N; less is rounding
_FASTEST = 1e4  # rad/s; more is divergence


class GazeboPlant:
    """A `SimulatedPlant` for any arm, with the arguments of `MujocoPlant`.

    Gazebo has no armature, so the joints have no `Gearbox`. It takes torques only. Time passes
    only in `write` and `stop`, so the arm waits at `q0` for its first command. `gui` opens Gazebo's
    window if there is a display. If the scene has an item, this is a `GrippingPlant`, except that
    the item's friction cannot change.
    """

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
        gui: bool = False,
    ) -> None:
        n = len(arm.joint_names)
        _refuse_unsupported(non_negative("armature", armature, n), imperfections, command_interface)
        world.check_scene(scene)
        self.arm, self.scene = arm, scene
        self.period = within("the period", period, 1e-5, 0.1)
        q0 = checked_pose(arm, q0)
        mechanics = true_mechanics(arm, q0, imperfections, armature, coulomb, viscous)
        self._steps = world.physics_steps(period, scene, mechanics)
        self._step = period / self._steps
        self._viscous = mechanics.viscous
        self._model, self._data = mechanics.model, mechanics.model.createData()
        self._kinematics = Kinematics(replace(arm, model=mechanics.model))
        self._has_sensor = bool(sensor)
        self._mounted = None
        if isinstance(sensor, Mounting):
            self._mounted = MountedSensor(arm, sensor, imperfections, period)
        self._sensors = Sensors(imperfections, n, seed)
        self._delay = DelayLine(imperfections.delay, period, q0)
        self._lag = Lag(imperfections.torque_lag, period, q0)
        held = [world.Suspension.of(body, mechanics, self._step) for body in scene.bodies]
        rows = [(each.mass, each.damping, each.stiffness) for each in held]
        self._suspensions = np.repeat(np.reshape(rows, (-1, 3)), 3, axis=0).T
        self._removed: set[int] = set()
        self._torque: Array = np.zeros(n)
        self._mechanics, self._pad = mechanics, PadSensor(imperfections.pad_noise, seed)
        self._gripper: GazeboGripper | None = None

        gravity = arm.model.gravity.linear
        models = [world.arm_model(arm, mechanics, self._step, scene.item)]
        if scene.item:
            models.append(world.item_model(scene.item))
        if scene.bodies:
            models.append(world.scene_model(scene, mechanics, gravity, self._step))
        self._gui = gui and has_display()
        systems = ["SceneBroadcaster"] if self._gui else []
        self._sdf = world.world_sdf(gravity, self._step, models, systems)
        self._start()
        self.reset(q0)

    def _start(self) -> None:
        arm, scene = self.arm, self.scene
        self._server = server = Server(self._sdf, self._gui)
        self._joints = [server.joint(world.ARM, name) for name in arm.joint_names]
        self._slides = [
            server.joint(world.SCENE, world.slide_name(body, axis))
            for body in range(len(scene.bodies))
            for axis in range(3)
        ]
        self._links = [server.link(world.ARM, world.link_name(name)) for name in arm.joint_names]
        self._tool = server.link(world.ARM, world.TOOL)

    def reset(self, q: ArrayLike) -> None:
        """Put the arm at rest at `q` and the clock at zero, and end any push.

        The gripper opens, and the item returns to where it started.
        """
        self._server.require_open()
        self._q = checked_pose(self.arm, q)
        self._v = np.zeros(self._q.size)
        if self._gripper:  # only a new world has the item at rest
            self._server.close()
            self._start()
        if item := self.scene.item:
            fingers = world.FingerMasses.of(self.arm, self._mechanics)
            gravity = self.arm.model.gravity.linear
            self._gripper = GazeboGripper(
                self._server,
                item,
                fingers,
                self._pad,
                self._tool_pose(),
                gravity,
                self.period,
                self._step,
            )
        self._offsets, self._speeds = np.zeros((2, len(self._slides)))
        self._place(self._joints + self._slides, [*self._q, *self._offsets])
        self._push: tuple[Any, Any] | None = None
        self._link_push: tuple[int, Array, Array] | None = None
        self._anchor: Array | None = None  # where the brakes hold the arm
        self._cycles = -1
        if self._mounted:
            self._mounted.restart()
        self.stop()  # Gazebo reports nothing until it has taken a step

    def read(self) -> Measurement:
        """Return the sensors' readings, with new noise. The wrench is from Gazebo's own sensor."""
        wrench = self._wrench if self._has_sensor else None
        time = self._cycles * self.period
        return self._sensors.measure(time, self._q, self._v, self._torque, wrench)

    def write(self, torque: Array, position: Array) -> None:
        """Simulate one period under `torque`."""
        command = as_vector("the command", torque, self._q.size)
        if self._anchor is not None:
            self._anchor = None
            for stage in (self._delay, self._lag):
                stage.fill(self._torque)
        limit = self.arm.effort_limit
        self._torque = self._lag.step(self._delay.step(command).clip(-limit, limit))
        self._advance()

    def stop(self) -> None:
        """Simulate one period with the brakes on, while the motors carry the arm's weight."""
        if self._anchor is None:
            self._anchor = self._q.copy()
        limit = self.arm.effort_limit
        bias = pin.nonLinearEffects(self._model, self._data, self._q, self._v)
        self._torque = bias.clip(-limit, limit)
        self._advance()

    def close(self) -> None:
        """End the simulation."""
        self._server.close()

    def truth(self) -> Truth:
        """Return the true state. A body's force is worked out from its suspension's motion."""
        position, rotation = self._kinematics.tool_pose(self._q)
        totals = self._forces.sum(axis=1)
        hand = self._gripper
        return Truth(
            q=self._q.copy(),
            tool_position=position,
            tool_rotation=rotation,
            tool_velocity=self._kinematics.tool_jacobian(self._q)[:3] @ self._v,
            contact_force=totals.mean(axis=0),
            peak_force=self.contact_peak(),
            body_forces={
                body.name: force
                for body, force in zip(self.scene.bodies, self._forces.mean(axis=0), strict=True)
                if force.any()
            },
            item_position=hand.item_pose.translation.copy() if hand else None,
            item_rotation=hand.item_pose.rotation.copy() if hand else None,
            grip_force=hand.grip_force if hand else 0.0,
            opening=hand.opening() if hand else 0.0,
        )

    def contact_peak(self) -> float:
        """Return `truth().peak_force`, at less cost."""
        return float(np.linalg.norm(self._forces.sum(axis=1), axis=1).max())

    def grip(self, width: float, force: float) -> None:
        """Go to an opening with at most `force` per finger, until replaced, also under `stop`."""
        self._hand().drive.command(width, force)

    def read_gripper(self) -> GripperReading:
        """Return the gripper's reading, with new noise. The force is a mean over the period."""
        return self._hand().read()

    def set_item_friction(self, mu: float) -> None:
        """Refuse: Gazebo reads friction only when it loads the world."""
        raise ContactControlError("Gazebo cannot change friction during a run; use MuJoCo")

    def bias_sensor(self, wrench: ArrayLike) -> None:
        """Add an offset to the force-torque reading, until it is replaced."""
        self._sensors.offset_wrench(wrench)

    def push(self, wrench: ArrayLike) -> None:
        """Apply an external wrench at the tool point, on base axes, until it is replaced."""
        wrench = as_vector("the push", wrench, 6)
        vector = self._server.vector
        self._push = (vector(*wrench[:3]), vector(*wrench[3:])) if wrench.any() else None

    def push_link(self, link_index: int, point: ArrayLike, force: ArrayLike) -> None:
        """Apply a force on base axes, at a point in a link's frame, until it is replaced."""
        index = checked_index("the link", link_index, self._q.size)
        point, force = as_vector("the point", point, 3), as_vector("the force", force, 3)
        self._link_push = (index, point, force) if force.any() else None

    def remove(self, body: str) -> None:
        """Take a body out of the scene, for good."""
        self._removed.add(self.scene.index(body))

    def _hand(self) -> GazeboGripper:
        if self._gripper is None:
            raise no_gripper()
        return self._gripper

    def _tool_pose(self) -> pin.SE3:
        position, rotation = self._kinematics.tool_pose(self._q)
        return pin.SE3(rotation, position)

    def _advance(self) -> None:
        self._server.require_open()
        self._forces = np.zeros((self._steps, len(self.scene.bodies), 3))
        wrench = np.zeros(6)
        if self._gripper:
            self._gripper.begin()
        for forces in self._forces:
            self._command()
            wrench += self._server.step() / self._steps
            self._q, self._v = self._state(self._joints)
            if not np.abs(self._v).max() < _FASTEST:
                raise RunError(f"the simulation diverged at {self._cycles * self.period:.3f} s")
            if self._slides:
                forces[:] = self._scene_forces()
            if self._gripper:
                own_load, on_item = self._gripper.sense(self._tool_pose())
                wrench -= own_load / self._steps
                if not self._gripper.touching:
                    self._gripper.leave_out_item(forces, on_item, self.scene.bodies)
        self._cycles += 1
        position, rotation = self._kinematics.tool_pose(self._q)
        if self._mounted:
            self._wrench = self._mounted.reading(wrench, position, rotation)
        else:
            self._wrench = (wrench.reshape(2, 3) @ rotation.T).ravel()

    def _command(self) -> None:
        """Give Gazebo the forces of one step: it forgets them afterwards."""
        ecm, vector = self._server.ecm, self._server.vector
        torque = self._torque if self._anchor is None else self._torque + self._brake(self._anchor)
        for joint, effort in zip(self._joints, torque.tolist(), strict=True):
            joint.set_force(ecm, [effort])
        if self._gripper:
            self._gripper.command()
        if self._push:
            self._tool.add_world_wrench(ecm, *self._push)
        if self._link_push:
            index, point, force = self._link_push
            pin.forwardKinematics(self._model, self._data, self._q)
            moment = np.cross(self._data.oMi[index + 1].rotation @ point, force)
            self._links[index].add_world_wrench(ecm, vector(*force), vector(*moment))
        for body in self._removed:
            self._place([self._slides[3 * body + 2]], [-_FAR_AWAY])

    def _brake(self, anchor: Array) -> Array:
        """Return the torque of a stiff servo, whose `anchor` slips where it saturates."""
        rate = _BRAKE_RATE / self._step
        mass = self._kinematics.mass_matrix(self._q, self._step * self._viscous)
        torque = mass @ (rate**2 * (anchor - self._q) - 2 * rate * self._v)
        excess = np.max(np.abs(torque) / (BRAKE_STRENGTH * self.arm.effort_limit))
        if excess > 1:
            anchor[:] = self._q
        return torque / max(excess, 1.0)

    def _scene_forces(self) -> Array:
        """Return each body's force on the arm over the last step: `−(m a + c v + k x)`."""
        mass, damping, stiffness = self._suspensions
        offsets, speeds = self._state(self._slides)
        inertial = mass * (speeds - self._speeds) / self._step
        forces = -(inertial + damping * self._speeds + stiffness * self._offsets).reshape(-1, 3)
        self._offsets, self._speeds = offsets, speeds
        forces[np.abs(forces).max(axis=1) < _NO_FORCE] = 0.0
        forces[list(self._removed)] = 0.0
        return forces

    def _state(self, joints: list[Any]) -> tuple[Array, Array]:
        ecm = self._server.ecm
        return (
            np.array([joint.position(ecm)[0] for joint in joints]),
            np.array([joint.velocity(ecm)[0] for joint in joints]),
        )

    def _place(self, joints: list[Any], positions: list[float]) -> None:
        for joint, position in zip(joints, positions, strict=True):
            joint.reset_position(self._server.ecm, [position])
            joint.reset_velocity(self._server.ecm, [0.0])


def _refuse_unsupported(armature: Array, imperfections: Imperfections, interface: str) -> None:
    if armature.any():
        raise ContactControlError(
            f"Gazebo cannot simulate armature, got {armature.tolist()}: set robot.armature to 0, "
            "so that the model has none either, or use MuJoCo"
        )
    if imperfections.joint_stiffness is not None:
        raise ContactControlError("the Gazebo plant has no elastic joints: use MuJoCo for them")
    if interface != "effort":
        raise ContactControlError(
            f"the Gazebo plant takes only effort commands, not {interface!r}: use MuJoCo for others"
        )
