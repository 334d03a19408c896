import pytest

from robot_contact_control import ContactControlError
from robot_contact_control.calibration.config_file import ConfigFile
from robot_contact_control.parameters.files import read_parameter_file

CHANGES = {
    "robot.friction.coulomb": [1.5, 1e-05],
    "robot.link_corrections": "a 1 2\nb 3 4\n",
    "sensor.tool_mass": 2.0,
    "detector.threshold": [0.2, 0.3],
}
LAYOUTS = [
    """# my arm
/**:
  ros__parameters:
    robot:
      description: arm.urdf
      tool_frame: tool0
      friction: {coulomb: [9.0, 9.0], viscous: 3.0}
    detector.threshold: 5.0
""",
    """left:
  contact_controller:  # my arm
    ros__parameters:
      robot.description: arm.urdf
      robot.tool_frame: tool0
      robot.friction.viscous: 3.0
camera:
  ros__parameters: {detector.threshold: 7, on: yes}
""",
    """contact_controller:  # my arm
  ros__parameters:
    robot: &arm {description: arm.urdf, tool_frame: tool0, friction.viscous: 3.0}
contact_detector:
  ros__parameters:
    robot: *arm
    detector: {threshold: 5.0}
""",
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=["wildcard", "namespace", "alias"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_copy_has_the_changes_and_keeps_the_rest(tmp_path, layout, encoding):
    (old := tmp_path / "old.yaml").write_text(layout, encoding, newline="\r\n")
    (folder := tmp_path / "elsewhere").mkdir()
    (new := folder / "new.yaml").write_text(text := ConfigFile(old).text(CHANGES, folder))
    nodes = read_parameter_file(new, "left" if "left" in layout else "")
    for name, value in CHANGES.items():
        assert (
            nodes["contact_detector" if "detector" in name else "contact_controller"][name] == value
        )
    assert nodes["contact_controller"]["robot.friction.viscous"] == 3.0
    assert nodes["contact_controller"]["robot.description"] == str(folder / "../arm.urdf")
    assert "# my arm" in text
    assert ("{detector.threshold: 7, on: yes}" in text) == ("camera" in layout)


def test_a_file_of_two_arms_is_refused(tmp_path):
    arm = ": {ros__parameters: {robot.tool_frame: tool0}}\n"
    (file := tmp_path / "two.yaml").write_text(f"/a/**{arm}/b/**{arm}")
    with pytest.raises(ContactControlError, match="more than one arm"):
        ConfigFile(file)
