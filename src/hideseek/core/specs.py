"""Descriptions of an environment's observations, actions and teams."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

# The critic's observation has an entity set of this name, with one entity per agent in the agents' order.
AGENTS = "agents"


@dataclass(frozen=True)
class EntitySetSpec:
    """A set of up to `slots` entities, each with the named features."""

    slots: int
    features: tuple[str, ...]


@dataclass(frozen=True)
class ObservationSpec:
    """The features of an observation group, and their order in a packed row.

    A packed row holds the vector and then each entity set as (slots, features + 1), where an entity's last value
    is its mask. A masked entity is all zero, which the networks rely on.
    """

    vector: tuple[str, ...]
    entities: dict[str, EntitySetSpec]
    lidar_size: int = 0  # the vector's last features are a circular scan of this many rays
    scaled: bool = True  # to about unit size; otherwise the learner normalises the vector
    mostly_masked: bool = False  # a hint that most entities are masked most of the time

    @cached_property
    def set_columns(self) -> dict[str, slice]:
        """The columns of each entity set in a packed row."""
        columns, start = {}, len(self.vector)
        for name, entity_set in self.entities.items():
            columns[name] = slice(start, start := start + entity_set.slots * (len(entity_set.features) + 1))
        return columns

    @property
    def packed_size(self) -> int:
        """The length of a packed row."""
        return max((columns.stop for columns in self.set_columns.values()), default=len(self.vector))

    def split_rows(self, rows: Any) -> tuple[Any, dict[str, Any]]:
        """Return views of packed `rows`, an array or a tensor: the vector, and each set (..., slots, features + 1)."""
        batch_shape = rows.shape[:-1]
        sets = {name: rows[index].reshape(batch_shape + shape) for name, index, shape in self._set_views}
        return rows[..., : len(self.vector)], sets

    @cached_property
    def _set_views(self) -> list[tuple[str, Any, tuple[int, int]]]:
        return [
            (name, (..., self.set_columns[name]), (spec.slots, len(spec.features) + 1))
            for name, spec in self.entities.items()
        ]


@dataclass(frozen=True)
class DiscreteActions:
    """Several choices made together; choice i is an integer below sizes[i]."""

    sizes: tuple[int, ...]
    ordinal: bool = False  # the values are levels of a quantity, so a policy may use a subset of them

    @property
    def choices(self) -> int:
        """The length of an action."""
        return len(self.sizes)


@dataclass(frozen=True)
class ContinuousActions:
    """Real-valued choices; choice i is from low[i] to high[i]."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def choices(self) -> int:
        """The length of an action."""
        return len(self.low)


ActionSpec = DiscreteActions | ContinuousActions


@dataclass(frozen=True)
class EnvSpec:
    """What a learner needs to know about an environment."""

    actor: ObservationSpec
    critic: ObservationSpec
    actions: ActionSpec
    teams: dict[str, slice]  # each team's slots on the agent axis
    episode_steps: int  # the maximum length of an episode

    @property
    def agents(self) -> int:
        """The length of the agent axis."""
        return max(slots.stop for slots in self.teams.values())
