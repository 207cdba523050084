"""A study's `task` section as a Task."""

from pathlib import Path

from hideseek.authoring.references import resolve, warning_of_writes
from hideseek.authoring.task import Task, as_simulator, as_task, mujoco_world
from hideseek.config.task import FUNCTIONS, TaskSettings


def load_task(settings: TaskSettings, folder: Path) -> Task:
    """Files are found from `folder`."""
    with warning_of_writes(settings.references, folder):
        return _load(settings, folder)


def _load(settings: TaskSettings, folder: Path) -> Task:
    changes = {key: resolve(name, folder) for key in FUNCTIONS if (name := getattr(settings, key))}
    if not (changes or settings.inkling or settings.world or settings.episode_steps):
        return as_task(settings.simulator, folder)
    simulator = mujoco_world(**dict(settings.world)) if settings.world else as_simulator(settings.simulator, folder)
    if settings.inkling:
        return Task.from_inkling(folder / settings.inkling, simulator)
    return Task(simulator, episode_steps=settings.episode_steps, **changes)
