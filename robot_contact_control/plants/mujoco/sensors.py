"""MuJoCo's sensors, and where each one's values are in `sensordata`.

In order:
- the wrench that the wrist exerts on the tool, on tool axes;
- each scene body's force on the arm;
- with an item, each scene body's force on the item, and then the grasp's values;
- with link sensors, the torque that turns each link, on axes whose z is its joint's;
- each motor's torque.
"""

from collections.abc import Iterable

import mujoco

from robot_contact_control.model.arm import Arm
from robot_contact_control.plants.mujoco.grasp_model import FINGERS, ITEM

WRENCH = slice(0, 6)
# The grasp's values, counted from their start:
FINGER_FORCES = slice(0, 6)  # each finger's force on the item, on base axes
ITEM_CENTRE = slice(6, 9)  # in the tool frame
ITEM_SPIN = slice(9, 12)  # relative to the tool, on its axes
DRIVE_FORCES = slice(12, 14)  # outward

_Kind, _Object = mujoco.mjtSensor, mujoco.mjtObj
_FORCE_FIELD = 1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE)
_NET_FORCE = 3  # the contact sensor's reduction that sums all contacts on world axes


def scene_columns(bodies: int, of_item: bool = False) -> slice:
    """Return where the forces of that many scene bodies are: on the arm, or on the item."""
    start = WRENCH.stop + 3 * bodies * of_item
    return slice(start, start + 3 * bodies)


def grasp_columns(bodies: int) -> slice:
    """Return where the grasp's values are."""
    start = scene_columns(bodies, of_item=True).stop
    return slice(start, start + DRIVE_FORCES.stop)


def link_columns(n: int) -> slice:
    """Return where the torques about the `n` joints' axes are, at the links."""
    return slice(-4 * n + 2, -n, 3)


def add_sensors(spec: mujoco.MjSpec, tool: str, arm: str, bodies: list[str], grasp: bool) -> None:
    """Add the wrist's and the scene's, given the names of the tool, the first link and bodies."""
    for kind in (_Kind.mjSENS_FORCE, _Kind.mjSENS_TORQUE):
        spec.add_sensor(type=kind, objtype=_Object.mjOBJ_SITE, objname=tool)
    for body in bodies:
        _add_contact(spec, body, arm)
    if grasp:
        for body in (*bodies, *FINGERS):
            _add_contact(spec, body, ITEM)
        for kind in (_Kind.mjSENS_FRAMEPOS, _Kind.mjSENS_FRAMEANGVEL):
            spec.add_sensor(
                type=kind,
                objtype=_Object.mjOBJ_XBODY,
                objname=ITEM,
                reftype=_Object.mjOBJ_SITE,
                refname=tool,
            )
        add_motor_sensors(spec, FINGERS)


def add_link_sensors(spec: mujoco.MjSpec, links: list[mujoco.MjsBody], arm: Arm) -> None:
    """Sense what each joint passes on to its link: a torque, or along a slide a force."""
    for link, axis, sliding in zip(links, arm.axes, arm.prismatic, strict=True):
        link.add_site(name=link.name, size=[1e-3] * 3, zaxis=axis)
        kind = _Kind.mjSENS_FORCE if sliding else _Kind.mjSENS_TORQUE
        spec.add_sensor(type=kind, objtype=_Object.mjOBJ_SITE, objname=link.name)


def add_motor_sensors(spec: mujoco.MjSpec, motors: Iterable[str]) -> None:
    """Sense what these motors exert."""
    for motor in motors:
        spec.add_sensor(
            type=_Kind.mjSENS_ACTUATORFRC, objtype=_Object.mjOBJ_ACTUATOR, objname=motor
        )


def _add_contact(spec: mujoco.MjSpec, body: str, subtree: str) -> None:
    """Sense the force of a body on another and on all that it carries."""
    spec.add_sensor(
        type=_Kind.mjSENS_CONTACT,
        objtype=_Object.mjOBJ_BODY,
        objname=body,
        reftype=_Object.mjOBJ_XBODY,
        refname=subtree,
        intprm=[_FORCE_FIELD, _NET_FORCE, 1],
    )
