import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import hideseek
from hideseek.core.errors import InputError


@pytest.mark.filterwarnings("ignore:No agents present but not all possible_agents")
@pytest.mark.parametrize("name", ["quadrant", "full"])
def test_pettingzoo_accepts_it(name):
    parallel_api_test(hideseek.parallel_env(name), num_cycles=300)
    parallel_seed_test(lambda: hideseek.parallel_env(name))


def test_it_plays_the_same_episode_as_the_native_environment():
    env, native = hideseek.parallel_env("full"), hideseek.make("full", seed=11)
    env.reset(seed=11), native.reset()
    playing = list(env.agents)
    for _ in range(240):
        actions = {agent: env.action_space(agent).sample() for agent in env.possible_agents}
        observations, rewards, terminations, _, infos = env.step({agent: actions[agent] for agent in playing})
        step = native.step(np.array([list(actions.values())]))
        assert rewards == {agent: step.reward[0, env.possible_agents.index(agent)] for agent in playing}
    assert all(terminations.values()) and env.agents == []
    assert env.observation_space("hider_0").contains(observations["hider_0"])
    assert np.array_equal(observations["hider_0"]["self"], step.ended.observation.actor.vector[0, 0])
    assert infos["hider_0"]["seen_share"] == step.ended.statistics["seen_share"][0]
    with pytest.raises(InputError, match="reset"):
        env.step(actions)


def test_a_missing_action_names_its_agent():
    env = hideseek.parallel_env("quadrant")
    env.reset()
    with pytest.raises(InputError, match="check seeker_1"):
        env.step({agent: [5, 5, 5, 0, 0] for agent in env.agents[:3]})
