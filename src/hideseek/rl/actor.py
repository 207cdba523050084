"""Policies acting in a batch of worlds, each agent with its own hidden state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from hideseek.core.vector_env import VectorEnv
from hideseek.rl.executor import should_process
from hideseek.rl.models.networks import Policy


@dataclass(frozen=True)
class PolicyAssignment:
    """A policy that plays a range of agents in a range of worlds."""

    policy: Policy
    worlds: slice
    agents: slice

    @property
    def index(self) -> tuple[slice, slice]:
        """Selects these agents from a tensor (worlds, agents, ...)."""
        return self.worlds, self.agents


class PolicyOutput(NamedTuple):
    """What PPO needs of a step's actions."""

    raw_actions: Tensor  # (worlds, agents, choices), in the action head's own form
    log_probabilities: Tensor  # (worlds, agents)


class MultiAgentActor:
    """Writes the actions of `env`. All its tensors are updated in place."""

    def __init__(self, env: VectorEnv, state_size: int, dtype: torch.dtype) -> None:
        self._buffers, shape = env.buffers, (env.worlds, env.spec.agents)
        self.hidden_state = torch.zeros(*shape, state_size, dtype=dtype, device=env.device)
        self.hidden_state_mask = torch.zeros(shape, dtype=torch.bool, device=env.device)  # false: clear it first

    @torch.no_grad()
    def act(
        self, assignments: Sequence[PolicyAssignment], actor_obs: Tensor, noise: Tensor, out: PolicyOutput | None = None
    ) -> None:
        """Sample actions for `actor_obs`, the current observation, by `noise` (worlds, agents, choices) in [0, 1)."""
        observation = self._buffers.observation
        for assignment in assignments:
            index, policy = assignment.index, assignment.policy
            observing = (observation.present if policy.watches_while_waiting else observation.acting)[index]
            if should_process(observing):
                rows, state = actor_obs[index].flatten(0, 1), self.hidden_state[index].flatten(0, 1)
                features, state = policy(rows[None], state, self.hidden_state_mask[index].flatten()[None])
                raw_actions, log_probabilities = policy.head.sample(features, noise[index].flatten(0, 1))
                self.hidden_state[index] = state.unflatten(0, observing.shape)
                self._buffers.actions[index] = policy.head.to_actions(raw_actions).unflatten(0, observing.shape)
                if out:
                    out.raw_actions[index] = raw_actions.unflatten(0, observing.shape)
                    out.log_probabilities[index] = log_probabilities.view(observing.shape)
            self.hidden_state_mask[index] = observing

    def reset_hidden_state(self) -> None:
        """After a step, clear the hidden state of the worlds whose episodes ended."""
        self.hidden_state_mask.masked_fill_(self._buffers.done[:, None], False)
