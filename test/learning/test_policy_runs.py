import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from learning.policies import constant_policy

from robot_contact_control.cli.main import main
from robot_contact_control.learning.attach import attach_policy
from robot_contact_control.robot.task import Task
from robot_contact_control.scenarios.lockstep import Lockstep, plant_for
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.simulation.ranges import Ranges

WITHOUT_EXTRA = """
import sys

class Absent:
    def find_spec(name, *_):
        if name == "torch":  # SciPy takes a None in sys.modules for the module
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent)
sys.modules.update(gymnasium=None, stable_baselines3=None)
from robot_contact_control.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def without_extra(*words):
    command = [sys.executable, "-c", WITHOUT_EXTRA, *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


def first_action(delay):
    """Return when an action first shows in a cycle, and the largest offset soon after."""
    scenario = load_scenario("peg-in-hole").overridden({"policy.force": 5})
    trial = Trial.prepare(scenario, ranges=Ranges(delay=delay))
    with closing(plant_for(trial)) as plant:
        run, times = Lockstep(trial, plant), []
        attach_policy(run, constant_policy("peg-in-hole", x=0.9))
        steps = Task(run.robot, lambda: trial.perform(run.stage))
        while not steps.proceed():
            run.robot.tick()
            times += [run.record["time"]] * bool(run.record["action_raw"].any())
            if len(times) == 30:
                assert run.record["action_raw"][0] == pytest.approx(0.009)
                return times[0], np.linalg.norm(run.record["action"][:3])


def test_the_trials_delay_holds_actions_back_and_the_cycle_clips_them():
    (prompt, offset), (late, _) = first_action(0.0), first_action(0.02)
    assert late - prompt == pytest.approx(0.02)
    assert offset == pytest.approx(5 / 3000, rel=0.01)  # the stiffness that `insert` sets


def test_a_policy_for_another_task_is_refused_before_any_file(tmp_path, capfd):
    (tmp_path / "peg.json").write_text(constant_policy("peg-in-hole", x=0.1).to_text())
    words = ["--policy", str(tmp_path / "peg.json"), "--out", str(tmp_path / "runs")]
    assert main(["sim", "wipe", *words]) == 2
    assert "trained for peg-in-hole" in capfd.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_training_names_the_extra_that_it_lacks(tmp_path):
    code, result = without_extra("train", "--out", tmp_path / "new")
    assert code == 1 and "[learn]" in result["error"] and not (tmp_path / "new").exists()


def test_sim_runs_the_bundled_policy_without_torch_and_it_corrects_a_hand_eye_error(tmp_path):
    error = "scenario.hand_eye_error=0.0015,0,0"  # which the controller alone leaves as it is
    words = "pick-and-place", "--policy", "bundled", "--set", error, "--out", tmp_path
    code, result = without_extra("sim", *words)
    assert code == 0 and result["metrics"]["placement_error"] < 0.001
    assert "Policy actions" in Path(result["files"]["report"]).read_text()
