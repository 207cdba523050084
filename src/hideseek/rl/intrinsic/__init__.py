"""Novelty rewards that replace the task's reward."""

from hideseek.config.learning import Intrinsic, ModelConfig, PPOConfig
from hideseek.core.vector_env import RestorableEnv
from hideseek.rl.executor import Executor
from hideseek.rl.intrinsic.counts import CountBonus
from hideseek.rl.intrinsic.rnd import RandomNetworkDistillation
from hideseek.rl.intrinsic.wrapper import IntrinsicRewardWrapper

# The entity sets and features that make up a counted state. None is the whole observation.
COUNTED_FEATURES: dict[str, dict[str, tuple[str, ...]] | None] = {
    "count_box_positions": {"boxes": ("x", "y")},
    "count_box_motion": {"boxes": ("x", "y", "height", "heading_cos", "heading_sin", "vx", "vy", "vz", "spin")},
    "count_observation": None,
}


def add_intrinsic_reward(
    env: RestorableEnv, kind: Intrinsic, model: ModelConfig, config: PPOConfig, seed: int, executor: Executor
) -> IntrinsicRewardWrapper:
    """Return `env`, which must have one team, with the reward `kind`.

    Shards with equal `seed` share the hash codes or the target network. Each has its own counts or predictor.
    """
    if kind == "rnd":
        bonus = RandomNetworkDistillation(env.spec, env.worlds, model, config, seed, executor)
        return IntrinsicRewardWrapper(env, bonus, executor)
    return IntrinsicRewardWrapper(env, CountBonus(env.spec, COUNTED_FEATURES[kind], seed, env.device), executor)
