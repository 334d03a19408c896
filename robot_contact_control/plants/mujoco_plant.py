"""An arm and its scene, simulated by MuJoCo."""

import logging
import math
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any, Literal

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import ContactControlError, RunError, unknown_name
from robot_contact_control.model.arm import Arm
from robot_contact_control.plants.gripper import PadSensor, no_gripper
from robot_contact_control.plants.imperfections import IDEAL, Imperfections
from robot_contact_control.plants.interface import GripperReading, Measurement, Truth
from robot_contact_control.plants.mechanics import BRAKE_STRENGTH, true_mechanics
from robot_contact_control.plants.mounted_sensor import MountedSensor, Mounting
from robot_contact_control.plants.mujoco_contact import physics_steps
from robot_contact_control.plants.mujoco_gripper import MujocoGripper
from robot_contact_control.plants.mujoco_model import TOOL, build_model, motor_name, scene_body_name
from robot_contact_control.plants.mujoco_sensors import WRENCH, grasp_columns, scene_columns
from robot_contact_control.plants.ranges import checked_index, checked_pose, within
from robot_contact_control.plants.scene import EMPTY_SCENE, Scene
from robot_contact_control.plants.signals import DelayLine, Lag, Sensors

COMMAND_INTERFACES = ("effort", "position")
_SERVO_BANDWIDTH = 300.0  # rad/s, critically damped
_FAR_AWAY = 1e6  # m, where removed bodies go
_OVERLAP_FORCE = 100.0  # N at the start, above which the scene is probably misplaced
# What changes as a plant runs, besides `data`, its buffers and the gripper:
_STATE = (
    *("_sensors", "_delay", "_lag", "_mounted", "_wrench"),
    *("_servo_target", "_link_push", "_braking", "_cycles"),
)
_MODEL_STATE = (
    *("dof_frictionloss", "actuator_biasprm", "actuator_forcerange", "pair_friction"),
    *("geom_pos", "geom_sameframe"),
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that a plant was at one moment. Only that plant can read it."""

    model: mujoco.MjModel
    data: mujoco.MjData
    arrays: list[Array]
    state: dict[str, Any]
    gripper: Any


class MujocoPlant:
    """A `SimulatedPlant` for any arm, which starts at rest at `q0`.

    If the scene has an item, it is a `GrippingPlant`, whose fingers start fully open.

    `armature`, `coulomb` and `viscous` are the nominal values, to which `imperfections` apply;
    friction defaults to the URDF's. `seed` seeds the noise, so equal plants give equal runs.
    A `Mounting` as `sensor` gives raw readings in the sensor's own frame.
    `mechanics` holds the true values; `model` and `data` are MuJoCo's own, for inspection.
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
    ) -> None:
        if command_interface not in COMMAND_INTERFACES:
            raise unknown_name("command interface", command_interface, COMMAND_INTERFACES)
        self.arm = arm
        self.scene = scene
        self.period = within("the period", period, 1e-5, 0.1)
        n = len(arm.joint_names)
        q0 = checked_pose(arm, q0)
        self.mechanics = true_mechanics(arm, q0, imperfections, armature, coulomb, viscous)
        steps = physics_steps(period, scene, self.mechanics)
        self.model = build_model(arm, self.mechanics, scene, period / steps)
        self.data = mujoco.MjData(self.model)

        self._has_sensor = bool(sensor)
        self._mounted = None
        if isinstance(sensor, Mounting):
            self._mounted = MountedSensor(arm, sensor, imperfections, period)
        self._sensors = Sensors(imperfections, n, seed)
        self._delay = DelayLine(imperfections.delay, period, q0)
        self._lag = Lag(imperfections.torque_lag, period, q0)
        self._motors = np.array([self.model.joint(motor_name(j)).id for j in range(n)])
        self._flexible = self.mechanics.joint_stiffness > 0
        self._springs = self._motors[self._flexible] + 1
        self._least_effort = -arm.effort_limit
        self._tool_body = self.model.body(TOOL).id
        self._tool_site = self.model.site(TOOL).id
        self._servo = command_interface == "position"
        inertia = self.mechanics.link_inertia + self.mechanics.armature
        self._servo_stiffness = inertia * _SERVO_BANDWIDTH**2
        self._servo_damping = 2 * inertia * _SERVO_BANDWIDTH

        # Views into MuJoCo's memory, taken once because each look-up costs a microsecond.
        self._qpos, self._qvel, self._ctrl = self.data.qpos, self.data.qvel, self.data.ctrl[:n]
        self._arm_qpos = self._qpos[: n + len(self._springs)]
        self._bias, self._sensordata = self.data.qfrc_bias, self.data.sensordata
        self._tool_rotation = self.data.site_xmat[self._tool_site].reshape(3, 3)
        # One row of `sensordata` for each physics step of the last period, and their mean.
        self._samples = np.zeros((steps, self.model.nsensordata))
        self._sample_rows = list(self._samples)
        self._weights = np.full(steps, 1 / steps)
        self._mean = np.zeros(self.model.nsensordata)
        self._wrist_wrench = self._mean[WRENCH].reshape(2, 3)
        self._wrench = np.zeros(6)
        self._torque = self._mean[-n:]
        bodies = len(scene.bodies)
        self._on_arm = self._samples[:, scene_columns(bodies)]
        self._on_item = self._samples[:, scene_columns(bodies, of_item=True)]
        self._summing = np.tile(np.eye(3), (bodies, 1))
        self._gripper = None
        if scene.item:
            pad = PadSensor(imperfections.pad_noise, seed)
            sensed = self._mean[grasp_columns(bodies)]
            self._gripper = MujocoGripper(self.model, self.data, sensed, period, pad)
        self.reset(q0)

    def reset(self, q: ArrayLike) -> None:
        """Put the arm at rest at `q` and the clock at zero, and end any push.

        The gripper opens, and the item returns to where it started.
        """
        q = checked_pose(self.arm, q)
        mujoco.mj_resetData(self.model, self.data)
        self._qpos[self._motors] = q
        if self._gripper:
            self._gripper.restart()
        mujoco.mj_forward(self.model, self.data)
        holding = self._holding_torque()
        # The links are at `q`, and the motors lead them by what the springs need to carry them.
        deflection = -self._bias[self._springs] / self.mechanics.joint_stiffness[self._flexible]
        self._qpos[self._springs] = deflection
        self._qpos[self._springs - 1] -= deflection
        self._set_brake(False)
        self._forget_commands(holding)
        self._ctrl[:] = self._servo_control(self._servo_target) if self._servo else holding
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
            self._qpos[self._motors],
            self._qvel[self._motors],
            self._torque,
            self._wrench if self._has_sensor else None,
        )

    def write(self, torque: Array, position: Array) -> None:
        """Simulate one period under `torque`, or with the servo following `position`."""
        command = position if self._servo else torque
        if np.shape(command) != self._ctrl.shape or not math.isfinite(np.dot(command, command)):
            command = as_vector("the command", command, self._ctrl.size)
        if self._braking:
            self._forget_commands(self._holding_torque())
            self._set_brake(False)
        due = self._delay.step(command)
        if self._servo:
            self._follow(self._lag.step(due))
            return
        limited = np.minimum(np.maximum(due, self._least_effort), self.arm.effort_limit)
        self._ctrl[:] = self._lag.step(limited)
        self._advance()

    def stop(self) -> None:
        """Simulate one period with the brakes on, while the motors carry the arm's weight."""
        if not self._braking:
            self._set_brake(True)
        self._ctrl[:] = self._holding_torque()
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
        return Truth(
            q=np.add.reduceat(self._arm_qpos, self._motors),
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

    def contact_peak(self) -> float:
        """Return `truth().peak_force`, at less cost."""
        return _largest(self._scene_forces().dot(self._summing))

    def grip(self, width: float, force: float) -> None:
        """Go to an opening with at most `force` per finger, until replaced, also under `stop`."""
        self._hand().state.drive.command(width, force)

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
        return Snapshot(
            self.model,
            copy(self.data),
            [array.copy() for array in self._changing_arrays()],
            deepcopy({name: getattr(self, name) for name in _STATE}),
            deepcopy(self._gripper and self._gripper.state),
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to one of this plant's snapshots, from which equal commands give an equal run."""
        if not isinstance(snapshot, Snapshot) or snapshot.model is not self.model:
            raise ContactControlError("a plant can restore only a snapshot of its own")
        mujoco.mj_copyData(self.data, self.model, snapshot.data)
        for array, saved in zip(self._changing_arrays(), snapshot.arrays, strict=True):
            array[:] = saved
        vars(self).update(deepcopy(snapshot.state))
        if self._gripper:
            self._gripper.state = deepcopy(snapshot.gripper)

    def push(self, wrench: ArrayLike) -> None:
        """Apply an external wrench at the tool point, on base axes, until it is replaced."""
        self.data.xfrc_applied[self._tool_body] = as_vector("the push", wrench, 6)

    def push_link(self, link_index: int, point: ArrayLike, force: ArrayLike) -> None:
        """Apply a force on base axes, at a point in a link's frame, until it is replaced."""
        motor = self._motors[checked_index("the link", link_index, self._motors.size)]
        body = int(self.model.jnt_bodyid[motor])
        lever = as_vector("the point", point, 3) - self.model.body_ipos[body]
        force = as_vector("the force", force, 3)
        if self._link_push:
            self.data.xfrc_applied[self._link_push[0]] = 0.0
        self._link_push = (body, lever, force) if force.any() else None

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

    def _changing_arrays(self) -> list[Array]:
        return [self._samples, self._mean, *(getattr(self.model, name) for name in _MODEL_STATE)]

    def _scene_forces(self) -> Array:
        """Return a row for each physics step, with each body's force on the arm and its load."""
        if self._gripper and self._gripper.state.touching:
            return self._on_arm + self._on_item
        return self._on_arm

    def _advance(self) -> None:
        model, data, sensordata = self.model, self.data, self._sensordata
        if self._link_push:
            body, lever, force = self._link_push
            moment = np.cross(data.xmat[body].reshape(3, 3) @ lever, force)
            data.xfrc_applied[body] = np.concatenate([force, moment])
        if self._gripper:
            self._gripper.drive()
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

    def _follow(self, target: Array) -> None:
        self._ctrl[:] = self._servo_control(target)
        self._servo_target[:] = target
        before = self._qvel[self._motors]
        self._advance()
        # The integrator applies the servo's damping at each step's end, not at its start.
        late = self._servo_damping * (self._qvel[self._motors] - before) / len(self._samples)
        self._torque -= late * (np.abs(self._torque) < self.arm.effort_limit * (1 - 1e-9))
        self._torque.clip(self._least_effort, self.arm.effort_limit, out=self._torque)

    def _servo_control(self, target: Array) -> Array:
        """Return the feed-forward part of the servo law; the actuators add the feedback."""
        speed = (target - self._servo_target) / self.period
        middle = (target + self._servo_target) / 2
        return (
            self._servo_stiffness * middle + self._servo_damping * speed + self._bias[self._motors]
        )

    def _holding_torque(self) -> Array:
        return self._bias[self._motors].clip(self._least_effort, self.arm.effort_limit)

    def _forget_commands(self, holding: Array) -> None:
        self._servo_target = self._qpos[self._motors]
        for stage in (self._delay, self._lag):
            stage.fill(self._servo_target if self._servo else holding)

    def _set_brake(self, engaged: bool) -> None:
        self._braking = engaged
        brake = BRAKE_STRENGTH * self.arm.effort_limit if engaged else 0.0
        self.model.dof_frictionloss[self._motors] = self.mechanics.coulomb + brake
        if self._servo:
            gains = np.column_stack([self._servo_stiffness, self._servo_damping])
            self.model.actuator_biastype[: len(gains)] = mujoco.mjtBias.mjBIAS_AFFINE
            self.model.actuator_biasprm[: len(gains), 1:3] = 0.0 if engaged else -gains

    def _warn_of_overlap(self) -> None:
        for name, force in self.truth().body_forces.items():
            if (size := np.linalg.norm(force)) > _OVERLAP_FORCE:
                _log.warning("the arm starts inside body %r, which pushes with %.0f N", name, size)


def _largest(forces: Array) -> float:
    return max([math.hypot(*force) for force in forces.tolist()])
