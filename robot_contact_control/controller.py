"""The controller as a Python object, for use without ROS."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robot_contact_control.arrays import Array, as_vector
from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.arm_setup import arm_from
from robot_contact_control.parameters.settings import Settings, flatten
from robot_contact_control.realtime.learnt import read_learnt
from robot_contact_control.realtime.local import LocalCycle
from robot_contact_control.realtime.output import Output

_FLOAT = np.dtype(np.float64)


def _measurement(name: str, value: Any, shape: tuple[int]) -> Array:
    if type(value) is np.ndarray and value.shape == shape and value.dtype is _FLOAT:
        return value
    return as_vector(name, value, shape[0], finite=False)


class Controller:
    """Call `activate` once, then `step` every control period. Use it from one thread at a time."""

    def __init__(self, settings: Settings) -> None:
        self.cycle = LocalCycle(settings)
        self._commander = self.cycle.commander
        self._step, self._speed_scale = self.cycle.host.step, self.cycle.host.speed_scale
        self._joints = len(settings.arm.joint_names)
        self._names = settings.arm.joint_names
        self._shape = (self._joints,)
        output: Any = self.cycle.block.output
        self._output = np.frombuffer(output.data, np.uint8).tobytes
        self._active = False

    @classmethod
    def from_urdf(
        cls,
        path: str | Path,
        tool_frame: str = "tool0",
        parameters: Mapping[str, Any] | None = None,
    ) -> "Controller":
        """Make a controller for the chain from the base of a URDF or xacro file to `tool_frame`."""
        if not isinstance(path, str | Path):
            raise ContactControlError(f"path must be a file's path, got {path!r:.80}")
        values = flatten({} if parameters is None else parameters)
        values.update({"robot.description": str(path), "robot.tool_frame": tool_frame})
        return cls(Settings(arm_from(values), values))

    @property
    def joint_names(self) -> list[str]:
        """The joints from base to tool: the order of every array over joints."""
        return list(self._commander.settings.arm.joint_names)

    @property
    def parameters(self) -> dict[str, Any]:
        """A copy of every parameter's value."""
        return dict(self._commander.settings)

    @property
    def learnt(self) -> dict[str, str]:
        """What `detector.adapt` has learnt since the activation, as parameters to start from."""
        return {"detector.learnt": read_learnt(self.cycle.block, self._commander.settings)}

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """Change all of these parameters or, on an error, none. Gains ramp in over `ramp_time`."""
        self.cycle.apply(self._commander.settings.updated(parameters, active=self._active))

    def activate(self, q: ArrayLike, v: ArrayLike | None = None) -> None:
        """Hold the present pose, forget every earlier target and integrator, and zero the sensors.

        The pose that is held is the one in the next `step`, so a stale `q` cannot cause a jump.
        An arm that is still under control is braked, and keeps its zero if it presses.
        """
        position = as_vector("q", q, self._joints)
        velocity = np.zeros(self._joints) if v is None else as_vector("v", v, self._joints)
        last = self.cycle.block.output
        if last.stop or not last.enabled:
            # An idle cycle gives a gravity torque to fall back on, if the first step is invalid.
            self._commander.deactivate()
            self._step(last.time - 1.0, position, velocity, None, None)
        self._commander.activate(position)
        self._active = True

    def set_target(
        self,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        wrench: ArrayLike | None = None,
        joints: ArrayLike | None = None,
        twist: ArrayLike | None = None,
        joint_velocities: ArrayLike | None = None,
    ) -> None:
        """Set targets in the base frame. An omitted one keeps its value.

        `wrench` is what the tool applies to the world. `joints` is the goal of the joint laws, and
        the posture of the Cartesian ones. Targets are dropped during a reflex or a fault.
        `twist` and `joint_velocities` are fed forward with their target. Without one they move the
        arm for as long as they keep coming.
        """
        self._require_active("set_target")
        self._commander.set_target(position, orientation, wrench, joints, twist, joint_velocities)

    def approach(self, position: ArrayLike, direction: ArrayLike) -> None:
        """Move until touch: go along `direction` to a surface that is near `position`.

        The touch stays under `approach.force_limit`, and then the tool presses with
        `approach.force` until the target wrench is set to zero. Position targets slide it along.
        """
        self._require_active("approach")
        self._commander.approach(position, direction)

    def follow_trajectory(
        self, times: ArrayLike, positions: ArrayLike, velocities: ArrayLike | None = None
    ) -> float:
        """Start a joint trajectory, slowed to the limits if need be, and return its duration."""
        self._require_active("follow_trajectory")
        q = self.cycle.block.measured.q[: self._joints].copy()
        return float(self._commander.follow_trajectory(q, times, positions, velocities).times[-1])

    def follow_poses(
        self, times: ArrayLike, positions: ArrayLike, orientations: ArrayLike | None = None
    ) -> None:
        """Take the tool through poses, at times from now. A new call takes over smoothly."""
        self._require_active("follow_poses")
        self._commander.follow_poses(times, positions, orientations)

    def set_action(
        self,
        offset: ArrayLike,
        stiffness: float = 0.0,
        grip: float = 0.0,
        stamp: float | None = None,
    ) -> None:
        """Add a policy's residual: m on the set point, log2 of a stiffness factor, and N of grip.

        It adds at most `policy.force` to the spring's force. It fades if it is not finite, or
        `policy.timeout` after `stamp`, the time of its observation, which by default is now.
        """
        self._require_active("set_action")
        self._commander.set_action(offset, stiffness, grip, stamp)

    def set_load(self, mass: float, center: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        """Carry a held item, so that its weight is no contact. `center` is in the tool frame."""
        self._commander.set_load(mass, center)

    def step(
        self,
        t: float,
        q: ArrayLike,
        v: ArrayLike,
        torque: ArrayLike | None = None,
        wrench: ArrayLike | None = None,
        speed_scale: float = 1.0,
    ) -> Output:
        """Run one cycle on the measurements taken at time `t`.

        `torque` is the measured joint torque and `wrench` a force-torque reading. A value that is
        not finite raises nothing: it sets the output's `fault`. `speed_scale`, 0 to 1, slows all
        motion, as a robot's speed slider does.
        """
        if not self._active:
            self._require_active("step")
        if type(t) is not float:
            if isinstance(t, bool) or not isinstance(t, Real):
                raise ContactControlError(f"t must be a number of seconds, got {t!r:.80}")
            t = float(t)
        if speed_scale != self._speed_scale.value:
            (scale,) = as_vector("speed_scale", [speed_scale], 1, finite=False)
            self._speed_scale.value = scale
        shape = self._shape
        self._step(
            t,
            _measurement("q", q, shape),
            _measurement("v", v, shape),
            None if torque is None else _measurement("torque", torque, shape),
            None if wrench is None else _measurement("wrench", wrench, (6,)),
        )
        return Output(self._output(), self._names)

    def expect_contact(self, expected: bool = True) -> None:
        """Announce contact, so that it causes no reflex, until the next hold or reset."""
        self._commander.expect_contact(expected)

    def zero(self) -> None:
        """Take the next 0.1 s for free of contact, and zero on it. Refused while pressing."""
        self._commander.zero()

    def stop(self) -> None:
        """Go to the safe hold, and stay there until `reset`."""
        self._commander.stop()

    def reset(self) -> None:
        """Leave a reflex or a fault, and hold the present pose with the chosen law."""
        self._commander.reset()

    def _require_active(self, call: str) -> None:
        if not self._active:
            raise ContactControlError(f"call activate(q, v) before {call}")
