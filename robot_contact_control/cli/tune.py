"""`contact-control tune`: list, get, set or save the live nodes' parameters."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from robot_contact_control.cli.outcome import Outcome
from robot_contact_control.cli.saving import Saved, Saving
from robot_contact_control.errors import ContactControlError, RunError, unknown_name
from robot_contact_control.kernels.layout.codes import Watcher
from robot_contact_control.nodes.base.schema import HOSTING, PUBLISHING, RECORDING
from robot_contact_control.nodes.launcher import require_ros
from robot_contact_control.parameters.configuration import is_group, parse_overrides
from robot_contact_control.parameters.files import NODES
from robot_contact_control.parameters.schema import CONTROLLER, DETECTOR
from robot_contact_control.parameters.supervisor_schema import PLANNER, SUPERVISOR
from robot_contact_control.realtime.setup import read_borrowed, read_setup
from robot_contact_control.realtime.shared import RECORDER, block_path, is_held

if TYPE_CHECKING:
    from robot_contact_control.nodes.clients.client import Client

_SCHEMAS = {
    "contact_controller": (*CONTROLLER, *HOSTING, *PUBLISHING),
    "contact_detector": DETECTOR,
    "supervisor": SUPERVISOR,
    "planner": PLANNER,
    "recorder": RECORDING,
}
_OWNERS = {parameter.name: node for node, schema in _SCHEMAS.items() for parameter in schema}
_SLOTS = {
    "contact_controller": Watcher.CONTROLLER,
    "contact_detector": Watcher.DETECTOR,
    "supervisor": Watcher.SUPERVISOR,
    "planner": Watcher.PLANNER,
    "recorder": RECORDER,
}
_DISCOVERY_TIME = 8.0  # s for the first node
_STRAGGLER_TIME = 1.5  # s more for the others
_LONGEST_LISTED = 100  # characters


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "words",
        nargs="*",
        metavar="NAME[=VALUE]",
        help="none lists all, names get, NAME=VALUE sets; also `get NAME` and `set NAME VALUE`",
    )
    parser.add_argument("--namespace", default="", help="the nodes' ROS namespace")
    parser.add_argument(
        "--save",
        nargs="?",
        const="",
        metavar="FILE",
        help="then write the live values into FILE, by default the one that the nodes started with",
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Make the change, if any, and report the values that the nodes then have."""
    if "=" in (arguments.save or ""):
        raise ContactControlError(f"--save took {arguments.save} for a file; put --save last")
    names, changes = _parse(arguments.words)
    block = block_path(arguments.namespace)  # which checks it, and the domain
    require_ros()
    from robot_contact_control.nodes.clients.client import Client

    saving = None if arguments.save is None else Saving(read_setup(block), arguments.save)
    with Client(arguments.namespace) as client:
        if saving or not names:  # these run, however late they are discovered
            attached = {node for node, slot in _SLOTS.items() if is_held(block, slot)}
            client.wait(lambda: attached <= client.node_names(), _DISCOVERY_TIME)
        for node in _find(client, {_owner(name) for name in changes}) if changes else ():
            client.set_parameters(node, changes)
        values = _read(client, [] if saving else names)
    if saving:
        return _account(saving.save(values, read_borrowed(block)), values)
    width = None if names else _LONGEST_LISTED
    lines = [f"{name}: {_shown(value, width)}" for name, value in values.items()]
    return Outcome(True, "\n".join(lines), {"parameters": values})


def _read(client: "Client", names: list[str]) -> dict[str, Any]:
    """Return these parameters' values or, if none is named, all of every node that runs."""
    from rcl_interfaces.srv import ListParameters

    values: dict[str, Any] = {}
    for node in _find(client, {_owner(name) for name in names}):
        own = [name for name in names or _OWNERS if _owner(name) == node]
        if not names and node == "contact_controller":
            listed = client.call(f"{node}/list_parameters", ListParameters).result.names
            own += filter(_is_gain, listed)
        values.update(client.get_parameters(node, own))
    return values


def _account(saved: Saved, values: dict[str, Any]) -> Outcome:
    lines = [
        f"{name}: {_shown(old, _LONGEST_LISTED)} -> {_shown(new, _LONGEST_LISTED)}"
        for name, (old, new) in saved.changes.items()
    ]
    if saved.skipped:
        lines.append(f"Not saved, since a script will put them back: {', '.join(saved.skipped)}")
    if absent := [node for node in NODES if node not in {*map(_owner, values)}]:
        lines.append(f"Not found, so their values stay as they are: {', '.join(absent)}")
    if saved.backup:
        lines.append(f"Saved to {saved.file}. Its old content is in {saved.backup.name}")
    else:
        lines.append(f"Wrote {saved.file}" if saved.created else f"{saved.file} is up to date")
    data = {
        "parameters": values,
        "file": saved.file.absolute(),
        "saved": {name: new for name, (_, new) in saved.changes.items()},
        "skipped": saved.skipped,
        "backup": saved.backup,
    }
    return Outcome(True, "\n".join(lines), data)


def _owner(name: str) -> str:
    return _OWNERS.get(name, "contact_controller")


def _is_gain(name: str) -> bool:
    """Tell whether a name could be a gain of a user's law, which only the controller knows."""
    return "." in name and not is_group(name.partition(".")[0])


def _parse(words: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Return the names to report, and the changes to make first."""
    verb, words = (
        (words[0], words[1:]) if words[:1] in (["get"], ["set"], ["list"]) else ("", words)
    )
    if verb == "set" and len(words) > 1 and "=" not in words[0]:
        words = [f"{words[0]}={','.join(word.rstrip(',') for word in words[1:])}"]
    setting = verb == "set" or any("=" in word for word in words)
    if setting and not (words and verb in ("", "set") and all("=" in word for word in words)):
        raise ContactControlError("to set parameters, write NAME=VALUE for each")
    changes = parse_overrides(words) if setting else {}
    names = list(dict.fromkeys(changes or words))
    for name in names:
        if name not in _OWNERS and not _is_gain(name):
            raise unknown_name("parameter", name, _OWNERS)
    if len(nodes := {_owner(name) for name in changes}) > 1:
        raise ContactControlError(
            f"a change is all or nothing only within one node, and this one is for "
            f"{' and '.join(sorted(nodes))}; use one command for each"
        )
    return names, changes


def _find(client: "Client", wanted: set[str]) -> list[str]:
    """Return the wanted nodes once they are discovered or, if none is named, all that run."""
    if wanted:
        found = client.wait(lambda: wanted <= client.node_names(), _DISCOVERY_TIME)
    else:
        found = client.wait(lambda: client.node_names() & _SCHEMAS.keys(), _DISCOVERY_TIME)
        client.wait(lambda: _SCHEMAS.keys() <= client.node_names(), _STRAGGLER_TIME * found)
    if not found:
        missing = " or ".join(sorted((wanted or set(_SCHEMAS)) - client.node_names()))
        raise RunError(
            f"found no {missing} in namespace {client.node.get_namespace()}; "
            "is `contact-control up` running, with the same ROS_DOMAIN_ID?"
        )
    return [node for node in _SCHEMAS if node in (wanted or client.node_names())]


def _shown(value: Any, width: int | None) -> str:
    plain = isinstance(value, str) and value and value.isprintable()
    text = value if plain else json.dumps(value)
    return str(text if width is None or len(text) <= width else f"{text[:width]}...")
