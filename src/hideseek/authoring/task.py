"""A task: a simulator, and what to learn in it."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gymnasium

from hideseek.authoring.calling import UserFunction
from hideseek.authoring.channels import Channels, Spec
from hideseek.authoring.gymnasium_simulator import GymnasiumSimulator
from hideseek.authoring.lessons import Lesson
from hideseek.authoring.references import located, naming_from, resolve
from hideseek.authoring.simulator import Simulator
from hideseek.authoring.specs import describe
from hideseek.authoring.task_env import TaskEnv, try_out
from hideseek.config.base import validate
from hideseek.config.game import SoloSimConfig
from hideseek.config.sources import GYMNASIUM, MUJOCO
from hideseek.config.task import EPISODE_STEPS
from hideseek.core.errors import InputError, require_integer

log = logging.getLogger(__name__)


class Task:
    """`reward`, `terminal` and `goals` are functions of the new state, and of the action if they take it.

    `observe` maps the state to what the policy sees. The policy chooses from `action_spec`, and `act` maps that
    to the simulator's action. All of them work on every world at once. Construction tries them out.
    """

    def __init__(
        self,
        simulator: Any,
        *,
        reward: Any = None,
        terminal: Any = None,
        goals: Any = None,
        lessons: Iterable[Lesson] = (),
        observe: Any = None,
        action_spec: Spec | None = None,
        act: Any = None,
        episode_steps: int | None = None,
        total_steps: int | None = None,
        patience_steps: int | None = None,
    ) -> None:
        self.simulator = simulator = as_simulator(simulator)
        if goals and (reward or terminal):
            raise InputError("goals decide the reward and the end themselves, so they take no reward or terminal")
        if not (goals or reward or simulator.has_reward):
            raise InputError("this simulator has no reward of its own; give the task a reward or goals")
        if len(simulator.agents) > 1 and any((reward, terminal, goals, observe, action_spec, act)):
            raise InputError("with several agents, rewards and observations come from the step function alone")
        self.reward, self.terminal, self.goals = (
            function and UserFunction(role, function, ("state",), optional="action")
            for role, function in (("reward", reward), ("terminal", terminal), ("goals", goals))
        )
        self.observe = observe and UserFunction("observe", observe, ("state",))
        self.act = act and UserFunction("act", act, ("action",))
        self.actions = simulator.actions if action_spec is None else Channels(action_spec, "action")
        self.lessons = _checked_lessons(resolve(lessons), simulator, by_goals=bool(goals))
        limits = {"episode_steps": episode_steps, "total_steps": total_steps, "patience_steps": patience_steps}
        for name, limit in limits.items():
            if limit is not None:
                require_integer(name, limit, minimum=1)
        if episode_steps and isinstance(simulator, GymnasiumSimulator):
            self.simulator = simulator.untimed()
        self.episode_steps = episode_steps or simulator.episode_steps or EPISODE_STEPS
        self.total_steps, self.patience_steps = total_steps, patience_steps
        try_out(self)

    @classmethod
    def from_inkling(cls, path: str | Path, simulator: Any) -> "Task":
        """The program's concept, with its `source` bound to `simulator`."""
        from hideseek.authoring.inkling.binding import bind
        from hideseek.authoring.inkling.program import read_program

        program, simulator = read_program(located(path)), as_simulator(simulator)
        for warning in program.warnings:
            log.warning("Warning: %s", warning)
        return cls(simulator, **bind(program, simulator))

    def batch(self, worlds: int = 1, seed: int = 0, threads: int = 1) -> TaskEnv:
        return TaskEnv(self, worlds, seed, threads)


def as_task(given: Any, folder: Path = Path()) -> Task:
    found = _built(given, folder)
    return found if isinstance(found, Task) else Task(found)


def as_simulator(given: Any, folder: Path = Path()) -> Simulator:
    found = _built(given, folder)
    if isinstance(found, Task):
        raise InputError("a Task is whole already; to change it, name its simulator instead")
    return found


def mujoco_world(**settings: Any) -> Simulator:
    """One agent among boxes and ramps. `settings` are the keys of a study's `task.world`."""
    from hideseek.authoring.mujoco_simulator import MujocoSimulator

    return MujocoSimulator(validate(SoloSimConfig, settings))


def _built(given: Any, folder: Path) -> Task | Simulator:
    if given == MUJOCO:
        return mujoco_world()
    if isinstance(given, str) and given.startswith(GYMNASIUM):
        return GymnasiumSimulator.registered(given.removeprefix(GYMNASIUM))
    found = made = resolve(given, folder)
    if isinstance(found, gymnasium.Env):
        raise InputError("each world needs a Gymnasium environment of its own; give a function that makes one")
    if callable(found):
        with naming_from(located(folder / given).parent if isinstance(given, str) else located("")):
            made = (make := UserFunction("simulator", found, ()))()
        if isinstance(made, gymnasium.Env):
            made.close()
            return GymnasiumSimulator(make)
    if not isinstance(made, Task | Simulator):
        raise InputError(f"expected a function environment, a Task or a function that makes one, got {describe(made)}")
    return made


def _checked_lessons(given: Any, simulator: Simulator, by_goals: bool) -> list[Lesson]:
    if not isinstance(given, list | tuple) or not all(isinstance(each, Lesson) for each in given):
        raise InputError(f"lessons must be a list of Lesson, not {describe(given)}")
    for lesson in given:
        if by_goals and not 0 <= (lesson.threshold or 0) <= 1:
            raise InputError(f"lesson {lesson.name!r}: a success rate is from 0 to 1, not {lesson.threshold}")
        lesson.require_fit(simulator)
    return list(given) or [Lesson("all")]
