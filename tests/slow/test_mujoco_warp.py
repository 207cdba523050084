"""MuJoCo Warp against the CPU engine, on Warp's CPU device and on CUDA."""

from copy import deepcopy
from functools import partial

import numpy as np
import pytest
from comparisons import are_equal, list_arrays
from devices import CUDA_WORLDS, MUJOCO, WARP_CPU, WARP_CUDA, make_engine_param
from scenes import act, reckless_actions

from hideseek.api import make_sim_env
from hideseek.cli.watch import SHIPPED
from hideseek.core.errors import InputError
from hideseek.envs import engine_check
from hideseek.envs.engine_check import measure_engine_errors, require_engine_agreement
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.envs.registry import TRANSFER_TESTS
from hideseek.envs.wrappers.tensor_env import TensorEnv
from hideseek.evaluation.evaluator import Evaluator
from hideseek.evaluation.strategies import BEHAVIOURS, EXPLOITS
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.results.policy_files import load_policy
from hideseek.sim import model

WARP_ENGINES = [make_engine_param(WARP_CPU), make_engine_param(WARP_CUDA)]
WORLDS = {WARP_CPU: 32, WARP_CUDA: CUDA_WORLDS}
POLICY_EPISODES = 256
MAX_POSITION_ERROR_M, MAX_OBSERVATION_ERROR = 0.001, 0.01  # stricter than the check that starts a GPU job
FAILING_WORLD = 1
MAX_CONSTRAINT_ROWS = 48  # separated bodies need 25, and the cluster in the overflow test needs over 48


@pytest.mark.parametrize(
    ("engine", "name", "physics", "food"),
    [
        *(
            make_engine_param(WARP_CPU, name, physics, food)
            for name, food in [("quadrant", 0), ("quadrant", 3), ("full", 0), ("full", 5)]
            + [(name, 0) for name in TRANSFER_TESTS]
            for physics in ("fast", "exact")
        ),
        make_engine_param(WARP_CUDA, "quadrant", "fast", 3),
        make_engine_param(WARP_CUDA, "quadrant", "exact", 0),
        make_engine_param(WARP_CUDA, "full", "fast", 0),
    ],
)
def test_engines_agree_after_one_step(engine, name, physics, food):
    settings = {"physics": physics} | ({} if name in TRANSFER_TESTS else {"food": food, "preparation_steps": 4})
    env = make_sim_env(name, WORLDS[engine], 0, engine, **settings)
    reference = make_sim_env(name, engine_check.CHECKED_WORLDS, 0, MUJOCO, **settings)
    env.reset()
    actions = list(reckless_actions(env, np.random.default_rng(0), engine_check.CHECKED_STEPS))
    errors = measure_engine_errors(env, reference, actions.__getitem__, len(actions))
    assert np.quantile(errors.position_m, engine_check.QUANTILE) <= MAX_POSITION_ERROR_M
    assert np.quantile(errors.observation, engine_check.QUANTILE) <= MAX_OBSERVATION_ERROR
    assert env.unstable_episodes == reference.unstable_episodes == 0


def make_quadrant(engine, worlds=None):
    return make_sim_env("quadrant", worlds or WORLDS[engine], 0, engine)


@pytest.mark.parametrize("engine", WARP_ENGINES)
def test_engine_check_passes_and_leaves_the_next_reset_unchanged(engine):
    env, control_env = make_quadrant(engine), make_quadrant(MUJOCO, WORLDS[engine])
    assert require_engine_agreement(env, partial(make_quadrant, MUJOCO)) <= engine_check.MAX_POSITION_ERROR_M
    env.reset(), control_env.reset()
    assert are_equal(env.get_state(), control_env.get_state())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("constant", "value"),
    [("GRAVITY_M_S2", -model.GRAVITY_M_S2), ("MASS_KG", 1.2), ("FAST_AGENT_DAMPING", (9.0, 9.0, 9.0, 0.0))],
    ids=["gravity", "mass", "damping"],
)
def test_engine_check_raises_for_a_wrong_model(monkeypatch, constant, value):
    make_quadrant(WARP_CPU)  # imports the backends first, so that none copies the patched constant
    with monkeypatch.context() as patch:
        patch.setattr(model, constant, value)
        env = make_quadrant(WARP_CPU)
    with pytest.raises(InputError, match="disagrees with the CPU engine"):
        require_engine_agreement(env, partial(make_quadrant, MUJOCO))


