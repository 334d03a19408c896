"""The parameter file under way, and the folder beside it that lets an interrupted run go on."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from robot_contact_control.errors import ContactControlError
from robot_contact_control.parameters.config_file import ConfigFile
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.parameters.files import check_format_version
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.preflight.findings import Finding
from robot_contact_control.recording.new_files import replace_file, write_file

FORMAT_VERSION = 1


def folder_of(file: Path) -> Path:
    """Return where the progress on a parameter file is kept."""
    return file.with_name(f"{file.name}.commission")


class Notebook:
    """Every change is on disk when its call returns. Edits to the file between runs are kept.

    `description` stands in for one that the file lacks.
    """

    def __init__(self, file: Path, description: str = "") -> None:
        self.file, self.folder = file, folder_of(file)
        self._overrides = {"robot.description": description} if description else {}
        self._path = self.folder / "progress.json"
        self.facts: dict[str, Any] = {}
        self.steps: dict[str, list[Finding]] = {}
        self._read_progress()
        self._load()

    @classmethod
    def create(cls, file: Path, text: str, description: str = "") -> "Notebook":
        """Start on a new file. The progress on an earlier one of that name is forgotten."""
        if not file.exists():
            progress = json.dumps({"format_version": FORMAT_VERSION, "facts": {}, "steps": {}})
            replace_file(folder_of(file) / "progress.json", progress.encode())
        write_file(file, text.encode())
        return cls(file, description)

    @property
    def settings(self) -> Settings:
        """What the file says now."""
        return self.configuration.settings

    def change(self, changes: Mapping[str, Any]) -> None:
        """Put values in the file. It stays as it was if they are not valid."""
        if changes:
            given = load_configuration(self.file, None, {**self._overrides, **changes}).given
            changes = {name: given[name] for name in changes}
            (file := ConfigFile(self.file)).update(changes)
            replace_file(self.file.resolve(), file.content)
            self._load()

    def name_sensor(self, sensor: str) -> bool:
        """Have the plugin read a sensor. Return false if the file names another."""
        file = ConfigFile(self.file)
        named = file.setdefault("manager_link", "hardware.sensor", sensor)
        replace_file(self.file.resolve(), file.content)
        return bool(named == sensor)

    def save(self) -> None:
        """Write `facts` and `steps`."""
        steps = {name: list(map(asdict, findings)) for name, findings in self.steps.items()}
        progress = {"format_version": FORMAT_VERSION, "facts": self.facts, "steps": steps}
        replace_file(self._path, json.dumps(progress, indent=1).encode())

    def _load(self) -> None:
        self.configuration = load_configuration(self.file, None, self._overrides)

    def _read_progress(self) -> None:
        try:
            progress = json.loads(self._path.read_bytes())
            check_format_version(progress["format_version"], FORMAT_VERSION, str(self._path))
            self.facts = dict(progress["facts"])
            self.steps = {
                name: [Finding(**finding) for finding in findings]
                for name, findings in progress["steps"].items()
            }
        except ContactControlError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ContactControlError(
                f"cannot read {self._path}: {error}; start anew from the file as it is, with "
                f"--config {self.file} and another --out"
            ) from None
