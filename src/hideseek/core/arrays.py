"""Type aliases for NumPy arrays, and helpers for dicts of named arrays."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Value = TypeVar("Value")


def add_prefix(prefix: str, values: dict[str, Value]) -> dict[str, Value]:
    """Return `values` with each key changed to "<prefix>/<key>"."""
    return {f"{prefix}/{name}": value for name, value in values.items()}


def strip_prefix(prefix: str, values: dict[str, Value]) -> dict[str, Value]:
    """Return the entries whose keys start with "<prefix>/", without it. The inverse of `add_prefix`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): value for name, value in values.items() if name.startswith(start)}


def to_columns(records: Array) -> Arrays:
    """Copy each field of a structured array into an array of its own."""
    return {name: records[name].copy() for name in records.dtype.names or ()}


def from_columns(columns: Arrays, dtype: np.dtype[Any]) -> Array:
    """Build a structured array of `dtype` from one array per field. The inverse of `to_columns`."""
    names = dtype.names or ()
    records = np.zeros(columns[names[0]].shape, dtype)
    for name in names:
        records[name] = columns[name]
    return records
