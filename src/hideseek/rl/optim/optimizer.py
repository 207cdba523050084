"""One network's float32 weights and optimizers, and the copy of it that computes in a faster precision."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from hideseek.config.learning import PPOConfig
from hideseek.core.arrays import Arrays, add_prefix, strip_prefix
from hideseek.rl.models.networks import copy_as, export_tensor, export_weights, load_weights
from hideseek.rl.optim.muon import Muon

ADAM_MOMENTS = ("exp_avg", "exp_avg_sq")
ADAM_SETTINGS: dict[str, Any] = {"amsgrad": False, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "maximize": False}


class TrainingDivergedError(RuntimeError):
    """A gradient was not finite. The weights in memory are invalid from then on."""


class MixedPrecisionOptimizer:
    """Muon for hidden matrices and AdamW for the rest, on flat buffers. A step never waits for the device.

    Losses go through `network`, and `gradient` holds the derivatives by its `parameters`, flattened in order.
    """

    def __init__(self, master: nn.Module, config: PPOConfig, dtype: torch.dtype) -> None:
        self._master, self._config = master, config
        self.network: Any = master if dtype == torch.float32 else copy_as(master, dtype)
        # Vectors come last, because their odd lengths would misalign the matrices for a GPU's tensor cores.
        groups: dict[str, list[str]] = {"muon": [], "adam_matrices": [], "adam_vectors": []}
        for name, weight in master.named_parameters():
            uses_muon = config.optimiser == "muon" and not name.startswith("head.")
            groups["adam_vectors" if weight.ndim != 2 else "muon" if uses_muon else "adam_matrices"].append(name)
        names = [name for group in groups.values() for name in group]
        self.parameters = [self.network.get_parameter(name) for name in names]
        self._weights = _flatten_in_place([master.get_parameter(name) for name in names])
        self._working_weights = self._weights if self.network is master else _flatten_in_place(self.parameters)
        self.gradient = torch.zeros_like(self._weights)

        self._shapes = {key: [master.get_parameter(name).shape for name in group] for key, group in groups.items()}
        muon_size, matrices_size, _ = (sum(map(torch.Size.numel, shapes)) for shapes in self._shapes.values())
        self._muon_range, self._adam_range = slice(muon_size), slice(muon_size, None)
        self._adam_groups = [(slice(matrices_size), config.weight_decay), (slice(matrices_size, None), 0.0)]
        self._adam_moments = {name: torch.zeros_like(self._weights[self._adam_range]) for name in ADAM_MOMENTS}
        self._adam_steps = self._weights.new_zeros(len(self._adam_groups))
        self._muon = None
        if muon_size:
            self._muon = Muon(self._weights[self._muon_range], self._shapes["muon"], config.weight_decay, dtype)
        self._adam_rate, self._muon_rate = (self._weights.new_zeros(()) for _ in range(2))
        self._norm_sum, self._norm_count = (self._weights.new_zeros(()) for _ in range(2))
        self.scale_learning_rates(1.0)

    def scale_learning_rates(self, scale: float) -> None:
        """Set the learning rates to `scale` times the configured ones."""
        self._adam_rate.fill_(scale * self._config.adam_rate)
        self._muon_rate.fill_(scale * self._config.muon_rate)

    @torch.no_grad()
    def step(self) -> None:
        """Clip `gradient`, and apply it."""
        norm, clip = self.gradient.norm(), self._config.gradient_clip
        self._norm_sum += norm
        self._norm_count += 1
        self.gradient *= clip / norm.clamp(min=clip)
        adam_buffers = (self._weights[self._adam_range], self.gradient[self._adam_range], *self._adam_moments.values())
        for (part, weight_decay), step in zip(self._adam_groups, self._adam_steps, strict=True):
            weights, gradients, means, squares = ([flat[part]] for flat in adam_buffers)
            rates: dict[str, Any] = {"lr": self._adam_rate, "weight_decay": weight_decay}
            adamw(weights, gradients, means, squares, [], [step], fused=True, **ADAM_SETTINGS | rates)
        if self._muon:
            self._muon.step(self.gradient[self._muon_range], self._muon_rate)
        self.refresh_network()

    def pop_mean_gradient_norm(self) -> float:
        """Return the mean norm before clipping, over the steps since the last call."""
        mean = float(self._norm_sum / self._norm_count)
        self._norm_sum.zero_()
        self._norm_count.zero_()
        return mean

    def refresh_network(self) -> None:
        """Copy the master weights into `network`."""
        if self._working_weights is not self._weights:
            self._working_weights.copy_(self._weights)

    def get_state(self) -> Arrays:
        """Return the weights, and the optimizers' state in the layout of `torch.optim`."""
        state = {name: export_tensor(tensor) for name, tensor in self._view_state().items()}
        return state | add_prefix("weights", export_weights(self._master))

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state` in place. An optimizer that had never stepped may have no entries."""
        load_weights(self._master, strip_prefix("weights", state))
        self.refresh_network()
        for name, tensor in self._view_state().items():
            tensor.copy_(torch.tensor(state.get(name, 0.0)))

    def _view_state(self) -> dict[str, Tensor]:
        muon_matrices, matrices, vectors = self._shapes.values()
        steps = [self._adam_steps[0]] * len(matrices) + [self._adam_steps[1]] * len(vectors)
        views = {f"adam/{index}/step": step for index, step in enumerate(steps)}
        buffers = [("adam", name, flat, matrices + vectors) for name, flat in self._adam_moments.items()]
        if self._muon:
            buffers.append(("muon", "momentum_buffer", self._muon.momentum, muon_matrices))
        for optimizer, name, flat, shapes in buffers:
            views |= {f"{optimizer}/{index}/{name}": view for index, view in enumerate(_split_as(flat, shapes))}
        return views


def _split_as(flat: Tensor, shapes: Sequence[torch.Size]) -> list[Tensor]:
    return [
        part.view(shape) for part, shape in zip(flat.split([shape.numel() for shape in shapes]), shapes, strict=True)
    ]


def _flatten_in_place(parameters: Sequence[Tensor]) -> Tensor:
    """Return one vector, of which `parameters` become views."""
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat
