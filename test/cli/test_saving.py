"""`tune --save` changes what was tuned, and loses nothing whatever goes wrong."""

import os
from pathlib import Path

import pytest
from recording.recorded_runs import room_for

from robot_contact_control import ContactControlError
from robot_contact_control.cli.main import main
from robot_contact_control.cli.saving import Saving
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.realtime.setup import Setup
from robot_contact_control.resources import parameter_file

TEXT = """# my arm
/**:
  ros__parameters:
    robot.description: package://robot_contact_control/urdf/arm6.urdf.xacro
    robot.tool_frame: tool0
    robot.adds_gravity: true  # the driver does
    robot.friction.coulomb: 1.5
    hardware.sensor: wrist
    policy.file: bundled
    limits.speed: 0.25  # slow
"""
FASTER = TEXT.replace("0.25", "0.3")


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "arm.yaml").write_text(TEXT)
    return path


def simulated(file):
    """Return what nodes on the ideal plant have, which is neither the gravity nor the friction."""
    settings = load_configuration(file).for_plant("ideal").everything
    values = {**settings, "host": "mujoco", "simulation": "{kind: ideal}"}
    return Setup(settings.arm, values, Path(file), frozenset()), {**values, "limits.speed": 0.3}


def test_it_saves_what_was_tuned_and_none_of_the_simulators_stand_ins(file):
    setup, live = simulated(file)
    file.chmod(0o640)
    (link := file.with_name("link.yaml")).symlink_to(file)
    (mine := file.with_name("arm.yaml.1.bak")).write_text("mine")
    saved = Saving(setup, str(link)).save(live)
    assert saved.changes == {"limits.speed": (0.25, 0.3)}
    assert (file.read_text(), saved.backup.read_text(), mine.read_text()) == (FASTER, TEXT, "mine")
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o640
    assert Saving(setup, "").save(live).backup is None and len(os.listdir(file.parent)) == 4
    Saving(setup, "").save({**live, "limits.speed": 0.25})
    assert file.read_text() == TEXT


def test_a_new_file_is_a_copy_of_the_nodes_own_which_may_be_the_packages(file):
    setup, live = simulated(parameter_file("arm6"))
    with pytest.raises(ContactControlError, match="belongs to the package"):
        Saving(setup, "")
    Saving(setup, str(new := file.with_name("new.yaml"))).save(live)
    assert new.read_text() == setup.file.read_text() + "    limits.speed: 0.3\n"


def test_a_full_disk_and_an_edit_meanwhile_leave_the_file_whole(file):
    setup, live = simulated(file)
    for room in (10, len(TEXT)):
        with pytest.raises(ContactControlError, match="unchanged"), room_for(room):
            Saving(setup, "").save({**live, "limits.force": 60.0})
        assert file.read_text() == TEXT and os.listdir(file.parent) == [file.name]
    saving = Saving(setup, "")
    file.write_text(TEXT + "# newer\n")
    with pytest.raises(ContactControlError, match="somebody else"):
        saving.save(live)
    assert file.read_text() == TEXT + "# newer\n" and os.listdir(file.parent) == [file.name]


@pytest.mark.parametrize(
    ("text", "mode", "reason"),
    [
        (TEXT, 0o444, "read-only"),
        (TEXT.replace("arm6", "arm7"), 0o644, "another arm"),
        (TEXT + "  broken: [", 0o644, "line"),
        ("Dear diary", 0o644, "ros__parameters"),
        (TEXT.replace("limits.speed", "limits.sped"), 0o644, "limits.speed"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_before_anything_is_set(file, text, mode, reason):
    (other := file.with_name("other.yaml")).write_text(text)
    other.chmod(mode)
    with pytest.raises(ContactControlError, match=reason):
        Saving(simulated(file)[0], str(other))


def test_the_command_says_what_is_missing(capsys):
    assert main(["tune", "--save", "ramp_time=1"]) == 2
    assert "put --save last" in capsys.readouterr().err
    assert main(["tune", "--namespace", "nobody_here", "--save"]) == 1
    assert "no arm runs" in capsys.readouterr().err
