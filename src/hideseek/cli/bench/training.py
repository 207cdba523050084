"""Measures training on the CPU, and what an intrinsic reward adds to it."""

import resource
import sys
import time
from typing import Any

from hideseek.cli.bench.stopwatch import Stopwatch
from hideseek.cli.stages.runners import make_game_runner
from hideseek.config.jobs import TrainJob
from hideseek.config.learning import Intrinsic
from hideseek.config.study import Run
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.rl.intrinsic.wrapper import IntrinsicRewardWrapper
from hideseek.rl.runner import Runner
from hideseek.sim.backends import Engine

TRAINING_THREADS = 2


def measure_steps_per_second(runner: Runner, seconds: float, warm_up_iterations: int = 1) -> float:
    """Return the wall-clock speed of whole iterations, over at least one and at least `seconds`."""
    for _ in range(warm_up_iterations):
        runner.run_iteration()
    first_step, started = runner.env_steps, time.perf_counter()
    while runner.env_steps == first_step or time.perf_counter() - started < seconds:
        runner.run_iteration()
    return (runner.env_steps - first_step) / (time.perf_counter() - started)


def time_training(seconds: float) -> dict[str, Any]:
    """The quadrant game from an untrained policy, with the default settings."""
    run = Run()
    job = TrainJob(game=run.game, seed=0, steps=run.steps, policy=run.policy, ppo=run.ppo)
    layouts = ProceduralLayoutSampler(job.game.arena, 0).take(0, 4096)
    with create_thread_pool(TRAINING_THREADS) as workers:
        runner = make_game_runner(job, layouts, workers, Engine(threads=TRAINING_THREADS))
        speed = measure_steps_per_second(runner, seconds)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "game": job.game.name,
        "threads": TRAINING_THREADS,
        "precision": str(runner.ppo.dtype).removeprefix("torch."),
        "steps_per_second": speed,
        "peak_memory_gb": peak_bytes / 1e9,
    }


def time_intrinsic(kind: Intrinsic, worlds: int, seconds: float) -> dict[str, Any]:
    """On the quadrant with the default settings: the time inside the reward, against the rest of the same updates."""
    raw_config = {"game": "quadrant", "seed": 0, "steps": 1, "policy": {}, "ppo": {"worlds": worlds, "shards": 1}}
    job = TrainJob.model_validate(raw_config | {"intrinsic": kind})
    with create_thread_pool(1) as workers:
        runner = make_game_runner(job, ProceduralLayoutSampler(job.played.arena, 0).take(0, worlds), workers)
        runner.run_iteration()
        env = runner.collectors[0].env
        assert isinstance(env, IntrinsicRewardWrapper)
        outer, inner, total = Stopwatch(env, "step"), Stopwatch(env.env, "step"), Stopwatch(runner, "run_iteration")
        first_step = runner.env_steps
        while not total.seconds or total.seconds < seconds:
            runner.run_iteration()
    added = outer.seconds - inner.seconds
    return {
        "reward": kind,
        "steps_per_second": (runner.env_steps - first_step) / total.seconds,
        "added_share": added / (total.seconds - added),
    }
