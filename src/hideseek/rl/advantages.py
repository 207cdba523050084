"""Generalised advantage estimation, and the running scale of its value targets."""

from dataclasses import dataclass

import torch
from torch import Tensor

SCALE_DECAY = 0.95  # per update
MIN_VARIANCE = 0.01


def compute_td_errors(rewards: Tensor, values: Tensor, dones: Tensor, final_values: Tensor, discount: float) -> Tensor:
    """Return the temporal-difference errors (steps, worlds, agents).

    `values` has one more step than `rewards`. Where `dones` (steps, worlds), the value that follows a step is
    `final_values`: zero after a termination, the critic's estimate after a truncation.
    """
    next_values = torch.where(dones[..., None], final_values, values[1:])
    return rewards + discount * next_values - values[:-1]


def sum_until_done(terms: Tensor, dones: Tensor, decay: float) -> Tensor:
    """Return each step's decayed sum of `terms` (steps, worlds, n) from that step to the end of its episode.

    With TD errors and decay = discount * lambda, these are the advantages.
    """
    sums, factors = terms.clone(), (~dones[..., None]) * decay
    for step in reversed(range(len(sums) - 1)):
        sums[step].addcmul_(sums[step + 1], factors[step])
    return sums


@dataclass
class ReturnNormalizer:
    """Running moments of returns. The critic predicts returns in units of their standard deviation."""

    weight: float = 0.0
    total: float = 0.0
    total_square: float = 0.0

    def update(self, mean: float, mean_square: float) -> None:
        """Add the first two moments of one rollout's returns."""
        self.weight = SCALE_DECAY * self.weight + 1
        self.total = SCALE_DECAY * self.total + mean
        self.total_square = SCALE_DECAY * self.total_square + mean_square

    @property
    def mean(self) -> float:
        """The running mean."""
        return self.total / self.weight if self.weight else 0.0

    @property
    def std(self) -> float:
        """The running standard deviation."""
        variance = self.total_square / self.weight - self.mean**2 if self.weight else 1.0
        return max(variance, MIN_VARIANCE) ** 0.5
