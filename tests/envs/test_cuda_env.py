"""`hideseek.make(..., device="cuda")` against the same calls on the CPU."""

import numpy as np
import pytest
import torch
from comparisons import list_arrays
from devices import CUDA_WORLDS, requires_cuda
from scenes import random_actions

import hideseek
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.sim.layout_queue import READY_LAYOUTS

pytestmark = requires_cuda


def assert_worlds_match_layouts(env, worlds, layouts):
    state = env.get_state(worlds)
    for name, records in (("walls", layouts.walls), ("bodies", layouts.starts)):
        for field in records.dtype.names:
            assert np.array_equal(state[f"{name}/{field}"], records[field].astype(np.float32)), (name, field)


@pytest.mark.parametrize("stream", ["default", "non_default"])
def test_cuda_env_takes_the_cpu_layouts_across_queue_refills(stream):
    settings, rng = {"episode_steps": 3, "preparation_steps": 0}, np.random.default_rng(0)
    cpu_env = hideseek.make("quadrant", CUDA_WORLDS, **settings)
    sampler = ProceduralLayoutSampler(cpu_env.sim_env.game.arena, 0)
    with torch.cuda.stream(torch.cuda.Stream() if stream == "non_default" else None):
        env = hideseek.make("quadrant", CUDA_WORLDS, device="cuda", **settings)
        observation = env.reset()
        assert observation.actor.vector.is_cuda
        # The lidar is compiled with fast_math, so a ray that grazes a corner can differ between devices.
        for values, expected in zip(list_arrays(observation), list_arrays(cpu_env.reset()), strict=True):
            assert np.isclose(values, expected, atol=1e-3).mean() > 0.999
        assert_worlds_match_layouts(env, None, sampler.take(0, CUDA_WORLDS))

        state = env.get_state()
        state["episodes/step"][:] = rng.integers(env.spec.episode_steps, size=CUDA_WORLDS)
        env.set_state(state)
        used_count = CUDA_WORLDS
        while used_count < (2 * READY_LAYOUTS + 1) * CUDA_WORLDS:
            step = env.step(torch.from_numpy(random_actions(env, rng)).cuda())
            worlds = np.flatnonzero(step.done.numpy(force=True))
            assert len(worlds)
            assert_worlds_match_layouts(env, worlds, sampler.take(used_count, len(worlds)))
            used_count += len(worlds)
        assert env.get_state()["layouts_used"] == used_count


def test_cuda_env_applies_a_user_reward_function():
    def compute_reward(state):
        return {"hiders": state.hiders.x, "seekers": 2 * state.seekers.reward}

    env = hideseek.make(
        "quadrant", CUDA_WORLDS, device="cuda", reward=compute_reward, episode_steps=4, preparation_steps=0
    )
    env.reset()
    rng, returns = np.random.default_rng(0), np.zeros((CUDA_WORLDS, env.spec.agents))
    for _ in range(env.spec.episode_steps):
        step = env.step(torch.from_numpy(random_actions(env, rng)).cuda())
        reward = step.reward.numpy(force=True)
        if not step.done.all():
            assert np.array_equal(reward[:, :2], env.get_state()["bodies/x"][:, :2])
        assert np.isin(reward[:, 2:], [-2, 2, -20]).all()
        returns += reward
    assert step.terminated.all()
    for team, slots in env.spec.teams.items():
        expected = returns[:, slots].mean(axis=1)
        assert step.statistics[f"{team}_return"].numpy(force=True) == pytest.approx(expected, abs=1e-4)
