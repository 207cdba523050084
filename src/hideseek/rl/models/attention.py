"""Masked self-attention among a few tokens. On a CPU, torch spends most of its time arranging such small matrices."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hideseek.core.arrays import Array

QUERY, KEY, VALUE = range(3)
BLOCK_ROWS = 100  # whose copies stay in cache

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
_inlined = numba.njit(inline="always")


def attend(projected: Tensor, visible: Tensor) -> Tensor:
    """projected (tokens, rows, 3, heads, width) and visible (tokens, rows) give (tokens, rows, heads, width).

    A token that is not visible gets zeros.
    """
    if projected.is_cpu:
        return _Attention.apply(projected, visible)
    query, key, value = projected.permute(2, 1, 3, 0, 4)
    mixed = functional.scaled_dot_product_attention(query, key, value, visible.T[:, None, None, :])
    return mixed.permute(2, 0, 1, 3) * visible[..., None, None]


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, projected: Tensor, visible: Tensor) -> Tensor:
        context.save_for_backward(projected, visible)
        return _run_in_blocks(_attend_forward, projected[:, :, VALUE], projected, visible)

    @staticmethod
    def backward(context: Any, mixed_gradient: Tensor) -> tuple[Tensor, None]:
        projected, visible = context.saved_tensors
        return _run_in_blocks(_attend_backward, projected, projected, visible, mixed_gradient), None


def _run_in_blocks(kernel: Callable[..., None], like: Tensor, *inputs: Tensor) -> Tensor:
    """Numba has no bfloat16, so kernels get float32 copies of a few rows at a time."""
    result = like.new_empty(like.shape)
    for start in range(0, like.shape[1], BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        block = torch.zeros(result[:, rows].shape)
        kernel(*(tensor[:, rows].detach().float().contiguous().numpy() for tensor in inputs), block.numpy())
        result[:, rows] = block
    return result


@_inlined
def _compute_weights(projected: Array, visible_tokens: Array, token: int, row: int, head: int, weights: Array) -> None:
    """The softmax of one query against the seen keys."""
    width = projected.shape[4]
    max_score, total = np.float32(-np.inf), np.float32(0)
    for other in visible_tokens:
        score = np.float32(0)
        for column in range(width):
            score += projected[token, row, QUERY, head, column] * projected[other, row, KEY, head, column]
        weights[other] = score / np.sqrt(np.float32(width))
        max_score = max(max_score, weights[other])
    for other in visible_tokens:
        weights[other] = math.exp(weights[other] - max_score)
        total += weights[other]
    for other in visible_tokens:
        weights[other] /= total


@_kernel
def _attend_forward(projected: Array, visible: Array, mixed: Array) -> None:
    tokens, rows, heads, width = mixed.shape
    weights = np.empty(tokens, np.float32)
    for row in range(rows):
        visible_tokens = np.flatnonzero(visible[:, row])
        for token in visible_tokens:
            for head in range(heads):
                _compute_weights(projected, visible_tokens, token, row, head, weights)
                for other in visible_tokens:
                    weight = weights[other]
                    for column in range(width):
                        mixed[token, row, head, column] += weight * projected[other, row, VALUE, head, column]


@_kernel
def _attend_backward(projected: Array, visible: Array, mixed_gradient: Array, projected_gradient: Array) -> None:
    tokens, rows, heads, width = mixed_gradient.shape
    weights, weight_gradient = np.empty(tokens, np.float32), np.empty(tokens, np.float32)
    for row in range(rows):
        visible_tokens = np.flatnonzero(visible[:, row])
        for token in visible_tokens:
            for head in range(heads):
                _compute_weights(projected, visible_tokens, token, row, head, weights)
                mean = np.float32(0)
                for other in visible_tokens:
                    weight, total = weights[other], np.float32(0)
                    for column in range(width):
                        total += mixed_gradient[token, row, head, column] * projected[other, row, VALUE, head, column]
                        projected_gradient[other, row, VALUE, head, column] += (
                            weight * mixed_gradient[token, row, head, column]
                        )
                    weight_gradient[other] = total
                    mean += weight * total
                for other in visible_tokens:
                    score_gradient = weights[other] * (weight_gradient[other] - mean) / np.sqrt(np.float32(width))
                    for column in range(width):
                        projected_gradient[token, row, QUERY, head, column] += (
                            score_gradient * projected[other, row, KEY, head, column]
                        )
                    for column in range(width):
                        projected_gradient[other, row, KEY, head, column] += (
                            score_gradient * projected[token, row, QUERY, head, column]
                        )
