"""What an observation or an action may be. Each spec encodes a batch of its values as rows of floats."""

import math
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError, require_integer

MOST_NUMBERS = 65_536
MOST_ELEMENTS = 4096
# Lets 0.1 + 0.2 match 0.3, and a limit survive rounding to float32.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 2e-7, 1e-12


def as_numbers(given: Any) -> Array | None:
    """A float copy, or None for anything but a regular array of real numbers."""
    try:
        array = np.asarray(given)
    except ValueError:
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def describe(value: Any) -> str:
    numbers = as_numbers(value)
    if numbers is not None and numbers.ndim:
        return f"an array of shape {numbers.shape}"
    return reprlib.repr(value.tolist() if isinstance(value, np.generic | np.ndarray) else value)


def require_keys(value: Any, keys: Collection[str], label: str, every: bool = True) -> None:
    if not isinstance(value, Mapping) or not (set(value) == set(keys) if every else set(value) <= set(keys)):
        got = f"the keys {list(value)}" if isinstance(value, Mapping) else describe(value)
        raise InputError(f"{label}: expected a dict with {'' if every else 'any of '}the keys {list(keys)}, got {got}")


def slack(values: Any) -> Any:
    return ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * abs(values)


class NumericSpec:
    """Finite numbers of one shape, within optional limits. `fields` names the elements of a vector."""

    def __init__(
        self,
        shape: int | Iterable[int] = (),
        lower: Any = -math.inf,
        upper: Any = math.inf,
        name: str = "",
        description: str = "",
        fields: Iterable[str] = (),
    ) -> None:
        self.shape = tuple(shape) if isinstance(shape, Iterable) else (shape,)
        for size in self.shape:
            require_integer("each size in a NumericSpec's shape", size, minimum=1)
        self.width = math.prod(self.shape)
        if self.width > MOST_NUMBERS:
            raise InputError(f"a NumericSpec holds at most {MOST_NUMBERS:,} numbers, not shape {self.shape}")
        self.lower, self.upper = self._limit("lower", lower), self._limit("upper", upper)
        if (self.lower > self.upper).any():
            raise InputError(f"a NumericSpec's lower limit {lower} is above its upper limit {upper}")
        self.name, self.description = name, description
        self.fields = tuple(fields.split() if isinstance(fields, str) else fields)
        if self.fields and not len(set(self.fields)) == len(self.fields) == self.width:
            raise InputError(f"fields must give {self.width} different names, one per number, not {self.fields}")
        largest = np.finfo(np.float32).max  # which also keeps out infinities
        self.least = np.maximum(self.lower - slack(np.nan_to_num(self.lower, posinf=0, neginf=0)), -largest).ravel()
        self.most = np.minimum(self.upper + slack(np.nan_to_num(self.upper, posinf=0, neginf=0)), largest).ravel()

    def __repr__(self) -> str:
        return f"NumericSpec({self.shape})"

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite([self.lower, self.upper]).all())

    def encode(self, values: Any, count: int, label: str) -> Array:
        """Check `count` values, given as a list or as one array."""
        numbers = as_numbers(values)
        if numbers is None or numbers.shape[:1] != (count,) or not self._fits(numbers.shape[1:]):
            if isinstance(values, list) and len(values) == count:
                odd = (each for each in values if (own := as_numbers(each)) is None or own.shape != self.shape)
                raise InputError(f"{label}: expected {_shaped(self.shape)}, got {describe(next(odd))}")
            raise InputError(f"{label}: expected {_shaped((count, *self.shape))}, got {describe(values)}")
        rows = numbers.reshape(count, self.width)
        allowed = (rows >= self.least) & (rows <= self.most)
        if not allowed.all():
            row, column = np.argwhere(~allowed)[0]
            low, high = self.lower.flat[column], self.upper.flat[column]
            expected = "a finite number" if low == -math.inf == -high else f"a number from {low:g} to {high:g}"
            raise InputError(f"{label}{self._element(column)}: expected {expected}, got {rows[row, column]:.9g}")
        return rows

    def decode(self, rows: Array) -> Array:
        return rows.reshape(len(rows), *self.shape)

    def each(self, rows: Array) -> list[Any]:
        return list(self.decode(rows).copy()) if self.shape else rows[:, 0].tolist()

    def features(self, rows: Array) -> Array:
        return rows

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        lower, upper = self.lower.ravel(), self.upper.ravel()
        low = np.where(np.isfinite(lower), lower, np.minimum(upper, 1) - 2)
        return rng.uniform(low, np.where(np.isfinite(upper), upper, np.maximum(low, -1) + 2), (count, self.width))

    def _fits(self, shape: tuple[int, ...]) -> bool:
        return shape == self.shape or (self.width == 1 and math.prod(shape) == 1)

    def _element(self, column: int) -> str:
        if self.fields:
            return f", field {self.fields[column]!r}"
        return f", element {[int(at) for at in np.unravel_index(column, self.shape)]}" if self.width > 1 else ""

    def _limit(self, which: str, given: Any) -> Array:
        numbers = as_numbers(given)
        if numbers is None or np.isnan(numbers).any() or numbers.size not in (1, self.width):
            raise InputError(f"{which} must be a number or {_shaped(self.shape)}, not {describe(given)}")
        return np.full(self.shape, numbers.item()) if numbers.size == 1 else numbers.reshape(self.shape)


