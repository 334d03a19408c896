"""One seeded push on a link, or one hit with a link or the tool, in closed loop."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin
from fences.truth import subject
from rig import HOME, Rig

from locating.surface import FRICTION, margin, placements, reachable_point
from robot_contact_control.contact.events import EventTracker
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.scene import Body
from robot_contact_control.realtime.ring import RingReader

ARMS = ("arm6", "arm7", "panda")
FORCES = (20.0, 60.0)  # N
RISES = (0.01, 1.0)  # s
HOLDS = (0.05, 0.4)  # s
TURN = 0.1  # rad, the deviation about each axis of the force's turning from start to end
STIFFNESSES = (5e3, 5e4)  # N/m of what is hit
WALL_FRICTION = 0.3
_BEYOND_SENSOR = 0.15  # of a joint's friction, what the plant's link-side torque includes
_FRICTIONS = {  # Coulomb and viscous; assumed, since its URDF gives none
    "panda": ((1.0, 1.0, 1.0, 1.0, 0.4, 0.4, 0.4), (2.0, 2.0, 2.0, 2.0, 0.5, 0.5, 0.5))
}


class Push(NamedTuple):
    """The truth. The point and the force are in the base frame, while the force is largest."""

    joint: int
    point: np.ndarray
    force: np.ndarray
    start: float
    end: float
    margin: float  # deviations by which the joints can tell it apart


def _resting(name, seed, source, plant, random):
    """`source` is `motor`, or `link` for joint torque sensors. Nothing is calibrated.

    Return the rig, its ring, its random pose, and the friction in its measured torques.
    """
    it = subject(name)
    q0 = it.home + random.uniform(-0.5, 0.5, len(it.home))
    coulomb, viscous = _FRICTIONS.get(name, (it.arm.coulomb, it.arm.viscous))
    parameters = {"robot.friction.coulomb": coulomb, "robot.friction.viscous": viscous}
    parameters["robot.effort_source"] = source
    truth = {"coulomb": coulomb, "viscous": viscous, "link_sensors": source == "link"}
    rig = Rig(it.arm, plant, seed, parameters, q0=q0, armature=it.armature, **truth)
    ring = RingReader(rig.controller.cycle.block)
    rig.run(0.3)
    return rig, ring, q0, np.array(coulomb) * (_BEYOND_SENSOR if source == "link" else 1.0)


def pushed(name, seed, source, plant="realistic"):
    """Push any moving link, and return the truth, the settings and the records.

    Of four seeds, two push an arm that moves, one just after a move, and one an arm at rest.
    """
    random = np.random.default_rng([seed, 4])
    rig, ring, q0, friction = _resting(name, seed, source, plant, random)
    arm, n = rig.arm, len(q0)
    if seed % 2:
        goal = np.clip(q0 + random.uniform(-0.6, 0.6, n), arm.lower + 0.1, arm.upper - 0.1)
        rig.controller.follow_trajectory([0, 2], [q0, goal])
        rig.run(random.uniform(0.3, 0.7))
    elif seed % 4:
        rig.controller.follow_trajectory([0, 0.5], [q0, q0 + random.uniform(-0.08, 0.08, n)])
        rig.run(0.7)

    joint, q, start = int(random.integers(n)), rig.plant.truth().q, rig.time
    point, normal = reachable_point(arm, joint, q, random)
    slant = np.cross(normal, random.normal(size=3))
    force = FRICTION * np.sqrt(random.random()) * slant / np.linalg.norm(slant) - normal
    force *= random.uniform(*FORCES) / np.linalg.norm(force)
    apart = margin(arm, q, joint, point, force, friction)
    force = placements(arm, q)[0][joint + 1].rotation @ force
    rise = np.exp(random.uniform(*np.log(RISES)))
    corners = np.cumsum([0.0, rise, random.uniform(*HOLDS), min(rise, 0.15)])
    turn, peak = random.normal(0, TURN, 3), corners[1:3].mean()
    times = np.arange(0.0, corners[-1] + rig.plant.period, rig.plant.period)
    for time, share in zip(times, np.interp(times, corners, [0, 1, 1, 0]), strict=True):
        now = share * pin.exp3(turn * (time - peak) / corners[-1]) @ force
        rig.plant.push_link(joint, point, now)
        rig.step()
        if 0 <= time - peak < rig.plant.period:
            q = rig.plant.truth().q
    rig.run(0.2)
    place = placements(arm, q)[0][joint + 1].act(point)
    push = Push(joint, place, force, start, start + corners[-1], apart)
    return push, Settings(arm, rig.controller.parameters), ring.read()


def hit(name, seed, source, plant="realistic"):
    """Run a link into a wall, or one time in four the tool point. Return the same as `pushed`."""
    random = np.random.default_rng([seed, 6])
    rig, ring, q0, friction = _resting(name, seed, source, plant, random)
    arm, n = rig.arm, len(q0)
    goal = np.clip(q0 + random.uniform(-0.6, 0.6, n), arm.lower + 0.1, arm.upper - 0.1)
    rig.controller.follow_trajectory([0, random.uniform(1.5, 3.0)], [q0, goal])
    rig.run(random.uniform(0.4, 0.6))

    q, start, data = rig.plant.truth().q, rig.time, arm.model.createData()
    joint, point, normal = _leading_point(arm, q, rig.measured.v, seed % 4 == 0, random)
    frame = placements(arm, q)[0][joint + 1]
    wall = last = frame.act(point)
    normal, stiffness = frame.rotation @ normal, np.exp(random.uniform(*np.log(STIFFNESSES)))
    peak, end = (np.zeros(3), q), start
    for _ in rig.cycles(0.3):
        pin.forwardKinematics(arm.model, data, q := rig.plant.truth().q)
        place = data.oMi[joint + 1].act(point)
        velocity, last = (place - last) / rig.plant.period, place
        pressure = stiffness * max(0.0, (place - wall + 0.002 * velocity) @ normal)
        along = velocity - (velocity @ normal) * normal
        force = -pressure * (normal + WALL_FRICTION * along / (np.linalg.norm(along) + 0.05))
        rig.plant.push_link(joint, point, force)
        end = rig.time if pressure else end
        peak = max(peak, (force, q), key=lambda pair: pair[0] @ pair[0])
    force, frame = peak[0], placements(arm, peak[1])[0][joint + 1]
    apart = margin(arm, peak[1], joint, point, force @ frame.rotation, friction)
    push = Push(joint, frame.act(point), force, start, end, apart)
    return push, Settings(arm, rig.controller.parameters), ring.read()


def _leading_point(arm, q, v, at_tool, random):
    """A joint, a point on its link and a normal, within 60° of the way that the point moves."""
    jacobians = placements(arm, q)[1]
    while True:
        if at_tool:
            joint, point = len(q) - 1, arm.model.frames[arm.tool_frame_id].placement.translation
            normal = pin.exp3(random.normal(0, 3, 3))[0]
        else:
            joint = int(random.integers(1, len(q)))
            point, normal = reachable_point(arm, joint, q, random)
        twist = jacobians[joint] @ v
        velocity = twist[:3] + np.cross(twist[3:], point)
        if velocity @ normal > 0.5 * np.linalg.norm(velocity):
            return joint, np.array(point), normal


def contact_of(settings, records, push):
    """The start and the end of the strongest contact that overlaps the push, or None."""
    tracker = EventTracker(settings)
    events = tracker.feed(records) + tracker.finish()
    pairs = zip(events[::2], events[1::2], strict=True)
    pairs = [(start, end) for start, end in pairs if start.time <= push.end + 0.05]
    pairs = [(start, end) for start, end in pairs if end.time >= push.start]
    return max(pairs, key=lambda pair: pair[1].peak_force, default=None)


def degrees_between(a, b):
    cosine = np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def tip_hit(name, seed, sensor=False, plant="realistic"):
    """Drive the tool into a ball at 0.02 to 0.25 m/s.

    Return the start's and the end's events, and the error of each one's normal in degrees.
    """
    random = np.random.default_rng([seed, 5])
    direction = random.normal(size=3)
    direction[2] = -abs(direction[2]) - 0.3
    direction /= np.linalg.norm(direction)
    speed = random.choice([0.02, 0.1, 0.25])
    ball = Body("ball", "sphere", 0.02, HOME + (0.035 + 0.15 * speed) * direction)
    rig = Rig(name, plant, seed, {"limits.speed": speed}, bodies=[ball], sensor=sensor)
    ring = RingReader(rig.controller.cycle.block)
    rig.run(0.3)
    rig.controller.set_target(position=HOME + 0.15 * direction)
    impulses, left = np.zeros((2, 3)), 200
    for _ in rig.cycles(3.0):
        impulses += np.outer([left > 170, 1], rig.force)
        if not (left := left - (left < 200 or rig.out.in_contact)):
            break
    tracker = EventTracker(Settings(rig.arm, rig.controller.parameters))
    events = (tracker.feed(ring.read()) + tracker.finish())[:2]
    return events, list(map(degrees_between, [event.normal for event in events], impulses))
