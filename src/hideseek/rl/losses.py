"""PPO's losses over part of a rollout. Each returns a sum over samples, and sums of its diagnostics."""

import torch
from torch import Tensor

from hideseek.config.learning import PPOConfig
from hideseek.rl.executor import PADDING
from hideseek.rl.models.networks import AnyCritic, Policy
from hideseek.rl.storage import RolloutStorage

POLICY_DIAGNOSTICS = ("policy_loss", "approximate_kl", "clip_fraction", "entropy")


def compute_clipped_objective(log_ratio: Tensor, advantages: Tensor, clip: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return, per sample, the policy loss, an estimate of the KL divergence, and whether the ratio is clipped."""
    ratio = log_ratio.exp()
    loss = -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
    change = ratio.detach() - 1
    return loss, change - log_ratio.detach(), change.abs() > clip


def compute_policy_loss(
    policy: Policy, storage: RolloutStorage, config: PPOConfig, chunks: Tensor
) -> tuple[Tensor, Tensor]:
    """Replay chunks of one agent's steps from their stored hidden state.

    `chunks` index the first three axes of `storage.hidden_states`, flattened. The diagnostics are
    (POLICY_DIAGNOSTICS, agents), summed by the agent's slot.
    """
    _, worlds, agents = storage.rewards.shape
    is_real, chunks = chunks != PADDING, chunks.clamp(min=0)
    rows_per_step, steps = worlds * agents, torch.arange(config.chunk_steps, device=chunks.device)[:, None]
    samples = (
        (chunks // rows_per_step * config.chunk_steps + steps) * rows_per_step + chunks % rows_per_step
    ).flatten()

    def gather(field: Tensor) -> Tensor:
        """Returns (chunk steps, chunks, ...)."""
        return field.flatten(0, 2).index_select(0, samples).unflatten(0, (len(steps), len(chunks)))

    hidden_state = storage.hidden_states.flatten(0, 2).index_select(0, chunks)
    features, _ = policy(gather(storage.actor_obs), hidden_state, gather(storage.hidden_state_mask))
    log_probabilities, entropy = policy.head.evaluate_actions(features, gather(storage.raw_actions).flatten(0, 1))

    mask = (gather(storage.policy_loss_mask) & is_real).float()
    log_ratio = (log_probabilities.view_as(mask) - gather(storage.log_probabilities)) * mask
    policy_loss, kl, is_clipped = compute_clipped_objective(log_ratio, gather(storage.advantages), config.clip)
    loss = ((policy_loss - config.entropy * entropy.view_as(mask)) * mask).sum()

    with torch.no_grad():
        chunk_sums = (torch.stack([policy_loss, kl, is_clipped, entropy.view_as(mask)]) * mask).sum(1)
        is_slot = chunks % agents == torch.arange(agents, device=chunks.device)[:, None]
        return loss, (chunk_sums[:, None] * is_slot).sum(-1)


def compute_value_loss(critic: AnyCritic, storage: RolloutStorage, states: Tensor) -> tuple[Tensor, Tensor]:
    """Half the squared error against normalised returns. `states` index the steps and worlds, flattened."""
    is_real, states = states != PADDING, states.clamp(min=0)

    def gather(field: Tensor) -> Tensor:
        return field.flatten(0, 1).index_select(0, states)

    mask = gather(storage.value_loss_mask) & is_real[:, None]
    loss = ((critic(gather(storage.critic_obs)) - gather(storage.returns)) * mask).square().sum() / 2
    return loss, loss.detach()
