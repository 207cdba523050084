from collections import Counter

import numpy as np
import pytest
import torch
from rl.builders import FrozenEnv, assert_equal_states, make_env, make_game_runner, sample_extreme_actions

from hideseek.config.game import Game
from hideseek.config.learning import EXPLORER_COUNTS, ModelConfig, PPOConfig, trained_in
from hideseek.core.host_env import Observation
from hideseek.rl.intrinsic import COUNTED_FEATURES, add_intrinsic_reward
from hideseek.rl.intrinsic.counts import BUCKETS, WAYS, CountTable

STEPS = 12
CONFIG = PPOConfig(rollout_steps=8, minibatches=8)


def make_explorers(executor, kind, worlds=16, layout_count=4, **game):
    """By default with few layouts, so that states recur."""
    game = trained_in(Game(episode_steps=STEPS, preparation_steps=4, **game), kind)
    env = add_intrinsic_reward(
        make_env(game, worlds, layout_count=layout_count), kind, ModelConfig(), CONFIG, 0, executor
    )
    env.reset()
    return env


def compute_paper_hash(env, observation, world, agent, counted_features):
    """Return the maximum digits of each counted feature, (features, 16)."""

    def pool_codes(entities):
        bins = np.clip(np.floor((entities.astype(float) + 1.5) * 10), 0, 29).astype(int)
        return env.bonus.codes[bins].max(axis=0, initial=0)

    group, digits = observation.critic[world], []
    for name in counted_features or ("agents", "boxes", "ramps"):
        features = env.spec.critic.entities[name].features
        columns = [features.index(feature) for feature in (counted_features[name] if counted_features else features)]
        digits.append(pool_codes(group.entities[name][group.masks[name]][:, columns]))
    if not counted_features:
        digits.append(pool_codes(observation.actor.vector[world, agent, -30:, None]))
    return np.concatenate(digits)


