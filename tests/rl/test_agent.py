import numpy as np
import pytest
import torch

from hideseek.config.game import Game
from hideseek.config.learning import ModelConfig
from hideseek.core.errors import InputError
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.rl.agent import Agent
from hideseek.rl.models.networks import Policy

SPEC = build_game_spec(Game(ramps=0))


@pytest.fixture(scope="module")
def policy():
    torch.manual_seed(0)
    policy = Policy(SPEC, ModelConfig())
    policy.head.logits.weight.data *= 1000  # so that its actions depend on the observation
    return policy


@pytest.fixture
def observation():
    """An observation with one visible box."""
    observation = {"self": np.zeros(len(SPEC.actor.vector))}
    for name, mask in (("agents", [0, 0, 0]), ("boxes", [1, 0])):
        observation[f"{name}_mask"] = np.array(mask, np.int8)
        observation[name] = np.zeros((len(mask), len(SPEC.actor.entities[name].features)))
    return observation


def test_agent_ignores_values_in_masked_slots(policy, observation):
    def sample_actions(slot, fill_value):
        boxes = observation["boxes"].copy()
        boxes[slot] = fill_value
        agent = Agent(policy, SPEC.actions.choices, seed=0)
        return [agent.act(observation | {"boxes": boxes}).tolist() for _ in range(10)]

    assert sample_actions(1, 0) == sample_actions(1, 3) == sample_actions(1, np.nan) != sample_actions(0, 3)


@pytest.mark.parametrize("key", ["self", "boxes", "boxes_mask"])
def test_error_names_the_missing_or_misshapen_key(policy, observation, key):
    agent = Agent(policy, SPEC.actions.choices, seed=0)
    with pytest.raises(InputError, match=f"has no '{key}'"):
        agent.act({name: values for name, values in observation.items() if name != key})
    with pytest.raises(InputError, match=f"expected '{key}' of shape"):
        agent.act(observation | {key: observation[key][:1]})
