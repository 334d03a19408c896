"""An arm's cover and skin: made once, and cached on disk under a digest of what they depend on."""

import hashlib
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from robot_contact_control.machine_code import cache_directory
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.cover.parts import Part, collision_parts
from robot_contact_control.model.cover.pieces import Cover, Piece, Skin

_LOG = logging.getLogger(__name__)
_KNOWN: WeakKeyDictionary[Arm, Cover] = WeakKeyDictionary()


def cover_of(arm: Arm) -> Cover:
    """Return the pieces that cover an arm, and the pairs of them to watch."""
    arm = arm.described
    if arm not in _KNOWN:
        parts, left_out = collision_parts(arm)
        path = cache_directory() / f"cover-{_key(arm, parts)}.json"
        if (stored := _read(path)) is not None:
            cover = _as_cover(stored)
        else:
            from robot_contact_control.model.cover.fitting import fit_cover  # slow to import

            _write(path, asdict(cover := fit_cover(arm, parts, left_out)))
        if cover.unread:
            _LOG.warning(
                "capsules stand in for %d collision meshes that cannot be read, such as %s",
                *(len(cover.unread), cover.unread[0]),
            )
        _KNOWN[arm] = cover
    return _KNOWN[arm]


def skins_of(arm: Arm) -> list[Skin]:
    """Return the outside of the cover, for each joint."""
    arm = arm.described
    path = cache_directory() / f"skin-{_key(arm, collision_parts(arm)[0])}.json"
    if (stored := _read(path)) is not None:
        return [Skin(**_with_arrays(skin)) for skin in stored]
    from robot_contact_control.model.cover.skin import cut_skins  # slow to import

    skins = cut_skins(arm, cover_of(arm).pieces)
    _write(path, [asdict(skin) for skin in skins])
    return skins


@cache
def _code() -> list[bytes]:
    model = Path(__file__).parents[1] / "model"
    return [path.read_bytes() for path in (model / "shapes.py", *sorted(model.glob("cover/*.py")))]


def _key(arm: Arm, parts: Sequence[Part]) -> str:
    files = [
        (str(p.path), p.path.stat().st_size, p.path.stat().st_mtime_ns) for p in parts if p.path
    ]
    frames, problems = (arm.base_frame, arm.tool_frame), [part.problem for part in parts]
    return hashlib.sha256(repr((_code(), arm.urdf, frames, files, problems)).encode()).hexdigest()[
        :24
    ]


def _read(path: Path) -> Any:
    try:
        digest, _, text = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if digest.decode(errors="replace") != hashlib.sha256(text).hexdigest():
        return None
    return json.loads(text)


def _with_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(x) if isinstance(x, list) else x for name, x in fields.items()}


def _as_cover(stored: dict[str, Any]) -> Cover:
    pieces = []
    for piece in map(_with_arrays, stored["pieces"]):
        pieces.append(Piece(**{**piece, "corners": piece["corners"].reshape(-1, 3)}))
    pairs = tuple(map(tuple, stored["pairs"]))
    return Cover(tuple(pieces), pairs, tuple(stored["unread"]), tuple(stored["left_out"]))


def _write(path: Path, content: Any) -> None:
    """What cannot be stored is made again next time."""
    text = json.dumps(content, default=lambda value: value.tolist()).encode()
    with suppress(OSError):
        with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(hashlib.sha256(text).hexdigest().encode() + b"\n" + text)
        Path(draft.name).replace(path)
