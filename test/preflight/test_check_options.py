"""The options of `check` beyond the file."""

import json

import pytest

from robot_contact_control.cli.main import main


def test_unstable_gains_are_a_warning_whose_remedy_works(capsys):
    def findings(*words):
        surface = "--surface-stiffness", "1e5", "--delay", "0.004", "--set", "mode=admittance"
        surface += "--set", "robot.command_interface=position"
        assert main(["check", "--arm", "arm6", *surface, *words, "--json"]) == 0
        return {found["code"]: found for found in json.loads(capsys.readouterr().out)["findings"]}

    unstable = findings()["unstable"]
    assert unstable["severity"] == "warning" and "4 ms of delay" in unstable["problem"]
    damping = unstable["remedy"].partition("admittance.damping to ")[2].partition("]")[0]
    assert "stable" in findings("--set", f"admittance.damping={damping}]")
    assert "stability_untested" in findings("--set", "mode=auto")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["--delay", "0.004"], "--surface-stiffness"),
        (["--surface-stiffness", "nan"], "stiffness"),
        (["--surface-stiffness", "1e5", "--delay", "4"], "delay"),
        (["--duration", "5"], "--live"),
        (["--joint-states", "x"], "--live"),
        (["--live", "--duration", "inf"], "--duration"),
        (["--live", "--namespace", "../x"], "namespace"),
    ],
)
def test_bad_input_exits_2_with_the_cause(capsys, words, advice):
    assert main(["check", "--arm", "arm6", *words]) == 2
    assert advice in capsys.readouterr().err
