"""Measures simulation and training on a GPU, in wall-clock time."""

import gc
import time
from collections.abc import Callable
from typing import Any

import torch
import warp as wp

import hideseek
from hideseek.cli.bench.training import measure_steps_per_second
from hideseek.cli.stages.runners import make_game_runner
from hideseek.cli.studies import find_study
from hideseek.cli.watch import SHIPPED
from hideseek.config.jobs import TrainJob
from hideseek.config.study_file import load_gpu_study
from hideseek.envs.hide_and_seek.env import build_game_spec
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.layouts.samplers import ProceduralLayoutSampler
from hideseek.results.policy_files import load_policy
from hideseek.rl.actor import MultiAgentActor, PolicyAssignment
from hideseek.rl.cpu_parallel import create_thread_pool
from hideseek.sim.backends import Engine
from hideseek.sim.runtime import capture_on_cuda

BANK_SIZE = 16_384
WARM_UP_ITERATIONS = 4  # graphs are captured in the second


def time_gpu_simulation(
    device: str, game: str, worlds: int, seconds: float, policy: str | None = None
) -> dict[str, Any]:
    """Time `hideseek.make(..., device=...).step` over whole episodes, and MuJoCo Warp alone on the same states.

    Agents play at random, or by the shipped `policy`, whose own time does not count.
    """
    _release_device_memory()
    env = hideseek.make(game, worlds, device=device)
    choose_actions = _make_policy_player(env, policy) if policy else _make_random_player(env)
    backend = env.sim_env.simulator.backend
    integrate = capture_on_cuda(backend.integrate, env.sim_env.device)
    env.reset()
    env.step(choose_actions())  # captures the graphs
    integrate()
    step_count, total_seconds, bare_seconds = 0, 0.0, 0.0
    while not step_count or total_seconds < seconds:
        env.reset()
        for _ in range(env.spec.episode_steps):
            total_seconds += _time_call(env.step, choose_actions())
            backend.write_inputs()  # the results of this extra step are never read
            bare_seconds += _time_call(integrate)
            step_count += worlds
    return {
        "game": game,
        "actions": policy or "random",
        "worlds": worlds,
        "steps_per_second": step_count / total_seconds,
        "share_of_bare": bare_seconds / total_seconds,
        "unstable_episodes": env.unstable_episodes,
    }


def time_gpu_training(device: str, study: str, seconds: float) -> dict[str, Any]:
    """Time the first run of a shipped study with its `gpu` section, from an untrained policy and with restarts."""
    _release_device_memory()
    run = next(iter(load_gpu_study(find_study(study)).games.values()))
    ppo = run.ppo.model_copy(update={"catch_up_after_steps": 0})
    job = TrainJob(game=run.game, seed=0, steps=run.steps, policy=run.policy, ppo=ppo)
    layouts = ProceduralLayoutSampler(job.game.arena, 0).take(0, BANK_SIZE)
    with create_thread_pool(1) as workers:
        runner = make_game_runner(job, layouts, workers, Engine.for_device(device))
        speed = measure_steps_per_second(runner, seconds, WARM_UP_ITERATIONS)
    free_bytes, total_bytes = torch.cuda.mem_get_info(device)
    return {
        "study": study,
        "game": job.game.name,
        "worlds": ppo.worlds,
        "steps_per_second": speed,
        "device_memory_gb": (total_bytes - free_bytes) / 1e9,
    }


def _release_device_memory() -> None:
    """Environments and runners hold reference cycles, so an earlier measurement's outlive it."""
    gc.collect()
    torch.cuda.empty_cache()


def _time_call(function: Callable[..., Any], *arguments: Any) -> float:
    wp.synchronize()
    started = time.perf_counter()
    function(*arguments)
    wp.synchronize()
    return time.perf_counter() - started


def _make_random_player(env: Any) -> Callable[[], torch.Tensor]:
    sizes = torch.tensor(env.spec.actions.sizes, device=env.device)
    return lambda: (torch.rand(env.worlds, env.spec.agents, len(sizes), device=env.device) * sizes).int()


def _make_policy_player(env: Any, name: str) -> Callable[[], torch.Tensor]:
    policies = load_policy(SHIPPED[name], build_game_spec).teams.to(env.device)
    assignments = [
        PolicyAssignment(policies.get_policy(team), slice(None), slots) for team, slots in env.spec.teams.items()
    ]
    tensors = TorchEnv(env.sim_env)
    actor = MultiAgentActor(tensors, assignments[0].policy.memory.state_size, torch.float32)

    def choose_actions() -> torch.Tensor:
        actor.reset_hidden_state()
        actor.act(
            assignments,
            tensors.buffers.observation.actor,
            torch.rand_like(tensors.buffers.actions, dtype=torch.float32),
        )
        return tensors.buffers.actions

    return choose_actions
