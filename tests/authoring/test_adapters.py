import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TimeLimit
from pettingzoo.test import parallel_api_test, parallel_seed_test
from programs import CARTPOLE, EXAMPLES

import hideseek
from hideseek import FiniteSetSpec, InputError, NumericSpec, Task


def mixed():
    """Named channels both ways, with finite and continuous actions together."""

    def step(action, info, rng):
        return {"side": action["side"], "place": action["push"] * rng.random()}, 0, rng.random() < 0.1, None

    side, vector = FiniteSetSpec(["left", "right"]), NumericSpec((2, 2), -1, 1)
    start = lambda rng: ({"side": "left", "place": rng.random((2, 2))}, None)  # noqa: E731
    return hideseek.FunctionEnv({"side": side, "place": vector}, {"side": side, "push": vector}, step, start)


TASKS = {
    "plain": lambda: f"{CARTPOLE}:plain",
    "batched": lambda: f"{CARTPOLE}:batched",
    "mixed": mixed,
    "pendulum": lambda: "gymnasium:Pendulum-v1",
    "blackjack": lambda: "gymnasium:Blackjack-v1",
    "inkling": lambda: Task.from_inkling(EXAMPLES / "fetch_box.ink", "mujoco"),
}


@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|Not able to test alternative render)")
@pytest.mark.parametrize("name", TASKS)
def test_gymnasium_accepts_it_alone_and_as_a_vector(name):
    check_env(hideseek.gymnasium_env(task := TASKS[name]()))
    worlds = hideseek.vector_env(task, worlds=3)
    assert worlds.observation_space.contains(worlds.reset(seed=0)[0])
    for _ in range(30):
        observations, rewards, terminated, truncated, info = worlds.step(worlds.action_space.sample())
        assert worlds.observation_space.contains(observations) and rewards.shape == (3,)
        assert np.array_equal(info.get("_final_obs", np.zeros(3, bool)), terminated | truncated)


def test_a_named_gymnasium_environment_plays_as_itself():
    ours, theirs = hideseek.gymnasium_env("gymnasium:CartPole-v1"), gymnasium.make("CartPole-v1")
    theirs.reset()
    theirs.unwrapped.state, done = ours.reset(seed=3)[0].astype(float), False
    while not done:
        (observation, *rest, _), (expected, *outcome, _) = ours.step(1), theirs.step(1)
        assert observation == pytest.approx(expected, abs=1e-5) and rest == outcome
        done = rest[1]
    assert Task("gymnasium:CartPole-v1").episode_steps == 500


@pytest.mark.parametrize(
    ("simulator", "own_limit"),
    [
        ("gymnasium:Pendulum-v1", 200),
        (lambda: gymnasium.make("Pendulum-v1"), 200),
        (lambda: gymnasium.Wrapper(TimeLimit(gymnasium.make("Pendulum-v1"), 50)), 50),
        (lambda: TimeLimit(PendulumEnv(), 1010), 1010),
    ],
)
def test_a_task_keeps_or_outlasts_a_gymnasium_time_limit(simulator, own_limit):
    for given, limit in ((None, own_limit), (own_limit + 160, own_limit + 160)):
        env = hideseek.gymnasium_env(Task(simulator, episode_steps=given))
        env.reset()
        assert [env.step([0])[3] for _ in range(limit)] == [False] * (limit - 1) + [True]


@pytest.mark.parametrize(
    "adapt", [hideseek.gymnasium_env, hideseek.parallel_env, lambda make: hideseek.vector_env(make, 8)]
)
def test_every_gymnasium_environment_that_we_make_is_closed_once(adapt):
    running = []

    class Counted(PendulumEnv):
        def __init__(self):
            super().__init__()
            running.append(self)

        def close(self):
            running.remove(self)

    env = adapt(Counted)
    for seed in (0, None):
        env.reset(seed=seed)
        assert len(running) == getattr(env, "num_envs", 1)
        env.close(), env.close()
        assert not running
    env.reset()
    del env
    assert not running


@pytest.mark.parametrize(
    "make", [lambda: hideseek.make("quadrant"), lambda: Task(lambda: gymnasium.make("MountainCar-v0")).batch(1)]
)
def test_a_closed_batch_has_no_state_until_it_is_reset(make):
    env = make()
    env.reset()
    env.close()
    with pytest.raises(InputError, match="reset"):
        env.get_state()
    env.reset()
    assert env.get_state()


def test_a_function_that_makes_a_gymnasium_environment_is_a_simulator():
    assert Task(lambda: gymnasium.make("MountainCar-v0")).episode_steps == 200
    with pytest.raises(InputError, match="give a function that makes one"):
        Task(gymnasium.make("MountainCar-v0"))
    with pytest.raises(InputError, match="cannot make 'CartPol-v1'"):
        Task("gymnasium:CartPol-v1")


@pytest.mark.parametrize("action", [2, -1, 0.5, [0, 1], "left"])
def test_an_action_outside_the_space_is_refused(action):
    env = hideseek.gymnasium_env(f"{CARTPOLE}:plain")
    env.reset()
    with pytest.raises(InputError, match=r"expected|must be"):
        env.step(action)


def test_pettingzoo_accepts_a_task_with_several_agents():
    agents = ["cat", "mouse"]

    def step(actions, info, rng):
        return {each: rng.random() for each in agents}, actions, rng.random() < 0.05, None

    env = hideseek.MultiAgentFunctionEnv(
        NumericSpec(), NumericSpec((), -1, 1), step, lambda rng: (dict.fromkeys(agents, rng.random()), None), agents
    )
    parallel_api_test(hideseek.parallel_env(env), num_cycles=100)
    parallel_seed_test(lambda: hideseek.parallel_env(env))
    with pytest.raises(InputError, match="parallel_env"):
        hideseek.gymnasium_env(env)
