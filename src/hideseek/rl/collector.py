"""Collecting experience from one shard of worlds."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hideseek.config.learning import PPOConfig
from hideseek.core.arrays import Arrays, add_prefix, strip_prefix
from hideseek.core.vector_env import VectorEnv
from hideseek.rl.actor import MultiAgentActor, PolicyAssignment, PolicyOutput
from hideseek.rl.advantages import compute_td_errors, sum_until_done
from hideseek.rl.executor import Executor, should_process
from hideseek.rl.models.networks import export_tensor
from hideseek.rl.ppo import PPO
from hideseek.rl.self_play.restarts import Restarts
from hideseek.rl.storage import RolloutStorage


class RolloutCollector:
    """Shards share no mutable state, so results do not depend on how many threads step them."""

    def __init__(
        self,
        env: VectorEnv,
        storage: RolloutStorage,
        learners: Sequence[PolicyAssignment],
        opponents: Sequence[PolicyAssignment],
        algorithm: PPO,
        config: PPOConfig,
        executor: Executor,
    ) -> None:
        """`storage` is this shard's part. Only `learners` are trained; `opponents` play the other agents."""
        self.env, self.storage, self._algorithm, self._config, self._executor = (
            env,
            storage,
            algorithm,
            config,
            executor,
        )
        self._assignments = [*learners, *opponents]
        self._actor = MultiAgentActor(env, storage.hidden_states.shape[-1], storage.hidden_states.dtype)
        self._is_learner = torch.zeros_like(self._actor.hidden_state_mask)
        for assignment in learners:
            self._is_learner[assignment.index] = True
        self._is_self_play = self._is_learner.all(dim=1)
        self._noise = torch.zeros(storage.raw_actions.shape, device=env.device)
        self._final_values = torch.zeros(storage.rewards.shape, device=env.device)
        # An episode that began midway, by a restart or a staggered clock, is left out of the statistics.
        self._is_partial = torch.zeros_like(self._is_self_play)
        # PPO replays a chunk from its first hidden state, so it cannot follow one that a restart loads midway.
        self._is_replayable = torch.ones_like(self._is_self_play)
        self._unstable_count = torch.zeros((), dtype=torch.long, device=env.device)
        self._statistic_sums: Tensor | None = None
        self.restarts = Restarts(env, self._actor, config) if config.restart_share else None  # type: ignore[arg-type]
        env.reset()
        if config.stagger:
            self._stagger_episodes()

    @torch.no_grad()
    def collect(self, generator: torch.Generator, use_restarts: bool) -> None:
        """Fill the storage with one rollout, its advantages and its returns."""
        restarts = self.restarts if use_restarts else None
        self._noise.uniform_(generator=generator)
        self._statistic_sums = None
        for step in range(self._config.rollout_steps):
            if restarts and step % self._config.chunk_steps == 0:
                restarts.save_candidates(self._is_self_play, self._is_partial)
            self._executor.run_static(self._act, step)
            self.env.step()
            self._executor.run_static(self._store_outcome, step)
            if self.env.truncates:
                self._bootstrap_truncations(step)
            # A host task lists its statistics once an episode has ended.
            if self.env.buffers.statistics and should_process(self.env.buffers.done):
                self._end_episodes(restarts, generator)
        self.storage.critic_obs[-1] = self._algorithm.critic.select_input(self.env.buffers.observation)
        self._exclude_unstable_episodes()
        values, td_errors = self._compute_advantages()
        if restarts:
            restarts.score_candidates(self.storage, values, td_errors)

    def restore_stagger(self) -> None:
        """After a rollout, stagger the episodes again if a failure reset all worlds at once. Waits for the device."""
        if self._config.stagger and self.storage.unstable.all(dim=1).any():
            self._stagger_episodes()

    def get_statistics(self) -> dict[str, float]:
        """Return "episodes", the last rollout's count of whole self-play episodes, and their sum of each statistic."""
        sums = [] if self._statistic_sums is None else self._statistic_sums.tolist()
        return dict(zip(["episodes", *self.env.buffers.statistics], sums, strict=False))

    @property
    def unstable_episodes(self) -> int:
        """How many episodes have ended because the simulation failed."""
        return int(self._unstable_count)

    @unstable_episodes.setter
    def unstable_episodes(self, count: int) -> None:
        self._unstable_count.fill_(count)

    def get_state(self) -> Arrays:
        """Return all that is needed to continue exactly, between rollouts."""
        state = {name: export_tensor(tensor) for name, tensor in self._get_saved_tensors().items()}
        return state | add_prefix("env", self.env.get_state()) | (self.restarts.get_state() if self.restarts else {})

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state`."""
        self.env.set_state(strip_prefix("env", state))
        for name, tensor in self._get_saved_tensors().items():
            tensor.copy_(torch.from_numpy(np.array(state[name])))
        if self.restarts:
            self.restarts.set_state(state)

    def _stagger_episodes(self) -> None:
        self.env.stagger_episodes()  # type: ignore[attr-defined]
        self._is_partial.fill_(True)

    def _get_saved_tensors(self) -> dict[str, Tensor]:
        return {
            "memory": self._actor.hidden_state,
            "keep": self._actor.hidden_state_mask,
            "restarted": self._is_partial,
            "unstable_episodes": self._unstable_count,
        }

    def _act(self, step: int) -> None:
        storage, actor, observation = self.storage, self._actor, self.env.buffers.observation
        if step % self._config.chunk_steps == 0:
            storage.hidden_states[step // self._config.chunk_steps] = actor.hidden_state
            self._is_replayable.fill_(True)
        storage.actor_obs[step] = observation.actor
        storage.critic_obs[step] = self._algorithm.critic.select_input(observation)
        storage.hidden_state_mask[step] = actor.hidden_state_mask
        storage.policy_loss_mask[step] = observation.acting & self._is_learner & self._is_replayable[:, None]
        storage.value_loss_mask[step] = observation.present & self._is_learner
        output = PolicyOutput(storage.raw_actions[step], storage.log_probabilities[step])
        actor.act(self._assignments, storage.actor_obs[step], self._noise[step], output)

    def _store_outcome(self, step: int) -> None:
        storage, buffers = self.storage, self.env.buffers
        storage.rewards[step], storage.dones[step], storage.unstable[step] = (
            buffers.reward,
            buffers.done,
            buffers.unstable,
        )
        self._actor.reset_hidden_state()

    def _bootstrap_truncations(self, step: int) -> None:
        buffers = self.env.buffers
        self._final_values[step] = 0.0
        truncated = buffers.done & ~buffers.terminated
        if truncated.any():
            critic_obs = self._algorithm.critic.select_input(buffers.final_observation)[truncated]
            self._final_values[step, truncated] = self._algorithm.compute_values(critic_obs)

    def _end_episodes(self, restarts: Restarts | None, generator: torch.Generator) -> None:
        buffers = self.env.buffers
        counted = buffers.done & self._is_self_play & ~(buffers.unstable | self._is_partial)
        sums = torch.where(counted, torch.stack([counted, *buffers.statistics.values()]), 0).sum(1, dtype=torch.float64)
        self._statistic_sums = sums if self._statistic_sums is None else self._statistic_sums + sums
        self._is_partial.masked_fill_(buffers.done, False)
        if restarts and len(restarts.buffer):
            restarted = restarts.restart_worlds(buffers.done, generator)
            self._is_partial |= restarted
            self._is_replayable.masked_fill_(restarted, False)

    def _exclude_unstable_episodes(self) -> None:
        storage = self.storage
        if should_process(storage.unstable):
            self._unstable_count += storage.unstable.sum()
            is_invalid = sum_until_done(storage.unstable[..., None].float(), storage.dones, decay=1.0) > 0
            storage.policy_loss_mask.masked_fill_(is_invalid, False)
            storage.value_loss_mask.masked_fill_(is_invalid, False)

    def _compute_advantages(self) -> tuple[Tensor, Tensor]:
        """Returns the values (steps, worlds, agents) and the TD errors."""
        storage, config = self.storage, self._config
        values = self._algorithm.compute_values(storage.critic_obs)
        td_errors = compute_td_errors(storage.rewards, values, storage.dones, self._final_values, config.discount)
        storage.advantages.copy_(sum_until_done(td_errors, storage.dones, config.discount * config.gae_lambda))
        storage.returns.copy_(storage.advantages + values[:-1])
        return values[:-1], td_errors
