"""The experience of one rollout."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hideseek.config.learning import PPOConfig
from hideseek.core.specs import EnvSpec


@dataclass(frozen=True)
class RolloutStorage:
    """Tensors of shape (steps, worlds, agents, ...) unless noted. Each rollout overwrites them in place."""

    actor_obs: Tensor
    critic_obs: Tensor  # (steps + 1, worlds, features), ending on the state that the next rollout starts from
    hidden_states: Tensor  # (chunks, worlds, agents, size): before each chunk's first step
    hidden_state_mask: Tensor  # false where the hidden state is cleared before the step
    raw_actions: Tensor  # in the action head's own form
    log_probabilities: Tensor
    rewards: Tensor
    dones: Tensor  # (steps, worlds)
    unstable: Tensor  # (steps, worlds)
    policy_loss_mask: Tensor
    value_loss_mask: Tensor
    advantages: Tensor
    returns: Tensor

    @classmethod
    def allocate(
        cls, spec: EnvSpec, ppo: PPOConfig, worlds: int, critic_size: int, state_size: int, like: Tensor
    ) -> "RolloutStorage":
        """Return zeroed storage on the device of `like`, whose dtype the observations and hidden states take."""
        steps, shape = ppo.rollout_steps, (ppo.rollout_steps, worlds, spec.agents)
        floats = ("log_probabilities", "rewards", "advantages", "returns")
        masks = ("hidden_state_mask", "policy_loss_mask", "value_loss_mask")
        return cls(
            actor_obs=like.new_zeros(*shape, spec.actor.packed_size),
            critic_obs=like.new_zeros(steps + 1, worlds, critic_size),
            hidden_states=like.new_zeros(steps // ppo.chunk_steps, worlds, spec.agents, state_size),
            raw_actions=like.new_zeros(*shape, spec.actions.choices, dtype=torch.float32),
            **{name: like.new_zeros(shape, dtype=torch.float32) for name in floats},
            **{name: like.new_zeros(shape, dtype=torch.bool) for name in masks},
            **{name: like.new_zeros(shape[:2], dtype=torch.bool) for name in ("dones", "unstable")},
        )

    def slice_worlds(self, worlds: slice) -> "RolloutStorage":
        """Return a view of these worlds."""
        return RolloutStorage(**{name: tensor[:, worlds] for name, tensor in vars(self).items()})
