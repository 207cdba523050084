"""The processes that train one run together. Each has some of the shards, and all end an update with the same weights.

Only arrays and tensors cross between them, so nothing is unpickled.
"""

from datetime import timedelta
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, distributed

from hideseek.core.arrays import Arrays

COLLECTIVE_TIMEOUT = timedelta(hours=1)  # for the slowest rank


class ProcessGroup:
    """With no arguments, one process by itself."""

    def __init__(
        self, store: "distributed.Store | None" = None, rank: int = 0, world_size: int = 1, use_nccl: bool = False
    ) -> None:
        """`use_nccl` requires a GPU for each rank. Without it, CUDA tensors pass through the host."""
        self._store, self.rank, self.world_size = store, rank, world_size
        self._nccl: Any = None
        if store and world_size > 1:
            self._gloo: Any = distributed.ProcessGroupGloo(store, rank, world_size, COLLECTIVE_TIMEOUT)
            if use_nccl:
                nccl = distributed.ProcessGroupNCCL
                self._nccl = nccl(distributed.PrefixStore("nccl", store), rank, world_size, nccl.Options())

    def create_subgroup(self, name: str) -> "ProcessGroup":
        """Return the same ranks, for a concurrent task to communicate over."""
        if self._nccl or not self._store:  # on CUDA one host thread queues all tasks, in the same order on every rank
            return self
        return ProcessGroup(distributed.PrefixStore(name, self._store), self.rank, self.world_size)

    def get_shard_indices(self, shard_count: int) -> range:
        """Return this rank's shard indices out of `shard_count`."""
        return range(shard_count * self.rank // self.world_size, shard_count * (self.rank + 1) // self.world_size)

    def all_reduce_sum(self, tensor: Tensor) -> Tensor:
        """Replace `tensor` by its sum over the ranks, and return it."""
        if self.world_size > 1:
            (self._nccl if self._nccl and tensor.is_cuda else self._gloo).allreduce([tensor]).wait()
        return tensor

    def broadcast(self, arrays: Arrays, source: int = 0) -> Arrays:
        """Return the `arrays` of rank `source`."""
        if self.world_size == 1:
            return arrays
        sent = {name: np.asarray(values, order="C") for name, values in arrays.items() if self.rank == source}
        data = torch.frombuffer(bytearray(safetensors.numpy.save(sent)), dtype=torch.uint8)
        length = self._broadcast_tensor(torch.tensor(len(data)), source)
        data = self._broadcast_tensor(data if self.rank == source else data.new_empty(int(length)), source)
        return arrays if self.rank == source else safetensors.numpy.load(data.numpy().tobytes())

    def all_gather(self, arrays: Arrays) -> list[Arrays]:
        """Return every rank's `arrays`, in order of rank."""
        return [self.broadcast(arrays, source) for source in range(self.world_size)]

    def _broadcast_tensor(self, tensor: Tensor, source: int) -> Tensor:
        self._gloo.broadcast(tensor, source).wait()
        return tensor


SINGLE_PROCESS = ProcessGroup()
