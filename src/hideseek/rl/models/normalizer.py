"""Running standardisation, for observations that nobody has scaled by hand."""

import torch
from torch import Tensor, nn

from hideseek.core.specs import ObservationSpec

MAX_Z_SCORE = 8.0
# Lower bounds on the standard deviation, relative to the mean and absolute. They keep a constant's rounding
# error from becoming a signal.
MIN_RELATIVE_STD, MIN_STD = 1e-5, 1e-8


class ObservationNormalizer(nn.Module):
    """Its moments are buffers, so they are saved with the weights. It leaves a scaled observation unchanged."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, spec: ObservationSpec) -> None:
        super().__init__()
        self._size = 0 if spec.scaled else len(spec.vector)
        if self._size:
            self.register_buffer("count", torch.zeros(1))
            self.register_buffer("mean", torch.zeros(self._size))
            self.register_buffer("variance", torch.ones(self._size))

    def forward(self, vector: Tensor) -> Tensor:
        """Return the clipped z-scores of `vector` (..., features)."""
        if not self._size:
            return vector
        std = self.variance.sqrt() + MIN_RELATIVE_STD * self.mean.abs() + MIN_STD
        return ((vector - self.mean) / std).clamp_(-MAX_Z_SCORE, MAX_Z_SCORE)

    def update(self, packed_rows: Tensor) -> None:
        """Add packed observations (..., packed size) to the moments."""
        if self._size:
            rows = packed_rows[..., : self._size].flatten(0, -2).double()
            weight, shift = len(rows) / float(self.count.add_(len(rows))), rows.mean(0) - self.mean
            self.variance.copy_((1 - weight) * (self.variance + weight * shift**2) + weight * rows.var(0, correction=0))
            self.mean.add_(weight * shift)
