import math

import numpy as np
import pytest
import torch
from devices import CUDA

from hideseek.core.specs import ContinuousActions, DiscreteActions, ObservationSpec
from hideseek.rl.advantages import ReturnNormalizer, compute_td_errors, sum_until_done
from hideseek.rl.cuda_graphs import round_up_size
from hideseek.rl.losses import compute_clipped_objective
from hideseek.rl.models.attention import attend
from hideseek.rl.models.heads import DiscreteHead, GaussianHead, spread_levels
from hideseek.rl.models.normalizer import ObservationNormalizer
from hideseek.rl.self_play.opponent_pool import OpponentPool


@pytest.mark.parametrize(
    ("done", "final_value", "expected"),
    [
        # The TD errors are 1 + 10 - 10, 2 + 15 - 20 and 3 + 20 - 30; each step back discounts by 0.25.
        (False, 0, [1 + 0.25 * (-3 + 0.25 * -7), -3 + 0.25 * -7, -7]),
        (True, 0, [1 + 0.25 * (2 - 20), 2 - 20, -7]),
        (True, 8, [1 + 0.25 * (2 + 4 - 20), 2 + 4 - 20, -7]),
    ],
    ids=["not done", "terminated", "truncated"],
)
def test_advantages_match_hand_computed_values(done, final_value, expected):
    rewards, values, final_values = (
        torch.tensor(column).float().view(-1, 1, 1) for column in ([1, 2, 3], [10, 20, 30, 40], [0, final_value, 0])
    )
    dones = torch.tensor([[False], [done], [False]])
    td_errors = compute_td_errors(rewards, values, dones, final_values, discount=0.5)
    assert sum_until_done(td_errors, dones, decay=0.25).ravel().tolist() == pytest.approx(expected)


def test_objective_is_clipped_only_where_that_is_pessimistic():
    ratios, advantages = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1]), torch.tensor([2.0, -2.0, 2.0, -2.0, 1.0])
    loss, kl, is_clipped = compute_clipped_objective(ratios.log(), advantages, clip=0.2)
    assert loss.tolist() == pytest.approx([-2.4, 3.0, -1.0, 1.6, -1.1])
    assert is_clipped.tolist() == [1, 1, 1, 1, 0]
    assert kl[0].item() == pytest.approx(0.5 - math.log(1.5))


def test_return_normalizer_is_unbiased_after_one_update():
    normalizer = ReturnNormalizer()
    normalizer.update(mean=10, mean_square=(7**2 + 13**2) / 2)
    assert (normalizer.mean, normalizer.std) == pytest.approx((10, 3))


def test_levels_are_symmetric_and_include_the_extremes():
    assert [spread_levels(11, levels) for levels in (3, 5, 20)] == [[0, 5, 10], [0, 2, 5, 8, 10], list(range(11))]
    assert spread_levels(2, 5) == [0, 1]


@torch.no_grad()
def test_discrete_samples_follow_their_probabilities():
    head = DiscreteHead(4, DiscreteActions((11, 2), ordinal=True), levels=3)
    head.logits.bias[:] = torch.tensor([0.1, 0.2, 0.7, 0.25, 0.75, 5.0]).log()
    features, noise = torch.zeros(20_000, 4), torch.rand(20_000, 2, generator=torch.Generator().manual_seed(0))
    raw_actions, log_probabilities = head.sample(features, noise)
    actions = head.to_actions(raw_actions)
    assert np.bincount(actions[:, 0])[[0, 5, 10]] / 20_000 == pytest.approx([0.1, 0.2, 0.7], abs=0.01)
    assert np.bincount(actions[:, 1]) / 20_000 == pytest.approx([0.25, 0.75], abs=0.01)

    first, second = (torch.distributions.Categorical(torch.tensor(p)) for p in ([0.1, 0.2, 0.7], [0.25, 0.75]))
    evaluated, entropy = head.evaluate_actions(features, raw_actions)
    assert torch.allclose(evaluated, first.log_prob(raw_actions[:, 0]) + second.log_prob(raw_actions[:, 1]), atol=1e-5)
    assert torch.equal(evaluated, log_probabilities)
    assert entropy[0].item() == pytest.approx((first.entropy() + second.entropy()).item())


def test_continuous_actions_stay_within_their_limits():
    head = GaussianHead(4, ContinuousActions((2.0,), (6.0,)))
    assert head.to_actions(torch.tensor([[-3.0], [0.0], [0.5], [9.0]])).ravel().tolist() == [2, 4, 5, 6]


def test_opponent_pool_is_bounded_and_spans_all_updates():
    pool = OpponentPool(4)
    for update in range(31):
        if pool.accepts(update):
            pool.add(update, {"weight": np.array(update)})
    assert list(pool.members) == [0, 8, 16, 24]
    rng = np.random.default_rng(0)
    assert {int(pool.sample(rng)["weight"]) for _ in range(50)} == {0, 8, 16, 24}


def test_round_up_size_gives_few_sizes_with_little_padding():
    assert [round_up_size(count) for count in (0, 1, 8, 9, 1024, 1025)] == [8, 8, 8, 16, 1024, 1152]
    sizes = {count: round_up_size(count) for count in range(1, 20_000)}
    assert all(size % 8 == 0 and count <= size <= max(count + 7, count * 9 / 8) for count, size in sizes.items())
    assert len({sizes[count] for count in range(8193, 16_385)}) == 8


def test_incremental_normalizer_updates_give_the_overall_moments():
    rows = torch.randn(90, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor([0.5, 0]) + 1000
    normalizer = ObservationNormalizer(ObservationSpec(("varies", "constant"), {}, scaled=False))
    for batch in rows.split([10, 50, 30]):
        normalizer.update(batch)
    z_scores = normalizer(rows)
    assert z_scores.mean(0).tolist() == pytest.approx([0, 0], abs=1e-3)
    assert z_scores.std(0, correction=0).tolist() == pytest.approx([1, 0], abs=0.03)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.02)])
@pytest.mark.parametrize(("tokens", "rows", "heads", "width"), [(7, 230, 4, 16), (1, 1, 1, 1), (12, 5, 3, 5)])
def test_attention_and_its_gradient_match_the_formula(tokens, rows, heads, width, dtype, tolerance, device):
    torch.manual_seed(0)
    projected = (2 * torch.randn(tokens, rows, 3, heads, width)).to(dtype).requires_grad_()
    visible = torch.rand(tokens, rows) < 0.5
    visible[0] = True
    query, key, value = projected.double().permute(2, 1, 3, 0, 4)
    weights = (query @ key.mT / math.sqrt(width)).exp() * visible.T[:, None, None]
    expected = weights / weights.sum(-1, keepdim=True) @ value
    expected = (expected.permute(2, 0, 1, 3) * visible[..., None, None]).to(dtype)
    actual, output_gradient = attend(projected.to(device), visible.to(device)).cpu(), torch.randn_like(expected)
    gradients = [torch.autograd.grad(output, projected, output_gradient)[0] for output in (actual, expected)]
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)
    torch.testing.assert_close(*gradients, rtol=tolerance, atol=tolerance)
