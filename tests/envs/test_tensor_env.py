"""The tensor interfaces: `hideseek.make(..., device=...)`, and the rows of `TorchEnv`."""

import sys

import numpy as np
import pytest
import torch
from comparisons import are_equal, list_arrays
from scenes import random_actions, reckless_actions

import hideseek
from hideseek.api import make_sim_env
from hideseek.core.errors import InputError
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.sim.backends import Engine

SHORT_EPISODES = {"episode_steps": 6, "preparation_steps": 2}
TASKS = [("quadrant", SHORT_EPISODES), ("full", SHORT_EPISODES | {"food": 3}), ("lock_and_return", {})]


@pytest.mark.parametrize(("name", "settings"), TASKS, ids=[name for name, _ in TASKS])
def test_tensors_equal_numpy_arrays_across_resets(name, settings):
    env, numpy_env = (hideseek.make(name, 4, 3, device=device, **settings) for device in ("cpu", None))
    assert are_equal(env.reset(), numpy_env.reset())
    reset_count = 0
    for actions in reckless_actions(env, np.random.default_rng(0), 2 * env.spec.episode_steps + 1):
        step, expected = env.step(torch.from_numpy(actions)), numpy_env.step(actions)
        for field in ("observation", "reward", "terminated", "truncated", "unstable"):
            assert are_equal(getattr(step, field), getattr(expected, field)), field
        assert step.done.tolist() == [expected.ended is not None] * 4
        if expected.ended:
            assert are_equal(step.final_observation, expected.ended.observation)
            assert list(step.statistics) == list(expected.ended.statistics)
            assert are_equal(step.statistics, expected.ended.statistics)
            reset_count += 1
    assert reset_count == 2 and isinstance(step.observation.actor.vector, torch.Tensor)
    assert are_equal(env.get_state(), numpy_env.get_state())


def test_returned_tensors_are_copies():
    env, control_env = (hideseek.make("quadrant", 4, device="cpu", **SHORT_EPISODES) for _ in range(2))
    results, snapshots = [], []

    def compare_and_overwrite(result, expected):
        assert are_equal(result, expected)
        for array in list_arrays(result):
            array[...] = 1
        results.append(expected)
        snapshots.append(dict(enumerate(map(np.copy, list_arrays(expected)))))

    compare_and_overwrite(env.reset(), control_env.reset())
    for actions in map(torch.from_numpy, reckless_actions(env, np.random.default_rng(0), 14)):
        compare_and_overwrite(env.step(actions), control_env.step(actions))
    compare_and_overwrite(env.set_state(env.get_state()), control_env.set_state(control_env.get_state()))
    control_env.reset()
    assert all(map(are_equal, results, snapshots))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda actions: actions[:, :3], r"shape \(2, 4, 5\)"),
        (lambda actions: actions / 2, "integers"),
        (lambda actions: actions > 0, "integers"),
        (lambda actions: actions * 0 + torch.tensor([5, 11, 5, 0, 0]), "'y' must be from 0 to 10"),
        (lambda actions: actions * 0 + torch.tensor([5, 5, 5, -1, 0]), "'grab' must be from 0 to 1"),
        (lambda actions: actions + 2**32, "'x' must be from 0 to 10"),
    ],
)
def test_invalid_actions_raise_and_leave_the_state_unchanged(corrupt, message):
    env = hideseek.make("quadrant", 2, device="cpu")
    env.reset()
    expected = env.get_state()
    with pytest.raises(InputError, match=message):
        env.step(corrupt(torch.from_numpy(random_actions(env, np.random.default_rng(0)))))
    assert are_equal(env.get_state(), expected)


@pytest.mark.parametrize("has_extra", [True, False])
def test_missing_gpu_error_names_each_missing_requirement(monkeypatch, has_extra):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    if not has_extra:
        monkeypatch.setitem(sys.modules, "mujoco_warp", None)
    with pytest.raises(InputError, match="finds no CUDA device") as error:
        hideseek.make("quadrant", device="cuda")
    assert ("the extra `gpu` is not installed" in str(error.value)) != has_extra


@pytest.mark.parametrize("device", ["gpu", "mps", "cuda:x", "", 0])
def test_unknown_device_raises(device):
    with pytest.raises(InputError, match="device must be"):
        hideseek.make("quadrant", device=device)


def make_torch_env(name, settings, seed, steps):
    env = TorchEnv(make_sim_env(name, 4, seed, Engine(), **settings))
    env.reset()
    for actions in reckless_actions(env, np.random.default_rng(seed), steps):
        env.buffers.actions.copy_(torch.from_numpy(actions))
        env.step()
    return env


@pytest.mark.parametrize(("name", "settings"), TASKS, ids=[name for name, _ in TASKS])
def test_load_rows_restores_only_the_masked_worlds(name, settings):
    source, env, control_env = (make_torch_env(name, settings, seed, steps=3) for seed in (1, 2, 2))
    mask = torch.tensor([True, False, False, True])
    env.load_rows(source.get_rows(), mask)
    for actions in reckless_actions(env, np.random.default_rng(0), 3):
        for expected_env, worlds in ((source, mask), (control_env, ~mask)):
            assert are_equal(env.get_state(worlds.numpy()), expected_env.get_state(worlds.numpy()))
            for field, values in vars(env.buffers.observation).items():
                assert torch.equal(values[worlds], getattr(expected_env.buffers.observation, field)[worlds])
        for batch in (source, env, control_env):
            batch.buffers.actions.copy_(torch.from_numpy(actions))
            batch.step()


@pytest.mark.parametrize("worlds", [[], [2], [3, 0, 1]], ids=str)
@pytest.mark.parametrize(("name", "settings"), TASKS, ids=[name for name, _ in TASKS])
def test_encoded_rows_equal_get_state_and_round_trip(name, settings, worlds):
    env = make_torch_env(name, settings, seed=0, steps=3)
    encoded, expected = env.encode_rows(env.get_rows()[worlds]), env.get_state(np.array(worlds, int))
    assert list(encoded) == list(expected) and are_equal(encoded, expected)
    assert are_equal(env.encode_rows(env.decode_rows(encoded)), expected)
