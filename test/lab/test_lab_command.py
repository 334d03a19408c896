import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from robot_contact_control import ContactControlError
from robot_contact_control.cli.main import main
from robot_contact_control.lab.campaign import Setup, choose_cells, plan_campaign, run_job
from robot_contact_control.lab.design import CONDITIONS, CONTROLLERS
from robot_contact_control.learning.observations import Observer
from robot_contact_control.learning.policy import Policy
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.scenarios.scenario import load_scenario


def lab(capfd, *words):
    code = main(["lab", *map(str, words), "--json"])
    return code, json.loads(capfd.readouterr().out)


def test_a_campaign_is_scored_resumed_and_never_mixed(tmp_path, capfd):
    words = ["--conditions", "friction-lost", "--trials", 1, "--workers", 1, "--out", tmp_path]
    code, first = lab(capfd, *words, "--controllers", "ii,iii")
    fixed, adaptive = (cell["estimates"] for cell in first["cells"])
    assert code == 0 and first["crashed"] == []
    assert fixed["drops"]["value"] >= 1 and adaptive["drops"]["value"] == 0
    assert (fixed["success"]["value"], adaptive["success"]["value"]) == (0, 1)
    assert [(v["hypothesis"], v["verdict"]) for v in first["verdicts"]] == [("H2", "inconclusive")]
    with open(first["files"]["trials"], newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert float(rows[1]["placement_error"]) == adaptive["placement_error"]["value"] < 0.005

    saved = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert lab(capfd, *words, "--controllers", "iii") == (0, first)
    code, refusal = lab(capfd, *words, "--set", "task.speed=0.1")
    assert code == 2 and "overrides was {}" in refusal["error"]
    assert saved == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_every_controller_and_condition_is_valid():
    cells = choose_cells(list(CONDITIONS), None, has_policy=False)
    assert {controller for _, controller in cells} == CONTROLLERS.keys() - {"iv"}
    assert {condition for condition, _ in cells} == CONDITIONS.keys()
    jobs = plan_campaign(Setup(), cells, range(5, 7)).jobs
    assert [job.seed for job in jobs.values()] == [5] * len(cells) + [6] * len(cells)
    assert jobs["nominal/i/5"].trial().configuration.settings["mode"] == "position"
    assert jobs["divider/ii/5"].scenario.scene == load_scenario("divider").scene


@pytest.mark.long
def test_the_integrator_does_not_wind_up_on_the_way_to_a_distant_surface():
    (job,) = plan_campaign(Setup(), [("wind-up", "hybrid")], range(1)).jobs.values()
    result = run_job(job)
    assert not result["failures"] and 10 < result["metrics"]["peak_force"] < 20
    with pytest.raises(ContactControlError, match="files differ"):
        run_job(replace(job, setup=Setup(arm="arm7")))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--controllers", "v"], "unknown controller 'v'"),
        (["--conditions", "hevy"], "did you mean 'heavy'"),
        (["--controllers", "iv"], "needs --policy"),
        (["--policy", "missing.json"], "does not exist"),
        (["--trials", "0"], "at least 1"),
        (["--trials", "1000000000000"], "at most 100,000"),
        (["--first-seed", "-1"], "seed"),
        (["--workers", "0"], "workers"),
        (["--set", "task.sped=1"], "task.speed"),
        (["press", "--conditions", "heavy"], "condition heavy: scenario.mass needs"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, capfd, words, cause):
    code, answer = lab(capfd, *words, "--out", tmp_path / "out")
    assert code == 2 and cause in answer["error"]
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_only_controller_iv_gets_the_policy_and_it_acts():
    size = Observer("pick-and-place", 6).size
    joints = tuple(load_configuration().arm.joint_names)
    sideways = Policy("pick-and-place", joints, ("x",), ((np.zeros((1, size)), np.ones(1)),))
    cells = choose_cells(["nominal"], ["iii", "iv"], has_policy=True)
    campaign = plan_campaign(Setup(policy=sideways), cells, range(1))
    plain, steered = campaign.jobs.values()
    assert plain.setup.policy is None and "policy" in campaign.settings
    assert run_job(steered)["metrics"] != run_job(plain)["metrics"]
