"""Gymnasium environments over the real cycle and the MuJoCo plant. Needs the extra `learn`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from robot_contact_control.checks import checked_index
from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.gymnasium_ids import register_environments
from robot_contact_control.learning.actions import SIDEWAYS, checked_actions, physical
from robot_contact_control.learning.attach import task_of
from robot_contact_control.learning.episodes import Episode
from robot_contact_control.learning.forks import ForkedEpisode
from robot_contact_control.learning.observations import (
    BOUND,
    PICK_AND_PLACE,
    TASKS,
    Observer,
)
from robot_contact_control.learning.policy import PERIOD, check_takes_actions
from robot_contact_control.scenarios.scenario import load_scenario
from robot_contact_control.scenarios.trial import Trial
from robot_contact_control.simulation.ranges import Ranges, load_ranges, training_ranges

TRAINING_SEEDS = 1000  # trials from this seed up are held out
MOST_REPEATS = 1000
_MOST_FALSE_STARTS = 20
Observation = NDArray[np.float32]


class ResidualEnv(gymnasium.Env[Observation, Any]):
    """A scenario in which each step is one of a policy's decisions. `reset` runs up to the first.

    `ranges` is a `Ranges` or its file, and `overrides` are those of `--set`. With `repeats`, each
    trial starts that many episodes, which saves running up to the first decision again.
    """

    def __init__(
        self,
        scenario: str | Path = PICK_AND_PLACE,
        *,
        actions: Iterable[str] = SIDEWAYS,
        ranges: Ranges | str | Path | None = None,
        config: str | Path | None = None,
        arm: str | None = None,
        plant: str = "realistic",
        overrides: Mapping[str, Any] | None = None,
        repeats: int = 1,
    ) -> None:
        self.actions = checked_actions(actions)
        if not checked_index("repeats", repeats, MOST_REPEATS + 1):
            raise ContactControlError("repeats must be at least 1")
        self.ranges = (
            load_ranges(ranges) if isinstance(ranges, str | Path) else ranges or training_ranges()
        )
        self._scenario = load_scenario(scenario).overridden(overrides or {})
        self._choices: dict[str, Any] = {"config": config, "arm": arm, "plant": plant}
        trial = self._trial(0)
        if (task := task_of(trial)) is None:
            raise ContactControlError(
                f"scenario {self._scenario.name} has nothing to learn: it must be like "
                + " or ".join(TASKS)
            )
        check_takes_actions(trial.configuration.settings, PERIOD)
        self.task, self.joint_names = task, tuple(trial.configuration.arm.joint_names)
        size = Observer(task, len(self.joint_names)).size
        self.observation_space = gymnasium.spaces.Box(-BOUND, BOUND, (size,))
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (len(self.actions),))
        self._repeats, self._left, self._seed = repeats, 0, 0
        self._start: Episode | None = None
        self._playing: Episode | ForkedEpisode | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start on a training trial, or on that of the seed `options["trial"]`."""
        super().reset(seed=seed)
        chosen = (options or {}).get("trial")
        self._end_episode()
        cycles = 0
        if self._start is None or not self._left or seed is not None or chosen is not None:
            self.close()
            self._start, self._left = self._first_decision(chosen), self._repeats
            cycles = self._start.first_cycles
        self._left -= 1
        self._playing = ForkedEpisode(self._start) if self._left else self._start
        info = {"trial": self._seed, "cycles": cycles}
        return self._start.first_observation.astype(np.float32), info

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Act for one period. The scenario's own time limits end an episode as a failure."""
        if self._playing is None:
            raise ContactControlError("no episode is under way: call reset first")
        result = self._playing.step(physical(self.actions, action))
        if result.ended:
            self._end_episode()
        return (
            result.observation.astype(np.float32),
            result.reward,
            result.ended,
            False,
            result.info,
        )

    def close(self) -> None:
        """End the simulation."""
        self._end_episode()
        if self._start is not None:
            self._start.close()
        self._start = None

    def _end_episode(self) -> None:
        playing, self._playing = self._playing, None
        if isinstance(playing, ForkedEpisode):
            playing.close()

    def _trial(self, seed: int) -> Trial:
        return Trial.prepare(self._scenario, seed=seed, ranges=self.ranges, **self._choices)

    def _first_decision(self, chosen: int | None) -> Episode:
        """Pass over training trials that fail before the policy has a say."""
        for _ in range(_MOST_FALSE_STARTS if chosen is None else 1):
            self._seed = int(self.np_random.integers(TRAINING_SEEDS)) if chosen is None else chosen
            try:
                return Episode(self._trial(self._seed), Observer(self.task, len(self.joint_names)))
            except RunError as error:
                cause = error
        raise RunError(f"the trial fails before a policy acts; with seed {self._seed}: {cause}")


register_environments()
