"""What goes wrong: an input, an undeclared load, or a call at a bad moment."""

import math
from dataclasses import dataclass

import numpy as np

from robot_contact_control import ContactControlError

SAMPLE, FOR_GOOD = 0.0, math.inf  # how long an input stays wrong, if not for some seconds
START, CONTACT = 0.0, -1.0  # when a fault begins, if not at some time
SIGNALS = {
    **{name: (name,) for name in ("t", "q", "v", "torque", "wrench")},
    "joints": ("q", "v", "torque"),  # under fresh stamps
    "state": ("t", "q", "v", "torque"),
}
_FULL_SCALE = {"q": 3.0, "v": 3.0, "torque": 150.0, "wrench": 500.0}
_TOUCH = 3.0  # N
_LONGEST_WAIT = 1.5  # s for a contact


def _wait(loop, at):
    if at == CONTACT:
        while max(loop.force, *np.abs(loop.hand)) < _TOUCH and loop.time < _LONGEST_WAIT:
            yield 0.0
    elif at > loop.time:
        yield at - loop.time


def _when(at):
    return {START: "from the start", CONTACT: "at the contact"}.get(at, f"at {at:.3f} s")


@dataclass(frozen=True)
class BadInput:
    """`size` is a factor, an offset, a delay in s, or a range. `channels` is None for all.

    A wrong order swaps two channels, or else each sample with the one before it.
    """

    signal: str
    kind: str  # sign, scale, offset, delay, order, frozen, silent, zeroed or saturated
    at: float = START
    lasts: float = FOR_GOOD
    size: float = 0.0
    channels: tuple | None = None

    def __str__(self):
        lasts = {SAMPLE: "one sample", FOR_GOOD: "good"}.get(self.lasts, f"{self.lasts:.3f} s")
        name = self.signal + (str(list(self.channels)) if self.channels else "")
        size = f" {self.size:.3g}" * bool(self.size)
        return f"{name} {self.kind}{size} {_when(self.at)} for {lasts}"

    def act(self, loop):
        yield from _wait(loop, self.at)
        loop.note(str(self))
        loop.misled |= self.kind == "offset" and self.signal in ("torque", "wrench")
        onset = len(loop.readings) - 1

        def spoil(given):
            if (self.signal, self.kind) == ("state", "silent"):
                return None
            names = [name for name in SIGNALS[self.signal] if given[name] is not None]
            return given | {name: self._wrong(name, given[name], loop, onset) for name in names}

        loop.spoilers.append(spoil)
        if self.lasts < FOR_GOOD:
            yield self.lasts
            loop.spoilers.remove(spoil)
            loop.note(f"{self.signal} is right again")

    def _wrong(self, name, value, loop, onset):
        if self.kind == "silent" and name in ("torque", "wrench"):
            return None
        if self.kind == "order" and self.channels:
            swapped = value.copy()
            swapped[list(self.channels)] = value[list(self.channels[::-1])]
            return swapped
        wrong = self._all_wrong(name, value, loop, onset)
        if not self.channels:
            return wrong
        return np.where([j in self.channels for j in range(value.size)], wrong, value)

    def _all_wrong(self, name, value, loop, onset):
        age = len(loop.readings) - 1 - onset

        def earlier(cycles):
            return loop.readings[max(onset + age - cycles, 0)][name]

        match self.kind:
            case "sign":
                return -value
            case "scale":
                origin = earlier(age + 1) if name == "t" else 0.0
                return origin + self.size * (value - origin)
            case "offset":
                return value + self.size
            case "delay":  # which builds up, as that of a filling queue does
                cycles = round(self.size / loop.plant.period)
                return earlier(cycles if self.lasts == SAMPLE else min(cycles, (age + 1) // 2))
            case "order":
                return earlier(0 if age % 2 else 2)
            case "frozen":
                return earlier(age + 1)
            case "silent":
                return value * math.nan
            case "zeroed":
                return value * 0.0
            case "saturated" if self.lasts == SAMPLE:
                return np.copysign(_FULL_SCALE[name], value)
            case "saturated":
                middle = earlier(age) if name == "q" else 0.0
                return np.clip(value, middle - self.size, middle + self.size)
        raise ValueError(f"unknown kind of fault {self.kind!r}")


@dataclass(frozen=True)
class Load:
    """A mass that nobody declares. One from the start is the Loop's to hang on."""

    mass: float
    at: float
    on_top_of: float = 0.0

    def __str__(self):
        return f"{self.mass:.1f} kg undeclared {_when(self.at)}"

    def act(self, loop):
        yield from _wait(loop, self.at)
        loop.note(str(self))
        if self.at != START:
            loop.plant.carry(self.on_top_of + self.mass)
            loop.misled = True


@dataclass(frozen=True)
class Call:
    name: str
    at: float
    value: object = None

    def __str__(self):
        value = np.round(self.value, 2).tolist() if np.ndim(self.value) else self.value
        return f"{self.name}({'' if value is None else value}) {_when(self.at)}"

    def act(self, loop):
        yield from _wait(loop, self.at)
        loop.note(str(self))
        try:
            self._make(loop)
        except ContactControlError as refusal:
            loop.note(f"refused: {refusal}")

    def _make(self, loop):
        value = self.value
        match self.name:
            case "stop":
                loop.stop()
            case "reset":
                loop.reset()
            case "stop+reset":
                loop.stop()
                loop.reset()
            case "activate":
                loop.activate()
            case "zero":
                loop.controller.zero()
            case "mode":
                loop.set_parameters({"mode": value})
            case "stiffness":
                loop.set_parameters({"impedance.stiffness": [value] * 3 + [30] * 3})
            case "expect_contact":
                loop.controller.expect_contact(value)
            case "set_load":
                loop.controller.set_load(value)
                loop.misled = True
            case "position":
                loop.set_target(position=loop.position + value)
            case "joints":
                loop.set_target(joints=loop.q + value)
            case "wrench":
                loop.set_target(wrench=[*value, 0, 0, 0])
            case _:
                raise ValueError(f"unknown call {self.name!r}")
        if self.name in ("position", "joints", "wrench", "mode", "stiffness", "set_load"):
            loop.asked_speed = loop.settings["limits.speed"]
        if self.name in ("zero", "activate") and loop.hand.any():
            loop.misled = True  # a hand that was taken for nothing seems to pull once it lets go
