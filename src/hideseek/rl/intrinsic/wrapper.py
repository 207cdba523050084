"""An environment whose reward is replaced by a bonus for the state that each step reaches."""

from dataclasses import replace
from typing import Protocol

import torch
from torch import Tensor

from hideseek.core.arrays import Arrays, add_prefix, strip_prefix
from hideseek.core.vector_env import PackedObservation, RestorableEnv
from hideseek.rl.executor import Executor, should_process
from hideseek.rl.models.networks import export_tensor


class Bonus(Protocol):
    """A measure of novelty. Its tensors are updated in place."""

    def compute_reward(self, actor_vectors: Tensor, critic_obs: Tensor, mask: Tensor) -> Tensor:
        """Record a visit by each agent in `mask` (worlds, agents), and return float32 rewards, zero outside `mask`.

        `actor_vectors` is the vector part of the actors' observations. This runs within `Executor.run_static`.
        """
        ...

    def finish_step(self) -> None:
        """After each `compute_reward`, do the work that differs between steps."""
        ...

    def get_state(self) -> Arrays:
        """Return all that is needed to continue exactly, between rollouts."""
        ...

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state` in place."""
        ...


class IntrinsicRewardWrapper:
    """Implements `core.vector_env.RestorableEnv` for one team, and adds the statistic "<team>_return"."""

    def __init__(self, env: RestorableEnv, bonus: Bonus, executor: Executor) -> None:
        self.env, self.bonus, self._executor = env, bonus, executor
        self.spec, self.worlds, self.device, self.truncates = env.spec, env.worlds, env.device, env.truncates
        (team,) = env.spec.teams
        self._returns = torch.zeros(env.worlds, dtype=torch.float64, device=env.device)
        self._reported_returns = torch.zeros_like(self._returns)
        statistics = env.buffers.statistics | {f"{team}_return": self._reported_returns}
        self.buffers = replace(env.buffers, reward=torch.zeros_like(env.buffers.reward), statistics=statistics)

    @property
    def finished(self) -> bool:
        """Whether the task's own limits say that training should stop."""
        return self.env.finished

    def reset(self) -> None:
        """Start an episode in every world. The bonus keeps its state."""
        self._returns.zero_()
        self.env.reset()

    def step(self) -> None:
        """Step the environment and write the intrinsic reward. On CUDA, call this from a task of the executor."""
        self.env.step()
        self._executor.run_static(self._write_reward)
        self.bonus.finish_step()

    def get_state(self) -> Arrays:
        """Return all that is needed to continue exactly, between rollouts."""
        state = self.env.get_state() | {"returns": export_tensor(self._returns)}
        return state | add_prefix("bonus", self.bonus.get_state())

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state`."""
        self.env.set_state(state)
        self._returns.copy_(torch.tensor(state["returns"]))
        self.bonus.set_state(strip_prefix("bonus", state))

    def get_rows(self) -> Tensor:
        """Return the wrapped environment's rows."""
        return self.env.get_rows()

    def load_rows(self, rows: Tensor, mask: Tensor) -> None:
        """Copy `rows` into the worlds where `mask` is true. Their returns are summed from zero again."""
        self.env.load_rows(rows, mask)
        self._returns.masked_fill_(mask, 0.0)

    def encode_rows(self, rows: Tensor) -> Arrays:
        """Convert rows to named arrays."""
        return self.env.encode_rows(rows)

    def decode_rows(self, state: Arrays) -> Tensor:
        """The inverse of `encode_rows`."""
        return self.env.decode_rows(state)

    def stagger_episodes(self) -> None:
        """After a reset, advance the worlds' clocks by evenly spread offsets."""
        self.env.stagger_episodes()

    def _write_reward(self) -> None:
        buffers = self.buffers
        inputs = self._select_inputs(buffers.observation)
        if should_process(buffers.done):  # these worlds reached their final observation, and were then reset
            inputs = [
                torch.where(buffers.done.view(-1, *[1] * (final.ndim - 1)), final, current)
                for final, current in zip(self._select_inputs(buffers.final_observation), inputs, strict=True)
            ]
        actor_vectors, critic_obs, present = inputs
        buffers.reward.copy_(self.bonus.compute_reward(actor_vectors, critic_obs, present & ~buffers.unstable[:, None]))
        self._returns += buffers.reward.sum(1).double() / present.sum(1)
        self._reported_returns.copy_(self._returns)
        self._returns.masked_fill_(buffers.done, 0.0)

    def _select_inputs(self, observation: PackedObservation[Tensor]) -> list[Tensor]:
        return [observation.actor[..., : len(self.spec.actor.vector)], observation.critic, observation.present]
