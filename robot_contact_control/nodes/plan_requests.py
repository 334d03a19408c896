"""The supervisor's side of `plan_request` and `obstacles`."""

from collections import deque
from collections.abc import Callable, Sequence

from geometry_msgs.msg import PoseStamped
from visualization_msgs.msg import MarkerArray

from robot_contact_control.nodes.arm_node import ArmNode
from robot_contact_control.nodes.messages import to_seconds
from robot_contact_control.nodes.obstacle_messages import LATCHED, TOPIC, obstacles_message
from robot_contact_control.nodes.task_messages import pose_message
from robot_contact_control.tasks.motion import Pose
from robot_contact_control.tasks.obstacles import Obstacle

_APART = 1e-5  # s between two requests' stamps, even on a clock that stands still


class PlanRequester:
    """Sends obstacles with every stamped request, its own or not, under that request's stamp.

    Topics keep no order between them, so the stamp is how a planner knows that it has them.
    """

    def __init__(self, node: ArmNode, known: Callable[[PoseStamped], Sequence[Obstacle]]) -> None:
        self._node, self._known = node, known
        self._obstacles = node.create_publisher(MarkerArray, TOPIC, LATCHED)
        self._requests = node.create_publisher(PoseStamped, "plan_request", 10)
        self._sent: deque[float] = deque([0.0], maxlen=10)
        node.listen(PoseStamped, "plan_request", self._accompany)

    def request(self, goal: Pose, obstacles: Sequence[Obstacle]) -> float:
        """Publish a request, and return its stamp."""
        now, last = self._node.get_clock().now().nanoseconds * 1e-9, self._sent[-1]
        if last - 1e3 * _APART < now < last + _APART:
            now = last + _APART
        request = pose_message(goal, self._node.settings.arm.base_frame, now)
        self._sent.append(to_seconds(request.header.stamp))
        self._publish(obstacles, request)
        self._requests.publish(request)
        return self._sent[-1]

    def _accompany(self, request: PoseStamped) -> None:
        if to_seconds(request.header.stamp) not in (0.0, *self._sent):
            self._publish(self._known(request), request)

    def _publish(self, obstacles: Sequence[Obstacle], request: PoseStamped) -> None:
        arm = self._node.settings.arm
        self._obstacles.publish(obstacles_message(obstacles, arm, request.header.stamp))
