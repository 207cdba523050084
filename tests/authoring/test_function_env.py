# ruff: noqa: NPY002
import random
import time
from functools import partial

import numpy as np
import pytest
from programs import CARTPOLE

import hideseek
from hideseek import BatchedFunctionEnv, FiniteSetSpec, FunctionEnv, InputError, MultiAgentFunctionEnv, NumericSpec
from hideseek.authoring.references import resolve

POSITION, PUSH = NumericSpec(2, -5, 5, fields=["x", "y"]), FiniteSetSpec([-1, 1])
FROM_THE_START = [0, 0.1947, 0.0315, -0.2826]


def reset():
    return [0, 0], None


def step(action, info):
    return [0, 0], 1.0, False, None


@pytest.mark.parametrize(("form", "penalty"), [("plain", -10), ("closure", -5)])
def test_cart_pole_matches_the_test_vector_and_fails_past_12_degrees(form, penalty):
    env = resolve(f"{CARTPOLE}:{form}")
    assert abs(env.reset(seed=1)[2]) <= 0.05
    env.info = (0, 0, 0.0315, 0)
    observation, reward, done, info = env.step(10)
    assert (observation, reward, done, info) == (pytest.approx(FROM_THE_START, abs=1e-4), 1, False, observation)
    while not done:
        before, (observation, reward, done, _) = observation, env.step(10)
    assert reward == penalty and abs(before[2]) <= 0.20944 < abs(observation[2])
    with pytest.raises(InputError, match=r"action: expected one of \[-10, 10\], got 5"):
        env.step(5)


def test_the_batched_cart_pole_matches_it_too():
    lesson = hideseek.Lesson("one", {"tilt": 0.0315})
    env = hideseek.vector_env(hideseek.Task(f"{CARTPOLE}:batched", lessons=[lesson]), worlds=2)
    env.reset()
    assert env.step([1, 0])[0][0] == pytest.approx(FROM_THE_START, abs=1e-4)


def returning(*values):
    def faulty(action, info):
        return values

    return faulty


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"step": returning([0], 1, False, 0)},
            r"step function faulty\(\), observation: expected .* \(2,\), got .* \(1,\)",
        ),
        ({"step": returning("ab", 1, False, 0)}, "observation: expected numbers .*, got 'ab'"),
        ({"step": returning([0, 6], 1, False, 0)}, "field 'y': expected a number from -5 to 5, got 6"),
        ({"step": returning([np.nan, 0], 1, False, 0)}, "field 'x': .* got nan"),
        ({"step": returning([0, 0], np.inf, False, 0)}, "reward: expected a finite number, got inf"),
        ({"step": returning([0, 0], None, False, 0)}, "reward: expected a number, got None"),
        ({"step": returning([0, 0], 1, 0, 0)}, "done: expected True or False, got 0"),
        ({"step": returning([0, 0], 1, False, False, 0)}, r"return \(observation, reward, done, info\), got 5 values"),
        ({"step": lambda action: 0}, r"must take the arguments \(action, info\), but takes \(action\)"),
        ({"step": lambda action, info: 1 / 0}, r"failed: ZeroDivisionError.*\n  at .*test_function_env.py:\d+"),
        ({"step": 3}, "step must be a function"),
        ({"reset": lambda seed: 0}, r"reset function .* must take the arguments \(\)"),
        ({"reset": lambda: [0, 0]}, r"reset function .*return \(observation, info\)"),
        ({"reset": lambda: ([time.perf_counter() % 1, 0], 0)}, "reset function .*observation: expected the same seed"),
        ({"reset": "nowhere.py:reset"}, "there is no file nowhere.py"),
        ({"reset": f"{CARTPOLE}:rest"}, "did you mean 'reset'"),
        (
            {"observation_spec": FiniteSetSpec([[0, 1], [1, 0]])},
            r"expected one of \[\[0, 1\], \[1, 0\]\], got \[0, 0\]",
        ),
        ({"observation_spec": {"x": POSITION}}, r"expected a dict with the keys \['x'\]"),
        ({"action_spec": [-1, 1]}, "the action spec must be a NumericSpec"),
    ],
)
def test_construction_names_the_function_the_field_and_both_values(changes, message):
    with pytest.raises(InputError, match=message):
        FunctionEnv(**{"observation_spec": POSITION, "action_spec": PUSH, "step": step, "reset": reset} | changes)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NumericSpec(0), "at least 1"),
        (lambda: NumericSpec(2, 1, 0), "above its upper"),
        (lambda: NumericSpec(2, [0, 0, 0]), "lower must be"),
        (lambda: NumericSpec((1000, 1000)), "at most 65,536"),
        (lambda: NumericSpec(2, fields=["x", "x"]), "2 different names"),
        (lambda: FiniteSetSpec([]), "1 to 4,096"),
        (lambda: FiniteSetSpec(range(10**12)), "1 to 4,096"),
        (lambda: FiniteSetSpec([1, 2, 1.0]), "twice"),
        (lambda: FiniteSetSpec({1, 2}), "in order"),
    ],
)
def test_bad_specs_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_state_kept_outside_info_is_caught_since_worlds_would_share_it():
    position = [0.0]

    def start():
        position[0] = 0.0
        return [0, 0], None

    def move(action, info):
        position[0] += action / 100
        return [position[0], 0], 0, False, None

    with pytest.raises(InputError, match=r"other episodes were played beside it.*keep all that changes in info"):
        FunctionEnv(POSITION, PUSH, move, start)


