"""The tensor protocol between any environment and the learner: fixed shapes, masks, and buffers on one device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from hideseek.core.arrays import Arrays
from hideseek.core.specs import EnvSpec

if TYPE_CHECKING:  # simulation through NumPy never imports torch
    import torch

Buffer = TypeVar("Buffer")
Converted = TypeVar("Converted")


@dataclass(frozen=True)
class PackedObservation(Generic[Buffer]):
    """Observations as float32 rows in the layout of `ObservationSpec`."""

    actor: Buffer  # (worlds, agents, spec.actor.packed_size)
    critic: Buffer  # (worlds, spec.critic.packed_size)
    present: Buffer  # (worlds, agents) bool: the agent exists in this episode
    acting: Buffer  # (worlds, agents) bool: its next action takes effect

    def convert(self, function: Callable[[Buffer], Converted]) -> "PackedObservation[Converted]":
        """Return the observation with `function` applied to each buffer."""
        return PackedObservation(*map(function, (self.actor, self.critic, self.present, self.acting)))


@dataclass(frozen=True)
class StepBuffers(Generic[Buffer]):
    """An environment's inputs and outputs. It allocates them once, and every step overwrites the outputs."""

    actions: Buffer  # (worlds, agents, choices): int32, or float64 if continuous. The caller writes these
    observation: PackedObservation[Buffer]  # where `done`, the first of the next episode
    reward: Buffer  # (worlds, agents) float32
    done: Buffer  # (worlds,) bool: terminated or truncated
    terminated: Buffer  # (worlds,) bool: no reward follows. Otherwise the learner bootstraps where `done`
    unstable: Buffer  # (worlds,) bool: truncated because the simulation failed; the episode is invalid
    final_observation: PackedObservation[Buffer]  # where `done`, the last one from before the reset
    statistics: dict[str, Buffer]  # name -> (worlds,); where `done`, of the episode that ended

    def convert(self, function: Callable[[Buffer], Converted]) -> "StepBuffers[Converted]":
        """Return the buffers with `function` applied to each, such as to view them through another library."""
        return StepBuffers(
            function(self.actions),
            self.observation.convert(function),
            function(self.reward),
            function(self.done),
            function(self.terminated),
            function(self.unstable),
            self.final_observation.convert(function),
            {name: function(values) for name, values in self.statistics.items()},
        )


class VectorEnv(Protocol):
    """Many worlds that step together. On CUDA, work is queued on torch's current stream."""

    spec: EnvSpec
    worlds: int
    device: "torch.device"
    buffers: "StepBuffers[torch.Tensor]"
    truncates: bool  # whether a stable episode can end without terminating

    @property
    def finished(self) -> bool:
        """Whether the task's own limits say that training should stop."""
        ...

    def reset(self) -> None:
        """Start an episode in every world, and write `buffers.observation`."""
        ...

    def step(self) -> None:
        """Apply `buffers.actions`, which must be valid, reset the worlds that end, and write all outputs."""
        ...

    def get_state(self) -> Arrays:
        """Return all that is needed to continue exactly, in a form that is the same on every device."""
        ...

    def set_state(self, state: Arrays) -> None:
        """Load a state from `get_state`, and write `buffers.observation`."""
        ...


class RestorableEnv(VectorEnv, Protocol):
    """An environment in which a world's whole state is a row of fixed size, as restarts require."""

    def get_rows(self) -> "torch.Tensor":
        """Return every world's state, (worlds, row size) uint8. The tensor is valid until the next step."""
        ...

    def load_rows(self, rows: "torch.Tensor", mask: "torch.Tensor") -> None:
        """Copy `rows` into the worlds where `mask` (worlds,) is true, and update their `buffers.observation`."""
        ...

    def encode_rows(self, rows: "torch.Tensor") -> Arrays:
        """Convert any number of rows to named arrays, the form in which checkpoints store them."""
        ...

    def decode_rows(self, state: Arrays) -> "torch.Tensor":
        """The inverse of `encode_rows`."""
        ...

    def stagger_episodes(self) -> None:
        """After a reset, advance the worlds' clocks by evenly spread offsets, so that they end at different steps."""
        ...
