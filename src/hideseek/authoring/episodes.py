"""A batch of a simulator that plays one world at a time.

What such a simulator carries between steps can be any object. So a checkpoint keeps each running episode's
number, scenario and actions, and is restored by playing them again.
"""

import json
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from hideseek.authoring.channels import Channels
from hideseek.authoring.seeding import borrowed_globals, point_globals_at
from hideseek.authoring.simulator import Outcome, Scenario, checked_flags, checked_numbers
from hideseek.authoring.specs import as_numbers
from hideseek.core.arrays import Array, Arrays
from hideseek.core.errors import InputError
from hideseek.core.rng import make_rng


class Transition(NamedTuple):
    observations: list[Any]  # one per agent
    rewards: list[Any]
    terminated: Any
    truncated: bool
    carried: Any


class Episodic(Protocol):
    agents: tuple[str, ...]
    observations: Channels
    actions: Channels
    labels: tuple[str, str]  # of whatever resets and steps, for errors

    def begin(self, carried: Any, rng: np.random.Generator, settings: dict[str, Any]) -> tuple[list[Any], Any]:
        """Each agent's first observation, and what to carry. `carried` is from this world's last episode, or None."""
        ...

    def advance(self, carried: Any, actions: list[Any], rng: np.random.Generator) -> Transition: ...


@dataclass
class _Episode:
    number: int
    settings: dict[str, Any]
    rng: np.random.Generator
    carried: Any
    actions: list[Array] = field(default_factory=list)  # encoded, (agents, width) for each step


class EpisodeBatch:
    def __init__(self, simulator: Episodic, worlds: int, seed: int, release: Callable[[], None] = lambda: None) -> None:
        """`release` frees what the worlds carry, on `close` or once the batch is dropped."""
        self._release = release
        weakref.finalize(self, release)
        self._simulator, self._seed, self._agents = simulator, seed, len(simulator.agents)
        self._worlds = np.arange(worlds)
        self._episodes: dict[int, _Episode] = {}
        self._begun = 0
        self.observed = np.zeros((worlds * self._agents, simulator.observations.width))

    def restart(self, worlds: Array, scenario: Scenario) -> None:
        numbers = range(self._begun, self._begun + len(worlds))
        self._begun += len(worlds)
        self._begin(worlds, list(numbers), [_row(scenario, at) for at in range(len(worlds))])

    def step(self, actions: Array) -> Outcome:
        return self._advance(self._worlds, actions.reshape(len(self._worlds), self._agents, -1))

    def close(self) -> None:
        self._episodes.clear()
        self._release()

    def hidden(self) -> Mapping[str, Any]:
        return _Gathered([self._episodes[world].carried for world in range(len(self._worlds))])

    def get_state(self) -> Arrays:
        episodes = [self._episodes[world] for world in range(len(self._worlds))]
        actions = np.array([action for each in episodes for action in each.actions])
        return {
            "begun": np.array(self._begun),
            "numbers": np.array([each.number for each in episodes]),
            "settings": np.frombuffer(
                json.dumps([each.settings for each in episodes], default=_refuse).encode(), np.uint8
            ),
            "lengths": np.array([len(each.actions) for each in episodes]),
            "actions": actions.reshape(-1, self._agents, self._simulator.actions.width),
            "observed": self.observed.copy(),
        }

    def set_state(self, state: Arrays) -> None:
        self._begun, lengths = int(state["begun"]), state["lengths"]
        self._begin(self._worlds, state["numbers"].tolist(), json.loads(state["settings"].tobytes()))
        firsts = np.cumsum(lengths) - lengths
        for at in range(lengths.max()):
            worlds = np.flatnonzero(lengths > at)
            self._advance(worlds, state["actions"][firsts[worlds] + at])
        if not np.allclose(self.observed, state["observed"]):
            raise InputError(f"{self._simulator.labels[1]} did not repeat the saved episodes, given their seeds")

    def _begin(self, worlds: Array, numbers: list[int], settings: list[dict[str, Any]]) -> None:
        observations = []
        with borrowed_globals():
            for world, number, own in zip(worlds.tolist(), numbers, settings, strict=True):
                point_globals_at(rng := make_rng("episode", self._seed, number))
                before = self._episodes[world].carried if world in self._episodes else None
                seen, carried = self._simulator.begin(before, rng, own)
                self._episodes[world] = _Episode(number, own, rng, carried)
                observations += seen
        self._keep(worlds, observations, self._simulator.labels[0])

    def _advance(self, worlds: Array, actions: Array) -> Outcome:
        simulator, agents, label = self._simulator, self._agents, self._simulator.labels[1]
        given = simulator.actions.each(actions.reshape(len(worlds) * agents, -1))
        results = []
        with borrowed_globals():
            for at, world in enumerate(worlds.tolist()):
                episode = self._episodes[world]
                point_globals_at(episode.rng)
                results.append(simulator.advance(episode.carried, given[at * agents : (at + 1) * agents], episode.rng))
                episode.carried = results[-1].carried
                episode.actions.append(actions[at])
        self._keep(worlds, [each for result in results for each in result.observations], label)
        rewards = [each for result in results for each in result.rewards]
        return Outcome(
            checked_numbers(rewards, len(rewards), f"{label}, reward").reshape(-1, agents),
            checked_flags([result.terminated for result in results], len(results), f"{label}, done"),
            np.array([result.truncated for result in results]),
            np.zeros(len(results), bool),
        )

    def _keep(self, worlds: Array, observations: list[Any], label: str) -> None:
        rows = self._simulator.observations.encode_each(observations, f"{label}, observation")
        self.observed.reshape(len(self._worlds), -1)[worlds] = rows.reshape(len(worlds), -1)


class _Gathered(Mapping[str, Any]):
    """The numeric entries of the worlds' info dicts, stacked when they are asked for."""

    def __init__(self, infos: list[Any]) -> None:
        self._infos = infos if isinstance(infos[0], Mapping) else [{}]

    def __getitem__(self, name: str) -> Any:
        entries = [info[name] for info in self._infos]
        if isinstance(entries[0], Mapping):
            return _Gathered(entries)
        if (numbers := as_numbers(entries)) is None:
            raise KeyError(name)
        return numbers

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._infos[0] if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _refuse(value: Any) -> None:
    raise InputError(f"a checkpoint cannot keep {value!r} from a scenario; use numbers or text")


def _row(scenario: Scenario, at: int) -> dict[str, Any]:
    return {
        name: _row(own, at) if isinstance(own, dict) else own[at : at + 1].tolist()[0] for name, own in scenario.items()
    }
