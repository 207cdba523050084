"""Networks from an observation to one feature vector, invariant to the order of entities and to masked ones.

Weights are keyed by the names of the entity sets, and none depends on how many slots a set has.
"""

from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from hideseek.config.learning import ModelConfig
from hideseek.core.specs import ObservationSpec
from hideseek.rl.models.layers import make_linear, project_narrow

LIDAR_FILTERS, LIDAR_FILTER_WIDTH = 9, 3
MIN_SPARSE_ROWS = 768  # below this, finding the unmasked entities costs more than it saves


class PoolEncoder(nn.Module):
    """Embeds each entity, sums each set, and mixes the sums with the vector."""

    def __init__(self, spec: ObservationSpec, config: ModelConfig) -> None:
        super().__init__()
        size, hidden_size = config.embedding_size, config.hidden_size
        # With no bias a masked entity, being all zero, embeds to zero. Its mask feature serves as the bias.
        self.embed = nn.ModuleDict(
            {
                name: make_linear(len(entity_set.features) + 1, size, bias=False)
                for name, entity_set in spec.entities.items()
            }
        )
        self.mix_vector = make_linear(len(spec.vector), hidden_size, gain=1)
        self.mix = nn.ModuleDict({name: make_linear(size, hidden_size, gain=0.7, bias=False) for name in spec.entities})
        self.out = make_linear(hidden_size, hidden_size)
        self._is_mostly_masked = spec.mostly_masked

    def forward(self, vector: Tensor, sets: dict[str, Tensor]) -> Tensor:
        """Return features (rows, hidden_size) for a vector (rows, n) and sets (slots, rows, features + 1)."""
        sets = {name: sets[name] for name in self.embed if len(sets[name])}
        # Shapes that depend on the data suit neither CUDA graphs nor bfloat16 kernels, which are built per shape.
        is_sparse = self._is_mostly_masked and vector.is_cpu and vector.dtype == torch.float32
        mix = self._mix_unmasked if is_sparse and len(vector) >= MIN_SPARSE_ROWS else self._mix_all
        return self.out(mix(vector, sets).relu_()).relu_()

    def _mix_all(self, vector: Tensor, sets: dict[str, Tensor]) -> Tensor:
        sums = [_sum_slots(project_narrow(self.embed[name], entities).relu_()) for name, entities in sets.items()]
        weight = torch.cat([self.mix_vector.weight, *(self.mix[name].get_parameter("weight") for name in sets)], dim=1)
        return functional.linear(torch.cat([vector, *sums], dim=1), weight, self.mix_vector.bias)

    def _mix_unmasked(self, vector: Tensor, sets: dict[str, Tensor]) -> Tensor:
        """The same as `_mix_all`, without the terms that masks make zero."""
        mixed = self.mix_vector(vector)
        for name, entities in sets.items():
            rows, slots = entities[..., -1].T.nonzero(as_tuple=True)
            embedded = project_narrow(self.embed[name], entities[slots, rows]).relu_()
            rows, groups = rows.unique_consecutive(return_inverse=True)
            sums = embedded.new_zeros(len(rows), embedded.shape[1]).index_add_(0, groups, embedded)
            mixed.index_add_(0, rows, self.mix[name](sums))
        return mixed


def _sum_slots(embedded: Tensor) -> Tensor:
    """On a CPU, adding slot to slot is five times as fast as Tensor.sum in bfloat16. On a GPU it is more launches."""
    return reduce(torch.add, embedded.unbind()) if embedded.is_cpu else embedded.sum(0)


class AttentionEncoder(nn.Module):
    """The paper's: a circular convolution of the lidar, then masked residual self-attention and a masked mean."""

    def __init__(self, spec: ObservationSpec, config: ModelConfig) -> None:
        super().__init__()
        size, self.heads, self.lidar_size = config.embedding_size, config.attention_heads, spec.lidar_size
        self_size = len(spec.vector) + spec.lidar_size * (LIDAR_FILTERS - 1)
        if spec.lidar_size:
            self.ring_filters = make_linear(LIDAR_FILTER_WIDTH, LIDAR_FILTERS)
        self.embed_self = make_linear(self_size, size)
        # Embedding an entity joined to the self vector is the sum of two products, one shared by the set.
        self.embed_context = nn.ModuleDict({name: make_linear(self_size, size, gain=1) for name in spec.entities})
        self.embed = nn.ModuleDict(
            {
                name: make_linear(len(entity_set.features) + 1, size, gain=1, bias=False)
                for name, entity_set in spec.entities.items()
            }
        )
        self.before_attention, self.after_attention = nn.LayerNorm(size), nn.LayerNorm(size)
        self.query_key_value = make_linear(size, 3 * size, gain=0.125**0.5, bias=False)
        self.attended = make_linear(size, size, gain=0.125**0.5)
        self.out = nn.Sequential(
            nn.LayerNorm(self_size + size),
            make_linear(self_size + size, config.hidden_size),
            nn.ReLU(),
            nn.LayerNorm(config.hidden_size),
        )

    def forward(self, vector: Tensor, sets: dict[str, Tensor]) -> Tensor:
        """Return features (rows, hidden_size) for a vector (rows, n) and sets (slots, rows, features + 1)."""
        from hideseek.rl.models.attention import attend  # imports Numba, which only this encoder needs

        self_features = self._convolve_lidar(vector)
        embedded = [embed(sets[name]) + self.embed_context[name](self_features) for name, embed in self.embed.items()]
        tokens = torch.cat([self.embed_self(self_features)[None], *embedded]).relu_()
        mask = torch.cat([self_features.new_ones(1, len(self_features)), *(sets[name][..., -1] for name in self.embed)])

        projected = self.query_key_value(self.before_attention(tokens)).unflatten(-1, (3, self.heads, -1))
        tokens = self.after_attention(tokens + self.attended(attend(projected, mask > 0).flatten(2)))
        mean = (tokens * mask[..., None]).sum(0) / mask.sum(0)[:, None]
        return self.out(torch.cat([self_features, mean], dim=1))

    def _convolve_lidar(self, vector: Tensor) -> Tensor:
        if not self.lidar_size:
            return vector
        lidar = vector[:, -self.lidar_size :]
        windows = torch.stack([lidar.roll(1, dims=1), lidar, lidar.roll(-1, dims=1)], dim=-1)
        return torch.cat([vector[:, : -self.lidar_size], self.ring_filters(windows).relu_().flatten(1)], dim=1)


ENCODERS: dict[str, type[PoolEncoder | AttentionEncoder]] = {"pool": PoolEncoder, "attention": AttentionEncoder}
