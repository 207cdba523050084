"""Measures what users' own tasks cost."""

import timeit
from typing import Any

import numpy as np

from hideseek.authoring.task import Task
from hideseek.config.files import workflow_root

EXAMPLES = workflow_root() / "config" / "tasks"
CARTPOLE = EXAMPLES / "cartpole.py"
REPEATS = 20
FALLEN_RAD = np.radians(12)


def same_reward_in_numpy(state: Any) -> Any:
    """What cartpole_reward.ink computes."""
    x = state["x"]
    failed = (np.abs(state["tilt"]) > FALLEN_RAD) | (np.abs(x) > 2.4)
    return np.where(failed, -10.0, 1 - 0.5 * (x / 2.4) ** 2)


def time_inkling(worlds: int, seconds: float) -> dict[str, Any]:
    """One call of each reward, as a task makes it, on the same state."""
    simulator = f"{CARTPOLE}:batched"
    tasks = Task.from_inkling(EXAMPLES / "cartpole_reward.ink", simulator), Task(simulator, reward=same_reward_in_numpy)
    env = tasks[0].batch(worlds)
    env.reset()
    for actions in np.random.default_rng(0).integers(2, size=(15, worlds, 1, 1)):
        env.step(actions)
    state = env.state()
    np.testing.assert_allclose(*(task.reward(state, None) for task in tasks))
    timers = [timeit.Timer(lambda reward=task.reward: reward(state, None)) for task in tasks]  # type: ignore[misc]
    calls = max(1, int(seconds / 10 / REPEATS / timers[0].timeit(1)))
    inkling_s, numpy_s = np.min([[timer.timeit(calls) / calls for timer in timers] for _ in range(REPEATS)], axis=0)
    return {"worlds": worlds, "inkling_us": inkling_s * 1e6, "numpy_us": numpy_s * 1e6, "ratio": inkling_s / numpy_s}


def time_task(name: str, task: Task, worlds: int, seconds: float) -> dict[str, Any]:
    """Random actions, with all checks and resets."""
    env, rng = task.batch(worlds), np.random.default_rng(0)
    env.reset()
    steps, elapsed = 0, 0.0
    while steps == 0 or elapsed < seconds / 10:
        actions = task.actions.sample(rng, worlds)[:, None]
        elapsed += timeit.timeit(lambda actions=actions: env.step(actions), number=1)  # type: ignore[misc]
        steps += worlds
    return {"task": name, "worlds": worlds, "steps_per_second": steps / elapsed}


def time_tasks(worlds: int, seconds: float) -> list[dict[str, Any]]:
    tasks = {
        "cart-pole, plain": Task(f"{CARTPOLE}:plain"),
        "cart-pole, batched": Task(f"{CARTPOLE}:batched"),
        "cart-pole, Gymnasium's": Task("gymnasium:CartPole-v1"),
        "cart-pole, Inkling goals": Task.from_inkling(EXAMPLES / "cartpole_goals.ink", f"{CARTPOLE}:batched"),
        "fetch a box, Inkling goals": Task.from_inkling(EXAMPLES / "fetch_box.ink", "mujoco"),
    }
    return [time_task(name, task, worlds, seconds) for name, task in tasks.items()]
