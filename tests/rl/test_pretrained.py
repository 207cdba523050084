import numpy as np
import pytest
import torch
from rl.builders import make_env

from hideseek.config.game import Game
from hideseek.config.jobs import TrainJob
from hideseek.config.learning import ModelConfig
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.envs.registry import make_transfer_test
from hideseek.evaluation.probe import CHANCE, fit_probe
from hideseek.results.policy_files import save_policy
from hideseek.results.pretrained import load_matching_weights, load_team_weights
from hideseek.rl.models.networks import Policy, TeamPolicies, export_weights, make_critic


@pytest.fixture(scope="module")
def blueprint_spec():
    return make_transfer_test("blueprint", worlds=1, seed=0).spec


@pytest.mark.parametrize(
    ("preset", "reinitialized"),
    [
        ("lean", {"head.logits", "encoder.embed.sites", "encoder.mix.sites"}),
        ("paper", {"head.logits", "memory.norm", "encoder.embed.sites", "encoder.embed_context.sites"}),
    ],
)
@pytest.mark.parametrize("team", ["hiders", "seekers"])
def test_transfer_loads_all_but_the_head_and_new_entity_sets(tmp_path, blueprint_spec, preset, reinitialized, team):
    """From 2 v 2 with 2 boxes, a ramp and food, to one agent with 8 boxes and sites."""
    game, model = Game(food=2), ModelConfig(preset=preset)
    teams = TeamPolicies(build_game_spec(game), model)
    for weight in teams.parameters():
        torch.nn.init.normal_(weight)
    save_policy(tmp_path / "policy", teams, TrainJob(game=game, seed=0, steps=1, policy=model, ppo={}), 0)
    policy = Policy(blueprint_spec, model)
    initial, source = export_weights(policy), export_weights(teams.get_policy(team))
    loaded_names = load_matching_weights(load_team_weights(tmp_path / "policy", team), policy)
    assert {name.rpartition(".")[0] for name in initial.keys() - loaded_names} == reinitialized
    for name, values in export_weights(policy).items():
        assert np.array_equal(values, source[name] if name in loaded_names else initial[name])


@pytest.mark.parametrize(("critic_name", "is_sensitive"), [("omniscient", True), ("masked", False)])
def test_only_the_omniscient_critic_depends_on_unobserved_state(critic_name, is_sensitive):
    env = make_env(Game(), worlds=16)
    env.reset()
    torch.manual_seed(0)
    critic, observation = make_critic(env.spec, ModelConfig(critic=critic_name)), env.buffers.observation
    is_box_hidden = env.spec.actor.split_rows(observation.actor)[1]["boxes"][:, 0, 0, -1] == 0  # from agent 0
    state, unlocked_values = env.get_state(), critic(critic.select_input(observation))
    state["bodies/locked_by"][:, env.spec.agents] = 1
    env.set_state(state)
    has_changed = critic(critic.select_input(observation))[:, 0] != unlocked_values[:, 0]
    assert is_box_hidden.any() and (has_changed[is_box_hidden] == is_sensitive).all()


@pytest.mark.parametrize("is_informative", [True, False])
def test_probe_decodes_the_label_only_from_informative_hidden_states(is_informative):
    rng = np.random.default_rng(0)

    def make_batch():
        labels, hidden_states = rng.binomial(6, 0.5, 512), 1 + 1e-3 * rng.standard_normal((512, 16), np.float32)
        hidden_states[np.arange(512), labels] += 0.01 * is_informative
        return torch.from_numpy(hidden_states), torch.from_numpy(labels)

    *_, is_correct = fit_probe((make_batch() for _ in range(12)), make_batch(), seed=0)
    assert is_correct.mean() > 0.9 if is_informative else is_correct.mean() < CHANCE + 0.06
