"""The functions that make environments. A `task` is a Task, a function environment, or a name as in a study."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from hideseek.authoring.task import as_task
from hideseek.config.base import BaseConfig, validate
from hideseek.config.device import require_cuda
from hideseek.config.game import Game, Physics, TestName
from hideseek.core.errors import InputError
from hideseek.core.host_env import HostEnv
from hideseek.envs.wrappers.gymnasium_env import TaskGym, TaskVector
from hideseek.envs.wrappers.pettingzoo_env import ParallelGame

if TYPE_CHECKING:
    from hideseek.envs.sim_env import SimEnv
    from hideseek.rl.agent import Agent
    from hideseek.sim.backends import Engine

TEST_NAMES = get_args(TestName)


class _TestSettings(BaseConfig):
    physics: Physics = "fast"


def make(name: Any, worlds: int = 1, seed: int = 0, threads: int = 1, device: Any = None, **settings: Any) -> Any:
    """A batch of "quadrant" or "full" games, or of a transfer test. `settings` are the keys of a study's `game`.

    By default it takes and returns NumPy arrays. With a `device`, "cpu" or "cuda", it uses tensors there.
    """
    from hideseek.envs.wrappers.numpy_env import NumpyEnv
    from hideseek.sim.backends import Engine

    if device is None:
        return NumpyEnv(make_sim_env(name, worlds, seed, Engine(threads=threads), **settings))
    from hideseek.envs.wrappers.tensor_env import TensorEnv

    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(device)):
        raise InputError(f'device must be "cpu", "cuda" or "cuda:<index>", not {device!r}')
    engine = Engine.for_device("cpu" if str(device) == "cpu" else require_cuda(str(device)), threads)
    return TensorEnv(make_sim_env(name, worlds, seed, engine, **settings))


def make_sim_env(name: Any, worlds: int, seed: int, engine: "Engine", /, **settings: Any) -> "SimEnv":
    """The environment behind `make`, on any engine and without an interface."""
    from hideseek.authoring.own_game import game_maker, room_planner
    from hideseek.envs.registry import make_transfer_test
    from hideseek.layouts.samplers import ProceduralLayoutSampler

    if name in TEST_NAMES:
        return make_transfer_test(name, worlds, seed, "fresh", validate(_TestSettings, settings).physics, engine)
    functions = {key: settings[key] for key in ("reward", "rooms") if callable(settings.get(key))}
    game = validate(Game, {"name": name, **settings} | {key: f"given:{key}" for key in functions})
    sampler = ProceduralLayoutSampler(game.arena, seed, room_planner=room_planner(game, Path(), functions.get("rooms")))
    return game_maker(game, Path(), functions.get("reward"))(game, sampler, worlds, engine)


def parallel_env(task: Any, seed: int = 0, **settings: Any) -> ParallelGame:
    """One world of a game, with its `settings`, or of a task, as a PettingZoo parallel environment."""
    if "device" in settings:
        raise InputError("a PettingZoo environment is one world in NumPy; for tensors, give `device` to hideseek.make")
    if isinstance(task, str) and ":" not in task:
        game = make(task, seed=seed, **settings)
        teams = game.spec.teams.items()
        agents = [f"{team[:-1]}_{member}" for team, slots in teams for member in range(slots.stop - slots.start)]
        return ParallelGame(game, task, list(game.spec.teams) if task in TEST_NAMES else agents)
    if settings:
        raise InputError(f"only a game takes settings such as {next(iter(settings))!r}; give them to the Task")
    env = as_task(task).batch(1, seed)
    return ParallelGame(env, "task", list(env.spec.teams))


def gymnasium_env(task: Any, seed: int = 0) -> TaskGym:
    return TaskGym(_batch(task, 1, seed, 1))


def vector_env(task: Any, worlds: int, seed: int = 0, threads: int = 1) -> TaskVector:
    return TaskVector(_batch(task, worlds, seed, threads))


def _batch(task: Any, worlds: int, seed: int, threads: int) -> HostEnv:
    return make(task, worlds, seed, threads) if task in TEST_NAMES else as_task(task).batch(worlds, seed, threads)


def load_agent(path: str | Path, task: Any, agent: str = "agent", seed: int = 0) -> "Agent":
    """A policy file from training `task`, to act in its `gymnasium_env` or `parallel_env`."""
    from hideseek.results.policy_files import load_teams
    from hideseek.rl.agent import Agent

    spec = _batch(task, 1, 0, 1).spec
    if agent not in spec.teams:
        raise InputError(f"the task's agents are {', '.join(spec.teams)}, not {agent!r}")
    return Agent(load_teams(Path(path), spec).get_policy(agent), spec.actions.choices, seed)