def reset_to_separated_bodies(env):
    """Return a state in which every world's bodies stand in a row, out of contact range of each other and the walls."""
    env.reset()
    state = env.get_state()
    state["bodies/x"][:], state["bodies/y"][:] = 0.7 + 0.76 * np.arange(7), 4.5
    return state


def step_from_state(env, state):
    env.set_state(state)
    return env.step(np.tile(act(y=3, turn=2), (env.worlds, env.spec.agents, 1)))


def assert_only_one_world_fails(env, valid_state, failing_state):
    expected, step = step_from_state(env, valid_state), step_from_state(env, failing_state)
    is_failing = np.arange(env.worlds) == FAILING_WORLD
    assert not expected.done.any()
    assert step.unstable.tolist() == step.truncated.tolist() == step.done.tolist() == is_failing.tolist()
    assert not step.terminated.any() and not step.reward[FAILING_WORLD].any()
    state = env.get_state()
    assert np.array_equal(state["episodes/step"], ~is_failing) and state["layouts_used"] == env.worlds + 1
    tolerance = 1e-4 if env.device.type == "cuda" else 0.0  # CUDA does not fix the order of constraint rows
    for values, expected_values in zip(list_arrays(step.observation), list_arrays(expected.observation), strict=True):
        assert np.isfinite(values).all()
        assert np.allclose(values[~is_failing], expected_values[~is_failing], rtol=0, atol=tolerance)
    assert not env.step(np.tile(act(), (env.worlds, env.spec.agents, 1))).unstable.any()
    assert env.unstable_episodes == 1


@pytest.mark.parametrize("engine", WARP_ENGINES)
def test_only_the_world_with_constraint_overflow_is_reset_and_counted(monkeypatch, engine):
    from hideseek.sim.backends import mujoco_warp

    default_env = TensorEnv(make_quadrant(engine))
    valid_state = reset_to_separated_bodies(default_env)
    failing_state = deepcopy(valid_state)
    failing_state["bodies/x"][FAILING_WORLD] = [0.32, 0.63, 0.94, 1.25, 0.42, 0.93, 1.44]
    failing_state["bodies/y"][FAILING_WORLD] = [5.17] * 4 + [5.58] * 3
    assert not step_from_state(default_env, failing_state).unstable.any()

    compute_sizes = mujoco_warp.compute_buffer_sizes
    monkeypatch.setattr(
        mujoco_warp, "compute_buffer_sizes", lambda *args: compute_sizes(*args) | {"njmax": MAX_CONSTRAINT_ROWS}
    )
    assert_only_one_world_fails(TensorEnv(make_quadrant(engine)), valid_state, failing_state)


@pytest.mark.parametrize("speed", [np.nan, np.inf, 1e12])
@pytest.mark.parametrize("engine", WARP_ENGINES)
def test_only_the_non_finite_world_is_reset_and_counted(engine, speed):
    env = TensorEnv(make_quadrant(engine))
    valid_state = reset_to_separated_bodies(env)
    failing_state = deepcopy(valid_state)
    failing_state["bodies/vx"][FAILING_WORLD, 0] = speed
    assert_only_one_world_fails(env, valid_state, failing_state)


def evaluate_shipped_policy(name, engine):
    teams, game, *_ = load_policy(SHIPPED[name], build_game_spec)
    layouts = ProceduralLayoutSampler(game.arena, 0, "test").take(0, POLICY_EPISODES)
    table = Evaluator(game, layouts, seed=0, engine=engine).evaluate_behaviours(teams, teams).table
    return table[[*BEHAVIOURS, *EXPLOITS, "seen_share"]]


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("engine", WARP_ENGINES)
def test_shipped_policy_behaviour_rates_match_the_cpu_engine(engine, name):
    table, expected = evaluate_shipped_policy(name, engine), evaluate_shipped_policy(name, MUJOCO)
    rates = table.mean().to_frame("mujoco_warp").assign(mujoco=expected.mean())
    rates["combined_error"] = np.hypot(table.sem(), expected.sem())
    print(rates.round(3))
    assert table.notna().all(axis=None), "some episodes were unstable"
    assert (abs(rates["mujoco_warp"] - rates["mujoco"]) <= 3 * rates["combined_error"]).all()
    assert rates["mujoco_warp"][name] > 0.1
