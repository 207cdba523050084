import numpy as np
import pytest
from scenes import random_actions

import hideseek
from hideseek import InputError
from hideseek.authoring.own_game import room_planner
from hideseek.config.game import Game
from hideseek.config.jobs import BankJob
from hideseek.layouts.banks import Bank

SHORT = {"worlds": 8, "episode_steps": 6, "preparation_steps": 2}


def test_a_reward_of_your_own_replaces_one_teams_and_is_what_the_episode_reports():
    own = hideseek.make("full", reward=lambda state: {"hiders": state.hiders.reward + state.hiders.x}, **SHORT)
    plain, total = hideseek.make("full", **SHORT), 0
    present = own.reset().present[:, :3]
    plain.reset()
    for at in range(6):
        actions = random_actions(own, np.random.default_rng(at))
        ours, theirs = own.step(actions), plain.step(actions)
        total += ours.reward[:, :3].sum(axis=1) / present.sum(axis=1)
        assert np.array_equal(ours.reward[:, 3:], theirs.reward[:, 3:])
        if at < 5:
            assert ours.reward[:, :3] == pytest.approx(theirs.reward[:, :3] + plain.state.bodies["x"][:, :3] * present)
    assert ours.ended.statistics["hiders_return"] == pytest.approx(total, abs=1e-4)


def test_the_games_own_reward_can_be_written_from_the_state():
    def reward(state):
        hidden = np.where(state.hiders.seen.any(axis=1), -1, 1) * ~state.preparing
        return {"hiders": hidden, "seekers": -hidden}

    own, plain = hideseek.make("quadrant", reward=reward, **SHORT), hideseek.make("quadrant", **SHORT)
    own.reset(), plain.reset()
    for at in range(12):
        actions = random_actions(own, np.random.default_rng(at))
        assert np.array_equal(own.step(actions).reward, plain.step(actions).reward)


def halves(rng):
    door = rng.uniform(1, 4)
    return [(3, 0.1, 3, door), (3, door + 0.7, 3, 5.9)]


def bank(rooms):
    arena = Game(name="full", rooms="mine.py:rooms").arena
    return Bank.generate(BankJob(arena=arena, split="test", size=64, seed=0), room_planner(arena, ".", rooms))


def test_rooms_of_your_own_are_built_checked_and_solid():
    walls = bank(halves).layouts.walls
    assert (walls["present"].sum(axis=1) == 6).all() and len(set(walls["y"][:, 4])) == 64
    assert (walls["y"] - walls["half_y"])[:, 5] - (walls["y"] + walls["half_y"])[:, 4] == pytest.approx(0.7)
    env = hideseek.make("quadrant", worlds=32, rooms=lambda: [(3, 0, 3, 6)], boxes=0, ramps=0)
    env.reset()
    left = env.state.bodies["x"][:, 0] < 3
    for _ in range(20):
        env.step(np.tile([10, 5, 5, 0, 0], (32, 4, 1)))
    assert left.any() and np.array_equal(env.state.bodies["x"][:, 0] < 3, left)


@pytest.mark.parametrize(
    ("walls", "message"),
    [
        ([(3, 0, 3, 6)], "mine.py:rooms: world 0 of the test bank has an unreachable room"),
        ([(0, 0, 3, 3)], "along x or along y"),
        ([(3, 0, 3, 7)], "from 0 to 6"),
        ([(3, 0, 3)], r"walls \(x1, y1, x2, y2\)"),
        ([(3, 0, 3, 1)] * 13, "up to 12"),
        (None, "got None"),
    ],
)
def test_bad_rooms_name_their_fault(walls, message):
    with pytest.raises(InputError, match=message):
        bank(lambda: walls)


@pytest.mark.parametrize("result", [0, {"hider": 0}, {"hiders": np.zeros(3)}, {"hiders": np.nan}])
def test_a_bad_reward_is_refused(result):
    env = hideseek.make("quadrant", reward=lambda state: result, **SHORT)
    env.reset()
    with pytest.raises(InputError, match=r"the reward function .*expected"):
        env.step(random_actions(env, np.random.default_rng(0)))


def test_a_random_reward_follows_the_seed_and_resumes_exactly():
    def noisy(state, rng):
        return {"hiders": rng.normal(size=8), "seekers": np.random.normal(size=8)}  # noqa: NPY002

    def play(env):
        return np.array([env.step(np.tile([5, 5, 5, 0, 0], (8, 4, 1))).reward[:, ::2] for _ in range(9)])

    first, again, _ = envs = [hideseek.make("quadrant", seed=seed, reward=noisy, **SHORT) for seed in (0, 0, 1)]
    for env in envs:
        env.reset()
    ours, same, different = map(play, envs)
    assert np.array_equal(ours, same) and len(np.unique([ours, different])) == 2 * ours.size
    saved, later = first.get_state(), play(first)
    play(again), play(again), again.set_state(saved)
    assert np.array_equal(play(again), later)
    plain = hideseek.make("quadrant", **SHORT)
    plain.reset()
    assert saved.keys() == plain.get_state().keys()
