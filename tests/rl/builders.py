"""Small environments and runners for the learner's tests, on any executor."""

from functools import cache

import numpy as np
import torch
from toys import Recall

from hideseek.config.game import Game
from hideseek.config.learning import ModelConfig, PPOConfig, trained_in
from hideseek.envs.hide_and_seek.env import Exploration, HideAndSeek
from hideseek.envs.wrappers.host_adapter import HostEnvAdapter
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.layouts.samplers import ProceduralLayoutSampler, StoredLayoutSampler
from hideseek.rl.distributed import SINGLE_PROCESS
from hideseek.rl.intrinsic import add_intrinsic_reward
from hideseek.rl.runner import Runner
from hideseek.sim.backends import Engine

SMALL_MODEL = {"embedding_size": 16, "hidden_size": 32, "memory_size": 16}
# Episodes span rollouts, and preparation ends inside a chunk.
SHORT_EPISODES = {"episode_steps": 20, "preparation_steps": 6}
GAME_PPO = {
    "worlds": 16,
    "rollout_steps": 12,
    "chunk_steps": 4,
    "minibatches": 2,
    "past_opponent_share": 0.5,
    "pool_size": 2,
}
TOY_PPO = {
    "worlds": 64,
    "shards": 1,
    "rollout_steps": 8,
    "chunk_steps": 4,
    "minibatches": 2,
    "passes": 2,
    "entropy": 0.001,
    "adam_rate": 0.003,
}


class FrozenEnv:
    """A copy of the buffers of `env` on `device`, which only the test changes."""

    finished = truncates = False

    def __init__(self, env, device):
        self.spec, self.worlds, self.device = env.spec, env.worlds, torch.device(device)
        self.buffers = env.buffers.convert(lambda tensor: tensor.to(device, copy=True))

    def reset(self):
        """Do nothing."""

    def step(self):
        """Do nothing."""


@cache
def _make_sampler(arena, seed):
    return ProceduralLayoutSampler(arena, seed)


def make_env(game, worlds, seed=0, device="cpu", layout_count=256):
    """Return `game`, or its exploration if it has no seekers, on a cycle of `layout_count` layouts."""
    sampler = StoredLayoutSampler(_make_sampler(game.arena, seed).take(0, layout_count))
    env_class = HideAndSeek if game.seekers[1] else Exploration
    return TorchEnv(env_class(game, sampler, worlds, Engine.for_device(str(device))))


def make_game_runner(
    executor, seed=0, game=None, model=None, intrinsic=None, group=SINGLE_PROCESS, runner_class=Runner, **ppo
):
    """Return a runner for `game`, by default the quadrant with SHORT_EPISODES. `ppo` overrides GAME_PPO."""
    game = game or trained_in(Game(**SHORT_EPISODES), intrinsic)
    model, config = ModelConfig(**SMALL_MODEL | (model or {})), PPOConfig(**GAME_PPO | ppo)
    shards = group.get_shard_indices(config.shards)
    envs = [make_env(game, config.worlds // config.shards, shard, executor.device) for shard in shards]
    if intrinsic:
        envs = [add_intrinsic_reward(env, intrinsic, model, config, seed, executor) for env in envs]
    return runner_class(envs, model, config, seed, executor, group)


def make_toy_runner(executor, preset="lean", ppo=None, **toy):
    """Return a runner for `Recall(**toy)`. `ppo` overrides TOY_PPO."""
    config = PPOConfig(**TOY_PPO | (ppo or {}))
    env = HostEnvAdapter(Recall(config.worlds, **toy), str(executor.device))
    return Runner([env], ModelConfig(preset=preset, **SMALL_MODEL), config, 0, executor)


def train_until(runner, target_return, max_iterations):
    """Train a toy until its last three returns average above `target_return`, and return the first return."""
    returns = []
    while len(returns) < 3 or not np.mean(returns[-3:]) > target_return:
        assert len(returns) < max_iterations, f"the returns stayed below {target_return}: {returns}"
        returns.append(runner.run_iteration()["episode/player_return"])
    return returns[0]


def sample_extreme_actions(env, rng):
    """Return actions at full force or none, with much grabbing and locking."""
    shape = (env.worlds, env.spec.agents)
    return torch.from_numpy(np.dstack([rng.choice([0, 0, 5, 10, 10], (*shape, 3)), rng.random((*shape, 2)) < 0.6]))


def assert_equal_states(actual, expected):
    """Assert that two dicts of arrays have equal keys and values."""
    assert actual.keys() == expected.keys()
    assert [key for key in expected if not np.array_equal(actual[key], expected[key])] == []
