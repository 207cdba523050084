"""What a task needs of a simulator, and the checks that all simulators share."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from hideseek.authoring.channels import Channels
from hideseek.authoring.specs import NumericSpec, describe
from hideseek.core.arrays import Array, Arrays
from hideseek.core.errors import InputError, suggest_name

SOLO = ("agent",)
ANY_NUMBER = NumericSpec()

# What a lesson draws for some worlds: named arrays with a row for each, or dicts of them.
Scenario = dict[str, Any]


class Outcome(NamedTuple):
    reward: Array  # (worlds, agents)
    terminated: Array  # (worlds,)
    truncated: Array
    unstable: Array


class Simulation(Protocol):
    """A batch of a simulator's worlds. Rows of observations and actions go world by world, then agent by agent."""

    observed: Array  # encoded

    def restart(self, worlds: Array, scenario: Scenario) -> None: ...

    def step(self, actions: Array) -> Outcome: ...

    def hidden(self) -> Mapping[str, Any]:
        """State beyond the observation, as named arrays with a row per world."""
        ...

    def get_state(self) -> Arrays: ...

    def set_state(self, state: Arrays) -> None: ...


@runtime_checkable
class Simulator(Protocol):
    agents: tuple[str, ...]
    observations: Channels
    actions: Channels
    settings: list[str] | None  # what a scenario may set; None if anything
    episode_steps: int | None
    default_action: Mapping[str, float]  # for channels that a task may leave out
    has_reward: bool

    def start(self, worlds: int, seed: int, threads: int) -> Simulation: ...


def _field_or_method(name: str) -> Any:
    return property(lambda state: state[name] if name in state._fields else getattr(super(State, state), name))


class State(Mapping[str, Any]):
    """Named arrays with a row per world. `state.x` and `state["x"]` are the same.

    A field hides a method of its name, so read a State by iterating and indexing.
    """

    keys, items, values, get = map(_field_or_method, ("keys", "items", "values", "get"))

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def __getitem__(self, name: str) -> Any:
        value = self._fields[name]
        return State(value) if isinstance(value, Mapping) else value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no field {name!r}; {suggest_name(name, self, 'the fields are')}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)


def state_of(simulator: Simulator, simulation: Simulation, steps: Array) -> State:
    fields: Any = (simulator.observations.named(simulation.observed), simulation.hidden(), {"steps": steps.copy()})
    return State(ChainMap(*fields))


def checked_flags(values: Any, count: int, label: str) -> Array:
    if isinstance(values, list) and len(values) == count:
        for value in values:
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{label}: expected True or False, got {describe(value)}")
        return np.array(values)
    if not isinstance(values, np.ndarray) or values.dtype != bool or values.shape != (count,):
        kind = f" of {values.dtype}" if isinstance(values, np.ndarray) else ""
        raise InputError(f"{label}: expected booleans of shape ({count},), got {describe(values)}{kind}")
    return values.copy()


def checked_numbers(values: Any, count: int, label: str) -> Array:
    return ANY_NUMBER.encode(values, count, label)[:, 0]


def for_all(value: Any, count: int) -> Any:
    """A plain constant stands for every world. A NumPy scalar does not: it is mostly a sum over worlds, by mistake."""
    return np.full(count, value) if type(value) in (bool, int, float, str) else value
