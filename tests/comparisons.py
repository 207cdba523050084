"""Exact comparison of nested results, whether they hold NumPy arrays or tensors."""

import dataclasses

import numpy as np
import torch


def list_arrays(value):
    """Return every array in nested dataclasses and dicts. A tensor on the CPU gives a view of its memory."""
    if isinstance(value, torch.Tensor):
        return [value.numpy(force=True)]
    if isinstance(value, np.ndarray):
        return [value]
    if dataclasses.is_dataclass(value):
        value = vars(value)
    return [array for member in value.values() for array in list_arrays(member)] if isinstance(value, dict) else []


def are_equal(first, second):
    """Whether `first` and `second` hold equal arrays in the same order."""
    return all(np.array_equal(a, b) for a, b in zip(list_arrays(first), list_arrays(second), strict=True))
