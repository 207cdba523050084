"""Sources of the layout of each new episode."""

from typing import Protocol

import numpy as np

from hideseek.config.game import LayoutConfig
from hideseek.core import versions
from hideseek.core.errors import require_integer
from hideseek.core.rng import make_rng
from hideseek.layouts.records import Layouts, RoomPlanner

BLOCK_SIZE = 256  # layouts per random generator. Changing it changes every sequence


class LayoutSampler(Protocol):
    """An infinite, deterministic sequence of layouts. An index into it is a consumer's only state."""

    period: int | None  # the number of layouts after which the sequence repeats, or None if it never does

    def take(self, first: int, count: int) -> Layouts:
        """Return a copy of the `count` layouts from index `first`."""

    def with_seed(self, seed: int) -> "LayoutSampler":
        """Return a sampler of the same distribution whose sequence is determined by `seed`."""


class ProceduralLayoutSampler:
    """Layouts generated on demand, in blocks. Different splits are independent, even for equal seeds.

    The constructor generates the first block, so it raises an InputError if the bodies of `config` do not fit.
    """

    def __init__(
        self,
        config: LayoutConfig,
        seed: int,
        split: str = "fresh",
        room_planner: RoomPlanner | None = None,
        *,
        version: int = versions.LAYOUTS,
    ) -> None:
        require_integer("seed", seed, minimum=0)
        self.period: int | None = None
        self._config, self._room_planner, self._version = config, room_planner, version
        self._seed, self._split = seed, split
        self._cached_block = (0, self._generate_block(0))

    def take(self, first: int, count: int) -> Layouts:
        """Return a copy of the `count` layouts from index `first`."""
        batches = []
        for block_index in range(first // BLOCK_SIZE, (first + max(count, 1) - 1) // BLOCK_SIZE + 1):
            if self._cached_block[0] != block_index:
                self._cached_block = (block_index, self._generate_block(block_index))
            offset = first - block_index * BLOCK_SIZE
            batches.append(self._cached_block[1][max(offset, 0) : offset + count])
        return Layouts.concatenate(batches)

    def with_seed(self, seed: int) -> LayoutSampler:
        """Return a sampler that differs only in `seed`."""
        return ProceduralLayoutSampler(self._config, seed, self._split, self._room_planner, version=self._version)

    def _generate_block(self, block_index: int) -> Layouts:
        from hideseek.layouts.placement import generate_layouts  # deferred: imports Numba

        rng = make_rng(f"{self._split} layouts", self._seed, block_index)
        return generate_layouts(self._config, BLOCK_SIZE, rng, self._room_planner, self._version)


class StoredLayoutSampler:
    """A cycle through `layouts`: in their stored order, or in one permutation drawn from `rng`."""

    def __init__(self, layouts: Layouts, rng: np.random.Generator | None = None) -> None:
        self.period: int | None = len(layouts)
        self._layouts = layouts
        self._order = np.arange(len(layouts)) if rng is None else rng.permutation(len(layouts))

    def take(self, first: int, count: int) -> Layouts:
        """Return a copy of the `count` layouts from index `first`."""
        return self._layouts.gather(self._order[np.arange(first, first + count) % len(self._order)])

    def with_seed(self, seed: int) -> LayoutSampler:
        """Return a cycle through the same layouts, in the permutation determined by `seed`."""
        return StoredLayoutSampler(self._layouts, make_rng("bank order", seed))
