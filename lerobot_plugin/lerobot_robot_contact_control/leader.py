"""The teleoperator `contact_control_leader`: a live arm that a hand guides, with force feedback."""

import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from lerobot.teleoperators import TeleoperatorConfig
from lerobot.utils.decorators import check_if_already_connected, check_if_not_connected

from lerobot_robot_contact_control.robot import ContactControl
from lerobot_robot_contact_control.teleoperator import PoseTeleoperator
from robot_contact_control.checks import within
from robot_contact_control.errors import ContactControlError, SkillError
from robot_contact_control.learning.leader import (
    DELAY,
    LONGEST_DELAY,
    SILENCE,
    Leader,
    Touch,
    unanswered_for,
)
from robot_contact_control.robot.robot import Robot

_GAP = 0.4  # s between two actions, after which the leader may be anywhere
_SLOW_FRAME = 2  # periods that a frame may add to the round trip


@TeleoperatorConfig.register_subclass("contact_control_leader")
@dataclass(kw_only=True)
class LeaderArmConfig(TeleoperatorConfig):
    """The leader runs nodes of its own."""

    # Their ROS namespace.
    namespace: str = "leader"
    # The longest that a message may take one way, in seconds.
    delay: float = DELAY


class LeaderArm(PoseTeleoperator):
    """After each pause it is paired with the follower anew, so that neither jumps."""

    config_class, name = LeaderArmConfig, "contact_control_leader"

    def __init__(self, config: LeaderArmConfig) -> None:
        super().__init__(config)
        self.config, self._delay = config, within("delay", config.delay, 0.0, LONGEST_DELAY)
        self._robot: Robot | None = None
        self._pair: tuple[Leader, ContactControl] | None = None
        self._stack, self._engaged, self._asked = ExitStack(), False, 0.0

    @property
    def is_connected(self) -> bool:
        """Whether the leader's nodes have answered."""
        return self._robot is not None

    @check_if_already_connected
    def connect(self, calibrate: bool = True) -> None:
        """Connect to the leader's nodes. It goes soft only at the first action."""
        self._robot = self._stack.enter_context(Robot.connect(self.config.namespace))

    @check_if_not_connected
    def get_action(self) -> dict[str, float]:
        """Feed the follower's wrench back, and return the leader's pose. Trouble stops both."""
        with (follower := self.follower).minder.lock:
            leader, _ = self._pair or self._couple(follower)
            try:
                follower.arm.require_free()
                state, stiffness = follower.arm.state, follower.driver.stiffness
                if not self._engaged or time.monotonic() - self._asked > _GAP:
                    leader.engage(state)
                self._engaged, self._asked = True, time.monotonic()
                if (late := unanswered_for(leader.robot)) > 2 * self._delay + SILENCE:
                    raise SkillError(f"the link to the leader has been silent for {late:.2f} s")
                leader.feel(Touch.of(state))
            except SkillError:
                for robot in sorted((follower.arm, leader.robot), key=unanswered_for):
                    with suppress(ContactControlError):
                        robot.stop()
                raise
            opening = leader.robot.state.opening
            return follower.features.pose_action(leader.pose(), stiffness, opening)

    @check_if_not_connected
    def disconnect(self) -> None:
        """Give the leader its own law back."""
        with ExitStack() as stack:
            if self._pair is not None:
                stack.enter_context(self._pair[1].minder.lock)
                self._pair[1].on_pause.remove(self._pause)
            self._robot, self._pair, self._engaged = None, None, False
            self._stack.close()

    def _couple(self, follower: ContactControl) -> tuple[Leader, ContactControl]:
        assert self._robot is not None
        given = follower.config
        if given.sim is None and given.namespace.strip("/") == self.config.namespace.strip("/"):
            raise ContactControlError("the leader and the follower need a namespace each")
        round_trip = 2 * self._delay + _SLOW_FRAME / given.fps
        leader = self._stack.enter_context(Leader(self._robot, follower.arm, round_trip))
        follower.on_pause.append(self._pause)
        self._pair = leader, follower
        return self._pair

    def _pause(self) -> None:
        if self._engaged and self._robot is not None:
            self._engaged = False
            self._robot.release(ease=False)