def compute_reference_digest(digits):
    """The digest that checkpoints store, in Python's integers."""
    digest = 0
    for low, high in digits.view("<u8").tolist():
        digest = ((digest ^ low ^ high << 4) + 0x9E3779B97F4A7C15) % 2**64
        digest = (digest ^ digest >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        digest = (digest ^ digest >> 27) * 0x94D049BB133111EB % 2**64
        digest ^= digest >> 31
    return digest


def count_visits(table, digests):
    return table.count_visits(digests, torch.ones_like(digests, dtype=torch.bool)).tolist()


@pytest.mark.parametrize(("kind", "ramps"), [*((kind, 1) for kind in COUNTED_FEATURES), ("count_observation", 0)])
def test_count_rewards_and_table_match_a_dict_of_the_paper_hashes(executor, kind, ramps):
    env, visits, returns = make_explorers(executor, kind, ramps=ramps), Counter(), np.zeros(16)
    buffers, rng = env.buffers.convert(torch.Tensor.numpy), np.random.default_rng(0)
    for step in range(STEPS + 3):
        if step % 6 == 0:
            env.buffers.actions[:] = sample_extreme_actions(env, rng)[:8].repeat(2, 1, 1)
        env.step()
        packed = buffers.final_observation if step == STEPS - 1 else buffers.observation
        reached, expected = Observation.from_packed(env.spec, packed), np.zeros_like(buffers.reward)
        for world, agent in np.argwhere(reached.present):
            digest = compute_reference_digest(compute_paper_hash(env, reached, world, agent, COUNTED_FEATURES[kind]))
            visits[digest] += 1
            expected[world, agent] = 0.1 / visits[digest] ** 0.5
        assert buffers.reward == pytest.approx(expected)
        returns += expected.sum(axis=1) / reached.present.sum(axis=1)
        if step == STEPS - 1:
            assert buffers.done.all() and buffers.statistics["explorers_return"] == pytest.approx(returns)
            returns[:] = 0
    assert len(visits) > 5 and max(visits.values()) > 1

    state = env.get_state()
    keys, counts = state["bonus/keys"], state["bonus/counts"]
    assert state["returns"] == pytest.approx(returns)
    assert keys.dtype == counts.dtype == np.uint32 and keys.shape == counts.shape == (BUCKETS, WAYS)
    stored = {(bucket, keys[bucket, way]): counts[bucket, way] for bucket, way in np.argwhere(counts)}
    assert stored == {(digest % BUCKETS, digest >> 32): count for digest, count in visits.items()}


def test_colliding_states_are_counted_in_turn_and_masked_visits_are_not():
    table, rng, visits = CountTable(2, torch.device("cpu")), np.random.default_rng(0), Counter()
    states = (rng.integers(-(2**62), 2**62, 2 * WAYS) << 1) | np.arange(2 * WAYS) % 2  # they fill both buckets
    for size in (1, 3, 40, 40):
        digests, mask, expected = rng.choice(states, size), rng.random(size) < 0.7, []
        for digest in digests[mask]:
            visits[digest] += 1
            expected.append(visits[digest])
        assert table.count_visits(torch.tensor(digests), torch.tensor(mask))[mask].tolist() == expected
    assert len(visits) == 2 * WAYS


def test_full_table_evicts_rare_states_and_counts_new_ones_from_one():
    table = CountTable(8, torch.device("cpu"))
    common, *rare = torch.tensor(np.random.default_rng(0).integers(2**63, size=(11, 100)))
    count_visits(table, common[:1].repeat(3))
    assert all(count_visits(table, digests) == [1] * 100 for digests in rare)
    assert count_visits(table, common[:1]) == [4]
    assert sum(values.size for values in table.get_state().values()) == 2 * 8 * WAYS


def test_rnd_reward_decays_only_for_repeated_observations(executor):
    env = make_explorers(executor, "rnd", worlds=64, layout_count=64)
    observation = env.buffers.observation
    inputs = observation.actor[..., : len(env.spec.actor.vector)], observation.critic
    is_repeated, is_new = torch.zeros(2, *observation.present.shape, dtype=torch.bool)
    is_repeated[:8, 0] = is_new[8:, 0] = True

    def compute_mean_reward(mask):
        reward = env.bonus.compute_reward(*inputs, mask)[mask].mean()
        env.bonus.finish_step()
        return reward

    initial, *_, final = (compute_mean_reward(is_repeated) for _ in range(301))
    assert final < initial / 20 and compute_mean_reward(is_new) > 5 * final


@pytest.mark.parametrize("kind", ["count_observation", "rnd"])
def test_unstable_worlds_get_no_reward_and_do_not_corrupt_the_bonus(executor, kind):
    frozen = FrozenEnv(make_explorers(executor, kind), "cpu")
    frozen.buffers.unstable[0] = frozen.buffers.done[0] = frozen.buffers.final_observation.present[0, 0] = True
    frozen.buffers.final_observation.critic[0] = frozen.buffers.final_observation.actor[0] = torch.nan
    env = add_intrinsic_reward(frozen, kind, ModelConfig(), CONFIG, 0, executor)
    for _ in range(CONFIG.rollout_steps + 1):
        env.step()
    assert not env.buffers.reward[0].any()
    assert torch.equal(env.buffers.reward[1:] > 0, env.buffers.observation.present[1:])


@pytest.mark.parametrize("kind", EXPLORER_COUNTS)
def test_training_with_intrinsic_reward_resumes_exactly(executor, kind):
    original, resumed = (make_game_runner(executor, intrinsic=kind, restart_share=0.5, stagger=True) for _ in range(2))
    for _ in range(3):
        original.run_iteration()
    agent_counts = original.ppo.storage.value_loss_mask.sum(-1).unique()
    assert agent_counts.tolist() == list(range(1, EXPLORER_COUNTS[kind][1] + 1))
    resumed.set_state(original.get_state())
    for _ in range(3):
        assert resumed.run_iteration() == original.run_iteration()
    assert_equal_states(resumed.get_state(), original.get_state())
