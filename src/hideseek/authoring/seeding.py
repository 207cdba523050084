"""Lending the global random generators to functions that take no `rng`."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

_LOCK = threading.RLock()


@contextmanager
def borrowed_globals() -> Iterator[None]:
    """Whatever is drawn or seeded inside leaves the streams of `numpy.random` and `random` as they were."""
    with _LOCK:
        bits, numpy_state = get_bit_generator(), np.random.get_state(legacy=False)  # noqa: NPY002
        python_state = random.getstate()
        try:
            yield
        finally:
            set_bit_generator(bits)
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


def point_globals_at(rng: np.random.Generator) -> None:
    """Use only inside `borrowed_globals`."""
    set_bit_generator(rng.bit_generator)
    random.seed(rng.bit_generator.random_raw())


@contextmanager
def seeded_by(rng: np.random.Generator) -> Iterator[np.random.Generator]:
    with borrowed_globals():
        point_globals_at(rng)
        yield rng
