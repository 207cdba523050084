"""A single-agent task as a Gymnasium environment, alone or as a vector."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.host_env import HostEnv, Observation
from hideseek.envs.wrappers.spaces import build_action_space, build_observation_space, parse_action, select_observation

ONLY_AGENT = np.s_[:, 0]


class TaskGym(gymnasium.Env[Any, Any]):
    """The last step's info holds the episode's statistics."""

    def __init__(self, env: HostEnv) -> None:
        _require_one_agent(env)
        self._env = env
        self.observation_space, self.action_space = (
            build_observation_space(env.spec.actor),
            build_action_space(env.spec.actions),
        )
        self._playing = False
        self._next: Observation | None = None  # the batch begins an episode as soon as one ends

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        _refuse_options(options)
        super().reset(seed=seed)
        if seed is not None:
            self._env.reseed(seed)
        observation = self._next if self._next and seed is None else self._env.reset()
        self._playing, self._next = True, None
        return select_observation(observation.actor, (0, 0)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise InputError("no episode is running; call reset() first")
        step = self._env.step(parse_action(action, self._env.spec.actions)[None, None])
        observation, info = step.observation, {}
        if step.ended is not None:
            self._playing, self._next, observation = False, step.observation, step.ended.observation
            info = {name: float(values[0]) for name, values in step.ended.statistics.items()}
        ending = bool(step.terminated[0]), bool(step.truncated[0])
        return select_observation(observation.actor, (0, 0)), float(step.reward[0, 0]), *ending, info

    def close(self) -> None:
        self._playing, self._next = False, None
        self._env.close()


class TaskVector(VectorEnv[Any, Any, Any]):
    """A world that ends restarts in the same step, and info has its "final_obs" and "final_info"."""

    def __init__(self, env: HostEnv) -> None:
        self._env, self.num_envs = env, env.worlds
        _require_one_agent(env)
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = build_observation_space(env.spec.actor)
        self.single_action_space = build_action_space(env.spec.actions)
        self.observation_space = batch_space(self.single_observation_space, env.worlds)
        self.action_space = batch_space(self.single_action_space, env.worlds)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        _refuse_options(options)
        super().reset(seed=seed)
        if seed is not None:
            self._env.reseed(seed)
        return select_observation(self._env.reset().actor, ONLY_AGENT), {}

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        step = self._env.step(parse_action(actions, self._env.spec.actions, self.num_envs)[:, None])
        info: dict[str, Any] = {}
        if step.ended is not None:
            for row, world in enumerate(step.ended.worlds):
                statistics = {name: float(values[row]) for name, values in step.ended.statistics.items()}
                last = select_observation(step.ended.observation.actor, (row, 0))
                self._add_info(info, {"final_obs": last, "final_info": statistics}, world)
        observation = select_observation(step.observation.actor, ONLY_AGENT)
        return observation, step.reward[ONLY_AGENT], step.terminated, step.truncated, info

    def close(self, **_: Any) -> None:
        self._env.close()
        self.closed = True


def _require_one_agent(env: HostEnv) -> None:
    if env.spec.agents > 1:
        raise InputError("Gymnasium is for one agent; use hideseek.parallel_env for several")


def _refuse_options(options: dict[str, Any] | None) -> None:
    if options:
        raise InputError("reset takes no options; a lesson's scenario sets how episodes start")
