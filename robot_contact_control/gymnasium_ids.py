"""Tells Gymnasium of the environments, which it no longer looks for by itself."""

import sys

_LEARNING = f"{__package__}.learning"
_RESIDUAL = f"{_LEARNING}.envs:ResidualEnv"
_ENVIRONMENTS: dict[str, dict[str, object]] = {
    "Arm": {"entry_point": f"{_LEARNING}.arm_env:ArmEnv", "nondeterministic": True},
    "PickAndPlace": {"entry_point": _RESIDUAL, "kwargs": {"scenario": "pick-and-place"}},
    "PegInHole": {"entry_point": _RESIDUAL, "kwargs": {"scenario": "peg-in-hole"}},
}


def register_environments() -> None:
    """Register them once, if the program has imported Gymnasium. This loads nothing."""
    if (gymnasium := sys.modules.get("gymnasium")) is None:
        return
    for name, options in _ENVIRONMENTS.items():
        if (key := f"ContactControl/{name}-v0") not in gymnasium.registry:
            gymnasium.register(key, **options)
