import numpy as np
import pytest
from comparisons import are_equal
from scenes import random_actions

from hideseek.config.game import Game
from hideseek.envs.hide_and_seek.env import HideAndSeek
from hideseek.envs.wrappers.numpy_env import NumpyEnv
from hideseek.layouts.samplers import ProceduralLayoutSampler, StoredLayoutSampler

WORLDS = 5


@pytest.mark.parametrize("is_asynchronous", [False, True], ids=["exact_counts", "worst_case_counts"])
@pytest.mark.parametrize("period", [None, 3, WORLDS, 7])
def test_worlds_that_reset_at_different_steps_take_consecutive_layouts(period, is_asynchronous, monkeypatch):
    for module in ("sim.layout_queue", "envs.sim_env"):
        monkeypatch.setattr(f"hideseek.{module}.is_asynchronous", lambda _: is_asynchronous)
    game = Game(episode_steps=4, preparation_steps=0, food=2)
    sampler = ProceduralLayoutSampler(game.arena, 0)
    sampler = StoredLayoutSampler(sampler.take(0, period)) if period else sampler
    env, rng = NumpyEnv(HideAndSeek(game, sampler, WORLDS)), np.random.default_rng(0)
    env.reset()
    state = env.get_state()
    state["episodes/step"][:] = [0, 3, 1, 3, 0]
    env.set_state(state)

    used_count, reset_worlds = WORLDS, []
    for _ in range(100):
        ended = env.step(random_actions(env, rng)).ended
        worlds = ended.worlds.tolist() if ended else []
        expected = sampler.take(used_count, len(worlds))
        for name, records in (("walls", expected.walls), ("bodies", expected.starts), ("markers", expected.markers)):
            for field in records.dtype.names:
                assert are_equal(getattr(env.state, name)[field][worlds], records[field].astype(np.float32))
        used_count += len(worlds)
        reset_worlds.append(worlds)
        assert env.get_state()["layouts_used"] == used_count
    assert reset_worlds == [[1, 3], [], [2], [0, 4]] * 25
