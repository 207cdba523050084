"""From objectives to a reward, an end and a verdict. docs/tasks.md states the rules."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from hideseek.authoring.regions import Intervals, Region, as_points
from hideseek.authoring.simulator import for_all
from hideseek.authoring.specs import as_numbers, describe
from hideseek.core.arrays import Array, Arrays
from hideseek.core.errors import InputError, require_integer

UNREACHED_SCORE = 0.5  # at most, so that arriving always beats waiting close by


@dataclass(frozen=True)
class Objective:
    kind: str
    name: str
    value: Any
    region: Region
    weight: float = 1.0
    within: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.region, Region):
            raise InputError(f"write {self.kind}(name, value, region), with a region such as Range(0, 1)")
        if not isinstance(self.weight, Real) or not 0 < self.weight < np.inf:
            raise InputError(f"the weight of {self.name!r} must be a number above 0, not {describe(self.weight)}")
        if self.within is not None:
            require_integer(f"within, of {self.name!r},", self.within, minimum=1)
            if self.kind not in ("drive", "reach"):
                raise InputError(f"within is for drive and reach, not for {self.kind} {self.name!r}")
        is_range = isinstance(self.region, Intervals) and self.region.dimensions == 1
        if self.kind in ("minimize", "maximize") and not is_range:
            raise InputError(f"{self.kind} {self.name!r} needs a Range, RangeAbove or RangeBelow")


avoid, reach, drive, minimize, maximize = (
    partial(Objective, kind) for kind in ("avoid", "reach", "drive", "minimize", "maximize")
)


class Judgement(NamedTuple):
    reward: Array
    terminated: Array
    successes: Arrays  # by objective: how it would stand if the episode ended now


class Judge:
    """Follows each world's episode. Its arrays are (objectives, worlds)."""

    def __init__(self, objectives: Any, worlds: int, discount: float, episode_steps: int) -> None:
        if not isinstance(objectives, list | tuple) or {type(each) for each in objectives} != {Objective}:
            raise InputError(f"the goals function must return a list of objectives, not {describe(objectives)}")
        self.names = [each.name for each in objectives]
        if len(set(self.names)) < len(self.names):
            raise InputError(f"each objective needs a name of its own, but they are {self.names}")
        # Success is worth full marks from then on, so that it never pays to put it off.
        self._bonus = discount / (1 - discount) if discount < 1 else episode_steps
        self._episode_steps = episode_steps
        shape = (len(objectives), worlds)
        self.arrays = {"entered": np.zeros(shape), "steps_outside": np.zeros(shape), "total": np.zeros(shape)}

    def restart(self, worlds: Array) -> None:
        for values in self.arrays.values():
            values[:, worlds] = 0

    def judge(self, objectives: list[Objective], steps: Array, halted: Array) -> Judgement:
        """Count a step, after which each world has taken `steps`, and some simulators cannot go on."""
        if (names := [each.name for each in objectives]) != self.names:
            raise InputError(f"the goals function must always return the objectives {self.names}, not {names}")
        scores, failures, successes = zip(*(self._follow(*each, steps) for each in enumerate(objectives)), strict=True)
        failed = np.any(failures, axis=0)
        reached = [met for each, met in zip(objectives, successes, strict=True) if each.kind == "reach"]
        arrived = np.all(reached, axis=0) if reached else np.zeros_like(failed)
        # What had to hold to the end of the episode was not seen through.
        cut_short = halted & ~failed & ~arrived & (steps < self._episode_steps)
        failed |= cut_short
        successes = tuple(
            met & ~(cut_short & (each.kind != "reach")) for each, met in zip(objectives, successes, strict=True)
        )
        reward = np.average(scores, axis=0, weights=[each.weight for each in objectives]) * ~failed
        reward += self._bonus * (arrived & np.all(successes, axis=0))
        return Judgement(reward, failed | arrived | halted, dict(zip(self.names, successes, strict=True)))

    def _follow(self, at: int, objective: Objective, steps: Array) -> tuple[Array, Array, Array]:
        """The objective's score from 0 to 1, whether it has failed for good, and whether it stands as met."""
        kind, region, points = objective.kind, objective.region, _points(objective, len(steps))
        distance = region.distance(points)
        inside = distance == 0
        entered = self.arrays["entered"][at] = inside | (self.arrays["entered"][at] > 0)
        if kind == "avoid":
            return ~inside, inside, ~entered
        if isinstance(region, Intervals) and kind in ("minimize", "maximize"):
            self.arrays["total"][at] += points[0]
            return (
                _merit(kind, points[0], region, distance),
                np.zeros_like(inside),
                _holds(region, self.arrays["total"][at] / steps),
            )
        met = entered if kind == "reach" else inside
        outside = self.arrays["steps_outside"][at] = (self.arrays["steps_outside"][at] + 1) * ~met
        return np.where(met, 1.0, UNREACHED_SCORE / (1 + distance)), outside >= (objective.within or np.inf), met


def _points(objective: Objective, worlds: int) -> Array:
    value, region, name = objective.value, objective.region, objective.name
    parts = [for_all(each, worlds) for each in (value if isinstance(value, list | tuple) else [value])]
    for part in parts:
        if (
            (numbers := as_numbers(part)) is None
            or numbers.shape[:1] != (worlds,)
            or numbers.ndim > 1 + (len(parts) == 1)
        ):
            raise InputError(f"objective {name!r}: expected a value for each of {worlds} worlds, got {describe(part)}")
    points, dimensions = as_points(parts if len(parts) > 1 else parts[0]), region.dimensions
    if len(points) != dimensions or any(
        np.shape(each)[-1:] not in ((), (1,), (worlds,)) for each in vars(region).values()
    ):
        raise InputError(
            f"objective {name!r}: expected {dimensions} number(s) per world, as its region has, got {len(points)}. "
            "In a region an array has a value per world, so write a vector as a list"
        )
    if not np.isfinite(points).all():
        raise InputError(
            f"objective {objective.name!r}: expected finite numbers, got {points[~np.isfinite(points)][0]}"
        )
    return points


def _merit(kind: str, value: Array, region: Intervals, distance: Array) -> Array:
    """One half at the bound to be passed, rising through the range, and below half on either side of it."""
    bound, other = (region.low, region.high) if kind == "maximize" else (region.high, region.low)
    start = np.nan_to_num(np.where(np.isfinite(bound), bound, other)[0], posinf=0, neginf=0)
    gain = np.where(distance > 0, -distance, (value - start) / region.unit()[0] * (1 if kind == "maximize" else -1))
    return 0.5 + 0.5 * gain / (1 + abs(gain))


def _holds(region: Intervals, mean: Array) -> Array:
    return region.distance(mean[None]) < 1e-9  # a sum of equal values need not divide back exactly
