"""The training loop: choose opponents, collect a rollout in every shard, update."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial

import numpy as np
import torch

from hideseek.config.learning import ModelConfig, PPOConfig
from hideseek.core.arrays import Arrays, add_prefix, strip_prefix
from hideseek.core.rng import derive_seed, make_rng
from hideseek.core.vector_env import VectorEnv
from hideseek.rl.actor import PolicyAssignment
from hideseek.rl.advantages import ReturnNormalizer
from hideseek.rl.collector import RolloutCollector
from hideseek.rl.distributed import SINGLE_PROCESS, ProcessGroup
from hideseek.rl.executor import Executor
from hideseek.rl.models.networks import TeamPolicies, copy_as, export_weights, load_weights
from hideseek.rl.ppo import PPO
from hideseek.rl.self_play.leader import choose_rate_scales
from hideseek.rl.self_play.opponent_pool import OpponentPool, split_worlds


class Runner:
    """Every random draw is keyed by the seed, the update and the shard, so no generator's state is saved."""

    def __init__(
        self,
        envs: Sequence[VectorEnv],
        model: ModelConfig,
        config: PPOConfig,
        seed: int,
        executor: Executor,
        group: ProcessGroup = SINGLE_PROCESS,
    ) -> None:
        """`envs` are this rank's shards, of equal size and on the executor's device."""
        self.spec, self.group, self._config, self._seed, self._executor = envs[0].spec, group, config, seed, executor
        self.ppo = ppo = PPO(self.spec, sum(env.worlds for env in envs), model, config, seed, executor, group)
        self.pool = OpponentPool(config.pool_size)
        self.pool.add(0, export_weights(ppo.master_policies))
        self.updates = 0
        first_shard = group.get_shard_indices(config.shards).start
        self._opponents = {first_shard + index: copy_as(ppo.master_policies, ppo.dtype) for index in range(len(envs))}
        self.collectors = {
            shard: self._build_collector(env, shard - first_shard, opponents)
            for env, (shard, opponents) in zip(envs, self._opponents.items(), strict=True)
        }

    @property
    def env_steps(self) -> int:
        """The steps taken so far, over all worlds and ranks."""
        return self.updates * self._config.steps_per_update

    @property
    def finished(self) -> bool:
        """Whether the task's own limits say that training should stop."""
        return all(collector.env.finished for collector in self.collectors.values())

    def run_iteration(self) -> dict[str, float]:
        """Collect one rollout in every shard and make one PPO update. Returns a row of metrics."""
        self._sample_opponents()
        use_restarts = self.env_steps >= self._config.catch_up_after_steps
        self._executor.run_collectors(
            {
                shard: partial(collector.collect, self._make_generator(shard), use_restarts)
                for shard, collector in self.collectors.items()
            }
        )
        for collector in self.collectors.values():
            collector.restore_stagger()
        episodes, unstable_episodes, means = self._gather_statistics()

        team_returns = {team: means[name] for team in self.spec.teams if (name := f"{team}_return") in means}
        rate_scales = choose_rate_scales(team_returns, self.env_steps, self._config)
        metrics = self.ppo.update(derive_seed("shuffling", self._seed, self.updates, self.group.rank), rate_scales)
        self.updates += 1
        if self.pool.accepts(self.updates):
            self.pool.add(self.updates, export_weights(self.ppo.master_policies))

        row = {"env_steps": self.env_steps, "episodes": episodes} | add_prefix("episode", dict(sorted(means.items())))
        return row | {"unstable_episodes": unstable_episodes} | metrics

    def get_state(self) -> Arrays:
        """Return the state of the whole run. It does not depend on the device or on the number of ranks."""
        state = {"updates": np.array(self.updates), "value_scale": np.array(astuple(self.ppo.return_normalizer))}
        for name, optimizer in self.ppo.optimizers.items():
            state |= add_prefix(f"networks/{name}", optimizer.get_state())
        local_state: Arrays = {}
        for shard, collector in self.collectors.items():
            local_state |= add_prefix(f"shards/{shard}", collector.get_state())
            local_state |= add_prefix(f"opponents/{shard}", export_weights(self._opponents[shard]))
        for rank_state in self.group.all_gather(local_state):
            state |= rank_state
        return state | add_prefix("pool", self.pool.get_state())

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state`."""
        self._load_networks_and_pool(state)
        for shard, collector in self.collectors.items():
            collector.set_state(strip_prefix(f"shards/{shard}", state))
            load_weights(self._opponents[shard], strip_prefix(f"opponents/{shard}", state))

    def set_learned_state(self, state: Arrays) -> None:
        """Load the networks and past opponents of a state, without its worlds, which may be another game's."""
        self._load_networks_and_pool(state)
        for opponents in self._opponents.values():  # until they are next sampled
            load_weights(opponents, export_weights(self.ppo.master_policies))
        if 0 in self.collectors:  # the count continues, as those of steps and minutes do
            counts = [count for name, count in state.items() if re.fullmatch(r"shards/\d+/unstable_episodes", name)]
            self.collectors[0].unstable_episodes = int(sum(counts))

    def _build_collector(self, env: VectorEnv, index: int, past_policies: TeamPolicies) -> RolloutCollector:
        learners, opponents = [], []
        splits = split_worlds(env.worlds, len(self.spec.teams), self._config.past_opponent_share)
        for (team, slots), (current_worlds, past_worlds) in zip(self.spec.teams.items(), splits, strict=True):
            learners.append(PolicyAssignment(self.ppo.policies[team], current_worlds, slots))
            if past_worlds.stop > past_worlds.start:
                opponents.append(PolicyAssignment(past_policies.get_policy(team), past_worlds, slots))
        storage = self.ppo.storage.slice_worlds(slice(index * env.worlds, (index + 1) * env.worlds))
        return RolloutCollector(env, storage, learners, opponents, self.ppo, self._config, self._executor)

    def _sample_opponents(self) -> None:
        """A past opponent stays for as many rollouts as an episode takes."""
        if self.updates % -(-self.spec.episode_steps // self._config.rollout_steps) == 0:
            for shard, opponents in self._opponents.items():
                load_weights(opponents, self.pool.sample(make_rng("opponents", self._seed, self.updates, shard)))

    def _make_generator(self, shard: int) -> torch.Generator:
        return torch.Generator(self._executor.device).manual_seed(
            derive_seed("acting", self._seed, self.updates, shard)
        )

    def _gather_statistics(self) -> tuple[int, int, dict[str, float]]:
        """Return the count of whole self-play episodes, the count of unstable ones so far, and the former's means."""
        local_sums: Counter[str] = Counter()
        for collector in self.collectors.values():
            local_sums.update(collector.get_statistics() | {"unstable_episodes": collector.unstable_episodes})
        sums: Counter[str] = Counter()
        for rank_sums in self.group.all_gather({name: np.array(total) for name, total in local_sums.items()}):
            sums.update({name: total.item() for name, total in rank_sums.items()})
        episodes, unstable_episodes = int(sums.pop("episodes", 0)), int(sums.pop("unstable_episodes"))
        return episodes, unstable_episodes, {name: total / episodes for name, total in sums.items() if episodes}

    def _load_networks_and_pool(self, state: Arrays) -> None:
        self.updates = int(state["updates"])
        self.ppo.return_normalizer = ReturnNormalizer(*state["value_scale"].tolist())
        for name, optimizer in self.ppo.optimizers.items():
            optimizer.set_state(strip_prefix(f"networks/{name}", state))
        self.pool.set_state(strip_prefix("pool", state))
