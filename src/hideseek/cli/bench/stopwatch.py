"""Timing one function while the program around it runs."""

import time
from collections.abc import Callable
from typing import Any


class Stopwatch:
    """Stands in for a method of one object, and adds up the CPU time spent in it."""

    def __init__(self, owner: object, method: str) -> None:
        self._method: Callable[..., Any] = getattr(owner, method)
        self.seconds, self.calls = 0.0, 0
        setattr(owner, method, self)

    def __call__(self, *arguments: Any) -> Any:
        started = time.process_time()
        result = self._method(*arguments)
        self.seconds += time.process_time() - started
        self.calls += 1
        return result
