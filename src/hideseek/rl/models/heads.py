"""Action distributions. A raw action is the head's own form of an action, (rows, choices) float32."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from hideseek.core.specs import ActionSpec, ContinuousActions, DiscreteActions
from hideseek.rl.models.layers import make_linear

HEAD_GAIN = 0.01  # an untrained policy is close to uniform
IMPOSSIBLE_LOGIT = -60.0
MIN_UNIFORM = 2.0**-25  # half the spacing of float32 uniform noise, whose 0 has no normal quantile


def spread_levels(size: int, levels: int) -> list[int]:
    """Return at most `levels` of range(size), evenly spaced and symmetric about the middle."""
    middle = (size - 1) / 2
    positions = np.linspace(0, size - 1, min(size, levels))
    return [math.ceil(position - 0.5) if position < middle else math.floor(position + 0.5) for position in positions]


class DiscreteHead(nn.Module):
    """A raw action is the index of a level. Logits are (choices, levels, rows), so softmax runs along whole rows."""

    def __init__(self, input_size: int, spec: DiscreteActions, levels: int) -> None:
        super().__init__()
        used_levels = [spread_levels(size, levels if spec.ordinal else size) for size in spec.sizes]
        max_count = max(map(len, used_levels))
        actions = [values + values[-1:] * (max_count - len(values)) for values in used_levels]
        last_index = torch.tensor([len(values) - 1 for values in used_levels])[:, None]
        padding = (torch.arange(max_count) > last_index)[..., None] * IMPOSSIBLE_LOGIT
        self._actions = nn.Buffer(torch.tensor(actions, dtype=torch.int32), persistent=False)
        self._last_index = nn.Buffer(last_index, persistent=False)
        self._padding = nn.Buffer(padding, persistent=False)
        self.logits = make_linear(input_size, self._actions.numel(), gain=HEAD_GAIN)

    def sample(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return raw actions for uniform `noise` (rows, choices), and their log-probabilities (rows,)."""
        log_p = self._compute_log_probabilities(features)
        levels = (log_p[:, :-1].exp().cumsum(1) <= noise.T[:, None]).sum(1).minimum(self._last_index)
        return levels.T.float(), log_p.gather(1, levels[:, None]).sum((0, 1))

    def evaluate_actions(self, features: Tensor, raw_actions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log-probabilities of `raw_actions` and the entropies, both (rows,)."""
        log_p = self._compute_log_probabilities(features)
        return log_p.gather(1, raw_actions.T.long()[:, None]).sum((0, 1)), -(log_p.exp() * log_p).sum((0, 1))

    def to_actions(self, raw_actions: Tensor) -> Tensor:
        """Return the environment's actions (rows, choices)."""
        return self._actions.gather(1, raw_actions.T.long()).T

    def _compute_log_probabilities(self, features: Tensor) -> Tensor:
        logits = torch.addmm(self.logits.bias[:, None], self.logits.weight, features.T)
        return (logits.float().unflatten(0, self._actions.shape) + self._padding).log_softmax(1)


class GaussianHead(nn.Module):
    """Raw actions are scaled so that -1 and 1 are the limits, and are clipped only on their way to the task."""

    def __init__(self, input_size: int, spec: ContinuousActions) -> None:
        super().__init__()
        # As the bits of float64 values, which casting the module to a lower precision leaves intact.
        limits = torch.tensor([spec.low, spec.high], dtype=torch.float64)
        self._limit_bits = nn.Buffer(limits.view(torch.int64), persistent=False)
        self.mean = make_linear(input_size, len(spec.low), gain=HEAD_GAIN)
        self.log_deviation = nn.Parameter(torch.full((len(spec.low),), -0.5))

    def sample(self, features: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return raw actions for uniform `noise` (rows, choices), and their log-probabilities (rows,)."""
        normal = self._get_distribution(features)
        raw_actions = normal.loc + normal.scale * torch.special.ndtri(noise.clamp(min=MIN_UNIFORM))
        return raw_actions, normal.log_prob(raw_actions).sum(1)

    def evaluate_actions(self, features: Tensor, raw_actions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log-probabilities of `raw_actions` and the entropies, both (rows,)."""
        normal = self._get_distribution(features)
        return normal.log_prob(raw_actions).sum(1), normal.entropy().sum(1)

    def to_actions(self, raw_actions: Tensor) -> Tensor:
        """Return the environment's actions (rows, choices), float64."""
        low, high = self._limit_bits.view(torch.float64)
        return low + (raw_actions.clamp(-1, 1) + 1) / 2 * (high - low)

    def _get_distribution(self, features: Tensor) -> torch.distributions.Normal:
        std = self.log_deviation.float().exp()
        return torch.distributions.Normal(self.mean(features).float(), std, validate_args=False)


def make_head(input_size: int, spec: ActionSpec, levels: int) -> DiscreteHead | GaussianHead:
    """Return the head for `spec`. An ordinal choice uses at most `levels` of its values."""
    return (
        DiscreteHead(input_size, spec, levels) if isinstance(spec, DiscreteActions) else GaussianHead(input_size, spec)
    )
