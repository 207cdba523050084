"""Inkling's types. They are structural: two that allow the same values are the same."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hideseek.authoring.specs import slack

MOST_NUMBERS = 4096  # in one value
DEEPEST_TYPE = 16
WHOLE_TOLERANCE = 1e-9
TIDY_DIGITS = 6  # beyond the step's first


@dataclass(frozen=True)
class Number:
    """Any of `members` if it has them, and otherwise a range, perhaps in steps from its low end."""

    low: float = -math.inf
    high: float = math.inf
    step: float | None = None
    members: tuple[float, ...] | None = None
    names: tuple[str, ...] = field(default=(), compare=False)
    size, depth = 1, 0

    @classmethod
    def of(cls, *members: float, names: tuple[str, ...] = ()) -> "Number":
        return cls(min(members), max(members), members=members, names=names)

    @classmethod
    def stepped(cls, low: float, high: float, step: float) -> "Number":
        steps = math.floor((high - low) / step + WHOLE_TOLERANCE)
        return cls(low, min(high, low + steps * step), step)

    @property
    def count(self) -> float:
        """How many values it allows."""
        if self.members is not None:
            return len(self.members)
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    def nearest(self, values: Any) -> Any:
        """The closest values of the range. Three steps of 0.1 are the 0.3 that a program would compare them with."""
        if self.step:
            origin = math.remainder(self.low, self.step)
            values = origin + np.round((values - origin) / self.step) * self.step
            tidy = np.round(values, min(TIDY_DIGITS - math.floor(math.log10(self.step)), 300)) + 0.0
            values = np.where(abs(tidy - values) <= 1e-13 * (abs(values) + self.step), tidy, values)
        return np.clip(values, self.low, self.high)

    def values(self) -> list[float]:
        return list(self.members or self.nearest(self.low + np.arange(self.count) * (self.step or 0)).tolist())

    def allows(self, value: float) -> bool:
        if self.members is not None:
            return any(abs(value - member) <= slack(member) for member in self.members)
        if not self.low - slack(self.low) <= value <= self.high + slack(self.high):
            return False
        if not self.step:
            return True
        origin = math.remainder(self.low, self.step)  # near 0, where a 64-bit range has not lost its fractions
        return abs(math.remainder(value - origin, self.step)) <= slack(self.step)

    def covers(self, other: "Number") -> bool:
        if other.count <= MOST_NUMBERS:
            return all(map(self.allows, other.values()))
        if self.members is not None or not (self.low <= other.low and other.high <= self.high):
            return False
        return not self.step or bool(other.step and self.allows(other.low) and self.allows(other.low + other.step))

    def joined(self, other: "Number") -> "Number":
        if self.covers(other) or other.covers(self):
            return self if self.covers(other) else other
        if self.count + other.count <= MOST_NUMBERS:
            return Number.of(*sorted({*self.values(), *other.values()}))
        return Number(min(self.low, other.low), max(self.high, other.high))

    def __str__(self) -> str:
        if self.members is not None:
            return f"number<{', '.join(f'{each:g}' for each in self.members)}>"
        if self == ANY_NUMBER:
            return "number"
        return f"number<{self.low:g} .. {self.high:g}{f' step {self.step:g}' if self.step else ''}>"


@dataclass(frozen=True)
class Text:
    members: tuple[str, ...] | None = None
    names: tuple[str, ...] = field(default=(), compare=False)
    size, depth = 1, 0

    def covers(self, other: "Text") -> bool:
        return self.members is None or (other.members is not None and set(other.members) <= set(self.members))

    def joined(self, other: "Text") -> "Text":
        return Text(tuple(dict.fromkeys(self.members + other.members)) if self.members and other.members else None)

    def __str__(self) -> str:
        return f"string<{', '.join(map(repr, self.members))}>" if self.members else "string"


@dataclass(frozen=True)
class Sequence:
    """An array. Its elements may differ in their constraints, as those of a constant do."""

    elements: tuple["Type", ...]

    @cached_property
    def size(self) -> int:
        return sum(each.size for each in self.elements)

    @cached_property
    def depth(self) -> int:
        return 1 + max(each.depth for each in self.elements)

    def __str__(self) -> str:
        inner, sizes = self, ""
        while isinstance(inner.elements[0], Sequence):
            inner, sizes = inner.elements[0], f"{sizes}[{len(inner.elements)}]"
        return f"{inner.elements[0]}{sizes}[{len(inner.elements)}]"


@dataclass(frozen=True)
class Structure:
    fields: dict[str, "Type"]

    @cached_property
    def size(self) -> int:
        return max(1, sum(each.size for each in self.fields.values()))

    @cached_property
    def depth(self) -> int:
        return 1 + max((each.depth for each in self.fields.values()), default=0)

    def __str__(self) -> str:
        return "{" + ", ".join(f"{name}: {each}" for name, each in self.fields.items()) + "}"


Type = Number | Text | Sequence | Structure
Key = tuple[str | int, ...]  # the fields and indices that lead to a part of a value

ANY_NUMBER, BOOL = Number(), Number.of(0, 1)
NUMBER_TYPES = {"Bool": BOOL, "Float32": ANY_NUMBER, "Float64": ANY_NUMBER}
for bits in (8, 16, 32, 64):
    NUMBER_TYPES[f"Int{bits}"] = Number(-(2.0 ** (bits - 1)), 2.0 ** (bits - 1) - 1, 1)
    NUMBER_TYPES[f"UInt{bits}"] = Number(0, 2.0**bits - 1, 1)


def leaves(kind: Type, key: Key = ()) -> dict[Key, Number | Text]:
    if isinstance(kind, Number | Text):
        return {key: kind}
    inner = kind.fields.items() if isinstance(kind, Structure) else enumerate(kind.elements)
    return {own: leaf for name, part in inner for own, leaf in leaves(part, (*key, name)).items()}


def spelled(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")
