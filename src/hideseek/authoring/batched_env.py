"""A function environment whose functions handle many worlds at once."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from hideseek.authoring.function_env import Functions
from hideseek.authoring.seeding import seeded_by
from hideseek.authoring.simulator import Outcome, Scenario, Simulation, checked_flags, checked_numbers, for_all
from hideseek.authoring.specs import describe
from hideseek.core.arrays import Array, Arrays, add_prefix, strip_prefix
from hideseek.core.errors import InputError
from hideseek.core.rng import make_rng


class BatchedFunctionEnv(Functions):
    """As FunctionEnv, but reset takes a count, every value has a row per world, and info is a dict of arrays."""

    reset_arguments = ("count",)

    def start(self, worlds: int, seed: int, threads: int) -> Simulation:
        return _Batch(self, worlds, seed)


class _Batch:
    def __init__(self, env: Functions, worlds: int, seed: int) -> None:
        self._env, self._worlds, self._seed = env, worlds, seed
        self._calls = 0
        self._info: Arrays = {}
        self.observed = np.zeros((worlds, env.observations.width))

    def restart(self, worlds: Array, scenario: Scenario) -> None:
        env, label = self._env, self._env.labels[0]
        with self._seeded() as rng:
            observation, info = env.call_reset(len(worlds), rng=rng, settings=scenario)
        self.observed[worlds] = env.observations.encode(observation, len(worlds), f"{label}, observation")
        info = self._checked(info, len(worlds), label)
        if len(worlds) == self._worlds:
            self._info = info
            return
        for name, values in info.items():
            # Promoted first, or 0.5 written into an entry that began as whole numbers would become 0.
            self._info[name] = self._info[name].astype(np.result_type(self._info[name], values), copy=False)
            self._info[name][worlds] = values

    def step(self, actions: Array) -> Outcome:
        env, count, label = self._env, self._worlds, self._env.labels[1]
        with self._seeded() as rng:
            observation, reward, done, info = env.call_step(env.actions.decode(actions), dict(self._info), rng)
        self.observed = env.observations.encode(observation, count, f"{label}, observation")
        self._info = self._checked(info, count, label)
        reward = checked_numbers(for_all(reward, count), count, f"{label}, reward")
        done = checked_flags(for_all(done, count), count, f"{label}, done")
        return Outcome(reward[:, None], done, np.zeros(count, bool), np.zeros(count, bool))

    def hidden(self) -> Mapping[str, Any]:
        return {name: values.copy() for name, values in self._info.items()}

    def get_state(self) -> Arrays:
        return {"calls": np.array(self._calls), "observed": self.observed.copy()} | add_prefix(
            "info", dict(self.hidden())
        )

    def set_state(self, state: Arrays) -> None:
        self._calls, self.observed = int(state["calls"]), state["observed"].copy()
        self._info = {name: values.copy() for name, values in strip_prefix("info", state).items()}

    def _seeded(self) -> AbstractContextManager[np.random.Generator]:
        self._calls += 1
        return seeded_by(make_rng("batch", self._seed, self._calls))

    def _checked(self, info: Any, count: int, label: str) -> Arrays:
        if not isinstance(info, Mapping) or not all(isinstance(name, str) for name in info):
            raise InputError(f"{label}, info: expected a dict of named arrays, got {describe(info)}")
        if self._info and info.keys() != self._info.keys():
            raise InputError(f"{label}, info: expected the keys {list(self._info)} as before, got {list(info)}")
        checked = {}
        for name, given in info.items():
            checked[name] = values = np.full(count, given) if np.isscalar(given) else np.array(given)
            shape = (count, *self._info.get(name, values).shape[1:])
            if values.dtype.kind not in "biuf" or values.shape != shape:
                raise InputError(f"{label}, info[{name!r}]: expected numbers of shape {shape}, got {describe(given)}")
        return checked
