"""A spec, or a dict of named specs, as the columns of one matrix with a row per world."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hideseek.authoring.specs import FiniteSetSpec, NumericSpec, as_numbers, describe, require_keys
from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.specs import ActionSpec, ContinuousActions, DiscreteActions

Channel = NumericSpec | FiniteSetSpec
Spec = Channel | Mapping[str, Channel]


class Channels:
    def __init__(self, spec: Spec, role: str) -> None:
        """`role` is "observation" or "action", and names a lone spec that has no name."""
        self.is_dict = isinstance(spec, Mapping)
        self.specs = dict(spec) if isinstance(spec, Mapping) else {getattr(spec, "name", "") or role: spec}
        if not self.specs or not all(isinstance(each, Channel) for each in self.specs.values()):
            raise InputError(
                f"the {role} spec must be a NumericSpec, a FiniteSetSpec or a dict of them, not {describe(spec)}"
            )
        edges = np.cumsum([0, *(each.width for each in self.specs.values())]).tolist()
        self.width = edges[-1]
        self._parts = [
            (name, each, slice(first, end))
            for (name, each), first, end in zip(self.specs.items(), edges, edges[1:], strict=False)
        ]

    def encode(self, batch: Any, count: int, label: str) -> Array:
        """Check an array with a row per world, or a dict of such arrays."""
        if not self.is_dict:
            return self._parts[0][1].encode(batch, count, label)
        require_keys(batch, self.specs, label)
        return np.hstack([spec.encode(batch[name], count, f"{label}[{name!r}]") for name, spec, _ in self._parts])

    def encode_each(self, values: list[Any], label: str) -> Array:
        """Check a list with a value per world."""
        if not self.is_dict:
            return self.encode(values, len(values), label)
        for value in values:
            require_keys(value, self.specs, label)
        return self.encode({name: [value[name] for value in values] for name in self.specs}, len(values), label)

    def decode(self, rows: Array) -> Any:
        values = {name: spec.decode(rows[:, columns].copy()) for name, spec, columns in self._parts}
        return values if self.is_dict else values.popitem()[1]

    def each(self, rows: Array) -> list[Any]:
        values = [spec.each(rows[:, columns]) for _, spec, columns in self._parts]
        return (
            [dict(zip(self.specs, own, strict=True)) for own in zip(*values, strict=True)]
            if self.is_dict
            else values[0]
        )

    def named(self, rows: Array) -> dict[str, Array]:
        """Each channel by its name, and each element that has a name of its own."""
        values = {}
        for name, spec, columns in self._parts:
            values[name] = spec.decode(rows[:, columns].copy())
            if isinstance(spec, NumericSpec) and spec.fields:
                values |= dict(zip(spec.fields, rows[:, columns].T.copy(), strict=True))
        return values

    def features(self, rows: Array) -> Array:
        """What a network reads: the numbers, with each finite set one-hot."""
        return np.hstack([spec.features(rows[:, columns]) for _, spec, columns in self._parts], dtype=np.float32)

    @property
    def feature_names(self) -> list[str]:
        return [
            f"{name}/{part}"
            for name, spec in self.specs.items()
            for part in (
                range(len(spec.elements)) if isinstance(spec, FiniteSetSpec) else spec.fields or range(spec.width)
            )
        ]

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return np.hstack([spec.sample(rng, count) for spec in self.specs.values()])

    def as_actions(self) -> ActionSpec:
        """Several choices if all channels are finite. Otherwise a finite one is a number that rounds to an index."""
        finite = [spec for spec in self.specs.values() if isinstance(spec, FiniteSetSpec)]
        if len(finite) == len(self.specs):
            return DiscreteActions(tuple(len(spec.elements) for spec in finite))
        low: list[float] = []
        high: list[float] = []
        for name, spec in self.specs.items():
            if isinstance(spec, NumericSpec) and not spec.is_bounded:
                raise InputError(f"to be learned, {name!r} needs a finite lower and upper limit")
            low += spec.lower.ravel().tolist() if isinstance(spec, NumericSpec) else [-0.5]
            high += spec.upper.ravel().tolist() if isinstance(spec, NumericSpec) else [len(spec.elements) - 0.5]
        return ContinuousActions(tuple(low), tuple(high))

    def from_actions(self, actions: Any, shape: tuple[int, ...]) -> Array:
        """Check actions of shape (*shape, choices) in the form of `as_actions`, and return them as rows."""
        numbers = as_numbers(actions)
        if numbers is None or numbers.shape != (*shape, self.width):
            raise InputError(f"actions must be numbers of shape {(*shape, self.width)}, not {describe(actions)}")
        rows = numbers.reshape(-1, self.width)
        rounds = any(isinstance(spec, NumericSpec) for spec in self.specs.values())
        for name, spec, columns in self._parts:
            if isinstance(spec, NumericSpec):
                spec.encode(spec.decode(rows[:, columns]), len(rows), name)
                continue
            given, last = rows[:, columns], len(spec.elements) - 1
            indices = given.round().clip(0, last)
            if not (allowed := abs(given - indices) <= 0.5 * rounds).all():
                raise InputError(f"{name}: expected an index from 0 to {last}, got {given[~allowed][0]:g}")
            rows[:, columns] = indices
        return rows
