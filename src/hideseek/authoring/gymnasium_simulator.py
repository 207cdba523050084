"""Any Gymnasium environment as a simulator."""

import copy
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from types import MappingProxyType
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from hideseek.authoring.channels import Channel, Channels
from hideseek.authoring.episodes import EpisodeBatch, Transition
from hideseek.authoring.references import failure
from hideseek.authoring.simulator import SOLO, Simulation
from hideseek.authoring.specs import FiniteSetSpec, NumericSpec
from hideseek.authoring.validation import require_repeatable
from hideseek.core.errors import InputError


class GymnasiumSimulator:
    """One environment per world. A scenario becomes the `options` of its reset."""

    agents: tuple[str, ...] = SOLO
    settings: list[str] | None = None
    default_action: Mapping[str, float] = MappingProxyType({})
    has_reward = True

    def __init__(self, make: Callable[[], gymnasium.Env[Any, Any]]) -> None:
        self._make = make
        with make() as env:
            name = type(env.unwrapped).__name__
            self._observation_space, self._action_space = env.observation_space, env.action_space
            stated = env.spec.max_episode_steps if env.spec else None
            self.episode_steps = min((each._max_episode_steps for each in _time_limits(env)), default=stated)
        self.labels = (f"{name}.reset()", f"{name}.step()")
        self.observations = _channels(self._observation_space, "observation")
        self.actions = _channels(self._action_space, "action")
        require_repeatable(self)

    @classmethod
    def registered(cls, name: str) -> "GymnasiumSimulator":
        def make() -> gymnasium.Env[Any, Any]:
            try:
                return gymnasium.make(name, disable_env_checker=True)
            except (gymnasium.error.Error, ImportError) as error:
                raise InputError(f"Gymnasium cannot make {name!r}: {error}") from None

        return cls(make)

    def untimed(self) -> "GymnasiumSimulator":
        """For a task with a limit of its own."""

        def lifted(env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
            for each in _time_limits(env):
                each._max_episode_steps = sys.maxsize  # it may lie under other wrappers, and has no public setter
            return env

        return self._with_each(lifted)

    def start(self, worlds: int, seed: int, threads: int) -> Simulation:
        opened = ExitStack()
        return EpisodeBatch(self._with_each(opened.enter_context), worlds, seed, opened.close)

    def begin(self, carried: Any, rng: np.random.Generator, settings: dict[str, Any]) -> tuple[list[Any], Any]:
        try:
            env = self._make() if carried is None else carried
            observation, _ = env.reset(seed=int(rng.integers(2**31)), options=settings or None)
        except Exception as error:
            raise failure(self.labels[0], error) from error
        return [_split(self._observation_space, observation)], env

    def advance(self, carried: Any, actions: list[Any], rng: np.random.Generator) -> Transition:
        try:
            observation, reward, terminated, truncated, _ = carried.step(_join(self._action_space, actions[0]))
        except Exception as error:
            raise failure(self.labels[1], error) from error
        observations = [_split(self._observation_space, observation)]
        return Transition(observations, [reward], bool(terminated), bool(truncated), carried)

    def _with_each(self, prepare: Callable[[Any], Any]) -> "GymnasiumSimulator":
        other = copy.copy(self)
        other._make = lambda: prepare(self._make())
        return other


def _time_limits(env: gymnasium.Env[Any, Any]) -> Iterator[TimeLimit[Any, Any]]:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, TimeLimit):
            yield env
        env = env.env


def _parts(space: spaces.Space[Any]) -> dict[str, spaces.Space[Any]] | None:
    if isinstance(space, spaces.Dict):
        return dict(space.spaces)
    if isinstance(space, spaces.Tuple | spaces.MultiDiscrete) and len(space.shape or "_") == 1:
        return {f"part_{at}": space[at] for at in range(len(space))}
    if isinstance(space, spaces.MultiBinary) and len(space.shape) == 1:
        return {f"part_{at}": spaces.Discrete(2) for at in range(space.shape[0])}
    return None


def _channels(space: spaces.Space[Any], role: str) -> Channels:
    parts = _parts(space)
    return Channels(
        {name: _channel(part, role) for name, part in parts.items()} if parts else _channel(space, role), role
    )


def _channel(space: spaces.Space[Any], role: str) -> Channel:
    if isinstance(space, spaces.Discrete):
        return FiniteSetSpec(range(space.start, space.start + space.n))
    if isinstance(space, spaces.Box) and role == "action":
        return NumericSpec(space.shape, space.low, space.high)
    if isinstance(space, spaces.Box | spaces.MultiBinary) and role == "observation":
        return NumericSpec(space.shape)  # environments often stray past the bounds that they state
    raise InputError(f"the {role} space {space} is not supported; wrap the environment to flatten it")


def _split(space: spaces.Space[Any], value: Any) -> Any:
    if isinstance(space, spaces.Tuple | spaces.MultiDiscrete | spaces.MultiBinary) and _parts(space):
        return {f"part_{at}": each for at, each in enumerate(value)}
    return value


def _join(space: spaces.Space[Any], action: Any) -> Any:
    if isinstance(space, spaces.Box):
        return np.asarray(action if space.dtype is None or space.dtype.kind == "f" else np.round(action), space.dtype)
    if isinstance(space, spaces.Dict):
        return {name: _join(part, action[name]) for name, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_join, space.spaces, action.values()))
    return np.array(list(action.values()), space.dtype) if isinstance(action, dict) else action
