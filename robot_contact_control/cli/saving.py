"""`tune --save`: brings a parameter file up to the live nodes' values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robot_contact_control.errors import ContactControlError
from robot_contact_control.nodes.base.schema import START_ONLY
from robot_contact_control.parameters.config_file import ConfigFile
from robot_contact_control.parameters.configuration import Configuration, configuration_for
from robot_contact_control.parameters.replacing import replace_keeping, require_replaceable
from robot_contact_control.plants.interface import SIMULATORS
from robot_contact_control.realtime.setup import Setup
from robot_contact_control.recording.new_files import write_file
from robot_contact_control.resources import share_directory
from robot_contact_control.simulation.live import Simulation


@dataclass(frozen=True)
class Saved:
    """`changes` has the file's old value and the new one. `skipped` are a script's for a while."""

    file: Path
    changes: dict[str, tuple[Any, Any]]
    skipped: list[str]
    backup: Path | None = None
    created: bool = False


class Saving:
    """Checks all that it can of the file before any live value is changed.

    An empty `name` is the file that the nodes were started with. A new file starts as its copy.
    """

    def __init__(self, setup: Setup, name: str) -> None:
        path = Path(name).expanduser() if name else setup.file
        self._is_new = path is not None and not (path.exists() or path.is_symlink())
        if path is None or (source := setup.file if self._is_new else path) is None:
            raise ContactControlError(
                "the nodes were not started from one parameter file; name an existing one, as in "
                "--save arm.yaml"
            )
        if path.resolve().parent == (share_directory() / "config").resolve():
            raise ContactControlError(
                f"{path} belongs to the package; name a file of your own, as in --save arm.yaml"
            )
        if not self._is_new:
            require_replaceable(path)
        self._path, self._setup, self._file = path, setup, ConfigFile(source)
        self._filed = configuration_for(setup.arm, source)
        if setup.file is None or source.resolve() != setup.file.resolve():
            self._require_same_arm()

    def save(self, live: Mapping[str, Any], borrowed: Collection[str] = ()) -> Saved:
        """Write each value that the nodes would not get from the file, unless it is borrowed."""
        filed, started = self._filed.everything, self._as_started().everything
        different = {
            name: checked
            for name, value in live.items()
            if name in started and name not in START_ONLY
            if (checked := started.schema[name].check(value, started.arm)) != started[name]
        }
        skipped = sorted(different.keys() & {*self._setup.borrowed, *borrowed})
        new = {n: v for n, v in different.items() if n not in skipped and v != filed[n]}
        self._filed.updated(new)  # which refuses values that do not fit the file's others
        changes = {name: (filed[name], value) for name, value in new.items()}
        if self._is_new:
            write_file(self._path, self._file.text(new, self._path.absolute().parent).encode())
        elif new:
            self._file.update(new)
            backup = replace_keeping(self._path, self._file.original, self._file.content)
            return Saved(self._path, changes, skipped, backup)
        return Saved(self._path, changes, skipped, created=self._is_new)

    def _as_started(self) -> Configuration:
        """A simulator's stand-ins for a driver's conventions must never reach a real arm's file."""
        values = self._setup.values
        if values["host"] not in SIMULATORS:
            return self._filed
        kind = Simulation.from_text(values["simulation"]).kind
        return self._filed.for_plant(kind, values["host"])

    def _require_same_arm(self) -> None:
        for name in ("robot.description", "robot.tool_frame", "robot.base_frame"):
            filed, live = self._filed.given.get(name, ""), self._setup.values[name]
            if filed and live and "<" not in filed + live and Path(filed).name != Path(live).name:
                raise ContactControlError(
                    f"{self._path} is for another arm: its {name} is {filed}, and the nodes' is "
                    f"{live}; name their file, or a new one"
                )
