import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control import ContactControlError
from robot_contact_control.parameters.config_file import ConfigFile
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


UNTIDY = """---
# Müller's cell
/**:   # all nodes
    ros__parameters:
        limits:
            speed:   0.25    # low for the first runs
            torque:  # per joint
            - 100   # shoulder
            - 50    # wrist
        # the spring
        impedance.stiffness: [900, 900,  # soft
                              30]
        robot.link_corrections: |  # from calibrate
            a 1

        mode: 'impedance'  # or # hybrid
# the end
"""
TIDIED = """---
# Müller's cell
/**:   # all nodes
    ros__parameters:
        limits:
            speed:   1.0e-05    # low for the first runs
            torque:  # per joint
            - 80.0   # shoulder
            - 40.0    # wrist
            force: 60.0
        # the spring
        # soft
        impedance.stiffness: [1.0, 2.0]
        # from calibrate
        robot.link_corrections: |
          b 2

        mode: "no # comment"  # or # hybrid
        detector.gain: 80.0
# the end
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_values_change_in_the_files_own_bytes(tmp_path, encoding, line_end):
    (path := tmp_path / "arm.yaml").write_text(UNTIDY, encoding, newline=line_end)
    (file := ConfigFile(path)).update(
        {
            "limits.speed": 1e-5,
            "limits.torque": (80.0, 40.0),
            "limits.force": 60.0,
            "impedance.stiffness": (1.0, 2.0),
            "robot.link_corrections": "b 2\n",
            "mode": "no # comment",
            "detector.gain": 80.0,
        }
    )
    assert file.content == TIDIED.replace("\n", line_end).encode(encoding)


def test_an_alias_is_written_out_and_its_anchor_never_changes_another_value(tmp_path):
    text = "/**:\n  ros__parameters:\n    limits.speed: &slow 0.1\n    ramp_time: *slow  # too\n"
    (path := tmp_path / "arm.yaml").write_text(text)
    file = ConfigFile(path)
    with pytest.raises(ContactControlError, match="anchor"):
        file.update({"limits.speed": 0.3})
    assert file.content == text.encode()
    file.update({"ramp_time": 0.5, "limits.speed": 0.3})
    assert file.content.decode() == text.replace("*slow", "0.5").replace("0.1", "0.3")


NAMES = st.sampled_from(["mode", "limits.speed", "limits.workspace.min", "detector.gain"])
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
VALUES = (
    NUMBERS | st.booleans() | st.text(" \n#:'\"a-é|", max_size=6) | st.lists(NUMBERS, max_size=3)
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.dictionaries(NAMES, VALUES, min_size=1),
    st.dictionaries(NAMES, VALUES, min_size=1),
    st.sampled_from([True, False, None]),
    st.sampled_from(["", "\n", "\n      # last"]),
)
def test_any_value_replaces_any_other(tmp_path_factory, old, new, flow, ending):
    text = yaml.safe_dump({"/**": {"ros__parameters": old}}, default_flow_style=flow)
    (path := tmp_path_factory.getbasetemp() / "any.yaml").write_text(text.rstrip() + ending)
    (file := ConfigFile(path)).update(new)
    path.write_bytes(file.content)
    assert read_parameter_file(path)["contact_detector"] == old | new
    assert ("# last" in path.read_text()) == ("#" in ending)


@pytest.mark.parametrize("empty", ["", " {}", " ~", "  # none yet"])
def test_an_empty_section_takes_values(tmp_path, empty):
    (path := tmp_path / "arm.yaml").write_text(f"contact_controller:\n  ros__parameters:{empty}\n")
    (file := ConfigFile(path)).update({"mode": "float", "ramp_time": 1.0, "detector.gain": 9.0})
    path.write_bytes(file.content)
    nodes = read_parameter_file(path, "")
    assert nodes["contact_controller"] == {"mode": "float", "ramp_time": 1.0}
    assert nodes["contact_detector"] == {"detector.gain": 9.0}
