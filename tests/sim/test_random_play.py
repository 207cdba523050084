"""2 v 2 random play against the same measurement of OpenAI's released environment."""

import numpy as np
import pytest
from devices import CUDA_WORLDS, MUJOCO, WARP_CPU, WARP_CUDA, make_engine_param
from scenes import random_actions

from hideseek.api import make_sim_env
from hideseek.envs.wrappers.tensor_env import TensorEnv

# Mean and standard error. A count of none in 150 episodes is given the error of a count of one.
REFERENCE = {
    "quadrant": {
        "seen_share": (0.630, 0.012),
        "box_move_m": (0.272, 0.035),
        "preparation_box_move_m": (0.127, 0.024),
        "ramp_move_m": (0.556, 0.052),
        "preparation_ramp_move_m": (0.168, 0.029),
        "boxes_locked": (0.227, 0.040),
        "ramps_locked": (0.0, 0.0),
        "hider_step_m": (0.215, 0.001),
        "went_high": (0.0, 1 / 150),
    },
    "full": {
        "seen_share": (0.431, 0.042),
        "box_move_m": (1.217, 0.105),
        "preparation_box_move_m": (0.591, 0.094),
        "ramp_move_m": (0.747, 0.117),
        "preparation_ramp_move_m": (0.445, 0.099),
        "boxes_locked": (1.775, 0.198),
        "ramps_locked": (0.575, 0.094),
        "hider_step_m": (0.210, 0.003),
        "went_high": (1 / 40, 0.025),
    },
}


def measure_random_play(engine, name, physics, episodes):
    env = TensorEnv(make_sim_env(name, episodes, 0, engine, physics=physics, hiders=2, seekers=2))
    env.reset()
    rng = np.random.default_rng(0)
    for _ in range(env.spec.episode_steps):
        step = env.step(random_actions(env, rng))
    assert step.terminated.all()
    statistics = {name: values.double().numpy(force=True) for name, values in step.statistics.items()}
    return statistics | {"went_high": statistics["peak_height_m"] > 0.5}


@pytest.mark.parametrize(
    ("engine", "name", "physics", "episodes"),
    [
        make_engine_param(MUJOCO, "quadrant", "fast", 2000),
        make_engine_param(MUJOCO, "quadrant", "exact", 500),
        make_engine_param(MUJOCO, "full", "fast", 400),
        make_engine_param(MUJOCO, "full", "exact", 120),
        make_engine_param(MUJOCO, "quadrant", "exact", 2000, marks=[pytest.mark.slow]),
        make_engine_param(MUJOCO, "full", "exact", 600, marks=[pytest.mark.slow]),
        make_engine_param(WARP_CPU, "quadrant", "fast", 1024),
        make_engine_param(WARP_CPU, "quadrant", "exact", 128),
        make_engine_param(WARP_CPU, "full", "fast", 128),
        make_engine_param(WARP_CUDA, "quadrant", "fast", CUDA_WORLDS),
        make_engine_param(WARP_CUDA, "full", "fast", CUDA_WORLDS),
    ],
)
def test_random_play_matches_the_reference(engine, name, physics, episodes):
    measured = measure_random_play(engine, name, physics, episodes)
    mismatches = {}
    for statistic, (reference, reference_error) in REFERENCE[name].items():
        values = measured[statistic]
        combined_error = np.hypot(reference_error, values.std() / np.sqrt(episodes))
        if abs(values.mean() - reference) > max(3 * combined_error, 0.1 * reference):
            mismatches[statistic] = (values.mean(), reference)
    assert mismatches == {}
