"""The CUDA executor: a stream per task, and a captured graph per static call."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import torch
from torch import Tensor

from hideseek.core.garbage_collection import pause_garbage_collection
from hideseek.rl.executor import PADDING, Objective, compute_flat_gradient, split_micro_batches

SIZE_MANTISSA_BITS = 4  # micro-batches are padded by at most an eighth, so that few sizes need a graph


class CudaExecutor:
    """Implements `Executor`. The host only queues work, and never waits for the device here."""

    micro_batch_rows = 32_768  # fills a GPU, and bounds the memory of a large minibatch

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        torch.cuda.set_device(self.device)
        self._streams: dict[Hashable, torch.cuda.Stream] = {}
        self._memory_pools: dict[torch.cuda.Stream, Any] = {}  # graphs on one stream never overlap, so they share one
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph | None] = {}
        self._index_buffers: dict[tuple[Objective, int], Tensor] = {}

    def run_collectors(self, tasks: Mapping[Hashable, Callable[[], None]]) -> None:
        """Queue each task on the stream of its key."""
        main_stream = torch.cuda.current_stream(self.device)
        for key, task in tasks.items():
            if key not in self._streams:
                self._streams[key] = torch.cuda.Stream(self.device)
            self._streams[key].wait_stream(main_stream)
            with torch.cuda.stream(self._streams[key]):
                task()
        for key in tasks:
            main_stream.wait_stream(self._streams[key])

    run_learners = run_collectors

    def run_static(self, function: Callable[..., None], *arguments: Hashable) -> None:
        """Run the first call eagerly, which initialises the libraries that it uses. Later calls replay a graph."""
        key = (function, *arguments)
        if key not in self._graphs:
            self._graphs[key] = None
            function(*arguments)
            return
        if (graph := self._graphs[key]) is None:
            # Captured on the stream that will replay it: concurrent graphs must not share a cuBLAS workspace.
            stream = torch.cuda.current_stream(self.device)
            if stream not in self._memory_pools:
                self._memory_pools[stream] = torch.cuda.graph_pool_handle()
            graph = self._graphs[key] = torch.cuda.CUDAGraph()
            with pause_garbage_collection():
                graph.capture_begin(self._memory_pools[stream], capture_error_mode="relaxed")
                try:
                    function(*arguments)
                finally:
                    graph.capture_end()
        graph.replay()

    def compute_gradient(self, objective: Objective, indices: Tensor) -> None:
        """Pad each micro-batch to one of a few sizes, and replay that size's graph."""
        objective.gradient.zero_()
        for micro_batch in split_micro_batches(indices, objective.rows_per_item, self.micro_batch_rows):
            size = round_up_size(len(micro_batch))
            if (objective, size) not in self._index_buffers:
                self._index_buffers[objective, size] = indices.new_empty(size)
            self._index_buffers[objective, size].fill_(PADDING)[: len(micro_batch)] = micro_batch
            self.run_static(self._accumulate_padded_gradient, objective, size)

    def _accumulate_padded_gradient(self, objective: Objective, size: int) -> None:
        objective.accumulate(*compute_flat_gradient(objective, self._index_buffers[objective, size]))


def round_up_size(count: int) -> int:
    """Return the least multiple of 8 that is at least `count` and 1, and has SIZE_MANTISSA_BITS significant bits."""
    granularity = max(8, 1 << max(count.bit_length() - SIZE_MANTISSA_BITS, 0))
    return -(-max(count, 1) // granularity) * granularity
