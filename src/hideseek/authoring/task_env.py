"""A task as a batched environment."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hideseek.authoring.calling import UserFunction
from hideseek.authoring.episodes import EpisodeBatch
from hideseek.authoring.goals import Judge
from hideseek.authoring.lessons import Course
from hideseek.authoring.seeding import seeded_by
from hideseek.authoring.simulator import Outcome, State, checked_flags, checked_numbers, for_all, state_of
from hideseek.authoring.specs import as_numbers, describe
from hideseek.core.arrays import Array, Arrays, add_prefix, strip_prefix
from hideseek.core.errors import InputError, require_integer
from hideseek.core.host_env import EndedEpisodes, Observation, ObservationGroup, Step
from hideseek.core.rng import make_rng
from hideseek.core.specs import AGENTS, EntitySetSpec, EnvSpec, ObservationSpec

if TYPE_CHECKING:
    from hideseek.authoring.task import Task

DISCOUNT = 0.99
TRIAL_WORLDS, TRIAL_STEPS = 5, 10


class TaskEnv:
    """Implements `core.host_env.HostEnv`. With a `lesson`, it keeps to that one."""

    def __init__(
        self,
        task: "Task",
        worlds: int,
        seed: int,
        threads: int = 1,
        discount: float = DISCOUNT,
        lesson: int | None = None,
    ) -> None:
        require_integer("worlds", worlds, minimum=1)
        require_integer("threads", threads, minimum=1)
        self.task, self.worlds, self._threads = task, worlds, threads
        self._lessons = task.lessons if lesson is None else [task.lessons[lesson]]
        self._all, self._agents = np.arange(worlds), task.simulator.agents
        self._judge: Judge | None = None
        self.reseed(seed)

        # The sizes of the views show only in a first state.
        self._restart(self._all)
        if task.goals:
            action = task.actions.sample(make_rng("first action"), worlds)
            self._simulation.step(self._for_simulator(action))
            self._steps += 1
            objectives = self._call(task.goals, self.state(), self._named(action))
            self._judge = Judge(objectives, worlds, discount, task.episode_steps)
        self.spec = self._spec(
            self._observe(), list(self._seen()) if task.observe else task.simulator.observations.feature_names
        )
        self.reseed(seed)

    @property
    def finished(self) -> bool:
        standing = self._course.standing
        return standing.finished or standing.steps >= (self.task.total_steps or np.inf)

    def reseed(self, seed: int) -> None:
        """Start afresh, from the first lesson."""
        require_integer("seed", seed, minimum=0)
        task = self.task
        self._seed, self._restarts, self._started = seed, 0, False
        self._simulation = task.simulator.start(self.worlds, seed, self._threads)
        self._course = Course(self._lessons, self.worlds, bool(task.goals), task.patience_steps)
        self._steps = np.zeros(self.worlds, int)
        self._returns = np.zeros((self.worlds, len(self._agents)))

    def close(self) -> None:
        """Close any Gymnasium environments. A later reset makes new ones."""
        self._started = False
        if isinstance(self._simulation, EpisodeBatch):
            self._simulation.close()

    def state(self) -> State:
        return state_of(self.task.simulator, self._simulation, self._steps)

    def reset(self) -> Observation:
        self._restart(self._all)
        self._started = True
        return self._observe()

    def step(self, actions: Array) -> Step:
        self._require_started()
        chosen = self.task.actions.from_actions(actions, (self.worlds, len(self._agents)))
        outcome = self._simulation.step(self._for_simulator(chosen))
        self._steps += 1
        self._course.standing.steps += self.worlds
        reward, terminated, successes = self._score(outcome, chosen)
        terminated = terminated & ~outcome.unstable
        truncated = (outcome.truncated | (self._steps >= self.task.episode_steps)) & ~terminated
        self._returns += reward

        done, ended = np.flatnonzero(terminated | truncated), None
        if len(done):
            ended = EndedEpisodes(done, self._observe(done), self._conclude(done, successes))
            self._restart(done)
        return Step(self._observe(), reward.astype(np.float32), terminated, truncated, outcome.unstable.copy(), ended)

    def get_state(self, worlds: Array | None = None) -> Arrays:
        _require_whole_batch(worlds)
        self._require_started()
        state = {name: values.copy() for name, values in self._arrays().items()}
        state |= {"seed": np.array(self._seed), "restarts": np.array(self._restarts)}
        return (
            state
            | add_prefix("simulation", self._simulation.get_state())
            | add_prefix("course", self._course.get_state())
        )

    def set_state(self, state: Arrays, worlds: Array | None = None) -> Observation:
        _require_whole_batch(worlds)
        self.reseed(int(state["seed"]))
        for name, values in self._arrays().items():
            values[...] = state[name]
        self._restarts, self._started = int(state["restarts"]), True
        self._simulation.set_state(strip_prefix("simulation", state))
        self._course.set_state(strip_prefix("course", state))
        return self._observe()

    def _require_started(self) -> None:
        if not self._started:
            raise InputError("call reset() first")

    def _arrays(self) -> Arrays:
        return {"steps": self._steps, "returns": self._returns} | (self._judge.arrays if self._judge else {})

    def _call(self, function: UserFunction, *arguments: Any) -> Any:
        if function.is_ours:
            return function(*arguments)
        with seeded_by(make_rng(function.label, self._seed, self._course.standing.steps, self._restarts)) as rng:
            return function(*arguments, rng=rng)

    def _seen(self) -> Arrays:
        return _columns(self._call(self.task.observe, self.state()), self.worlds, self.task.observe.label)

    def _named(self, chosen: Array) -> Any:
        action = self.task.actions.decode(chosen)
        return State(action) if isinstance(action, dict) else action

    def _for_simulator(self, chosen: Array) -> Array:
        task, simulator = self.task, self.task.simulator
        if task.actions is simulator.actions and not task.act:
            return chosen
        action = self._call(task.act, self._named(chosen)) if task.act else self._named(chosen)
        if isinstance(action, Mapping):
            action = {**simulator.default_action} | {name: action[name] for name in action}
            action = {name: for_all(each, self.worlds) for name, each in action.items()}
        return simulator.actions.encode(for_all(action, self.worlds), self.worlds, "the simulator's action")

    def _score(self, outcome: Outcome, chosen: Array) -> tuple[Array, Array, Arrays]:
        task, count, reward, terminated = self.task, self.worlds, outcome.reward, outcome.terminated
        if not (task.reward or task.terminal or task.goals):
            return reward, terminated, {}
        given = (self.state(), self._named(chosen))
        if self._judge:
            judged = self._judge.judge(self._call(task.goals, *given), self._steps, terminated)
            return judged.reward[:, None], judged.terminated, judged.successes
        if task.reward:
            reward = checked_numbers(for_all(self._call(task.reward, *given), count), count, task.reward.label)[:, None]
        if task.terminal:
            terminated = checked_flags(for_all(self._call(task.terminal, *given), count), count, task.terminal.label)
        return reward, terminated, {}

    def _conclude(self, done: Array, successes: Arrays) -> Arrays:
        statistics = {f"{agent}_return": self._returns[done, slot] for slot, agent in enumerate(self._agents)}
        statistics["steps"] = self._steps[done]
        if successes:
            statistics["success"] = np.all(list(successes.values()), axis=0)[done]
            statistics |= {f"success/{name}": met[done] for name, met in successes.items()}
        if len(self._lessons) > 1:
            statistics["lesson"] = self._course.lesson_of[done] + 1
        self._course.end(done, self._returns[done].mean(axis=1), statistics.get("success", np.zeros(len(done))))
        return statistics

    def _restart(self, worlds: Array) -> None:
        self._course.begin(worlds)
        self._restarts += 1
        scenario = self._course.lesson.draw(make_rng("scenario", self._seed, self._restarts), len(worlds))
        self._simulation.restart(worlds, scenario)
        self._steps[worlds] = self._returns[worlds] = 0
        if self._judge:
            self._judge.restart(worlds)

    def _observe(self, worlds: Array | slice = slice(None)) -> Observation:
        task, agents = self.task, len(self._agents)
        if task.observe:
            columns = np.array(list(self._seen().values()))
            seen = checked_numbers(columns.T.ravel(), columns.size, task.observe.label).astype(np.float32)
        else:
            seen = task.simulator.observations.features(self._simulation.observed)
        everything = seen.reshape(self.worlds, -1)
        if self._judge:  # what the rest of the episode is worth depends on how the objectives stand
            standing = (self._judge.arrays["entered"].T, np.log1p(self._judge.arrays["steps_outside"].T))
            everything = np.hstack([everything, *standing], dtype=np.float32)
        everything = everything[worlds].copy()
        everyone = np.ones((len(everything), agents), bool)
        identities = np.tile(np.eye(agents, dtype=np.float32), (len(everything), 1, 1))
        actor = ObservationGroup(seen.reshape(self.worlds, agents, -1)[worlds], {}, {})
        return Observation(
            actor,
            ObservationGroup(everything, {AGENTS: identities}, {AGENTS: everyone}),
            everyone.copy(),
            everyone.copy(),
        )

    def _spec(self, observation: Observation, own: list[str]) -> EnvSpec:
        whole = tuple(map(str, range(observation.critic.vector.shape[-1])))
        return EnvSpec(
            ObservationSpec(tuple(own), {}, scaled=False),
            ObservationSpec(whole, {AGENTS: EntitySetSpec(len(self._agents), self._agents)}, scaled=False),
            self.task.actions.as_actions(),
            {agent: slice(slot, slot + 1) for slot, agent in enumerate(self._agents)},
            self.task.episode_steps,
        )


def try_out(task: "Task") -> None:
    """Play a few random steps of each lesson, which checks all that the task's functions return."""
    rng, agents = make_rng("validation"), len(task.simulator.agents)
    for lesson in range(len(task.lessons)):
        env = TaskEnv(task, TRIAL_WORLDS, seed=0, lesson=lesson)
        env.reset()
        for _ in range(TRIAL_STEPS):
            env.step(task.actions.sample(rng, TRIAL_WORLDS * agents).reshape(TRIAL_WORLDS, agents, -1))
        env.get_state()


def _columns(seen: Any, worlds: int, label: str, name: str = "") -> Arrays:
    """An array with a row per world, or a list or dict of those, as named columns."""
    if isinstance(seen, Mapping | list | tuple) and len(seen):
        parts = [(key, seen[key]) for key in seen] if isinstance(seen, Mapping) else enumerate(seen)
        return {
            key: column for at, part in parts for key, column in _columns(part, worlds, label, f"{name}/{at}").items()
        }
    numbers = as_numbers(for_all(seen, worlds))
    if numbers is None or numbers.shape[:1] != (worlds,):
        raise InputError(f"{label}: expected arrays with a row for each of {worlds} worlds, got {describe(seen)}")
    return {f"{name}/{at}": column for at, column in enumerate(numbers.reshape(worlds, -1).T)}


def _require_whole_batch(worlds: Array | None) -> None:
    if worlds is not None:
        raise InputError("a task's worlds are saved and restored all together")
