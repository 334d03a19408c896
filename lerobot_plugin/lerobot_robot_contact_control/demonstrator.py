"""The teleoperator `contact_control_wiper`: a script that stands in for a person, to try things."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from lerobot.teleoperators import TeleoperatorConfig
from lerobot.utils.decorators import check_if_already_connected, check_if_not_connected

from lerobot_robot_contact_control.teleoperator import PoseTeleoperator
from robot_contact_control.checks import seeded, within
from robot_contact_control.errors import ContactControlError

_SPEED = 0.02  # m/s
_SPREAD = 0.15  # of the speed and of the force, from one episode to the next
_DEEPEST = 0.06  # m below the start, where it gives up seeking a surface
_FORCE_RATE = 4.0  # 1/s
_PRESSED = 0.7  # of the force, at which the stroke begins


@TeleoperatorConfig.register_subclass("contact_control_wiper")
@dataclass(kw_only=True)
class WiperConfig(TeleoperatorConfig):
    """Each episode draws its speed and its force near these."""

    # With which it presses, in newtons.
    force: float = 10.0
    # Of the stroke along the base's y axis, in metres.
    distance: float = 0.04
    seed: int = 0


class Wiper(PoseTeleoperator):
    """Lowers a simulated tool until it presses, wipes one stroke, and stays there."""

    config_class, name = WiperConfig, "contact_control_wiper"

    def __init__(self, config: WiperConfig) -> None:
        super().__init__(config)
        within("force", config.force, 1.0, 100.0)
        within("distance", config.distance, 0.0, 1.0)
        self.config, self._random = config, seeded(config.seed, 0)
        self._connected, self._episode = False, -1

    @property
    def is_connected(self) -> bool:
        """Whether it gives actions."""
        return self._connected

    @check_if_already_connected
    def connect(self, calibrate: bool = True) -> None:
        """Begin."""
        self._connected, self._episode = True, -1

    @check_if_not_connected
    def disconnect(self) -> None:
        """End."""
        self._connected = False

    @check_if_not_connected
    def get_action(self) -> dict[str, float]:
        """Return the next pose, by the force that the follower feels."""
        follower = self.follower
        if follower.config.sim is None:
            raise ContactControlError(f"{self.name} drives only a simulation; add --robot.sim=wipe")
        driver, state = follower.driver, follower.arm.state
        if self._episode != follower.episodes:
            self._episode, self._way, self._pressing = follower.episodes, np.zeros(3), False
            shares = 1 + self._random.uniform(-_SPREAD, _SPREAD, 2)
            self._speed, self._force = shares * (_SPEED, self.config.force)
        felt, step = state.external_wrench[2], self._speed * driver.period
        self._pressing |= felt > _PRESSED * self._force
        deeper = _FORCE_RATE * driver.period * (self._force - felt) / driver.stiffness[2]
        self._way[2] = max(self._way[2] - min(deeper, step), -_DEEPEST)
        self._way[1] = min(self._way[1] + step * self._pressing, self.config.distance)
        rotation = pin.Quaternion(driver.home.reference_orientation).matrix()
        pose = pin.SE3(rotation, driver.home.reference_position + self._way)
        return follower.features.pose_action(pose, driver.stiffness, state.opening)