class FiniteSetSpec:
    """One of the listed elements: numbers, vectors of one length, or anything that compares with ==."""

    width = 1  # an element is encoded as its index

    def __init__(self, elements: Iterable[Any], name: str = "", description: str = "") -> None:
        if isinstance(elements, str | set | frozenset | Mapping) or not isinstance(elements, Iterable):
            raise InputError(f"a FiniteSetSpec needs its elements in order, as in a list, not {describe(elements)}")
        listed: Sequence[Any] = elements if isinstance(elements, range) else list(elements)
        if not 1 <= len(listed) <= MOST_ELEMENTS:
            raise InputError(f"a FiniteSetSpec holds 1 to {MOST_ELEMENTS:,} elements, not {len(listed):,}")
        self.elements, self.name, self.description = list(listed), name, description
        self.numbers = as_numbers(self.elements)
        self._table = np.array(self.elements) if self.numbers is not None else np.fromiter(self.elements, object)
        indices = self.encode(self.elements, len(self.elements), "a FiniteSetSpec's elements")[:, 0]
        if (repeats := np.flatnonzero(indices != np.arange(len(indices)))).size:
            raise InputError(f"a FiniteSetSpec lists {reprlib.repr(self.elements[repeats[0]])} twice")

    def __repr__(self) -> str:
        return f"FiniteSetSpec({self._listed()})"

    def encode(self, values: Any, count: int, label: str) -> Array:
        if not isinstance(values, list | np.ndarray) or getattr(values, "ndim", 1) == 0 or len(values) != count:
            raise InputError(f"{label}: expected {count} values, one per world, got {describe(values)}")
        indices = self._indices(values)
        if (indices < 0).any():
            odd = next(each for each in values if self._indices([each])[0] < 0)
            odd = odd.tolist() if isinstance(odd, np.generic | np.ndarray) else odd
            raise InputError(f"{label}: expected one of {self._listed()}, got {reprlib.repr(odd)}")
        return indices[:, None].astype(float)

    def decode(self, rows: Array) -> Array:
        return self._table[rows[:, 0].astype(np.intp)]

    def each(self, rows: Array) -> list[Any]:
        return [self.elements[int(index)] for index in rows[:, 0].tolist()]

    def features(self, rows: Array) -> Array:
        return rows == np.arange(len(self.elements))

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return rng.integers(len(self.elements), size=(count, 1)).astype(float)

    def _indices(self, values: Any) -> Array:
        """-1 for a value that is no element."""
        if self.numbers is None:
            found = ((at for at, own in enumerate(self.elements) if np.all(own == each)) for each in values)
            return np.array([next(matches, -1) for matches in found])
        table, numbers = self.numbers.reshape(len(self.elements), -1), as_numbers(values)
        if numbers is None or numbers.size != len(values) * table.shape[1]:
            return np.full(len(values), -1)
        rows = numbers.reshape(len(values), -1)
        nearest = abs(rows[:, None] - table).max(axis=-1).argmin(axis=1)
        return np.where((abs(rows - table[nearest]) <= slack(table[nearest])).all(axis=1), nearest, -1)

    def _listed(self) -> str:
        return reprlib.repr(self.elements if self.numbers is None else self._table.tolist())


def _shaped(shape: tuple[int, ...]) -> str:
    return f"numbers of shape {shape}" if shape else "a number"
