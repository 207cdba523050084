from dataclasses import replace

import numpy as np
import pytest
import torch
from rl.builders import make_env, sample_extreme_actions

from hideseek.config.game import Game
from hideseek.config.learning import ModelConfig
from hideseek.core.host_env import Observation, ObservationGroup
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.rl.models.networks import Critic, Policy, TeamPolicies, export_weights, load_weights

pytestmark = pytest.mark.parametrize("preset", ["lean", "paper"])

GAME = Game(name="full", hiders=3, seekers=3)
SPEC = build_game_spec(GAME)


@pytest.fixture(scope="module")
def observations():
    env, observations = make_env(GAME, worlds=8), []
    env.reset()
    env.buffers.actions[:] = sample_extreme_actions(env, np.random.default_rng(0))
    for _ in range(5):
        env.step()
        packed = env.buffers.observation.convert(lambda tensor: tensor.numpy().copy())
        observations.append(Observation.from_packed(SPEC, packed))
    return observations


@pytest.fixture(autouse=True)
def disable_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def run_policy(policy, groups, hidden_state_mask=None):
    rows = torch.stack([torch.from_numpy(group.to_rows(policy.observation_spec)).flatten(0, 1) for group in groups])
    hidden_state = torch.zeros(rows.shape[1], policy.memory.state_size)
    hidden_state_mask = torch.ones(rows.shape[:2]) if hidden_state_mask is None else hidden_state_mask
    return policy(rows, hidden_state, hidden_state_mask)[0].unflatten(0, rows.shape[:2])


def shuffle_entities(group):
    rng = np.random.default_rng(0)
    order = {name: rng.permutation(mask.shape[-1]) for name, mask in group.masks.items()}
    entities = {name: values[..., order[name], :] for name, values in group.entities.items()}
    masks = {name: mask[..., order[name]] for name, mask in group.masks.items()}
    return ObservationGroup(group.vector, entities, masks), order


def test_networks_are_invariant_to_entity_order(observations, preset):
    policy, critic = Policy(SPEC, ModelConfig(preset=preset)), Critic(SPEC, ModelConfig(preset=preset))
    actor_obs, critic_obs = observations[-1].actor, observations[-1].critic
    shuffled, _ = shuffle_entities(actor_obs)
    assert torch.allclose(run_policy(policy, [actor_obs]), run_policy(policy, [shuffled]), atol=1e-4)

    critic.head["team"].weight.zero_()  # teams are tied to slots; each agent's own term must move with it
    shuffled, order = shuffle_entities(critic_obs)
    values, shuffled_values = (critic(torch.from_numpy(group.to_rows(SPEC.critic))) for group in (critic_obs, shuffled))
    assert values.shape == (8, 6) and values.std(dim=1).min() > 1e-4
    assert torch.allclose(values[:, order["agents"]], shuffled_values, atol=1e-5)


def test_policy_depends_on_entities_and_not_on_masked_slots(observations, preset):
    policy, group = Policy(SPEC, ModelConfig(preset=preset)), observations[-1].actor
    expected = run_policy(policy, [group])
    moved = {name: values + 3 * group.masks[name][..., None] for name, values in group.entities.items()}
    assert not torch.allclose(run_policy(policy, [replace(group, entities=moved)]), expected, atol=0.01)

    sets = {name: replace(entity_set, slots=entity_set.slots + 2) for name, entity_set in SPEC.actor.entities.items()}
    policy.observation_spec = replace(SPEC.actor, entities=sets)
    entities = {name: np.insert(values, [0, 1], 0, axis=2) for name, values in group.entities.items()}
    masks = {name: np.insert(mask, [0, 1], False, axis=2) for name, mask in group.masks.items()}
    assert torch.allclose(run_policy(policy, [ObservationGroup(group.vector, entities, masks)]), expected, atol=1e-4)


def test_hidden_state_is_per_agent_and_cleared_by_its_mask(observations, preset):
    policy, groups = Policy(SPEC, ModelConfig(preset=preset)), [observation.actor for observation in observations]
    sequence, last_step_only = run_policy(policy, groups), run_policy(policy, groups[-1:])
    assert not torch.allclose(sequence[-1], last_step_only[0], atol=0.01)
    assert torch.allclose(run_policy(policy, [group[:1, :1] for group in groups]), sequence[:, :1], atol=1e-4)
    hidden_state_mask = torch.ones(sequence.shape[:2])
    hidden_state_mask[-1] = 0
    assert torch.allclose(run_policy(policy, groups, hidden_state_mask)[-1], last_step_only[0], atol=1e-4)


def test_weights_load_into_a_game_with_other_entity_counts(observations, preset):
    small = TeamPolicies(build_game_spec(Game()), ModelConfig(preset=preset))
    large = TeamPolicies(SPEC, ModelConfig(preset=preset))
    load_weights(large, export_weights(small))
    assert run_policy(large.get_policy("hiders"), [observations[0].actor]).isfinite().all()
    assert (large.get_policy("hiders") is large.get_policy("seekers")) == (preset == "paper")
