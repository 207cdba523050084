"""Checks, without a GPU, that static functions neither read values nor use host tensors.

torch's meta device holds no values, so anything that would wait for a GPU raises an error on it.
"""

import pytest
import torch
from rl.builders import SMALL_MODEL, FrozenEnv, make_env
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hideseek.config.game import Game
from hideseek.config.learning import EXPLORER_COUNTS, ModelConfig, PPOConfig, trained_in
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.rl.actor import PolicyAssignment
from hideseek.rl.collector import RolloutCollector
from hideseek.rl.distributed import SINGLE_PROCESS
from hideseek.rl.executor import compute_flat_gradient
from hideseek.rl.intrinsic import add_intrinsic_reward
from hideseek.rl.models.networks import choose_dtype
from hideseek.rl.ppo import PPO

CONFIG = PPOConfig(worlds=4, shards=1, rollout_steps=2, chunk_steps=2, minibatches=2, precision="bfloat16")


class ForbidHostTensors(TorchDispatchMode):
    """Fails on any operator that takes or returns a CPU tensor other than a scalar."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        is_fused_adamw = operator.overloadpacket is torch.ops.aten._fused_adamw_  # it has no meta kernel
        result = None if is_fused_adamw else operator(*args, **kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs, result)) if isinstance(leaf, torch.Tensor)]
        assert not any(tensor.is_cpu and tensor.ndim for tensor in tensors), f"{operator} uses a host tensor"
        return result


class MetaExecutor:
    device = torch.device("meta")

    def run_static(self, function, *arguments):
        with ForbidHostTensors():
            function(*arguments)


@pytest.mark.parametrize("model", [{}, {"preset": "paper", "critic": "masked"}], ids=["lean", "paper"])
def test_acting_losses_and_optimizer_steps_are_static(model):
    env, executor = FrozenEnv(make_env(Game(), CONFIG.worlds), "meta"), MetaExecutor()
    ppo = PPO(env.spec, env.worlds, ModelConfig(**SMALL_MODEL | model), CONFIG, 0, executor, SINGLE_PROCESS)
    learners = [PolicyAssignment(ppo.policies[team], slice(None), slots) for team, slots in env.spec.teams.items()]
    collector = RolloutCollector(env, ppo.storage, learners, [], ppo, CONFIG, executor)
    executor.run_static(collector._act, 0)
    executor.run_static(collector._store_outcome, 0)
    for name, optimizer in ppo.optimizers.items():
        with ForbidHostTensors():
            gradient, _ = compute_flat_gradient(ppo._objectives[name], torch.arange(8, device="meta"))
        assert gradient.is_meta and gradient.shape == optimizer.gradient.shape
        executor.run_static(optimizer.step)


@pytest.mark.parametrize("kind", EXPLORER_COUNTS)
def test_intrinsic_reward_steps_are_static(kind):
    env = FrozenEnv(make_env(trained_in(Game(), kind), CONFIG.worlds), "meta")
    env = add_intrinsic_reward(env, kind, ModelConfig(**SMALL_MODEL), CONFIG, 0, MetaExecutor())
    with ForbidHostTensors():
        for _ in range(CONFIG.rollout_steps):
            env.step()


@pytest.mark.parametrize(("features", "dtype"), [({"avx2": True}, torch.float32), ({"amx_bf16": True}, torch.bfloat16)])
def test_auto_precision_is_bfloat16_only_with_native_support(monkeypatch, features, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert choose_dtype("auto", build_game_spec(Game()), torch.device("cpu")) == dtype
