import os
from unittest import mock

import numpy as np
import pinocchio as pin
import pytest
from learning.policies import random_policy
from nodes.live_rig import PATIENCE, fresh_namespace, lone_node

from robot_contact_control.cli.live_run import run_live
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.scenarios.journal import Journal
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial

pytestmark = pytest.mark.live


class Cycles(Journal):
    def __init__(self):
        super().__init__()
        self.parts = []

    def add_records(self, records, lost=0):
        self.parts.append(records)


@pytest.mark.long
def test_the_bundled_policy_corrects_a_placement_through_the_nodes():
    scenario = load_scenario("pick-and-place")
    trial = Trial.prepare(scenario.overridden({"scenario.hand_eye_error": [0.003, 0, 0]}))
    journal = Cycles()
    with mock.patch.dict(os.environ):
        result = run_live(trial, journal, policy="bundled")
    assert result.success, (result.failures, journal.task_reports[-2:])
    records = np.concatenate(journal.parts)
    entered = {report.state.value: report.time for report in journal.task_reports}
    acting = records["time"][records["action"].any(axis=1)]
    assert entered["lower"] < acting[0] < entered["release"]
    # The tool is drawn towards where the camera says that the goal is.
    late = records[(records["time"] > acting[0]) & (records["time"] < entered["release"])]
    turn = pin.Quaternion(np.array(late["tool_orientation"][-1]))
    assert late["action"][:, :3].mean(axis=0) @ (turn.matrix() @ [-1.0, 0, 0]) > 0.001


def test_the_node_refuses_a_policy_for_other_observations(tmp_path):
    file = tmp_path / "other.json"
    file.write_text(random_policy().to_text().replace('"wrench"', '"true_force"'))
    values = {**load_configuration().given, "policy.file": str(file)}
    with lone_node("policy", tmp_path, fresh_namespace(), values) as node:
        assert node.wait(PATIENCE) == 2
        assert "other observations" in node.stderr.read()
