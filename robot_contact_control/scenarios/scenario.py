"""The scenario file: bodies, parameters, steps and what counts as success."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from robot_contact_control.errors import ContactControlError, unknown_name
from robot_contact_control.parameters.files import check_format_version, read_yaml
from robot_contact_control.parameters.parameter import Parameter as P
from robot_contact_control.parameters.settings import flatten
from robot_contact_control.plants.scene import MAX_STIFFNESS, Body, Peg, Scene
from robot_contact_control.resources import share_directory
from robot_contact_control.scenarios.guarded import Approach, Insert
from robot_contact_control.scenarios.judge import METRICS, Criterion
from robot_contact_control.scenarios.steps import Move, Press, Push, Step, Wait, Wipe

FORMAT_VERSION = 1
MAX_BODIES = 50
MAX_STEPS = 100
STEPS: dict[str, type[Step]] = {
    kind.__name__.lower(): kind for kind in (Move, Approach, Insert, Press, Wipe, Push, Wait)
}
_KEYS = (
    "format_version",
    "sensor",
    "parameters",
    "peg",
    "bodies",
    "misplacement",
    "steps",
    "success",
)
_MISPLACEMENT = P("misplacement", 0.0, "Of all bodies across z, in a direction by seed.", "m", 0, 1)
_BODY_KEYS = [field.name for field in dataclasses.fields(Body)]
_REQUIRED_BODY_KEYS = ("name", "shape", "size", "position")

# What `--set` may change in any scenario.
OVERRIDES = (
    P("scenario.sensor", True, "Whether the arm has a force-torque sensor."),
    P("scenario.stiffness", 1e5, "Of every body.", "N/m", 1, MAX_STIFFNESS),
    P("scenario.friction", 0.3, "Of every body.", "", 0, 10),
    replace(_MISPLACEMENT, name="scenario.misplacement"),
)


@dataclass(frozen=True)
class Scenario:
    """Positions are in the scenario's frame: see `Placement`."""

    name: str
    steps: tuple[Step, ...]
    scene: Scene
    sensor: bool
    parameters: Mapping[str, Any]
    criteria: tuple[Criterion, ...]
    misplacement: float = 0.0  # m

    def overridden(self, overrides: Mapping[str, Any]) -> "Scenario":
        """Return this scenario with the values of `--set`, whether its own or parameters."""
        own = {name: value for name, value in overrides.items() if name.startswith("scenario.")}
        known = {parameter.name: parameter for parameter in OVERRIDES}
        _check_keys("scenario key", own, known)
        surface: dict[str, Any] = {
            name.removeprefix("scenario."): known[name].check(value, None)
            for name, value in own.items()
        }
        parameters = {name: value for name, value in overrides.items() if name not in own}
        return replace(
            self,
            sensor=surface.pop("sensor", self.sensor),
            misplacement=surface.pop("misplacement", self.misplacement),
            scene=Scene([replace(body, **surface) for body in self.scene.bodies], self.scene.peg),
            parameters={**self.parameters, **parameters},
        )


def bundled_scenarios() -> dict[str, Path]:
    """Return the files of the scenarios that come with the package, by name."""
    folder = share_directory() / "config" / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(name_or_path: str | Path) -> Scenario:
    """Load a bundled scenario by name, or else a file."""
    bundled = bundled_scenarios()
    path = bundled.get(str(name_or_path), Path(name_or_path))
    if not path.suffix and len(path.parts) <= 1 and not path.exists():
        raise unknown_name("scenario", str(name_or_path), bundled)
    content = read_yaml(path, "scenario")
    source = f"scenario {name_or_path}"
    check_format_version(content.get("format_version", 1), FORMAT_VERSION, source)
    with located(source):
        _check_keys("entry", content, _KEYS)
        steps = _entries(content, "steps", MAX_STEPS)
        if not steps:
            raise ContactControlError("it has no steps")
        bodies = [_body(entry) for entry in _entries(content, "bodies", MAX_BODIES)]
        misplacement: Any = _MISPLACEMENT.check(content.get("misplacement", 0.0), None)
        return Scenario(
            name=path.stem,
            steps=tuple(_step(number, entry) for number, entry in enumerate(steps, 1)),
            scene=Scene(bodies, _peg(content.get("peg"))),
            misplacement=misplacement,
            sensor=bool(P("sensor", True, "").check(content.get("sensor", True), None)),
            parameters=flatten(_mapping("parameters", content.get("parameters"))),
            criteria=tuple(
                _criterion(*entry) for entry in _mapping("success", content.get("success")).items()
            ),
        )


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place in front of any error's message."""
    try:
        yield
    except ContactControlError as error:
        raise type(error)(f"{place}: {error}") from None


def _check_keys(kind: str, given: Iterable[Any], known: Iterable[str]) -> None:
    for key in given:
        if key not in known:
            raise unknown_name(kind, key, known)


def _mapping(what: str, value: Any) -> dict[Any, Any]:
    if value is not None and not isinstance(value, dict):
        raise ContactControlError(f"{what} must look like {{name: value}}, got {value!r:.80}")
    return value or {}


def _entries(content: Mapping[str, Any], key: str, most: int) -> list[Any]:
    entries = [] if content.get(key) is None else content[key]
    if not isinstance(entries, list) or len(entries) > most:
        raise ContactControlError(f"{key} must be a list of at most {most}, each after a '- '")
    return entries


def _body(entry: Any) -> Body:
    values = _mapping("a body", entry)
    _check_keys("entry of a body", values, _BODY_KEYS)
    if missing := [key for key in _REQUIRED_BODY_KEYS if key not in values]:
        raise ContactControlError(f"body {values.get('name', '')!r} lacks {' and '.join(missing)}")
    return Body(**values)


def _peg(entry: Any) -> Peg | None:
    if entry is None:
        return None
    if set(_mapping("peg", entry)) != {"radius", "length"}:
        raise ContactControlError(f"peg takes a radius and a length, got {entry!r:.80}")
    return Peg(**entry)


def _step(number: int, entry: Any) -> Step:
    with located(f"step {number}"):
        entry = {entry: None} if isinstance(entry, str) else entry
        if not isinstance(entry, dict) or len(entry) != 1:
            raise ContactControlError(
                f"it must look like 'wait: {{duration: 1}}', got {entry!r:.80}"
            )
        _check_keys("step", entry, STEPS)
        ((name, given),) = entry.items()
        values, fields = _mapping(name, given), STEPS[name].FIELDS
        _check_keys(f"entry of {name}", values, [field.name for field in fields])
        if "to" not in values and any(field.name == "to" for field in fields):
            raise ContactControlError(f"{name} needs 'to'")
        return STEPS[name](**{f.name: f.check(values.get(f.name, f.default), None) for f in fields})


def _criterion(metric: str, bounds: Any) -> Criterion:
    _check_keys("metric", [metric], METRICS)
    given = _mapping(f"the criterion for {metric}", bounds)
    _check_keys(f"bound of {metric}", given, ("min", "max"))
    checked: dict[str, Any] = {k: P(f"{metric}.{k}", 0.0, "").check(given[k], None) for k in given}
    criterion = Criterion(metric, checked.get("min", -math.inf), checked.get("max", math.inf))
    if not given or criterion.least > criterion.most:
        raise ContactControlError(f"{metric} needs a min, a max or both, with the min not above")
    return criterion
