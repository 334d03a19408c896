"""Records, replays, trains and runs a policy with LeRobot's own commands, in a simulation.

    make .venv-lerobot/.installed
    .venv-lerobot/bin/python benchmarks/lerobot_wipe.py runs/wipe record replay train evaluate

Each episode has an arm of its own, with other errors. The judge sees the simulator's truth.
"""

import argparse
import importlib
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

FPS = 10
CAMERA = f"{{front: {{type: contact_control_sim, width: 64, height: 64, fps: {FPS}}}}}"
ROBOT = {"type": "contact_control", "sim": "wipe", "contact": True, "fps": FPS, "cameras": CAMERA}
SMALL_ACT = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": False,
    "pretrained_backbone_weights": "null",
    "use_vae": False,
    "dropout": 0.0,
    "dim_model": 64,
    "dim_feedforward": 128,
    "n_heads": 4,
    "n_encoder_layers": 1,
    "chunk_size": 10,
    "n_action_steps": 5,
    "optimizer_lr": 1e-3,
}
STROKE, FORCES, SHARE = 0.025, (5.0, 15.0), 0.9  # success: m wiped, within these N for this share


def lerobot(command, **options):
    """Run `lerobot-COMMAND` in this process, which spares its imports. A mapping is a group."""
    words = [f"lerobot-{command}"]
    for group, values in options.items():
        named = values if isinstance(values, dict) else {"": values}
        for name, value in named.items():
            text = str(value).lower() if isinstance(value, bool) else value
            words.append(f"--{group}.{name}".rstrip(".") + f"={text}")
    with mock.patch.object(sys, "argv", words):
        importlib.import_module(f"lerobot.scripts.lerobot_{command}").main()


def record(root, episodes, frames, robot, name="wipe", fps=FPS, **source):
    """End each episode as the arrow key does, so that a busy computer records as many frames."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    events = dict.fromkeys(["exit_early", "rerecord_episode", "stop_recording"], False)
    add_frame = LeRobotDataset.add_frame

    def count(dataset, frame):
        add_frame(dataset, frame)
        events["exit_early"] = dataset.episode_buffer["size"] >= frames

    dataset = {"repo_id": f"local/{name}", "root": root, "single_task": "wipe", "fps": fps}
    dataset |= {"num_episodes": episodes, "episode_time_s": 600, "reset_time_s": 0}
    dataset |= {"push_to_hub": False, "vcodec": "h264"}
    keyboard = "lerobot.scripts.lerobot_record.init_keyboard_listener"
    with (
        mock.patch(keyboard, lambda: (None, events)),
        mock.patch.object(LeRobotDataset, "add_frame", count),
    ):
        lerobot("record", robot=robot, dataset=dataset, play_sounds=False, **source)


def load(root):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    return LeRobotDataset("local/wipe", root=root, video_backend="pyav")


def recorded_positions(dataset, episode):
    rows = dataset.hf_dataset.with_format("numpy")[:]
    first = dataset.features["observation.state"]["names"].index("tool_x.pos")
    return np.array(rows["observation.state"])[rows["episode_index"] == episode, first : first + 3]


@contextmanager
def watching():
    """Yield each episode's rows: the measured position, the true one and the true force."""
    from lerobot_robot_contact_control import ContactControl

    episodes, observe = {}, ContactControl.get_observation

    def watch(robot):
        truth = robot.arm.link.plant.truth()
        row = [*robot.arm.state.position, *truth.tool_position, truth.contact_force[2]]
        episodes.setdefault(robot.episodes, []).append(row)
        return observe(robot)

    with mock.patch.object(ContactControl, "get_observation", watch):
        yield episodes


def replay_error(root, episode, robot):
    """Return the largest distance between the replayed tool and the recorded one."""
    with watching() as seen:
        dataset = {"repo_id": "local/wipe", "root": root, "episode": episode}
        lerobot("replay", robot=robot, dataset=dataset, play_sounds=False)
    errors = np.array(seen[0])[:, :3] - recorded_positions(load(root), episode)
    return float(np.linalg.norm(errors, axis=1).max())


def train(root, out, steps, batch=8):
    dataset = {"repo_id": "local/wipe", "root": root, "video_backend": "pyav"}
    sizes = {"steps": steps, "batch_size": batch, "num_workers": 0, "log_freq": 100}
    lerobot("train", dataset=dataset, policy=SMALL_ACT, output_dir=out, **sizes)


def report(episodes):
    successes = 0
    for rows in map(np.array, episodes.values()):
        steps, forces = np.diff(rows[:, 4]), rows[1:, 6]
        wiped = steps[forces > 1].sum()
        well = steps[(FORCES[0] < forces) & (forces < FORCES[1])].sum()
        successes += wiped >= STROKE and well >= SHARE * wiped
        print(f"{len(rows)} frames, wiped {1e3 * wiped:.0f} mm, {1e3 * well:.0f} mm of it well")
    print(f"{successes} of {len(episodes)} succeeded")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("stages", nargs="+", choices=["record", "replay", "train", "evaluate"])
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--frames", type=int, default=45)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--seed", type=int, default=80000)
    parser.add_argument("--plant", default="realistic")
    given = parser.parse_args()
    data, trained, sizes = (
        given.folder / "data",
        given.folder / "act",
        (given.episodes, given.frames),
    )
    robot = ROBOT | {"plant": given.plant, "seed": given.seed, "vary": True}
    if "record" in given.stages:
        with watching() as episodes:
            record(data, *sizes, robot, teleop={"type": "contact_control_wiper"})
        report(episodes)
        print(load(data))
    if "replay" in given.stages:
        for episode in range(min(3, given.episodes)):
            for name, seed in (("its own", episode), ("another", episode + 1)):
                error = replay_error(data, episode, robot | {"seed": given.seed + seed})
                print(f"episode {episode} on {name} arm: within {1e3 * error:.3f} mm")
    if "train" in given.stages:
        train(data, trained, given.steps)
    if "evaluate" in given.stages:
        policy = {"path": trained / "checkpoints/last/pretrained_model"}
        unseen = robot | {"seed": given.seed + given.episodes}
        with watching() as episodes:
            record(given.folder / "evaluation", *sizes, unseen, "eval_wipe", policy=policy)
        report(episodes)


if __name__ == "__main__":
    main()
