from robot_contact_control.cli.main import main
from robot_contact_control.resources import parameter_file, share_directory


def test_a_profile_is_found_by_name_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parameter_file("fr3") == str(share_directory() / "config" / "fr3.yaml")
    assert main(["check", "--config", "arm7"]) == 0
    (tmp_path / "fr3").touch()
    for name in ("fr3", "fr4", "../config/fr3", "x" * 5000):
        assert parameter_file(name) == name
