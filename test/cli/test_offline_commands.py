"""init, check and sim, as a user runs them."""

import html
import json
import shutil
from pathlib import Path

import pytest
import rclpy
from model.arm_descriptions import chain
from rclpy.signals import SignalHandlerOptions

from robot_contact_control.cli.main import main
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.resources import share_directory


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main([*map(str, words), "--json"])
        return code, json.loads(capfd.readouterr().out)

    return run


def codes(answer):
    return {finding["code"] for finding in answer["findings"]}


def test_init_check_and_sim_work_from_another_folder(command, tmp_path, monkeypatch):
    shutil.copytree(BUNDLED_ARMS["arm7"].path.parent, "my árm: #1")
    words = "init", "my árm: #1/arm7.urdf.xacro", "--tool-frame", "tool0", "--out", "new/arm.yaml"
    assert command(*words)[0] == 0
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    code, answer = command("check", "--config", "../new/arm.yaml")
    assert code == 0 and "no_armature" in codes(answer)
    code, answer = command("sim", "press", "--config", "../new/arm.yaml")
    assert code == 0 and answer["success"] and 10 < answer["metrics"]["peak_force"] < 40
    assert [Path(file).parent.name for file in answer["files"].values()] == ["runs"] * 3
    assert all(Path(file).stat().st_size > 10_000 for file in answer["files"].values())


def test_ros_reads_the_file_in_any_namespace(command, monkeypatch):
    urdf = BUNDLED_ARMS["arm6"].path
    command("init", urdf, "--tool-frame", "tool0", "--out", "a.yaml", "--set", "limits.force=50")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF")
    context = rclpy.Context()
    words = ["--ros-args", "--params-file", "a.yaml", "--disable-external-lib-logs"]
    rclpy.init(args=words, context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        "supervisor",
        namespace="/cell/left",
        context=context,
        automatically_declare_parameters_from_overrides=True,
    )
    try:
        assert node.get_parameter("limits.speed").value == 0.25
        assert type(node.get_parameter("limits.force").value) is float
        assert list(node.get_parameter("robot.armature").value) == [0.0] * 6
    finally:
        node.destroy_node()
        context.try_shutdown()


def test_init_loses_nothing(command):
    Path("arm.urdf").write_text(chain())
    Path("arm.yaml").write_text("mine")
    words = "init", "arm.urdf", "--tool-frame"
    assert command(*words, "tool", "--out", "arm.yaml")[0] == 2
    assert command(*words, "tool", "--out", "arm.urdf", "--force")[0] == 2
    code, answer = command(*words, "tol", "--out", "arm.yaml", "--force")
    assert code == 2 and "did you mean 'tool'" in answer["error"]
    assert (Path("arm.yaml").read_text(), Path("arm.urdf").read_text()) == ("mine", chain())
    assert command(*words, "tool", "--out", "arm.yaml", "--force")[0] == 0
    assert sorted(path.name for path in Path().iterdir()) == ["arm.urdf", "arm.yaml"]


@pytest.mark.parametrize(
    ("setting", "found", "exit_code"),
    [
        ("mode=impedance", set(), 0),
        ("robot.payload.mass=20", {"weight"}, 1),
        ("robot.delay=0.03", {"softened"}, 0),
        ("robot.friction.coulomb=0", {"no_friction"}, 0),
        ("reaction.on_contact=none", {"no_reflex"}, 0),
        ("sensor.frame=ft_sensor", {"no_tool_mass"}, 0),
    ],
)
def test_check_finds_what_is_unwise(command, setting, found, exit_code):
    code, answer = command("check", "--arm", "arm6", "--set", setting)
    assert (code, codes(answer)) == (exit_code, found | {"unknown_cell"})


def test_check_finds_what_ros_would_refuse(command):
    Path("arm.urdf").write_text(chain())
    robot = "{description: arm.urdf, tool_frame: tool, armature: [1, 0.5]}"
    Path("arm.yaml").write_text(f"/**: {{ros__parameters: {{robot: {robot}}}}}")
    assert {"mixed_list", "few_joints"} <= codes(command("check", "--config", "arm.yaml")[1])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["wpie"], "did you mean 'wipe'"),
        (["press", "--set", "limits.sped=1"], "did you mean 'limits.speed'"),
        (["press", "--set", "scenario.stifness=1"], "did you mean 'scenario.stiffness'"),
        (["press", "--set", "mode=position"], "cannot apply a target force"),
        (["press", "--set", "limits.force=8"], "exceeds limits.force"),
        (["press", "--seed", "-1"], "seed"),
        (["press", "--arm", "arm7", "--config", "a.yaml"], "not both"),
    ],
)
def test_sim_refuses_bad_input_before_it_writes_anything(command, words, message):
    code, answer = command("sim", *words)
    assert code == 2 and message in answer["error"]
    assert not Path("runs").exists()


def test_a_failed_run_exits_with_one_and_keeps_earlier_files(command):
    Path("own.yaml").write_text("steps: [{push: {duration: 0.5}}]\nsuccess: {peak_force: {max: 5}}")
    Path("own.html").write_text("mine")
    code, answer = command("sim", "own.yaml", "--out", ".")
    assert code == 1 and answer["failures"] == ["peak_force is 15, over 5 N"]
    assert Path("own.html").read_text() == "mine" and Path("own-2.html").exists()
    assert "peak_force is 15, over 5 N" in top_of("own-2.html")


def top_of(page):
    """Return the first thing under a report's title, which must say that the run failed."""
    top = html.unescape(Path(page).read_text().partition("</h1>")[2].partition("<dl>")[0])
    assert "This run failed" in top
    return top


@pytest.mark.long
def test_every_report_of_a_failed_run_begins_with_its_cause(command):
    words = "sim", "collide", "--set", "reaction.on_contact=none", "--set", "limits.force=30"
    code, run = command(*words, "--plant", "ideal")
    fault = next(incident for incident in run["incidents"] if incident["kind"] == "fault")
    assert code == 1 and fault["name"] == "force_limit"
    assert "limits.force is 30 N" in fault["text"] and "call reset" in fault["text"]
    recording, config = run["files"]["recording"], share_directory() / "config/arm6.yaml"
    report = command("report", recording)[1]
    replay = command("replay", recording, "--config", config, "--report", "replay.html")[1]
    assert report["failures"] == run["failures"]
    for answer, page in ((report, report["report"]), (replay, "replay.html")):
        assert fault["text"] in [incident["text"] for incident in answer["incidents"]]
        assert top_of(page) == top_of(run["files"]["report"])
    assert all(text in top_of(page) for text in (*run["failures"], fault["text"]))
