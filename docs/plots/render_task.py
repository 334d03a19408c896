"""Renders docs/images/pick_and_place.gif from a run of that scenario, in real time.

Without a display: `xvfb-run -a python docs/plots/render_task.py`.
"""

import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
import pinocchio as pin
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from robot_contact_control.plants.interface import Truth
from robot_contact_control.plants.mujoco.model import TOOL, scene_body_name
from robot_contact_control.plants.mujoco.visuals import Figure, visual_spec
from robot_contact_control.robot.state import RobotState
from robot_contact_control.scenarios.lockstep import Lockstep, plant_for
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

SEED = 1000
WIDTH, HEIGHT = 560, 360
FRAME_TIME, LAST_FRAME_TIME = 0.06, 1.2  # s
COLOURS = 128
BACKGROUND, INK = (244, 245, 247), (40, 44, 52)
BODY_COLOURS = {
    "table": (0.80, 0.72, 0.60, 1),
    "stand": (0.55, 0.58, 0.63, 1),
    "divider": (0.80, 0.33, 0.27, 1),
}
BIN_COLOUR = (0.30, 0.58, 0.45, 1)


@dataclass(frozen=True)
class Moment:
    """What one frame shows."""

    time: float
    state: str
    truth: Truth


def run(trial: Trial) -> list[Moment]:
    """Run the trial, and return a moment for each frame."""
    moments: list[Moment] = []
    with closing(plant_for(trial)) as plant:
        lockstep = Lockstep(trial, plant)

        def keep(arm: RobotState) -> None:
            if arm.time >= len(moments) * FRAME_TIME:
                moments.append(Moment(arm.time, lockstep.task.report.state.value, plant.truth()))

        lockstep.robot.on_tick.append(keep)
        result = lockstep.run()
        moments.append(
            Moment(lockstep.robot.state.time, lockstep.task.report.state.value, plant.truth())
        )
    if not result.success:
        sys.exit(f"the run failed: {result.failures}")
    return moments


def lit_figure(trial: Trial) -> Figure:
    """Return the viewer's model, with a light that casts shadows."""
    spec = visual_spec(trial.configuration.settings.arm, trial.scene)
    for index, body in enumerate(trial.scene.bodies):
        for geom in spec.body(scene_body_name(index)).geoms:
            geom.rgba = BODY_COLOURS.get(body.name, BIN_COLOUR)
    spec.site(TOOL).rgba = (0, 0, 0, 0)
    spec.add_texture(
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=np.array(BACKGROUND) / 255,
        rgb2=np.array(BACKGROUND) / 255,
        width=8,
        height=48,
    )
    spec.visual.headlight.ambient = [0.42] * 3
    spec.visual.headlight.diffuse = [0.35] * 3
    spec.visual.headlight.specular = [0.0] * 3
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=[0.7, 0.3, 2.0],
        dir=[-0.15, -0.2, -1.0],
        diffuse=[0.45] * 3,
        specular=[0.0] * 3,
    )
    return Figure(spec)


def draw(figure: Figure, moments: list[Moment]) -> list[Image.Image]:
    """Return a captioned picture of each moment."""
    camera = mujoco.MjvCamera()
    camera.lookat[:] = 0.38, -0.04, 0.385
    camera.distance, camera.azimuth, camera.elevation = 1.03, 158, -22
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 15)
    pictures = []
    with mujoco.Renderer(figure.model, HEIGHT, WIDTH) as renderer:
        for moment in moments:
            truth = moment.truth
            figure.pose(truth.q, truth.opening, pin.SE3(truth.item_rotation, truth.item_position))
            renderer.update_scene(figure.data, camera)
            picture = Image.fromarray(renderer.render())
            caption = f"{moment.time:.1f} s\n{moment.state}\ngrip {truth.grip_force:.0f} N"
            ImageDraw.Draw(picture).multiline_text((12, 10), caption, INK, font)
            pictures.append(picture)
    return pictures


def save(pictures: list[Image.Image], path: Path) -> None:
    """Write a GIF with one palette and no dithering, so that only what moves takes room."""
    samples = Image.fromarray(np.vstack([np.asarray(picture) for picture in pictures[::10]]))
    palette = samples.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    times = [round(1000 * FRAME_TIME)] * len(rest) + [round(1000 * LAST_FRAME_TIME)]
    first.save(path, save_all=True, append_images=rest, duration=times, loop=0, optimize=True)


def main() -> None:
    """Run, draw and save."""
    trial = Trial.prepare(load_scenario("pick-and-place"), seed=SEED)
    path = Path(__file__).parents[1] / "images" / "pick_and_place.gif"
    save(draw(lit_figure(trial), run(trial)), path)
    print(f"{path}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
