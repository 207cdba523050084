"""A Numba decorator whose disk cache is invalidated by a change to any file of this package."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _hash_package_sources() -> str:
    paths = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class _PackageCache(FunctionCache):
    """Numba checks only a function's own file, so a constant or callee changed in another would leave stale code."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), _hash_package_sources())


def jit(function: Function) -> Function:
    """Compile `function` in nopython mode on its first call, and cache the machine code on disk."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _PackageCache(function)
    return dispatcher
