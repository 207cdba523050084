"""Measures the PettingZoo and Gymnasium interfaces: whole episodes of random actions, each reset with a seed."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import hideseek
from hideseek.envs.actions import SIZES

GYMNASIUM_TEST, VECTOR_WORLDS = "lock_and_return", 16
MOST_STEPS = 240


def time_interfaces(seconds: float) -> list[dict[str, Any]]:
    actions = np.random.default_rng(0).integers(0, SIZES, (MOST_STEPS, VECTOR_WORLDS, len(SIZES)))
    quadrant, full = hideseek.parallel_env("quadrant"), hideseek.parallel_env("full")
    single, vector = hideseek.gymnasium_env(GYMNASIUM_TEST), hideseek.vector_env(GYMNASIUM_TEST, VECTOR_WORLDS)

    def parallel_step(env: Any) -> Callable[[int], bool]:
        return lambda at: any(env.step(dict(zip(env.agents, actions[at], strict=False)))[2].values())

    return [
        _time("PettingZoo", "quadrant", 1, quadrant, parallel_step(quadrant), seconds),
        _time("PettingZoo", "full", 1, full, parallel_step(full), seconds),
        _time("Gymnasium", GYMNASIUM_TEST, 1, single, lambda at: single.step(actions[at, 0])[2], seconds),
        _time("Gymnasium", GYMNASIUM_TEST, VECTOR_WORLDS, vector, lambda at: vector.step(actions[at])[2][0], seconds),
    ]


def _time(name: str, game: str, worlds: int, env: Any, ends: Callable[[int], bool], seconds: float) -> dict[str, Any]:
    """`ends` takes a step, and says whether the episode is over."""

    def episode(seed: int) -> int:
        env.reset(seed=seed)
        return next((at + 1 for at in range(MOST_STEPS) if ends(at)), MOST_STEPS)

    episode(0)  # loads the kernels
    steps, started = 0, time.process_time()
    while not steps or time.process_time() - started < seconds:
        steps += episode(steps) * worlds
    speed = steps / (time.process_time() - started)
    return {"interface": name, "game": game, "worlds": worlds, "steps_per_cpu_second": speed}