@pytest.mark.parametrize(
    ("elements", "given", "element"),
    [
        (np.arange(0, 1, 0.1), 0.3, np.arange(0, 1, 0.1)[3]),
        (["up", "down"], "down", "down"),
        ([(0, 1), (1, 0)], [1, 0], (1, 0)),
    ],
)
def test_step_gets_the_element_itself(elements, given, element):
    env = FunctionEnv(POSITION, FiniteSetSpec(elements), lambda action, info: ([0, 0], 0, False, action), reset)
    env.reset()
    assert env.step(given)[3] == element


def drawing(source):
    draw = {
        "numpy": lambda rng: np.random.normal(),
        "python": lambda rng: random.gauss(0, 1),
        "own": lambda rng: rng.normal(),
    }[source]
    return FunctionEnv(
        NumericSpec(), PUSH, lambda rng, action, info: (draw(rng), 0, False, 0), lambda rng: (draw(rng), 0)
    )


@pytest.mark.parametrize("source", ["numpy", "python", "own"])
def test_a_seed_decides_the_episode_and_nothing_else_is_disturbed(source):
    def draws(between):
        np.random.seed(3), random.seed(3), np.random.normal()
        between()
        return np.random.normal(), np.random.normal(), random.random()

    assert draws(lambda: hideseek.gymnasium_env(drawing(source)).reset(seed=1)) == draws(lambda: None)
    env = drawing(source)
    first, again, other = ((env.reset(seed=seed), env.step(1)[0], env.reset()) for seed in (4, 4, 5))
    assert first == again and len({*first, *other}) == 6
    worlds = hideseek.vector_env(env, worlds=3)
    assert len({*worlds.reset(seed=0)[0].ravel(), *worlds.step([0, 0, 0])[0].ravel()}) == 6


def test_functions_come_as_partials_and_by_name():
    constants = resolve(f"{CARTPOLE}:Constants")(penalty=-2, most_tilt=0)
    specs = resolve(f"{CARTPOLE}:OBSERVATION"), resolve(f"{CARTPOLE}:ACTION")
    env = FunctionEnv(*specs, partial(resolve(f"{CARTPOLE}:step"), known=constants), f"{CARTPOLE}:reset")
    with pytest.raises(InputError, match="reset"):
        env.step(10)
    env.reset()
    assert env.step(10)[1:3] == (-2, True)


def test_a_fault_that_comes_late_is_caught_too():
    env = FunctionEnv(
        POSITION,
        PUSH,
        lambda action, count: ([0, 0], 1 / 0.5 if count < 50 else np.nan, False, count + 1),
        lambda: ([0, 0], 0),
    )
    worlds = hideseek.vector_env(env, worlds=2)
    worlds.reset()
    with pytest.raises(InputError, match="reward: expected a finite number, got nan"):
        for _ in range(51):
            worlds.step([0, 0])


def test_several_agents_use_dicts():
    def both(actions, info):
        return {"a": [actions["b"], 0], "b": [0, 0]}, {"a": actions["a"], "b": 3}, True, None

    start = lambda: ({"a": [0, 0], "b": [1, 1]}, None)  # noqa: E731
    env = hideseek.parallel_env(MultiAgentFunctionEnv(POSITION, PUSH, both, start, agents=["a", "b"]))
    assert env.reset()[0]["b"].tolist() == [1, 1]
    observations, rewards, ended, *_ = env.step({"b": 1, "a": 0})
    assert (observations["a"].tolist(), rewards, ended) == ([1, 0], {"a": -1, "b": 3}, {"a": True, "b": True})
    with pytest.raises(InputError, match=r"a dict with the keys \['a', 'c'\]"):
        MultiAgentFunctionEnv(POSITION, PUSH, both, start, agents=["a", "c"])


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ((np.zeros(2), 0, False, {}), r"observation: expected numbers of shape \(3, 2\), got .* \(2,\)"),
        ((np.zeros((3, 2)), np.zeros(2), False, {}), r"reward: expected numbers of shape \(3,\)"),
        ((np.zeros((3, 2)), 0, np.zeros(3), {}), r"done: expected booleans .* of float64"),
        ((np.zeros((3, 2)), 0, False, None), "info: expected a dict"),
        ((np.zeros((3, 2)), 0, False, {"x": np.zeros(2)}), r"info\['x'\]: expected numbers of shape \(3,\)"),
    ],
)
def test_the_batched_form_is_checked_too(results, message):
    with pytest.raises(InputError, match=message):
        BatchedFunctionEnv(POSITION, PUSH, returning(*results), lambda count: (np.zeros((count, 2)), {}))
