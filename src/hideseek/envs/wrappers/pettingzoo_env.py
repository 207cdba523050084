"""One world of a game or a task as a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from hideseek.core.arrays import Array
from hideseek.core.errors import InputError
from hideseek.core.host_env import HostEnv, Observation
from hideseek.envs.wrappers.spaces import build_action_space, build_observation_space, parse_action, select_observation


class ParallelGame(ParallelEnv):
    """The last step's infos hold the episode's statistics."""

    render_mode = None

    def __init__(self, env: HostEnv, name: str, agents: list[str]) -> None:
        if env.worlds != 1:
            raise InputError("a PettingZoo environment is one world; use hideseek.make for a batch")
        self._env = env
        self.metadata = {"name": f"hideseek_{name}", "render_modes": []}
        self.possible_agents = agents
        self._slot = {agent: slot for slot, agent in enumerate(agents)}
        self.observation_spaces = {agent: build_observation_space(env.spec.actor) for agent in agents}
        self.action_spaces = {agent: build_action_space(env.spec.actions) for agent in agents}
        self.agents: list[str] = []
        self._next: Observation | None = None  # the batch begins an episode as soon as one ends

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._env.reseed(seed)
        observation, self._next = self._next if self._next and seed is None else self._env.reset(), None
        self.agents = [agent for agent, slot in self._slot.items() if observation.present[0, slot]]
        return self._split_by_agent(observation), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Array]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise InputError("no episode is running; call reset() first")
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict by agent name, not a {type(actions).__name__}")
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise InputError(f"each agent needs an action; check {', '.join(missing)}")
        spec = self._env.spec.actions
        idle = np.zeros(spec.choices, int)
        chosen = [parse_action(actions[agent], spec) if agent in self.agents else idle for agent in self._slot]
        step = self._env.step(np.array([chosen]))

        info: dict[str, float] = {}
        if step.ended is not None:
            info = {"unstable": bool(step.unstable[0])}
            info |= {name: float(values[0]) for name, values in step.ended.statistics.items()}
        result = (
            self._split_by_agent(step.observation if step.ended is None else step.ended.observation),
            {agent: float(step.reward[0, self._slot[agent]]) for agent in self.agents},
            dict.fromkeys(self.agents, bool(step.terminated[0])),
            dict.fromkeys(self.agents, bool(step.truncated[0])),
            {agent: dict(info) for agent in self.agents},
        )
        if step.ended is not None:
            self.agents, self._next = [], step.observation
        return result

    def close(self) -> None:
        self.agents, self._next = [], None
        self._env.close()

    def _split_by_agent(self, observation: Observation) -> dict[str, Any]:
        return {agent: select_observation(observation.actor, (0, self._slot[agent])) for agent in self.agents}
