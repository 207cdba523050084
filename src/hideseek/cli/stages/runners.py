"""Builds the learner and its environments for a job, on the job's device."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from hideseek.authoring.own_game import game_maker
from hideseek.authoring.task import Task
from hideseek.authoring.task_env import TaskEnv
from hideseek.config.device import Device, choose_device
from hideseek.config.jobs import FineTuning, Training, TrainJob, TrainTaskJob
from hideseek.core.errors import InputError
from hideseek.core.rng import derive_seed, make_rng
from hideseek.core.vector_env import RestorableEnv
from hideseek.envs.engine_check import require_engine_agreement
from hideseek.envs.hide_and_seek.env import Exploration
from hideseek.envs.registry import make_transfer_test
from hideseek.envs.sim_env import SimEnv
from hideseek.envs.wrappers.host_adapter import HostEnvAdapter
from hideseek.envs.wrappers.torch_env import TorchEnv
from hideseek.layouts.records import Layouts
from hideseek.layouts.samplers import StoredLayoutSampler
from hideseek.rl.cpu_parallel import CpuExecutor
from hideseek.rl.cuda_graphs import CudaExecutor
from hideseek.rl.distributed import SINGLE_PROCESS, ProcessGroup
from hideseek.rl.executor import Executor
from hideseek.rl.intrinsic import add_intrinsic_reward
from hideseek.rl.lockstep import PrimaryRunner
from hideseek.rl.runner import Runner
from hideseek.sim.backends import DEFAULT_ENGINE, Engine

ALLOCATION_FAILURES = ("out of memory", "Failed to allocate", "ALLOC_FAILED")  # as torch, Warp and cuBLAS word it

log = logging.getLogger(__name__)


def announce_engine(label: str, requested: Device, threads: int, is_host_task: bool = False) -> Engine:
    """Choose the job's device and engine, and say in one line which and why."""
    device, reason = choose_device(requested, is_host_task)
    if device == "cpu":
        log.info("%s: training on the CPU, because %s", label, reason)
    elif is_host_task:
        log.info("%s: learning on %s, because %s; the task steps on the host", label, device, reason)
    else:
        log.info(
            "%s: training on %s with MuJoCo Warp, because %s. Its kernels compile for a few minutes on first use",
            *(label, device, reason),
        )
    return Engine.for_device(device, threads)


@contextmanager
def explain_memory_errors(job: Training) -> Iterator[None]:
    """Turn a failed allocation on the device into an InputError that names the setting to lower."""
    try:
        yield
    except RuntimeError as error:
        if not any(phrase in str(error) for phrase in ALLOCATION_FAILURES):
            raise
        raise InputError(
            f"the device ran out of memory with ppo.worlds = {job.ppo.worlds:,} and ppo.rollout_steps = "
            f"{job.ppo.rollout_steps}; lower it with --set ppo.worlds=N, or free the GPU. "
            f"The cause: {str(error).splitlines()[0]:.200}"
        ) from None


def make_game_runner(
    job: TrainJob,
    layouts: Layouts,
    workers: ThreadPoolExecutor,
    engine: Engine = DEFAULT_ENGINE,
    sources: Path = Path(),
    group: ProcessGroup = SINGLE_PROCESS,
) -> Runner:
    """Return this rank's runner for self-play, or for an intrinsic reward, on a bank's `layouts`."""
    make_game = Exploration if job.intrinsic else game_maker(job.game, sources)

    def make_env(shard: int, worlds: int, shard_engine: Engine) -> SimEnv:
        sampler = StoredLayoutSampler(layouts, make_rng("bank order", job.seed, shard))
        return make_game(job.played, sampler, worlds, shard_engine)

    executor = _make_executor(engine.device, workers)
    envs = _make_shards(job, make_env, engine, group)
    if job.intrinsic:
        envs = [add_intrinsic_reward(env, job.intrinsic, job.policy, job.ppo, job.seed, executor) for env in envs]
    return (Runner if group.rank else PrimaryRunner)(envs, job.policy, job.ppo, job.seed, executor, group)


def make_transfer_runner(job: FineTuning, workers: ThreadPoolExecutor, engine: Engine) -> Runner:
    """Return the runner for one transfer test."""

    def make_env(shard: int, worlds: int, shard_engine: Engine) -> SimEnv:
        return make_transfer_env(job, shard, worlds, shard_engine)

    executor = _make_executor(engine.device, workers)
    return Runner(_make_shards(job, make_env, engine, SINGLE_PROCESS), job.policy, job.ppo, job.seed, executor)


def make_transfer_env(job: FineTuning, shard: int, worlds: int, engine: Engine) -> SimEnv:
    """Return one shard of a transfer test's training worlds."""
    seed = derive_seed("transfer", job.seed, shard)
    return make_transfer_test(job.test, worlds, seed, "train", job.physics, engine, job.layouts_version)


def make_task_runner(
    job: TrainTaskJob, task: Task, workers: ThreadPoolExecutor, engine: Engine = DEFAULT_ENGINE
) -> Runner:
    """Return the runner for a user's task. Only the learner uses the engine's device."""
    env = TaskEnv(task, job.ppo.worlds, derive_seed("train", job.seed), engine.threads, job.ppo.discount)
    executor = _make_executor(engine.device, workers)
    return Runner([HostEnvAdapter(env, engine.device)], job.policy, job.ppo, job.seed, executor)


def _make_executor(device: str, workers: ThreadPoolExecutor) -> Executor:
    return CpuExecutor(workers) if device == "cpu" else CudaExecutor(device)


def _make_shards(
    job: Training, make_env: Callable[[int, int, Engine], SimEnv], engine: Engine, group: ProcessGroup
) -> list[RestorableEnv]:
    shards = group.get_shard_indices(job.ppo.shards)
    shard_engine = Engine(engine.name, engine.device, max(1, engine.threads // len(shards)))
    envs = [make_env(shard, job.ppo.worlds // job.ppo.shards, shard_engine) for shard in shards]
    if engine.name != DEFAULT_ENGINE.name:
        require_engine_agreement(envs[0], lambda worlds: make_env(shards[0], worlds, DEFAULT_ENGINE))
    return [TorchEnv(env) for env in envs]
