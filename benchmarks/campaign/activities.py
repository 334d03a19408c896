"""What the arm is asked to do. Each function draws an Activity for a Stage."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from campaign import obstacles
from campaign.arms import Robot
from campaign.interfaces import Interface
from campaign.judge import first_peak
from campaign.obstacles import DOWN, Obstacle

HAND_STIFFNESS = 75e3  # N/m, of a clamped hand
_TICK = 0.01  # s between streamed targets, and between a hand's forces
_SETTLING = 0.3  # s


@dataclass(frozen=True)
class Stage:
    robot: Robot
    interface: Interface
    q0: np.ndarray
    settings: dict  # every parameter
    random: np.random.Generator

    @property
    def start(self):
        return self.robot.kinematics.tool_pose(self.q0)[0]

    def direction(self, level=False):
        """Draw a unit vector. In `hybrid`, z is not an axis that moves."""
        level = level or self.settings["mode"] == "hybrid"
        vector = self.random.normal(size=3) * [1, 1, not level]
        return vector / np.linalg.norm(vector)

    def log_uniform(self, low, high):
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class Activity:
    label: str
    duration: float  # s from its first command
    script: Callable  # of a Loop: the actor that commands
    shortfall: Callable  # of a Loop at the end: what was not achieved, or ""
    hand: Callable | None = None  # an actor that goes on whatever the controller does
    obstacle: Obstacle | None = None
    collides: bool = False  # so that an alarm after the touch is a true one
    settings: dict = field(default_factory=dict)
    load: float = 0.0  # kg, declared


def _near(goal, tolerance):
    def shortfall(loop):
        miss = np.linalg.norm(loop.position - goal)
        return f"{1e3 * miss:.0f} mm from the goal" if miss > tolerance else ""

    return shortfall


def _pressing(force):
    def shortfall(loop):
        pressed = loop.history().push[-50:, 2].mean()
        done = 0.3 * force < pressed < 1.5 * force + 8
        return "" if done else f"pressed {pressed:.1f} N of {force:.0f}"

    return shortfall


def _touched(loop):
    return "" if loop.history().force.any() else "never touched"


def _stream(loop, offset, duration):
    start, ticks = loop.position, round(duration / _TICK)
    for tick in range(1, ticks + 1):
        loop.set_target(position=start + offset * tick / ticks)
        yield _TICK


def _journey(stage, level=False):
    """Draw a displacement that reaches the speed limit, and return it with the time it takes."""
    speed, acceleration = stage.settings["limits.speed"], stage.settings["limits.acceleration"]
    distance = min(0.15, speed * stage.random.uniform(0.35, 0.5))
    return distance * stage.direction(level), distance / speed + speed / acceleration + 0.1


def _arrived(stage, offset):
    return _near(stage.start + offset, 0.4 * np.linalg.norm(offset))


def rest(stage):
    def script(loop):
        yield 0.0

    return Activity("rest", 0.6, script, _near(stage.start, 0.03))


def move(stage, load=0.0):
    offset, duration = _journey(stage)

    def script(loop):
        loop.set_target(position=stage.start + offset)
        yield 0.0

    label = f"carry {load:.1f} kg" if load else "move"
    return Activity(label, duration + _SETTLING, script, _arrived(stage, offset), load=load)


def carry(stage):
    return move(stage, stage.random.uniform(0.5, 2.0))


def stream(stage):
    offset, duration = _journey(stage)

    def script(loop):
        return _stream(loop, offset, duration)

    return Activity("stream", duration + _SETTLING, script, _arrived(stage, offset))


def trajectory(stage):
    offset, duration = _journey(stage)
    kinematics = stage.robot.kinematics
    goal = kinematics.inverse(stage.start + offset, kinematics.tool_pose(stage.q0)[1], stage.q0)
    turn = np.abs(goal - stage.q0).max()
    slowest = min(stage.settings["limits.joint_acceleration"])
    duration = max(1.3 * duration, np.sqrt(6 * turn / slowest))

    def script(loop):
        yield loop.follow_trajectory([0.0, duration], [loop.q, goal])

    return Activity("trajectory", duration + _SETTLING, script, _arrived(stage, offset))


def press(stage, sliding=False):
    settings = stage.settings
    force = max(10.0, stage.random.uniform(0.15, 0.25) * settings["limits.force"])
    stiffest = 1e5
    if settings["mode"] == "admittance" or stage.interface.servo:  # see laws.md, Admittance
        delay = settings["robot.delay"] + 2 * stage.interface.period
        stiffest = settings["admittance.damping"][2] / (3 * delay)
    stiffness = stage.log_uniform(stiffest / 3, stiffest)
    table = obstacles.table(stage.robot, stage.q0, stage.random.uniform(5e-4, 2e-3), stiffness)
    offset = 0.04 * stage.direction(level=True)
    pressed, arrived = _pressing(force), _near(stage.start + offset, 0.03)

    def script(loop):
        loop.set_target(wrench=[0, 0, -force, 0, 0, 0])
        yield 0.5
        if sliding:
            yield from _stream(loop, offset, 0.5)

    return Activity(
        f"{'wipe' if sliding else 'press'} {force:.0f} N on {stiffness / 1e3:.0f} N/mm",
        1.2 if sliding else 0.9,
        script,
        lambda loop: pressed(loop) or (arrived(loop) if sliding else ""),
        obstacle=table,
        settings={"approach.stiffness": 1.5 * stiffness},
    )


def wipe(stage):
    return press(stage, sliding=True)


def approach(stage):
    gap, stiffness = stage.random.uniform(0.01, 0.03), stage.log_uniform(1e4, 1e5)
    told = stage.start + (gap + stage.random.uniform(-1e-3, 1e-3)) * DOWN

    def script(loop):
        loop.approach(told, DOWN)
        yield 0.0

    return Activity(
        f"approach {stiffness / 1e3:.0f} N/mm",
        1.3,
        script,
        _pressing(stage.settings["approach.force"]),
        obstacle=obstacles.table(stage.robot, stage.q0, gap, stiffness),
        settings={"approach.stiffness": 1.5 * stiffness, "approach.uncertainty": 0.002},
    )


def _hand(stage, offset, duration):
    """Return a hand that leads the tool with a damped spring, holds it still, and lets go."""
    most = min(30.0, 0.5 * stage.settings["limits.force"])

    def hand(loop):
        start = last = loop.position
        for time in np.arange(0, duration + _SETTLING, _TICK):
            now, share = loop.position, (1 - np.cos(np.pi * min(time / duration, 1))) / 2
            force = 500 * (start + share * offset - now) - 80 * (now - last) / _TICK
            loop.push(force / max(1, np.linalg.norm(force) / most))
            last = now
            yield _TICK
        loop.push(np.zeros(3))
        loop.note("the hand lets go")

    return hand


def guide(stage):
    direction = stage.direction()
    distance = min(0.1, 0.4 * stage.settings["limits.speed"] + 0.02)

    def script(loop):
        loop.controller.expect_contact()
        yield 0.0

    def shortfall(loop):
        followed = (loop.position - stage.start) @ direction
        return f"followed the hand by {1e3 * followed:.1f} mm" if followed < 0.004 else ""

    return Activity("guide", 1.0, script, shortfall, _hand(stage, distance * direction, 0.6))


def teach(stage):
    """Go limp, be led away, make that pose the target, and turn stiff again."""
    direction, stiffness = stage.direction(level=True), stage.settings["impedance.stiffness"]
    taught = [stage.start]

    def script(loop):
        loop.controller.expect_contact()
        loop.set_parameters({"impedance.stiffness": [0, 0, 0, *stiffness[3:]]})
        yield 1.1
        taught[0] = loop.position
        loop.set_target(position=taught[0])
        loop.set_parameters({"impedance.stiffness": stiffness})

    def shortfall(loop):
        since = loop.history().points[-round(0.45 / loop.plant.period) :, -1]
        lunge = np.linalg.norm(since - taught[0], axis=1).max()
        return f"left the taught pose by {1e3 * lunge:.0f} mm" if lunge > 0.03 else ""

    return Activity("teach", 1.6, script, shortfall, _hand(stage, 0.12 * direction, 0.85))


def _collision(stage, mass, fastest, softest=5e3):
    """Draw a stiffness, a speed, the gap in which to reach it, and a time that ends pressed in.

    Most speeds are such that the first peak stays under limits.force.
    """
    random, settings = stage.random, stage.settings
    stiffness = HAND_STIFFNESS if random.random() < 0.5 else stage.log_uniform(softest, 3e4)
    per_speed = first_peak(1.0, stiffness, mass, stage.interface.servo, settings["robot.delay"])
    fair = min(fastest, settings["limits.force"] / per_speed)
    speed = random.uniform(0.5, 1.0) * (fair if random.random() < 0.7 else fastest)
    return stiffness, speed, speed * random.uniform(0.2, 0.3), 0.9


def _colliding(stage, what, obstacle, speed, duration, motion):
    announced = stage.random.random() < 0.25

    def script(loop):
        loop.asked_speed = 1.1 * speed
        if announced:
            loop.controller.expect_contact()
        yield from motion(loop)

    label = f"{what} hits {obstacle.body.stiffness / 1e3:.0f} N/mm at {speed:.3f} m/s"
    label += ", announced" * announced
    return Activity(label, duration, script, _touched, obstacle=obstacle, collides=True)


def collide(stage):
    level = stage.settings["mode"] == "hybrid" or stage.random.random() < 0.5
    direction = stage.direction(level=True) if level else DOWN
    mass = obstacles.tool_mass(stage.robot, stage.q0, direction)
    fastest = min(0.3, 0.9 * stage.settings["limits.speed"])
    softest = 1.5e4 if level else 5e3  # the tip would sink into a softer wall, and out at its top
    stiffness, speed, gap, duration = _collision(stage, mass, fastest, softest)
    if level:
        obstacle = obstacles.wall(stage.robot, stage.q0, gap, stiffness, direction)
    else:
        obstacle = obstacles.table(stage.robot, stage.q0, gap, stiffness)

    def motion(loop):
        return _stream(loop, speed * duration * direction, duration)

    return _colliding(stage, "the tool", obstacle, speed, duration, motion)


def collide_link(stage):
    """Swing a link into a ball, by one joint or, with spare joints, by the posture alone."""
    robot, q0, random, settings = stage.robot, stage.q0, stage.random, stage.settings
    jacobian, n = robot.kinematics.tool_jacobian(q0), q0.size
    obstacle = None
    while obstacle is None:
        posture = n > 6 and random.random() < 0.5
        turn = random.choice([-1, 1]) * np.eye(n)[random.integers(2)]
        if posture:
            turn = random.normal(size=n - 6) @ np.linalg.svd(jacobian)[2][6:]
            turn /= np.abs(turn).max()
        link = int(random.integers(2, n - 1))
        if swing := obstacles.link_swing(robot, q0, link, turn):
            direction, lever, mass = swing
            tool_lever = max(np.linalg.norm(jacobian[:3] @ turn), lever)
            rate = min(0.5, 0.8 * settings["limits.speed"] / tool_lever)
            stiffness, speed, gap, duration = _collision(stage, mass, rate * lever)
            obstacle = obstacles.ball(robot, q0, gap, stiffness, link, direction, mass)

    velocity = turn * speed / lever

    def motion(loop):
        start = loop.q
        if not posture:
            times = np.array([0.0, 0.2, duration, duration + 0.2])
            positions = start + np.outer([0.0, 0.1, duration - 0.1, duration], velocity)
            yield loop.follow_trajectory(times, positions, np.outer([0, 1, 1, 0], velocity))
            return
        for time in np.arange(_TICK, duration, _TICK):
            loop.set_target(joints=start + time * velocity)
            yield _TICK

    what = f"link {link}" + ", by posture," * posture
    return _colliding(stage, what, obstacle, speed, duration, motion)
