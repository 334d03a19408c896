"""Draws the manual's diagrams. Positions are in a grid that is 100 wide."""

from typing import Any

from matplotlib.patches import FancyBboxPatch
from style import figure, save

OURS, OUTSIDE, HOLD = "#dbe9f6", "#eeeeee", "#fbe0d5"


class Diagram:
    """Labelled boxes, and arrows between points."""

    def __init__(self, height: float) -> None:
        self.drawing, self._axes = figure(height=0.07 * height)
        self._axes.set(xlim=(0, 100), ylim=(0, height))
        self._axes.axis("off")

    def box(
        self, x: float, y: float, width: float, title: str, note: str = "", colour: str = OURS
    ) -> None:
        """Draw a box by its centre. With a note it is 10 high, and else 6."""
        height = 10 if note else 6
        corner, look = (x - width / 2, y - height / 2), "round,pad=0,rounding_size=1"
        self._axes.add_patch(FancyBboxPatch(corner, width, height, look, fc=colour, ec="0.45"))
        self.text(x, y + (2.8 if note else 0), title, weight="bold", size=8.5)
        self.text(x, y - 1.7, note)

    def text(self, x: float, y: float, text: str, size: float = 7.5, **look: Any) -> None:
        """Write centred text."""
        self._axes.text(x, y, text, size=size, **{"ha": "center", "va": "center", **look})

    def arrow(self, *points: tuple[float, float], both: bool = False) -> None:
        """Draw a line through the points, with a head at its end."""
        self._axes.plot(*zip(*points[:-1], strict=True), color="0.3", linewidth=1)
        look = {"arrowstyle": "<|-|>" if both else "-|>", "color": "0.3"}
        self._axes.annotate("", points[-1], points[-2], arrowprops=look | {"shrinkA": 0})


def cycle() -> None:
    """Draw the steps of one cycle."""
    steps = {
        "measure": "check the\njoint state",
        "detect": "estimate\ncontact forces",
        "decide": "go on, or\nsafe hold",
        "follow": "move the\nreference",
        "law": "compute the\ncommand",
        "constrain": "apply all\nlimits",
    }
    diagram = Diagram(34)
    for index, (title, note) in enumerate(steps.items()):
        x = 7.5 + 17 * index
        diagram.box(x, 17, 14, title, note)
        if index:
            diagram.arrow((x - 10, 17), (x - 6.7, 17))
    diagram.box(58.5, 30, 40, "targets from a script or a topic", colour=OUTSIDE)
    diagram.arrow((58.5, 27), (58.5, 22))
    diagram.box(50, 4, 30, "plant", colour=OUTSIDE)
    diagram.arrow((92.5, 12), (92.5, 4), (65, 4))
    diagram.arrow((35, 4), (7.5, 4), (7.5, 12))
    diagram.text(79, 6, "torque or position")
    diagram.text(21, 6, "joint state, wrench")
    save(diagram.drawing, "cycle")


def phases() -> None:
    """Draw the phases, and the main ways between them."""
    diagram = Diagram(29)
    for x, name in ((9, "free"), (36, "approach"), (64, "impact"), (91, "contact")):
        diagram.box(x, 20, 15, name)
    for x, label in ((16.5, "force target"), (44, "touch"), (71.5, "50 ms")):
        diagram.arrow((x, 20), (x + 12.2, 20))
        diagram.text(x + 6, 22, label, size=7)
    diagram.arrow((91, 23), (91, 26), (9, 26), (9, 23))
    diagram.text(50, 27.7, "release")
    diagram.box(41, 7, 15, "reflex", colour=HOLD)
    diagram.box(64, 7, 15, "fault", colour=HOLD)
    diagram.arrow((12, 17), (12, 7), (33.5, 7))
    diagram.text(22.5, 9, "unexpected contact")
    diagram.arrow((98, 7), (71.5, 7))
    diagram.text(85.5, 9, "a failure in any phase")
    diagram.arrow((41, 4), (41, 1), (64, 1), (64, 4), (64, 1), (6, 1), (6, 17))
    diagram.text(22.5, 2.8, "reset")
    save(diagram.drawing, "phases")


def architecture() -> None:
    """Draw who talks to whom."""
    diagram = Diagram(56)
    diagram.box(29, 50, 56, "Robot", "scripts, skills, scenarios,\nrecovery, learning")
    diagram.box(80, 50, 38, "your ROS nodes", "topics, actions\nand parameters", OUTSIDE)
    diagram.box(62, 35, 36, "contact_controller")
    diagram.arrow((50, 45), (50, 38), both=True)
    diagram.arrow((72, 45), (72, 38), both=True)
    diagram.text(45.5, 41.5, "live")
    diagram.box(34, 22, 66, "the block", "gains, commands and\nrecords, in shared memory")
    diagram.arrow((20, 45), (20, 27), both=True)
    diagram.text(12, 36, "simulated")
    diagram.arrow((56, 32), (56, 27), both=True)
    diagram.box(86, 22, 26, "other nodes", "detector, supervisor,\nplanner, recorder")
    diagram.arrow((67, 22), (73, 22), both=True)
    hosts = {
        "Controller.step": "your\nown loop",
        "loop process": "MuJoCo,\nGazebo, Franka",
        "C++ plugin": "ros2_control\nhardware",
    }
    for index, (title, note) in enumerate(hosts.items()):
        diagram.box(11.5 + 22.5 * index, 6, 21, title, note)
        diagram.arrow((11.5 + 22.5 * index, 17), (11.5 + 22.5 * index, 11), both=True)
    diagram.text(70, 6, "One of these three hosts\nruns the compiled cycle.", ha="left")
    save(diagram.drawing, "architecture")


if __name__ == "__main__":
    for draw in (cycle, phases, architecture):
        draw()
