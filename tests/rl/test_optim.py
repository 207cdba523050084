import copy

import pytest
import torch
from torch import nn

from hideseek.config.learning import PPOConfig
from hideseek.rl.optim.muon import Muon, orthogonalize
from hideseek.rl.optim.optimizer import MixedPrecisionOptimizer

SHAPES = [torch.Size(shape) for shape in [(8, 24), (24, 8), (5, 13), (17, 3), (1, 9)]]
LEARNING_RATE = torch.tensor(0.1)


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_muon_matches_torch_muon(shape):
    initial = torch.randn(shape)
    actual, expected = initial.clone(), nn.Parameter(initial.clone())
    muon = Muon(actual.view(-1), [shape], 0.01, torch.float32)
    reference = torch.optim.Muon([expected], 0.1, 0.01, momentum=0.9)
    for _ in range(3):
        expected.grad = torch.randn(shape)
        muon.step(expected.grad.flatten(), LEARNING_RATE)
        reference.step()
    assert (actual - expected).norm() < 0.05 * (expected - initial).norm()


class NonCpuTensor(torch.Tensor):
    """A CPU tensor that selects the code path of other devices."""

    is_cpu = False


@pytest.mark.parametrize(("tensor_class", "batch_count"), [(torch.Tensor, 4), (NonCpuTensor, 1)], ids=["cpu", "padded"])
def test_batched_muon_equals_one_matrix_at_a_time(tensor_class, batch_count):
    sizes = [shape.numel() for shape in SHAPES]
    actual = torch.randn(sum(sizes))
    expected = actual.clone()
    batched = Muon(actual.as_subclass(tensor_class), SHAPES, 0.01, torch.float32)
    separate = [
        Muon(weights, [shape], 0.01, torch.float32)
        for weights, shape in zip(expected.split(sizes), SHAPES, strict=True)
    ]
    assert len(batched._batch_indices) == batch_count
    for _ in range(3):
        gradient = torch.randn(sum(sizes))
        batched.step(gradient, LEARNING_RATE)
        for muon, matrix_gradient in zip(separate, gradient.split(sizes), strict=True):
            muon.step(matrix_gradient, LEARNING_RATE)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_orthogonalize_keeps_zero_matrices_zero():
    assert not orthogonalize(torch.zeros(1, 3, 5)).any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_adamw_matches_torch_adamw_with_clipping(dtype):
    master = nn.Sequential(nn.Linear(3, 5), nn.Linear(5, 2))
    reference = copy.deepcopy(master)
    config = PPOConfig(optimiser="adam", adam_rate=0.05, weight_decay=0.1, gradient_clip=5)
    optimizer = MixedPrecisionOptimizer(master, config, dtype)
    matrices, vectors = [layer.weight for layer in reference], [layer.bias for layer in reference]
    adamw = torch.optim.AdamW([{"params": matrices}, {"params": vectors, "weight_decay": 0}], 0.05, weight_decay=0.1)
    for scale in (0.1, 10, 1, 0.1):  # only some of these are clipped
        for parameter in reference.parameters():
            parameter.grad = scale * torch.randn_like(parameter)
        optimizer.gradient.copy_(torch.cat([parameter.grad.flatten() for parameter in matrices + vectors]))
        optimizer.step()
        nn.utils.clip_grad_norm_(reference.parameters(), config.gradient_clip)
        adamw.step()
    torch.testing.assert_close(master.state_dict(), reference.state_dict())
    torch.testing.assert_close(optimizer.network.state_dict(), copy.deepcopy(master).to(dtype).state_dict())
    state = optimizer.get_state()
    for index, moments in adamw.state_dict()["state"].items():
        torch.testing.assert_close({name: torch.tensor(state[f"adam/{index}/{name}"]) for name in moments}, moments)
