"""Properties that every built-in task has."""

import numpy as np
import pytest
from comparisons import are_equal, list_arrays
from scenes import random_actions, reckless_actions

import hideseek
from hideseek.core.errors import InputError
from hideseek.envs.registry import TRANSFER_TESTS

SHORT_EPISODES = {"episode_steps": 12, "preparation_steps": 4}


GAMES = [
    ("quadrant", {}),
    ("quadrant", {"physics": "exact"}),
    ("quadrant", {"hiders": 1, "seekers": 1, "boxes": 0, "ramps": 0}),
    ("full", {"food": 5}),
    ("full", {"physics": "exact"}),
]


@pytest.fixture(
    params=[*GAMES, *((name, {}) for name in TRANSFER_TESTS), ("shelter_construction", {"physics": "exact"})], ids=str
)
def make_env(request):
    name, settings = request.param
    settings = settings if name in TRANSFER_TESTS else SHORT_EPISODES | settings
    return lambda **overrides: hideseek.make(name, **({"worlds": 6} | settings | overrides))


def play_steps(env, steps=30, seed=0):
    return {
        index: env.step(actions)
        for index, actions in enumerate(reckless_actions(env, np.random.default_rng(seed), steps))
    }


def test_observations_match_the_spec(make_env):
    env = make_env()
    observations = [env.reset(), *(step.observation for step in play_steps(env).values())]
    for observation in observations:
        for view, spec, batch in (
            (observation.actor, env.spec.actor, (6, env.spec.agents)),
            (observation.critic, env.spec.critic, (6,)),
        ):
            assert (view.vector.shape, view.vector.dtype) == ((*batch, len(spec.vector)), np.float32)
            assert abs(view.vector).max() <= 5
            for name, entity_set in spec.entities.items():
                assert view.entities[name].shape == (*batch, entity_set.slots, len(entity_set.features))
                assert view.masks[name].shape == (*batch, entity_set.slots)
                assert abs(view.entities[name]).max(initial=0) <= 5
        assert np.array_equal(observation.critic.masks["agents"], observation.present)
        assert not (observation.acting & ~observation.present).any()


def test_masked_entities_are_zero(make_env):
    env = make_env()
    observations = [env.reset()]
    for step in play_steps(env, steps=env.spec.episode_steps + 1).values():
        observations += [step.observation, *([step.ended.observation] if step.ended else [])]
    for view in (view for observation in observations for view in (observation.actor, observation.critic)):
        assert not any(values[~view.masks[name]].any() for name, values in view.entities.items())


def test_results_depend_on_seed_and_not_on_thread_count(make_env):
    first, second, other = make_env(seed=4), make_env(seed=4, threads=2), make_env(seed=5)
    assert are_equal(first.reset(), second.reset())
    assert are_equal(play_steps(first), play_steps(second))
    assert not are_equal(make_env(seed=4).reset(), other.reset())


def test_returned_arrays_are_copies(make_env):
    env, control_env = make_env(), make_env()
    env.reset(), control_env.reset()
    for actions in reckless_actions(env, np.random.default_rng(0), 14):
        step = env.step(actions)
        assert are_equal(step, control_env.step(actions))
        for array in list_arrays(step):
            array[...] = 1


@pytest.mark.parametrize("make_env", GAMES, ids=str, indirect=True)
def test_episodes_end_at_the_horizon_and_reset_to_new_layouts(make_env):
    env = make_env()
    first = env.reset()
    steps = play_steps(env, 24)
    assert [index for index, step in steps.items() if step.terminated.any()] == [11, 23]
    assert not any(step.truncated.any() for step in steps.values())
    last, clock = steps[11], env.spec.actor.vector.index("episode_clock")
    assert last.ended.worlds.tolist() == list(range(6))
    assert (last.ended.observation.actor.vector[:, 0, clock] == 1).all()
    assert (last.observation.actor.vector[:, 0, clock] == -1).all()
    starts = np.concatenate([first.actor.vector[:, 0, 0], last.observation.actor.vector[:, 0, 0]])
    assert len(set(starts)) == 12
    hiders = env.spec.teams["hiders"]
    total = sum(steps[index].reward[:, hiders].sum(axis=1) for index in range(12))
    assert last.ended.statistics["hiders_return"] == pytest.approx(total / first.present[:, hiders].sum(axis=1))


def test_a_saved_batch_continues_exactly(make_env):
    env, fresh = make_env(), make_env()
    env.reset()
    latest = play_steps(env, 19)[18].observation
    assert are_equal(fresh.set_state(env.get_state()), latest)
    assert are_equal(play_steps(fresh, seed=1), play_steps(env, seed=1))


def test_one_world_can_be_copied_into_another_batch(make_env):
    env, other = make_env(), make_env(seed=9, worlds=2)
    env.reset(), other.reset()
    play_steps(env, 6)
    other.set_state(env.get_state(np.array([4])), np.array([1]))
    for actions in reckless_actions(env, np.random.default_rng(2), 5):
        assert are_equal(env.step(actions).observation.actor[4], other.step(actions[3:5]).observation.actor[1])


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda actions: actions[:, :3], r"shape \(2, 4, 5\)"),
        (lambda actions: actions / 2, "integers"),
        (lambda actions: actions * 0 + [5, 11, 5, 0, 0], "'y' must be from 0 to 10"),
        (lambda actions: actions * 0 + [5, 5, 5, -1, 0], "'grab' must be from 0 to 1"),
    ],
)
def test_invalid_actions_raise_and_leave_the_state_unchanged(corrupt, message):
    env = hideseek.make("quadrant", worlds=2)
    env.reset()
    before = env.get_state()
    with pytest.raises(InputError, match=message):
        env.step(corrupt(random_actions(env, np.random.default_rng(0))))
    assert are_equal(before, env.get_state())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "quadrants"}, "the games are quadrant and full"),
        ({"physics": "quick"}, "physics: .*'fast' or 'exact'"),
        ({"worlds": 0}, "worlds must be"),
        ({"seed": -1}, "seed must be"),
        ({"hider": 3}, "did you mean 'hiders'"),
        ({"boxes": 16, "elongated_boxes": 16}, "no room"),
    ],
)
def test_invalid_arguments_raise_specific_errors(arguments, message):
    with pytest.raises(InputError, match=message):
        hideseek.make(**({"name": "quadrant"} | arguments))


def test_step_before_reset_raises():
    with pytest.raises(InputError, match="reset"):
        hideseek.make("quadrant").step(np.zeros((1, 4, 5), int))


def test_set_state_rejects_another_game():
    source, env = hideseek.make("quadrant", hiders=1, seekers=3), hideseek.make("quadrant")
    source.reset()
    with pytest.raises(InputError, match="other numbers of hiders"):
        env.set_state(source.get_state())
