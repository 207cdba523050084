"""Measures simulation: whole episodes on one thread, against the time inside MuJoCo's own step."""

from typing import Any

import numpy as np

import hideseek
from hideseek.cli.bench.stopwatch import Stopwatch
from hideseek.cli.watch import SHIPPED
from hideseek.envs.actions import SIZES
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.evaluation.matches import play_episodes
from hideseek.results.policy_files import load_policy

ORIGINAL_STEPS_PER_CPU_SECOND = 225  # OpenAI's released environment, either game, on one AMD EPYC core


def time_simulation(
    game: str, worlds: int, seconds: float, physics: str = "fast", team: int | None = None, policy: str | None = None
) -> dict[str, Any]:
    """`team` agents a side play at random, or by the shipped `policy`, whose own time does not count."""
    env = hideseek.make(game, worlds, physics=physics, **({"hiders": team, "seekers": team} if team else {}))
    rng, shape = np.random.default_rng(0), (worlds, env.spec.agents, len(SIZES))
    teams = load_policy(SHIPPED[policy], build_game_spec).teams if policy else None
    env.reset()
    env.step(np.zeros(shape, int))  # loads the kernels
    tensors = TorchEnv(env.sim_env)
    whole, bare = Stopwatch(tensors if teams else env, "step"), Stopwatch(env.sim_env.simulator.backend, "integrate")
    while not whole.calls or whole.seconds < seconds:
        if teams:
            play_episodes(tensors, {name: teams.get_policy(name) for name in env.spec.teams}, rng)
        else:
            env.reset()
            for _ in range(env.spec.episode_steps):
                env.step(rng.integers(0, SIZES, shape))
    steps = whole.calls * worlds
    return {
        "game": f"{game}, {team} v {team}" if team else game,
        "physics": physics,
        "actions": policy or "random",
        "worlds": worlds,
        "steps_per_cpu_second": steps / whole.seconds,
        "times_original": steps / whole.seconds / ORIGINAL_STEPS_PER_CPU_SECOND,
        "bare_steps_per_cpu_second": steps / bare.seconds,
        "share_of_bare": bare.seconds / whole.seconds,
    }
