"""The places where the arm has hit something. Each may be a person's hand, and still be there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from robot_contact_control.arrays import Array
from robot_contact_control.contact.events import ContactEvent, touched_point
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.model.links import skeleton
from robot_contact_control.planning.motion import Trajectory
from robot_contact_control.planning.obstacles import Obstacle
from robot_contact_control.planning.retiming import slowed
from robot_contact_control.planning.safe_speed import Reflexes, SafeSpeed
from robot_contact_control.planning.solids import Solid, arm_solids, solid
from robot_contact_control.recovery.contacts import ContactMap
from robot_contact_control.recovery.job import GiveUp
from robot_contact_control.robot.state import RobotState

RADIUS = 0.15  # m of a place: half a hand, and the error of a contact's point
_SPACING = 0.04  # m between the points that stand for the arm
_SURE = 0.6  # the confidence from which an event's point is believed
_BONE_POINTS = 5  # from one joint to the next
_MOVING_SHARE = 0.25  # of the speed of the arm's fastest part
_MOMENT = 0.01  # s
_WATCHED_RADIUS = 0.12  # m; less, so that a motion that was slowed is never taken for a fast one
_TOO_FAST = 1.3  # times the safe speed
_STOPPING_TIME = 0.1  # s by which a motion is looked ahead, for a stop to arrive


@dataclass(frozen=True, eq=False)
class Hit:
    """One contact that stopped the arm."""

    event: ContactEvent
    point: Array  # where it most likely was
    place: Array  # wherever it may have been, a point in each row
    tool: Array  # where the tool was
    thresholds: Array  # the detector's, as it came

    def __str__(self) -> str:
        place = ", ".join(f"{x:.2f}" for x in self.point)
        return f"{self.event.link_text} at [{place}] with about {self.event.force:.0f} N"


class Hits:
    """`reflexes` reads the controller's gains, and `known` gives a task's obstacles."""

    def __init__(
        self,
        kinematics: Kinematics,
        reflexes: Callable[[], Reflexes],
        known: Callable[[], Sequence[Obstacle]],
    ) -> None:
        self._kinematics, self._reflexes, self._known = kinematics, reflexes, known
        self._data = kinematics.arm.model.createData()
        arm = kinematics.arm
        tool = arm.model.frames[arm.tool_frame_id].placement.translation
        self._skin = [_thinned(link) for link in arm_solids(arm) if link.joint >= 0]
        self._skin.append((len(arm.joint_names) - 1, np.array([tool])))
        self._hits: list[Hit] = []
        self.guesses = ContactMap(kinematics)  # of what was hit, for the planner
        self.watched = False  # whether `check_speed` applies; each hit sets it

    def forget_places(self) -> None:
        """Go at any speed again, and count the next hit as a first one."""
        self._hits.clear()
        self.watched = False

    def add(self, event: ContactEvent, q: Array, before: RobotState) -> tuple[Hit, bool]:
        """Take the contact that stopped the arm at `q`. Return it, and whether it is a second one.

        The joints often cannot tell which link was touched. The place is then all of the arm that
        was moving, and a hit with the arm in much the same pose is a second one wherever it seems
        to be. `before` is the last state ahead of the reflex.
        """
        point, bones = touched_point(self._kinematics, q, event), skeleton(self._kinematics, q)
        place = np.array([point, bones[-1]])
        if event.point is None or event.confidence < _SURE:
            ends = (skeleton(self._kinematics, q + _MOMENT * before.v), bones)
            later, now = (np.linspace(e[:-1], e[1:], _BONE_POINTS).reshape(-1, 3) for e in ends)
            moved = np.linalg.norm(later - now, axis=1)
            place = np.vstack([place, now[moved >= _MOVING_SHARE * moved.max()]])
        hit = Hit(event, point, place, bones[-1], before.thresholds)
        again = any(
            _near(hit.point[np.newaxis], old.place, RADIUS)[0]
            or np.linalg.norm(hit.tool - old.tool) < RADIUS
            for old in self._hits
        )
        self._hits.append(hit)
        self.guesses.add(event, q)
        self.watched = True
        return hit, again

    def least_felt(self, hit: Hit, arm: RobotState) -> float:
        """Return the force at which the same hit would set off the reflex again."""
        event = hit.event
        normal = np.array(event.normal)
        return self._rule(arm).least_felt(arm.q, event.joint, hit.point, normal)

    def slowed(self, trajectory: Trajectory, arm: RobotState) -> Trajectory:
        """Return a trajectory that is safe wherever any part of the arm is at any place."""
        if not self._hits:
            return trajectory
        return slowed(trajectory, self._shares(arm, RADIUS))

    def check_speed(self, before: RobotState, arm: RobotState) -> None:
        """Raise if the reference comes to a place too fast.

        Targets reach the controller without the supervisor, which cannot slow them down.
        """
        if not self.watched or not arm.moving or arm.time <= before.time:
            return
        v = (arm.reference - before.reference) / (arm.time - before.time)
        share = self._shares(arm, _WATCHED_RADIUS)
        ratio = 1 / min(share(arm.reference + ahead * v, v) for ahead in (0.0, _STOPPING_TIME))
        if ratio > _TOO_FAST:
            raise GiveUp(
                f"a target took the arm to the place of a hit at {ratio:.1f} times the speed that "
                "is safe for a hand"
            )

    def _rule(self, arm: RobotState) -> SafeSpeed:
        thresholds = np.max([hit.thresholds for hit in self._hits], axis=0)
        given = self._reflexes(), thresholds, arm.has_sensor, arm.load_mass
        return SafeSpeed(self._kinematics.arm, *given)

    def _shares(self, arm: RobotState, radius: float) -> Callable[[Array, Array], float]:
        """Return the function that gives the safe factor on a joint velocity, at most 1."""
        model, data, rule = self._kinematics.arm, self._data, self._rule(arm)
        carried = [_thinned(solid(o.as_shape(model))) for o in self._known() if o.on_tool]
        skin = [*self._skin, *carried]
        joints = np.concatenate([np.full(len(points), joint) for joint, points in skin])
        offsets = np.vstack([points for _, points in skin])
        places = np.vstack([hit.place for hit in self._hits])

        def share(q: Array, v: Array) -> float:
            pin.forwardKinematics(model.model, data, q)
            frames = np.array([frame.homogeneous for frame in data.oMi])[joints + 1]
            points = np.einsum("pij,pj->pi", frames[:, :3, :3], offsets) + frames[:, :3, 3]
            near = _near(points, places, radius)
            return min(1.0, rule.share(q, v, joints[near], points[near])) if near.any() else 1.0

        return share


def _near(points: Array, places: Array, radius: float) -> NDArray[np.bool_]:
    """Tell for each point whether it is within the radius of any place."""
    distances = np.linalg.norm(points[:, np.newaxis] - places, axis=2)
    return np.asarray(distances.min(axis=1) < radius)


def _thinned(link: Solid) -> tuple[int, Array]:
    """Return a solid's joint, and about one point of its surface for each cell of a grid."""
    points = link.points(_SPACING)
    if isinstance(link.source, np.ndarray):  # a hull may have no corner along a plain side
        points = np.linspace(points, points.mean(axis=0), 4).reshape(-1, 3)
    cells = np.floor(points / _SPACING)
    return link.joint, points[np.unique(cells, axis=0, return_index=True)[1]]
