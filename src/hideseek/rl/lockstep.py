"""Rank 0 keeps the run's files and decides what happens next. The other ranks repeat its calls."""

import numpy as np

from hideseek.core.arrays import Arrays, add_prefix, strip_prefix
from hideseek.rl.runner import Runner

STOP = "stop"


class PrimaryRunner(Runner):
    """Rank 0's runner, which broadcasts each call before it makes it."""

    def run_iteration(self) -> dict[str, float]:
        """Run an iteration on every rank."""
        self._broadcast_call("run_iteration")
        return super().run_iteration()

    def get_state(self) -> Arrays:
        """Gather the state of every rank."""
        self._broadcast_call("get_state")
        return super().get_state()

    def set_state(self, state: Arrays) -> None:
        """Load `state` on every rank."""
        self._broadcast_call("set_state", state)
        super().set_state(state)

    def set_learned_state(self, state: Arrays) -> None:
        """Load the networks and past opponents of `state` on every rank."""
        self._broadcast_call("set_learned_state", state)
        super().set_learned_state(state)

    def stop_workers(self) -> None:
        """Make `run_worker` return on the other ranks."""
        self._broadcast_call(STOP)

    def _broadcast_call(self, method: str, state: Arrays | None = None) -> None:
        self.group.broadcast({method: np.zeros(1)} | add_prefix("state", state or {}))


def run_worker(runner: Runner) -> None:
    """Repeat the calls of rank 0's `PrimaryRunner` until it stops."""
    while STOP not in (call := runner.group.broadcast({})):
        if "run_iteration" in call:
            runner.run_iteration()
        elif "get_state" in call:
            runner.get_state()
        elif "set_state" in call:
            runner.set_state(strip_prefix("state", call))
        else:
            runner.set_learned_state(strip_prefix("state", call))
