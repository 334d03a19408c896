"""`plugins` runs code: where it is found, and everything that must never set it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from robot_contact_control import ContactControlError, Robot
from robot_contact_control.cli.main import main
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.nodes.base.live_values import LiveValues
from robot_contact_control.parameters.config_file import ConfigFile
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.realtime.memory import Memory
from robot_contact_control.recording.write.recorder import Recorder
from robot_contact_control.scenarios.scenario import bundled_scenarios
from robot_contact_control.skills.picking.order import load_order

EXAMPLES = Path(__file__).parents[2] / "examples"
ARM = {"robot.description": str(BUNDLED_ARMS["arm6"].path), "robot.tool_frame": "tool0"}
MARKS = "open(__file__ + '.ran', 'a').write('x')\n"


def parameter_file(path, **sections):
    content = {"/**": ARM, **sections}
    path.write_text(yaml.safe_dump({n: {"ros__parameters": v} for n, v in content.items()}))
    return path


@pytest.fixture
def trap(tmp_path):
    """A plugin that must not have run by the end of the test."""
    (tmp_path / "trap.py").write_text(MARKS)
    yield str(tmp_path / "trap.py")
    assert not (tmp_path / "trap.py.ran").exists()


def test_a_files_paths_are_relative_to_it_and_each_plugin_runs_once(tmp_path):
    (folder := tmp_path / "my cell").mkdir()
    (folder / "mine.py").write_text(MARKS)
    own = {"plugins": f"mine.py {EXAMPLES}/pd_law.py", "mode": "my_pd", "my_pd": {"kp": 300}}
    path = parameter_file(folder / "arm.yaml", contact_controller=own)
    settings = load_configuration(path).everything
    assert (settings["mode"], settings["my_pd.kp"], settings["my_pd.kd"]) == ("my_pd", 300, 40)
    (tmp_path / "moved.yaml").write_text(ConfigFile(path).text({}, tmp_path))
    assert load_configuration(tmp_path / "moved.yaml").settings["my_pd.kp"] == 300
    assert (folder / "mine.py.ran").read_text() == "x"
    with pytest.raises(ContactControlError, match=r"my_pd\.kp"):
        load_configuration(path, overrides={"my_pd.kpp": 1})
    with pytest.raises(ContactControlError, match="my_pd"):
        load_configuration(overrides={"mode": "my_pd"})  # which names no plugin


def test_modules_and_installed_packages_are_loaded(tmp_path):
    for name in ("listed", "installed"):
        skill = f"@skill\ndef {name}(robot): ..."
        (tmp_path / f"{name}.py").write_text(f"from robot_contact_control import skill\n{skill}")
    (record := tmp_path / "installed-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: installed\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[robot_contact_control.plugins]\nmine = installed\n")
    command = [sys.executable, "-m", "robot_contact_control.cli", "run", "--json"]
    said = subprocess.run([*command, "--set", "plugins=listed"], cwd=tmp_path, capture_output=True)
    assert {"listed", "installed"} <= json.loads(said.stdout)["skills"].keys()


@pytest.mark.parametrize(
    ("source", "words"),
    [("\n1 / 0", "line 2: ZeroDivisionError"), ("\ndef", "line 2"), ("exit(0)", "SystemExit")],
)
def test_a_broken_plugin_is_named_and_can_be_mended(tmp_path, source, words):
    (path := tmp_path / "broken.py").write_text(source)
    with pytest.raises(ContactControlError, match=rf"broken\.py.*{words}"):
        load_configuration(overrides={"plugins": str(path)})
    path.write_text("")
    assert load_configuration(overrides={"plugins": str(path)}).settings["plugins"] == str(path)


@pytest.mark.parametrize(
    ("value", "words"),
    [("no.py", "no file"), ("no_module", "No module"), ("'a.py", "quot"), (["a.py"], "be text")],
)
def test_a_bad_value_is_refused(value, words):
    with pytest.raises(ContactControlError, match=words):
        load_configuration(overrides={"plugins": value})


def test_a_running_robot_cannot_load_one(trap):
    with Robot.simulate() as robot, pytest.raises(ContactControlError, match="only at the start"):
        robot.set_parameters({"plugins": trap})
    with pytest.raises(ContactControlError, match="only at the start"):
        load_configuration().updated({"plugins": trap})


def test_a_nodes_memory_cannot(trap, tmp_path):
    given, memory = load_configuration().settings, Memory(tmp_path / "block", "contact_controller")
    arm = [*given.arm.joint_names, given.arm.tool_frame]
    memory.keep("parameters", {"arm": arm, "changes": {"plugins": ["", trap]}})
    with pytest.raises(ContactControlError, match="only at the start"):
        LiveValues(memory, given).restored()
    memory.close()


def test_a_scenario_or_a_task_file_cannot(trap, tmp_path):
    scenario = yaml.safe_load(bundled_scenarios()["press"].read_text())
    (path := tmp_path / "s.yaml").write_text(
        yaml.safe_dump({**scenario, "parameters": {"plugins": trap}})
    )
    with pytest.raises(ContactControlError, match="only at the start"):
        Robot.simulate(scene=path)
    task = {"item": {"size": [0.04] * 3, "mass": 0.1}, "place": [0.4, 0.2, 0.1], "plugins": trap}
    with pytest.raises(ContactControlError, match="plugins"):
        load_order(json.dumps(task))


def test_a_recording_cannot(trap, tmp_path):
    with Robot.simulate() as robot:
        settings, block = robot.link.cycle.commander.settings, robot.link.cycle.block
    with Recorder(run := tmp_path / "run.mcap", settings, {**settings, "plugins": trap}) as file:
        file.add_records(block.ring[: block.written])
    assert main(["report", str(run)]) == 0
    assert main(["replay", str(run), "--config", str(parameter_file(tmp_path / "arm.yaml"))]) == 0
