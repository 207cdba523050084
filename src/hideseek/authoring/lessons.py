"""Lessons: what each episode starts from, and when to move on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from hideseek.authoring.channels import Channel
from hideseek.authoring.references import failure
from hideseek.authoring.seeding import seeded_by
from hideseek.authoring.simulator import Scenario, Simulator
from hideseek.authoring.specs import NumericSpec, describe
from hideseek.core.arrays import Array, Arrays
from hideseek.core.errors import InputError, require_integer, suggest_name

SUCCESS_THRESHOLD = 0.9
ASSESSMENT_WINDOW = 30
PATIENCE_STEPS = 250_000
PATIENCE_ASSESSMENTS = 10  # as well, or with long episodes one unlucky assessment would do


@dataclass(frozen=True)
class Lesson:
    """Each episode draws every entry of `scenario`: a constant, a spec, a function (rng, count) or a dict of these.

    The lesson is passed once a `window` of episodes reaches `threshold`: the success rate with goals, otherwise
    the mean return.
    """

    name: str
    scenario: Mapping[str, Any] = field(default_factory=dict)
    threshold: float | None = None
    window: int = ASSESSMENT_WINDOW

    def __post_init__(self) -> None:
        require_integer(f"the window of lesson {self.name!r}", self.window, minimum=1)
        if not isinstance(self.scenario, Mapping):
            raise InputError(f"the scenario of lesson {self.name!r} must be a dict, not {describe(self.scenario)}")
        if not (self.threshold is None or (isinstance(self.threshold, Real) and np.isfinite(self.threshold))):
            raise InputError(f"the threshold of lesson {self.name!r} must be a number, not {self.threshold!r}")

    def draw(self, rng: np.random.Generator, count: int) -> Scenario:
        return {name: _draw(name, each, rng, count) for name, each in self.scenario.items()}

    def require_fit(self, simulator: Simulator) -> None:
        for name in self.scenario:
            if simulator.settings is not None and name not in simulator.settings:
                hint = suggest_name(name, simulator.settings, "it takes")
                raise InputError(f"lesson {self.name!r}: the simulator's reset takes no {name!r}; {hint}")


def _draw(name: str, given: Any, rng: np.random.Generator, count: int) -> Any:
    if isinstance(given, Mapping):
        return {key: _draw(key, each, rng, count) for key, each in given.items()}
    if isinstance(given, NumericSpec) and not given.is_bounded:
        raise InputError(f"to be drawn from, {name!r} needs a finite lower and upper limit")
    if isinstance(given, Channel):
        return given.decode(given.sample(rng, count))
    if not callable(given):
        return _rows([given] * count, count, f"the scenario's {name!r}")
    label = f"the scenario's function (rng, count) for {name!r}"
    try:
        with seeded_by(rng.spawn(1)[0]):
            drawn = given(rng, count)
    except Exception as error:
        raise failure(label, error) from error
    return _rows(drawn, count, label)


def _rows(given: Any, count: int, label: str) -> Any:
    if isinstance(given, Mapping):
        return {key: _rows(given[key], count, f"{label}, {key!r}") for key in given}
    try:
        rows = np.full(count, given) if np.isscalar(given) else np.asarray(given)
    except ValueError:
        raise InputError(f"{label}: expected lists of equal length, got {describe(given)}") from None
    if rows.shape[:1] != (count,):
        raise InputError(f"{label}: expected a value for each of {count} worlds, got {describe(given)}")
    return rows


@dataclass
class _Standing:
    lesson: int = 0
    steps: int = 0
    improved_at_steps: int = 0
    assessments_since: int = 0
    best: float = -np.inf
    finished: bool = False
    # Of the assessment under way.
    enrolled: int = 0
    ended: int = 0
    total_return: float = 0.0
    total_success: float = 0.0


class Course:
    """An assessment is the next `window` episodes to begin. Taking the next to end would favour short ones."""

    def __init__(self, lessons: list[Lesson], worlds: int, by_goals: bool, patience_steps: int | None) -> None:
        self._lessons, self._by_goals, self._patience_steps = lessons, by_goals, patience_steps
        self.standing = _Standing()
        self.lesson_of = np.zeros(worlds, int)  # each world's episode
        self._assessed = np.zeros(worlds, bool)

    @property
    def lesson(self) -> Lesson:
        return self._lessons[self.standing.lesson]

    def begin(self, worlds: Array) -> None:
        standing = self.standing
        standing.enrolled -= int(self._assessed[worlds].sum())  # episodes that were abandoned
        self._assessed[worlds] = np.arange(len(worlds)) < self.lesson.window - standing.enrolled
        standing.enrolled += int(self._assessed[worlds].sum())
        self.lesson_of[worlds] = standing.lesson

    def end(self, worlds: Array, returns: Array, successes: Array) -> None:
        standing, counted = self.standing, self._assessed[worlds]
        self._assessed[worlds] = False
        standing.ended += int(counted.sum())
        standing.total_return += float(returns[counted].sum())
        standing.total_success += float(successes[counted].sum())
        if standing.ended == self.lesson.window:
            self._assess(standing.total_return / standing.ended, standing.total_success / standing.ended)
            standing.enrolled = standing.ended = 0
            standing.total_return = standing.total_success = 0.0

    def get_state(self) -> Arrays:
        state = {name: np.array(value) for name, value in vars(self.standing).items()}
        return state | {"lesson_of": self.lesson_of.copy(), "assessed": self._assessed.copy()}

    def set_state(self, state: Arrays) -> None:
        self.standing = _Standing(**{name: state[name].item() for name in vars(self.standing)})
        self.lesson_of, self._assessed = state["lesson_of"].copy(), state["assessed"].copy()

    def _assess(self, mean_return: float, success_rate: float) -> None:
        standing, threshold = self.standing, self.lesson.threshold
        if self._by_goals and threshold is None:
            threshold = SUCCESS_THRESHOLD
        standing.assessments_since += 1
        if mean_return > standing.best:
            standing.best, standing.improved_at_steps, standing.assessments_since = mean_return, standing.steps, 0
        stalled = standing.steps - standing.improved_at_steps >= (self._patience_steps or PATIENCE_STEPS)
        stalled &= standing.assessments_since >= PATIENCE_ASSESSMENTS
        passed = stalled if threshold is None else (success_rate if self._by_goals else mean_return) >= threshold
        if passed and standing.lesson + 1 < len(self._lessons):
            standing.lesson, standing.best, standing.improved_at_steps = standing.lesson + 1, -np.inf, standing.steps
        elif stalled and self._patience_steps:
            standing.finished = True
