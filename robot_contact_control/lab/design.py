"""The controllers and the conditions that the lab compares. Each is a table of overrides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

TASK = "pick-and-place"
NOMINAL = "nominal"
WITH_POLICY = "iv"


@dataclass(frozen=True)
class Controller:
    """A controller, as the values that it changes."""

    summary: str
    overrides: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Condition:
    """What the world does. `controllers` are those that run in it unless the user picks others."""

    summary: str
    controllers: tuple[str, ...]
    overrides: Mapping[str, Any] = field(default_factory=dict)
    scenario: str | None = None  # a bundled one, in place of the lab's
    pressing: bool = False  # then no other controllers can run in it


_FIXED_GRIP = {"grip.adaptive": False}
_STIFF = {"mode": "position", "position.kp": 2500, "position.kd": 100, **_FIXED_GRIP}
_TEXTBOOK = {**_STIFF, "reaction.on_contact": "none"}
_ADAPTIVE = {"grip.adaptive": True}

CONTROLLERS = {
    "i": Controller("computed torque, fixed grip, no reflex", _TEXTBOOK),
    "i-soft": Controller(
        "(i) with low gains", {**_TEXTBOOK, "position.kp": 100, "position.kd": 20}
    ),
    "i-reflex": Controller("(i) with the reflex and recovery", _STIFF),
    "ii": Controller(
        "impedance, fixed grip",
        {"mode": "impedance", "impedance.stiffness": [1000] * 3 + [150] * 3, **_FIXED_GRIP},
    ),
    "iii": Controller("the default: impedance, adaptive grip", _ADAPTIVE),
    "iii-camera": Controller("(iii) without the pad sensor", {**_ADAPTIVE, "scenario.pad": False}),
    WITH_POLICY: Controller("(iii) with a residual policy", _ADAPTIVE),
    "hybrid": Controller("hybrid force control, for pressing", {"mode": "hybrid"}),
}

_LAWS = ("i", "i-soft", "ii", "iii")
_GRIPS = ("ii", "iii")
CONDITIONS = {
    NOMINAL: Condition("the scenario as it is", (*_LAWS, WITH_POLICY)),
    "divider": Condition(
        "a divider that the planner does not know", (*_LAWS, "i-reflex"), scenario="divider"
    ),
    "edges": Condition("the grasp is by two edges", ("iii",), {"task.grasp": "edges"}),
    "friction-halved": Condition(
        "μ falls to 0.25 in transport", _GRIPS, {"scenario.slippery": 0.25}
    ),
    "friction-lost": Condition(
        "μ falls to 0.08 in transport of 0.1 kg",
        (*_GRIPS, "iii-camera"),
        {"scenario.slippery": 0.08, "scenario.mass": 0.1},
    ),
    "heavy": Condition("five times the stated mass", _GRIPS, {"scenario.mass": 0.5}),
    "stiff": Condition("every contact has 1e6 N/m", ("i", "ii"), {"scenario.stiffness": 1e6}),
    "bias": Condition("the force sensor gains a bias", ("iii",), {"scenario.sensor_bias": 2.0}),
    "camera-gap": Condition(
        "the camera loses the item for 1 s", ("iii-camera",), {"scenario.camera_gap": 1.0}
    ),
    "stale-plan": Condition("a plan is out of date", ("iii",), {"scenario.stale_plan": True}),
    "saturation": Condition(
        "a 10 N press with a sensor that ends at 8 N",
        ("hybrid",),
        {"scenario.sensor_range": 8.0},
        scenario="press",
        pressing=True,
    ),
    "wind-up": Condition(
        "a 10 N press that starts 5 cm from the surface",
        ("hybrid",),
        scenario="distant-surface",
        pressing=True,
    ),
}
