"""Each case draws a scene for a `Rig`, runs a skill in it, and returns its failure and figures."""

from dataclasses import replace
from functools import partial

import numpy as np
import pinocchio as pin
from skill_rig import quaternion, turn

from robot_contact_control.plants.scene import Body, Mechanism, Peg, Scene
from robot_contact_control.plants.simulated.curved import nearest_point

X, Y, Z = np.eye(3)


def judged(error, figures, **most):
    over = [f"{name} over {most[name]:g}" for name in most if not figures[name] <= most[name]]
    return error or ", ".join(over), figures


def expecting(words, error, figures):
    return "" if words in error else f"not reported: {error}", figures


def material(rig):
    return {
        "stiffness": 10 ** rig.random.uniform(4.3, 5.3),
        "friction": rig.random.uniform(0.1, 0.5),
    }


def table(rig, gap, **surface):
    return Body(
        "table",
        "box",
        (0.3, 0.3, 0.02),
        rig.point(-(gap + 0.01) * Z),
        quaternion(rig.axes),
        **surface,
    )


def touch(rig):
    gap, stiffness = rig.random.uniform(0.003, 0.012), 10 ** rig.random.uniform(4, 6)
    robot = rig.start(Scene([table(rig, gap, stiffness=stiffness)]))
    way = rig.axes @ turn(0.25 * rig.bearing()) @ -Z
    found, error = rig.run(robot, "touch", direction=way, distance=0.03)
    if error:
        return error, {}
    miss = abs((found.position - rig.point(-gap * Z)) @ rig.axes[:, 2])
    held = -rig.column("contact_force")[np.searchsorted(rig.times, found.time + 0.45)] @ way
    figures = {"peak": rig.peak, "force_error": abs(held - 10), "miss_mm": 1e3 * miss}
    return judged("", figures, peak=20, miss_mm=1.5)


class Curve:
    """A dome, a bowl or a wave under the tool, which starts up to 10° from its normal."""

    def __init__(self, rig, askew):
        random, gap = rig.random, 0.006
        radius, self.shape = (
            0.1 * 3 ** random.uniform(0, 1) ** 2,
            random.choice(["sphere", "bowl", "wave"]),
        )
        self.heading = turn(askew * random.uniform() * rig.bearing()) @ rig.bearing()
        up = np.cross(
            self.heading,
            np.cross(turn(askew * random.uniform(0, 0.7) * rig.bearing()) @ Z, self.heading),
        )
        up /= np.linalg.norm(up)
        side, self.length = np.cross(up, self.heading), 0.09
        frame, start = np.column_stack([self.heading, side, up]), -gap * Z
        if self.shape == "sphere":
            size, place = (radius,), start - radius * up
        elif self.shape == "bowl":
            frame = turn(-0.04 / radius * side) @ frame
            size, place = (radius, 0.85 * radius), start + radius * (up - frame[:, 2])
        else:
            wavelength = random.uniform(0.12, 0.25)
            amplitude = (wavelength / (2 * np.pi)) ** 2 / radius
            frame = turn(random.uniform(-0.6, 0.6) * up) @ frame
            size, place = (0.3, 0.3, wavelength, amplitude), start - amplitude * up
        self.axes, self.heading, self.start = (
            rig.axes @ frame,
            rig.axes @ self.heading,
            rig.point(start),
        )
        self.body = Body(
            "surface",
            str(self.shape),
            size,
            rig.point(place),
            quaternion(self.axes),
            **material(rig),
        )

    def poses(self, rig):
        """Yield the tool's pose at each centimetre of the way."""
        point, heading, rotation = self.start, self.heading, rig.rotation
        for _ in range(10):
            point, normal = self.under(point)
            rotation = pin.Quaternion.FromTwoVectors(rotation[:, 2], -normal).matrix() @ rotation
            yield point, rotation
            heading = np.cross(normal, np.cross(heading, normal))
            point = point + 0.01 * heading / np.linalg.norm(heading)

    @classmethod
    def in_reach(cls, rig, askew):
        return next(
            c
            for c in (cls(rig, askew) for _ in range(100))
            if rig.reaches(c.poses(rig), Scene([c.body]))
        )

    def under(self, point):
        """Return the nearest point of the surface, and the normal there."""
        local = (point - self.body.position) @ self.axes
        if self.shape == "sphere":
            normal = local / np.linalg.norm(local)
            foot = self.body.size[0] * normal
        else:
            foot, normal = nearest_point(self.body, local)
        return self.body.position + self.axes @ foot, self.axes @ normal

    def score(self, rig):
        """Judge the slide, from 20 mm after its start until 1 mm before its end."""
        force, position = rig.column("contact_force"), rig.column("tool_position")
        pressed = np.flatnonzero(np.linalg.norm(force, axis=1) > 5)
        way = np.linalg.norm(position[: pressed[-1]] - position[pressed[0]], axis=1)
        way[: pressed[0]] = 0
        span = np.flatnonzero(way > 0.02)[0], np.flatnonzero(way > way.max() - 0.003)[0]
        force, pointing = force[slice(*span)], rig.column("tool_rotation")[slice(*span), :, 2]
        normals = np.array([self.under(p)[1] for p in position[slice(*span)] - 0.005 * pointing])
        error = np.sqrt(np.mean((np.sum(force * normals, axis=1) - 10) ** 2))
        tilt = np.degrees(np.arccos(np.clip(-np.sum(pointing * normals, axis=1), -1, 1))).max()
        figures = {"rms": error, "tilt": tilt, "peak": rig.peak}
        return judged("", figures, rms=np.inf if rig.kind == "sensorless" else 0.5, tilt=5)


