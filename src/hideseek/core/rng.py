"""Random streams named by purpose, so that no two coincide and none has state to save."""

import zlib

import numpy as np


def make_rng(purpose: str, *key: int) -> np.random.Generator:
    """Return a generator determined by `purpose` and `key`. Changing a `purpose` string changes stored results."""
    # NumPy pads a short key with zeros, so the length is part of it.
    return np.random.default_rng([zlib.crc32(purpose.encode()), len(key), *key])


def derive_seed(purpose: str, *key: int) -> int:
    """Return a 63-bit seed determined by `purpose` and `key`."""
    return int(make_rng(purpose, *key).integers(2**63))
