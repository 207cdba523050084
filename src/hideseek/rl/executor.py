"""How the learner's work is run on a device. The collector and PPO are written once, against this protocol."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

PADDING = -1  # an item index that contributes nothing to a loss


@dataclass(frozen=True, eq=False)
class Objective:
    """One network's loss, and the buffers that receive its gradient."""

    # Maps item indices to the loss and its diagnostics, both summed over the items' samples.
    compute_loss: Callable[[Tensor], tuple[Tensor, Tensor]]
    rows_per_item: int  # how many rows the network processes for each index
    parameters: Sequence[Tensor]
    gradient: Tensor  # float32, the parameters flattened in order; `compute_gradient` overwrites it
    diagnostics: Tensor  # `compute_gradient` adds to it

    def accumulate(self, gradient: Tensor, diagnostics: Tensor) -> None:
        """Add one micro-batch's results to the buffers."""
        self.gradient.add_(gradient)
        self.diagnostics.add_(diagnostics)


class Executor(Protocol):
    """Threads on the CPU; streams and captured graphs on CUDA."""

    device: torch.device
    micro_batch_rows: int  # the most rows that a network should process in one call

    def run_collectors(self, tasks: Mapping[Hashable, Callable[[], None]]) -> None:
        """Run independent tasks concurrently. Later work sees all their results."""
        ...

    def run_learners(self, tasks: Mapping[Hashable, Callable[[], None]]) -> None:
        """Like `run_collectors`, for tasks that call `compute_gradient` or communicate with other ranks."""
        ...

    def run_static(self, function: Callable[..., None], *arguments: Hashable) -> None:
        """Call `function` from within a task. For equal `arguments` it must do the same work on the same tensors.

        It must not wait for the device, and its results must be written in place.
        """
        ...

    def compute_gradient(self, objective: Objective, indices: Tensor) -> None:
        """From within a task, differentiate the objective's loss over `indices`."""
        ...


def split_micro_batches(indices: Tensor, rows_per_item: int, max_rows: int) -> Sequence[Tensor]:
    """Split `indices` into the fewest equal parts that have about `max_rows` rows at most."""
    count = min(-(-len(indices) * rows_per_item // max_rows), len(indices))
    return indices.tensor_split(count) if count else ()


def compute_flat_gradient(objective: Objective, indices: Tensor) -> tuple[Tensor, Tensor]:
    """Return the gradient of the loss over `indices` as one vector, and its diagnostics."""
    loss, diagnostics = objective.compute_loss(indices)
    parts = torch.autograd.grad(loss, objective.parameters, materialize_grads=True)
    return torch.cat([part.flatten() for part in parts]), diagnostics


def should_process(mask: Tensor) -> bool:
    """Whether to run work that affects only `mask`. The CPU skips it if that is empty; CUDA would have to wait."""
    return not mask.is_cpu or bool(mask.any())
