import pytest
import torch

from hideseek.rl.self_play.restarts import (
    StartStateBuffer,
    compute_future_novelty,
    compute_novelty,
    find_min_value_agent,
)


def test_restart_advantage_is_that_of_the_present_agent_with_the_lowest_value():
    values, advantages = torch.tensor([[5.0, -5, -9], [-1, 1, -9]]), torch.tensor([[-2.0, 2, 7], [-3, 3, 7]])
    agents = find_min_value_agent(values, present=torch.tensor([True, True, False]))
    assert advantages.gather(-1, agents).ravel().tolist() == [2, -3]


def test_future_novelty_propagates_back_only_within_an_episode():
    states = torch.zeros(5, 100, 2)
    states[3, 99, 1] = 0.8  # 8 times MIN_STD
    dones = torch.zeros(5, 100, dtype=torch.bool)
    dones[0, 99] = True
    novelty = compute_future_novelty(compute_novelty(states), dones)
    assert novelty[:, 99].tolist() == pytest.approx([0, 8 * 0.99**2, 8 * 0.99, 8, 0])
    assert not novelty[:, :99].any()


def test_buffer_keeps_the_best_state_of_the_best_worlds_and_evicts_the_oldest():
    buffer = StartStateBuffer(capacity=4)
    for rollout in range(3):
        candidates = {"id": 100 * rollout + 10 * torch.arange(2)[:, None] + torch.arange(4)}
        buffer.add_best(candidates, scores=torch.tensor([[1.0, 8, 0, 2], [0, 9, -1, 3]]), count=2)
    assert buffer.states["id"].tolist() == [111, 113, 211, 213]
    buffer.add_best(candidates, scores=-torch.ones(2, 4), count=2)
    assert set(buffer.sample(50, torch.Generator().manual_seed(0))["id"].tolist()) == {111, 113, 211, 213}
