"""Count-based exploration, with the paper's hash of a state and a table of fixed size.

Unsigned integers have few operators in torch, so digests and keys are held as signed integers with the same bits.
"""

import numpy as np
import torch
from torch import Tensor

from hideseek.core.arrays import Arrays
from hideseek.core.rng import make_rng
from hideseek.core.specs import EnvSpec
from hideseek.rl.models.networks import export_tensor

BINS = 30
BIN_LIMIT = 1.5  # bins span plus and minus this, in the observation's units: for positions, the floor
CODE_DIGITS = 16
REWARD = 0.1
BUCKETS, WAYS = 2**18, 4  # 8 MB. BUCKETS must be a power of two
SPLITMIX_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
SPLITMIX_ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))  # shift, multiplier
SPLITMIX_FINAL_SHIFT = 31


class CountBonus:
    """Implements `Bonus`: REWARD / sqrt(visits to the state's hash)."""

    def __init__(
        self, spec: EnvSpec, counted_features: dict[str, tuple[str, ...]] | None, seed: int, device: torch.device
    ) -> None:
        """`counted_features` names features of the critic's sets. None counts them all, and each agent's lidar."""
        self._critic_spec, sets = spec.critic, spec.critic.entities
        self._lidar_size = 0 if counted_features else spec.actor.lidar_size
        counted_features = counted_features or {name: sets[name].features for name in spec.actor.entities}
        self._feature_indices = {
            name: torch.tensor([sets[name].features.index(feature) for feature in features], device=device)
            for name, features in counted_features.items()
        }
        self.codes = make_rng("count codes", seed).integers(0, 10, (BINS, CODE_DIGITS), np.uint8)
        # Row 0 is the all-zero code of a masked entity. A lookup of two int64 is faster than one of 16 bytes.
        self._code_words = torch.tensor(np.pad(self.codes, ((1, 0), (0, 0))).view(np.int64), device=device)
        self.table = CountTable(BUCKETS, device)

    def compute_reward(self, actor_vectors: Tensor, critic_obs: Tensor, mask: Tensor) -> Tensor:
        """Count a visit by each agent in `mask`, in order of world and then agent, and return the rewards."""
        digests = self._hash_states(actor_vectors, critic_obs).expand_as(mask)
        counts = self.table.count_visits(digests.flatten(), mask.flatten()).view_as(mask)
        return torch.where(mask, REWARD / counts.double().sqrt(), 0.0).float()

    def finish_step(self) -> None:
        """Do nothing: counts are updated by `compute_reward`."""

    def get_state(self) -> Arrays:
        """Return the table."""
        return self.table.get_state()

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state` in place."""
        self.table.set_state(state)

    def _hash_states(self, actor_vectors: Tensor, critic_obs: Tensor) -> Tensor:
        """Return digests (worlds, agents), or (worlds, 1) if no lidar is counted."""
        digests, (_, sets) = (
            critic_obs.new_zeros(len(critic_obs), dtype=torch.long),
            self._critic_spec.split_rows(critic_obs),
        )
        for name, feature_indices in self._feature_indices.items():
            entities = sets[name].permute(2, 1, 0)
            code_rows = _compute_code_rows(entities.index_select(0, feature_indices)) * (entities[-1] != 0)
            for word in self._pool_codes(code_rows.transpose(0, 1)):
                digests = _mix_bits(digests ^ word)
        if not self._lidar_size:
            return digests[:, None]
        lidar = actor_vectors[..., -self._lidar_size :].permute(2, 0, 1)
        return _mix_bits(digests[:, None] ^ self._pool_codes(_compute_code_rows(lidar)))

    def _pool_codes(self, code_rows: Tensor) -> Tensor:
        """Return the maximum of each digit over the first axis of `code_rows`, packed into an int64."""
        if not len(code_rows):
            return code_rows.new_zeros(code_rows.shape[1:], dtype=torch.long)
        digits = self._code_words.index_select(0, code_rows.flatten()).view(torch.uint8).view(len(code_rows), -1)
        low, high = digits.amax(0).view(torch.long).view(*code_rows.shape[1:], 2).unbind(-1)
        return low ^ (high << 4)  # a digit fills half a byte


class CountTable:
    """A set-associative table of visit counts. A full bucket evicts its least visited keys.

    So a count can be too low, but a new state always counts as new.
    """

    def __init__(self, bucket_count: int, device: torch.device) -> None:
        self._bucket_count = bucket_count
        # One more bucket takes all masked writes, which keeps shapes fixed. Its contents have no effect.
        self._keys, self._counts = torch.zeros(2, bucket_count + 1, WAYS, dtype=torch.int32, device=device)

    def count_visits(self, digests: Tensor, mask: Tensor) -> Tensor:
        """Count a visit to each of `digests` (n,) in turn, and return its count so far. Both only where `mask`."""
        buckets = torch.where(mask, digests & (self._bucket_count - 1), self._bucket_count)
        identifiers, order = ((buckets << 32) | _shift_right(digests, 32)).sort(stable=True)
        buckets, keys = identifiers >> 32, identifiers.int()
        # Equal identifiers are now adjacent. Only the last of each run writes, so no two writes have the same target.
        visits = torch.arange(1, len(keys) + 1, device=keys.device) - torch.searchsorted(identifiers, identifiers)
        is_last = visits.roll(-1) == 1

        stored_counts = self._counts.index_select(0, buckets) * (self._keys.index_select(0, buckets) == keys[:, None])
        previous_counts, ways = stored_counts.max(1)
        counts, is_stored = previous_counts + visits, previous_counts > 0
        self._counts.view(-1).scatter_(0, self._get_entries(buckets, ways, is_last & is_stored), counts.int())
        self._insert_keys(buckets, keys, counts.int(), is_last & ~is_stored)
        return torch.empty_like(counts).scatter_(0, order, counts)

    def get_state(self) -> Arrays:
        """Return "keys" and "counts", each (buckets, WAYS) uint32."""
        return {name: export_tensor(tensor).view(np.uint32) for name, tensor in self._view_state().items()}

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state` in place."""
        for name, tensor in self._view_state().items():
            tensor.copy_(torch.tensor(state[name].view(np.int32)))

    def _insert_keys(self, buckets: Tensor, keys: Tensor, counts: Tensor, is_new: Tensor) -> None:
        """Give a bucket's n-th new key its n-th least visited way. `buckets` must be sorted.

        Only the first may evict a higher count than its own, so that a burst of new keys cannot flush a bucket.
        """
        preceding = is_new.cumsum(0) - is_new.long()
        ranks = preceding - preceding.index_select(0, torch.searchsorted(buckets, buckets))
        sorted_counts, sorted_ways = self._counts.index_select(0, buckets).sort(dim=1, stable=True)
        columns = ranks.clamp(max=WAYS - 1)[:, None]
        may_evict = (ranks == 0) | (sorted_counts.gather(1, columns)[:, 0] <= counts)
        entries = self._get_entries(buckets, sorted_ways.gather(1, columns)[:, 0], is_new & may_evict & (ranks < WAYS))
        self._keys.view(-1).scatter_(0, entries, keys)
        self._counts.view(-1).scatter_(0, entries, counts)

    def _get_entries(self, buckets: Tensor, ways: Tensor, mask: Tensor) -> Tensor:
        """Return indices into the flattened table, which point to the extra bucket outside `mask`."""
        return torch.where(mask, buckets, self._bucket_count) * WAYS + ways

    def _view_state(self) -> dict[str, Tensor]:
        return {"keys": self._keys[:-1], "counts": self._counts[:-1]}


def _compute_code_rows(values: Tensor) -> Tensor:
    """Return 1 + each value's bin. In float32, rounding would move some values on a boundary to the next bin."""
    return values.double().add_(BIN_LIMIT).mul_(BINS / (2 * BIN_LIMIT)).int().clamp_(0, BINS - 1).add_(1)


def _mix_bits(words: Tensor) -> Tensor:
    """Apply SplitMix64 to `words` in place. Sums and products wrap around."""
    words += SPLITMIX_INCREMENT
    for shift, multiplier in SPLITMIX_ROUNDS:
        words.bitwise_xor_(_shift_right(words, shift)).mul_(multiplier)
    return words.bitwise_xor_(_shift_right(words, SPLITMIX_FINAL_SHIFT))


def _shift_right(words: Tensor, bits: int) -> Tensor:
    """Return the logical shift of int64 `words`; `>>` alone extends the sign."""
    return (words >> bits).bitwise_and_((1 << (64 - bits)) - 1)
