"""Training on a GPU. Each physics model compiles its own kernels, so there are two, and one size of shard."""

from functools import partial

import numpy as np
import pytest
import torch
from devices import CUDA_WORLDS, requires_cuda
from rl.builders import (
    SHORT_EPISODES,
    FrozenEnv,
    assert_equal_states,
    make_env,
    make_game_runner,
    make_toy_runner,
    sample_extreme_actions,
    train_until,
)

from hideseek.config.game import Game
from hideseek.config.learning import EXPLORER_COUNTS, ModelConfig, PPOConfig
from hideseek.rl.cuda_graphs import CudaExecutor
from hideseek.rl.executor import compute_flat_gradient
from hideseek.rl.intrinsic import COUNTED_FEATURES, add_intrinsic_reward

pytestmark = requires_cuda

DEVICE = "cuda:0"
EXPLORERS = Game(**SHORT_EPISODES).explored_by((1, 3))
make_runner = partial(make_game_runner, worlds=2 * CUDA_WORLDS, shards=2)


@pytest.fixture
def cuda_executor():
    yield CudaExecutor(DEVICE)
    torch.cuda.synchronize()


def run_iterations(runner, count):
    """Return `count` rows of metrics, which must be finite."""
    rows = [runner.run_iteration() for _ in range(count)]
    assert [key for row in rows for key, value in row.items() if not np.isfinite(value)] == []
    return rows


def test_training_with_every_self_play_feature_gives_finite_metrics(cuda_executor):
    runner = make_runner(cuda_executor, past_opponent_share=0.5, restart_share=0.5, leader_rate=0.2, stagger=True)
    rows = run_iterations(runner, 6)
    assert (
        rows[-1]["env_steps"] == 6 * 2 * CUDA_WORLDS * 12
        and rows[-1]["episodes"]
        and "episode/hiders_return" in rows[-1]
    )
    assert all(len(collector.restarts.buffer) for collector in runner.collectors.values())


@pytest.mark.parametrize("preset", ["lean", "paper"])
def test_graph_replays_act_and_learn_on_current_data(cuda_executor, preset):
    """With one step per update, stale observations or weights in any graph would change the probabilities."""
    settings = {"minibatches": 1, "precision": "float32", "adam_rate": 0.05, "restart_share": 0.8, "stagger": True}
    rows = run_iterations(make_runner(cuda_executor, model={"preset": preset}, **settings), 6)
    assert max(row[f"{team}/approximate_kl"] for row in rows for team in ("hiders", "seekers")) < 1e-6
    assert rows[-1]["hiders/entropy"] < 0.99 * rows[0]["hiders/entropy"]


@pytest.mark.parametrize("preset", ["lean", "paper"])
def test_captured_gradients_equal_eager_gradients(cuda_executor, preset):
    runner = make_runner(cuda_executor, model={"preset": preset}, precision="float32")
    runner.run_iteration()
    generator, pairs = torch.Generator(DEVICE).manual_seed(0), []

    def compute_both_gradients(objective):
        for count in (97, 104, 100, 99):  # one padded size: an eager call, a capture, and two replays
            indices = torch.randperm(2 * CUDA_WORLDS * 12, generator=generator, device=DEVICE)[:count]
            objective.diagnostics.zero_()
            cuda_executor.compute_gradient(objective, indices)
            captured = objective.gradient.clone(), objective.diagnostics.float()
            pairs.append((captured, compute_flat_gradient(objective, indices)))

    objectives = runner.ppo._objectives
    cuda_executor.run_learners({name: partial(compute_both_gradients, objectives[name]) for name in objectives})
    for captured, eager in pairs:
        for actual, expected in zip(captured, eager, strict=True):
            assert (actual - expected).norm() < 1e-3 * expected.norm()


def test_state_moves_from_the_cpu_to_cuda_and_back(executor, cuda_executor):
    settings = {"worlds": CUDA_WORLDS, "shards": 1, "rollout_steps": 4, "precision": "float32", "restart_share": 0.5}
    source, on_cuda, on_cpu = (
        make_runner(device_executor, **settings) for device_executor in (executor, cuda_executor, executor)
    )
    run_iterations(source, 2)
    state = source.get_state()
    on_cuda.set_state(state)
    on_cpu.set_state(on_cuda.get_state())
    assert_equal_states(on_cpu.get_state(), state)
    for shard, collector in on_cuda.collectors.items():
        actual = collector.env.buffers.observation.critic.cpu()
        expected = source.collectors[shard].env.buffers.observation.critic
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)

    run_iterations(on_cuda, 3)
    on_cpu.set_state(on_cuda.get_state())
    assert run_iterations(on_cpu, 1)[-1]["env_steps"] == 6 * CUDA_WORLDS * 4


@pytest.mark.parametrize("kind", EXPLORER_COUNTS)
def test_intrinsic_rewards_train(cuda_executor, kind):
    runner = make_runner(cuda_executor, game=EXPLORERS, intrinsic=kind, restart_share=0.5, stagger=True)
    bonus = runner.collectors[0].env.bonus
    initial_state, row = bonus.get_state(), run_iterations(runner, 6)[-1]
    assert row["episode/explorers_return"] > 0
    state = bonus.get_state()
    if kind == "rnd":
        assert state["adam/0/step"] == 6 * 2
        trained_error = bonus._compute_errors(bonus._inputs, bonus._targets)[bonus._is_valid].mean()
        bonus.set_state(initial_state)
        assert trained_error < bonus._compute_errors(bonus._inputs, bonus._targets)[bonus._is_valid].mean()
    else:
        assert state["counts"].sum() >= 6 * 12 * CUDA_WORLDS - row["unstable_episodes"]


@pytest.mark.parametrize("kind", COUNTED_FEATURES)
def test_count_rewards_equal_those_of_the_cpu(executor, cuda_executor, kind):
    env = make_env(EXPLORERS, CUDA_WORLDS, device=DEVICE, layout_count=4)
    on_cuda = add_intrinsic_reward(env, kind, ModelConfig(), PPOConfig(), 0, cuda_executor)
    frozen, rng = FrozenEnv(env, "cpu"), np.random.default_rng(0)
    on_cpu = add_intrinsic_reward(frozen, kind, ModelConfig(), PPOConfig(), 0, executor)
    sources, targets = [], []
    env.buffers.convert(sources.append)
    frozen.buffers.convert(targets.append)
    on_cuda.reset()
    for step in range(EXPLORERS.episode_steps + 4):
        if step % 6 == 0:
            env.buffers.actions.copy_(sample_extreme_actions(env, rng))
        cuda_executor.run_collectors({0: on_cuda.step})
        for source, target in zip(sources, targets, strict=True):
            target.copy_(source)
        on_cpu.step()
        torch.testing.assert_close(on_cuda.buffers.reward.cpu(), on_cpu.buffers.reward)
    assert_equal_states(on_cuda.bonus.get_state(), on_cpu.bonus.get_state())


@pytest.mark.parametrize("preset", ["lean", "paper"])
def test_runner_learns_a_host_task(cuda_executor, preset):
    initial_return = train_until(make_toy_runner(cuda_executor, preset), target_return=0.95, max_iterations=60)
    assert initial_return < 0.7
