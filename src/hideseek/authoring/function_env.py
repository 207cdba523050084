"""Environments made of a step and a reset function."""

import random
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from hideseek.authoring.calling import UserFunction
from hideseek.authoring.channels import Channels, Spec
from hideseek.authoring.episodes import EpisodeBatch, Transition
from hideseek.authoring.simulator import SOLO, Simulation, checked_flags, checked_numbers
from hideseek.authoring.specs import describe, require_keys
from hideseek.authoring.validation import require_repeatable
from hideseek.core.errors import InputError, require_integer

RESET_RESULTS = ("observation", "info")
STEP_RESULTS = ("observation", "reward", "done", "info")


class Functions:
    """The specs and functions of any function environment, as `Simulator` wants them."""

    agents: tuple[str, ...] = SOLO
    episode_steps: int | None = None
    default_action: Mapping[str, float] = MappingProxyType({})
    has_reward = True
    reset_arguments: tuple[str, ...] = ()

    def __init__(self, observation_spec: Spec, action_spec: Spec, step: Any, reset: Any) -> None:
        self.observations, self.actions = Channels(observation_spec, "observation"), Channels(action_spec, "action")
        self.step_function = UserFunction("step", step, ("action", "info"))
        self.reset_function = UserFunction("reset", reset, self.reset_arguments)
        self.settings = self.reset_function.keywords
        self.labels = (self.reset_function.label, self.step_function.label)
        require_repeatable(self)

    def start(self, worlds: int, seed: int, threads: int) -> Simulation:
        raise NotImplementedError

    def call_reset(self, *arguments: Any, rng: np.random.Generator, settings: dict[str, Any]) -> tuple[Any, ...]:
        return self.reset_function.unpack(self.reset_function(*arguments, rng=rng, keywords=settings), RESET_RESULTS)

    def call_step(self, action: Any, info: Any, rng: np.random.Generator) -> tuple[Any, ...]:
        return self.step_function.unpack(self.step_function(action, info, rng=rng), STEP_RESULTS)


class FunctionEnv(Functions):
    """reset() gives (observation, info), and step(action, info) gives (observation, reward, done, info)."""

    _rng: np.random.Generator | None = None
    info: Any = None

    def reset(self, seed: int | None = None, **settings: Any) -> Any:
        """Begin an episode and return its first observation. A seed also seeds `numpy.random` and `random`."""
        if seed is not None:
            require_integer("seed", seed, minimum=0)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            random.seed(int(seed))
        rng = self._rng if seed is None and self._rng else np.random.default_rng(seed)
        observation, info = self.call_reset(rng=rng, settings=settings)
        label = f"{self.labels[0]}, observation"
        self.observations.encode_each(self._by_agent(observation, label), label)
        self._rng, self.info = rng, info
        return observation

    def step(self, action: Any) -> tuple[Any, ...]:
        if self._rng is None:
            raise InputError("call reset() first")
        elements = self.actions.each(self.actions.encode_each(self._by_agent(action, "action"), "action"))
        results = self.call_step(self._joined(elements), self.info, self._rng)
        transition, label = self._transition(results), self.labels[1]
        self.observations.encode_each(transition.observations, f"{label}, observation")
        checked_numbers(transition.rewards, len(self.agents), f"{label}, reward")
        checked_flags([transition.terminated], 1, f"{label}, done")
        self.info = transition.carried
        return results

    def start(self, worlds: int, seed: int, threads: int) -> Simulation:
        return EpisodeBatch(self, worlds, seed)

    def begin(self, carried: Any, rng: np.random.Generator, settings: dict[str, Any]) -> tuple[list[Any], Any]:
        observation, info = self.call_reset(rng=rng, settings=settings)
        return self._by_agent(observation, f"{self.labels[0]}, observation"), info

    def advance(self, carried: Any, actions: list[Any], rng: np.random.Generator) -> Transition:
        return self._transition(self.call_step(self._joined(actions), carried, rng))

    def _transition(self, results: tuple[Any, ...]) -> Transition:
        observation, reward, done, info = results
        label = self.labels[1]
        return Transition(self._by_agent(observation, label), self._by_agent(reward, label), done, False, info)

    def _by_agent(self, value: Any, label: str) -> list[Any]:
        return [value]

    def _joined(self, actions: list[Any]) -> Any:
        return actions[0]


class MultiAgentFunctionEnv(FunctionEnv):
    """Observations, actions and rewards are dicts by agent. The agents share the two specs, and `done`."""

    def __init__(self, observation_spec: Spec, action_spec: Spec, step: Any, reset: Any, agents: Iterable[str]) -> None:
        self.agents = tuple(agents) if isinstance(agents, list | tuple) else ()
        usable = {name for name in self.agents if isinstance(name, str) and name.isidentifier()} - {"critic", "shared"}
        if not 0 < len(usable) == len(self.agents):
            raise InputError(
                f"agents must list different names made of letters, digits and '_', other than 'critic' and "
                f"'shared', not {describe(agents)}"
            )
        super().__init__(observation_spec, action_spec, step, reset)

    def _by_agent(self, value: Any, label: str) -> list[Any]:
        require_keys(value, self.agents, label)
        return [value[agent] for agent in self.agents]

    def _joined(self, actions: list[Any]) -> Any:
        return dict(zip(self.agents, actions, strict=True))
