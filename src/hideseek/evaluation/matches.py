"""Policies playing one episode in each world."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hideseek.core.arrays import Array
from hideseek.core.vector_env import VectorEnv
from hideseek.rl.actor import MultiAgentActor, PolicyAssignment
from hideseek.rl.models.networks import Policy, choose_dtype, copy_as


class EvaluationActor(MultiAgentActor):
    """Plays each team of `env` by a copy of its policy in `dtype`, with sampling noise from `rng`."""

    def __init__(
        self, env: VectorEnv, policies: dict[str, Policy], rng: np.random.Generator, dtype: torch.dtype
    ) -> None:
        super().__init__(env, max(policy.memory.state_size for policy in policies.values()), dtype)
        self._rng = rng
        self._assignments = [
            PolicyAssignment(copy_as(policies[team], dtype).to(env.device), slice(None), slots)
            for team, slots in env.spec.teams.items()
        ]

    @torch.inference_mode()
    def sample_actions(self) -> None:
        """Write the environment's actions for its current observation."""
        noise = torch.from_numpy(self._rng.random(self._buffers.actions.shape, np.float32))
        actor_obs = self._buffers.observation.actor.to(self.hidden_state.dtype)
        self.act(self._assignments, actor_obs, noise.to(actor_obs.device))


def play_episodes(
    env: VectorEnv, policies: dict[str, Policy], rng: np.random.Generator, alter: Callable[[Tensor], None] | None = None
) -> pd.DataFrame:
    """Reset `env`, and return a float64 row of statistics for each world's first episode: NaN if it became unstable.

    `policies` has a policy for each team. `alter` modifies the actions in place before each step.
    """
    actor = EvaluationActor(env, policies, rng, choose_dtype("auto", env.spec, env.device))
    buffers = env.buffers
    columns: dict[str, Array] = defaultdict(lambda: np.full(env.worlds, np.nan))
    is_running = np.ones(env.worlds, bool)
    env.reset()
    while is_running.any():
        actor.sample_actions()
        if alter:
            alter(buffers.actions)
        env.step()
        actor.reset_hidden_state()
        done = is_running & buffers.done.numpy(force=True)
        if done.any():
            is_valid = done & ~buffers.unstable.numpy(force=True)
            for name, values in buffers.statistics.items():
                columns[name][is_valid] = values.numpy(force=True)[is_valid]
            is_running &= ~done
    return pd.DataFrame(columns)
