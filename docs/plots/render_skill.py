"""Renders docs/images/follow_surface.gif from a run of the `dome` scenario, in real time.

Without a display: `xvfb-run -a python docs/plots/render_skill.py`.
"""

from pathlib import Path

import mujoco
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from render_task import FRAME_TIME, INK, SEED, lit_figure, save

from robot_contact_control import Robot
from robot_contact_control.plants.interface import Truth
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

WIDTH, HEIGHT = 420, 300


def run() -> list[Truth]:
    """Run the skill, and return the truth for each frame."""
    truths: list[Truth] = []
    with Robot.simulate(scene="dome", seed=SEED) as robot:
        plant, start = robot.link.plant, robot.state.time
        robot.on_tick.append(
            lambda s: s.time - start >= len(truths) * FRAME_TIME and truths.append(plant.truth())
        )
        robot.run("follow_surface", direction=[0, 1, 0], distance=0.1)
    return truths


def draw(truths: list[Truth]) -> list[Image.Image]:
    """Return a picture of each, with the true force."""
    figure = lit_figure(Trial.prepare(load_scenario("dome"), seed=SEED))
    camera = mujoco.MjvCamera()
    camera.lookat[:] = 0.5, 0.08, 0.35
    camera.distance, camera.azimuth, camera.elevation = 0.62, 172, -8
    font, pictures = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 15), []
    with mujoco.Renderer(figure.model, HEIGHT, WIDTH) as renderer:
        for truth in truths:
            figure.pose(truth.q)
            renderer.update_scene(figure.data, camera)
            pictures.append(Image.fromarray(renderer.render()))
            force = -np.dot(truth.contact_force, truth.tool_rotation[:, 2])
            ImageDraw.Draw(pictures[-1]).text((12, 10), f"{abs(force):.1f} N", INK, font)
    return pictures


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "images" / "follow_surface.gif"
    save(draw(run()), path)
    print(f"{path}: {path.stat().st_size / 1000:.0f} kB")
