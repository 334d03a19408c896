"""Takes each arm of example-robot-data through `init`, `check`, `sim press` and `sim collide`.

    python benchmarks/public_arms.py [NAME ...] [--out FOLDER]

Nothing is edited or set but the two frames. An arm may be refused, as bad input or by an error
that `check` finds, and the reason is printed. The script fails if a run does. Left out are robots
without an arm, and further files of a robot that differ only in a hand or in the joints' ranges.
"""

import argparse
import contextlib
import io
import json
import logging
import tempfile
from importlib import metadata
from pathlib import Path

from robot_contact_control.cli.main import BAD_INPUT, FAILED
from robot_contact_control.cli.main import main as contact_control

# The file's name: its tool frame, and its base frame if the arm is on a body with joints.
ARMS = {
    "panda": ("panda_hand_tcp", ""),
    "panda_collision": ("panda_hand_tcp", ""),
    "ur3_robot": ("tool0", ""),
    "ur5_robot": ("tool0", ""),
    "ur10_robot": ("tool0", ""),
    "xarm7": ("link_eef", ""),
    "kinova": ("j2s6s200_end_effector", ""),
    "z1": ("gripperStator", ""),
    "so100": ("gripper", ""),
    "so101": ("gripper_frame_link", ""),
    "talos_left_arm": ("gripper_left_base_link", ""),
    "finger_edu": ("finger_tip_link", ""),
    "TwoDofs": ("Tip", ""),
    "double_pendulum": ("link2", ""),
    "double_pendulum_simple": ("link3", ""),
    "anymal-kinova": ("j2s6s200_end_effector", ""),
    "b1-z1": ("gripperStator", ""),
    "borinot_flying_arm_2": ("flying_arm_2__ee", ""),
    "hextilt_flying_arm_5": ("flying_arm_5__gripper", ""),
    "baxter": ("left_gripper", ""),
    "pr2": ("r_gripper_tool_frame", "torso_lift_link"),
    "tiago": ("hand_grasping_frame", "torso_lift_link"),
    "tiago_dual": ("hand_left_grasping_frame", "torso_lift_link"),
    "tiago_pro": ("arm_left_tool_link", "torso_lift_link"),
    "centauro": ("ball1_tip", "torso_2"),
    "talos_reduced": ("gripper_left_base_link", "torso_2_link"),
    "g1_29dof_rev_1_0": ("left_rubber_hand", "torso_link"),
    "icub": ("l_gripper", "chest"),
    "romeo_small": ("l_gripper", "torso"),
    "alex_nub_hands": ("leftNub", "Torso"),
    "simple_humanoid": ("l_wrist", "torso"),
}


def description(name):
    files = metadata.files("example-robot-data") or []
    return Path(next(file for file in files if file.name == f"{name}.urdf").locate())


def command(*words):
    """Return a command's exit code, and why it was not zero."""
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        code = contact_control([*map(str, words), "--json"])
    result = json.loads(out.getvalue())
    if errors := [f for f in result.get("findings", ()) if f["severity"] == "error"]:
        return BAD_INPUT, " ".join(f"{error['problem']} {error['remedy']}" for error in errors)
    return code, result.get("error") or "; ".join(result.get("failures", ()))


def outcomes(name, folder):
    """Yield each command's name, exit code and reason. A file that is refused ends them."""
    tool, base = ARMS[name]
    config = folder / "arm.yaml"
    frames = ["--tool-frame", tool, *(["--set", f"robot.base_frame={base}"] if base else [])]
    code, reason = command("init", description(name), *frames, "--out", config, "--force")
    yield "init", code, reason
    if not code:
        code, reason = command("check", "--config", config)
        yield "check", code, reason
    if not code:
        for scenario in ("press", "collide"):
            yield scenario, *command("sim", scenario, "--config", config, "--out", folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(ARMS)}")
    parser.add_argument("--out", type=Path, help="keep the files and the reports here")
    options = parser.parse_args()
    if unknown := set(options.names) - set(ARMS):
        parser.error(f"no arm is named {', '.join(sorted(unknown))}")
    logging.disable(logging.WARNING)
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or ARMS:
            (folder := (options.out or Path(scratch)) / name).mkdir(parents=True, exist_ok=True)
            stopped = [outcome for outcome in outcomes(name, folder) if outcome[1]]
            codes = {code for _, code, _ in stopped}
            verdicts.append("FAILED" if codes - {BAD_INPUT} else "refused" if codes else "passed")
            print(f"{name}: {verdicts[-1]}", flush=True)
            for step, _, reason in stopped:
                print(f"  {step}: {reason}", flush=True)
    print(", ".join(f"{verdicts.count(v)} {v}" for v in ("passed", "refused", "FAILED")))
    return FAILED if "FAILED" in verdicts else 0


if __name__ == "__main__":
    raise SystemExit(main())
