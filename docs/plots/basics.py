"""Draws the plots of the tutorial, of laws.md and of streams.md, from simulated runs."""

from contextlib import suppress

import numpy as np
from style import figure, save

from robot_contact_control import Robot, SkillError

SEED = 1000


class Log:
    """The simulator's true force and tool position, in each cycle from now on."""

    def __init__(self, robot: Robot) -> None:
        self._rows: list[list[float]] = []
        plant, start = robot.link.plant, robot.state

        def keep() -> None:
            truth = plant.truth()
            moved = 1000 * (truth.tool_position - start.position)
            self._rows.append([len(self._rows) * plant.period, *truth.contact_force, *moved])

        robot.link.each_cycle.append(keep)

    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the times in s, the forces in N and the travels in mm."""
        rows = np.array(self._rows)
        return rows[:, 0], rows[:, 1:4], rows[:, 4:]


def press() -> None:
    """Draw step 3 of the tutorial."""
    with Robot.simulate(scene="press", seed=SEED) as robot:
        log = Log(robot)
        robot.set_parameters({"mode": "hybrid"})
        robot.set_target(wrench=[0, 0, -10, 0, 0, 0])
        robot.wait_until(lambda state: state.in_contact, timeout=5)
        robot.sleep(0.5)
        robot.move_to(robot.state.position + [0, 0.04, 0], speed=0.05)
        robot.sleep(0.5)
    time, force, moved = log.columns()
    drawing, (left, right) = figure(1, 2, subplot_kw={"xlabel": "time, s"})
    left.plot(time, force[:, 2])
    left.set_ylabel("force from the table, N")
    right.plot(time, moved[:, 1:], label=["y", "z"])
    right.set_ylabel("tool travel, mm")
    right.legend()
    save(drawing, "press")


def collision() -> None:
    """Draw step 4 of the tutorial."""
    with Robot.simulate(scene="collide", seed=SEED) as robot:
        log = Log(robot)
        with suppress(SkillError):
            robot.move_to(robot.state.position + [0, 0.18, 0])
        robot.sleep(0.3)
    time, force, moved = log.columns()
    hit = np.argmax(force[:, 1] < 0)
    time = 1000 * (time - time[hit])
    shown = (time > -50) & (time < 200)
    drawing, (left, right) = figure(1, 2, subplot_kw={"xlabel": "time from the hit, ms"})
    left.plot(time[shown], -force[shown, 1])
    left.set_ylabel("force from the wall, N")
    right.plot(time[shown], moved[shown, 1] - moved[hit, 1])
    right.set_ylabel("tool travel past the wall, mm")
    save(drawing, "collision")


def push() -> None:
    """Draw how three laws answer the same push."""
    drawing, axes = figure(subplot_kw={"xlabel": "time, s", "ylabel": "tool travel, mm"})
    for mode in ("position", "impedance", "admittance"):
        with Robot.simulate(plant="ideal", parameters={"mode": mode}) as robot:
            log = Log(robot)
            robot.expect_contact()
            for force, seconds in ((0, 0.25), (10, 0.75), (0, 0.75)):
                robot.link.plant.push([0, force, 0, 0, 0, 0])
                robot.sleep(seconds)
        time, _, moved = log.columns()
        axes.plot(time, moved[:, 1], label=mode)
    axes.axvspan(0.25, 1.0, color="0.5", alpha=0.12, linewidth=0, label="a push of 10 N")
    axes.legend()
    save(drawing, "push")


def stream() -> None:
    """Draw a sine that is sent at 10 Hz, with and without its velocity."""
    drawing, axes = figure(subplot_kw={"xlabel": "time, s", "ylabel": "y, mm"})
    times = np.arange(0, 3, 0.1)
    heights, speeds = 0.05 * (1 - np.cos(np.pi * times)), 0.05 * np.pi * np.sin(np.pi * times)
    axes.plot(times, 1000 * heights, "k.", label="targets", zorder=3)
    for label in ("poses", "poses with twists"):
        with Robot.simulate(seed=SEED) as robot:
            log, start = Log(robot), robot.state.position
            for y, speed in zip(heights, speeds, strict=True):
                twist = None if label == "poses" else [0, speed, 0, 0, 0, 0]
                robot.set_target(start + [0, y, 0], twist=twist)
                robot.sleep(0.1)
        time, _, moved = log.columns()
        axes.plot(time, moved[:, 1], label=label)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    save(drawing, "stream")


if __name__ == "__main__":
    for draw in (press, collision, push, stream):
        draw()
