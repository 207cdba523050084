"""Proximal policy optimisation, for each team's policy and one critic."""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from hideseek.config.learning import ModelConfig, PPOConfig
from hideseek.core.specs import EnvSpec
from hideseek.rl.advantages import ReturnNormalizer
from hideseek.rl.distributed import ProcessGroup
from hideseek.rl.executor import Executor, Objective
from hideseek.rl.losses import POLICY_DIAGNOSTICS, compute_policy_loss, compute_value_loss
from hideseek.rl.models.networks import TeamPolicies, choose_dtype, make_critic
from hideseek.rl.optim.optimizer import MixedPrecisionOptimizer, TrainingDivergedError
from hideseek.rl.storage import RolloutStorage

CRITIC = "critic"


class _Batch(NamedTuple):
    """What trains one team, or the critic, in one update."""

    indices: Tensor  # this rank's chunks, or for the critic its world states
    item_count: int  # over all ranks
    sample_count: int  # over all ranks


class PPO:
    """`policies` and `critic` compute in `dtype`. Each optimizer holds its network's float32 master weights."""

    def __init__(
        self,
        spec: EnvSpec,
        worlds: int,
        model: ModelConfig,
        config: PPOConfig,
        seed: int,
        executor: Executor,
        group: ProcessGroup,
    ) -> None:
        """`worlds` is this rank's count."""
        self._spec, self._config, self._executor, self._group = spec, config, executor, group
        self.dtype, device = choose_dtype(config.precision, spec, executor.device), executor.device
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.master_policies, master_critic = TeamPolicies(spec, model), make_critic(spec, model)
        masters = {**self.master_policies.to(device), CRITIC: master_critic.to(device)}
        self.optimizers = {
            name: MixedPrecisionOptimizer(master, config, self.dtype) for name, master in masters.items()
        }
        self.policies = {team: self.optimizers[self.master_policies.get_name(team)].network for team in spec.teams}
        self.critic = self.optimizers[CRITIC].network
        self.return_normalizer = ReturnNormalizer()

        state_size = next(iter(self.policies.values())).memory.state_size
        like = torch.empty(0, dtype=self.dtype, device=device)
        self.storage = RolloutStorage.allocate(spec, config, worlds, self.critic.input_size, state_size, like)
        self._objectives = {name: self._build_objective(name) for name in self.optimizers}
        self._groups = {name: group.create_subgroup(name) for name in self.optimizers}

    @torch.no_grad()
    def compute_values(self, critic_obs: Tensor) -> Tensor:
        """Return the values (..., agents) of the critic's inputs (..., features), in units of reward."""
        rows = critic_obs.flatten(0, -2).to(self.dtype)
        values = torch.cat([self.critic(part) for part in rows.split(self._executor.micro_batch_rows)])
        return (values * self.return_normalizer.std + self.return_normalizer.mean).view(*critic_obs.shape[:-1], -1)

    def update(self, seed: int, rate_scales: dict[str, float]) -> dict[str, float]:
        """Train on `storage`, whose advantages and returns are normalised in place. Returns metrics.

        A team's own network in `rate_scales` gets one pass, with its learning rates multiplied by that value.
        """
        metrics = self._normalize_targets()
        batches = {team: self._select_chunks(slots) for team, slots in self._spec.teams.items()}
        batches[CRITIC] = self._select_states()
        batches = {label: batch for label, batch in batches.items() if batch.sample_count}

        labels_by_network: dict[str, list[str]] = {}
        for label in batches:
            name = CRITIC if label == CRITIC else self.master_policies.get_name(label)
            labels_by_network.setdefault(name, []).append(label)
        passes = {name: 1 if name in rate_scales else self._config.passes for name in labels_by_network}
        tasks = {}
        for index, (name, labels) in enumerate(labels_by_network.items()):
            self.optimizers[name].scale_learning_rates(rate_scales.get(name, 1.0))
            generator = torch.Generator(self._executor.device).manual_seed(seed + index)
            tasks[name] = partial(
                self._train_network, name, [batches[label] for label in labels], passes[name], generator
            )
        self._executor.run_learners(tasks)  # type: ignore[arg-type]

        for name, labels in labels_by_network.items():
            metrics |= self._read_diagnostics(
                name, {label: batches[label].sample_count * passes[name] for label in labels}
            )
        if not self._spec.actor.scaled:
            self._update_observation_normalizers()
        return metrics

    def _train_network(self, name: str, batches: list[_Batch], passes: int, generator: torch.Generator) -> None:
        objective, optimizer, minibatches = self._objectives[name], self.optimizers[name], self._config.minibatches
        indices = torch.cat([batch.indices for batch in batches])
        samples_per_minibatch = sum(batch.sample_count for batch in batches) / minibatches
        step_count = min(minibatches, math.ceil(sum(batch.item_count for batch in batches) / self._group.world_size))
        objective.diagnostics.zero_()
        for _ in range(passes):
            shuffled = indices[torch.randperm(len(indices), generator=generator, device=indices.device)]
            for minibatch in shuffled.tensor_split(step_count):
                self._executor.compute_gradient(objective, minibatch)
                self._groups[name].all_reduce_sum(objective.gradient).div_(samples_per_minibatch)
                self._executor.run_static(optimizer.step)

    def _normalize_targets(self) -> dict[str, float]:
        """Standardise each team's advantages, and the returns by their running moments. Returns the critic's fit."""
        storage, teams = self.storage, self._spec.teams
        pairs = [(storage.returns, storage.value_loss_mask), (storage.advantages, storage.value_loss_mask)]
        pairs += [(storage.advantages[..., slots], storage.policy_loss_mask[..., slots]) for slots in teams.values()]
        sums = self._group.all_reduce_sum(torch.stack([_sum_moments(*pair) for pair in pairs]))
        counts, means, squares = sums[:, 0], *(sums[:, 1:] / sums[:, :1].clamp(min=1)).T
        counts, means, variances = torch.stack([counts, means, (squares - means**2).clamp(min=0)]).tolist()

        for slots, mean, variance in zip(teams.values(), means[2:], variances[2:], strict=True):
            storage.advantages[..., slots].sub_(mean).div_(math.sqrt(variance) + 1e-8)
        if not counts[0]:
            return {}
        self.return_normalizer.update(means[0], variances[0] + means[0] ** 2)
        storage.returns.sub_(self.return_normalizer.mean).div_(self.return_normalizer.std)
        return {f"{CRITIC}/explained_variance": 1 - variances[1] / (variances[0] + 1e-8)}

    def _select_chunks(self, slots: slice) -> _Batch:
        """Return the `trained_share` of a team's chunks with the largest advantages.

        The rest would add little to the gradient, and cost as much.
        """
        storage, chunk_steps = self.storage, self._config.chunk_steps
        mask = torch.zeros_like(storage.policy_loss_mask)
        mask[..., slots] = storage.policy_loss_mask[..., slots]
        sample_counts = mask.unflatten(0, (-1, chunk_steps)).sum(1).flatten()
        chunks = sample_counts.nonzero()[:, 0]
        if self._config.trained_share < 1:
            squared_advantage_sums = (storage.advantages.square() * mask).unflatten(0, (-1, chunk_steps)).sum(1)
            order = squared_advantage_sums.flatten()[chunks].argsort(descending=True, stable=True)
            chunks = chunks[order[: math.ceil(len(chunks) * self._config.trained_share)]]
        return self._count_over_ranks(chunks, sample_counts)

    def _select_states(self) -> _Batch:
        sample_counts = self.storage.value_loss_mask.sum(-1).flatten()
        return self._count_over_ranks(sample_counts.nonzero()[:, 0], sample_counts)

    def _count_over_ranks(self, indices: Tensor, sample_counts: Tensor) -> _Batch:
        counts = torch.stack([indices.new_full((), len(indices)), sample_counts[indices].sum()])
        return _Batch(indices, *self._group.all_reduce_sum(counts).tolist())

    def _read_diagnostics(self, name: str, sample_counts: dict[str, int]) -> dict[str, float]:
        """Return the means of one network's diagnostics, for each team that trained it or for the critic."""
        sums = self._group.all_reduce_sum(self._objectives[name].diagnostics).cpu()
        metrics = {}
        for label, count in sample_counts.items():
            if label == CRITIC:
                metrics[f"{CRITIC}/value_loss"] = float(sums) / count
            else:
                means = (sums[:, self._spec.teams[label]].sum(1) / count).tolist()
                metrics |= {f"{label}/{key}": mean for key, mean in zip(POLICY_DIAGNOSTICS, means, strict=True)}
        gradient_norm = self.optimizers[name].pop_mean_gradient_norm()
        if not math.isfinite(gradient_norm):
            raise TrainingDivergedError("training diverged: the loss or its gradient is not finite")
        return metrics | {f"{name}/gradient_norm": gradient_norm}

    def _update_observation_normalizers(self) -> None:
        """Only between updates, so that an update starts from the very policy that acted."""
        self.critic.standardise.update(self.storage.critic_obs)
        for team, slots in self._spec.teams.items():
            self.policies[team].standardise.update(self.storage.actor_obs[:, :, slots])

    def _build_objective(self, name: str) -> Objective:
        optimizer = self.optimizers[name]
        if name == CRITIC:
            loss, rows_per_item, shape = partial(compute_value_loss, optimizer.network, self.storage), 1, []
        else:
            loss = partial(compute_policy_loss, optimizer.network, self.storage, self._config)
            rows_per_item, shape = self._config.chunk_steps, [len(POLICY_DIAGNOSTICS), self._spec.agents]
        diagnostics = optimizer.gradient.new_zeros(shape, dtype=torch.float64)
        return Objective(loss, rows_per_item, optimizer.parameters, optimizer.gradient, diagnostics)


def _sum_moments(values: Tensor, mask: Tensor) -> Tensor:
    """Return the count, the sum and the sum of squares of the masked values, in float64."""
    masked = torch.where(mask, values, 0.0).double()
    return torch.stack([mask.sum(), masked.sum(), masked.square().sum()])
