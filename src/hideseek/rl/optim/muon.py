"""Muon over a flat vector of matrices, in the learner's own precision.

torch.optim.Muon always orthogonalises in bfloat16, which takes 30 times as long on a processor without it, and
launches kernels for one matrix at a time.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ_STEPS = 5
LINEAR, CUBIC, QUINTIC = 3.4445, -4.7750, 2.0315


def orthogonalize(matrices: Tensor) -> Tensor:
    """Return matrices (batch, rows, columns), rows <= columns, with their singular values moved near 1.

    Rows and columns of zeros stay zero, and do not affect the rest.
    """
    matrices = matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=CUBIC, alpha=QUINTIC)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=LINEAR)
    return matrices


class Muon:
    """Updates `weights`, the matrices of `shapes` flattened in order."""

    def __init__(self, weights: Tensor, shapes: Sequence[torch.Size], weight_decay: float, dtype: torch.dtype) -> None:
        self._weights, self._weight_decay, self._dtype = weights, weight_decay, dtype
        self.momentum = torch.zeros_like(weights)
        size, device = len(weights), weights.device
        positions = torch.arange(size).split([shape.numel() for shape in shapes])
        matrices = [indices.view(shape) for indices, shape in zip(positions, shapes, strict=True)]
        scales = [torch.full([shape.numel()], max(1, shape[0] / shape[1]) ** 0.5) for shape in shapes]
        self._scales = torch.cat(scales).to(device)

        # Padding costs a CPU time, so it batches only equal shapes. On a GPU one padded batch saves launches.
        groups: dict[object, list[Tensor]] = {}
        for matrix in matrices:
            wide = matrix.T if len(matrix) > matrix.shape[1] else matrix
            groups.setdefault(wide.shape if weights.is_cpu else None, []).append(wide)
        batches = [_stack_with_padding(group, size, 1 if weights.is_cpu else 8) for group in groups.values()]
        self._batch_indices = [batch.to(device) for batch in batches]
        # Where each weight is among the batches' elements. The padding index is the largest, so it sorts last.
        self._inverse_indices = torch.cat([batch.flatten() for batch in batches]).argsort()[:size].to(device)
        self._direction = weights.new_zeros(size + 1, dtype=dtype)  # the last element is the padding, and stays zero

    def step(self, gradient: Tensor, learning_rate: Tensor) -> None:
        """Apply one step with Nesterov momentum and decoupled weight decay."""
        self._direction[:-1] = gradient.lerp(self.momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
        updates = torch.cat([orthogonalize(self._direction.take(indices)).flatten() for indices in self._batch_indices])
        update = (updates.take(self._inverse_indices) * self._scales).add_(self._weights, alpha=self._weight_decay)
        self._weights.addcmul_(update, learning_rate, value=-1)


def _stack_with_padding(matrices: list[Tensor], padding: int, alignment: int) -> Tensor:
    rows, columns = (-(-max(matrix.shape[axis] for matrix in matrices) // alignment) * alignment for axis in (0, 1))
    batch = torch.full((len(matrices), rows, columns), padding)
    for padded, matrix in zip(batch, matrices, strict=True):
        padded[: len(matrix), : matrix.shape[1]] = matrix
    return batch
