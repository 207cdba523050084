"""The CPU executor. Its results never depend on the number of threads."""

from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from torch import Tensor

from hideseek.rl.executor import Objective, compute_flat_gradient, split_micro_batches


def create_thread_pool(threads: int) -> ThreadPoolExecutor:
    """Return threads that each run torch single-threaded, so that its sums never depend on how many there are."""
    torch.set_num_threads(1)
    return ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))


class CpuExecutor:
    """Implements `Executor`. All substantial work runs on `workers`, so their number bounds the load."""

    device = torch.device("cpu")
    micro_batch_rows = 4096  # large enough to hide Python's overhead, small enough to stay in cache

    def __init__(self, workers: ThreadPoolExecutor) -> None:
        self._workers = workers

    def run_collectors(self, tasks: Mapping[Hashable, Callable[[], None]]) -> None:
        """Run each task on a worker."""
        for future in [self._workers.submit(task) for task in tasks.values()]:
            future.result()

    def run_learners(self, tasks: Mapping[Hashable, Callable[[], None]]) -> None:
        """Give each task a thread that hands work to the workers, so that no network waits for another."""
        with create_thread_pool(max(len(tasks), 1)) as task_threads:
            for future in [task_threads.submit(task) for task in tasks.values()]:
                future.result()

    def run_static(self, function: Callable[..., None], *arguments: Hashable) -> None:
        """Call `function`."""
        function(*arguments)

    def compute_gradient(self, objective: Objective, indices: Tensor) -> None:
        """Split `indices` into micro-batches for the workers, and add their gradients in a fixed order."""
        micro_batches = split_micro_batches(indices.sort().values, objective.rows_per_item, self.micro_batch_rows)
        objective.gradient.zero_()
        for result in self._workers.map(partial(compute_flat_gradient, objective), micro_batches):
            objective.accumulate(*result)