def follow_surface(rig):
    curve = Curve.in_reach(rig, np.radians(10))
    robot = rig.start(Scene([curve.body]))
    _, error = rig.run(robot, "follow_surface", direction=curve.heading, distance=curve.length)
    return (error, {}) if error else curve.score(rig)


def press_along(rig):
    curve, shift = Curve.in_reach(rig, 0.0), rig.random.normal(size=3)
    shift *= 0.005 / np.linalg.norm(shift)
    path = [[*(point + shift), *quaternion(rotation)] for point, rotation in curve.poses(rig)]
    _, error = rig.run(rig.start(Scene([curve.body])), "press_along", path=path, force=10)
    return (error, {}) if error else curve.score(rig)


def insert(rig, shape, missing=False):
    """The hole is 0.1 mm wider than the peg. Half of the pegs end 6 cm beyond the tool point."""
    radius, depth, gap = rig.random.uniform(0.004, 0.01), 0.015, 0.004
    beyond = 0.06 * (rig.random.random() < 0.5 and rig.kind != "sensorless")
    twist = np.radians(rig.random.choice([-2, 2])) * (shape == "square")
    axes = rig.axes @ turn(np.radians(2) * rig.bearing()) @ turn(twist * Z)
    mouth = rig.point(0.003 * rig.bearing() - (gap + beyond) * Z)
    kind, size = "socket" if shape == "round" else "square_socket", (radius + 5e-5, depth, 0.02)
    hole = Body(
        "hole",
        kind,
        size,
        mouth - depth / 2 * axes[:, 2],
        quaternion(axes),
        friction=rig.random.uniform(0.1, 0.4),
    )
    body = table(rig, gap + beyond) if missing else hole
    robot = rig.start(Scene([body], Peg(radius, 0.03 + beyond, shape, beyond)))
    _, error = rig.run(robot, "insert", direction=-rig.axes[:, 2], depth=depth)
    figures = {"peak": rig.peak, "time": rig.times[-1]}
    if missing:
        return expecting("no hole", error, figures)
    last = rig.truths[-1]
    reached = (mouth - last.tool_position - beyond * last.tool_rotation[:, 2]) @ axes[:, 2]
    return judged(error, {**figures, "short_mm": 1e3 * (depth - reached)}, peak=30, short_mm=1)


def open_mechanism(rig, locked=False):
    random = rig.random
    kind, grasp = (
        random.choice(["door", "drawer", "crank"]),
        str(random.choice(["rigid", "swivel"])),
    )
    way = rig.axes @ (
        rig.bearing() if kind == "crank" else turn(random.uniform(0, 1.5) * rig.bearing()) @ Z
    )
    axis = rig.axes[:, 2] if kind == "crank" else np.cross(way, random.normal(size=3))
    axis, drag = axis / np.linalg.norm(axis) * random.choice([-1, 1]), random.uniform(2, 15)
    radius = random.uniform(0.08, 0.15) if kind == "crank" else random.uniform(0.3, 0.8)
    centre = rig.origin + radius * np.cross(axis, way)
    distance, bend = 0.15, (kind != "drawer") / radius
    turns = [turn(share * distance * bend * axis) for share in np.linspace(0, 1.05, 8)]
    places = [centre + t @ (rig.origin - centre) for t in turns]
    if kind == "drawer":
        places = rig.origin + np.outer(np.linspace(0, 1.05, 8), distance * way)
    if not rig.reaches((p, t @ rig.rotation) for p, t in zip(places, turns, strict=True)):
        return open_mechanism(rig, locked)
    own = {"mass": random.uniform(1, 8), "locked": locked, "grasp": grasp}
    if kind == "drawer":
        held, radius = Mechanism("it", "slide", way, friction=drag, damping=20, **own), 1.0
    else:
        held = Mechanism(
            "it", "hinge", axis, centre, friction=drag * radius, damping=20 * radius**2, **own
        )
    aside = np.cross(way, random.normal(size=3))
    guess = turn(np.radians(20) * aside / np.linalg.norm(aside)) @ way
    robot = rig.start(Scene(mechanism=held))
    found, error = rig.run(robot, "open_mechanism", direction=guess, distance=distance)
    force, position = np.array([t.mechanism.force for t in rig.truths]), rig.column("tool_position")
    tangent = np.cross(axis, position - centre) / radius if kind != "drawer" else way
    figures = {"binding": np.linalg.norm(np.cross(force, tangent), axis=1).max()}
    figures["peak"] = np.linalg.norm(force, axis=1).max()
    if locked:
        return expecting("locked", error, figures)
    figures["miss_mm"] = 1e3 * abs(rig.truths[-1].mechanism.travel * radius - distance)
    if found and found.kind != held.kind:
        error = f"taken for a {found.kind}"
    elif found and found.center is not None:
        figures["hinge_mm"] = 1e3 * np.linalg.norm(np.cross(found.center - centre, axis))
    return judged(error, figures, binding=15, miss_mm=10)


