"""The NumPy protocol: what `hideseek.make` returns by default, and what users' tasks implement."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hideseek.core.arrays import Array, Arrays
from hideseek.core.specs import EnvSpec, ObservationSpec
from hideseek.core.vector_env import PackedObservation


@dataclass(frozen=True)
class ObservationGroup:
    """A vector (..., features), and named sets (..., slots, features) with masks (..., slots).

    A masked entity is all zero. The members are all NumPy arrays, or all tensors.
    """

    vector: Any
    entities: dict[str, Any]
    masks: dict[str, Any]

    @classmethod
    def from_rows(cls, spec: ObservationSpec, rows: Any) -> "ObservationGroup":
        """Split packed `rows` (..., spec.packed_size). The vector and the entities are views of `rows`."""
        vector, sets = spec.split_rows(rows)
        entities = {name: values[..., :-1] for name, values in sets.items()}
        return cls(vector, entities, {name: values[..., -1] != 0.0 for name, values in sets.items()})

    def to_rows(self, spec: ObservationSpec) -> Array:
        """Pack NumPy members into float32 rows (..., spec.packed_size)."""
        rows = np.empty((*self.vector.shape[:-1], spec.packed_size), np.float32)
        vector, sets = spec.split_rows(rows)
        vector[...] = self.vector
        for name, values in sets.items():
            values[..., :-1], values[..., -1] = self.entities[name], self.masks[name]
        return rows

    def __getitem__(self, index: Any) -> "ObservationGroup":
        return ObservationGroup(
            self.vector[index],
            {name: values[index] for name, values in self.entities.items()},
            {name: mask[index] for name, mask in self.masks.items()},
        )


@dataclass(frozen=True)
class Observation:
    """What a batch of worlds shows after a reset or a step."""

    actor: ObservationGroup  # (worlds, agents, ...): what each agent may know
    critic: ObservationGroup  # (worlds, ...): everything
    present: Any  # (worlds, agents) bool: the agent exists in this episode
    acting: Any  # (worlds, agents) bool: its next action takes effect

    @classmethod
    def from_packed(cls, spec: EnvSpec, packed: PackedObservation[Any]) -> "Observation":
        """Split packed rows into named groups, which share their memory."""
        actor = ObservationGroup.from_rows(spec.actor, packed.actor)
        return cls(actor, ObservationGroup.from_rows(spec.critic, packed.critic), packed.present, packed.acting)

    def pack(self, spec: EnvSpec) -> PackedObservation[Array]:
        """The inverse of `from_packed`, for NumPy arrays."""
        actor, critic = self.actor.to_rows(spec.actor), self.critic.to_rows(spec.critic)
        return PackedObservation(actor, critic, self.present, self.acting)


@dataclass(frozen=True)
class EndedEpisodes:
    """The episodes that ended in one step."""

    worlds: Array  # (ended,) indices, ascending
    observation: Observation  # (ended, ...): the last one, from before the reset
    statistics: Arrays  # name -> (ended,)


@dataclass(frozen=True)
class Step:
    """The result of one step of every world."""

    observation: Observation  # for a world that ended, the first of its next episode
    reward: Array  # (worlds, agents) float32
    terminated: Array  # (worlds,): no reward follows
    truncated: Array  # (worlds,): ended early, so the learner bootstraps
    unstable: Array  # (worlds,): truncated because the simulation failed; the episode is invalid
    ended: EndedEpisodes | None


class HostEnv(Protocol):
    """Many worlds that step together on the host. The caller owns every array that is returned."""

    spec: EnvSpec
    worlds: int

    @property
    def finished(self) -> bool:
        """Whether the task's own limits say that training should stop."""
        ...

    def reset(self) -> Observation:
        """Start an episode in every world."""
        ...

    def step(self, actions: Array) -> Step:
        """Apply actions (worlds, agents, choices), and reset the worlds that end."""
        ...

    def get_state(self, worlds: Array | None = None) -> Arrays:
        """Return the state of `worlds`, or by default all that is needed to continue the batch exactly."""
        ...

    def set_state(self, state: Arrays, worlds: Array | None = None) -> Observation:
        """Load a state from `get_state` into `worlds`, and observe the whole batch."""
        ...

    def reseed(self, seed: int) -> None:
        """Take later episodes from the start of this seed's sequence."""
        ...

    def close(self) -> None:
        """End the running episodes and release their resources. A reset starts again."""
        ...
