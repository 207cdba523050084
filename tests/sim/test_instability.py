import numpy as np
import pytest
from scenes import random_actions

import hideseek


@pytest.mark.parametrize("physics", ["fast", "exact"])
@pytest.mark.parametrize("speed", [1e12, -1e11])
def test_only_the_unstable_world_is_reset_and_counted(physics, speed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to a file here
    env, control_env = (hideseek.make("quadrant", worlds=3, physics=physics, preparation_steps=0) for _ in range(2))
    env.reset(), control_env.reset()
    rng = np.random.default_rng(0)
    env.state.bodies["vx"][1, 0] = speed

    actions = random_actions(env, rng)
    step, expected = env.step(actions), control_env.step(actions)
    assert step.unstable.tolist() == step.truncated.tolist() == [False, True, False]
    assert not step.terminated.any() and not step.reward[1].any()
    assert step.ended.worlds.tolist() == [1]
    assert np.isfinite(step.ended.observation.actor.vector).all()
    assert np.array_equal(step.observation.actor.vector[::2], expected.observation.actor.vector[::2])
    assert env.get_state()["episodes/step"].tolist() == [1, 0, 1]

    assert not env.step(random_actions(env, rng)).unstable.any()
    assert env.unstable_episodes == 1