def screw(rig, endless=False):
    """From its seat, a screw takes 0.1 to 1 rad to come tight. It is up to 0.5 mm off the tool."""
    random, axis = rig.random, -rig.axes[:, 2]
    torque, seat = random.uniform(2, 6), 100 if endless else random.uniform(0.4, 1.0)
    thread = Mechanism(
        "screw",
        "thread",
        axis,
        rig.point(random.uniform(0, 5e-4) * rig.bearing()),
        (-1, seat),
        friction=torque * random.uniform(0.02, 0.2),
        tightening=torque / 10 ** random.uniform(-1, 0),
        mass=0.2,
    )
    robot = rig.start(Scene(mechanism=thread))
    _, error = rig.run(robot, "screw", turns=3 if endless else 1, max_torque=torque)
    if endless:
        return expecting("wrist has run out", error, {})
    tight = thread.friction + thread.tightening * (rig.truths[-1].mechanism.travel - seat)
    return judged(error, {"torque_%": 100 * abs(tight / torque - 1)}, **{"torque_%": 10})


def repeat(rig):
    """A hand on the wrist lands the tool, draws an arc and lifts. Then the table moves by 5 mm."""
    random, gap, duration = rig.random, 0.02, 7.0
    surface, press = material(rig), random.uniform(8, 16)

    def arc(way, stroke):
        return 0.08 * (np.sin(stroke) * way + (1 - np.cos(stroke)) * np.cross(Z, way))

    def board(gap):
        return Scene([replace(table(rig, gap, **surface), size=(0.18, 0.18, 0.02))])

    def is_clear(way):
        poses = [(rig.point(arc(way, s) - gap * Z), rig.rotation) for s in (0, 0.5, 1)]
        return rig.reaches(poses, board(gap))

    way = next(filter(is_clear, (rig.bearing() for _ in range(100))))
    kind, rig.kind = rig.kind, rig.kind.replace("sensorless", "sensor")
    robot = rig.start(board(gap))
    begun, last = robot.state.time, len(rig.q) - 1
    grip = rig.kinematics.arm.model.frames[rig.kinematics.arm.tool_frame_id].placement.translation

    def lead(state):
        t = state.time - begun
        down, stroke, up = (_ease((t - a) / b) for a, b in ((0.5, 1.5), (2.2, 3.0), (5.4, 1.4)))
        aim = rig.point(arc(way, stroke) - (gap + press / 1000) * (down - up) * Z)
        rig.plant.push_link(last, grip, 1000 * (aim - state.position) - 30 * state.twist[:3])
        rig.plant.push([0, 0, 0, *(20 * pin.log3(rig.rotation @ state.rotation.T))])  # its grip

    robot.on_tick.append(lead)
    shown, error = rig.run(robot, "teach", duration=duration)
    if error:
        return error, {}
    taught = _profile(rig)
    if not taught[0].size:
        return "the hand could not lead the tool to the table", {}
    rig.kind = kind
    robot = rig.start(board(gap + random.choice([-0.005, 0.005])))
    begun = robot.state.time
    _, error = rig.run(robot, "repeat", demonstration=shown)
    if error:
        return error, {}
    way, force = _profile(rig)
    inside = (way > taught[0].min() + 0.005) & (way < taught[0].max() - 0.005)
    error = np.sqrt(np.mean((force - np.interp(way, *taught))[inside] ** 2))
    figures = {
        "rms": error,
        "time_%": 100 * abs((rig.ended - begun) / duration - 1),
        "peak": rig.peak,
    }
    return judged("", figures, rms=np.inf if kind == "sensorless" else 1, **{"time_%": 5})


def _ease(share):
    share = np.clip(share, 0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def _profile(rig):
    """Return the distance from the start, and the force on the table, while it presses."""
    force = rig.column("contact_force") @ rig.axes[:, 2]
    way = np.linalg.norm((rig.column("tool_position") - rig.origin) @ rig.axes[:, :2], axis=1)
    return np.maximum.accumulate(way[force > 1]), force[force > 1]


CASES = {
    "touch": touch,
    "follow_surface": follow_surface,
    "press_along": press_along,
    "round_peg": partial(insert, shape="round"),
    "square_peg": partial(insert, shape="square"),
    "missing_hole": partial(insert, shape="round", missing=True),
    "open_mechanism": open_mechanism,
    "locked": partial(open_mechanism, locked=True),
    "screw": screw,
    "wrist_runs_out": partial(screw, endless=True),
    "repeat": repeat,
}
